//! Each fault in plain words. The consumer's errors and the checker's findings say the same thing.

use super::{Action, FieldPlan, Plan, Step};
use crate::json::shortened;
use crate::logical::Misread;
use crate::schema::{Kind, Misspelling};
use crate::{Fault, Rule};

impl Plan {
    pub fn why(&self, fault: &Fault) -> String {
        match (fault.field, fault.misread(), &fault.step.action) {
            (Some(field), ..) => self.why_field(fault.step, field, fault.rule),
            (_, Some(misread), _) => misread.to_string(),
            (.., Action::Enum(_)) => self.why_symbols(fault.step, &self.missing_symbols(fault.step)),
            _ => self.why_type(fault.step, fault.rule),
        }
    }

    /// The writer's symbols that the reader's enum cannot take.
    pub(crate) fn missing_symbols(&self, step: &Step) -> Vec<&str> {
        let Action::Enum(symbols) = &step.action else { return Vec::new() };
        let unread = self.ty(step.from).symbols().iter().zip(symbols).filter(|(_, read)| read.is_none());
        unread.map(|(symbol, _)| symbol.as_str()).collect()
    }

    pub(crate) fn why_type(&self, step: &Step, rule: Rule) -> String {
        let (written, read) = (self.ty(step.from), self.ty(step.to));
        let (from, to) = (self.describe(step.from), self.describe(step.to));
        match (rule, &written.kind, &read.kind) {
            (Rule::NameMismatch, kind, _) => {
                let (kind, old, new) = (kind.word(), written.tag(), read.tag());
                format!("the writer's {kind} is named {old}, but the reader's is named {new} and has no alias for it")
            }
            (Rule::FixedSizeMismatch, Kind::Fixed(old), Kind::Fixed(new)) => {
                format!("{} is written with {old} bytes, but the reader expects {new}", written.tag())
            }
            (Rule::MissingUnionBranch, ..) => format!("written as {from}, but the reader takes only {to}"),
            _ => format!("written as {from}, which cannot be read as {to}"),
        }
    }

    pub(crate) fn why_symbols(&self, step: &Step, missing: &[&str]) -> String {
        let missing = shortened(&missing.join(", "), 200);
        format!("the reader's enum {} lacks {missing} and has no default symbol", self.ty(step.to).tag())
    }

    pub(crate) fn why_field(&self, record: &Step, field: &FieldPlan, rule: Rule) -> String {
        let name = &field.name;
        if let Some(misspelt) = self.misspelling(record, field).filter(|_| rule == Rule::MisspeltDefault) {
            return format!("{name} is not written, and its default is misspelt: {}", misspelt.cause());
        }
        match rule {
            Rule::AmbiguousAlias => format!("the name and aliases of {name} match more than one written field"),
            Rule::UnusableDefault => format!("{name} is not written, and its default is not a value of its type"),
            _ => format!("the reader needs {name}, but the writer does not send it and it has no default"),
        }
    }

    pub(crate) fn misspelling(&self, record: &Step, field: &FieldPlan) -> Option<&Misspelling> {
        self.ty(record.to).fields()[field.read?].default.as_ref()?.misspelt.as_deref()
    }
}

impl std::fmt::Display for Misread {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        let [written, read] = self.names();
        write!(f, "written as {written} and read as {read}")
    }
}
