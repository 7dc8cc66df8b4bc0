//! A step's running command, and what it has printed.

use std::io::{self, BufRead, BufReader, Write};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};
use std::{fs::File, thread};

use anyhow::Result;

const PATIENCE: Duration = Duration::from_secs(30);

pub struct Process {
    child: Child,
    /// stdout and stderr together, as on a terminal.
    lines: Receiver<String>,
}

impl Process {
    /// With `save`, stdout goes to that file instead.
    pub fn start(mut command: Command, input: Vec<u8>, save: Option<File>) -> Result<Process> {
        let (output, writer) = io::pipe()?;
        let stdout = save.map_or(Stdio::from(writer.try_clone()?), Stdio::from);
        let mut child = command.stdin(Stdio::piped()).stdout(stdout).stderr(writer).spawn()?;
        let (stdin, (sender, lines)) = (child.stdin.take(), mpsc::channel());
        thread::spawn(move || stdin.map(|mut stdin| stdin.write_all(&input)));
        thread::spawn(move || {
            BufReader::new(output).lines().map_while(Result::ok).try_for_each(|line| sender.send(line))
        });
        Ok(Process { child, lines })
    }

    /// New output, until it is `enough` or the process ends; and the exit status, if it did.
    pub fn collect(&mut self, enough: impl Fn(&str) -> bool) -> Result<(String, Option<i32>)> {
        let (mut output, start) = (String::new(), Instant::now());
        loop {
            match self.lines.recv_timeout(Duration::from_millis(50)) {
                Ok(line) => output += &(line + "\n"),
                Err(RecvTimeoutError::Disconnected) => {
                    return Ok((output, Some(self.child.wait()?.code().unwrap_or(-1))));
                }
                Err(RecvTimeoutError::Timeout) if enough(&output) => return Ok((output, None)),
                Err(RecvTimeoutError::Timeout) => {}
            }
            cli::signals::check()?;
            if start.elapsed() > PATIENCE {
                return Ok((output, None));
            }
        }
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.child.kill().and_then(|()| self.child.wait()).ok();
    }
}
