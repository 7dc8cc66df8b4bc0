//! Defaults that hold text where Avro takes each character for one byte. Java accepts them, and reads another value.

use base64::prelude::{BASE64_STANDARD, Engine};

use super::{Kind, Misspelling, Type, syntax::Node};
use crate::decode::{Scalar, scalar_text};
use crate::json::shortened;
use crate::logical::{Logical, decimal};

impl Misspelling {
    /// `bytes` are what the string at `node` stands for as a default of `ty`.
    pub(super) fn find(ty: &Type, node: Node, bytes: &[u8]) -> Option<Misspelling> {
        let (meaning, text, span) = (ty.meaning()?, node.text()?, node.span());
        // Whoever writes escapes knows that these are bytes.
        let is_escaped = span.text().contains("\\u");
        let is_number = !is_escaped && text.bytes().all(|byte| b"+-.0123456789".contains(&byte));
        let is_cut = text.chars().count() != bytes.len() && bytes.iter().any(|&byte| byte != 0);
        let meant = match meaning {
            Logical::Decimal { precision, scale } => {
                let is_wrong = is_cut || !decimal::fits(bytes, precision);
                let is_base64 = is_wrong || !is_escaped && (text.ends_with('=') || text.starts_with("AA"));
                let decoded = BASE64_STANDARD.decode(text).ok().filter(|_| is_base64);
                if is_number && text.parse::<f64>().is_ok() {
                    decimal::parse(text, precision, scale)
                } else if is_wrong || decoded.is_some() {
                    decoded.filter(|bytes| decimal::fits(bytes, precision))
                } else {
                    return None;
                }
            }
            Logical::BigDecimal if decimal::split_big(bytes).is_none() => decimal::parse_big(text),
            Logical::Uuid { binary: true } if is_cut => uuid::Uuid::try_parse(text).ok().map(Vec::from),
            Logical::Duration if is_cut => crate::logical::time::parse_duration(text),
            _ => return None,
        };
        let shown = |bytes: &[u8]| shortened(&scalar_text(Scalar::Bytes(bytes), Some(meaning)), 80);
        let zero = if meaning == Logical::BigDecimal { decimal::parse_big("0")? } else { vec![0] };
        let right = spelled(ty, meant.as_deref().unwrap_or(&zero));
        let is_certain = !matches!(text.as_bytes(), [b'2'..=b'9']) || is_cut;
        Some(Misspelling { span, taken: shown(bytes), meant: meant.as_deref().map(shown), right, is_certain })
    }

    pub fn cause(&self) -> String {
        format!("each character of {} is one byte, so Java reads it as {}", shortened(self.span.text(), 40), self.taken)
    }

    pub fn fix(&self) -> String {
        match &self.meant {
            Some(meant) => format!("For {meant}, write {}.", self.right),
            None => format!("Write the value's bytes, each as an escape. Zero is {}.", self.right),
        }
    }
}

/// Bytes as a default of `ty`, all in escapes.
pub fn spelled(ty: &Type, bytes: &[u8]) -> String {
    let mut whole = Vec::new();
    decimal::put_fixed(&mut whole, bytes, if let Kind::Fixed(size) = ty.kind { size.min(4_096) } else { 0 });
    format!("\"{}\"", whole.iter().map(|byte| format!("\\u{byte:04x}")).collect::<String>())
}
