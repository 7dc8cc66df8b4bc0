//! Talking to the learner: prose, pauses and questions.

use std::io;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::Duration;

use anstyle::Style;
use anyhow::{Result, bail};
use cli::screen;
use cli::style::{self, paint};

use crate::course::paragraph;

pub const GO_ON: &str = "[Enter goes on]";

pub struct Learner {
    /// `None` when running straight through.
    typed: Option<Receiver<String>>,
    /// The rows that have come since the last prompt, and so may not have been read.
    unread: usize,
    /// Before the step that the learner starts at, nothing is shown or asked.
    pub is_away: bool,
    pub asked: usize,
    pub right: usize,
}

impl Learner {
    pub fn new(pauses: bool) -> Learner {
        // A thread does the reading, so that Ctrl-C at a prompt still cleans up.
        let typed = pauses.then(|| {
            let (sender, typed) = mpsc::channel();
            std::thread::spawn(move || {
                io::stdin().lines().map_while(Result::ok).try_for_each(|line| sender.send(line))
            });
            typed
        });
        Learner { typed, unread: 0, is_away: false, asked: 0, right: 0 }
    }

    /// Prints whole lines. If they would push unread ones off the screen, it waits first.
    pub fn show(&mut self, text: &str) -> Result<()> {
        if self.is_away {
            return Ok(());
        }
        let text = screen::fit(text);
        let rows = text.lines().count();
        // One more row is for the prompt.
        if self.unread > 0 && rows > 0 && screen::height().is_some_and(|height| self.unread + rows >= height) {
            self.wait(GO_ON)?;
        }
        self.unread += rows;
        cli::print(&text)
    }

    pub fn tell(&mut self, style: Style, text: &str) -> Result<()> {
        self.show(&paragraph(style, text))
    }

    /// What was typed at a prompt, or nothing when running straight through.
    pub fn wait(&mut self, prompt: &str) -> Result<Option<String>> {
        let Some(typed) = self.typed.as_ref().filter(|_| !self.is_away) else { return Ok(None) };
        cli::print(&paint(style::QUIET, format!("{prompt} ")))?;
        let line = loop {
            match typed.recv_timeout(Duration::from_millis(50)) {
                _ if cli::signals::stop_requested() => bail!("stopped by a signal"),
                Err(RecvTimeoutError::Timeout) => {}
                line => break line.ok(),
            }
        };
        self.typed.take_if(|_| line.is_none());
        self.unread = 0;
        cli::print("\n").map(|()| line)
    }

    /// Asks for one of the choices, and says how it went. `right` counts from 1.
    pub fn choose(&mut self, choices: &[String], right: usize) -> Result<()> {
        let answer = &choices[right - 1];
        while let Some(line) = self.wait(&format!("Your answer (1-{}):", choices.len()))? {
            let Some(chosen) = line.trim().parse().ok().filter(|chosen| (1..=choices.len()).contains(chosen)) else {
                continue;
            };
            (self.asked, self.right) = (self.asked + 1, self.right + usize::from(chosen == right));
            if chosen == right {
                return self.tell(style::GOOD, "✓ Right. Here is the proof.");
            }
            return self.tell(style::BAD, &format!("✗ Not so. The answer is {right}: {answer} This run shows why."));
        }
        self.tell(style::PLAIN, &format!("The answer is {right}: {answer}"))
    }
}
