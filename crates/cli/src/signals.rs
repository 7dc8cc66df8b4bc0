//! One Ctrl-C or SIGTERM asks for a clean stop. A second quits at once.

use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::{sync::Arc, thread, time::Duration};

use anyhow::{Result, anyhow};
use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::low_level::exit;

/// With the last words, this keeps a stop under 15 seconds.
const DEADLINE: Duration = Duration::from_secs(12);

static STOP: AtomicBool = AtomicBool::new(false);

pub fn listen() -> Result<()> {
    on_signals(|| (), || ())
}

/// As [`listen`], and a clean stop that takes too long is cut short. `last_words` runs before either way to quit.
pub fn listen_with_deadline(last_words: impl Fn() + Send + Sync + 'static) -> Result<()> {
    let last_words = Arc::new(last_words);
    let on_second = last_words.clone();
    let on_first = move || {
        thread::sleep(DEADLINE);
        say_aside("error: no clean stop in 12 s, since Kafka, the registry or the output keeps us waiting");
        last_words();
        thread::sleep(Duration::from_millis(100));
        exit(2);
    };
    on_signals(on_first, move || on_second())
}

pub fn stop_requested() -> bool {
    STOP.load(SeqCst)
}

pub fn check() -> Result<()> {
    if stop_requested() { Err(anyhow!("stopped by a signal")) } else { Ok(()) }
}

fn on_signals(first: impl FnOnce() + Send + 'static, second: impl FnOnce() + Send + 'static) -> Result<()> {
    let mut signals = signal_hook::iterator::Signals::new([SIGINT, SIGTERM])?;
    thread::spawn(move || {
        let mut signals = signals.forever();
        signals.next();
        STOP.store(true, SeqCst);
        say_aside("stopping on a signal, once what is under way is safe; a second one quits at once");
        thread::spawn(first);
        if let Some(signal) = signals.next() {
            second();
            exit(128 + signal);
        }
    });
    Ok(())
}

/// A full pipe on stderr must not keep the process from ending.
fn say_aside(text: &'static str) {
    thread::spawn(|| crate::say(text));
}
