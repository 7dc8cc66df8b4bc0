//! The examination of one plan: where its findings lie, and the messages that show them.

use std::sync::Arc;

use super::{Direction, Finding, Witness, hazards::same_value};
use crate::clients::{Client, Departure};
use crate::generate::Generator;
use crate::plan::{Action, Fate, Step, Walk};
use crate::schema::Span;
use crate::{Dialect, Fault, Plan, Rule};

pub struct Review<'a> {
    pub plan: &'a Plan,
    pub walk: Walk<'a>,
    pub direction: Direction,
    /// Those that the user has named.
    pub clients: &'a [Client],
    version: usize,
    /// The writer's and the reader's, for all the findings to share.
    names: [Arc<str>; 2],
    /// Made on first use, since most plans need no witness.
    witnessing: Option<(Generator<'a>, Plan)>,
    /// The smallest message, which is the witness wherever no branch, item or symbol has to be chosen.
    plainest: Option<Witness>,
}

impl<'a> Review<'a> {
    pub fn new(plan: &'a Plan, version: usize, direction: Direction, clients: &'a [Client]) -> Self {
        let names = [plan.writer.name().into(), plan.reader.name().into()];
        Review { plan, walk: plan.walk(), version, names, direction, clients, witnessing: None, plainest: None }
    }

    /// A finding between a place in the writer and one in the reader, still without words.
    pub fn finding(&self, rule: Rule, path: String, (written, read): (&Span, &Span)) -> Finding {
        let (span, earlier_span) =
            if self.direction == Direction::Backward { (read, written) } else { (written, read) };
        Finding {
            direction: self.direction,
            version: self.version,
            path,
            ..Finding::new(rule, self.names.clone(), span, earlier_span)
        }
    }

    /// A finding at the two types of a step.
    pub fn at_value(&self, rule: Rule, visit: usize, step: &Step) -> Finding {
        self.finding(rule, self.walk.path(visit), (&self.plan.ty(step.from).span, &self.plan.ty(step.to).span))
    }

    fn witnessing(&mut self) -> &mut (Generator<'a>, Plan) {
        self.witnessing.get_or_insert_with(|| (Generator::new(self.plan, 0), Plan::identity(&self.plan.writer)))
    }

    /// The value that a fault's witness has there, as it was meant and as the reader takes it.
    pub fn example(&mut self, fault: &Fault) -> Option<(String, String)> {
        let id = self.walk.visits[fault.visit].step;
        let bytes = self.witnessing().0.smallest(id)?;
        self.plan.two_meanings(id, &bytes)
    }

    /// A message that meets a fault. There is none where only the registry objects.
    pub fn witness(&mut self, fault: &Fault) -> Option<Witness> {
        if fault.field.is_some_and(|field| field.fate == Fate::Read) {
            return None;
        }
        let symbol = match &fault.step.action {
            Action::Enum(symbols) => symbols.iter().position(Option::is_none),
            _ => None,
        };
        let chooses =
            |(step, _): (&Step, usize)| matches!(step.action, Action::Union(_) | Action::Array(_) | Action::Map(_));
        let is_plain = symbol.is_none() && !self.walk.trail(fault.visit).any(chooses);
        if is_plain && self.plainest.is_some() {
            return self.plainest.clone();
        }
        let route = [self.walk.route(fault.visit), Vec::from_iter(symbol)].concat();
        let witness = self.made_by(|generator| generator.along(&route))?;
        Some(if is_plain { self.plainest.insert(witness).clone() } else { witness })
    }

    /// A message on which clients depart from the plan.
    pub fn witness_of(&mut self, departure: &Departure) -> Option<Witness> {
        if departure.difference.rule == Rule::ShortDecimal || self.smallest_is_default(departure).unwrap_or(false) {
            return self.made_by(|generator| generator.contrary_along(&departure.route));
        }
        self.made_by(|generator| generator.along(&departure.route))
    }

    /// A value that equals its field's default would not show that a client has put one for the other.
    fn smallest_is_default(&mut self, departure: &Departure) -> Option<bool> {
        let (field, declared) = departure.field.filter(|(field, _)| field.fate == Fate::Read)?;
        let (default, smallest) = (declared.default.as_ref()?, self.witnessing().0.smallest(field.step)?);
        Some(same_value(&self.plan.json_of(field.step, &smallest), &default.json, true))
    }

    fn made_by(&mut self, make: impl FnOnce(&mut Generator) -> Option<Vec<u8>>) -> Option<Witness> {
        let (generator, identity) = self.witnessing();
        let bytes = make(generator)?;
        Some(Witness { json: identity.to_json(&bytes, Dialect::Plain).ok()?, bytes })
    }
}
