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
    let words: Vec<&str> = text.split_whitespace().collect();
    let names_one = |word: &&str| word.starts_with("--") || ["-X", "`schema-lab", "`docker"].contains(word);
    let sentences = words.split_inclusive(|word| word.ends_with(['.', '?', ';']));
    let kept = sentences.filter(|sentence| !sentence.iter().any(names_one)).map(|sentence| sentence.join(" "));
    kept.collect::<Vec<_>>().join(" ").trim_end_matches(';').to_owned()
}
