//! Which schema of the baseline each one of today was, and which version it follows.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use evolution::SchemaError;

use super::Loaded;
use super::unit::{Unit, history_of};
use crate::order::version_number;

pub struct Pair<'a> {
    pub new: &'a Unit,
    pub old: Option<&'a Unit>,
    /// Why its file did not load at the baseline.
    pub old_fault: Option<&'a SchemaError>,
    /// The position of the version before it, in a folder of versions.
    pub previous: Option<usize>,
}

/// Each schema that loads today, and those of the baseline that are gone.
pub fn pair<'a>(new: &'a [Loaded], old: &'a [Loaded]) -> (Vec<Pair<'a>>, Vec<&'a Unit>) {
    let before: HashMap<&String, _> = old.iter().map(|(file, units)| (file, units)).collect();
    let mut pairs: Vec<Pair> = Vec::new();
    // Each folder's versions so far, with the position of each file's first pair.
    let mut histories: HashMap<&Path, Vec<(usize, &[Unit])>> = HashMap::new();
    for (file, units) in new {
        let Ok(units) = units else { continue };
        let (start, old_units) = (pairs.len(), before.get(file).copied());
        let mut versions = history_of(file).map(|folder| histories.entry(folder).or_default());
        for new in units {
            let previous = versions
                .iter()
                .flat_map(|versions| versions.iter().rev())
                .find_map(|(start, earlier)| Some(start + earlier.element_offset(new.counterpart(units, earlier)?)?));
            let old = old_units.and_then(|earlier| new.counterpart(units, earlier.as_ref().ok()?));
            pairs.push(Pair { new, old, old_fault: old_units.and_then(|earlier| earlier.as_ref().err()), previous });
        }
        if let Some(versions) = &mut versions {
            versions.push((start, units));
        }
    }

    // A file that does not load may well hold all that it did.
    let spoilt: HashSet<&String> = new.iter().filter(|(_, units)| units.is_err()).map(|(file, _)| file).collect();
    let mut gone: Vec<&Unit> = old.iter().flat_map(|(_, units)| units).flatten().collect();
    gone.retain(|unit| !spoilt.contains(&unit.file));
    for clue in CLUES {
        leave_out_paired(&mut gone, &pairs);
        follow_moves(&mut pairs, &gone, clue);
    }
    leave_out_paired(&mut gone, &pairs);
    (pairs, gone)
}

/// What shows that a new file is one that is gone, the surest first. Many files can have one type, as versions do.
const CLUES: [fn(&Unit) -> Vec<String>; 3] = [
    |unit| {
        unit.type_names().map(|name| format!("{name} {}", unit.file.rsplit('/').next().unwrap_or_default())).collect()
    },
    |unit| unit.type_names().cloned().collect(),
    |unit| vec![unit.subject.clone()],
];

fn leave_out_paired(gone: &mut Vec<&Unit>, pairs: &[Pair]) {
    let paired: HashSet<*const Unit> = pairs.iter().filter_map(|pair| pair.old).map(std::ptr::from_ref).collect();
    gone.retain(|unit| !paired.contains(&std::ptr::from_ref(*unit)));
}

fn follow_moves<'a>(pairs: &mut [Pair<'a>], gone: &[&'a Unit], clue: fn(&Unit) -> Vec<String>) {
    let mut by_clue: HashMap<String, Vec<&Unit>> = HashMap::new();
    for &unit in gone {
        if let Some(own) = clue(unit).into_iter().next() {
            by_clue.entry(own).or_default().push(unit);
        }
    }
    for at in 0..pairs.len() {
        let Pair { new, old: None, previous, .. } = pairs[at] else { continue };
        // To retire v1 while adding v3 is no move, if v2 stays.
        let is_retired = |old: &Unit| {
            let number = |unit: &Unit| version_number(unit.file.as_ref());
            old.history() == new.history() && previous.is_some_and(|at| number(old) < number(pairs[at].new))
        };
        let likeness = |old: &&Unit| {
            let same_ending = old.file.rsplit('/').zip(new.file.rsplit('/')).take_while(|(a, b)| a == b).count();
            let same_folder = Path::new(&old.file).parent() == Path::new(&new.file).parent();
            (same_ending, old.subject == new.subject, old.schema.source.text == new.schema.source.text, same_folder)
        };
        let best = |clue| by_clue.get(clue)?.iter().copied().filter(|old| !is_retired(old)).max_by_key(likeness);
        pairs[at].old = clue(new).iter().find_map(best);
    }
}
