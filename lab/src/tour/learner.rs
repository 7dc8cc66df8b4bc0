//! Talking to the learner: prose, pauses and questions.

use std::io;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::Duration;

use anstyle::Style;
use anyhow::{Result, bail};
use cli::style::{self, paint};
use cli::text::harmless;

const WIDTH: usize = 88;

pub struct Learner {
    /// `None` when running straight through.
    typed: Option<Receiver<String>>,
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
        Learner { typed, asked: 0, right: 0 }
    }

    /// A paragraph, if there is any text.
    pub fn tell(&self, style: Style, text: &str) -> Result<()> {
        let words = harmless(text).split_whitespace().collect::<Vec<_>>().join(" ");
        if words.is_empty() {
            Ok(())
        } else {
            cli::print(&format!("{}\n\n", paint(style, textwrap::fill(&words, WIDTH))))
        }
    }

    /// What was typed at a prompt, or nothing when running straight through.
    pub fn wait(&mut self, prompt: &str) -> Result<Option<String>> {
        let Some(typed) = &self.typed else { return Ok(None) };
        cli::print(&paint(style::QUIET, format!("{prompt} ")))?;
        let line = loop {
            match typed.recv_timeout(Duration::from_millis(50)) {
                _ if cli::signals::stop_requested() => bail!("stopped by a signal"),
                Err(RecvTimeoutError::Timeout) => {}
                line => break line.ok(),
            }
        };
        self.typed.take_if(|_| line.is_none());
        cli::print("\n").map(|()| line)
    }

    /// Asks for one of the choices, and says how it went. `right` counts from 1.
    pub fn choose(&mut self, choices: &[String], right: usize) -> Result<()> {
        let listed: String =
            (1..).zip(choices).map(|(number, choice)| format!("  {number}. {}\n", harmless(choice))).collect();
        cli::print(&(listed + "\n"))?;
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
