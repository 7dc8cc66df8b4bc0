//! Edits to a schema's text that may mend a break. They keep the author's layout.

use foldhash::HashSet;

use crate::json::{quoted, shortened};
use crate::logical::Logical;
use crate::plan::{Plan, Step};
use crate::schema::syntax::{self, Node};
use crate::schema::{Field, Kind, Schema, Source, Span, Style, Type, TypeId};

/// Replace `span`, which may be empty, with `text`.
#[derive(Clone, Debug)]
pub struct Edit {
    pub span: Span,
    pub text: String,
    pub description: String,
}

impl Edit {
    /// The whole text of the edited source.
    pub fn apply(&self) -> String {
        let mut text = self.span.source.text.clone();
        text.replace_range(self.span.range.clone(), &self.text);
        text
    }
}

/// Adds `items` to the JSON list at `span`, or to the list under `key` in the object there.
/// A `key` that the object lacks is added with the value `fresh`.
fn append(span: &Span, key: Option<(&str, &str)>, items: &str, description: String) -> Option<Edit> {
    let source = Source::new("", span.text());
    let tree = syntax::tree(&source).ok()?;
    let top = Node { value: &tree, source: &source };
    let (last, text) = match key {
        Some((key, fresh)) if top.get(key).is_none() => (top.members().last()?.1, format!("\"{key}\": {fresh}")),
        _ => {
            let list = key.map_or(Some(top), |(key, _)| top.get(key))?;
            let Some(last) = list.items()?.last() else {
                let inside = span.range.start + list.span().range.start + 1;
                let span = Span { range: inside..inside, ..span.clone() };
                return Some(Edit { span, text: items.into(), description });
            };
            (last, items.to_owned())
        }
    };
    let end = span.range.start + last.span().range.end;
    Some(Edit { span: Span { range: end..end, ..span.clone() }, text: format!(", {text}"), description })
}

pub fn add_alias(owner: &Span, name: &str, alias: &str) -> Option<Edit> {
    let list = format!("[{}]", quoted(alias));
    append(owner, Some(("aliases", &list)), &quoted(alias), format!("Add \"aliases\": {list} to {name}."))
}

pub fn add_type_alias(read: &Type, written: &Type) -> Option<Edit> {
    // A bare alias would be taken to be in the reader's namespace.
    let outside = read.tag().contains('.') && !written.tag().contains('.');
    add_alias(&read.span, read.tag(), &format!("{}{}", if outside { "." } else { "" }, written.tag()))
}

/// `former` is the default that the field had in an earlier version.
pub fn add_default(schema: &Schema, field: &Field, former: Option<&str>) -> Option<Edit> {
    let value = former.map(String::from).or_else(|| neutral(schema, field.ty, &mut 1_000))?;
    let (shown, name) = (shortened(&value, 80), &field.name);
    let description = format!("Add \"default\": {shown} to {name}, or another value that suits old messages.");
    append(&field.span, Some(("default", &value)), "", description)
}

/// The one default that every client can use.
pub fn make_nullable(schema: &Schema, field: &Field) -> Option<Edit> {
    if matches!(schema[field.ty].kind, Kind::Union(_) | Kind::Null) {
        return None;
    }
    let description = format!("Make {} nullable, with null as its first branch and as its default.", field.name);
    let (ty, default) = (&field.type_span, append(&field.span, Some(("default", "null")), "", description)?);
    let between = ty.source.text.get(ty.range.end..default.span.range.start)?;
    let text = format!("[\"null\", {}]{between}{}", ty.text(), default.text);
    Some(Edit { span: Span { range: ty.range.start..default.span.range.end, ..ty.clone() }, text, ..default })
}

pub fn add_symbols(read: &Type, symbols: &[&str]) -> Option<Edit> {
    let Kind::Enum(choices) = &read.kind else { return None };
    let items = symbols.iter().map(|symbol| quoted(symbol)).collect::<Vec<_>>().join(", ");
    let description = format!("Add {} to the symbols of {}.", shortened(&items, 200), read.tag());
    append(&choices.symbols_span, None, &items, description)
}

/// Where the object at `span` has the value of `key`.
pub fn member(span: &Span, key: &str) -> Option<Span> {
    let source = Source::new("", span.text());
    let inner = Node { value: &syntax::tree(&source).ok()?, source: &source }.get(key)?.span().range;
    Some(Span { range: span.range.start + inner.start..span.range.start + inner.end, ..span.clone() })
}

/// The full names that each side defines.
pub struct Names<'a> {
    written: HashSet<&'a str>,
    read: HashSet<&'a str>,
}

impl<'a> Names<'a> {
    pub fn of(plan: &'a Plan) -> Self {
        Names { written: plan.writer.type_names().collect(), read: plan.reader.type_names().collect() }
    }
}

/// Ways to make the reader's type, spelled at `used_at`, take the written one too.
pub fn add_branch(plan: &Plan, step: &Step, used_at: &Span, names: &Names) -> Vec<Edit> {
    let (written, read) = (plan.ty(step.from), plan.ty(step.to));
    // No namespace is spelled like this, so every name comes out in full.
    let Some(branch) = plan.writer.print_type(step.from.id, "?", Style::default(), &names.read) else {
        return Vec::new();
    };
    if !matches!(read.kind, Kind::Union(_)) {
        let span = if read.name.is_some() { used_at } else { &read.span };
        let is_null = matches!(written.kind, Kind::Null);
        let text =
            if is_null { format!("[{branch}, {}]", span.text()) } else { format!("[{}, {branch}]", span.text()) };
        let description = format!("Make the type a union with {} again.", shortened(&branch, 80));
        return vec![Edit { span: span.clone(), text, description }];
    }
    let is_newcomer =
        |ty: &&Type| ty.name.is_some() && ty.kind.word() == written.kind.word() && !names.written.contains(ty.tag());
    let renamed = read.branches().iter().map(|&id| &plan.reader[id]).find(is_newcomer);
    let alias = renamed.and_then(|renamed| add_type_alias(renamed, written));
    let description = format!("Add the branch {} to the union.", shortened(&branch, 80));
    alias.into_iter().chain(append(&read.span, None, &branch, description)).collect()
}

/// The emptiest default of a type, as JSON.
fn neutral(schema: &Schema, id: TypeId, fuel: &mut usize) -> Option<String> {
    *fuel = fuel.checked_sub(1)?;
    Some(match &schema[id].kind {
        Kind::Null => "null".into(),
        Kind::Boolean => "false".into(),
        Kind::Int | Kind::Long => "0".into(),
        Kind::Float | Kind::Double => "0.0".into(),
        Kind::Bytes if matches!(schema[id].meaning(), Some(Logical::Decimal { .. })) => quoted("\0"),
        Kind::Bytes if schema[id].logical == Some(Logical::BigDecimal) => quoted("\u{2}\0\0"),
        Kind::String if schema[id].logical.is_some() => quoted(&uuid::Uuid::nil().to_string()),
        Kind::Bytes | Kind::String => quoted(""),
        Kind::Fixed(size) => {
            *fuel = fuel.checked_sub(*size)?;
            quoted(&"\0".repeat(*size))
        }
        Kind::Array(_) => "[]".into(),
        Kind::Map(_) => "{}".into(),
        Kind::Enum(choices) => quoted(choices.symbols.get(choices.default.unwrap_or(0))?),
        // Older clients take a union's default only from its first branch.
        Kind::Union(branches) => neutral(schema, *branches.first()?, fuel)?,
        Kind::Record(fields) => {
            let member = |field: &Field| Some(format!("{}: {}", quoted(&field.name), neutral(schema, field.ty, fuel)?));
            format!("{{{}}}", fields.iter().map(member).collect::<Option<Vec<_>>>()?.join(", "))
        }
    })
}
