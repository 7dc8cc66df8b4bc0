//! The page's matrices. A history is run once, however many browsers ask for it.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use anyhow::{Result, ensure};
use quick_cache::sync::Cache;
use serde_json::value::{RawValue, to_raw_value};

use super::history::{self, History};
use super::lock;
use crate::matrix::TIMEOUT_SECONDS;
use crate::matrix::experiment::{self, Readers};
use crate::{clients::Program, stack::Stack};

const MOST_KEPT: usize = 64;

pub struct Matrices {
    pub readers: Readers,
    kept: Cache<String, Arc<Box<RawValue>>>,
    /// Held while processes run, so that many requests cannot start a crowd of them.
    turn: Mutex<()>,
}

impl Matrices {
    /// With no `clients`, apache-avro is the witness.
    pub fn new(mut clients: Vec<Program>) -> Matrices {
        if clients.is_empty() {
            clients.push(Program::witness());
        }
        let readers = Readers { clients, consumers: Vec::new(), timeout: Duration::from_secs(TIMEOUT_SECONDS) };
        Matrices { readers, kept: Cache::new(MOST_KEPT), turn: Mutex::default() }
    }

    /// Until the one that is running has cleaned up.
    pub fn wait(&self) {
        drop(lock(&self.turn));
    }

    pub fn of(&self, history: &History, stack: &Stack) -> Result<Box<RawValue>> {
        ensure!(!history.versions.is_empty(), "The history has no version yet.");
        let (key, mut is_whole) = (serde_json::to_string(history)?, true);
        let matrix = self.kept.get_or_insert_with(&key, || {
            let history = sources::History::of(history::schemas(&history.versions)?, history.mode);
            let _turn = lock(&self.turn);
            cli::signals::check()?;
            let matrix = experiment::run(stack, &history, &self.readers, true)?;
            is_whole = matrix.left_out.is_empty();
            anyhow::Ok(Arc::new(to_raw_value(&matrix)?))
        })?;
        // A client that could not run may well run next time.
        if !is_whole {
            self.kept.remove(&key);
        }
        Ok((*matrix).clone())
    }
}
