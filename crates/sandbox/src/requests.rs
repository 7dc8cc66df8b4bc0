//! The little of Kafka's requests that the forwarder has to look into. Each is given without its length.

/// The topic, the partition and the size of each batch in a produce request. `None` for any other request.
pub fn batches(request: &[u8]) -> Option<Vec<(&str, i32, usize)>> {
    let [0, 0, 0, version @ 0..=8, _, _, _, _, ref rest @ ..] = *request else { return None };
    let (mut rest, mut batches) = (rest, Vec::new());
    short_text(&mut rest)?;
    if version >= 3 {
        short_text(&mut rest)?; // The transaction.
    }
    rest.split_off(..6)?; // The acknowledgements, and a timeout.
    for _ in 0..number(&mut rest)? {
        let topic = name(&mut rest)?;
        for _ in 0..number(&mut rest)? {
            let (partition, size) = (number(&mut rest)?, number(&mut rest)?.max(0) as usize);
            rest.split_off(..size)?;
            batches.push((topic, partition, size));
        }
    }
    Some(batches)
}

/// The topics that a metadata request would create. `None` for any other request, and for versions that today's clients do not send.
pub fn topics_to_create(request: &[u8]) -> Option<Vec<&str>> {
    // The request's key, its version and its number, then the client's name.
    let [0, 3, 0, version @ 4..=13, _, _, _, _, ref rest @ ..] = *request else { return None };
    let (mut rest, mut topics) = (rest, Vec::new());
    short_text(&mut rest)?;
    if version < 9 {
        for _ in 0..number(&mut rest)? {
            topics.push(name(&mut rest)?);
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

/// A heartbeat of the newer group protocol may have topics and a pattern. Java sends null for the one that it does not
/// use, and the broker then aborts the whole process: it wants both, or neither. `None` for any other request.
pub fn mend_subscription(request: &mut [u8]) -> Option<()> {
    let [0, 68, 0, 1, _, _, _, _, ref rest @ ..] = *request else { return None };
    let mut rest = rest;
    short_text(&mut rest)?;
    no_tags(&mut rest)?;
    // The group, the member and its epoch; then its instance, its rack and a timeout.
    for _ in 0..2 {
        skip_text(&mut rest)?;
        skip_text(&mut rest)?;
        rest.split_off(..4)?;
    }
    let topics_at = request.len() - rest.len();
    for _ in 0..length(&mut rest).unwrap_or(0) {
        skip_text(&mut rest)?;
    }
    let pattern_at = request.len() - rest.len();
    // Each starts with 0 if it is null, and with 1 if it is empty.
    (request[topics_at], request[pattern_at]) = match (*request.get(topics_at)?, *request.get(pattern_at)?) {
        (0 | 1, 0 | 1) => (0, 0),
        (topics, pattern) => (topics.max(1), pattern.max(1)),
    };
    Some(())
}

fn skip_text(bytes: &mut &[u8]) -> Option<()> {
    let length = length(bytes).unwrap_or(0);
    bytes.split_off(..length).map(drop)
}

pub fn number(bytes: &mut &[u8]) -> Option<i32> {
    Some(i32::from_be_bytes(bytes.split_off(..4)?.try_into().ok()?))
}

pub fn name<'a>(bytes: &mut &'a [u8]) -> Option<&'a str> {
    std::str::from_utf8(short_text(bytes)?).ok()
}

/// Text after its length in two bytes, which is -1 for null.
pub fn short_text<'a>(bytes: &mut &'a [u8]) -> Option<&'a [u8]> {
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
