//! Why a message cannot be read, and where in it.

use std::fmt;

use crate::json::{quoted, shortened};
use crate::plan::{Plan, Step};

pub(super) type Outcome<T = ()> = Result<T, Box<Unreadable>>;

/// The way to a value, such as `items[2].sku`. It grows outwards as an error returns.
#[derive(Clone, Debug, Default)]
pub struct Path(Vec<String>);

impl Path {
    pub(crate) fn with_cause(&self, f: &mut fmt::Formatter, cause: &str) -> fmt::Result {
        if self.0.is_empty() { f.write_str(cause) } else { write!(f, "field {self}: {cause}") }
    }

    pub(crate) fn in_field(&mut self, name: &str) {
        self.0.push(format!(".{name}"));
    }

    pub(crate) fn in_item(&mut self, index: usize, key: Option<&[u8]>) {
        self.0.push(item(index, key));
    }
}

pub(super) fn item(index: usize, key: Option<&[u8]>) -> String {
    match key {
        Some(key) => format!("[{}]", quoted(&shortened(&String::from_utf8_lossy(key), 40))),
        None => format!("[{index}]"),
    }
}

impl fmt::Display for Path {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let path: String = self.0.iter().rev().map(String::as_str).collect();
        f.write_str(&shortened(path.trim_start_matches('.'), 200))
    }
}

#[derive(Clone, Debug)]
pub struct Unreadable {
    pub path: Path,
    pub cause: String,
}

impl fmt::Display for Unreadable {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.path.with_cause(f, &self.cause)
    }
}

impl std::error::Error for Unreadable {}

// Errors are boxed and built out of line, which keeps the decoder's usual path short.
impl Unreadable {
    #[cold]
    pub fn new(cause: String) -> Box<Self> {
        Box::new(Unreadable { path: Path::default(), cause })
    }

    #[cold]
    pub(super) fn symbol(plan: &Plan, step: &Step, index: usize) -> Box<Self> {
        let symbol = &plan.ty(step.from).symbols()[index];
        Self::new(plan.why_symbols(step, &[symbol]))
    }

    #[cold]
    pub(super) fn malformed(what: fmt::Arguments) -> Box<Self> {
        Self::new(format!("{what}: the message is damaged, or was written with another schema"))
    }

    #[cold]
    pub(super) fn left_over(count: usize) -> Box<Self> {
        let bytes = if count == 1 { "byte is" } else { "bytes are" };
        Self::malformed(format_args!("{count} {bytes} left over after the value"))
    }

    #[cold]
    pub(super) fn truncated(needed: usize, left: usize) -> Box<Self> {
        Self::new(format!("the message is truncated: this value has {left} of its {needed} bytes"))
    }

    #[cold]
    pub(super) fn bad_number(rest: &[u8]) -> Box<Self> {
        match rest.len() {
            ..10 => Self::new("the message is truncated: it ends before this value does".into()),
            _ => Self::malformed(format_args!("a number has more than 64 bits")),
        }
    }

    #[cold]
    pub(super) fn not_text() -> Box<Self> {
        Self::new("these bytes are not valid UTF-8, so they cannot be read as a string".into())
    }

    #[cold]
    pub(super) fn too_many() -> Box<Self> {
        Self::new("the message is over the limit of 16 million items".into())
    }

    #[cold]
    pub(super) fn too_deep() -> Box<Self> {
        Self::new("the value is nested deeper than the limit of 1,000".into())
    }

    #[cold]
    pub(super) fn in_field(mut self: Box<Self>, name: &str) -> Box<Self> {
        self.path.in_field(name);
        self
    }

    #[cold]
    pub(super) fn in_item(mut self: Box<Self>, index: usize, key: Option<&[u8]>) -> Box<Self> {
        self.path.in_item(index, key);
        self
    }
}
