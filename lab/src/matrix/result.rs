//! What the matrix found, as its JSON has it.

use std::collections::BTreeMap;

use evolution::clients::{Client, Outcome};
use evolution::decode::{Piece, Row};
use evolution::{Mode, Verdict};
use serde::Serialize;
use serde_json::value::RawValue;
use sources::History;

use crate::{clients::Program, stack::Stack};

pub const DIFFERENCE: &str = "the plan's prediction and the consumer's result differ";

#[derive(Serialize)]
pub struct Matrix {
    pub stack: &'static str,
    pub versions: Vec<String>,
    pub mode: Mode,
    pub ok: bool,
    /// Who is behind a cell that has no marks.
    pub agreement: String,
    /// What a reader of the matrix must be told, in words.
    pub notes: Vec<String>,
    /// Row by row: all the readers of the first writer, then of the second.
    pub cells: Vec<Cell>,
    /// Column by column: all the writers for the first consumer, then for the second.
    pub consumers: Vec<ConsumerCell>,
    #[serde(skip)]
    pub left_out: Vec<LeftOut>,
}

/// One run of a user's own program.
#[derive(Serialize)]
pub struct ConsumerCell {
    pub name: String,
    pub writer: String,
    pub observed: Verdict,
    pub error: Option<String>,
}

/// A client that could not run.
pub struct LeftOut {
    pub client: Client,
    pub is_named: bool,
    pub why: String,
}

impl Matrix {
    pub fn of(
        stack: &Stack,
        history: &History,
        mut cells: Vec<Cell>,
        consumers: Vec<ConsumerCell>,
        left_out: Vec<LeftOut>,
    ) -> Matrix {
        for cell in &mut cells {
            cell.marks = cell.disagreements();
        }
        let ok = cells.iter().all(|cell| cell.why_not().is_none())
            && consumers.iter().all(|cell| cell.error.is_none())
            && !left_out.iter().any(|client| client.is_named);
        let mut matrix = Matrix {
            stack: if stack.is_sandbox() { "sandbox" } else { "kafka" },
            versions: history.schemas().iter().map(|schema| schema.name().to_owned()).collect(),
            mode: history.mode,
            ok,
            agreement: String::new(),
            notes: Vec::new(),
            cells,
            consumers,
            left_out,
        };
        (matrix.agreement, matrix.notes) =
            (matrix.who_agrees(), [matrix.observations(), history.notes.clone()].concat());
        matrix
    }
}

#[derive(Default, Serialize)]
pub struct Cell {
    pub writer: String,
    pub reader: String,
    /// The mode demands that this cell reads.
    pub required: bool,
    pub predicted: Verdict,
    pub registry: bool,
    pub observed: Verdict,
    pub clients: BTreeMap<Client, Outcome>,
    /// For each client that does not read: its error, or what it made of the value.
    pub client_errors: BTreeMap<Client, String>,
    /// Whoever answers otherwise than the consumer, such as `✗ hamba fails`.
    pub marks: Vec<String>,
    pub defaulted: Vec<String>,
    pub dropped: Vec<String>,
    /// Values that read, but that the reader's logical type takes to mean something else.
    pub misread: Vec<String>,
    pub records: Vec<Box<RawValue>>,
    /// How many messages failed, and their distinct causes.
    pub failed: usize,
    pub errors: Vec<String>,
    #[serde(flatten)]
    pub details: Option<Details>,
    /// Why this cell fails the matrix: for our own consumer, and for the first named client.
    #[serde(skip)]
    pub failure: Option<String>,
    #[serde(skip)]
    pub client_failure: Option<String>,
    /// The clients that did worse than `check` predicts.
    #[serde(skip)]
    pub surprises: Vec<Client>,
    /// The first misread value, in words.
    #[serde(skip)]
    pub why_misread: Option<String>,
}

impl ConsumerCell {
    pub fn title(&self) -> String {
        format!("{} read by {}", self.writer, self.name)
    }
}

impl Cell {
    pub fn why_not(&self) -> Option<&String> {
        self.failure.as_ref().or(self.client_failure.as_ref())
    }

    pub fn add_client(&mut self, program: &Program, outcome: Outcome, why: String, predicted: Outcome) {
        let client = program.client;
        self.clients.insert(client, outcome);
        if outcome > predicted {
            self.surprises.push(client);
        }
        if outcome != Outcome::Reads {
            if self.required && program.is_named {
                self.client_failure.get_or_insert(format!("{client} {}: {why}", outcome.word()));
            }
            self.client_errors.insert(client, why);
        }
    }

    /// The clients that do otherwise than the consumer.
    pub fn dissenters(&self) -> impl Iterator<Item = (Client, Outcome)> {
        let all = self.clients.iter().map(|(&client, &outcome)| (client, outcome));
        all.filter(|&(_, outcome)| outcome != self.observed.into())
    }

    fn disagreements(&self) -> Vec<String> {
        let sign = |outcome: Outcome| ["✓", "!", "✗"][outcome as usize];
        let mut marks = Vec::new();
        if self.predicted != self.observed {
            marks.push(format!("{} the plan {}", sign(self.predicted.into()), Outcome::from(self.predicted).word()));
        }
        if self.registry != (self.observed == Verdict::Reads) {
            marks.push(if self.registry { "✓ registry accepts" } else { "✗ registry refuses" }.to_owned());
        }
        marks.extend(
            self.dissenters().map(|(client, outcome)| format!("{} {client} {}", sign(outcome), outcome.word())),
        );
        marks
    }

    pub fn title(&self) -> String {
        format!("{} read by {}", self.writer, self.reader)
    }
}

/// What only the page and the handout show of a cell.
#[derive(Serialize)]
pub struct Details {
    pub renamed: Vec<String>,
    pub promoted: Vec<String>,
    /// Each place where messages break or are misread, and how many more there are.
    pub faults: Vec<Failure>,
    pub faults_left_out: usize,
    pub samples: Vec<Sample>,
}

#[derive(Serialize)]
pub struct Sample {
    /// The frame and the body, in hex.
    pub prefix: String,
    pub body: String,
    pub id: String,
    pub pieces: Vec<Piece>,
    pub written: Vec<Row>,
    pub read: Vec<Row>,
    pub rows_left_out: usize,
    pub verdict: Verdict,
    pub error: Option<Failure>,
}

#[derive(Serialize)]
pub struct Failure {
    pub path: String,
    pub cause: String,
}
