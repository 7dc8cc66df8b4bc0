//! The registry's seven compatibility modes.

use std::{fmt, ops::Range, str::FromStr};

use crate::Severity;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Mode {
    None,
    #[default]
    Backward,
    BackwardTransitive,
    Forward,
    ForwardTransitive,
    Full,
    FullTransitive,
}

impl Mode {
    pub const ALL: [Mode; 7] = [
        Mode::None,
        Mode::Backward,
        Mode::BackwardTransitive,
        Mode::Forward,
        Mode::ForwardTransitive,
        Mode::Full,
        Mode::FullTransitive,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Mode::None => "NONE",
            Mode::Backward => "BACKWARD",
            Mode::BackwardTransitive => "BACKWARD_TRANSITIVE",
            Mode::Forward => "FORWARD",
            Mode::ForwardTransitive => "FORWARD_TRANSITIVE",
            Mode::Full => "FULL",
            Mode::FullTransitive => "FULL_TRANSITIVE",
        }
    }

    /// New readers must read old data.
    pub fn backward(self) -> bool {
        matches!(self, Mode::Backward | Mode::BackwardTransitive | Mode::Full | Mode::FullTransitive)
    }

    /// Old readers must read new data.
    pub fn forward(self) -> bool {
        matches!(self, Mode::Forward | Mode::ForwardTransitive | Mode::Full | Mode::FullTransitive)
    }

    pub fn transitive(self) -> bool {
        matches!(self, Mode::BackwardTransitive | Mode::ForwardTransitive | Mode::FullTransitive)
    }

    /// Which of `earlier` versions a new one is compared with.
    pub fn covers(self, earlier: usize) -> Range<usize> {
        if self.transitive() { 0..earlier } else { earlier.saturating_sub(1)..earlier }
    }

    /// The mode that says where findings of a severity count. NONE allows every break, but a break is at least seen:
    /// nobody asks for values that silently change.
    pub fn for_severity(self, severity: Severity) -> Mode {
        if self == Mode::None && severity == Severity::Corruption { Mode::Full } else { self }
    }

    /// The mildest mode that asks all that either asks.
    pub fn and(self, other: Mode) -> Mode {
        let asks = |mode: Mode| [mode.backward(), mode.forward(), mode.transitive()];
        let includes = |mode: Mode, part: Mode| asks(mode).into_iter().zip(asks(part)).all(|(own, its)| own || !its);
        Mode::ALL
            .into_iter()
            .find(|&mode| includes(mode, self) && includes(mode, other))
            .unwrap_or(Mode::FullTransitive)
    }
}

impl FromStr for Mode {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let name = text.to_uppercase().replace('-', "_");
        let known = Mode::ALL.into_iter().find(|mode| mode.name() == name);
        known.ok_or_else(|| format!("the modes are {}", Mode::ALL.map(Mode::name).join(", ")))
    }
}

impl fmt::Display for Mode {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.name())
    }
}

impl serde::Serialize for Mode {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.name())
    }
}

impl<'de> serde::Deserialize<'de> for Mode {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Mode, D::Error> {
        String::deserialize(deserializer)?.parse().map_err(serde::de::Error::custom)
    }
}
