//! Warnings about the new version itself, whatever it is compared with.

use foldhash::HashSet;

use super::{Change, Direction, Finding, review::Review};
use crate::logical::declared::is_logical_type_key;
use crate::plan::{Plan, join};
use crate::schema::{Field, Kind, Span, Type};
use crate::{Rule, Schema};

/// The rule, the place, the message and the fix.
type Lint<'a> = (Rule, &'a Span, String, String);

/// `findings` are the graver ones so far, which are not said again.
pub fn find(change: &Change, findings: &[Finding]) -> Vec<Finding> {
    let (new, before) = (&*change.new, change.baselines.last());
    let has_lint = |(_, field)| default(new, field).or_else(|| ignored_on_field(new, field)).is_some();
    if !new.all_fields().any(has_lint) && new.types.iter().all(|ty| ty.ignored.is_none()) {
        return Vec::new(); // The plan below only finds their paths.
    }
    // A default that the version before had too was warned of then, and cannot change without a warning of its own.
    let known: HashSet<(Rule, &str, &str)> = (before.iter())
        .flat_map(|old| {
            old.all_fields().filter_map(|(ty, field)| Some((default(old, field)?.0, ty.tag(), &*field.name)))
        })
        .collect();
    let needed: HashSet<&str> =
        findings.iter().filter(|finding| finding.rule == Rule::MisspeltDefault).map(|finding| &*finding.path).collect();

    let plan = Plan::identity(&change.new);
    let review = Review::new(&plan, change.baselines.len().saturating_sub(1), Direction::Backward, &[]);
    let writer = before.map_or(new.name(), |old| old.name());
    let (mut lints, mut seen) = (Vec::new(), HashSet::default());
    let mut add = |path: String, (rule, span, message, fix): Lint| {
        if rule != Rule::SuspectDefault || !needed.contains(&*path) {
            lints.push(Finding { message, fix, writer: writer.into(), ..review.finding(rule, path, (span, span)) });
        }
    };
    for (visit, step) in review.walk.steps().filter(|(_, step)| seen.insert(step.from.id)) {
        let ty = plan.ty(step.from);
        if let Some(lint) = ignored_on_type(ty) {
            add(review.walk.path(visit), lint);
        }
        for field in ty.fields() {
            let is_new = |lint: &Lint| !known.contains(&(lint.0, ty.tag(), &field.name));
            for lint in default(new, field).filter(is_new).into_iter().chain(ignored_on_field(new, field)) {
                add(join(&review.walk.path(visit), &field.name), lint);
            }
        }
    }
    lints
}

fn default<'a>(schema: &Schema, field: &'a Field) -> Option<Lint<'a>> {
    let default = field.default.as_ref()?;
    if let Some(found) = &default.misspelt {
        return Some((Rule::SuspectDefault, &found.span, found.cause(), found.fix()));
    }
    let is_later_branch = matches!(schema[field.ty].kind, Kind::Union(_)) && *default.bytes.as_ref()?.first()? != 0;
    is_later_branch.then(|| {
        let message = "the default is not of the union's first branch, which clients before Avro 1.12 refuse";
        (Rule::UnionDefaultNotFirst, &field.span, message.into(), "Put the default's type first in the union.".into())
    })
}

fn ignored_on_type(ty: &Type) -> Option<Lint<'_>> {
    let message = format!("{}, so Avro ignores it and sees only the {}", ty.ignored.as_ref()?, ty.kind.word());
    Some((Rule::LogicalTypeIgnored, &ty.span, message, "Mend the logical type, or remove it.".into()))
}

/// Some tools repeat a type's members on its field, which does no harm.
fn ignored_on_field<'a>(schema: &Schema, field: &'a Field) -> Option<Lint<'a>> {
    let types = || schema.with_branches(field.ty).map(|id| &schema[id]);
    let is_decimal =
        types().any(|ty| ty.attributes.iter().any(|(key, value)| key == "logicalType" && value == "\"decimal\""));
    let (key, value) = field.attributes.iter().find(|member| {
        let matters = is_logical_type_key(&member.0) || is_decimal && ["precision", "scale"].contains(&&*member.0);
        matters && !types().any(|ty| ty.attributes.contains(member))
    })?;
    let kind = schema.without_null(field.ty).kind.word();
    let message = format!("\"{key}\" is on the field and not on its type, so Avro ignores it");
    let fix = format!(r#"Move it into the type, as in {{"type": "{kind}", "{key}": {value}}}."#);
    Some((Rule::LogicalTypeIgnored, &field.span, message, fix))
}
