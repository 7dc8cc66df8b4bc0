//! Finding where a record ends without understanding it, so that a bad one costs only itself.

/// Follows brackets and strings. It can be resumed, so a record that arrives in pieces is scanned once.
#[derive(Default)]
pub struct Scan {
    at: usize,
    open: Vec<u8>,
    in_string: bool,
    /// The last byte that was not a space.
    last: u8,
    /// A line has ended since then.
    on_new_line: bool,
    /// Where a line first began with `{`. If the record turns out to be broken, the next one starts there.
    next_record: Option<usize>,
}

impl Scan {
    pub fn has_begun(&self) -> bool {
        self.at > 0
    }

    /// The length of the record that `text` starts with, or `None` if it may go on.
    pub fn end(&mut self, text: &[u8], is_whole: bool) -> Option<usize> {
        while let Some(&byte) = text.get(self.at) {
            match byte {
                b'\n' | b'\r' if self.in_string || self.open.is_empty() => return Some(self.broken()),
                b'\\' if self.in_string && text.get(self.at + 1).is_some_and(|next| *next != b'\n') => self.at += 1,
                b'\\' if self.in_string && self.at + 1 == text.len() && !is_whole => return None,
                b'"' => self.in_string = !self.in_string,
                _ if self.in_string => {}
                b'{' | b'[' => {
                    if self.at > 0 && text[self.at - 1] == b'\n' {
                        self.next_record.get_or_insert(self.at);
                    }
                    let belongs = self.last == b':' || self.open.last() == Some(&b'[') && b"[,".contains(&self.last);
                    if self.on_new_line && !belongs {
                        return Some(self.broken());
                    }
                    self.open.push(byte);
                }
                b'}' | b']'
                    if self.open.pop().is_some() && self.open.is_empty() && ends_record(&text[self.at + 1..]) =>
                {
                    return Some(self.at + 1);
                }
                _ => {}
            }
            if byte.is_ascii_whitespace() {
                self.on_new_line |= byte == b'\n';
            } else {
                (self.last, self.on_new_line) = (byte, false);
            }
            self.at += 1;
        }
        is_whole.then(|| self.broken())
    }

    fn broken(&self) -> usize {
        self.next_record.unwrap_or(self.at)
    }
}

/// Whether what follows a value on its line lets it stand as a record.
#[inline]
pub fn ends_record(after: &[u8]) -> bool {
    after.iter().find(|byte| !b" \t".contains(byte)).is_none_or(|byte| b"\n\r,{[]\xef".contains(byte))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_bad_record_ends_where_the_next_begins() {
        let rows = [
            ("brackets in a string", "{\"a\": \"}\\\"\"}", "\n{}"),
            ("several lines", "{\n  \"a\": [\n{},\n{}]\n}", "\n{}"),
            ("no closing brace", "{\"a\": 1\n", "{\"a\": 2}\n"),
            ("cut after a comma", "{\"a\": 1,\n", "{\"a\": 2}\n"),
            ("cut after a colon", "{\"a\":\n", "{\"a\": 2}\n{\"a\": 3}\n"),
            ("cut in a string", "{\"a\": \"cut", "\n{\"a\": 2}\n"),
            ("a brace too many", "{\"a\": 1}}", "\n{}"),
            ("next one indented", "{\"a\": 1\n  ", "{\"a\": 2}\n"),
            ("not JSON", "hello", "\n{}"),
        ];
        for (name, record, rest) in rows {
            let text = [record, rest].concat();
            assert_eq!(Scan::default().end(text.as_bytes(), true), Some(record.len()), "{name}");
        }
    }

    #[test]
    fn a_record_may_arrive_byte_by_byte() {
        let (text, mut scan) = (br#"{"a": "\\", "b": "\"}"}"#, Scan::default());
        let first = (1..=text.len()).find_map(|length| scan.end(&text[..length], false));
        assert_eq!(first, Some(text.len()));
    }
}
