//! Matching the reader's fields to the writer's: by name in any order, and a written field with no match is dropped.
//! <https://avro.apache.org/docs/1.12.0/specification/#schema-resolution>, and `#aliases` there.

use foldhash::HashMap;

use super::build::{Builder, Kinship, has_alias};
use super::{Fate, FieldPlan, RecordPlan, TypeRef};
use crate::schema::{Field, FieldDefault, Type};
use crate::{Rule, json};

impl Builder<'_> {
    pub fn record(&mut self, from: TypeRef, to: TypeRef) -> RecordPlan {
        let (written, read) = (self.ty(from), self.ty(to));
        let by_position = || (0..read.fields().len()).map(Ok).collect::<Vec<_>>();
        // Java: written fields are renamed only in a record that matches by its full name.
        let aliases_apply = self.name_of(from) == read.tag() || has_alias(read, written);
        let mut sources = if from == to { by_position() } else { sources(written, read, aliases_apply) };
        let mut ambiguous: Vec<bool> = sources.iter().map(|source| *source == Err(Unmatched::Ambiguous)).collect();
        // Java: schemas that it holds to be equal are read without resolution.
        if ambiguous.contains(&true) && self.kinship() != Kinship::Different && written.tag() == read.tag() {
            sources = by_position();
            if self.kinship() == Kinship::Same {
                ambiguous.fill(false);
            }
        }
        let taken: Vec<usize> = sources.iter().flatten().copied().collect();
        let mut is_taken = vec![false; written.fields().len()];
        for &position in &taken {
            is_taken[position] = true;
        }
        let mut dropped = (0..is_taken.len()).filter(|&position| !is_taken[position]).peekable();

        let mut fields = Vec::with_capacity(sources.len());
        for (position, (field, source)) in read.fields().iter().zip(sources).enumerate() {
            while let Some(earlier) = dropped.next_if(|&other| source.is_ok_and(|source| other < source)) {
                fields.push(self.dropped(from, earlier));
            }
            let own = to.at(field.ty);
            let (fate, step) = match source {
                Ok(source) => (Fate::Read, self.step(from.at(written.fields()[source].ty), own)),
                Err(Unmatched::Ambiguous) => (Fate::Breaks(Rule::AmbiguousAlias), self.step(own, own)),
                Err(Unmatched::Absent) => (absent(field), self.step(own, own)),
            };
            let key = json::key(if position == 0 { b"" } else { b"," }, &field.name).into();
            let (name, is_ambiguous) = (field.name.clone(), ambiguous[position]);
            fields.push(FieldPlan { name, key, fate, step, written: source.ok(), read: Some(position), is_ambiguous });
        }
        fields.extend(dropped.map(|position| self.dropped(from, position)));

        let in_order = taken.is_sorted_by(|a, b| a < b);
        let skip = |field: &Field| self.step(from.at(field.ty), from.at(field.ty));
        RecordPlan { fields, reordered: (!in_order).then(|| written.fields().iter().map(skip).collect()) }
    }

    fn kinship(&self) -> Kinship {
        *self.kinship.get_or_init(|| {
            if self.writer.identity() == self.reader.identity() {
                Kinship::Same
            } else if self.writer.java_identity() == self.reader.java_identity() {
                Kinship::Equal
            } else {
                Kinship::Different
            }
        })
    }

    fn dropped(&mut self, record: TypeRef, position: usize) -> FieldPlan {
        let field = &self.ty(record).fields()[position];
        let step = self.step(record.at(field.ty), record.at(field.ty));
        let (name, key) = (field.name.clone(), Box::default());
        FieldPlan { name, key, fate: Fate::Dropped, step, written: Some(position), read: None, is_ambiguous: false }
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Unmatched {
    Absent,
    Ambiguous,
}

/// Spec: a field that the writer lacks takes its default, and with no default is an error.
fn absent(field: &Field) -> Fate {
    match &field.default {
        None => Fate::Breaks(Rule::MissingDefault),
        Some(FieldDefault { bytes: Some(bytes), .. }) => Fate::Defaulted(bytes.clone()),
        Some(FieldDefault { misspelt: Some(_), .. }) => Fate::Breaks(Rule::MisspeltDefault),
        Some(_) => Fate::Breaks(Rule::UnusableDefault),
    }
}

/// For each of the reader's fields, the position of the written field that fills it.
fn sources(written: &Type, read: &Type, aliases_apply: bool) -> Vec<Result<usize, Unmatched>> {
    let positions: HashMap<&String, usize> = written.fields().iter().map(|field| &field.name).zip(0..).collect();
    // Java: the last alias to claim a written field wins.
    let claims = read.fields().iter().flat_map(|field| field.aliases.iter().map(move |alias| (alias, &field.name)));
    let renames: HashMap<&String, &String> = claims.filter(|_| aliases_apply).collect();
    let source = |field: &Field| {
        let mut matches = field.names().filter_map(|name| positions.get(name).copied());
        let position = matches.next().ok_or(Unmatched::Absent)?;
        if matches.any(|other| other != position) {
            return Err(Unmatched::Ambiguous);
        }
        // Java: where its reader misses the match it takes the default. With none it fails, though its checker
        // and the specification accept the pair, so there the value is read.
        let name = &written.fields()[position].name;
        let java_reads_it = *renames.get(name).unwrap_or(&name) == &field.name;
        if java_reads_it || field.default.is_none() { Ok(position) } else { Err(Unmatched::Absent) }
    };
    read.fields().iter().map(source).collect()
}
