//! Avro's resolution rules. Each pair of types is planned once, so recursion and reuse cost nothing extra.
//!
//! "Spec" marks a rule from <https://avro.apache.org/docs/1.12.0/specification/#schema-resolution>, and "Java" marks
//! where Apache Avro for Java departs from it or fills a gap. The registry runs Java's checker, so Java wins.

use std::{cell::OnceCell, mem::discriminant, rc::Rc, sync::Arc};

use foldhash::HashMap;

use super::{Action, Branch, Plan, Side, Step, StepId, Symbol, TypeRef};
use crate::logical::Misread;
use crate::schema::{Enum, Kind, Schema, Style, Type, TypeId};
use crate::tagging::{Tagging, tagging};
use crate::{Rule, Severity, json};

impl Plan {
    pub fn new(writer: &Arc<Schema>, reader: &Arc<Schema>) -> Plan {
        build(writer, reader, false)
    }

    /// For a writer that describes a file's columns. Each of its names has a made-up namespace in front, since two
    /// columns of one type may differ. No Java consumer says what such a value reads as, so where the reader has
    /// another unit or scale, Avro's JSON converts it.
    pub fn for_columns(writer: &Arc<Schema>, reader: &Arc<Schema>) -> Plan {
        build(writer, reader, true)
    }

    /// The plan that reads messages as they were written.
    pub fn identity(schema: &Arc<Schema>) -> Plan {
        Plan::new(schema, schema)
    }

    /// With no reader, the identity.
    pub fn toward(writer: &Arc<Schema>, reader: Option<&Arc<Schema>>) -> Plan {
        Plan::new(writer, reader.unwrap_or(writer))
    }
}

fn build(writer: &Arc<Schema>, reader: &Arc<Schema>, is_for_columns: bool) -> Plan {
    let alone = |schema: &Schema| schema.includes().is_empty();
    let same = Arc::ptr_eq(writer, reader)
        || writer.source.text == reader.source.text
            && (alone(writer) || writer.print(Style::default()) == reader.print(Style::default()));
    let from = TypeRef { side: Side::Writer, id: writer.root };
    let mut builder = Builder {
        writer,
        reader,
        is_for_columns,
        kinship: OnceCell::new(),
        pairs: Vec::new(),
        known: HashMap::default(),
        unions: HashMap::default(),
        choices: HashMap::default(),
    };
    builder.step(from, if same { from } else { TypeRef { side: Side::Reader, id: reader.root } });
    let mut steps = Vec::new();
    while let Some(&(from, to, names_aside)) = builder.pairs.get(steps.len()) {
        let (written, read) = (builder.ty(from), builder.ty(to));
        let action = builder.action(steps.len(), from, to, names_aside);
        let misread = Misread::between(written, read).filter(|_| !matches!(action, Action::Break { .. }));
        let agreed = read.logical.map(|read| written.logical.unwrap_or(read));
        let meaning = misread.map_or(agreed, |misread| misread.written);
        steps.push(Step { from, to, action, meaning, misread, broken: false });
    }
    mark_broken(&mut steps, builder.choices);
    Plan { writer: writer.clone(), reader: reader.clone(), steps, is_for_columns }
}

pub(super) struct Builder<'a> {
    pub writer: &'a Schema,
    pub reader: &'a Schema,
    is_for_columns: bool,
    /// Found out only where an alias is ambiguous.
    pub kinship: OnceCell<Kinship>,
    /// Pairs in the order of their steps. The flag asks to plan a pair as if its names matched.
    pairs: Vec<(TypeRef, TypeRef, bool)>,
    known: HashMap<(TypeRef, TypeRef), StepId>,
    unions: HashMap<TypeRef, Rc<UnionIndex<'a>>>,
    /// Steps for which several of the reader's branches qualify, best first.
    choices: HashMap<StepId, Vec<Branch>>,
}

/// How near the writer's whole schema is to the reader's.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kinship {
    Same,
    /// They differ only in docs and aliases, so Java's reader applies no alias.
    Equal,
    Different,
}

/// A union's branches by every name that they answer to, so that large unions plan in linear time.
struct UnionIndex<'a> {
    by_name: HashMap<&'a str, Vec<usize>>,
    tagging: Vec<Tagging>,
}

impl<'a> Builder<'a> {
    fn schema(&self, side: Side) -> &'a Schema {
        if side == Side::Writer { self.writer } else { self.reader }
    }

    pub fn ty(&self, ty: TypeRef) -> &'a Type {
        &self.schema(ty.side)[ty.id]
    }

    /// The full name that a written type goes by.
    pub fn name_of(&self, ty: TypeRef) -> &'a str {
        let tag = self.ty(ty).tag();
        let is_made_up = self.is_for_columns && ty.side == Side::Writer;
        tag.split_once('.').filter(|_| is_made_up).map_or(tag, |(_, own)| own)
    }

    pub fn step(&mut self, from: TypeRef, to: TypeRef) -> StepId {
        *self.known.entry((from, to)).or_insert_with(|| {
            self.pairs.push((from, to, false));
            self.pairs.len() - 1
        })
    }

    fn action(&mut self, id: StepId, from: TypeRef, to: TypeRef, names_aside: bool) -> Action {
        let (written, read) = (self.ty(from), self.ty(to));
        // Spec: records, enums and fixeds match by name.
        if !names_aside && discriminant(&written.kind) == discriminant(&read.kind) && !names_match(written, read) {
            self.pairs.push((from, to, true));
            return Action::Break { rule: Rule::NameMismatch, inner: self.pairs.len() - 1 };
        }
        match (&written.kind, &read.kind) {
            // Spec: each branch that the writer may have chosen is resolved on its own.
            (Kind::Union(branches), _) => {
                Action::Union(branches.iter().map(|&id| self.step(from.at(id), to)).collect())
            }
            (_, Kind::Union(branches)) => self.branch(id, from, to, branches),
            (Kind::Array(old), Kind::Array(new)) => Action::Array(self.step(from.at(*old), to.at(*new))),
            (Kind::Map(old), Kind::Map(new)) => Action::Map(self.step(from.at(*old), to.at(*new))),
            (Kind::Record(_), Kind::Record(_)) => Action::Record(self.record(from, to)),
            (Kind::Enum(old), Kind::Enum(new)) => Action::Enum(symbols(old, new)),
            (Kind::Fixed(old), Kind::Fixed(new)) if old == new => Action::Fixed(*old),
            (Kind::Fixed(_), Kind::Fixed(_)) => self.breaks(Rule::FixedSizeMismatch, from),
            (old, new) => primitive(old, new).unwrap_or_else(|| self.breaks(Rule::TypeMismatch, from)),
        }
    }

    fn breaks(&mut self, rule: Rule, from: TypeRef) -> Action {
        Action::Break { rule, inner: self.step(from, from) }
    }

    /// Spec: the reader's first branch that matches, be it by promotion. Java: the same type comes before any promotion.
    fn branch(&mut self, id: StepId, from: TypeRef, to: TypeRef, branches: &[TypeId]) -> Action {
        let (written, schema) = (self.ty(from), self.schema(to.side));
        let union = self.unions.entry(to).or_insert_with(|| Rc::new(UnionIndex::new(schema, branches))).clone();
        let (read, own_name) = (|index: usize| &schema[branches[index]], self.name_of(from));
        let names = [written.name.as_ref().map(|name| name.short()), Some(written.tag())];
        let mut fitting: Vec<usize> =
            names.iter().filter_map(|name| union.by_name.get((*name)?)).flatten().copied().collect();
        fitting.retain(|&index| {
            discriminant(&written.kind) == discriminant(&read(index).kind) && names_match(written, read(index))
        });
        fitting.sort_by_key(|&index| (read(index).tag() != own_name, !has_alias(read(index), written), index));
        fitting.dedup();
        if from.side == to.side {
            fitting.truncate(1);
        } else if fitting.is_empty() && written.name.is_none() {
            fitting.extend((0..branches.len()).find(|&index| can_promote(&written.kind, &read(index).kind)));
        }
        let plan_branch = |index: usize| {
            let is_null = matches!(read(index).kind, Kind::Null);
            let opening = if is_null { Vec::new() } else { json::key(b"{", read(index).tag()) };
            let step = self.step(from, to.at(branches[index]));
            Branch { step, opening: opening.into(), tagging: union.tagging[index] }
        };
        let candidates: Vec<Branch> = fitting.into_iter().map(plan_branch).collect();
        let Some(best) = candidates.first().cloned() else { return self.breaks(Rule::MissingUnionBranch, from) };
        if candidates.len() > 1 {
            self.choices.insert(id, candidates);
        }
        Action::Branch(best)
    }
}

impl<'a> UnionIndex<'a> {
    fn new(schema: &'a Schema, branches: &[TypeId]) -> Self {
        let mut by_name = HashMap::<_, Vec<_>>::default();
        for (index, ty) in branches.iter().map(|&id| &schema[id]).enumerate() {
            let aliases = ty.name.iter().flat_map(|name| &name.aliases).map(String::as_str);
            for name in aliases.chain([ty.name.as_ref().map_or(ty.tag(), |name| name.short())]) {
                by_name.entry(name).or_default().push(index);
            }
        }
        UnionIndex { by_name, tagging: tagging(schema, branches) }
    }
}

impl TypeRef {
    /// Another type of the same schema.
    pub fn at(self, id: TypeId) -> TypeRef {
        TypeRef { id, ..self }
    }
}

/// Spec: the same type, or one of its promotions.
fn primitive(written: &Kind, read: &Kind) -> Option<Action> {
    Some(match (written, read) {
        (Kind::Null, Kind::Null) => Action::Null,
        (Kind::Boolean, Kind::Boolean) => Action::Boolean,
        (Kind::Int, Kind::Int | Kind::Long) => Action::Int,
        (Kind::Int, Kind::Float) => Action::IntToFloat,
        (Kind::Int, Kind::Double) => Action::IntToDouble,
        (Kind::Long, Kind::Long) => Action::Long,
        (Kind::Long, Kind::Float) => Action::LongToFloat,
        (Kind::Long, Kind::Double) => Action::LongToDouble,
        (Kind::Float, Kind::Float) => Action::Float,
        (Kind::Float, Kind::Double) => Action::FloatToDouble,
        (Kind::Double, Kind::Double) => Action::Double,
        (Kind::Bytes | Kind::String, Kind::Bytes) => Action::Bytes,
        (Kind::Bytes | Kind::String, Kind::String) => Action::String,
        _ => return None,
    })
}

pub(crate) fn can_promote(written: &Kind, read: &Kind) -> bool {
    primitive(written, read).is_some()
}

/// Spec: namespaces do not count, and only the reader's aliases do.
fn names_match(written: &Type, read: &Type) -> bool {
    written.name.as_ref().map(|name| name.short()) == read.name.as_ref().map(|name| name.short())
        || has_alias(read, written)
}

pub(crate) fn has_alias(read: &Type, written: &Type) -> bool {
    read.name.iter().flat_map(|name| &name.aliases).any(|alias| alias == written.tag())
}

/// Spec: a symbol that the reader lacks becomes its enum's default, and with no default an error.
fn symbols(written: &Enum, read: &Enum) -> Vec<Option<Symbol>> {
    let positions: HashMap<&String, usize> = read.symbols.iter().zip(0..).collect();
    let resolve = |symbol| {
        let own = positions.get(symbol).copied();
        let index = own.or(read.default)?;
        Some(Symbol { name: read.symbols[index].clone(), folded: own.is_none() })
    };
    written.symbols.iter().map(resolve).collect()
}

/// Spreads each break outwards. Java: a step with a choice of branches breaks only if all of them do.
fn mark_broken(steps: &mut [Step], choices: HashMap<StepId, Vec<Branch>>) {
    let breaks_itself = |step: &Step| step.faults().iter().any(|(rule, _)| rule.severity() == Severity::Break);
    let mut pending: Vec<StepId> = (0..steps.len()).filter(|&id| breaks_itself(&steps[id])).collect();
    if pending.is_empty() {
        return;
    }
    let (mut parents, mut lives) = (vec![Vec::new(); steps.len()], vec![1_usize; steps.len()]);
    for (id, step) in steps.iter().enumerate() {
        let mut children = step.action.children();
        if let Some(branches) = choices.get(&id) {
            lives[id] = branches.len();
            children = branches.iter().map(|branch| (0, branch.step)).collect();
        }
        for (_, child) in children {
            parents[child].push(id);
        }
    }
    while let Some(id) = pending.pop() {
        lives[id] = lives[id].saturating_sub(1);
        if lives[id] == 0 && !std::mem::replace(&mut steps[id].broken, true) {
            pending.append(&mut parents[id]);
        }
    }
    for (id, branches) in choices {
        if let Some(whole) = branches.into_iter().find(|branch| !steps[branch.step].broken) {
            steps[id].action = Action::Branch(whole);
        }
    }
}
