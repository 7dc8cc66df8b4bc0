//! Warnings about a pair that reads: data that can be lost on the way, and clients that fail.

use foldhash::HashSet;

use super::{Direction, Finding, faults::rename_steps, renames, review::Review};
use crate::Rule;
use crate::json::shortened;
use crate::logical::Logical;
use crate::plan::{Action, Fate, FieldPlan, Plan, Step, has_alias, join};
use crate::schema::{Field, Kind};

impl Review<'_> {
    /// With `symmetric`, also the changes that look the same from either direction.
    pub(super) fn hazards(&self, symmetric: bool) -> Vec<Finding> {
        let (plan, mut findings, mut moves) = (self.plan, Vec::new(), HashSet::default());
        for (visit, step) in self.walk.steps().filter(|(_, step)| step.from.side != step.to.side) {
            if let Some((rule, message, fix)) = loss(plan, step).filter(|_| step.misread.is_none()) {
                findings.push(Finding { message, fix: fix.into(), ..self.at_value(rule, visit, step) });
            }
            if let Action::Record(record) = &step.action {
                let (twins, mut taken) = (renames::twins(plan, step), HashSet::default());
                for field in &record.fields {
                    if let Some(twin) = twins.get(field.name.as_str()) {
                        findings.extend(self.silent_rename(visit, step, field, twin));
                    }
                    if field.written.is_some_and(|position| !taken.insert(position)) {
                        findings.extend(self.shared_source(visit, step, field));
                    }
                    if symmetric {
                        findings.extend(self.changed_default(visit, step, field));
                    }
                }
            }
            let (written, read) = (plan.ty(step.from), plan.ty(step.to));
            if let (Some(old), Some(new), true) = (&written.name, &read.name, symmetric)
                && old.short() == new.short()
                && old.full != new.full
                && !has_alias(read, written)
                && !has_alias(written, read)
                && moves.insert((old.namespace(), new.namespace()))
            {
                findings.push(Finding {
                    message: format!(
                        "{} is read as {}; clients that match full names fail, and Java ignores its fields' aliases",
                        old.full, new.full
                    ),
                    fix: "Keep the namespace, or list the earlier full name in \"aliases\".".into(),
                    ..self.at_value(Rule::NamespaceMoved, visit, step)
                });
            }
        }
        findings
    }

    fn at_field(&self, rule: Rule, visit: usize, written: &Field, read: &Field) -> Finding {
        self.finding(rule, join(&self.walk.path(visit), &read.name), (&written.span, &read.span))
    }

    /// The written and the read field of one that is read.
    fn both(&self, step: &Step, field: &FieldPlan) -> Option<(&Field, &Field)> {
        Some((&self.plan.ty(step.from).fields()[field.written?], &self.plan.ty(step.to).fields()[field.read?]))
    }

    fn silent_rename(&self, visit: usize, step: &Step, field: &FieldPlan, twin: &Field) -> Option<Finding> {
        matches!(field.fate, Fate::Defaulted(_)).then_some(())?;
        let read = &self.plan.ty(step.to).fields()[field.read?];
        let (old, new) = (&twin.name, &read.name);
        Some(Finding {
            message: format!("{old} is dropped and {new} takes its default; if this is a rename, the values are lost"),
            fix: match self.direction {
                Direction::Backward if read.aliases.contains(old) => {
                    let record = self.plan.ty(step.from).tag();
                    format!("List {record} in the record's \"aliases\", or Java ignores the field's.")
                }
                Direction::Backward => format!("If it is a rename, add \"aliases\": [\"{old}\"] to {new}."),
                Direction::Forward => rename_steps(new, old),
            },
            ..self.at_field(Rule::LikelyRename, visit, twin, read)
        })
    }

    fn shared_source(&self, visit: usize, step: &Step, field: &FieldPlan) -> Option<Finding> {
        let (written, read) = self.both(step, field)?;
        Some(Finding {
            message: format!("two fields are read from {}; Java fills only one, and fails on the other", written.name),
            fix: "Let one field have that name or alias, and give the other a default.".into(),
            ..self.at_field(Rule::ContestedAlias, visit, written, read)
        })
    }

    fn changed_default(&self, visit: usize, step: &Step, field: &FieldPlan) -> Option<Finding> {
        let (written, read) = self.both(step, field)?;
        let (old, new) = if self.direction == Direction::Backward { (written, read) } else { (read, written) };
        // Mending a default that never worked changes nothing that anyone relied on.
        let (old, new) = (&old.default.as_ref().filter(|old| old.bytes.is_some())?.json, &new.default.as_ref()?.json);
        let is_record = matches!(self.plan.reader[read.ty].kind, Kind::Record(_));
        // A broken field has been reported already.
        (!self.plan[field.step].broken && !same_value(old, new, is_record)).then(|| Finding {
            message: format!(
                "the default changes from {} to {}, so old and new readers disagree about messages without the field",
                shortened(old, 60),
                shortened(new, 60)
            ),
            fix: "Keep the default, and have producers send the new value.".into(),
            ..self.at_field(Rule::DefaultChanged, visit, written, read)
        })
    }
}

/// A way in which a value that reads can still suffer: the rule, the message and the fix.
fn loss(plan: &Plan, step: &Step) -> Option<(Rule, String, &'static str)> {
    let (written, read) = (plan.ty(step.from), plan.ty(step.to));
    let rounds = |example: &str| {
        let message =
            format!("{} is read as {}, which rounds large values: {example}", written.kind.word(), read.kind.word());
        Some((Rule::PrecisionLoss, message, "Keep the integer type, unless the values always stay small."))
    };
    let change = || format!("{} is read as {}", plan.describe(step.from), plan.describe(step.to));
    match (&step.action, written.meaning(), read.meaning()) {
        (Action::IntToFloat | Action::LongToFloat, ..) => rounds("16777217 becomes 16777216"),
        (Action::LongToDouble, ..) => rounds("9007199254740993 becomes 9007199254740992"),
        (Action::String, ..) if matches!(written.kind, Kind::Bytes) => Some((
            Rule::BytesAsString,
            "bytes are read as a string; those that are not UTF-8 fail here, and are mangled in Java".into(),
            "Keep bytes, unless every value is UTF-8 text.",
        )),
        (Action::Enum(symbols), ..) => {
            let all = written.symbols().iter().zip(symbols).filter_map(|(name, read)| Some((name, read.as_ref()?)));
            let (names, targets): (Vec<&str>, Vec<_>) =
                all.filter(|(_, read)| read.folded).map(|(name, read)| (name.as_str(), read)).unzip();
            let (names, default) = (shortened(&names.join(", "), 200), &targets.first()?.name);
            let message = format!("{names} would be read as the enum's default, {default}");
            Some((Rule::SymbolsFolded, message, "Give the reader these symbols too, if it must tell them apart."))
        }
        (Action::Bytes | Action::Fixed(_), old, new) => match (old, new) {
            (Some(Logical::Decimal { precision: old, .. }), Some(Logical::Decimal { precision: new, .. })) => {
                let message = change() + ", which has no room for the largest values";
                (new < old).then_some((Rule::DecimalNarrowed, message, "Use the larger precision."))
            }
            (Some(only), None) | (None, Some(only)) if only.is_decimal() => {
                let message = change() + ", so only one side takes the bytes for a number";
                Some((Rule::DecimalAsBytes, message, "Use the same type on both sides."))
            }
            _ => None,
        },
        _ => None,
    }
}

/// Equal JSON, however its numbers are spelled and its keys ordered.
/// Of a record, a key on one side only belongs to a field that the other side lacks.
pub fn same_value(a: &str, b: &str, is_record: bool) -> bool {
    use serde_json::Value;
    fn same(a: &Value, b: &Value, is_record: bool) -> bool {
        match (a, b) {
            (Value::Number(a), Value::Number(b)) if a.is_f64() || b.is_f64() => a.as_f64() == b.as_f64(),
            (Value::Array(a), Value::Array(b)) => {
                a.len() == b.len() && a.iter().zip(b).all(|(a, b)| same(a, b, is_record))
            }
            (Value::Object(a), Value::Object(b)) => {
                (is_record || a.len() == b.len())
                    && a.iter().all(|(key, a)| b.get(key).map_or(is_record, |b| same(a, b, is_record)))
            }
            _ => a == b,
        }
    }
    a == b || matches!((serde_json::from_str(a), serde_json::from_str(b)), (Ok(a), Ok(b)) if same(&a, &b, is_record))
}
