//! A peek into Kafka's requests, above all that for metadata, which is how a client has a missing topic created.

/// Any request's `client.id`, which follows its key, its version and its number.
pub fn client_name(request: &[u8]) -> Option<&[u8]> {
    short_text(&mut request.get(8..)?)
}

/// The topics that a request would create. `None` for any other request, and for versions that today's clients do not send.
pub fn topics_to_create(request: &[u8]) -> Option<Vec<&str>> {
    // The request's key, its version and its number, then the client's name.
    let [0, 3, 0, version @ 4..=13, _, _, _, _, ref rest @ ..] = *request else { return None };
    let (mut rest, mut topics) = (rest, Vec::new());
    short_text(&mut rest)?;
    if version < 9 {
        for _ in 0..i32::from_be_bytes(rest.split_off(..4)?.try_into().ok()?) {
            topics.push(std::str::from_utf8(short_text(&mut rest)?).ok()?);
        }
    } else {
        no_tags(&mut rest)?;
        for _ in 0..length(&mut rest)? {
            rest.split_off(..if version >= 10 { 16 } else { 0 })?; // The topic's id.
            let name = length(&mut rest).and_then(|length| rest.split_off(..length))?;
            topics.push(std::str::from_utf8(name).ok()?);
            no_tags(&mut rest)?;
        }
    }
    let may_create = rest.first() == Some(&1);
    may_create.then_some(topics)
}

/// Text after its length in two bytes, which is -1 for null.
fn short_text<'a>(bytes: &mut &'a [u8]) -> Option<&'a [u8]> {
    let length = i16::from_be_bytes(bytes.split_off(..2)?.try_into().ok()?);
    bytes.split_off(..length.max(0) as usize)
}

/// An unsigned varint that holds a length plus one, or zero for null.
fn length(bytes: &mut &[u8]) -> Option<usize> {
    let width = bytes.iter().take(4).position(|byte| *byte < 0x80)? + 1;
    bytes.split_off(..width)?.iter().rfold(0, |value, byte| value << 7 | usize::from(byte & 0x7f)).checked_sub(1)
}

fn no_tags(bytes: &mut &[u8]) -> Option<()> {
    (*bytes.split_off_first()? == 0).then_some(())
}
