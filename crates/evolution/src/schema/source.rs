//! The text of a schema, places in it, and errors at those places.

use std::{fmt, ops::Range, sync::Arc, sync::OnceLock};

/// The text of one schema file, under the name that messages give it.
#[derive(Debug)]
pub struct Source {
    pub name: String,
    pub text: String,
    /// Set if the text was compiled from IDL.
    pub original: Option<Original>,
    line_ends: OnceLock<Vec<usize>>,
}

/// Where a compiled type was written.
#[derive(Debug)]
pub struct Original {
    pub heading: Span,
    /// Each field's range in the compiled text, in order, with its range in the heading's source.
    pub fields: Vec<(Range<usize>, Range<usize>)>,
}

impl Source {
    pub fn new(name: impl Into<String>, text: impl Into<String>) -> Arc<Source> {
        Arc::new(Source { name: name.into(), text: text.into(), original: None, line_ends: OnceLock::new() })
    }

    pub fn compiled(name: String, text: String, original: Original) -> Arc<Source> {
        Arc::new(Source { name, text, original: Some(original), line_ends: OnceLock::new() })
    }
}

/// A range of bytes in a source.
#[derive(Clone, Debug)]
pub struct Span {
    pub source: Arc<Source>,
    pub range: Range<usize>,
}

impl Span {
    /// For what concerns a whole source.
    pub fn start_of(source: &Arc<Source>) -> Span {
        Span { source: source.clone(), range: 0..0 }
    }

    /// The place to show to the user: in compiled text, the field or the type that it came from.
    pub fn as_written(&self) -> Span {
        let Some(Original { heading, fields }) = &self.source.original else { return self.clone() };
        let next = fields.partition_point(|(compiled, _)| compiled.end <= self.range.start);
        match fields.get(next) {
            Some((compiled, written)) if compiled.contains(&self.range.start) => {
                Span { source: heading.source.clone(), range: written.clone() }
            }
            _ => heading.clone(),
        }
    }

    pub fn error(&self, message: impl Into<String>, help: impl Into<String>) -> SchemaError {
        SchemaError { span: self.as_written(), message: message.into(), help: Some(help.into()) }
    }

    pub fn text(&self) -> &str {
        &self.source.text[self.range.clone()]
    }

    /// The line and column where it starts, both from 1.
    pub fn position(&self) -> (usize, usize) {
        let text = &self.source.text;
        let ends = self.source.line_ends.get_or_init(|| memchr::memchr_iter(b'\n', text.as_bytes()).collect());
        let line = ends.partition_point(|&end| end < self.range.start);
        let start = line.checked_sub(1).map_or(0, |previous| ends[previous] + 1);
        (line + 1, text[start..self.range.start].chars().count() + 1)
    }
}

#[derive(Clone, Debug)]
pub struct SchemaError {
    pub span: Span,
    pub message: String,
    pub help: Option<String>,
}

impl fmt::Display for SchemaError {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let (line, column) = self.span.position();
        write!(f, "{}:{line}:{column}: {}", self.span.source.name, self.message)?;
        self.help.iter().try_for_each(|help| write!(f, "; {help}"))
    }
}

impl std::error::Error for SchemaError {}
