//! A step's command as a learner would type it in the lesson's folder.

use cli::{screen, text::one_line};
use textwrap::core::display_width;

use super::lesson::Step;

/// With the prompt. On a narrow screen it is broken over lines in a way that a shell joins again.
pub fn command_line(step: &Step) -> String {
    let mut words: Vec<String> = Vec::new();
    if let Some(input) = &step.input {
        let lines: Vec<String> = input.lines().map(quote).collect();
        let suits_echo = matches!(&lines[..], [line] if !line.contains('\\') && !line.starts_with('-'));
        words.push(if suits_echo { "echo" } else { r"printf '%s\n'" }.into());
        words.extend(lines);
        words.push("|".into());
    }
    // A flag and its value stay on one line.
    for part in step.run.chunk_by(|flag, value| flag.starts_with('-') && !value.starts_with('-')) {
        words.push(part.iter().map(|word| quote(word)).collect::<Vec<_>>().join(" "));
    }
    words.extend(step.input_from.as_ref().map(|file| format!("< {}", quote(file))));
    words.extend(step.save.as_ref().map(|file| format!("| tee {}", quote(file))));
    words.extend(step.background.as_ref().map(|_| "&".to_owned()));

    // The end of a line needs room for a quote and a backslash.
    let (room, mut text) = (screen::width().map_or(usize::MAX, |width| width - 2), "$".to_owned());
    let fits = |text: &str, more: &str| display_width(text.lines().last().unwrap_or("")) + display_width(more) < room;
    for word in &words {
        let word = one_line(word);
        let is_too_long = word.starts_with('\'') && !fits("   ", &word);
        let mut parts = word.split_inclusive(|c| c == ' ' && is_too_long);
        let first = parts.next().unwrap_or_default();
        text += if fits(&text, first) { " " } else { " \\\n    " };
        text += first;
        for part in parts {
            text += if fits(&text, part) { "" } else { "'\\\n'" };
            text += part;
        }
    }
    text
}

/// Single quotes keep JSON readable, where a general quoter would escape each of its own quotes.
fn quote(word: &str) -> String {
    let is_plain = !word.is_empty() && word.chars().all(|c| c.is_alphanumeric() || "-_./:=@,".contains(c));
    if is_plain { word.to_owned() } else { format!("'{}'", word.replace('\'', r"'\''")) }
}
