//! What reading and writing JSON have in common: the two dialects, and strings.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dialect {
    /// JSON as people write it: unions untagged unless ambiguous, ISO 8601 times, exact decimals.
    Plain,
    /// Avro's own JSON encoding: tagged unions and underlying values.
    Avro,
}

/// Whether a byte may start something to escape. 0xC2 leads the C1 controls, which terminals obey too.
#[inline(always)]
pub(crate) fn is_special(byte: u8) -> bool {
    (byte < 0x20) | (byte == b'"') | (byte == b'\\') | (byte == 0x7f) | (byte == 0xc2)
}

/// Whether any byte passes the test. Most strings are short, and a loop over their bytes would end at a point
/// that the processor cannot predict; so this tests fixed blocks, the last overlapping the one before.
#[inline(always)]
pub(crate) fn any_byte(bytes: &[u8], test: impl Fn(u8) -> bool + Copy) -> bool {
    #[inline(always)]
    fn any<const N: usize>(block: &[u8; N], test: impl Fn(u8) -> bool) -> bool {
        block.iter().fold(false, |found, &byte| found | test(byte))
    }
    if let Some(last) = bytes.last_chunk::<16>() {
        bytes.as_chunks::<16>().0.iter().fold(any(last, test), |found, block| found | any(block, test))
    } else if let (Some(first), Some(last)) = (bytes.first_chunk::<8>(), bytes.last_chunk::<8>()) {
        any(first, test) | any(last, test)
    } else if let (Some(first), Some(last)) = (bytes.first_chunk::<4>(), bytes.last_chunk::<4>()) {
        any(first, test) | any(last, test)
    } else {
        !bytes.is_empty() && any(&[bytes[0], bytes[bytes.len() / 2], bytes[bytes.len() - 1]], test)
    }
}

/// Writes valid UTF-8 as a JSON string that holds no raw control character.
#[inline(always)]
pub fn put_string(out: &mut Vec<u8>, text: &[u8]) {
    out.push(b'"');
    if any_byte(text, is_special) {
        put_escaped(out, text);
    } else {
        out.extend_from_slice(text);
    }
    out.push(b'"');
}

fn put_escaped(out: &mut Vec<u8>, mut text: &[u8]) {
    while let Some(at) = next_special(text) {
        out.extend_from_slice(&text[..at]);
        let width = if text[at] == 0xc2 { 2 } else { 1 };
        // After 0xC2, the second byte equals the code point.
        put_latin1_char(out, text.get(at + width - 1).copied().unwrap_or(b'?'));
        text = text.get(at + width..).unwrap_or_default();
    }
    out.extend_from_slice(text);
}

fn next_special(text: &[u8]) -> Option<usize> {
    let clean = 32 * text.as_chunks::<32>().0.iter().take_while(|block| !any_byte(*block, is_special)).count();
    text[clean..].iter().position(|&byte| is_special(byte)).map(|at| clean + at)
}

/// Writes bytes as Avro's JSON does: a string with one character for each byte.
pub fn put_latin1(out: &mut Vec<u8>, bytes: &[u8]) {
    out.push(b'"');
    bytes.iter().for_each(|&byte| put_latin1_char(out, byte));
    out.push(b'"');
}

#[inline]
fn put_latin1_char(out: &mut Vec<u8>, code: u8) {
    let digit = |nibble: u8| b"0123456789abcdef"[usize::from(nibble)];
    match code {
        b'"' | b'\\' => out.extend_from_slice(&[b'\\', code]),
        b'\n' => out.extend_from_slice(b"\\n"),
        b'\r' => out.extend_from_slice(b"\\r"),
        b'\t' => out.extend_from_slice(b"\\t"),
        0..0x20 | 0x7f..0xa0 => out.extend_from_slice(&[b'\\', b'u', b'0', b'0', digit(code >> 4), digit(code & 15)]),
        0x20..0x7f => out.push(code),
        0xa0.. => out.extend_from_slice(&[0xc0 | code >> 6, 0x80 | code & 0x3f]),
    }
}

#[inline(always)]
pub fn put_integer(out: &mut Vec<u8>, value: impl itoa::Integer) {
    out.extend_from_slice(itoa::Buffer::new().format(value).as_bytes());
}

/// `"name":` after the given bytes. A name from an old registry can hold anything.
pub(crate) fn key(before: &[u8], name: &str) -> Vec<u8> {
    let mut out = Vec::with_capacity(before.len() + name.len() + 3);
    out.extend_from_slice(before);
    put_string(&mut out, name.as_bytes());
    out.push(b':');
    out
}

/// Text as a JSON string, safe to show on a terminal.
pub fn quoted(text: &str) -> String {
    written(|out| put_string(out, text.as_bytes()))
}

/// What `write` puts into a fresh buffer, as text.
pub fn written(write: impl FnOnce(&mut Vec<u8>)) -> String {
    let mut out = Vec::new();
    write(&mut out);
    String::from_utf8_lossy(&out).into_owned()
}

/// The start of a long text, for messages.
pub fn shortened(text: &str, most: usize) -> String {
    match text.char_indices().nth(most) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.to_owned(),
    }
}
