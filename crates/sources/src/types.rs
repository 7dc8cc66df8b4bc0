//! Each file's own named types: from its own tree, the nearest definition first.

use std::collections::{BTreeMap, HashMap, VecDeque, hash_map::Entry};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Result;
use evolution::{Library, Schema, Source, schema::Offer};

use crate::order::is_version_folder;
use crate::tree::{Depth, File, Tree};

pub struct Types {
    pub includes: Vec<PathBuf>,
    /// The folders of the versions that are being compared.
    pub peers: Vec<PathBuf>,
    shelves: HashMap<(Tree, PathBuf), Shelf>,
}

/// What the files of one folder can use. Farther files are read only when a type is missing.
struct Shelf {
    library: Library,
    farther: VecDeque<(Vec<File>, Offer)>,
}

impl Types {
    pub fn new(includes: Vec<PathBuf>) -> Types {
        Types { includes, peers: Vec::new(), shelves: HashMap::new() }
    }

    pub fn load(&mut self, tree: &Tree, file: &File, source: &Arc<Source>) -> Result<Arc<Schema>> {
        if let Ok(schema) = Schema::load(source, &Library::default()) {
            return Ok(schema);
        }
        let shelf = match self.shelves.entry((tree.clone(), file.absolute_folder().to_owned())) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(new) => {
                let farther = nearest_first(tree, file, &self.includes, &self.peers)?;
                new.insert(Shelf { library: Library::default(), farther })
            }
        };
        loop {
            let error = match Schema::load(source, &shelf.library) {
                Ok(schema) => return Ok(schema),
                Err(error) => error,
            };
            let (files, offer) = shelf.farther.pop_front().ok_or(error)?;
            let mut sources = Vec::new();
            for (file, source) in files.iter().zip(tree.read(&files)?) {
                match file.is_idl() {
                    true => sources.extend(tree.compile(file, &source, &self.includes)?.sources),
                    false => sources.push(source),
                }
            }
            shelf.library.add(&sources, offer);
        }
    }
}

/// Files that nobody included offer only their top-level types. What another version spells out in its fields is
/// that version's own copy.
fn nearest_first(
    tree: &Tree,
    file: &File,
    includes: &[PathBuf],
    peers: &[PathBuf],
) -> Result<VecDeque<(Vec<File>, Offer)>> {
    let folder = file.absolute_folder();
    let mut included = BTreeMap::new();
    for path in includes {
        let mirrors = peers.iter().filter(|_| *tree == Tree::Disk).filter_map(|peer| mirrored(path, peer, folder));
        for path in [path.clone()].into_iter().chain(mirrors) {
            for one in tree.find(&path, Depth::All)?.files {
                included.entry(one.absolute.clone()).or_insert(one);
            }
        }
    }
    let (beside, mut others): (Vec<File>, Vec<File>) =
        included.into_values().partition(|one| one.absolute_folder() == folder);
    let mut ranks =
        VecDeque::from([(beside, Offer::All), (tree.list(file.folder(), Depth::None)?.files, Offer::TopLevel)]);
    if folder.components().next_back().is_some_and(is_version_folder) {
        ranks.push_back((tree.list(file.folder(), Depth::All)?.files, Offer::TopLevel));
    }
    let nearness = |one: &File| shared(one.absolute_folder(), folder).components().count();
    others.sort_by_key(nearness);
    ranks.extend(others.chunk_by(|a, b| nearness(a) == nearness(b)).rev().map(|equals| (equals.to_vec(), Offer::All)));
    // IDL comes last, since the .avsc files beside it are often made from it.
    let only = |is_idl: bool| {
        ranks.iter().map(move |(files, offer)| {
            (Vec::from_iter(files.iter().filter(|one| one.is_idl() == is_idl).cloned()), *offer)
        })
    };
    Ok(only(false).chain(only(true)).filter(|(files, _)| !files.is_empty()).collect())
}

/// With `--include new/types`, a version in `old/` must take `old/types`, or an edit there would go unseen.
fn mirrored(include: &Path, peer: &Path, folder: &Path) -> Option<PathBuf> {
    let common = shared(peer, folder);
    let top_of = |path: &Path| Some(common.join(path.strip_prefix(&common).ok()?.iter().next()?));
    let mirror = top_of(folder)?.join(include.canonicalize().ok()?.strip_prefix(top_of(peer)?).ok()?);
    mirror.exists().then_some(mirror)
}

fn shared(a: &Path, b: &Path) -> PathBuf {
    a.iter().zip(b).take_while(|(a, b)| a == b).map(|(part, _)| part).collect()
}
