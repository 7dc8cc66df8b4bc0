//! How far the reader has come in each of its partitions.

use crate::Offsets;

/// Each offset is unknown in a partition that started at "the beginning" or "the end", until the broker answers.
#[derive(Clone, Default)]
pub struct Place {
    /// All before this has been handled.
    pub next: Option<i64>,
    /// All before this has been written out.
    pub saved: Option<i64>,
    pub committed: Option<i64>,
    /// The partition is known to reach as far as `next`.
    pub is_real: bool,
}

/// By partition number, since this is looked up for every message.
#[derive(Default)]
pub struct Places(Vec<Option<Place>>);

impl Places {
    #[inline]
    pub fn get(&self, partition: i32) -> Option<&Place> {
        self.0.get(partition as usize)?.as_ref()
    }

    #[inline]
    pub fn get_mut(&mut self, partition: i32) -> Option<&mut Place> {
        self.0.get_mut(partition as usize)?.as_mut()
    }

    pub fn insert(&mut self, partition: i32, place: Place) {
        self.0.resize(self.0.len().max(partition as usize + 1), None);
        self.0[partition as usize] = Some(place);
    }

    pub fn remove(&mut self, partition: i32) -> Option<Place> {
        self.0.get_mut(partition as usize)?.take()
    }

    pub fn is_empty(&self) -> bool {
        self.0.iter().all(Option::is_none)
    }

    pub fn partitions(&self) -> Vec<i32> {
        (0..self.0.len() as i32).filter(|&partition| self.get(partition).is_some()).collect()
    }

    /// The offset that `pick` takes from each place that has one.
    pub fn offsets(&self, pick: impl Fn(&Place) -> Option<i64>) -> Offsets {
        (0..).zip(&self.0).filter_map(|(partition, place)| Some((partition, pick(place.as_ref()?)?))).collect()
    }

    pub fn update(&mut self, change: impl FnMut(&mut Place)) {
        self.0.iter_mut().flatten().for_each(change);
    }
}
