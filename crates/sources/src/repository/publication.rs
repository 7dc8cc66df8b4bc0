//! The order in which schemas are registered, and which shared types each refers to.

use std::collections::{HashMap, HashSet};

use serde_json::{Value, json};
use transport::registry::{context, request_for};

use super::Standing;

/// One new version. Its numbers are positions among the standings.
pub struct Registration {
    pub standing: usize,
    pub references: Vec<usize>,
}

impl Registration {
    /// Each pending version, after the version before it and after those that it refers to.
    pub fn all(standings: &[Standing]) -> Vec<Registration> {
        let homes = standings.iter().map(|one| (one.file.clone(), type_name(one).to_owned())).zip(0..).collect();
        let is_ready = standings.iter().map(|standing| standing.held.is_some()).collect();
        let mut order = Order { standings, homes, is_ready, begun: HashSet::new(), done: Vec::new() };
        (0..standings.len()).for_each(|at| order.place(at));
        order.done
    }

    /// Each of its references must be held by now.
    pub fn request(&self, standings: &[Standing]) -> Value {
        let schema = &standings[self.standing].schema;
        if self.references.is_empty() {
            return request_for(schema);
        }
        let targets = || self.references.iter().map(|&at| &standings[at]);
        let reference = |target: &Standing| {
            let (_, subject) = context::split(&target.subject);
            json!({ "name": type_name(target), "subject": subject, "version": target.held })
        };
        let text = schema.text_beside(&Vec::from_iter(targets().map(|target| &*target.schema)));
        json!({ "schema": text, "references": Vec::from_iter(targets().map(reference)) })
    }
}

struct Order<'a> {
    standings: &'a [Standing],
    /// By a file and the name of a type in it.
    homes: HashMap<(String, String), usize>,
    is_ready: Vec<bool>,
    begun: HashSet<usize>,
    done: Vec<Registration>,
}

impl Order<'_> {
    fn place(&mut self, at: usize) {
        let Standing { subject, schema, is_pending, .. } = &self.standings[at];
        if !is_pending || !self.begun.insert(at) {
            return;
        }
        if at > 0 && self.standings[at - 1].subject == *subject {
            self.place(at - 1);
        }
        let (mut references, mut seen, mut pending) =
            (Vec::new(), HashSet::from([schema.root]), schema[schema.root].parts());
        pending.reverse();
        while let Some(id) = pending.pop() {
            if !seen.insert(id) {
                continue;
            }
            match self.target(at, id) {
                Some(target) => references.push(target),
                None => pending.extend(schema[id].parts().into_iter().rev()),
            }
        }
        self.is_ready[at] = true;
        self.done.push(Registration { standing: at, references });
    }

    /// The subject that holds a schema's type `id`. A type with none is spelled out, and so is one that leads back to
    /// the schema, since references cannot go round.
    fn target(&mut self, at: usize, id: usize) -> Option<usize> {
        let (user, ty) = (&self.standings[at], &self.standings[at].schema[id]);
        let &home = self.homes.get(&(ty.span.as_written().source.name.clone(), ty.name.as_ref()?.full.clone()))?;
        let target = &self.standings[home];
        let suits = context::split(&target.subject).0 == context::split(&user.subject).0
            && target.schema.type_names().all(|name| name != type_name(user))
            && user.schema.has_at(id, &target.schema);
        suits.then(|| self.place(home))?;
        self.is_ready[home].then_some(home)
    }
}

fn type_name(standing: &Standing) -> &str {
    standing.schema[standing.schema.root].tag()
}
