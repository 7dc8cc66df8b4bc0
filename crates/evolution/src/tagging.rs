//! When plain JSON must name the branch of a union.

use crate::logical::Logical;
use crate::schema::{Kind, Schema, Type, TypeId};

/// The kind of JSON value that stands for a type in plain JSON.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    Null,
    Boolean,
    Number,
    String,
    Array,
    Object,
}

impl Shape {
    pub fn of(ty: &Type) -> Shape {
        match (&ty.kind, ty.logical) {
            (_, Some(Logical::Decimal { .. } | Logical::BigDecimal)) => Shape::Number,
            (_, Some(_)) | (Kind::Bytes | Kind::String | Kind::Fixed(_) | Kind::Enum(_), _) => Shape::String,
            (Kind::Null, _) => Shape::Null,
            (Kind::Boolean, _) => Shape::Boolean,
            (Kind::Int | Kind::Long | Kind::Float | Kind::Double, _) => Shape::Number,
            (Kind::Array(_), _) => Shape::Array,
            (Kind::Map(_) | Kind::Record(_) | Kind::Union(_), _) => Shape::Object,
        }
    }

    /// The shape of the JSON value that starts with this byte.
    pub fn starting(byte: u8) -> Shape {
        match byte {
            b'n' => Shape::Null,
            b't' | b'f' => Shape::Boolean,
            b'"' => Shape::String,
            b'[' => Shape::Array,
            b'{' => Shape::Object,
            _ => Shape::Number,
        }
    }
}

/// When plain JSON wraps a union's value as `{"branch": value}`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tagging {
    Never,
    /// Only a value that does not have its type's usual shape, such as `"NaN"`.
    Unless(Shape),
    Always,
}

/// The tagging of each branch: just enough that the JSON reads back into the same branch.
pub fn tagging(schema: &Schema, branches: &[TypeId]) -> Vec<Tagging> {
    let shapes: Vec<Shape> = branches.iter().map(|&id| Shape::of(&schema[id])).collect();
    let mut counts = [0; 6];
    for &shape in &shapes {
        counts[shape as usize] += 1;
    }
    let values = branches.len() - counts[Shape::Null as usize];
    let own = |(&id, &shape): (&TypeId, &Shape)| {
        let varies = schema[id].logical.is_some() || matches!(schema[id].kind, Kind::Float | Kind::Double);
        match counts[shape as usize] {
            2.. => Tagging::Always,
            _ if varies && values > 1 => Tagging::Unless(shape),
            _ => Tagging::Never,
        }
    };
    let mut tags: Vec<Tagging> = branches.iter().zip(&shapes).map(own).collect();
    // A tag is itself an object, so beside tags a bare record or map would be ambiguous.
    if tags.iter().any(|&tag| tag != Tagging::Never) {
        for (tag, _) in tags.iter_mut().zip(shapes).filter(|(_, shape)| *shape == Shape::Object) {
            *tag = Tagging::Always;
        }
    }
    tags
}
