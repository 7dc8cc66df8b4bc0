//! Avro's binary building blocks: zigzag varints and length-prefixed bytes.

#[inline]
pub fn put_long(out: &mut Vec<u8>, value: i64) {
    let mut rest = ((value << 1) ^ (value >> 63)) as u64;
    while rest >= 0x80 {
        out.push(rest as u8 | 0x80);
        rest >>= 7;
    }
    out.push(rest as u8);
}

/// A length, a count or an index.
#[inline]
pub fn put_size(out: &mut Vec<u8>, size: usize) {
    put_long(out, size as i64);
}

#[inline]
pub fn put_bytes(out: &mut Vec<u8>, bytes: &[u8]) {
    put_size(out, bytes.len());
    out.extend_from_slice(bytes);
}

/// The long at the start of `bytes` and its width, or `None` if it is cut short or overflows 64 bits.
#[inline(always)]
pub fn get_long(bytes: &[u8]) -> Option<(i64, usize)> {
    let unzigzag = |raw: u64| (raw >> 1) as i64 ^ -((raw & 1) as i64);
    let first = *bytes.first()?;
    if first < 0x80 {
        return Some((unzigzag(first.into()), 1));
    }
    let mut raw = 0;
    for (index, &byte) in bytes.iter().take(10).enumerate() {
        raw |= u64::from(byte & 0x7f) << (7 * index);
        if byte < 0x80 {
            return (index < 9 || byte < 2).then_some((unzigzag(raw), index + 1));
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn longs_have_the_bytes_of_the_specification() {
        let rows = [
            ("zero", 0, "00"),
            ("negatives are odd", -1, "01"),
            ("positives are even", 1, "02"),
            ("last of one byte", -64, "7f"),
            ("first of two bytes", 64, "8001"),
            ("longest", i64::MIN, "ffffffffffffffffff01"),
        ];
        for (name, value, bytes) in rows {
            let mut out = Vec::new();
            put_long(&mut out, value);
            assert_eq!(hex::encode(&out), bytes, "{name}");
            assert_eq!(get_long(&out), Some((value, out.len())), "{name}");
        }
    }

    #[test]
    fn cut_and_overflowing_longs_are_refused() {
        let rows =
            [("empty", ""), ("cut", "80"), ("65 bits", "ffffffffffffffffff02"), ("11 bytes", "8080808080808080808000")];
        for (name, bytes) in rows {
            assert_eq!(get_long(&hex::decode(bytes).unwrap()), None, "{name}");
        }
    }
}
