//! The matrix in each format.

use anyhow::Result;
use cli::style::{self, paint};
use cli::text::{counted, one_line};
use evolution::Verdict;

use super::result::{Cell, DIFFERENCE, Matrix};
use crate::markup::{self, Case, markdown};
use crate::page;

const CORNER: &str = "written ↓  read →";
const LEGEND: [&str; 3] = [
    "The three marks: the plan's prediction, the registry's verdict, what the consumer did.",
    "+ defaulted: the writer has no such field.   - dropped: the reader has no such field.",
    "! misread: the reader takes the value to mean something else.",
];
const FIELDS_A_CELL: usize = 6;

impl Matrix {
    /// The verdict first, then whatever deserves pointing out.
    pub(super) fn observations(&self) -> Vec<String> {
        let (all, mode) = (self.cells.len(), self.mode);
        let count = |verdict| self.cells.iter().filter(|cell| cell.observed == verdict).count();
        let (bad, verb, not) = match (count(Verdict::Breaks), count(Verdict::Misreads)) {
            (broken, 0) => (broken, "break", "not"),
            (0, misread) => (misread, "misread", "not safe under"),
            (broken, misread) => (broken + misread, "break or misread", "not safe under"),
        };
        let stack = if self.stack == "sandbox" { "the sandbox" } else { "real Kafka" };
        let mut notes = vec![match (bad, self.ok) {
            (0, true) => format!("All {all} pairs read on {stack}."),
            (_, true) => format!("{bad} of {all} pairs {verb} on {stack}, but {mode} requires none of those."),
            (_, false) => format!("{bad} of {all} pairs {verb} on {stack}, so this history is {not} {mode}."),
        }];
        if self.stack == "sandbox" {
            notes.push("The sandbox's registry judges by the plan, so its verdict is the plan's own.".to_owned());
        }
        for cell in &self.cells {
            let mut note = |text: String| notes.push(format!("{}: {text}.", cell.title()));
            let aside = if cell.failure.is_some() { "" } else { " (not required)" };
            let causes: Vec<_> = cell.errors.first().into_iter().chain(&cell.why_misread).collect();
            for cause in &causes {
                note(format!("{cause}{aside}"));
            }
            if cell.predicted != cell.observed {
                note(DIFFERENCE.to_owned());
            }
            if let Some(failure) = cell.failure.as_ref().filter(|_| causes.is_empty()) {
                note(failure.clone());
            }
            let disagreement = match (cell.registry, cell.observed) {
                (true, Verdict::Breaks) => "accepts this pair, yet messages fail",
                (false, Verdict::Reads) => "refuses this pair, yet every message read",
                _ => continue,
            };
            note(format!("the registry disagrees: it {disagreement}"));
        }
        notes
    }

    fn grid(&self, name: impl Fn(&str) -> String, cell: impl Fn(&Cell) -> String) -> (Vec<String>, Vec<Vec<String>>) {
        let names = self.versions.iter().map(|version| name(version));
        let row = |row: &[Cell]| [name(&row[0].writer)].into_iter().chain(row.iter().map(&cell)).collect();
        let rows = self.cells.chunks(self.versions.len()).map(row);
        ([CORNER.to_owned()].into_iter().chain(names).collect(), rows.collect())
    }

    fn legend(&self) -> &[&str] {
        if self.cells.iter().all(|cell| cell.misread.is_empty()) { &LEGEND[..2] } else { &LEGEND }
    }

    pub fn table(&self) -> String {
        let painted =
            |cell: &Cell| cell.lines().iter().map(|(style, line)| paint(*style, line)).collect::<Vec<_>>().join("\n");
        let (header, rows) = self.grid(|name| paint(style::STRONG, one_line(name)), painted);
        let notes = self.notes.iter().map(|note| format!("{}\n", one_line(note)));
        format!("{}{}\n\n{}", markup::table(header, rows), self.legend().join("\n"), notes.collect::<String>())
    }

    pub fn markdown(&self) -> String {
        let (header, rows) = self.grid(markdown, |cell| {
            cell.lines().iter().map(|(_, line)| markdown(line)).collect::<Vec<_>>().join("<br>")
        });
        let notes: String = self.notes.iter().map(|note| format!("- {}\n", markdown(note))).collect();
        format!("{}\n{}\n\n{notes}", markup::markdown_table(header, rows), self.legend().join(" "))
    }

    pub fn junit(&self) -> Result<String> {
        let case = |cell: &Cell| {
            let lines = cell.lines().into_iter().map(|(_, line)| line).chain(cell.errors.iter().cloned());
            Case { name: cell.title(), failure: cell.failure.clone(), details: lines.collect::<Vec<_>>().join("\n") }
        };
        markup::junit(&format!("schema-lab matrix on {}", self.stack), self.cells.iter().map(case))
    }

    pub fn html(&self) -> Result<String> {
        // Inside a script element, only `<` could end the data early.
        let data = serde_json::to_string(self)?.replace('<', "\\u003c");
        let plain = markup::html(&anstream::adapter::strip_str(&self.table()).to_string());
        let style = ["base.css", "matrix.css"].map(page::asset).concat();
        let scripts = ["dom.js", "matrix.js"].map(page::asset).concat();
        let mut slots = page::asset("handout.html").split("{{}}");
        let fillings = [style, plain, data, scripts, String::new()];
        Ok(fillings.iter().flat_map(|filling| [slots.next().unwrap_or_default(), filling]).collect())
    }
}

impl Cell {
    fn lines(&self) -> Vec<(anstyle::Style, String)> {
        let marks = [self.predicted == Verdict::Reads, self.registry, self.reads()]
            .map(|yes| if yes { "✓" } else { "✗" })
            .join(" ");
        let mut lines = match self.observed {
            Verdict::Reads => vec![(style::GOOD, format!("{marks} reads"))],
            Verdict::Misreads => vec![(style::BAD, format!("{marks} MISREADS"))],
            Verdict::Breaks => {
                let sent = counted(self.failed + self.records.len(), "message");
                vec![(style::BAD, format!("{marks} BREAKS")), (style::BAD, format!("{} of {sent}", self.failed))]
            }
        };
        for (style, sign, paths) in [
            (style::BAD, "!", &self.misread),
            (style::ADDED, "+", &self.defaulted),
            (style::REMOVED, "-", &self.dropped),
        ] {
            for path in paths.iter().take(FIELDS_A_CELL) {
                lines.push((style, format!("{sign} {}", one_line(if path.is_empty() { "value" } else { path }))));
            }
            if paths.len() > FIELDS_A_CELL {
                lines.push((style, format!("{sign} {} more", paths.len() - FIELDS_A_CELL)));
            }
        }
        lines
    }
}
