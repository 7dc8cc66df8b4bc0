//! Where a record is in the input, as one number that Kafka's client hands back if the record fails.

use std::fmt;

const RANK_BITS: u32 = 28;
const MOST_RANK: usize = (1 << RANK_BITS) - 1;

/// The line, and in the low bits how many records began on it before this one.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Mark(pub usize);

impl Mark {
    /// The mark of the record after this one, which begins on `line`.
    #[inline]
    pub fn next(self, line: usize) -> Mark {
        Mark(if line == self.line() { self.0 + usize::from(self.rank() < MOST_RANK) } else { line << RANK_BITS })
    }

    fn line(self) -> usize {
        self.0 >> RANK_BITS
    }

    fn rank(self) -> usize {
        self.0 & MOST_RANK
    }
}

impl fmt::Display for Mark {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self.rank() {
            0 => write!(f, "line {}", self.line()),
            rank => write!(f, "line {} (its record {})", self.line(), rank + 1),
        }
    }
}
