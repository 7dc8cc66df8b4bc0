//! Fitting text to the terminal. In a pipe nothing is wrapped, unless `COLUMNS` asks for it.

use terminal_size::terminal_size_of;
use textwrap::{Options, WordSeparator, WordSplitter, WrapAlgorithm, core::display_width};

const NARROWEST: usize = 40;

pub fn width() -> Option<usize> {
    let measured = || terminal_size_of(std::io::stdout()).map(|(width, _)| width.0.into());
    variable("COLUMNS").or_else(measured).map(|width| width.max(NARROWEST))
}

pub fn height() -> Option<usize> {
    variable("LINES").or_else(|| terminal_size_of(std::io::stdout()).map(|(_, height)| height.0.into()))
}

fn variable(name: &str) -> Option<usize> {
    std::env::var(name).ok()?.parse().ok().filter(|size| *size > 0)
}

/// Breaks a text at its spaces. Only a word that is longer than a whole line is cut.
pub fn fill(text: &str, width: usize, hanging: &str) -> String {
    let options = Options::new(width).subsequent_indent(hanging).word_splitter(WordSplitter::NoHyphenation);
    textwrap::fill(text, options.word_separator(WordSeparator::AsciiSpace).wrap_algorithm(WrapAlgorithm::FirstFit))
}

/// Wraps each line that is wider than the screen, under its own indent. What is laid out in columns, as a
/// table or a quoted schema is, is cut short instead.
pub fn fit(text: &str) -> String {
    let Some(width) = width() else { return text.to_owned() };
    let fit_line = |line: &str| {
        let plain = anstream::adapter::strip_str(line).to_string();
        let rest = plain.trim_start();
        if display_width(line) <= width {
            line.to_owned()
        } else if rest.ends_with(['┐', '│', '╡', '┤', '┘'])
            || rest.trim_start_matches(char::is_numeric).trim_start().starts_with('|')
        {
            plain.chars().take(width - 1).chain(['…']).collect()
        } else {
            fill(line, width, &" ".repeat((plain.len() - rest.len() + 2).min(width / 2)))
        }
    };
    text.split('\n').map(fit_line).collect::<Vec<_>>().join("\n")
}
