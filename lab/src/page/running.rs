//! A producer or a consumer that the page keeps running.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, Command, Stdio};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use rustix::process::{Pid, Signal, kill_process};
use transport::Event;

use super::words::without_commands;

/// One that keeps failing is started no more often than this.
const BETWEEN_TRIES: Duration = Duration::from_secs(2);

pub struct Running {
    child: Child,
    began: Instant,
    printed: JoinHandle<()>,
    said: Option<JoinHandle<String>>,
    complaint: String,
    pub is_stopping: bool,
}

impl Running {
    /// `take` is given each event that it prints, on another thread.
    pub fn start(mut command: Command, take: impl FnMut(Event) + Send + 'static) -> Result<Running> {
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
        let (stdout, stderr) = child.stdout.take().zip(child.stderr.take()).context("the process has no output")?;
        let printed = thread::spawn(move || {
            let lines = BufReader::new(stdout).lines().map_while(Result::ok);
            lines.filter_map(|line| serde_json::from_str(&line).ok()).for_each(take);
        });
        let said = thread::spawn(move || {
            let lines = BufReader::new(stderr).lines().map_while(Result::ok);
            let error = lines.filter_map(|line| line.strip_prefix("error: ").map(without_commands)).last();
            error.unwrap_or_else(|| "It ended unexpectedly.".into())
        });
        let (began, complaint) = (Instant::now(), String::new());
        Ok(Running { child, began, printed, said: Some(said), complaint, is_stopping: false })
    }

    /// What a producer that has ended is given does not reach the topic, and so is never counted as sent.
    pub fn feed(&mut self, lines: &[u8]) {
        if let Some(stdin) = &mut self.child.stdin {
            stdin.write_all(lines).ok();
        }
    }

    /// A producer sends what it was given, and a consumer commits what it has read.
    pub fn stop(&mut self) {
        // A second signal would cut that short. And once it has ended, its number may be another process's.
        if !self.is_stopping && matches!(self.child.try_wait(), Ok(None)) {
            kill_process(Pid::from_child(&self.child), Signal::TERM).ok();
        }
        self.is_stopping = true;
    }

    /// Only once all that it printed has been taken.
    pub fn has_ended(&mut self) -> bool {
        self.printed.is_finished() && !matches!(self.child.try_wait(), Ok(None))
    }

    pub fn may_try_again(&mut self) -> bool {
        self.has_ended() && self.began.elapsed() > BETWEEN_TRIES
    }

    /// Why it has ended, unless it was asked to.
    pub fn complaint(&mut self) -> Option<String> {
        if !self.has_ended() || self.is_stopping {
            return None;
        }
        if let Some(said) = self.said.take() {
            self.complaint = said.join().unwrap_or_default();
        }
        Some(self.complaint.clone())
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        self.child.kill().and_then(|()| self.child.wait()).ok();
    }
}
