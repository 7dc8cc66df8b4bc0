//! Findings and schema errors, shown against the source as a compiler would.

use std::collections::HashMap;

use annotate_snippets::{AnnotationKind, Group, Level, Origin, Renderer, Snippet, renderer::DEFAULT_TERM_WIDTH};
use evolution::check::{Direction, Finding};
use evolution::schema::Span;
use evolution::{Rule, SchemaError, Severity, json::shortened};

use crate::style::{self, paint};
use crate::text::{counted, harmless, one_line};
use crate::{Includes, screen};

/// Further into a line than this, only the position is shown.
const LONGEST_LINE: usize = 30_000;
/// More like problems than this are shown as one, with a count.
const MOST_LIKE_WARNINGS: usize = 5;
const MOST_LIKE_FAULTS: usize = 20;
const MOST_LISTED: usize = 20;
const NARROWEST_COLUMN: usize = 20;

/// One problem, with every earlier version that has it.
pub struct Problem<'a> {
    pub finding: &'a Finding,
    earlier: Vec<&'a str>,
    /// The paths of the like problems that this one stands for, its own first.
    like: Vec<&'a str>,
    /// In a repository: each subject that it reaches.
    pub subjects: Vec<&'a str>,
}

/// Joins findings that differ only in the earlier version.
pub fn problems<'a>(findings: impl IntoIterator<Item = &'a Finding>) -> Vec<Problem<'a>> {
    let (mut problems, mut known) = (Vec::new(), HashMap::new());
    for finding in findings {
        let Finding { change, direction, rule, path, message, span, writer, reader, .. } = finding;
        let position = *known.entry((change, direction, rule, path, message, &span.range)).or_insert_with(|| {
            problems.push(Problem { finding, earlier: Vec::new(), like: Vec::new(), subjects: Vec::new() });
            problems.len() - 1
        });
        problems[position].earlier.push(if *direction == Direction::Backward { writer } else { reader });
    }
    problems
}

/// As [`problems`], but where one edit sets off a rule all over a schema, the first place stands for the rest.
pub fn grouped<'a>(findings: impl IntoIterator<Item = &'a Finding>) -> Vec<Problem<'a>> {
    let (mut problems, mut paths) = (problems(findings), HashMap::<_, Vec<&str>>::new());
    let kind = |finding: &Finding| (finding.change, finding.direction, finding.rule);
    for &Problem { finding, .. } in &problems {
        paths.entry(kind(finding)).or_default().push(&finding.path);
    }
    problems.retain_mut(|problem| {
        let most = if problem.finding.severity() == Severity::Warning { MOST_LIKE_WARNINGS } else { MOST_LIKE_FAULTS };
        let Some(like) = paths.get(&kind(problem.finding)) else { return false };
        if like.len() > most {
            problem.like = paths.remove(&kind(problem.finding)).unwrap_or_default();
        }
        true
    });
    problems
}

impl Problem<'_> {
    /// How many like problems it stands for, and where they are.
    pub fn alike(&self) -> Option<String> {
        let others = some_of(self.like.get(1..)?);
        let all = counted(self.like.len(), self.finding.severity().noun());
        Some(format!("{all} like this one. The others are at {others}"))
    }

    /// A label, and the subjects that it reaches.
    pub fn reach(&self) -> Option<(String, String)> {
        let label = if self.subjects.len() == 1 { "subject".into() } else { counted(self.subjects.len(), "subject") };
        (!self.subjects.is_empty()).then(|| (label, some_of(&self.subjects)))
    }

    /// The field and what is wrong with it.
    pub fn title(&self) -> String {
        let Finding { path, message, .. } = self.finding;
        if path.is_empty() { message.clone() } else { format!("{path}: {message}") }
    }

    /// Who reads whom, if it is about reading.
    pub fn direction(&self) -> Option<String> {
        if matches!(self.finding.rule, Rule::KeyRepartitions | Rule::SchemaDeleted) {
            return None;
        }
        let earlier = self.earlier.join(", ");
        let verb = if self.finding.severity() == Severity::Break { "cannot read" } else { "reads" };
        Some(match self.finding.direction {
            Direction::Backward => format!("backward: {} {verb} what {earlier} wrote", self.finding.reader),
            Direction::Forward => format!("forward: {earlier} {verb} what {} writes", self.finding.writer),
        })
    }

    /// With colours, which the output stream removes where they are unwanted.
    pub fn render(&self, includes: &Includes) -> String {
        let finding = self.finding;
        let level = if finding.severity() == Severity::Warning { Level::WARNING } else { Level::ERROR };
        let (severity, rule) = (finding.severity().word(), finding.rule.name());
        let title = beside(&format!("{severity}[{rule}]: "), &one_line(&self.title()), usize::MAX);
        let title = level.with_name(severity).secondary_title(paint(style::STRONG, title));
        let mut group = excerpt(Group::with_title(title.id(rule)), &finding.span, AnnotationKind::Primary, "");
        if !std::sync::Arc::ptr_eq(&finding.span.source, &finding.earlier_span.source) {
            group = excerpt(group, &finding.earlier_span, AnnotationKind::Context, "the earlier version");
        }
        let note = |name: &str, text: &str| Level::NOTE.with_name(name.to_owned()).message(harmless(text).into_owned());
        let prose = |name: &str, text: &str, usual| note(name, &beside(&format!("     = {name}: "), text, usual));
        group = group.elements(self.reach().map(|(label, subjects)| prose(&label, &one_line(&subjects), 100)));
        group = group.elements(self.direction().map(|direction| prose("direction", &direction, usize::MAX)));
        group = group.elements(self.alike().map(|alike| prose("in all", &alike, 100)));
        if let Some(witness) = &finding.witness {
            let hex = if witness.bytes.is_empty() { "''".to_owned() } else { hex::encode(&witness.bytes) };
            let quoted = |name: &str| shlex::try_quote(name).map_or(String::new(), String::from);
            let includes: String =
                includes.paths.iter().map(|path| format!(" --include {}", quoted(&path.to_string_lossy()))).collect();
            let (writer, reader) = (quoted(&finding.writer), quoted(&finding.reader));
            let clients: String = finding.clients.iter().map(|client| format!(" --client {client}")).collect();
            let command = match clients.is_empty() {
                true => format!("schema-lab read --writer {writer} --reader {reader} --hex {hex}{includes}"),
                false if writer == reader => format!("schema-lab matrix {reader}{clients}{includes}"),
                false => format!("schema-lab matrix {writer} {reader} --mode backward{clients}{includes}"),
            };
            // The command stays on one line, so that it can be copied.
            group = group.element(note("witness", &shortened(&witness.json, 400))).element(note("try it", &command));
        }
        let fix = prose(if finding.edit.is_some() { "fix (checked)" } else { "fix" }, &finding.fix, 100);
        renderer().render(&[group.element(fix)])
    }
}

/// The first few, and how many more there are.
pub fn some_of(names: &[&str]) -> String {
    let (listed, rest) = names.split_at(names.len().min(MOST_LISTED));
    listed.join(", ") + &if rest.is_empty() { String::new() } else { format!(" and {} more", rest.len()) }
}

pub fn schema_error(error: &SchemaError) -> String {
    let title = Level::ERROR.primary_title(one_line(&error.message).into_owned());
    let group = excerpt(Group::with_title(title), &error.span, AnnotationKind::Primary, "");
    renderer().render(&[group.elements(error.help.iter().map(|help| Level::HELP.message(one_line(help).into_owned())))])
}

fn renderer() -> Renderer {
    Renderer::styled().term_width(screen::width().unwrap_or(DEFAULT_TERM_WIDTH))
}

/// Wraps a text to the room that its label leaves on the screen, or with no screen to the `usual` width.
fn beside(label: &str, text: &str, usual: usize) -> String {
    let room = screen::width().map(|width| width.saturating_sub(label.len()).max(NARROWEST_COLUMN));
    screen::fill(text, room.unwrap_or(usual), "")
}

/// Adds a span's first lines. Only they are handed over, since the renderer indexes all that it gets.
fn excerpt<'a>(group: Group<'a>, span: &Span, kind: AnnotationKind, label: &'a str) -> Group<'a> {
    let (text, (line, column)) = (&span.source.text, span.position());
    let name = one_line(&span.source.name).into_owned();
    if column > LONGEST_LINE {
        return group.element(Origin::path(name).line(line).char_column(column));
    }
    let start = text[..span.range.start].rfind('\n').map_or(0, |at| at + 1);
    let lines = text[span.range.start..text.floor_char_boundary(span.range.start + 400)].split_inclusive('\n');
    let shown = span.text().lines().take(6).count().max(1);
    let end = span.range.start + lines.take(shown).map(str::len).sum::<usize>();
    // Keeping each character's width in bytes keeps the span's offsets right.
    let safe = |c: char| if c.is_control() && !"\n\r\t".contains(c) { "?".repeat(c.len_utf8()) } else { c.to_string() };
    let source: String = text[start..end].chars().map(safe).collect();
    let marked =
        span.range.start - start..(span.range.end - start).min(source.trim_end().len()).max(span.range.start - start);
    let annotation = kind.span(marked).label(Some(label).filter(|label| !label.is_empty()));
    group.element(Snippet::source(source).path(name).line_start(line).fold(false).annotation(annotation))
}
