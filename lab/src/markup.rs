//! Tables, and users' text made safe for each kind of report.

use anyhow::Result;
use cli::text::one_line;
use comfy_table::{Table, presets};
use quick_junit::{NonSuccessKind, Report, TestCase, TestCaseStatus, TestSuite};

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Format {
    Text,
    Json,
}

/// With no line between the rows, for many short ones.
pub fn list(header: &[&str], rows: impl IntoIterator<Item = Vec<String>>) -> String {
    Table::new().load_style(presets::UTF8_FULL_CONDENSED).set_header(header).add_rows(rows).to_string() + "\n"
}

pub fn table(header: Vec<String>, rows: impl IntoIterator<Item = Vec<String>>) -> String {
    Table::new().load_style(presets::UTF8_FULL.with_solid_inner_borders()).set_header(header).add_rows(rows).to_string()
        + "\n"
}

/// The cells must be Markdown already.
pub fn markdown_table(header: Vec<String>, rows: impl IntoIterator<Item = Vec<String>>) -> String {
    Table::new().load_style(presets::ASCII_MARKDOWN).set_header(header).add_rows(rows).to_string() + "\n"
}

/// Text that Markdown shows as it is: no markup, HTML, table border or mention.
pub fn markdown(text: &str) -> String {
    let text: Vec<char> = one_line(text).chars().collect();
    let inside_word = |at: usize| {
        at > 0 && text[at - 1].is_alphanumeric() && text.get(at + 1).is_some_and(|next| next.is_alphanumeric())
    };
    let escape = |(at, c): (usize, &char)| match c {
        '<' => "&lt;".to_owned(),
        '>' => "&gt;".to_owned(),
        '&' => "&amp;".to_owned(),
        '@' => "@&#8203;".to_owned(),
        '_' if inside_word(at) => c.to_string(),
        '\\' | '`' | '*' | '_' | '[' | ']' | '|' | '#' | '~' | '$' => format!("\\{c}"),
        _ => c.to_string(),
    };
    text.iter().enumerate().map(escape).collect()
}

pub fn html(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
}

/// JSON with no raw control character. serde_json escapes only those below space.
pub fn json(value: &impl serde::Serialize) -> Result<String> {
    let escape = |c: char| if c.is_control() && c != '\n' { format!("\\u{:04x}", u32::from(c)) } else { c.to_string() };
    let text = serde_json::to_string_pretty(value)? + "\n";
    Ok(if text.contains(|c: char| c.is_control() && c != '\n') { text.chars().map(escape).collect() } else { text })
}

pub struct Case {
    pub name: String,
    /// Why it fails, if it does.
    pub failure: Option<String>,
    pub details: String,
}

pub fn junit(suite_name: &str, cases: impl IntoIterator<Item = Case>) -> Result<String> {
    let mut suite = TestSuite::new(suite_name);
    for Case { name, failure, details } in cases {
        let mut status = TestCaseStatus::success();
        if let Some(failure) = failure {
            status = TestCaseStatus::non_success(NonSuccessKind::Failure);
            status.set_message(one_line(&failure).as_ref()).set_description(details.as_str());
        }
        let mut case = TestCase::new(one_line(&name).as_ref(), status);
        case.set_classname(suite_name).set_system_out(details);
        suite.add_test_case(case);
    }
    Ok(Report::new("schema-lab").add_test_suite(suite).to_string()?)
}
