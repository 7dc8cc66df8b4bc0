//! Several processes at once, but never a crowd.

use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::thread;

use anyhow::{Result, anyhow};

const AT_ONCE: usize = 8;

/// Does `work` for each number below `count`, and gives the results in that order. An error stops what has not begun.
pub fn each<T: Send>(count: usize, work: impl Fn(usize) -> Result<T> + Sync) -> Result<Vec<T>> {
    let next = AtomicUsize::new(0);
    let worker = || {
        let jobs = std::iter::repeat_with(|| next.fetch_add(1, SeqCst)).take_while(|&job| job < count);
        jobs.map(|job| Ok((job, work(job)?))).collect::<Result<Vec<_>>>().inspect_err(|_| next.store(count, SeqCst))
    };
    let joined: Vec<_> = thread::scope(|scope| {
        let threads: Vec<_> = (0..count.min(AT_ONCE)).map(|_| scope.spawn(worker)).collect();
        threads.into_iter().map(|thread| thread.join()).collect()
    });
    let mut done = Vec::new();
    for results in joined {
        done.extend(results.map_err(|_| anyhow!("a worker thread failed"))??);
    }
    done.sort_by_key(|(job, _)| *job);
    Ok(done.into_iter().map(|(_, result)| result).collect())
}

pub fn both<A: Send, B>(
    first: impl FnOnce() -> Result<A> + Send,
    second: impl FnOnce() -> Result<B>,
) -> Result<(A, B)> {
    let (first, second) = thread::scope(|scope| {
        let first = scope.spawn(first);
        let second = second();
        (first.join(), second)
    });
    Ok((first.map_err(|_| anyhow!("a worker thread failed"))??, second?))
}
