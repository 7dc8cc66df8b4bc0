//! The table's questions about defaults, which each library reads from the schema's JSON by itself.

use foldhash::HashSet;
use serde_json::Value;
use uuid::Uuid;

use super::{Client, place::class, unions::is_pointer};
use crate::logical::Logical;
use crate::schema::{Field, Kind, Schema, Type, TypeId};

/// Asks about one value inside a default, and its type.
pub type Test = fn(&Schema, &Type, &Value) -> bool;

/// Whether any value in a field's default meets `test`.
pub fn holds(schema: &Schema, field: &Field, test: Test) -> bool {
    Search { schema, test, seen: HashSet::default() }.in_field(field)
}

/// Every field of a schema whose default holds such a value, but for those inside another that is listed.
pub fn all(schema: &Schema, test: Test) -> Vec<&Field> {
    let mut search = Search { schema, test, seen: HashSet::default() };
    schema.all_fields().map(|(_, field)| field).filter(|field| search.in_field(field)).collect()
}

struct Search<'a> {
    schema: &'a Schema,
    test: Test,
    /// A record's default takes in those of its fields, so one may be met very often.
    seen: HashSet<*const Field>,
}

impl Search<'_> {
    fn in_field(&mut self, field: &Field) -> bool {
        let default = field.default.as_ref().filter(|default| default.bytes.is_some() && self.seen.insert(field));
        let value = default.and_then(|default| serde_json::from_str(&default.json).ok());
        value.is_some_and(|value| self.in_value(field.ty, &value))
    }

    fn in_value(&mut self, id: TypeId, value: &Value) -> bool {
        let schema = self.schema;
        if (self.test)(schema, &schema[id], value) {
            return true;
        }
        match (&schema[id].kind, value) {
            (Kind::Union(branches), _) => {
                branches.iter().find(|&&id| has_shape(&schema[id], value)).is_some_and(|&id| self.in_value(id, value))
            }
            (&Kind::Array(id), Value::Array(items)) => items.iter().any(|item| self.in_value(id, item)),
            (&Kind::Map(id), Value::Object(members)) => members.values().any(|member| self.in_value(id, member)),
            (Kind::Record(fields), Value::Object(given)) => fields.iter().any(|field| match given.get(&field.name) {
                Some(member) => self.in_value(field.ty, member),
                None => self.in_field(field),
            }),
            _ => false,
        }
    }
}

fn has_shape(ty: &Type, value: &Value) -> bool {
    match ty.kind {
        Kind::Null => value.is_null(),
        Kind::Boolean => value.is_boolean(),
        Kind::Int | Kind::Long => value.is_i64(),
        Kind::Float | Kind::Double => value.is_number(),
        Kind::Enum(_) => ty.symbols().iter().any(|symbol| value == symbol),
        Kind::Bytes | Kind::String | Kind::Fixed(_) => value.is_string(),
        Kind::Array(_) => value.is_array(),
        Kind::Map(_) | Kind::Record(_) => value.is_object(),
        Kind::Union(_) => false,
    }
}

pub fn is_of_later_branch(schema: &Schema, ty: &Type, value: &Value) -> bool {
    ty.branches().first().is_some_and(|&first| !has_shape(&schema[first], value))
}

pub fn follows_null(schema: &Schema, ty: &Type, value: &Value) -> bool {
    is_of_later_branch(schema, ty, value) && matches!(schema[ty.branches()[0]].kind, Kind::Null)
}

pub fn follows_a_value(schema: &Schema, ty: &Type, value: &Value) -> bool {
    is_of_later_branch(schema, ty, value) && !follows_null(schema, ty, value)
}

/// hamba writes a default as it would a value, and so looks for a branch by the name of a Go type.
pub fn needs_branch_name(schema: &Schema, ty: &Type, value: &Value) -> bool {
    let Some(first) = ty.branches().first().map(|&id| &schema[id]).filter(|first| has_shape(first, value)) else {
        return false;
    };
    match first.kind {
        Kind::Record(_) | Kind::Enum(_) | Kind::Fixed(_) | Kind::Map(_) => true,
        Kind::Int | Kind::Long => first.logical.is_some(),
        Kind::Array(_) => !is_pointer(ty.branches().iter().map(|&id| &schema[id])),
        Kind::Bytes => first.logical.is_some() && !is_pointer(ty.branches().iter().map(|&id| &schema[id])),
        _ => false,
    }
}

pub fn holds_null(schema: &Schema, ty: &Type, value: &Value) -> bool {
    let is_union = |id: TypeId| matches!(schema[id].kind, Kind::Union(_));
    match (&ty.kind, value) {
        (&Kind::Array(id), Value::Array(items)) => is_union(id) && items.iter().any(Value::is_null),
        (&Kind::Map(id), Value::Object(members)) => is_union(id) && members.values().any(Value::is_null),
        (Kind::Record(fields), Value::Object(given)) => fields.iter().any(|field| {
            let own_is_null = || field.default.as_ref().is_some_and(|default| default.json == "null");
            is_union(field.ty) && given.get(&field.name).map_or_else(own_is_null, Value::is_null)
        }),
        _ => false,
    }
}

pub fn is_no_uuid(_: &Schema, ty: &Type, value: &Value) -> bool {
    ty.logical == Some(Logical::Uuid { binary: false })
        && value.as_str().is_some_and(|text| Uuid::try_parse(text).is_err())
}

pub fn is_not_taken_from_text(schema: &Schema, ty: &Type, value: &Value) -> bool {
    matches!(ty.logical, Some(Logical::Duration | Logical::BigDecimal)) || is_no_uuid(schema, ty, value)
}

/// JavaScript and Go take a JSON number for a double, which is exact only so far.
pub fn is_large(_: &Schema, ty: &Type, value: &Value) -> bool {
    matches!(ty.kind, Kind::Long) && value.as_i64().is_some_and(|long| long.unsigned_abs() >= (1 << 53) - 1)
}

pub fn has_wrong_size(_: &Schema, ty: &Type, value: &Value) -> bool {
    matches!((&ty.kind, value), (Kind::Fixed(size), Value::String(text)) if text.chars().count() != *size)
}

pub fn is_binary(_: &Schema, ty: &Type, value: &Value) -> bool {
    matches!(ty.kind, Kind::Bytes | Kind::Fixed(_))
        && ty.logical.is_none()
        && value.as_str().is_some_and(|text| !text.is_ascii())
}

pub fn lacks_point(_: &Schema, ty: &Type, value: &Value) -> bool {
    matches!(ty.kind, Kind::Float | Kind::Double) && !value.is_f64()
}

pub fn is_quoted_number(_: &Schema, ty: &Type, value: &Value) -> bool {
    matches!(ty.kind, Kind::Float | Kind::Double) && value.is_string()
}

pub fn has_python_class(_: &Schema, ty: &Type, _: &Value) -> bool {
    class(Client::PythonAvro, ty).is_some()
}
