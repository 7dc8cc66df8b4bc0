//! The matrix in each format.

use anyhow::Result;
use cli::style::{self, paint};
use cli::text::{counted, harmless, one_line};
use evolution::Verdict;

use super::result::{Cell, ConsumerCell, Matrix};
use crate::markup::{self, Case, markdown};
use crate::page;

const CORNER: &str = "written ↓  read →";
const LEGEND: [&str; 2] = [
    "+ defaulted: the writer has no such field.   - dropped: the reader has no such field.",
    "! misread: the reader takes the value to mean something else.",
];
const FIELDS_A_CELL: usize = 6;

type Lines = Vec<(anstyle::Style, String)>;

impl Matrix {
    fn grid(&self, name: impl Fn(&str) -> String, cell: impl Fn(Lines) -> String) -> (Vec<String>, Vec<Vec<String>>) {
        let size = self.versions.len();
        let columns = self.versions.iter().chain(self.consumers.iter().step_by(size).map(|first| &first.name));
        let row = |(writer, cells): (usize, &[Cell])| {
            let own = self.consumers.iter().skip(writer).step_by(size).map(ConsumerCell::lines);
            let cells = cells.iter().map(Cell::lines).chain(own).map(&cell);
            [name(&self.versions[writer])].into_iter().chain(cells).collect()
        };
        let header = [CORNER.to_owned()].into_iter().chain(columns.map(|column| name(column)));
        (header.collect(), self.cells.chunks(size).enumerate().map(row).collect())
    }

    fn legend(&self) -> Vec<&str> {
        let signs = if self.cells.iter().all(|cell| cell.misread.is_empty()) { &LEGEND[..1] } else { &LEGEND };
        [&[self.agreement.as_str()], signs].concat()
    }

    /// The notes, and then each failure of a user's program, with the lines of its stderr as `line` shows them.
    fn remarks(&self, note: impl Fn(&str) -> String, line: impl Fn(&str) -> String) -> String {
        let failure = |cell: &ConsumerCell| {
            let mut lines = cell.error.as_ref()?.lines();
            Some(note(&format!("{}: {}", cell.title(), lines.next()?)) + &lines.map(&line).collect::<String>())
        };
        self.notes.iter().map(|text| note(text)).chain(self.consumers.iter().filter_map(failure)).collect()
    }

    pub fn table(&self) -> String {
        let painted =
            |lines: Lines| lines.iter().map(|(style, line)| paint(*style, line)).collect::<Vec<_>>().join("\n");
        let (header, rows) = self.grid(|name| paint(style::STRONG, one_line(name)), painted);
        let remarks = self.remarks(|note| format!("{}\n", one_line(note)), |line| format!("  │ {}\n", one_line(line)));
        markup::table(header, rows) + &cli::screen::fit(&format!("{}\n\n{remarks}", self.legend().join("\n")))
    }

    pub fn markdown(&self) -> String {
        let (header, rows) =
            self.grid(markdown, |lines| lines.iter().map(|(_, line)| markdown(line)).collect::<Vec<_>>().join("<br>"));
        let remarks =
            self.remarks(|note| format!("- {}\n", markdown(note)), |line| format!("  <br>{}\n", markdown(line)));
        format!("{}\n{}\n\n{remarks}", markup::markdown_table(header, rows), self.legend().join(" "))
    }

    pub fn junit(&self) -> Result<String> {
        let pair = |cell: &Cell| {
            let lines = cell.lines().into_iter().map(|(_, line)| line).chain(cell.errors.iter().cloned());
            let lines = lines.chain(cell.remarks_on_clients()).chain([self.agreement.clone()]);
            let details = harmless(&lines.collect::<Vec<_>>().join("\n")).into_owned();
            Case { name: cell.title(), failure: cell.why_not().cloned(), details }
        };
        let own = |cell: &ConsumerCell| Case {
            name: cell.title(),
            failure: cell.error.as_ref().and_then(|error| error.lines().next()).map(String::from),
            details: harmless(cell.error.as_deref().unwrap_or("reads")).into_owned(),
        };
        let absent = self.left_out.iter().filter(|one| one.is_named).map(|one| Case {
            name: format!("{} runs", one.client),
            failure: Some(one.why.clone()),
            details: String::new(),
        });
        let cases = self.cells.iter().map(pair).chain(self.consumers.iter().map(own)).chain(absent);
        markup::junit(&format!("schema-lab matrix on {}", self.stack), cases)
    }

    pub fn html(&self) -> Result<String> {
        // Inside a script element, only `<` could end the data early.
        let data = serde_json::to_string(self)?.replace('<', "\\u003c");
        let plain = markup::html(&anstream::adapter::strip_str(&self.table()).to_string());
        let style = ["base.css", "matrix.css"].map(page::asset).concat();
        let scripts = ["dom.js", "matrix.js", "sample.js"].map(page::asset).concat();
        let mut slots = page::asset("handout.html").split("{{}}");
        let fillings = [style, plain, data, scripts, String::new()];
        Ok(fillings.iter().flat_map(|filling| [slots.next().unwrap_or_default(), filling]).collect())
    }
}

fn headline(verdict: Verdict) -> (anstyle::Style, String) {
    match verdict {
        Verdict::Reads => (style::GOOD, "reads".into()),
        Verdict::Misreads => (style::BAD, "MISREADS".into()),
        Verdict::Breaks => (style::BAD, "BREAKS".into()),
    }
}

impl ConsumerCell {
    fn lines(&self) -> Lines {
        vec![headline(self.observed)]
    }
}

impl Cell {
    fn lines(&self) -> Lines {
        let mut lines = vec![headline(self.observed)];
        if self.observed == Verdict::Breaks {
            let sent = counted(self.failed + self.records.len(), "message");
            lines.push((style::BAD, format!("{} of {sent}", self.failed)));
        }
        let mark_style = |mark: &str| if mark.starts_with('✓') { style::CHANGED } else { style::BAD };
        lines.extend(self.marks.iter().map(|mark| (mark_style(mark), mark.clone())));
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
