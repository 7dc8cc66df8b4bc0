//! The words under the matrix.

use cli::text::counted;
use evolution::clients::{Client, Outcome};
use evolution::{Verdict, check::listed};

use super::result::{Cell, DIFFERENCE, Matrix};

impl Matrix {
    pub(super) fn who_agrees(&self) -> String {
        let ours = ["the plan", "the registry", "our consumer"].into_iter();
        let clients = self.cells.iter().take(1).flat_map(|cell| cell.clients.keys().map(|client| client.name()));
        let all = listed(&ours.chain(clients).collect::<Vec<_>>());
        let but =
            if self.cells.iter().all(|cell| cell.marks.is_empty()) { "" } else { ", but where a cell has a mark" };
        format!("All agree{but}: {all}.")
    }

    /// The verdict first, then whatever deserves pointing out.
    pub(super) fn observations(&self) -> Vec<String> {
        let mut notes = vec![self.verdict()];
        notes.extend(self.left_out.iter().map(|one| format!("{} is left out, as {}", one.client, one.why)));
        if self.stack == "sandbox" {
            notes.push("The sandbox's registry judges by the plan, so its verdict is the plan's own.".to_owned());
        }
        for cell in &self.cells {
            let about = |text: String| format!("{}: {}.", cell.title(), text.trim_end_matches('.'));
            notes.extend(cell.remarks().into_iter().chain(cell.remarks_on_clients()).map(about));
        }
        notes
    }

    fn verdict(&self) -> String {
        let (all, mode) = (self.cells.len(), self.mode);
        let count = |verdict| self.cells.iter().filter(|cell| cell.observed == verdict).count();
        let (bad, verb, not) = match (count(Verdict::Breaks), count(Verdict::Misreads)) {
            (broken, 0) => (broken, "break", "not"),
            (0, misread) => (misread, "misread", "not safe under"),
            (broken, misread) => (broken + misread, "break or misread", "not safe under"),
        };
        let stack = if self.stack == "sandbox" { "the sandbox" } else { "real Kafka" };
        let ours = match (bad, self.cells.iter().all(|cell| cell.failure.is_none())) {
            (0, true) if self.others_who_fail().is_empty() && all == 1 => {
                return format!("The one pair reads on {stack}.");
            }
            (0, true) if self.others_who_fail().is_empty() => return format!("All {all} pairs read on {stack}."),
            (0, true) => format!("Our consumer reads every pair on {stack}."),
            (_, true) => format!("{bad} of {all} pairs {verb} on {stack}, but {mode} requires none of those."),
            (_, false) => format!("{bad} of {all} pairs {verb} on {stack}, so this history is {not} {mode}."),
        };
        [ours].into_iter().chain(self.others_who_fail()).collect::<Vec<_>>().join(" ")
    }

    /// A sentence for each client or program that does not read what our consumer does.
    fn others_who_fail(&self) -> Vec<String> {
        let mut sentences = Vec::new();
        for client in Client::ALL {
            let is_missed = |cell: &&Cell| cell.observed == Verdict::Reads && cell.client_errors.contains_key(&client);
            let missed: Vec<&Cell> = self.cells.iter().filter(is_missed).collect();
            let aside = if missed.iter().any(|cell| cell.required) { "" } else { " (not required)" };
            if !missed.is_empty() {
                sentences.push(format!("{client} does not read {}{aside}.", counted(missed.len(), "pair")));
            }
        }
        for column in self.consumers.chunks(self.versions.len()) {
            let broken = column.iter().filter(|cell| cell.error.is_some()).count();
            if broken > 0 {
                sentences.push(format!(
                    "{} breaks on {broken} of {}.",
                    column[0].name,
                    counted(column.len(), "version")
                ));
            }
        }
        let absent = self.left_out.iter().filter(|one| one.is_named);
        sentences.extend(absent.map(|one| format!("{} could not run.", one.client)));
        sentences
    }
}

impl Cell {
    fn remarks(&self) -> Vec<String> {
        let aside = if self.failure.is_some() { "" } else { " (not required)" };
        let causes = self.errors.first().into_iter().chain(&self.why_misread);
        let mut remarks: Vec<String> = causes.map(|cause| format!("{cause}{aside}")).collect();
        let unexplained = self.failure.clone().filter(|_| remarks.is_empty());
        remarks.extend((self.predicted != self.observed).then(|| DIFFERENCE.to_owned()));
        remarks.extend(unexplained);
        let disagreement = match (self.registry, self.observed) {
            (true, Verdict::Breaks) => Some("accepts this pair, yet messages fail"),
            (false, Verdict::Reads) => Some("refuses this pair, yet every message read"),
            _ => None,
        };
        remarks.extend(disagreement.map(|words| format!("the registry disagrees: it {words}")));
        remarks
    }

    pub(super) fn remarks_on_clients(&self) -> Vec<String> {
        let remark = |(client, outcome): (Client, Outcome)| {
            let aside = if self.surprises.contains(&client) { " (`check --client` does not predict this)" } else { "" };
            Some(format!("{client} {}{aside}: {}", outcome.word(), self.client_errors.get(&client)?))
        };
        self.dissenters().filter_map(remark).collect()
    }
}
