//! `exercise`: a schema to edit, and a goal that real messages judge.

pub mod file;
pub mod judge;

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::{env, fs};

use anstyle::Style;
use anyhow::{Context, Result, bail};
use cli::style::{self, paint};
use cli::text::one_line;
use cli::{findings, say, screen};
use evolution::check::listed;
use sources::text::read_file;

use crate::course::{self, paragraph};
use file::Exercise;
use judge::{Failure, Marking};

const TASK: &str = "TASK.md";

const EXAMPLES: &str = "\
The first run writes the files and the task. Later runs judge your edit: exit 0 means solved, and 1 not yet.

Examples:
  schema-lab exercise
  schema-lab exercise optional-field
  schema-lab exercise optional-field --hint
  schema-lab exercise my-exercise.toml --dir work";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// An exercise's id, or the path of an exercise file [default: list the exercises]
    id: Option<String>,

    /// The folder for its files [default: one named after it]
    #[arg(long, value_name = "DIR", requires = "id")]
    dir: Option<PathBuf>,

    /// Also give a hint
    #[arg(long, requires = "id")]
    hint: bool,

    /// Write a solution into the files. Your own edit is kept beside them
    #[arg(long, requires = "id")]
    solution: bool,
}

pub fn run(args: Args) -> Result<bool> {
    let Some(wanted) = &args.id else { return list() };
    let exercise = choose(wanted)?;
    let is_inside = env::current_dir()?.ends_with(&exercise.id) && Path::new(TASK).exists();
    let folder = args.dir.unwrap_or_else(|| if is_inside { "." } else { &exercise.id }.into());
    let is_new = set_out(&exercise, &folder)?;
    if args.solution {
        write_solution(&exercise, &folder)?;
    }
    let edits = read_edits(&exercise, &folder)?;
    let marking = judge::judge(&exercise, &edits);

    let mut text = paragraph(style::STRONG, &exercise.title);
    if exercise.editable().all(|file| edits[&file.name] == file.text) {
        text += &paragraph(style::PLAIN, &exercise.task);
    }
    if !is_new || args.solution {
        text += &report(&marking);
    }
    if args.hint {
        text += &paragraph(style::ADDED, &format!("Hint: {}", exercise.hint));
    }
    let paths = Vec::from_iter(exercise.editable().map(|file| folder.join(&file.name).display().to_string()));
    let next = format!("Edit {}, then run this again.", listed(&paths));
    text += &match (marking.solved, is_new) {
        (true, _) => paragraph(style::GOOD, &format!("✓ Solved. {}", exercise.takeaway)),
        (false, true) => paragraph(style::STRONG, &next),
        (false, false) => {
            paragraph(style::STRONG, &format!("Not yet. {next} If you are stuck: --hint, or --solution."))
        }
    };
    cli::print(&(text.trim_end().to_owned() + "\n")).map(|()| marking.solved)
}

fn list() -> Result<bool> {
    let line = |one: &Exercise| format!("{} {}\n", paint(style::STRONG, format!("{:16}", one.id)), one.title);
    cli::print(&file::built_in()?.iter().map(line).collect::<String>())?;
    say("\nStart with `schema-lab exercise optional-field`.");
    Ok(true)
}

fn choose(wanted: &str) -> Result<Exercise> {
    let mut exercises = file::built_in()?;
    if let Some(position) = exercises.iter().position(|exercise| exercise.id == wanted) {
        return Ok(exercises.swap_remove(position));
    }
    if Path::new(wanted).is_file() {
        return course::load(Path::new(wanted), file::parse);
    }
    let hint = course::suggestion(wanted, exercises.iter().map(|exercise| exercise.id.as_str()));
    bail!("there is no exercise or file {wanted}.{hint} `schema-lab exercise` lists the exercises.")
}

/// Writes the files that are missing. True on the first run.
fn set_out(exercise: &Exercise, folder: &Path) -> Result<bool> {
    let (task, heading) = (folder.join(TASK), format!("# {}", one_line(&exercise.title)));
    let is_new = !task.exists();
    if !is_new && !read_file(&task)?.lines().any(|line| line.trim() == heading.trim()) {
        bail!("{} is about another exercise. Name another folder with --dir.", task.display());
    }
    for file in &exercise.files {
        let path = folder.join(&file.name);
        if is_new || !path.exists() {
            course::write_new(&path, &file.text)?;
        }
    }
    if is_new {
        let goals: String = exercise.tests.iter().map(|test| format!("- {}\n", test.say)).collect();
        course::write_new(&task, &format!("{heading}\n\n{}\n\n{goals}", exercise.task.trim()))?;
    }
    Ok(is_new)
}

fn write_solution(exercise: &Exercise, folder: &Path) -> Result<()> {
    for file in &exercise.files {
        let (path, Some(solution)) = (folder.join(&file.name), &file.solution) else { continue };
        if ![solution, &file.text].contains(&&read_file(&path).unwrap_or_default()) {
            let mut names = (1..).map(|number| path.with_extension(format!("mine-{number}.avsc")));
            let kept = names.find(|name| !name.exists()).context("no name is free")?;
            fs::rename(&path, &kept).with_context(|| format!("cannot move {}", path.display()))?;
            say(&format!("Your own edit is kept in {}.", kept.display()));
        }
        course::write(&path, solution)?;
    }
    Ok(())
}

fn read_edits(exercise: &Exercise, folder: &Path) -> Result<HashMap<String, String>> {
    let mut edits = HashMap::new();
    for file in &exercise.files {
        let path = folder.join(&file.name);
        let text = read_file(&path)?;
        if file.solution.is_none() && !text.split_whitespace().eq(file.text.split_whitespace()) {
            say(&format!("{} is not yours to edit, so it counts as it was given.", path.display()));
        }
        edits.insert(file.name.clone(), text);
    }
    Ok(edits)
}

/// Every test, and the message that the first to fail fails on.
fn report(marking: &Marking) -> String {
    if let Some(error) = &marking.invalid {
        return findings::schema_error(error) + "\n\n";
    }
    let line = |style: Style, text: String| paint(style, one_line(&text)) + "\n";
    let (mut text, mut has_explained) = (String::new(), false);
    for mark in &marking.marks {
        let Some(Failure { message, bytes, read, why }) = &mark.failure else {
            text += &line(style::GOOD, format!("✓ {}", mark.say));
            continue;
        };
        text += &line(style::BAD, format!("✗ {}", mark.say));
        if !std::mem::replace(&mut has_explained, true) {
            for (label, value) in
                [("message", message), ("bytes", bytes), ("read as", read), ("why", &Some(why.clone()))]
            {
                text.extend(value.iter().map(|value| line(style::PLAIN, format!("    {label:7}  {value}"))));
            }
        }
    }
    screen::fit(&text) + "\n"
}
