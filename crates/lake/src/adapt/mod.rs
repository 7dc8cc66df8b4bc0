//! Arrow columns as Avro: a writer's schema that describes them, and a way to encode each row under it.
//!
//! Parquet has no record names, enum symbols or decimal encodings, so those are taken from the reader's schema.
//! Everything else is the columns' own, and the plan then judges it as it would a message.

mod aim;
mod leaves;

use std::collections::{HashMap, HashSet};

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, MapArray, StructArray};
use arrow_buffer::NullBuffer;
use arrow_schema::{DataType, Field};
use evolution::plan::join;
use evolution::schema::{Kind, Schema, Type};
use evolution::wire::{put_bytes, put_size};
use serde_json::{Value, json};

pub use aim::answers_to;
use aim::{Aim, Guide};

/// Appends one row's value as Avro, or says why it cannot.
pub type Encode = Box<dyn Fn(usize, &mut Vec<u8>) -> Result<(), String>>;
type Adapted = Result<(Value, Encode), String>;

pub fn rows(columns: &StructArray, reader: &Schema, embedded: Option<&Schema>) -> Adapted {
    let mut adapter = Adapter { guide: Guide { reader, embedded }, named: 0 };
    let aim = Aim { wanted: Some(reader.root), described: embedded.map(|schema| &schema[schema.root]) };
    adapter.record(columns, adapter.guide.narrowed(columns.data_type(), aim, false)?, "")
}

fn always(write: impl Fn(usize, &mut Vec<u8>) + 'static) -> Encode {
    Box::new(move |row, out| {
        write(row, out);
        Ok(())
    })
}

struct Adapter<'a> {
    guide: Guide<'a>,
    named: usize,
}

impl<'a> Adapter<'a> {
    fn record(&mut self, columns: &StructArray, aim: Aim<'a>, path: &str) -> Adapted {
        let record = self.guide.wanted(aim, |kind| matches!(kind, Kind::Record(_)));
        let (declared, described) = (record.map_or(&[][..], Type::fields), aim.described.map_or(&[][..], Type::fields));
        let targets = aim::fields_for(columns.fields(), declared);
        let targets = targets.map_err(|(column, why)| format!("column {}: {why}", join(path, &column)))?;
        let described: HashMap<&str, _> =
            described.iter().map(|field| (&*field.name, self.guide.described(field.ty))).collect();
        let (mut fields, mut encoders, mut taken) = (Vec::new(), Vec::new(), HashSet::new());
        for ((field, column), target) in columns.fields().iter().zip(columns.columns()).zip(targets) {
            let (name, path) = (target.map_or(field.name().as_str(), |(_, name)| name), join(path, field.name()));
            let aim = Aim {
                wanted: target.map(|(target, _)| target.ty),
                described: described.get(field.name().as_str()).copied().flatten(),
            };
            let (ty, encode) = match (self.column(field, column, aim, &path), taken.insert(name), target) {
                (Ok(adapted), true, _) => adapted,
                (Ok(_), false, Some(_)) => {
                    return Err(format!("column {path}: two columns would fill the field {name}"));
                }
                (Err(why), _, Some(_)) => return Err(why),
                // What the reader does not ask for need not be readable, but is still shown as dropped.
                (Err(_), true, None) => (json!("string"), always(|_, out| put_bytes(out, b"(a type that Avro lacks)"))),
                (_, false, None) => continue,
            };
            fields.push(json!({ "name": name, "type": ty }));
            encoders.push(encode);
        }
        // parquet-avro writes no column for a field of the type null.
        let is_null = |ty: Option<&Type>| ty.is_some_and(|ty| matches!(ty.kind, Kind::Null));
        for field in declared.iter().filter(|field| !field.names().any(|name| taken.contains(name.as_str()))) {
            if is_null(described.get(&*field.name).copied().unwrap_or(Some(&self.guide.reader[field.ty]))) {
                fields.push(json!({ "name": field.name, "type": "null" }));
            }
        }
        let ty = json!({ "type": "record", "name": self.name(record.or(aim.described)), "fields": fields });
        Ok((ty, Box::new(move |row, out| encoders.iter().try_for_each(|encode| encode(row, out)))))
    }

    fn column(&mut self, field: &Field, column: &ArrayRef, aim: Aim<'a>, path: &str) -> Adapted {
        if let Some(group) = column.as_struct_opt()
            && let Some(members) = self.guide.members(group.fields(), aim)
        {
            return self.union(group, members, path);
        }
        let aim = self.guide.narrowed(column.data_type(), aim, false).map_err(|why| format!("column {path}: {why}"))?;
        let (ty, encode) = self.values(field, column, aim, path)?;
        if !field.is_nullable() || ty == "null" {
            return Ok((ty, encode));
        }
        let nulls = column.logical_nulls();
        let encode_nullable = move |row, out: &mut Vec<u8>| {
            let present = nulls.as_ref().is_none_or(|nulls| nulls.is_valid(row));
            put_size(out, present.into());
            if present { encode(row, out) } else { Ok(()) }
        };
        Ok((json!(["null", ty]), Box::new(encode_nullable)))
    }

    /// A row holds one member, or for null none.
    fn union(&mut self, group: &StructArray, aims: Vec<Aim<'a>>, path: &str) -> Adapted {
        let (mut branches, mut members, mut taken) = (vec![json!("null")], Vec::new(), HashSet::new());
        for ((field, column), aim) in group.fields().iter().zip(group.columns()).zip(aims) {
            let unclear = |why: &str| format!("column {}: {why}", join(path, field.name()));
            let aim = self.guide.narrowed(column.data_type(), aim, true).map_err(|why| unclear(&why))?;
            let named =
                aim.wanted.map(|id| &self.guide.reader[id]).filter(|ty| ty.name.is_some() && aim.described.is_none());
            if let Some(ty) = named.filter(|ty| column.as_struct_opt().is_some() && !taken.insert(ty.tag())) {
                return Err(unclear(&format!("the file does not say which of its members is {}", ty.tag())));
            }
            let (ty, encode) = self.values(field, column, aim, path)?;
            // Two enums that the reader takes as text are one branch.
            let index = branches.iter().position(|other| *other == ty).unwrap_or(branches.len());
            branches.extend((index == branches.len()).then_some(ty));
            members.push((index, column.logical_nulls(), encode));
        }
        let (nulls, path) = (group.logical_nulls(), path.to_owned());
        let encode = move |row, out: &mut Vec<u8>| {
            let is_set = |nulls: &Option<NullBuffer>| nulls.as_ref().is_none_or(|nulls| nulls.is_valid(row));
            let mut set = members.iter().filter(|(_, own, _)| is_set(&nulls) && is_set(own));
            let (member, another) = (set.next(), set.next());
            put_size(out, member.map_or(0, |(index, ..)| *index));
            match member {
                _ if another.is_some() => Err(format!("column {path}: two members of the union have a value")),
                Some((.., encode)) => encode(row, out),
                None => Ok(()),
            }
        };
        Ok((branches.into(), Box::new(encode)))
    }

    fn values(&mut self, field: &Field, column: &ArrayRef, aim: Aim<'a>, path: &str) -> Adapted {
        match column.data_type() {
            DataType::Struct(_) => self.record(column.as_struct(), aim, path),
            DataType::Map(..) => self.map(column.as_map(), aim, path),
            DataType::List(element) => {
                let list = column.as_list::<i32>();
                let (items, encode) =
                    self.column(element, list.values(), self.guide.inner(aim, false), &format!("{path}[]"))?;
                Ok((json!({ "type": "array", "items": items }), collection(list.value_offsets().to_vec(), encode)))
            }
            _ => self.leaf(field, column, aim, path),
        }
    }

    fn map(&mut self, map: &MapArray, aim: Aim<'a>, path: &str) -> Adapted {
        let Some(keys) = map.keys().as_string_opt::<i32>().cloned() else {
            return Err(format!(
                "column {path}: Avro has no type for a map whose keys are not text; leave it out of the reader"
            ));
        };
        let (values, encode) =
            self.column(map.entries_fields().1, map.values(), self.guide.inner(aim, true), &format!("{path}{{}}"))?;
        let pair = move |at, out: &mut Vec<u8>| {
            put_bytes(out, keys.value(at).as_bytes());
            encode(at, out)
        };
        Ok((json!({ "type": "map", "values": values }), collection(map.value_offsets().to_vec(), Box::new(pair))))
    }

    /// A type's name behind a namespace of its own, since two columns of one Avro type may differ.
    fn name(&mut self, target: Option<&Type>) -> String {
        self.named += 1;
        format!("column{}.{}", self.named, target.and_then(|ty| ty.name.as_ref()).map_or("Unnamed", |name| &name.full))
    }
}

fn collection(offsets: Vec<i32>, item: Encode) -> Encode {
    Box::new(move |row, out| {
        let mut items = offsets[row] as usize..offsets[row + 1] as usize;
        if !items.is_empty() {
            put_size(out, items.len());
        }
        items.try_for_each(|at| item(at, out))?;
        put_size(out, 0);
        Ok(())
    })
}
