//! A message being put together.

use anyhow::Result;
use evolution::Rejected;
use transport::{Header, Outgoing, TopicWriter};

use crate::mark::Mark;

/// Unless said otherwise, how much of the text was used.
pub type Encoded<T = usize> = Result<T, Box<Rejected>>;

/// Its buffers serve one record after another.
#[derive(Default)]
pub struct Draft {
    pub value: Vec<u8>,
    pub is_tombstone: bool,
    pub key: Vec<u8>,
    pub has_key: bool,
    pub headers: Vec<(Vec<u8>, Option<Vec<u8>>)>,
    pub timestamp: Option<i64>,
    /// The Avro body before it is framed.
    pub body: Vec<u8>,
    pub key_json: Vec<u8>,
}

impl Draft {
    #[inline]
    pub fn send(&self, Mark(mark): Mark, common: &[Header], topic: &mut TopicWriter) -> Result<()> {
        let own = self.headers.iter().map(|(name, value)| (&name[..], value.as_deref()));
        let headers = if self.headers.is_empty() { common } else { &Vec::from_iter(own.chain(common.iter().copied())) };
        let (key, value) = (self.has_key.then_some(&self.key[..]), (!self.is_tombstone).then_some(&self.value[..]));
        topic.send(&Outgoing { mark, key, value, headers, timestamp: self.timestamp })
    }
}
