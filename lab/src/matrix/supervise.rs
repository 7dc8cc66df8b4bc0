//! Running a program that is not ours: for a limited time, and leaving none of its children behind.

use std::io::{self, PipeReader, Read};
use std::os::unix::process::CommandExt;
use std::process::{Command, ExitStatus, Stdio};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};
use std::{fs, thread};

use anyhow::{Context, Result};
use cli::signals;
use rustix::process::{Pid, Signal, kill_process};

const KEPT_BYTES: usize = 4_000;
const KEPT_LINES: usize = 15;
/// Every descendant inherits this variable, even one that leaves the process group.
const MARKER: &str = "LAB_RUN";

pub struct Ended {
    /// `None` if its time ran out.
    status: Option<ExitStatus>,
    limit: Duration,
    stderr: Ends,
}

/// The start and the end of a stream that may be endless.
#[derive(Default)]
struct Ends {
    head: Vec<u8>,
    tail: Vec<u8>,
}

pub fn run(mut command: Command, stdout: Stdio, limit: Duration) -> Result<Ended> {
    // The guard leads a new process group, and kills it when its input closes: so also if we are killed ourselves.
    let mut guard = Command::new("/bin/sh");
    guard.args(["-c", "read -r line; kill -KILL 0"]).stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
    let mut guard = guard.process_group(0).spawn()?;
    let group = Pid::from_child(&guard);

    let ((pipe, stderr), marker) = (io::pipe()?, uuid::Uuid::new_v4().to_string());
    command.env(MARKER, &marker).stdin(Stdio::null()).stdout(stdout).stderr(stderr).process_group(group.as_raw_pid());
    let mut child = command.spawn().with_context(|| format!("cannot run {}", command.get_program().display()))?;
    drop(command); // It holds our copy of the pipe's writing end.
    let ends = Arc::new(Mutex::new(Ends::default()));
    let listener = thread::spawn({
        let ends = ends.clone();
        move || listen(pipe, &ends)
    });

    wait_until(limit, || signals::stop_requested() || !matches!(child.try_wait(), Ok(None)));
    let status = child.try_wait();
    guard.wait()?; // This closes its input.
    child.kill()?;
    for stray in marked(&format!("{MARKER}={marker}")) {
        kill_process(stray, Signal::KILL).ok();
    }
    child.wait()?;
    signals::check()?;
    // A process that is beyond our reach may hold the pipe open for ever.
    wait_until(Duration::from_secs(1), || listener.is_finished());
    let stderr = std::mem::take(&mut *ends.lock().unwrap_or_else(PoisonError::into_inner));
    Ok(Ended { status: status?, limit, stderr })
}

fn wait_until(limit: Duration, mut is_over: impl FnMut() -> bool) {
    let start = Instant::now();
    while !is_over() && start.elapsed() < limit {
        thread::sleep(Duration::from_millis(2));
    }
}

fn listen(mut pipe: PipeReader, ends: &Mutex<Ends>) {
    let mut chunk = [0; KEPT_BYTES];
    while let Ok(count @ 1..) = pipe.read(&mut chunk) {
        let Ends { head, tail } = &mut *ends.lock().unwrap_or_else(PoisonError::into_inner);
        head.extend(chunk[..count].iter().take(KEPT_BYTES - head.len()));
        tail.extend(&chunk[..count]);
        tail.drain(..tail.len().saturating_sub(KEPT_BYTES));
    }
}

/// The processes that have a variable. Only Linux tells.
fn marked(variable: &str) -> Vec<Pid> {
    let pid_of = |entry: fs::DirEntry| {
        let pid = Pid::from_raw(entry.file_name().to_str()?.parse().ok()?)?;
        let variables = fs::read(entry.path().join("environ")).ok()?;
        variables.split(|&byte| byte == 0).any(|one| one == variable.as_bytes()).then_some(pid)
    };
    fs::read_dir("/proc").into_iter().flatten().flatten().filter_map(pid_of).collect()
}

impl Ended {
    pub fn is_success(&self) -> bool {
        self.status.is_some_and(|status| status.success())
    }

    pub fn how(&self) -> String {
        match self.status {
            Some(status) => format!("it ended with {status}"),
            None => format!("it timed out after {} s, and was ended (see --timeout)", self.limit.as_secs_f64()),
        }
    }

    /// Go and Java name the cause of a crash first, and then print the stack.
    pub fn first_words(&self) -> String {
        String::from_utf8_lossy(&self.stderr.head).trim().lines().next().unwrap_or_default().to_owned()
    }

    pub fn last_words(&self) -> String {
        let tail = String::from_utf8_lossy(&self.stderr.tail);
        let lines: Vec<&str> = tail.trim_end().lines().collect();
        lines[lines.len().saturating_sub(KEPT_LINES)..].join("\n")
    }
}
