//! Finding a named type in a snapshot, the nearest definition first.

use std::cell::RefCell;
use std::path::Path;
use std::rc::Rc;
use std::sync::Arc;

use evolution::schema::{Homes, Offer};
use evolution::{Library, Schema, SchemaError, Source};

use super::snapshot::Snapshot;
use crate::idl::{Idl, is_idl};
use crate::order::version_number;

/// When a shared type is deleted, every user of it would search all the names for a like one.
const MOST_TO_SUGGEST_FROM: usize = 1_000;

/// A schema, and the other files that it takes types from.
pub fn load(snapshot: &Snapshot, path: &str, source: &Arc<Source>) -> Result<(Arc<Schema>, Vec<String>), SchemaError> {
    let lookup = Lookup { snapshot, found: vec![Home { source: source.clone(), path, idl: None }].into() };
    let schema = Schema::load(source, &lookup)?;
    let mut files: Vec<String> = lookup.found.take()[1..].iter().map(|home| home.path.to_owned()).collect();
    files.sort();
    files.dedup();
    Ok((schema, files))
}

struct Lookup<'a> {
    snapshot: &'a Snapshot<'a>,
    /// Each source so far, since what it asks for in turn is looked up from its own place.
    found: RefCell<Vec<Home<'a>>>,
}

#[derive(Clone)]
struct Home<'a> {
    source: Arc<Source>,
    path: &'a str,
    /// A type from IDL gets the types that it uses from its own imports.
    idl: Option<Rc<Idl>>,
}

impl Homes for Lookup<'_> {
    fn home_of(&self, name: &str, user: &Arc<Source>) -> Result<Option<Arc<Source>>, SchemaError> {
        let asking = self.found.borrow().iter().find(|home| Arc::ptr_eq(&home.source, user)).cloned();
        let Some(asking) = asking else { return Ok(None) };
        let home = match &asking.idl {
            Some(idl) => idl.library.home_of(name, user)?.map(|source| Home { source, ..asking.clone() }),
            None => self.choose(name, asking.path)?,
        };
        self.found.borrow_mut().extend(home.clone());
        Ok(home.map(|home| home.source))
    }

    fn advice(&self) -> (Vec<&str>, &'static str) {
        let holders = self.snapshot.holders();
        let names = if holders.len() > MOST_TO_SUGGEST_FROM {
            Vec::new()
        } else {
            holders.keys().map(String::as_str).collect()
        };
        (names, "A type from a file that git ignores, or from a submodule, needs --include")
    }
}

impl<'a> Lookup<'a> {
    /// Equally near definitions must agree.
    fn choose(&self, name: &str, user: &str) -> Result<Option<Home<'a>>, SchemaError> {
        let mut homes = Vec::new();
        for path in self.nearest(name, user) {
            let Some(source) = self.snapshot.source(path).transpose()? else { continue };
            if is_idl(path.as_ref()) {
                let idl = Rc::new(self.snapshot.compile(path, &source)?);
                homes.extend(idl.library.home_of(name, &source)?.map(|source| Home { source, path, idl: Some(idl) }));
            } else {
                homes.push(Home { source, path, idl: None });
            }
        }
        if let [first, _, ..] = &homes[..] {
            let mut library = Library::default();
            library.add(&Vec::from_iter(homes.iter().map(|home| home.source.clone())), Offer::All);
            library.home_of(name, &first.source)?;
        }
        match homes.into_iter().next() {
            // A name that is not in its user's namespace is asked for again, with none.
            None if !name.contains('.') || !self.snapshot.holders().contains_key(short(name)) => {
                self.snapshot.spoilt_home(name).map_or(Ok(None), |fault| Err(fault.clone()))
            }
            home => Ok(home),
        }
    }

    /// The best definitions in the innermost folder around `user` that has any: a file's own type before one in its
    /// fields, JSON before the IDL that it may be made from, and then the fewest folders down.
    fn nearest(&self, name: &str, user: &str) -> Vec<&'a str> {
        let Some(holders) = self.snapshot.holders().get(name) else { return Vec::new() };
        let rank = |path: &'a String| {
            let (_, offer) = self.snapshot.declared(path).iter().find(|(declared, _)| declared == name)?;
            // What a version spells out in its fields is its own copy.
            let lends = *offer == Offer::TopLevel || version_number(path.as_ref()).is_none();
            lends.then(|| ((*offer, is_idl(path.as_ref()), path.matches('/').count()), path.as_str()))
        };
        let ends = user.rmatch_indices('/').map(|(slash, _)| slash + 1).chain([0]);
        for folder in ends.map(|end| &user[..end]) {
            let inside = holders.range(folder.to_owned()..).take_while(|path| path.starts_with(folder));
            let mut ranked: Vec<_> = inside.filter_map(rank).collect();
            let versions: Vec<&Path> = ranked.iter().map(|(_, path)| Path::new(*path)).collect();
            ranked.retain(|(_, path)| !is_superseded(path.as_ref(), &versions));
            if let Some(best) = ranked.iter().map(|(rank, _)| *rank).min() {
                return ranked.into_iter().filter(|(rank, _)| *rank == best).map(|(_, path)| path).collect();
            }
        }
        Vec::new()
    }
}

fn short(name: &str) -> &str {
    name.rsplit('.').next().unwrap_or(name)
}

/// Of a history, only the latest version lends its type.
fn is_superseded(file: &Path, others: &[&Path]) -> bool {
    let Some(own) = version_number(file) else { return false };
    others.iter().any(|other| other.parent() == file.parent() && version_number(other).is_some_and(|its| its > own))
}
