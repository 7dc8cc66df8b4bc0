//! One step of a plan, with the questions that the table asks about its two types.

use std::mem::{Discriminant, discriminant};

use super::Client;
use crate::logical::{Logical, Unit};
use crate::plan::{Action, Fate, FieldPlan, Plan, Step, Walk, has_alias};
use crate::schema::{Field, Kind, Type};

pub struct Place<'a, 'w> {
    pub walk: &'w Walk<'a>,
    pub plan: &'a Plan,
    pub visit: usize,
    pub step: &'a Step,
    pub written: &'a Type,
    pub read: &'a Type,
}

impl<'a, 'w> Place<'a, 'w> {
    pub fn of(walk: &'w Walk<'a>, visit: usize) -> Self {
        let (plan, step) = (walk.plan, &walk.plan[walk.visits[visit].step]);
        Place { walk, plan, visit, step, written: plan.ty(step.from), read: plan.ty(step.to) }
    }

    pub fn breaks(&self) -> bool {
        matches!(self.step.action, Action::Break { .. })
    }

    /// The way here, and on to the branch or symbol that is most likely to be treated differently.
    pub fn route(&self) -> Vec<usize> {
        let onward = match &self.step.action {
            Action::Enum(_) => Vec::from_iter(self.folded_symbol()),
            Action::Branch(_) => [0].into_iter().chain(self.shared_symbol()).collect(),
            Action::Union(_) => {
                let is_value = |&id: &usize| !matches!(self.plan.ty(self.step.from.at(id)).kind, Kind::Null);
                Vec::from_iter(self.written.branches().iter().position(is_value))
            }
            _ => Vec::new(),
        };
        [self.walk.route(self.visit), onward].concat()
    }

    /// Each field of the reader's record: its plan, the written field that it comes from, and itself.
    pub fn fields(&self) -> impl Iterator<Item = (&'a FieldPlan, Option<&'a Field>, &'a Field)> + use<'a> {
        let fields = if let Action::Record(record) = &self.step.action { &record.fields[..] } else { &[] };
        let (written, read) = (self.written.fields(), self.read.fields());
        fields.iter().filter_map(|field| Some((field, field.written.map(|at| &written[at]), &read[field.read?])))
    }

    pub fn is_renamed(&self, field: &FieldPlan) -> bool {
        field.fate == Fate::Read && self.plan.renamed_from(self.step, field).is_some()
    }

    /// Whether another field is read from the same written one.
    pub fn is_second_heir(&self, field: &FieldPlan) -> bool {
        self.is_renamed(field)
            && self.fields().any(|(other, ..)| other.written == field.written && other.read != field.read)
    }

    /// Whether an alias names a written field, though the plan takes the default as Java does.
    pub fn overlooks_alias(&self, field: &FieldPlan, read: &Field) -> bool {
        matches!(field.fate, Fate::Defaulted(_))
            && read.aliases.iter().any(|alias| self.written.fields().iter().any(|written| written.name == *alias))
    }

    pub fn has_type_alias(&self) -> bool {
        self.written.tag() != self.read.tag() && has_alias(self.read, self.written)
    }

    /// The same name in another namespace, with no alias.
    pub fn has_moved(&self) -> bool {
        let names = self.written.name.as_ref().zip(self.read.name.as_ref());
        names.is_some_and(|(old, new)| old.short() == new.short() && old.full != new.full) && !self.has_type_alias()
    }

    pub fn folded_symbol(&self) -> Option<usize> {
        let Action::Enum(symbols) = &self.step.action else { return None };
        symbols.iter().position(|symbol| symbol.as_ref().is_some_and(|symbol| symbol.folded))
    }

    pub fn swaps_text_and_bytes(&self) -> bool {
        matches!(self.step.action, Action::Bytes | Action::String) && self.plan.promotes(self.step)
    }

    pub fn changes_kind_of_items(&self) -> bool {
        let (Action::Array(items) | Action::Map(items)) = self.step.action else { return false };
        let items = &self.plan[items];
        !items.broken && self.plan.ty(items.from).kind.word() != self.plan.ty(items.to).kind.word()
    }

    fn is_scalar(&self) -> bool {
        !matches!(self.step.action, Action::Union(_) | Action::Branch(_))
    }

    /// The Python libraries convert a value by its writer's logical type, and never look at the reader's.
    pub fn changes_class(&self, client: Client) -> bool {
        self.is_scalar() && self.step.misread.is_none() && class(client, self.written) != class(client, self.read)
    }

    pub fn keeps_meaning(&self, client: Client) -> bool {
        self.step.misread.is_some()
            && class(client, self.written).is_some_and(|own| Some(own) == class(client, self.read))
    }

    pub fn loses_logical_type(&self) -> bool {
        match (self.written.logical, self.read.logical) {
            (None, _) | (Some(Logical::Decimal { .. }), Some(Logical::Decimal { .. })) => false,
            (written, read) => self.is_scalar() && written != read,
        }
    }

    /// One byte holds two digits, and writers use no more bytes than a value needs.
    pub fn has_short_decimals(&self) -> bool {
        matches!(self.step.action, Action::Bytes)
            && matches!(self.read.logical, Some(Logical::Decimal { precision: 3.., .. }))
    }

    pub fn gains_checked_type(&self) -> bool {
        matches!(self.step.action, Action::String | Action::Bytes)
            && self.written.logical.is_none()
            && matches!(self.read.logical, Some(Logical::Uuid { .. } | Logical::BigDecimal))
    }

    /// Any moment after April 1970 is over 2^53 nanoseconds.
    pub fn counts_nanoseconds(&self) -> bool {
        let is_moment = matches!(
            self.written.meaning(),
            Some(Logical::Timestamp(Unit::Nanos) | Logical::LocalTimestamp(Unit::Nanos))
        );
        is_moment && matches!(self.step.action, Action::Long)
    }
}

/// The class that a Python library gives to values of a type, such as `datetime`, if it is no plain one.
pub fn class(client: Client, ty: &Type) -> Option<Discriminant<Logical>> {
    use Logical::{Date, Decimal, Duration, LocalTimestamp, Time, Timestamp, Uuid};
    let logical = ty.logical?;
    let is_known = match logical {
        Date | Decimal { .. } | Time(_) | Timestamp(Unit::Millis | Unit::Micros) => {
            matches!(client, Client::Fastavro | Client::PythonAvro)
        }
        Uuid { .. } | Duration | LocalTimestamp(Unit::Millis | Unit::Micros) => client == Client::Fastavro,
        _ => false,
    };
    is_known.then(|| discriminant(&logical))
}

/// Whether the steps that are read lead back to one of their own.
pub fn is_recursive(walk: &Walk) -> bool {
    // Steps that nothing leads to are taken away until none is left, or only those on and behind a cycle.
    let children = |id: usize| walk.plan[id].action.children().into_iter().map(|(_, child)| child);
    let (mut ways_in, mut seen) = (vec![0_usize; walk.plan.steps.len()], vec![false; walk.plan.steps.len()]);
    for visit in walk.visits.iter().filter(|visit| !std::mem::replace(&mut seen[visit.step], true)) {
        children(visit.step).for_each(|child| ways_in[child] += 1);
    }
    let mut free = Vec::from_iter((ways_in[Plan::ROOT] == 0).then_some(Plan::ROOT));
    while let Some(id) = free.pop() {
        for child in children(id) {
            ways_in[child] -= 1;
            free.extend((ways_in[child] == 0).then_some(child));
        }
    }
    ways_in.iter().any(|&count| count > 0)
}
