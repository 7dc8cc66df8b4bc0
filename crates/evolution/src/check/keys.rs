//! A key's schema cannot change at all: its id is part of the key's bytes, and those choose the partition.

use foldhash::HashMap;

use super::{Finding, Report, Upgrade};
use crate::schema::{Field, Span, Type};
use crate::{Rule, Schema};

const MESSAGE: &str = "this is a key's schema, and any change gives it a new id. The id is part of each key's bytes, \
                       so equal keys go to other partitions, lose their order, and are no longer compacted together";
const FIX: &str = "Leave a key's schema as it is, down to its docs. To change it, copy the messages to a new topic.";

impl Report {
    /// Judges the changes as those of a key's schema too.
    pub fn add_repartitions(&mut self) {
        for (position, change) in self.changes.iter().enumerate() {
            let Some(old) = change.baselines.last().filter(|old| !old.is_same(&change.new)) else { continue };
            let (span, earlier_span) = first_difference(old, &change.new);
            let names = [old.name().into(), change.new.name().into()];
            self.findings.push(Finding {
                change: position,
                version: change.baselines.len() - 1,
                message: MESSAGE.into(),
                fix: FIX.into(),
                ..Finding::new(Rule::KeyRepartitions, names, span, earlier_span)
            });
            self.upgrade_first = Upgrade::Neither;
        }
        self.findings.sort_by_key(Finding::severity);
    }
}

/// Its place in the new version and in the old. Inner types come first, since a shared one is edited only once.
fn first_difference<'a>(old: &'a Schema, new: &'a Schema) -> (&'a Span, &'a Span) {
    let before: HashMap<&str, &Type> = old.types.iter().map(|ty| (ty.tag(), ty)).collect();
    let outline = |schema: &Schema, field: &'a Field| {
        let default = field.default.as_ref().map(|default| &default.json);
        (&field.name, schema.describe(field.ty), default, &field.aliases, &field.attributes)
    };
    for ty in new.types.iter().rev().filter(|ty| ty.name.is_some()) {
        let Some(&was) = before.get(ty.tag()) else { continue };
        for (position, field) in ty.fields().iter().enumerate() {
            match was.fields().get(position) {
                Some(earlier) if outline(old, earlier) == outline(new, field) => {}
                earlier => return (&field.span, earlier.map_or(&was.span, |earlier| &earlier.span)),
            }
        }
        if (was.fields().len(), was.symbols(), &was.attributes) != (ty.fields().len(), ty.symbols(), &ty.attributes) {
            return (&ty.span, &was.span);
        }
    }
    (&new[new.root].span, &old[old.root].span)
}
