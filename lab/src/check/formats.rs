//! One problem in each format that is not the terminal's: Markdown, JUnit and GitHub's annotations.

use cli::findings::Problem;
use cli::text::{counted, harmless};
use evolution::schema::Span;
use evolution::{Severity, json::shortened};

use crate::markup::{Case, markdown};

/// Such as `1 break, 2 warnings`.
pub fn tally<'a>(problems: impl IntoIterator<Item = &'a Problem<'a>>) -> String {
    let all: Vec<Severity> = problems.into_iter().map(|problem| problem.finding.severity()).collect();
    let count = |severity| all.iter().filter(|own| **own == severity).count();
    let severities = [Severity::Break, Severity::Corruption, Severity::Client, Severity::Warning].into_iter();
    let found = severities.map(|severity| (count(severity), severity.noun())).filter(|(count, _)| *count > 0);
    found.map(|(count, noun)| counted(count, noun)).collect::<Vec<_>>().join(", ")
}

pub fn in_markdown(problem: &Problem) -> String {
    let (severity, rule) = (problem.finding.severity().word(), problem.finding.rule);
    let details: String = details(problem).iter().map(|line| format!("- {}\n", markdown(line))).collect();
    format!("\n**{severity}** `{rule}`: {}\n\n{details}", markdown(&problem.title()))
}

/// A test that fails if a problem is at least as grave as `threshold`.
pub fn test_case(name: String, problems: &[Problem], threshold: Severity) -> Case {
    let failure = problems.iter().find(|problem| problem.finding.severity() <= threshold).map(Problem::title);
    let describe = |problem: &Problem| {
        let (severity, rule) = (problem.finding.severity().word(), problem.finding.rule);
        format!("{severity} {rule}: {}\n{}\n\n", problem.title(), details(problem).join("\n"))
    };
    Case { name, failure, details: harmless(&problems.iter().map(describe).collect::<String>()).into_owned() }
}

/// `file` counts from the repository's root.
pub fn annotate(problem: &Problem, file: &str, threshold: Severity) -> String {
    let finding = problem.finding;
    let level = if finding.severity() <= threshold { "error" } else { "warning" };
    let message = format!("{}\n{}", problem.title(), details(problem)[1..].join("\n"));
    annotation(level, Some((file, &finding.span)), finding.rule.name(), &message)
}

pub fn annotation(level: &str, place: Option<(&str, &Span)>, title: &str, message: &str) -> String {
    let data = |text: &str| harmless(text).replace('%', "%25").replace('\n', "%0A");
    let place = place.map_or(String::new(), |(file, span)| {
        let ((line, column), file) = (span.position(), data(file).replace(':', "%3A").replace(',', "%2C"));
        format!("file={file},line={line},col={column},")
    });
    format!("::{level} {place}title={title}::{}\n", data(message))
}

/// The first is the place.
fn details(problem: &Problem) -> Vec<String> {
    let finding = problem.finding;
    let witness = finding.witness.iter().map(|witness| {
        format!("witness: {} (hex {})", shortened(&witness.json, 400), shortened(&hex::encode(&witness.bytes), 400))
    });
    let place = format!("at {}:{}", finding.span.source.name, finding.span.position().0);
    let reach = problem.reach().map(|(label, subjects)| format!("{label}: {subjects}"));
    let about = [Some(place), reach, problem.direction(), problem.alike()].into_iter().flatten();
    about.chain(witness).chain([format!("fix: {}", finding.fix)]).collect()
}
