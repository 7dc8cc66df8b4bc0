//! The one place that says whether a reader is safe with a writer. `check`, `audit`, `matrix` and the page all ask here.

use std::ops::Range;

use serde::Serialize;

use crate::decode::{Scalar, Sink};
use crate::plan::{FieldPlan, Step, Walk, join};
use crate::{Plan, Rule, Unreadable, logical::Misread, schema::Type};

/// From best to worst.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    Reads,
    /// No error, but the reader takes a value to mean something else.
    Misreads,
    #[default]
    Breaks,
}

/// A break or a corruption, and where in the plan it lies.
pub struct Fault<'a> {
    pub rule: Rule,
    pub path: String,
    pub(crate) visit: usize,
    pub(crate) step: &'a Step,
    /// Set if the fault is in one of a record's fields.
    pub field: Option<&'a FieldPlan>,
}

/// What became of a message that did not break.
#[derive(Default)]
pub struct Outcome<'a> {
    pub drops_fields: bool,
    /// The first value that it holds and the reader takes for something else.
    pub misread: Option<&'a Step>,
}

impl Plan {
    /// The registry's verdict, which overlooks corruptions.
    pub fn compatible(&self) -> bool {
        !self[Plan::ROOT].broken
    }

    pub fn faults(&self) -> Vec<Fault<'_>> {
        self.walk().faults()
    }

    /// The worst that can become of a message.
    pub fn verdict(&self) -> Verdict {
        self.faults().iter().map(Fault::verdict).max().unwrap_or(Verdict::Reads)
    }

    pub fn verdict_on(&self, body: &[u8]) -> Verdict {
        match self.outcome(body) {
            Ok(Outcome { misread: None, .. }) => Verdict::Reads,
            Ok(_) => Verdict::Misreads,
            Err(_) => Verdict::Breaks,
        }
    }

    /// What becomes of one message. A null or an empty list holds no value to misread.
    #[inline]
    pub fn outcome(&self, body: &[u8]) -> Result<Outcome<'_>, Box<Unreadable>> {
        let mut outcome = Outcome::default();
        self.decode(body, &mut outcome).map(|()| outcome)
    }
}

impl Fault<'_> {
    /// Set if the fault is silent. A field that cannot be filled fails its message, whatever the registry says.
    pub fn misread(&self) -> Option<Misread> {
        self.step.misread
    }

    /// The writer's type there.
    pub fn written<'p>(&self, plan: &'p Plan) -> &'p Type {
        plan.ty(self.step.from)
    }

    /// Its path, or a word for the whole message.
    pub fn place(&self) -> &str {
        if self.path.is_empty() { "the value" } else { &self.path }
    }

    pub fn verdict(&self) -> Verdict {
        if self.misread().is_some() { Verdict::Misreads } else { Verdict::Breaks }
    }
}

impl<'a> Walk<'a> {
    pub fn faults(&self) -> Vec<Fault<'a>> {
        let mut faults = Vec::new();
        for (visit, step) in self.steps() {
            for (rule, field) in step.faults() {
                let path = field.map_or_else(|| self.path(visit), |field| join(&self.path(visit), &field.name));
                faults.push(Fault { rule, path, visit, step, field });
            }
        }
        faults
    }
}

impl Outcome<'_> {
    pub fn why_misread(&self, plan: &Plan) -> Option<String> {
        let step = self.misread?;
        let fault = plan.faults().into_iter().find(|fault| std::ptr::eq(fault.step, step))?;
        Some(format!("{} is {}", fault.place(), plan.why(&fault)))
    }
}

impl<'a> Sink<'a> for Outcome<'a> {
    #[inline]
    fn scalar(&mut self, step: &'a Step, _: Scalar, _: Range<usize>) -> Result<(), String> {
        if step.misread.is_some() {
            self.misread.get_or_insert(step);
        }
        Ok(())
    }

    fn dropped(&mut self, _: &FieldPlan, _: Range<usize>) {
        self.drops_fields = true;
    }
}
