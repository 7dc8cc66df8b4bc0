//! Showing text from outside without letting it act.

use std::borrow::Cow;

/// Text with its control characters spelled out, but for line ends and tabs.
pub fn harmless(text: &str) -> Cow<'_, str> {
    spell_out(text, |c| c.is_control() && c != '\n' && c != '\t')
}

/// As [`harmless`], and on one line.
pub fn one_line(text: &str) -> Cow<'_, str> {
    spell_out(text, |c| c.is_control() && c != '\t')
}

fn spell_out(text: &str, is_special: impl Fn(char) -> bool) -> Cow<'_, str> {
    if !text.contains(&is_special) {
        return text.into();
    }
    text.chars().map(|c| if is_special(c) { c.escape_default().to_string() } else { c.to_string() }).collect()
}

/// Bytes as quoted text if they are text, and otherwise in hex.
pub fn data(bytes: &[u8]) -> String {
    std::str::from_utf8(bytes).map_or_else(|_| format!("0x{}", hex::encode(bytes)), evolution::json::quoted)
}

/// Such as `1 record` or `3 records`.
pub fn counted(count: impl TryInto<u64>, noun: &str) -> String {
    let count = count.try_into().unwrap_or(0);
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
