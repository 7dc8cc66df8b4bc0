//! What other Avro libraries make of a pair: the plan's answer, but for a table of known differences.

mod defaults;
mod place;
mod table;
mod unions;

use std::fmt;

use serde::Serialize;

use crate::plan::{Fate, FieldPlan, Walk, join};
use crate::schema::{Field, Span};
use crate::{Rule, Verdict};
use place::Place;
use table::Test;
pub use table::{DIFFERENCES, Difference, NEW_FIELD, RENAME_IN_STEPS};

/// A Kafka consumer with a pinned reader schema, named for its Avro library.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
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
    /// Set if it is about one of the reader's fields.
    pub field: Option<(&'a FieldPlan, &'a Field)>,
    /// The way that a message must take to get there, as for [`crate::generate::Generator::along`].
    pub route: Vec<usize>,
}

impl Client {
    pub const ALL: [Client; 6] =
        [Client::Java, Client::Fastavro, Client::PythonAvro, Client::Avsc, Client::Hamba, Client::ApacheAvro];

    pub fn name(self) -> &'static str {
        ["java", "fastavro", "python-avro", "avsc", "hamba", "apache-avro"][self as usize]
    }

    /// The one of this name, or every one for `all`.
    pub fn named(name: &str) -> Vec<Client> {
        Client::ALL.into_iter().filter(|client| name == "all" || name == client.name()).collect()
    }

    /// The release that the table describes, and that the matrix runs.
    pub fn version(self) -> &'static str {
        ["1.12.2", "1.17.0", "1.12.2", "5.7.9", "2.31.0", "0.22"][self as usize]
    }

    pub fn has(self, rule: Rule) -> bool {
        DIFFERENCES.iter().any(|difference| difference.rule == rule && difference.clients.contains(&self))
    }

    /// The worst that this client makes of a message, given a walk's `departures` for it and perhaps for others.
    pub fn predict(self, walk: &Walk, departures: &[Departure]) -> Outcome {
        // The Python libraries go by the writer's unit and scale, and so escape a corruption.
        let faults = walk.faults().into_iter().filter(|fault| !Place::of(walk, fault.visit).keeps_meaning(self));
        let own = departures.iter().filter(|departure| departure.clients.contains(&self));
        let departures = own.map(|departure| departure.difference.outcome);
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
        let (writer, reader) = (&self.plan.writer, &self.plan.reader);
        let roots = (&writer[writer.root].span, &reader[reader.root].span);
        let at = |path: String, spans, route| Departure {
            difference,
            clients: named.to_vec(),
            path,
            spans,
            field: None,
            route,
        };
        let places = || self.steps().map(|(visit, _)| Place::of(self, visit)).filter(|place| !place.breaks());
        let fields = |test: &dyn Fn(&Place, &FieldPlan, &Field) -> bool| {
            let mut found = Vec::new();
            for place in places() {
                for (field, written, read) in place.fields().filter(|(field, _, read)| test(&place, field, read)) {
                    let spans = (written.map_or(&place.written.span, |written| &written.span), &read.span);
                    let path = join(&self.path(place.visit), &read.name);
                    found.push(Departure { field: Some((field, read)), ..at(path, spans, self.route(place.visit)) });
                }
            }
            found
        };
        match difference.test {
            Test::Value(test) => {
                let departure = |place: Place<'a, '_>| {
                    let clients: Vec<_> = named.iter().copied().filter(|&client| test(&place, client)).collect();
                    let spans = (&place.written.span, &place.read.span);
                    (!clients.is_empty())
                        .then(|| Departure { clients, ..at(self.path(place.visit), spans, place.route()) })
                };
                places().filter_map(departure).collect()
            }
            Test::Field(test) => fields(&test),
            Test::NeededDefault(test) => fields(&|_, field, read| {
                matches!(field.fate, Fate::Defaulted(_)) && defaults::holds(reader, read, test)
            }),
            Test::AnyDefault(test) => {
                let in_reader = |field: &'a Field| at(field.name.clone(), (roots.0, &field.span), Vec::new());
                let in_writer = |field: &'a Field| at(field.name.clone(), (&field.span, roots.1), Vec::new());
                match defaults::all(reader, test) {
                    own if own.is_empty() => defaults::all(writer, test).into_iter().map(in_writer).collect(),
                    own => own.into_iter().map(in_reader).collect(),
                }
            }
            Test::Pair(test) => Vec::from_iter(test(self).then(|| at(String::new(), roots, Vec::new()))),
        }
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
