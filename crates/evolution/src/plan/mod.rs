//! The plan: what becomes of each part of the writer's schema under the reader's.

mod build;
mod fields;
mod walk;
mod words;

use std::{ops::Index, sync::Arc};

use crate::Rule;
use crate::logical::{Logical, Misread};
use crate::schema::{Schema, Type, TypeId};
use crate::tagging::Tagging;
pub(crate) use build::{can_promote, has_alias};
pub use walk::{Changes, Visit, Walk};

pub type StepId = usize;

#[derive(Debug)]
pub struct Plan {
    pub writer: Arc<Schema>,
    pub reader: Arc<Schema>,
    /// One step for each pair of types that meet. The first is the root.
    pub steps: Vec<Step>,
    /// See [`Plan::for_columns`].
    pub(crate) is_for_columns: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Side {
    Writer,
    Reader,
}

/// A type in one of the two schemas.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct TypeRef {
    pub side: Side,
    pub id: TypeId,
}

/// How a value of type `from` is read as `to`. Dropped values and defaults are read as their own type.
#[derive(Debug)]
pub struct Step {
    pub from: TypeRef,
    pub to: TypeRef,
    pub action: Action,
    /// The logical type that JSON shows the value as: the writer's, where both sides have one.
    pub meaning: Option<Logical>,
    /// Set if the reader takes the value to mean something else.
    pub misread: Option<Misread>,
    /// The registry would refuse this pair, for a cause here or further in.
    pub broken: bool,
}

#[derive(Debug)]
#[repr(u8)] // A plain tag makes the decoder's match a single jump.
pub enum Action {
    Null,
    Boolean,
    /// Also int to long.
    Int,
    Long,
    Float,
    Double,
    IntToFloat,
    IntToDouble,
    LongToFloat,
    LongToDouble,
    FloatToDouble,
    /// Bytes or a string, read as bytes.
    Bytes,
    /// Bytes or a string, read as a string.
    String,
    Fixed(usize),
    /// What each of the writer's symbols is read as, if anything.
    Enum(Vec<Option<Symbol>>),
    Array(StepId),
    Map(StepId),
    Record(RecordPlan),
    /// The writer's type is a union: one step for each of its branches.
    Union(Vec<StepId>),
    /// The reader's type is a union, and the value goes into this branch.
    Branch(Branch),
    /// No value gets through. `inner` describes the written value, and holds any further problems.
    Break {
        rule: Rule,
        inner: StepId,
    },
}

#[derive(Debug)]
pub struct Symbol {
    pub name: String,
    /// The reader lacks the written symbol, and this is its enum's default.
    pub folded: bool,
}

#[derive(Clone, Debug)]
pub struct Branch {
    pub step: StepId,
    /// `{"name":`, or nothing for null.
    pub opening: Box<[u8]>,
    pub tagging: Tagging,
}

#[derive(Debug)]
pub struct RecordPlan {
    /// The reader's fields in its order, with the dropped ones among them.
    pub fields: Vec<FieldPlan>,
    /// If the reader wants another order than the writer's: how to step over each written field.
    pub reordered: Option<Vec<StepId>>,
}

#[derive(Debug)]
pub struct FieldPlan {
    pub name: String,
    /// `"name":`, after a comma unless it is the reader's first field.
    pub key: Box<[u8]>,
    pub fate: Fate,
    pub step: StepId,
    /// Its positions in the writer's and the reader's record.
    pub written: Option<usize>,
    pub read: Option<usize>,
    /// An alias matches a second written field. Java may read it all the same, but the registry refuses it.
    pub is_ambiguous: bool,
}

impl FieldPlan {
    pub fn fault(&self) -> Option<Rule> {
        if let Fate::Breaks(rule) = self.fate { Some(rule) } else { self.is_ambiguous.then_some(Rule::AmbiguousAlias) }
    }
}

#[derive(Debug, PartialEq, Eq)]
#[repr(u8)]
pub enum Fate {
    /// Under the same name, or through an alias.
    Read,
    Defaulted(Vec<u8>),
    Dropped,
    Breaks(Rule),
}

impl Plan {
    pub const ROOT: StepId = 0;

    pub fn schema(&self, side: Side) -> &Schema {
        match side {
            Side::Writer => &self.writer,
            Side::Reader => &self.reader,
        }
    }

    pub fn ty(&self, ty: TypeRef) -> &Type {
        &self.schema(ty.side)[ty.id]
    }

    pub fn describe(&self, ty: TypeRef) -> String {
        self.schema(ty.side).describe(ty.id)
    }

    /// Whether the value changes its primitive type on the way.
    pub fn promotes(&self, step: &Step) -> bool {
        !matches!(step.action, Action::Union(_) | Action::Branch(_) | Action::Break { .. })
            && self.ty(step.from).kind.word() != self.ty(step.to).kind.word()
    }

    /// The writer's name for a field that is read through an alias.
    pub fn renamed_from(&self, record: &Step, field: &FieldPlan) -> Option<&str> {
        let written = &self.ty(record.from).fields()[field.written?].name;
        (*written != field.name).then_some(written)
    }
}

impl Index<StepId> for Plan {
    type Output = Step;

    #[inline]
    fn index(&self, id: StepId) -> &Step {
        &self.steps[id]
    }
}

impl Step {
    /// The breaks and corruptions in this step itself, each with its field if it has one. Nothing else lists them.
    pub(crate) fn faults(&self) -> Vec<(Rule, Option<&FieldPlan>)> {
        match &self.action {
            Action::Break { rule, .. } => vec![(*rule, None)],
            Action::Enum(symbols) if symbols.iter().any(Option::is_none) => vec![(Rule::MissingEnumSymbols, None)],
            Action::Record(record) => {
                record.fields.iter().filter_map(|field| Some((field.fault()?, Some(field)))).collect()
            }
            _ => self.misread.iter().map(|misread| (misread.rule(), None)).collect(),
        }
    }
}

impl Action {
    /// The steps that a value may go on to, each with the position of its field or branch.
    pub fn children(&self) -> Vec<(usize, StepId)> {
        match self {
            Action::Array(inner) | Action::Map(inner) | Action::Break { inner, .. } => vec![(0, *inner)],
            Action::Branch(branch) => vec![(0, branch.step)],
            Action::Union(branches) => branches.iter().copied().enumerate().collect(),
            Action::Record(record) => {
                let read = record.fields.iter().enumerate().filter(|(_, field)| field.fate == Fate::Read);
                read.map(|(position, field)| (position, field.step)).collect()
            }
            _ => Vec::new(),
        }
    }
}

/// The path of a field inside the value at `outer`.
pub fn join(outer: &str, name: &str) -> String {
    if outer.is_empty() { name.to_owned() } else { format!("{outer}.{name}") }
}
