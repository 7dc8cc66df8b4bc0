//! What a decoder tells, and to whom.

use std::ops::Range;

use crate::plan::{Branch, FieldPlan, Step, Symbol};

/// A single value, already of the reader's type.
#[derive(Clone, Copy, Debug)]
pub enum Scalar<'a> {
    Null,
    Boolean(bool),
    /// An int or a long.
    Integer(i64),
    Float(f32),
    Double(f64),
    /// Bytes or a fixed.
    Bytes(&'a [u8]),
    /// Valid UTF-8.
    Text(&'a [u8]),
    Symbol(&'a Symbol),
}

/// Bytes that give a message its structure and are no value themselves.
#[derive(Clone, Copy, Debug)]
pub enum Framing<'a> {
    Length(usize),
    /// A block of items, or with zero the end of the collection.
    Count(usize),
    Key(&'a [u8]),
    /// The writer's branch and its position.
    Branch(&'a Step, usize),
}

/// Receives a value in the reader's order. An error from it makes the message unreadable.
#[allow(unused_variables)]
pub trait Sink<'p> {
    fn scalar(&mut self, step: &'p Step, value: Scalar, at: Range<usize>) -> Result<(), String> {
        Ok(())
    }
    /// A record, an array or a map starts.
    fn open(&mut self, step: &'p Step) -> Result<(), String> {
        Ok(())
    }
    fn close(&mut self, step: &'p Step) {}
    /// A field's value follows, from the message or from its default.
    fn field(&mut self, record: &'p Step, field: &'p FieldPlan) {}
    /// An array's item follows, or with a key a map's.
    fn item(&mut self, index: usize, key: Option<&[u8]>) -> Result<(), String> {
        Ok(())
    }
    /// The value of a field or an item has ended.
    fn end(&mut self) {}
    /// The value that follows is in this branch of the reader's union. The result comes back to `end_branch`.
    fn branch(&mut self, branch: &'p Branch) -> usize {
        0
    }
    fn end_branch(&mut self, branch: &'p Branch, token: usize) {}
    fn dropped(&mut self, field: &'p FieldPlan, at: Range<usize>) {}
    fn framing(&mut self, framing: Framing, at: Range<usize>) {}
}

/// Keeps nothing, so decoding into it only checks the message.
pub struct Ignore;

impl Sink<'_> for Ignore {}
