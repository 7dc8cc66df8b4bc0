//! Errors for someone who has a browser and no terminal.

use evolution::SchemaError;
use serde::Serialize;

/// A schema that does not load. That is an ordinary answer, since it is being typed.
#[derive(Serialize)]
pub struct Invalid {
    file: String,
    line: usize,
    message: String,
    help: String,
}

impl From<SchemaError> for Invalid {
    fn from(SchemaError { span, message, help }: SchemaError) -> Invalid {
        let help = without_commands(&help.unwrap_or_default());
        Invalid { file: span.source.name.clone(), line: span.position().0, message, help }
    }
}

/// Leaves out each sentence that names a flag or a command.
pub fn without_commands(text: &str) -> String {
    let lines: Vec<Vec<&str>> = text.lines().map(|line| line.split_whitespace().collect()).collect();
    let names_one = |word: &&str| word.starts_with("--") || ["-X", "`schema-lab", "`docker"].contains(word);
    let sentences = lines.iter().flat_map(|line| line.split_inclusive(|word| word.ends_with(['.', '?', ';'])));
    let kept = sentences.filter(|sentence| !sentence.iter().any(names_one)).map(|sentence| sentence.join(" "));
    kept.collect::<Vec<_>>().join(" ").trim_end_matches(';').to_owned()
}

/// As [`without_commands`], unless that would leave nothing to say.
pub fn error_text(error: &anyhow::Error) -> String {
    let whole = format!("{error:#}");
    Some(without_commands(&whole)).filter(|text| !text.is_empty()).unwrap_or(whole)
}

#[cfg(test)]
#[test]
fn the_cause_stays_and_the_command_goes() {
    let said =
        "no Kafka broker answers at localhost:1 (no answer)\nStart one with `docker compose up`. Or pass --patience.";
    assert_eq!(error_text(&anyhow::anyhow!(said)), "no Kafka broker answers at localhost:1 (no answer)");
    assert_eq!(error_text(&anyhow::anyhow!("check --topic")), "check --topic");
}
