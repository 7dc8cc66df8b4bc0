//! `tour`: lessons that really send and read their messages.

mod learner;
pub mod lesson;
mod process;
mod run;
mod shell;

use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};
use cli::{Connection, say, screen, signals, style};

use crate::{course, stack::Stack};
use learner::Learner;
use lesson::{Lesson, QUIZ};

const EXAMPLES: &str = "\
It runs on a sandbox of its own unless --bootstrap-server is on the command line.

Examples:
  schema-lab tour
  schema-lab tour no-contract
  schema-lab tour the-gate --from 5
  schema-lab tour quiz
  schema-lab tour the-gate --export gate
  schema-lab tour my-lesson.toml --no-pause";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// A lesson's name or number, all, quiz, or the path of a lesson file [default: list the lessons]
    lesson: Option<String>,

    /// Start at this step. The earlier ones are run, but not shown
    #[arg(long, value_name = "STEP", default_value_t = 1, requires = "lesson", hide_default_value = true)]
    from: usize,

    /// Run straight through, and exit 1 if any step differs from what its text claims
    #[arg(long)]
    no_pause: bool,

    /// Also write the lesson's schemas and records here. The commands shown run as printed from that folder
    #[arg(long, value_name = "DIR", requires = "lesson")]
    export: Option<PathBuf>,

    #[command(flatten)]
    connection: Connection,
}

pub fn run(args: Args) -> Result<bool> {
    let Some(wanted) = &args.lesson else { return list() };
    let lessons = choose(wanted)?;
    ensure!(args.from == 1 || lessons.len() == 1, "--from takes one lesson. `schema-lab tour` lists them.");
    let steps = lessons[0].steps.len().max(1);
    ensure!((1..=steps).contains(&args.from), "--from must be from 1 to {steps}, the last step of {wanted}.");
    signals::listen()?;
    let stack = Stack::open(&args.connection, 0, 0)?;
    say(&screen::fit(&format!("running on {}", stack.describe())));
    let (mut learner, mut as_claimed) = (Learner::new(!args.no_pause), true);
    for lesson in &lessons {
        let export =
            args.export.as_ref().map(|folder| if lessons.len() > 1 { folder.join(&lesson.id) } else { folder.clone() });
        export.iter().try_for_each(std::fs::create_dir_all)?;
        as_claimed &= run::run(lesson, args.from, &stack, &mut learner, export.as_deref())?;
        learner.tell(style::GOOD, &lesson.takeaway)?;
        if let Some(folder) = export {
            let folder = folder.display();
            say(&format!("The lesson's files are in {folder}. Start `schema-lab up`, and type its commands there."));
        }
    }
    if learner.asked > 0 {
        learner.tell(style::STRONG, &format!("You had {} of {} right.", learner.right, learner.asked))?;
    }
    Ok(as_claimed)
}

fn list() -> Result<bool> {
    let line = |(number, lesson): (usize, &Lesson)| {
        let number = if lesson.id == QUIZ { String::new() } else { number.to_string() };
        format!("{number:>3}  {}  {}\n", style::paint(style::STRONG, format!("{:26}", lesson.id)), lesson.title)
    };
    let lines: String = (1..).zip(&lesson::built_in()?).map(line).collect();
    cli::print(&format!("{lines}\nStart with `schema-lab tour 1`, or take every lesson with `schema-lab tour all`.\n"))
        .map(|()| true)
}

fn choose(wanted: &str) -> Result<Vec<Lesson>> {
    let mut lessons = lesson::built_in()?;
    let hint = course::suggestion(wanted, lessons.iter().map(|lesson| lesson.id.as_str()));
    let mut number = 0;
    lessons.retain(|lesson| {
        number += 1;
        lesson.id == wanted || lesson.id != QUIZ && (wanted == "all" || wanted.parse() == Ok(number))
    });
    match Path::new(wanted) {
        _ if !lessons.is_empty() => Ok(lessons),
        path if path.is_file() => Ok(vec![course::load(path, lesson::parse)?]),
        _ => bail!("there is no lesson or file {wanted}.{hint} `schema-lab tour` lists the lessons."),
    }
}
