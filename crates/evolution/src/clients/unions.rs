//! The table's questions about unions, where each library picks a branch in its own way.

use foldhash::HashSet;

use super::place::Place;
use crate::logical::Logical;
use crate::plan::{Action, Step, can_promote};
use crate::schema::{Kind, Type};

impl<'a> Place<'a, '_> {
    fn written_branches(&self) -> impl Iterator<Item = &'a Type> + use<'a> {
        let (plan, from) = (self.plan, self.step.from);
        self.written.branches().iter().map(move |&id| plan.ty(from.at(id)))
    }

    fn read_branches(&self) -> impl Iterator<Item = &'a Type> + use<'a> {
        let (plan, to) = (self.plan, self.step.to);
        self.read.branches().iter().map(move |&id| plan.ty(to.at(id)))
    }

    /// The reader's branch that the plan chooses in a step.
    fn chosen(&self, step: &Step) -> Option<&'a Type> {
        let Action::Branch(branch) = &step.action else { return None };
        Some(self.plan.ty(self.plan[branch.step].to))
    }

    /// The branch that avsc and hamba choose: the first that takes the value, be it by promotion.
    fn first_taker(&self, step: &Step) -> Option<&'a Type> {
        let (written, chosen) = (self.plan.ty(step.from), self.chosen(step)?);
        if written.name.is_some() {
            return Some(chosen);
        }
        Some(self.read_branches().find(|branch| can_promote(&written.kind, &branch.kind)).unwrap_or(chosen))
    }

    pub fn leaves_union(&self) -> bool {
        matches!(self.step.action, Action::Union(_)) && !self.step.broken && !matches!(self.read.kind, Kind::Union(_))
    }

    pub fn promotes_needlessly(&self) -> bool {
        let branches = self.chosen(self.step).zip(self.first_taker(self.step));
        branches.is_some_and(|(chosen, first)| chosen.tag() != first.tag()) && self.walk.versions_differ()
    }

    pub fn merges_branches(&self) -> bool {
        let Action::Union(branches) = &self.step.action else { return false };
        let (mut targets, mut taken) =
            (branches.iter().filter_map(|&branch| self.first_taker(&self.plan[branch])), HashSet::default());
        targets.any(|target| !taken.insert(target.tag())) && self.walk.versions_differ()
    }

    pub fn becomes_pointer(&self) -> bool {
        is_pointer(self.read_branches())
            && !self.walk.is_in_union(self.visit)
            && !is_pointer(self.written_branches())
            && !matches!(self.written.kind, Kind::Record(_) | Kind::Null)
    }

    pub fn loses_wrapper(&self) -> bool {
        !is_pointer(self.read_branches())
            && !self.walk.is_in_union(self.visit)
            && self.read_branches().any(needs_wrapper)
            && !self.written_branches().any(needs_wrapper)
            && self.written_branches().chain([self.written]).any(|ty| !matches!(ty.kind, Kind::Null | Kind::Union(_)))
    }

    /// The reader's branches that apache-avro tries before the right one. It goes straight to a plain type's own.
    fn earlier_branches(&self) -> impl Iterator<Item = &'a Type> + use<'a> {
        let chosen = self.chosen(self.step).filter(|chosen| {
            chosen.name.is_some() || matches!(chosen.kind, Kind::Map(_)) || chosen.tag() != self.written.tag()
        });
        self.read_branches().take_while(move |branch| chosen.is_some_and(|chosen| chosen.tag() != branch.tag()))
    }

    /// A written symbol that an enum in an earlier branch takes too.
    pub fn shared_symbol(&self) -> Option<usize> {
        self.earlier_branches().find_map(|branch| {
            let Kind::Enum(choices) = &branch.kind else { return None };
            self.written.symbols().iter().position(|own| choices.default.is_some() || choices.symbols.contains(own))
        })
    }

    pub fn has_earlier_look_alike(&self) -> bool {
        self.shared_symbol().is_some() || self.earlier_branches().any(|branch| self.may_fit(self.written, branch, 0))
    }

    /// Whether some value could pass for another type, for a library that looks at no names but those of fields.
    fn may_fit(&self, written: &Type, read: &Type, depth: usize) -> bool {
        let (writer, reader) = (self.plan.schema(self.step.from.side), self.plan.schema(self.step.to.side));
        let fits = |written, read| self.may_fit(written, read, depth + 1);
        match (&written.kind, &read.kind) {
            (Kind::Fixed(old), Kind::Fixed(new)) => old == new,
            (Kind::Record(old), Kind::Record(new)) => {
                // A record further in counts as fitting, which keeps this from following every path.
                depth > 0
                    || new.iter().all(|field| match old.iter().find(|own| own.name == field.name) {
                        Some(own) => fits(&writer[own.ty], &reader[field.ty]),
                        None => field.default.is_some(),
                    })
            }
            (Kind::Map(_), Kind::Record(new)) => new.iter().all(|field| field.default.is_some()),
            (Kind::Long, Kind::Int) | (Kind::String, Kind::Enum(_) | Kind::Fixed(_)) => true,
            _ if depth == 0 => false,
            (Kind::Union(branches), _) => branches.iter().any(|&id| fits(&writer[id], read)),
            (_, Kind::Union(branches)) => branches.iter().any(|&id| fits(written, &reader[id])),
            (Kind::Double, Kind::Float) => true,
            (old, new) => old.word() == new.word() || can_promote(old, new),
        }
    }
}

/// hamba's structs have a pointer for null and one other type, and `any` for every other union.
pub fn is_pointer<'a>(branches: impl Iterator<Item = &'a Type>) -> bool {
    let nulls: Vec<bool> = branches.take(3).map(|branch| matches!(branch.kind, Kind::Null)).collect();
    nulls.len() == 2 && nulls.contains(&true)
}

/// If hamba has no Go type for one of a union's branches, it gives each as a map from the branch's name to the value.
fn needs_wrapper(branch: &Type) -> bool {
    branch.name.is_some()
        || matches!(branch.kind, Kind::Array(_) | Kind::Map(_))
        || matches!(branch.logical, Some(Logical::LocalTimestamp(_)))
}
