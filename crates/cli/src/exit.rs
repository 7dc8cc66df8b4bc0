//! How every binary starts and ends: 0 is fine, 1 means that the answer is no, 2 that it could not run.

use std::io::{self, Write};
use std::process::ExitCode;

use anyhow::{Context, Result};
use clap::{Arg, Parser, value_parser};
use clap_complete::Shell;
use evolution::SchemaError;

use crate::{findings, style, text::harmless};

/// An error that is an answer, such as an unreadable message, and not a failure to run.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct No(pub String);

/// `main` says whether the answer is yes.
pub fn run<Args: Parser>(main: fn(Args) -> Result<bool>) -> ExitCode {
    let completions =
        Arg::new("completions").long("completions").value_name("SHELL").value_parser(value_parser!(Shell));
    let mut command =
        Args::command().arg(completions.exclusive(true).help("Print shell completions").help_heading("Options"));
    let matches = command.get_matches_mut();
    let verdict = match matches.get_one::<Shell>("completions") {
        Some(&shell) => {
            let (name, mut script) = (command.get_name().to_owned(), Vec::new());
            clap_complete::generate(shell, &mut command, name, &mut script);
            print(&String::from_utf8_lossy(&script)).map(|()| true)
        }
        None => main(Args::from_arg_matches(&matches).unwrap_or_else(|error| error.format(&mut command).exit())),
    };
    match verdict {
        Ok(yes) => ExitCode::from(u8::from(!yes)),
        Err(error) if error.downcast_ref().is_some_and(is_closed_pipe) => ExitCode::SUCCESS,
        Err(error) => {
            let message = match error.downcast_ref::<SchemaError>() {
                Some(error) => findings::schema_error(error),
                None => format!("{}: {}", style::paint(style::BAD, "error"), harmless(&format!("{error:#}"))),
            };
            writeln!(anstream::stderr(), "{message}").ok();
            ExitCode::from(if error.is::<No>() { 1 } else { 2 })
        }
    }
}

/// Writes a result, with its colours only on a terminal. A closed pipe does not change the verdict.
pub fn print(text: &str) -> Result<()> {
    let mut out = anstream::stdout().lock();
    match out.write_all(text.as_bytes()).and_then(|()| out.flush()) {
        Err(error) if is_closed_pipe(&error) => Ok(()),
        written => written.context("cannot write the output"),
    }
}

/// Tells the user something that is not a result.
pub fn say(text: &str) {
    io::stderr().write_all(format!("{}\n", harmless(text)).as_bytes()).ok();
}

fn is_closed_pipe(error: &io::Error) -> bool {
    error.kind() == io::ErrorKind::BrokenPipe
}
