//! What the matrix found, as its JSON has it.

use evolution::decode::{Piece, Row};
use evolution::{Mode, Verdict};
use serde::Serialize;
use serde_json::value::RawValue;

pub const DIFFERENCE: &str = "the plan's prediction and the consumer's result differ";

#[derive(Serialize)]
pub struct Matrix {
    pub stack: &'static str,
    pub versions: Vec<String>,
    pub mode: Mode,
    pub ok: bool,
    /// What a reader of the matrix must be told, in words.
    pub notes: Vec<String>,
    /// Row by row: all the readers of the first writer, then of the second.
    pub cells: Vec<Cell>,
}

#[derive(Serialize)]
pub struct Cell {
    pub writer: String,
    pub reader: String,
    /// The mode demands that this cell reads.
    pub required: bool,
    pub predicted: Verdict,
    pub registry: bool,
    pub observed: Verdict,
    pub defaulted: Vec<String>,
    pub dropped: Vec<String>,
    /// Values that read, but that the reader's logical type takes to mean something else.
    pub misread: Vec<String>,
    pub records: Vec<Box<RawValue>>,
    /// How many messages failed, and their distinct causes.
    pub failed: usize,
    pub errors: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub samples: Vec<Sample>,
    /// Why this cell fails the matrix, if it does.
    #[serde(skip)]
    pub failure: Option<String>,
    /// The first misread value, in words.
    #[serde(skip)]
    pub why_misread: Option<String>,
}

impl Cell {
    pub fn reads(&self) -> bool {
        self.observed == Verdict::Reads
    }

    pub fn title(&self) -> String {
        format!("{} read by {}", self.writer, self.reader)
    }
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
    pub verdict: Verdict,
    pub error: Option<Failure>,
}

#[derive(Serialize)]
pub struct Failure {
    pub path: String,
    pub cause: String,
}
