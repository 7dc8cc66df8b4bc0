//! Breaks and corruptions: each with its witness, its steps and the edits that might mend it.

use std::cell::{LazyCell, OnceCell};
use std::sync::Arc;

use foldhash::HashMap;

use super::{Direction, Edit, Finding, Witness, edit, renames, review::Review};
use crate::clients::{NEW_FIELD, RENAME_IN_STEPS};
use crate::logical::Misread;
use crate::plan::{Action, FieldPlan};
use crate::schema::{Field, Kind, Misspelling, Span};
use crate::{Fault, Plan, Rule, Schema, limits};

/// The latest default that earlier versions gave each field, by its record's name and its own.
pub struct FormerDefaults<'a> {
    versions: &'a [Arc<Schema>],
    found: OnceCell<HashMap<(&'a str, &'a str), &'a str>>,
}

impl<'a> FormerDefaults<'a> {
    pub fn of(versions: &'a [Arc<Schema>]) -> Self {
        FormerDefaults { versions, found: OnceCell::new() }
    }

    fn get(&self, record: &str, field: &str) -> Option<&str> {
        let found = self.found.get_or_init(|| {
            let fields = self.versions.iter().flat_map(|schema| schema.all_fields());
            fields.filter_map(|(ty, field)| Some(((ty.tag(), &*field.name), &*field.default.as_ref()?.json))).collect()
        });
        found.get(&(record, field)).copied()
    }
}

/// The rule that the registry reports a fault under.
pub fn reported_rule(plan: &Plan, fault: &Fault) -> Rule {
    let kind = fault.field.map(|field| &plan.ty(plan[field.step].to).kind);
    // Java's checker compares a new field whose enum has a default with the whole written record.
    let has_enum_default = matches!(kind, Some(Kind::Enum(choices)) if choices.default.is_some());
    if fault.rule == Rule::MissingDefault && has_enum_default { Rule::TypeMismatch } else { fault.rule }
}

impl Review<'_> {
    /// Each fault as a finding, with unchecked edits to the reader, best first.
    /// `room` is how many more bytes of witnesses there may be.
    pub(super) fn explain(
        &mut self,
        faults: &[Fault],
        former: &FormerDefaults,
        room: &mut usize,
    ) -> Vec<(Finding, Vec<Edit>)> {
        let plan = self.plan;
        let (mut twins, names) = (HashMap::default(), LazyCell::new(|| edit::Names::of(plan)));
        // An earlier version is already deployed, so only the new one can be edited.
        let is_editable = self.direction == Direction::Backward && faults.len() <= limits::WITNESSES;
        let mut explained = Vec::with_capacity(faults.len());
        for fault in faults {
            let (mut finding, mut edits) = match (fault.field, fault.step.misread) {
                (Some(field), _) => {
                    let twins = twins.entry(fault.visit).or_insert_with(|| renames::twins(plan, fault.step));
                    self.unfilled(fault, field, twins.get(field.name.as_str()).copied(), former)
                }
                (None, Some(misread)) => (self.corrupted(fault, misread), Vec::new()),
                (None, None) => self.mismatched(fault, is_editable.then(|| &*names)),
            };
            if let Some(tag) = self.branch_around(fault.visit) {
                finding.message += &format!(" (in the union's branch {tag})");
            }
            if explained.len() < limits::WITNESSES && *room > 0 {
                finding.witness = self.witness(fault);
                *room = room.saturating_sub(finding.witness.as_ref().map_or(0, Witness::size));
            }
            // An edit is JSON, which does not go into IDL.
            edits.retain(|edit| is_editable && edit.span.source.original.is_none());
            explained.push((finding, edits));
        }
        explained
    }

    fn corrupted(&mut self, fault: &Fault, misread: Misread) -> Finding {
        let example = self.example(fault);
        let shown = example.as_ref().map_or(String::new(), |(meant, taken)| format!(": {meant} becomes {taken}"));
        Finding {
            message: format!("{misread}{shown}"),
            fix: NEW_FIELD.into(),
            misread: example,
            ..self.at_value(fault.rule, fault.visit, fault.step)
        }
    }

    fn misspelt(&self, fault: &Fault, field: &FieldPlan, found: &Misspelling) -> (Finding, Vec<Edit>) {
        let finding = Finding {
            message: self.plan.why(fault),
            misread: found.meant.clone().map(|meant| (meant, found.taken.clone())),
            fix: match self.direction {
                Direction::Backward => found.fix(),
                Direction::Forward => format!("Keep {} until every consumer has mended that default.", field.name),
            },
            ..self.finding(fault.rule, fault.path.clone(), (&self.plan.ty(fault.step.from).span, &found.span))
        };
        let edit = Edit { span: found.span.clone(), text: found.right.clone(), description: found.fix() };
        (finding, Vec::from_iter(found.meant.is_some().then_some(edit)))
    }

    /// The nearest branch on the way to a visit that a path does not tell from its union's others.
    fn branch_around(&self, visit: usize) -> Option<&str> {
        self.walk.trail(visit).take(limits::SCHEMA_DEPTH).find_map(|(step, _)| {
            let Action::Branch(branch) = &step.action else { return None };
            let branches = self.plan.ty(step.to).branches().iter().map(|&id| &self.plan.ty(step.to.at(id)).kind);
            let is_one_of_several = branches.filter(|kind| !matches!(kind, Kind::Null)).nth(1).is_some();
            is_one_of_several.then(|| self.plan.ty(self.plan[branch.step].to).tag())
        })
    }

    /// Where the writer and the reader spell the type at a visit. A named type may be defined elsewhere.
    fn uses(&self, visit: usize) -> Option<(Span, Span)> {
        self.walk.trail(visit).find_map(|(step, position)| {
            let (written, read) = (self.plan.ty(step.from), self.plan.ty(step.to));
            let key = match &step.action {
                Action::Array(_) => "items",
                Action::Map(_) => "values",
                Action::Record(record) => {
                    let field = &record.fields[position];
                    let (written, read) = (&written.fields()[field.written?], &read.fields()[field.read?]);
                    return Some((written.type_span.clone(), read.type_span.clone()));
                }
                _ => return None,
            };
            edit::member(&written.span, key).zip(edit::member(&read.span, key))
        })
    }

    fn unfilled(
        &self,
        found: &Fault,
        field: &FieldPlan,
        twin: Option<&Field>,
        former: &FormerDefaults,
    ) -> (Finding, Vec<Edit>) {
        let (plan, step, name) = (self.plan, found.step, &field.name);
        if let Some(misspelling) = plan.misspelling(step, field).filter(|_| found.rule == Rule::MisspeltDefault) {
            return self.misspelt(found, field, misspelling);
        }
        let declared = &plan.ty(step.to).fields()[field.read.unwrap_or_default()];
        let written = twin.map_or(&plan.ty(step.from).span, |twin| &twin.span);
        let mut finding = self.finding(reported_rule(plan, found), found.path.clone(), (written, &declared.span));
        finding.message = plan.why(found);
        if let Some(twin) =
            twin.filter(|_| found.rule == Rule::MissingDefault && self.must_avoid(Rule::FieldAliasIgnored))
        {
            // With no alias to offer, a default would hide the loss of every value.
            finding.fix = format!(
                "{name} looks like {} renamed, and a named client ignores an alias. {RENAME_IN_STEPS}",
                twin.name
            );
            return (finding, Vec::new());
        }
        let takes_no_default = plan.reader[declared.ty].logical.is_some() && self.must_avoid(Rule::DefaultNotConverted);
        finding.fix = match (found.rule, twin, self.direction) {
            (Rule::AmbiguousAlias, ..) => format!("Keep only the alias that {name} should be read from."),
            (Rule::UnusableDefault, ..) => format!("Give {name} a default that is a value of its type."),
            (_, Some(twin), Direction::Backward) => rename_steps(&twin.name, name),
            (_, Some(twin), Direction::Forward) => rename_steps(name, &twin.name),
            (_, None, Direction::Backward) if takes_no_default => {
                format!("Make {name} nullable, with null as its first branch and as its default.")
            }
            (_, None, Direction::Forward) if takes_no_default => {
                format!("Keep {name} until every consumer has a version without it.")
            }
            (_, None, Direction::Backward) => format!("Give {name} a default, for messages written without it."),
            (_, None, Direction::Forward) => {
                format!("Keep {name} for now and give it a default. Remove it once every consumer has that version.")
            }
        };
        let alias = twin.and_then(|twin| {
            let mut edit = edit::add_alias(&declared.span, name, &twin.name)?;
            edit.description += &format!(" If it is not {} renamed, give it a default instead.", twin.name);
            Some(edit)
        });
        let defaults = former.get(plan.ty(step.to).tag(), name).map(Some).into_iter().chain([None]);
        let defaults = defaults.filter_map(|value| edit::add_default(&plan.reader, declared, value));
        let nullable = (!self.clients.is_empty()).then(|| edit::make_nullable(&plan.reader, declared)).flatten();
        let edits = alias.into_iter().chain(defaults).chain(nullable);
        (finding, edits.filter(|_| found.rule == Rule::MissingDefault).collect())
    }

    /// Without `names`, no branch is spelled out for an edit.
    fn mismatched(&self, found: &Fault, names: Option<&edit::Names>) -> (Finding, Vec<Edit>) {
        let (plan, step) = (self.plan, found.step);
        let (written, read) = (plan.ty(step.from), plan.ty(step.to));
        let uses = self.uses(found.visit);
        let used_at = uses.as_ref().map_or((&written.span, &read.span), |(written, read)| (written, read));
        let spans = match (&written.kind, &read.kind, found.rule) {
            (Kind::Enum(old), Kind::Enum(new), Rule::MissingEnumSymbols) => (&old.symbols_span, &new.symbols_span),
            (.., Rule::TypeMismatch | Rule::MissingUnionBranch) => used_at,
            _ => (&written.span, &read.span),
        };
        let mut finding = self.finding(found.rule, found.path.clone(), spans);
        finding.message = plan.why(found);
        let backward = self.direction == Direction::Backward;
        let in_union = self.walk.is_in_union(found.visit);
        let (kind, from) = (written.kind.word(), plan.describe(step.from));
        let mut edits = Vec::new();
        finding.fix = match (found.rule, &step.action) {
            (_, Action::Enum(_)) => {
                edits.extend(edit::add_symbols(read, &plan.missing_symbols(step)));
                match backward {
                    true => "Keep the symbols that old messages hold, or give the enum a \"default\" symbol.".into(),
                    false => "First give the enum itself a \"default\" symbol and deploy that to every consumer; \
                              a field's default does not cover it. Add the new symbols in a later version."
                        .into(),
                }
            }
            (Rule::NameMismatch, _) => {
                edits.extend(edit::add_type_alias(read, written));
                match backward {
                    true => format!("Keep the name {}, or list it in the {kind}'s \"aliases\".", written.tag()),
                    false => {
                        format!("Keep the name {} until every consumer lists the new one as an alias.", read.tag())
                    }
                }
            }
            (rule, _) if rule == Rule::MissingUnionBranch || in_union => {
                edits.extend(names.into_iter().flat_map(|names| edit::add_branch(plan, step, used_at.1, names)));
                match backward {
                    true => format!("Keep a branch for {from} for as long as old messages are retained."),
                    false if read.branches().is_empty() && self.must_avoid(Rule::MadeNullable) => NEW_FIELD.into(),
                    false => format!("Deploy the branch for {from} to every consumer before any producer sends it."),
                }
            }
            _ => NEW_FIELD.into(),
        };
        (finding, edits)
    }
}

pub fn rename_steps(old: &str, new: &str) -> String {
    format!(
        "If {new} is {old} renamed, do it in steps: add {new} with a default and give {old} one, write both, \
         move the consumers to {new}, then remove {old}. An alias helps only the new reader."
    )
}
