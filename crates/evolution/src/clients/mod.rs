//! What other Avro libraries make of a pair: the plan's answer, but for a table of known differences.

mod defaults;
mod place;
mod table;
mod unions;

use std::fmt;

use serde::Serialize;

use crate::plan::{Fate, Walk, join};
use crate::schema::{Field, Span};
use crate::{Rule, Verdict};
use place::Place;
use table::Test;
pub use table::{DIFFERENCES, Difference, NEW_FIELD, RENAME_IN_STEPS};

/// A Kafka consumer with a pinned reader schema, named for its Avro library.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Client {
    Java,
    Fastavro,
    PythonAvro,
    Avsc,
    Hamba,
    ApacheAvro,
}

/// From best to worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Outcome {
    Reads,
    /// No error, but another value than was meant, or one of another type.
    Misreads,
    Fails,
}

/// A place in a plan where some clients depart from it.
pub struct Departure<'a> {
    pub difference: &'static Difference,
    pub clients: Vec<Client>,
    pub path: String,
    /// The places in the writer and in the reader.
    pub spans: (&'a Span, &'a Span),
    /// The way that a message must take to get there, as for [`crate::generate::Generator::along`].
    pub route: Vec<usize>,
}

impl Client {
    pub const ALL: [Client; 6] =
        [Client::Java, Client::Fastavro, Client::PythonAvro, Client::Avsc, Client::Hamba, Client::ApacheAvro];

    pub fn name(self) -> &'static str {
        ["java", "fastavro", "python-avro", "avsc", "hamba", "apache-avro"][self as usize]
    }

    /// The release that the table describes, and that the matrix runs.
    pub fn version(self) -> &'static str {
        ["1.12.2", "1.17.0", "1.12.2", "5.7.9", "2.31.0", "0.22"][self as usize]
    }

    pub fn has(self, rule: Rule) -> bool {
        DIFFERENCES.iter().any(|difference| difference.rule == rule && difference.clients.contains(&self))
    }

    /// The worst that this client makes of a message.
    pub fn predict(self, walk: &Walk) -> Outcome {
        // The Python libraries go by the writer's unit and scale, and so escape a corruption.
        let faults = walk.faults().into_iter().filter(|fault| !Place::of(walk, fault.visit).keeps_meaning(self));
        let departures = walk.departures(&[self]).into_iter().map(|departure| departure.difference.outcome);
        faults.map(|fault| fault.verdict().into()).chain(departures).max().unwrap_or(Outcome::Reads)
    }
}

impl<'a> Walk<'a> {
    /// Where any of the `named` clients does worse than the plan.
    pub fn departures(&self, named: &[Client]) -> Vec<Departure<'a>> {
        let mut departures = Vec::new();
        for difference in DIFFERENCES {
            let clients: Vec<_> = difference.clients.iter().copied().filter(|client| named.contains(client)).collect();
            if !clients.is_empty() {
                departures.extend(self.places_of(difference, &clients));
            }
        }
        departures
    }

    fn places_of(&self, difference: &'static Difference, named: &[Client]) -> Vec<Departure<'a>> {
        let (plan, mut found) = (self.plan, Vec::new());
        let mut add = |clients, path, spans, route| found.push(Departure { difference, clients, path, spans, route });
        for place in self.steps().map(|(visit, _)| Place::of(self, visit)).filter(|place| !place.breaks()) {
            let spans = (&place.written.span, &place.read.span);
            if let Test::Value(test) = difference.test {
                let clients: Vec<_> = named.iter().copied().filter(|&client| test(&place, client)).collect();
                if !clients.is_empty() {
                    add(clients, self.path(place.visit), spans, place.route());
                }
            }
            for (field, written, read) in place.fields() {
                let applies = match difference.test {
                    Test::Field(test) => test(&place, field, read),
                    Test::NeededDefault(test) => {
                        matches!(field.fate, Fate::Defaulted(_)) && defaults::holds(&plan.reader, read, test)
                    }
                    Test::Value(_) | Test::AnyDefault(_) | Test::Pair(_) => break,
                };
                if applies {
                    let spans = (written.map_or(spans.0, |written| &written.span), &read.span);
                    add(named.to_vec(), join(&self.path(place.visit), &read.name), spans, self.route(place.visit));
                }
            }
        }
        let roots = (&plan.writer[plan.writer.root].span, &plan.reader[plan.reader.root].span);
        match difference.test {
            Test::Pair(test) if test(self) => add(named.to_vec(), String::new(), roots, Vec::new()),
            Test::AnyDefault(test) => {
                let (written, read) = (defaults::all(&plan.writer, test), defaults::all(&plan.reader, test));
                let mut at = |field: &'a Field, spans| add(named.to_vec(), field.name.clone(), spans, Vec::new());
                for field in &read {
                    at(field, (roots.0, &field.span));
                }
                for field in written.iter().filter(|_| read.is_empty()) {
                    at(field, (&field.span, roots.1));
                }
            }
            _ => {}
        }
        found
    }
}

impl Outcome {
    pub fn word(self) -> &'static str {
        ["reads", "misreads", "fails"][self as usize]
    }
}

impl From<Verdict> for Outcome {
    fn from(verdict: Verdict) -> Outcome {
        match verdict {
            Verdict::Reads => Outcome::Reads,
            Verdict::Misreads => Outcome::Misreads,
            Verdict::Breaks => Outcome::Fails,
        }
    }
}

impl fmt::Display for Client {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.name())
    }
}

impl Serialize for Client {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.name())
    }
}
