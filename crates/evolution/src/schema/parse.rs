//! From JSON to types. It loads what Java's deserializer loads, and notes what a new schema may not have.

use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use jsonc_parser::ast::Value;
use typed_arena::Arena;

use super::declare::{self, Declarations};
use super::syntax::{self, Node};
use super::{Enum, Field, Homes, Kind, Library, Name, Schema, SchemaError, Source, Type, TypeId};
use super::{closest, defaults, foreign, split};
use crate::logical::{connect, declared};
use crate::{json::quoted, limits};

type Result<T> = std::result::Result<T, SchemaError>;

impl Schema {
    /// A new schema that stands alone.
    pub fn parse(name: &str, text: &str) -> Result<Arc<Schema>> {
        let schema = Schema::load(&Source::new(name, text), &Library::default())?;
        schema.check_as_new().map(|()| schema)
    }

    /// Loads whatever Java's deserializer would, taking the named types that `source` lacks from `library`.
    pub fn load(source: &Arc<Source>, library: &dyn Homes) -> Result<Arc<Schema>> {
        let tree = syntax::tree(source).map_err(|error| foreign::by_text(source).unwrap_or(error))?;
        let (top, sources) = (Node { value: &tree, source }, Arena::new());
        let trees = Arena::new();
        foreign::by_members(top).map_or(Ok(()), Err)?;
        let mut parser = Parser {
            types: Vec::new(),
            own: Declarations::default(),
            library,
            sources: &sources,
            trees: &trees,
            included: HashMap::default(),
            defined: HashMap::default(),
            defaults: defaults::Pending::new(),
            bad_name: None,
            depth: 0,
        };
        declare::collect(top, "", true, &mut parser.own);
        let root = parser.any(top, "")?;
        let mut schema =
            Schema { root, types: parser.types, source: source.clone(), bad_name: parser.bad_name, bad_default: None };
        defaults::encode_all(&mut schema, &parser.defaults);
        Ok(Arc::new(schema))
    }
}

struct Parser<'a> {
    types: Vec<Type>,
    own: Declarations<'a>,
    library: &'a dyn Homes,
    /// The library's sources and their JSON, each read when first needed, and what each declares.
    sources: &'a Arena<Arc<Source>>,
    trees: &'a Arena<Value<'a>>,
    included: HashMap<*const Source, Declarations<'a>>,
    defined: HashMap<String, (TypeId, Node<'a>)>,
    /// Defaults wait until every type is whole, since a type may contain itself.
    defaults: defaults::Pending<'a>,
    bad_name: Option<SchemaError>,
    depth: usize,
}

impl<'a> Parser<'a> {
    fn any(&mut self, node: Node<'a>, namespace: &str) -> Result<TypeId> {
        if let Some(branches) = node.items() {
            return self.union(node, branches, namespace);
        }
        let word_node = node.get("type").unwrap_or(node);
        let Some(word) = word_node.text() else { return Err(not_a_type(node)) };
        if let Some(kind) = Kind::primitive(word) {
            return Ok(self.add(node, kind, &["type"]));
        }
        if !node.is_object() || !(declare::is_named(word) || matches!(word, "array" | "map")) {
            return self.reference(word_node, word, namespace);
        }
        self.depth += 1;
        if self.depth > limits::SCHEMA_DEPTH {
            return Err(node.error(syntax::too_deep(), "flatten it"));
        }
        let id = match word {
            "array" => {
                let items = self.any(member(node, "items", r#""string""#)?, namespace)?;
                self.add(node, Kind::Array(items), &["type", "items"])
            }
            "map" => {
                let values = self.any(member(node, "values", r#""string""#)?, namespace)?;
                self.add(node, Kind::Map(values), &["type", "values"])
            }
            _ => self.definition(node, word, namespace)?,
        };
        self.depth -= 1;
        Ok(id)
    }

    fn add(&mut self, node: Node, kind: Kind, known: &[&str]) -> TypeId {
        let (logical, connect) = (declared::meaning(node, &kind), connect::meaning(node, &kind));
        let (logical, ignored) = logical.map_or_else(|why| (None, Some(why)), |logical| (logical, None));
        let (attributes, span) = (node.attributes(known), node.span());
        self.types.push(Type { kind, name: None, logical, ignored, connect, attributes, span });
        self.types.len() - 1
    }

    fn union(&mut self, node: Node, items: impl Iterator<Item = Node<'a>>, namespace: &str) -> Result<TypeId> {
        let (mut branches, mut tags) = (Vec::new(), HashSet::default());
        for item in items {
            if item.items().is_some() {
                return Err(item.error("a union cannot hold another union", "list all the branches in one union"));
            }
            let branch = self.any(item, namespace)?;
            let tag = self.types[branch].tag();
            if !tags.insert(tag.to_owned()) {
                let help = "remove one, or wrap each in a record of its own";
                return Err(item.error(format!("this union has two branches of type {tag}"), help));
            }
            branches.push(branch);
        }
        Ok(self.add(node, Kind::Union(branches), &[]))
    }

    fn reference(&mut self, node: Node, word: &str, namespace: &str) -> Result<TypeId> {
        let local = if word.contains('.') { word.to_owned() } else { declare::qualified(word, namespace) };
        for full in [local.as_str(), word] {
            if let Some(&(id, _)) = self.defined.get(full) {
                return Ok(id);
            }
            // Parsing every definition of the name proves that they agree.
            let definitions = self.definitions(full, node.source)?;
            let ids = definitions.iter().map(|(node, around)| self.any(*node, around)).collect::<Result<Vec<_>>>()?;
            if let Some(&id) = ids.first() {
                return Ok(id);
            }
        }
        let primitives = Kind::primitives().map(|kind| kind.word());
        let (elsewhere, advice) = self.library.advice();
        let known = primitives.into_iter().chain(self.own.keys().map(String::as_str)).chain(elsewhere);
        let help = match closest(word, known) {
            _ if declare::is_named(word) || matches!(word, "array" | "map") => {
                format!(r#"write it as an object of its own: "type": {{"type": "{word}", ...}}"#)
            }
            Some(meant) => format!("did you mean {}? {advice}", quoted(meant)),
            None => format!("define it. {advice}"),
        };
        Err(node.error(format!("unknown type {}", quoted(word)), help))
    }

    fn definitions(&mut self, full: &str, user: &Arc<Source>) -> Result<Vec<(Node<'a>, String)>> {
        if let Some(own) = self.own.get(full) {
            return Ok(own.clone());
        }
        let Some(source) = self.library.home_of(full, user)? else { return Ok(Vec::new()) };
        let declared = self.included.entry(Arc::as_ptr(&source)).or_default();
        if declared.is_empty() {
            let source = self.sources.alloc(source);
            declare::collect(Node { value: self.trees.alloc(syntax::tree(source)?), source }, "", true, declared);
        }
        Ok(declared.get(full).cloned().unwrap_or_default())
    }

    fn note_name(&mut self, name: &str, node: Node) {
        if self.bad_name.is_none() {
            self.bad_name = declare::name_fault(name, node);
        }
    }

    fn definition(&mut self, node: Node<'a>, word: &str, around: &str) -> Result<TypeId> {
        let full = declare::full_name(node, around)?;
        if Kind::primitive(&full).is_some() {
            return Err(node.error(format!("{full} is the name of a primitive type"), "choose another name"));
        }
        if let Some(&(id, first)) = self.defined.get(&full) {
            if std::ptr::eq(first.value, node.value) || declare::outline(first) == declare::outline(node) {
                return Ok(id);
            }
            return Err(declare::redefined(&full, &first.span(), &node.span()));
        }
        let (namespace, name_node) = (split(&full).0.to_owned(), node.get("name").unwrap_or(node));
        self.note_name(split(&full).1, name_node);
        for part in namespace.split('.').filter(|_| !namespace.is_empty()) {
            self.note_name(part, node.get("namespace").unwrap_or(name_node));
        }
        let mut aliases = Vec::new();
        for (alias, item) in strings(node.get("aliases"), "aliases")? {
            self.note_name(split(alias).1, item);
            aliases.push(declare::qualified(alias, &namespace));
        }
        let (kind, body) = match word {
            "enum" => (self.enumeration(node)?, "symbols"),
            "fixed" => (fixed(node)?, "size"),
            _ => (Kind::Record(Vec::new()), "fields"),
        };
        let id = self.add(node, kind, &["type", "name", "namespace", "aliases", body]);
        self.defined.insert(full.clone(), (id, node));
        self.types[id].name = Some(Name { full, aliases });
        if body == "fields" {
            self.types[id].kind = Kind::Record(self.fields(node, id, &namespace)?);
        }
        Ok(id)
    }

    fn fields(&mut self, record: Node<'a>, id: TypeId, namespace: &str) -> Result<Vec<Field>> {
        let example = r#"[{"name": "id", "type": "long"}]"#;
        let list = member(record, "fields", example)?;
        let items = list.items().ok_or_else(|| list.error("fields must be a list", format!("write {example}")))?;
        let (mut fields, mut names) = (Vec::with_capacity(items.len()), HashSet::default());
        for node in items {
            let name_node = member(node, "name", r#""id""#)?;
            let name =
                name_node.text().ok_or_else(|| name_node.error("a name must be a string", "put it in quotes"))?;
            self.note_name(name, name_node);
            if !names.insert(name) {
                return Err(name_node.error(format!("the field {name} appears twice"), "rename or remove one"));
            }
            let orders = ["ascending", "descending", "ignore"];
            let is_order = |text: &str| orders.contains(&text.to_lowercase().as_str());
            if let Some(order) = node.get("order").filter(|order| !order.text().is_some_and(is_order)) {
                return Err(order.error("unknown sort order", format!("use one of {}", orders.join(", "))));
            }
            let type_node = member(node, "type", r#""string""#)?;
            self.defaults.extend(node.get("default").map(|default| ((id, fields.len()), default)));
            fields.push(Field {
                name: name.to_owned(),
                ty: self.any(type_node, namespace)?,
                aliases: strings(node.get("aliases"), "aliases")?.iter().map(|(alias, _)| alias.to_string()).collect(),
                default: None,
                attributes: node.attributes(&["name", "type", "default", "aliases"]),
                span: node.span(),
                type_span: type_node.span(),
            });
        }
        Ok(fields)
    }

    fn enumeration(&mut self, node: Node) -> Result<Kind> {
        let list = member(node, "symbols", r#"["NEW", "PAID"]"#)?;
        let (mut symbols, mut seen) = (Vec::new(), HashSet::default());
        for (symbol, item) in strings(Some(list), "symbols")? {
            self.note_name(symbol, item);
            if !seen.insert(symbol) {
                return Err(item.error(format!("the symbol {symbol} appears twice"), "remove one"));
            }
            symbols.push(symbol.to_owned());
        }
        let default = node.get("default").and_then(|node| Some((node, node.text()?))).map(|(node, wanted)| {
            let unknown = || node.error("the enum's default is not one of its symbols", "add it to the symbols");
            symbols.iter().position(|symbol| symbol == wanted).ok_or_else(unknown)
        });
        Ok(Kind::Enum(Enum { default: default.transpose()?, symbols, symbols_span: list.span() }))
    }
}

fn fixed(node: Node) -> Result<Kind> {
    let size = member(node, "size", "16")?;
    let bytes = size.number::<i32>().and_then(|size| usize::try_from(size).ok());
    bytes.map(Kind::Fixed).ok_or_else(|| size.error("the size is not a count of bytes", "write a number such as 16"))
}

fn member<'a>(node: Node<'a>, key: &str, example: &str) -> Result<Node<'a>> {
    node.get(key).ok_or_else(|| node.error(format!("\"{key}\" is missing"), format!("add \"{key}\": {example}")))
}

fn strings<'a>(list: Option<Node<'a>>, key: &str) -> Result<Vec<(&'a str, Node<'a>)>> {
    let Some(list) = list else { return Ok(Vec::new()) };
    let wrong = |node: Node| node.error(format!("{key} must be a list of strings"), r#"write it as ["a", "b"]"#);
    list.items().ok_or_else(|| wrong(list))?.map(|item| Ok((item.text().ok_or_else(|| wrong(item))?, item))).collect()
}

fn not_a_type(node: Node) -> SchemaError {
    match node.get("type") {
        Some(inner) => inner.error("this \"type\" must be a type's name", "remove the object around it"),
        None if node.get("schema").is_some() => {
            node.error("this is a registry's answer, not a schema", "save the text of its \"schema\" member")
        }
        None if node.is_object() => node.error("\"type\" is missing", r#"add a member such as "type": "record""#),
        None => node.error(format!("{} is not a type", node.compact()), r#"type names are quoted: "null", "int""#),
    }
}
