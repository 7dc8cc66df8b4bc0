//! The rollout: one real producer, one real consumer group, and the order in which they are upgraded.
//!
//! Each belongs to the browser that started it. A browser that has none watches that of whoever began first:
//! the teacher.

mod crew;
mod ledger;
mod picture;
mod run;

use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, Mutex, mpsc};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use indexmap::IndexSet;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::history::{self, Named};
use super::{STACK_BYTES, lock, words::error_text};
use crate::stack::Stack;
use crew::Side;

const MOST_AT_ONCE: usize = 12;
const MOST_SENIORS: usize = 100;
const MOST_PARTITIONS: i32 = 4;
/// With nobody watching for this long, a rollout stops.
const UNWATCHED: Duration = Duration::from_secs(30);

#[derive(Serialize, Deserialize)]
pub struct Change {
    title: String,
    versions: Vec<Named>,
}

#[derive(Deserialize)]
pub struct Browser {
    browser: String,
}

#[derive(Deserialize)]
pub struct Start {
    browser: String,
    change: Change,
    partitions: i32,
}

/// Starts one side anew, with this version.
#[derive(Deserialize)]
pub struct Deployment {
    browser: String,
    side: Side,
    version: usize,
}

#[derive(Default)]
pub struct Rollouts {
    all: Mutex<Vec<Rollout>>,
    /// The first browsers that ever started one, in that order.
    seniors: Mutex<IndexSet<String>>,
}

struct Rollout {
    owner: String,
    title: String,
    window: Arc<Window>,
    deployments: mpsc::Sender<(Side, usize)>,
    thread: JoinHandle<()>,
}

/// What a rollout's thread shares with the requests.
struct Window {
    picture: Mutex<Option<Value>>,
    /// Why it has ended, if it failed.
    failure: Mutex<Option<String>>,
    watched: Mutex<Instant>,
    is_stopped: AtomicBool,
}

impl Window {
    fn is_wanted(&self) -> bool {
        !self.is_stopped.load(SeqCst) && lock(&self.watched).elapsed() < UNWATCHED
    }
}

/// The changes that the page offers. All start from one version.
pub fn built_in() -> Result<Vec<Change>> {
    #[derive(Deserialize)]
    struct File {
        old: Named,
        new: Vec<Named>,
    }
    let File { old, new } = toml::from_str(include_str!("changes.toml"))?;
    let change = |new: Named| Change {
        title: new.name.clone(),
        versions: vec![old.clone(), Named { name: "v2".into(), ..new }],
    };
    Ok(new.into_iter().map(change).collect())
}

impl Rollouts {
    pub fn start(&self, Start { browser, change, partitions }: Start, stack: &Arc<Stack>) -> Result<()> {
        ensure!(change.versions.len() > 1, "A rollout needs two versions. Add one in the workbench.");
        ensure!((1..=MOST_PARTITIONS).contains(&partitions), "A rollout has 1 to {MOST_PARTITIONS} partitions.");
        let schemas = history::schemas(&change.versions)?;
        let mut all = lock(&self.all);
        all.retain(|one| one.window.is_wanted() || !one.thread.is_finished());
        let others = all.iter().filter(|one| one.window.is_wanted() && one.owner != browser).count();
        ensure!(others < MOST_AT_ONCE, "{MOST_AT_ONCE} rollouts are running. Watch a neighbour's, or try again later.");
        ensure!(all.len() < 2 * MOST_AT_ONCE, "Earlier rollouts are still being cleared away. Try again in a moment.");

        let (picture, failure, is_stopped) = Default::default();
        let window = Arc::new(Window { picture, failure, is_stopped, watched: Mutex::new(Instant::now()) });
        let ((deployments, orders), shared, stack) = (mpsc::channel(), window.clone(), stack.clone());
        let thread = thread::Builder::new().stack_size(STACK_BYTES).spawn(move || {
            if let Err(error) = run::run(&stack, &schemas, &change.versions, partitions, &shared, &orders) {
                *lock(&shared.failure) = Some(error_text(&error));
            }
        })?;
        if let Ok(last) = own(&all, &browser) {
            last.window.is_stopped.store(true, SeqCst);
        }
        let mut seniors = lock(&self.seniors);
        seniors.insert(browser.clone());
        seniors.truncate(MOST_SENIORS);
        all.push(Rollout { owner: browser, title: change.title, window, deployments, thread });
        Ok(())
    }

    pub fn watch(&self, Browser { browser }: &Browser) -> Option<Value> {
        let all = lock(&self.all);
        let is_running = |one: &&Rollout| one.window.is_wanted() && !one.thread.is_finished();
        let rank = |one: &&Rollout| lock(&self.seniors).get_index_of(&one.owner).unwrap_or(usize::MAX);
        let rooms = || all.iter().filter(is_running).min_by_key(rank);
        let Rollout { owner, title, window, .. } = own(&all, browser).ok().or_else(rooms)?;
        *lock(&window.watched) = Instant::now();
        let (picture, failure) = (lock(&window.picture), lock(&window.failure));
        Some(json!({ "is_mine": owner == browser, "title": title, "picture": *picture, "failure": *failure }))
    }

    pub fn deploy(&self, Deployment { browser, side, version }: Deployment) -> Result<()> {
        own(&lock(&self.all), &browser)?.deployments.send((side, version)).ok().context("The rollout has ended.")
    }

    pub fn stop(&self, Browser { browser }: &Browser) -> Result<()> {
        own(&lock(&self.all), browser).map(|own| own.window.is_stopped.store(true, SeqCst))
    }

    pub fn stop_all(&self) {
        let all = std::mem::take(&mut *lock(&self.all));
        all.iter().for_each(|one| one.window.is_stopped.store(true, SeqCst));
        all.into_iter().for_each(|one| drop(one.thread.join()));
    }
}

fn own<'a>(all: &'a [Rollout], browser: &str) -> Result<&'a Rollout> {
    all.iter()
        .find(|one| one.owner == browser && one.window.is_wanted())
        .context("This browser has no rollout running.")
}
