//! Field defaults: checked as Java checks them, and encoded once so that they decode like any value.

use std::collections::BTreeMap;

use jsonc_parser::ast::Value;

use super::{Field, FieldDefault, Kind, Misspelling, Schema, SchemaError, TypeId, misspelt, syntax::Node};
use crate::json::shortened;
use crate::limits;
use crate::logical::{Logical, decimal};
use crate::wire::{put_bytes, put_long, put_size};

/// Each default's JSON, by record and field position.
pub type Pending<'a> = BTreeMap<(TypeId, usize), Node<'a>>;

/// A wrong default does not stop a schema from loading. The first is noted, and each fails when it is needed.
pub fn encode_all(schema: &mut Schema, pending: &Pending) {
    let mut fuel = limits::SCHEMA_BYTES;
    for (&(record, position), &node) in pending {
        let field = &schema[record].fields()[position];
        let mut writer = Writer { schema, pending, out: Vec::new(), usable: true, misspelt: None, fuel };
        let fits = writer.field(field.ty, node, 0).is_some();
        let Writer { out, usable, misspelt, .. } = writer;
        fuel = writer.fuel;
        let fault = (!fits && schema.bad_default.is_none()).then(|| complaint(schema, field, node, fuel));
        let usable = fits && usable && misspelt.as_ref().is_none_or(|found| !found.is_certain);
        let default = FieldDefault { json: node.compact(), bytes: usable.then_some(out), misspelt };
        if let Kind::Record(fields) = &mut schema.types[record].kind {
            fields[position].default = Some(default);
        }
        schema.bad_default = schema.bad_default.take().or(fault);
    }
}

fn complaint(schema: &Schema, field: &Field, node: Node, fuel: usize) -> SchemaError {
    if fuel == 0 {
        let message = "the defaults expand past the limit of 16 MiB, or without end";
        return node.error(message, "end a recursive default with null or []");
    }
    let (json, wanted, ty) = (shortened(&node.compact(), 40), schema.describe(field.ty), &schema[field.ty]);
    let number = match ty.meaning() {
        Some(Logical::Decimal { precision, scale }) => decimal::parse(&json, precision, scale),
        _ => None,
    };
    let help = match (&ty.kind, number) {
        (_, Some(bytes)) => format!("a decimal's default is its bytes: write {}", misspelt::spelled(ty, &bytes)),
        _ if json != "null" => format!("give a default of type {wanted}, or remove it"),
        (Kind::Union(_), _) => r#"add "null" as the union's first branch"#.to_owned(),
        _ => {
            let ty = field.type_span.text();
            let ty = if ty.len() > 80 || ty.contains('\n') { "..." } else { ty };
            format!(r#"to allow null, use a nullable union: "type": ["null", {ty}], "default": null"#)
        }
    };
    node.error(format!("the default of {} is {json}, but its type is {wanted}", field.name), help)
}

struct Writer<'a> {
    schema: &'a Schema,
    pending: &'a Pending<'a>,
    out: Vec<u8>,
    usable: bool,
    misspelt: Option<Box<Misspelling>>,
    /// Defaults fill in other defaults, so a short schema can describe an enormous value.
    fuel: usize,
}

impl Writer<'_> {
    /// Directly on a float or double field, Java also takes a number in quotes, such as "NaN".
    fn field(&mut self, id: TypeId, node: Node, depth: usize) -> Option<()> {
        match (&self.schema[id].kind, node.text()) {
            (Kind::Float, Some(text)) => self.out.extend(text.trim().parse::<f32>().ok()?.to_le_bytes()),
            (Kind::Double, Some(text)) => self.out.extend(text.trim().parse::<f64>().ok()?.to_le_bytes()),
            _ => self.value(id, node, depth)?,
        }
        Some(())
    }

    fn spend(&mut self, amount: usize) -> Option<()> {
        self.fuel = self.fuel.saturating_sub(amount);
        (self.fuel > 0).then_some(())
    }

    fn value(&mut self, id: TypeId, node: Node, depth: usize) -> Option<()> {
        self.spend(if depth > limits::VALUE_DEPTH { usize::MAX } else { 1 + node.text().map_or(0, str::len) })?;
        let latin1 = || Some(node.text()?.chars().map(|code| u8::try_from(code).unwrap_or(b'?')).collect::<Vec<_>>());
        match &self.schema[id].kind {
            Kind::Null => matches!(node.value, Value::NullKeyword(_)).then_some(())?,
            Kind::Boolean => self.out.push(node.value.as_boolean_lit()?.value.into()),
            Kind::Int => put_long(&mut self.out, node.number::<i32>()?.into()),
            Kind::Long => put_long(&mut self.out, node.number()?),
            Kind::Float => self.out.extend((node.number::<f64>()? as f32).to_le_bytes()),
            Kind::Double => self.out.extend(node.number::<f64>()?.to_le_bytes()),
            Kind::String => put_bytes(&mut self.out, node.text()?.as_bytes()),
            Kind::Bytes => {
                let bytes = latin1()?;
                self.note_spelling(id, node, &bytes);
                put_bytes(&mut self.out, &bytes);
            }
            &Kind::Fixed(size) => {
                let mut bytes = latin1()?;
                self.spend(size)?;
                bytes.resize(size, 0);
                self.note_spelling(id, node, &bytes);
                self.out.extend(bytes);
            }
            Kind::Enum(choices) => {
                let wanted = node.text()?;
                let index = choices.symbols.iter().position(|symbol| symbol == wanted);
                self.usable &= index.is_some();
                put_size(&mut self.out, index.unwrap_or(0));
            }
            &Kind::Array(items) => {
                for item in node.items()? {
                    put_size(&mut self.out, 1);
                    self.value(items, item, depth + 1)?;
                }
                put_size(&mut self.out, 0);
            }
            &Kind::Map(values) => {
                node.is_object().then_some(())?;
                for (key, value) in node.members() {
                    self.spend(key.len())?;
                    put_size(&mut self.out, 1);
                    put_bytes(&mut self.out, key.as_bytes());
                    self.value(values, value, depth + 1)?;
                }
                put_size(&mut self.out, 0);
            }
            Kind::Record(fields) => {
                node.is_object().then_some(())?;
                for (position, field) in fields.iter().enumerate() {
                    match node.get(&field.name) {
                        Some(value) => self.value(field.ty, value, depth + 1)?,
                        None => self.field(field.ty, *self.pending.get(&(id, position))?, depth + 1)?,
                    }
                }
            }
            Kind::Union(branches) => self.first_fit(branches, node, depth)?,
        }
        Some(())
    }

    fn note_spelling(&mut self, id: TypeId, node: Node, bytes: &[u8]) {
        if self.misspelt.as_ref().is_none_or(|found| !found.is_certain) {
            self.misspelt = Misspelling::find(&self.schema[id], node, bytes).map(Box::new).or(self.misspelt.take());
        }
    }

    fn first_fit(&mut self, branches: &[TypeId], node: Node, depth: usize) -> Option<()> {
        let (start, usable, misspelt) = (self.out.len(), self.usable, self.misspelt.clone());
        let mut fits_loosely = false;
        for (index, &branch) in branches.iter().enumerate() {
            self.usable = true;
            put_size(&mut self.out, index);
            let fits = self.value(branch, node, depth).is_some();
            if fits && self.usable {
                self.usable = usable;
                return Some(());
            }
            fits_loosely |= fits;
            self.out.truncate(start);
            self.misspelt.clone_from(&misspelt);
        }
        self.usable = false;
        fits_loosely.then_some(())
    }
}
