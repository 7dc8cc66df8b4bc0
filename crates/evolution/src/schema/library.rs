//! Where to find the named types that a schema uses and does not define.

use std::sync::Arc;

use foldhash::HashMap;

use super::declare::{self, Declarations};
use super::syntax::{self, Node};
use super::{Attributes, Schema, SchemaError, Source, Span, split};

/// Whoever knows which source defines a named type.
pub trait Homes {
    /// `user` is the source that asks for it.
    fn home_of(&self, name: &str, user: &Arc<Source>) -> Result<Option<Arc<Source>>, SchemaError>;

    /// What to say about a name with no home: the names that have one, and how to get at more.
    fn advice(&self) -> (Vec<&str>, &'static str);
}

/// The full names that a source defines, each with the least offer that has it.
pub fn declared_names(source: &Arc<Source>) -> Result<Vec<(String, Offer)>, SchemaError> {
    let (tree, mut found) = (syntax::tree(source)?, [Declarations::default(), Declarations::default()]);
    let [top_level, all] = &mut found;
    declare::collect(Node { value: &tree, source }, "", false, top_level);
    declare::collect(Node { value: &tree, source }, "", true, all);
    let offer = |name: &String| if top_level.contains_key(name) { Offer::TopLevel } else { Offer::All };
    Ok(all.keys().map(|name| (name.clone(), offer(name))).collect())
}

/// Sources are added best first, and the first to define a name is its home.
#[derive(Default)]
pub struct Library {
    homes: HashMap<String, Home>,
    /// Sources that are not JSON, each with its rank. They matter only to a name that they may have defined.
    broken: Vec<(usize, SchemaError)>,
    rank: usize,
}

struct Home {
    span: Span,
    rank: usize,
    outline: Attributes,
    /// An equally good source defines the name differently.
    rival: Option<Span>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Offer {
    /// Only a source's own type, or each one that it lists.
    TopLevel,
    All,
}

impl Library {
    /// Adds sources that are equally good, so they must agree about any name that is used.
    pub fn add(&mut self, sources: &[Arc<Source>], offer: Offer) {
        self.rank += 1;
        for source in sources {
            let tree = match syntax::tree(source) {
                Ok(tree) => tree,
                Err(error) => {
                    self.broken.push((self.rank, error));
                    continue;
                }
            };
            let (top, mut found) = (Node { value: &tree, source }, Declarations::default());
            declare::collect(top, "", offer == Offer::All, &mut found);
            for (name, definitions) in found {
                for (node, _) in definitions {
                    self.define(&name, node);
                }
            }
        }
    }

    fn define(&mut self, name: &str, node: Node) {
        let (span, rank, outline) = (node.span(), self.rank, declare::outline(node));
        match self.homes.get_mut(name) {
            Some(home) if home.rank == rank && home.outline != outline => home.rival = Some(span),
            Some(_) => {}
            None => drop(self.homes.insert(name.to_owned(), Home { span, rank, outline, rival: None })),
        }
    }

    /// The homes that a schema's types have, with each source passed through `replace`.
    pub(crate) fn of(schema: &Schema, replace: impl Fn(&Arc<Source>) -> Arc<Source>) -> Library {
        let home = |span: &Span| {
            let span = Span::start_of(&replace(&span.source));
            Home { span, rank: 0, outline: Attributes::new(), rival: None }
        };
        let named = schema.types.iter().filter(|ty| ty.name.is_some());
        Library { homes: named.map(|ty| (ty.tag().to_owned(), home(&ty.span))).collect(), ..Library::default() }
    }
}

impl Homes for Library {
    fn home_of(&self, name: &str, _: &Arc<Source>) -> Result<Option<Arc<Source>>, SchemaError> {
        let home = self.homes.get(name);
        let may_define = |(rank, error): &&(usize, SchemaError)| {
            home.is_none_or(|home| *rank <= home.rank) && error.span.source.text.contains(split(name).1)
        };
        if let Some((_, error)) = self.broken.iter().find(may_define) {
            return Err(error.clone());
        }
        match home {
            Some(Home { span, rival: Some(rival), .. }) => Err(declare::redefined(name, span, rival)),
            _ => Ok(home.map(|home| home.span.source.clone())),
        }
    }

    fn advice(&self) -> (Vec<&str>, &'static str) {
        (self.homes.keys().map(String::as_str).collect(), "A type from another file needs --include")
    }
}
