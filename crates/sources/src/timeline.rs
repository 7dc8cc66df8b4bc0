//! Merging the arguments' versions into one order, in which two copies of one version stand side by side.

use std::path::{Path, PathBuf};

use evolution::Mode;

use crate::version::{Series, Version};

#[derive(Default)]
pub struct Timeline {
    /// In the order of the arguments. Everything else holds positions in this.
    pub versions: Vec<Version>,
    /// For each version that came with a folder, its path inside that folder.
    names: Vec<Option<PathBuf>>,
    /// The history, oldest first. Each slot holds the copies of one version, such as the committed and the edited one.
    slots: Vec<Vec<usize>>,
    /// The last argument's versions that are new, or differ from their own earlier copy.
    pub changed: Vec<usize>,
    /// Earlier arguments' versions that the very last one replaces, though it does not follow them directly.
    replaced: Vec<usize>,
}

impl Timeline {
    pub fn add(&mut self, series: Series) {
        let name_of = |version: &Version| Some(version.path()?.strip_prefix(series.folder.as_ref()?).ok()?.to_owned());
        let names: Vec<_> = series.versions.iter().map(name_of).collect();
        let links = self.links(&series, &names);

        // A series that meets the history nowhere, or that ends before it does, would otherwise pass unseen.
        let after =
            links.iter().flatten().next().map_or(Some(0), |_| links.last().copied().flatten().map(|slot| slot + 1));
        self.replaced =
            after.into_iter().flat_map(|first| &self.slots[first..]).filter_map(|slot| slot.last().copied()).collect();

        self.changed.clear();
        let mut inserted = 0;
        for (at, (version, name)) in series.versions.into_iter().zip(names).enumerate() {
            let position = self.versions.len();
            let is_changed = match links[at] {
                Some(slot) => {
                    let copies = &mut self.slots[slot + inserted];
                    let before = copies.last().map(|&copy| self.versions[copy].schema.identity());
                    copies.push(position);
                    before != Some(version.schema.identity())
                }
                None => {
                    let next = links[at..].iter().flatten().next();
                    self.slots.insert(next.map_or(self.slots.len(), |slot| slot + inserted), vec![position]);
                    inserted += 1;
                    // What comes before the first version that both know is older history.
                    links[..at].iter().any(Option::is_some)
                }
            };
            self.changed.extend(is_changed.then_some(position));
            self.versions.push(version);
            self.names.push(name);
        }
    }

    /// For each of a series' versions, the slot of its earlier copy: the same file, or else the same schema.
    /// Links never cross. Single files are taken in the order that they were given in.
    fn links(&self, series: &Series, names: &[Option<PathBuf>]) -> Vec<Option<usize>> {
        let is_same_file =
            |version: &Version, name: Option<&Path>, copy: usize| match (name, self.names[copy].as_deref()) {
                (Some(name), Some(other)) => name == other,
                (None, None) => false,
                _ => version.path().is_some() && version.path() == self.versions[copy].path(),
            };
        let (mut links, mut first) = (vec![None; names.len()], 0);
        for (at, version) in series.versions.iter().enumerate() {
            let holds_it =
                |slot: &usize| self.slots[*slot].iter().any(|&copy| is_same_file(version, names[at].as_deref(), copy));
            links[at] = (first..self.slots.len()).rfind(holds_it);
            first = links[at].map_or(first, |slot| slot + 1);
        }
        if series.versions.len() == 1 || self.slots.is_empty() {
            return links;
        }
        let identities: Vec<String> = self.versions.iter().map(|version| version.schema.identity()).collect();
        for (at, version) in series.versions.iter().enumerate() {
            let first = links[..at].iter().flatten().last().map_or(0, |slot| slot + 1);
            let end = links[at..].iter().flatten().next().copied().unwrap_or(self.slots.len());
            if links[at].is_none() {
                let own = version.schema.identity();
                links[at] = (first..end).find(|&slot| self.slots[slot].iter().any(|&copy| identities[copy] == own));
            }
        }
        links
    }

    /// For each version, the earlier ones that `mode` compares it with, oldest first.
    pub fn baselines(&self, mode: Mode) -> Vec<Vec<usize>> {
        let mut baselines = vec![Vec::new(); self.versions.len()];
        let covered = |all: &[usize]| all[mode.covers(all.len())].to_vec();
        for (at, slot) in self.slots.iter().enumerate() {
            for (copy, &version) in slot.iter().enumerate() {
                for before in &self.slots[mode.covers(at)] {
                    // Messages may have been written with the version before both as it was, and as it is now.
                    let copies = &before[..before.partition_point(|&other| other < version)];
                    baselines[version].extend(if mode.transitive() {
                        copies
                    } else {
                        &copies[copies.len().saturating_sub(2)..]
                    });
                }
                baselines[version].extend(covered(&slot[..copy]));
            }
        }
        if let Some(last) = baselines.last_mut() {
            let others: Vec<usize> = covered(&self.replaced).into_iter().filter(|one| !last.contains(one)).collect();
            last.extend(others);
        }
        baselines
    }
}
