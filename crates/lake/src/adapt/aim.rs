//! Which of the reader's fields and branches a column is meant for. Where that cannot be told, nothing is guessed.

use std::collections::{HashMap, HashSet};

use arrow_schema::{DataType, Fields};
use evolution::schema::{Field, Kind, Schema, Type, TypeId};

/// What is known about a column beside its own type.
#[derive(Clone, Copy, Default)]
pub struct Aim<'a> {
    /// The reader's type for it.
    pub wanted: Option<TypeId>,
    /// Its type in the file's Avro schema, which alone names a union's members.
    pub described: Option<&'a Type>,
}

pub struct Guide<'a> {
    pub reader: &'a Schema,
    pub embedded: Option<&'a Schema>,
}

impl<'a> Guide<'a> {
    /// The reader's type for a column, or each branch of it.
    fn options(&self, aim: Aim) -> impl Iterator<Item = (TypeId, &'a Type)> + use<'a> {
        let reader = self.reader;
        aim.wanted.into_iter().flat_map(|id| reader.with_branches(id)).map(move |id| (id, &reader[id]))
    }

    pub fn wanted(&self, aim: Aim, suits: impl Fn(&Kind) -> bool) -> Option<&'a Type> {
        self.options(aim).map(|(_, ty)| ty).find(|ty| suits(&ty.kind))
    }

    pub fn described(&self, id: TypeId) -> Option<&'a Type> {
        self.embedded.map(|schema| &schema[id])
    }

    /// The aim of a list's items or a map's values.
    pub fn inner(&self, aim: Aim<'a>, is_map: bool) -> Aim<'a> {
        let inner = |kind: &Kind| match *kind {
            Kind::Array(inner) if !is_map => Some(inner),
            Kind::Map(inner) if is_map => Some(inner),
            _ => None,
        };
        let described = aim.described.and_then(|ty| self.described(inner(&ty.kind)?));
        Aim { wanted: self.options(aim).find_map(|(_, ty)| inner(&ty.kind)), described }
    }

    /// The described type's branches but for null.
    fn values(&self, aim: Aim<'a>) -> Vec<&'a Type> {
        let branches = aim.described.iter().flat_map(|ty| ty.branches()).filter_map(|&id| self.described(id));
        branches.filter(|ty| !matches!(ty.kind, Kind::Null)).collect()
    }

    /// parquet-avro lays a union out as `member0`, `member1` and so on. If these columns are that, the aim of each.
    pub fn members(&self, columns: &Fields, aim: Aim<'a>) -> Option<Vec<Aim<'a>>> {
        let is_member = |(at, column): (usize, &arrow_schema::FieldRef)| {
            column.is_nullable() && *column.name() == format!("member{at}")
        };
        (!columns.is_empty() && columns.iter().enumerate().all(is_member)).then_some(())?;
        let values = self.values(aim);
        let is_optional = values.len() == 1 && aim.described.is_some_and(|ty| ty.branches().len() == 2);
        if values.len() == columns.len() && !is_optional {
            return Some(values.into_iter().map(|ty| Aim { described: Some(ty), ..aim }).collect());
        }
        let has_such_a_field = |ty: &Type| ty.fields().iter().any(|field| field.name == "member0");
        let mut known = self.options(aim).map(|(_, ty)| ty).chain(aim.described).chain(values);
        (!known.any(has_such_a_field)).then(|| vec![Aim { described: None, ..aim }; columns.len()])
    }

    /// Settles which of the reader's branches a column goes to. Outside a union, names need not match.
    pub fn narrowed(&self, column: &DataType, mut aim: Aim<'a>, is_member: bool) -> Result<Aim<'a>, String> {
        if let [only] = self.values(aim)[..] {
            aim.described = Some(only);
        }
        // Another tool may have changed the column and left the schema as it was.
        aim.described = aim.described.filter(|ty| could_be(column, &ty.kind));
        if let Some(own) = aim.described {
            let likeness = |ty: &Type| match (&own.name, &ty.name) {
                _ if ty.kind.word() != own.kind.word() => None,
                (Some(own), Some(other)) if own.full != other.full => {
                    [own.short() == other.short(), other.aliases.contains(&own.full)].iter().rposition(|alike| *alike)
                }
                _ => Some(2),
            };
            let best = self.options(aim).filter_map(|(id, ty)| Some((likeness(ty)?, std::cmp::Reverse(id)))).max();
            if best.is_some() || is_member && own.name.is_some() {
                return Ok(Aim { wanted: best.map(|(_, id)| id.0), ..aim });
            }
        }
        let takes_any = matches!(column, DataType::Utf8 | DataType::Binary)
            && self.wanted(aim, |kind| matches!(kind, Kind::String | Kind::Bytes)).is_some();
        let is_rival = |ty: &Type| ty.name.is_some() && !takes_any && could_be(column, &ty.kind);
        let mut rivals: Vec<_> = self.options(aim).filter(|(_, ty)| is_rival(ty)).collect();
        if let DataType::Struct(columns) = column
            && (rivals.len() > 1 || is_member)
        {
            let shared = |ty: &Type| {
                columns.iter().filter(|column| ty.fields().iter().any(|field| answers_to(field, column.name()))).count()
            };
            let most = rivals.iter().map(|(_, ty)| shared(ty)).max().unwrap_or(0);
            if most == 0 && is_member {
                return Ok(Aim { wanted: None, ..aim });
            }
            rivals.retain(|(_, ty)| shared(ty) == most);
        }
        match rivals[..] {
            [] => Ok(aim),
            [(only, _)] => Ok(Aim { wanted: Some(only), ..aim }),
            [(_, one), (_, other), ..] => {
                Err(format!("the file does not say whether this is {} or {}", one.tag(), other.tag()))
            }
        }
    }
}

fn could_be(column: &DataType, kind: &Kind) -> bool {
    match (column, kind) {
        (DataType::Struct(_), Kind::Record(_)) | (DataType::List(_), Kind::Array(_)) => true,
        (DataType::Map(..), Kind::Map(_)) => true,
        (DataType::Utf8, Kind::String | Kind::Enum(_)) => true,
        (DataType::Binary, Kind::Bytes | Kind::String | Kind::Enum(_) | Kind::Fixed(_)) => true,
        (DataType::FixedSizeBinary(width), Kind::Fixed(size)) => *width as usize == *size,
        (DataType::FixedSizeBinary(16), Kind::String) => true,
        (DataType::Decimal128(..) | DataType::Decimal256(..), Kind::Bytes | Kind::Fixed(_)) => true,
        (DataType::Int32, Kind::Int) | (DataType::Int64, Kind::Long) => true,
        _ => false,
    }
}

/// Whether a column's name is one of a field's, in any letter case.
pub fn answers_to(field: &Field, name: &str) -> bool {
    field.names().any(|own| own.eq_ignore_ascii_case(name))
}

/// The reader's field for a column, and the name by which that field knows it.
type Target<'a> = (&'a Field, &'a str);

/// Each column's target, or else a column that is ambiguous, and why.
/// Hive lowers the case of names, so case counts only where it tells two apart.
pub fn fields_for<'a>(columns: &Fields, declared: &'a [Field]) -> Result<Vec<Option<Target<'a>>>, (String, String)> {
    let named = || declared.iter().flat_map(|field| field.names().map(move |name| (field, name.as_str())));
    let mut exact: HashMap<&str, _> = named().map(|(field, name)| (name, (field, name))).collect();
    exact.extend(declared.iter().map(|field| (field.name.as_str(), (field, field.name.as_str()))));
    let mut found: Vec<_> = columns.iter().map(|column| exact.get(column.name().as_str()).copied()).collect();
    if found.iter().all(Option::is_some) {
        return Ok(found);
    }
    let present: HashSet<&str> = columns.iter().map(|column| column.name().as_str()).collect();
    let mut unfilled = HashMap::<_, Vec<_>>::new();
    for (field, name) in named().filter(|(field, _)| !field.names().any(|name| present.contains(name.as_str()))) {
        unfilled.entry(name.to_lowercase()).or_default().push((field, name));
    }
    for (column, slot) in columns.iter().zip(&mut found).filter(|(_, slot)| slot.is_none()) {
        let Some(alike) = unfilled.get(&column.name().to_lowercase()) else { continue };
        if let Some((other, _)) = alike.iter().find(|(other, _)| other.name != alike[0].0.name) {
            let why = format!("but for letter case, it could be the field {} or {}", alike[0].0.name, other.name);
            return Err((column.name().clone(), why));
        }
        *slot = alike.first().copied();
    }
    Ok(found)
}
