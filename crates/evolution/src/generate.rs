//! Making up messages that a plan's writer could send: samples, random ones, and ones that reach a given step.

use fastrand::Rng;
use foldhash::HashSet;

use crate::limits;
use crate::logical::{Logical, decimal};
use crate::plan::{Action, Plan, Step, StepId};
use crate::schema::{Kind, Schema, Type};
use crate::wire::{put_bytes, put_long, put_size};

/// The most values and bytes in one message. Reused types can make even the smallest one enormous.
const FUEL: usize = 1 << 20;
/// Past this depth or size, a message is brought to an end as fast as its types allow.
const LAVISH_DEPTH: usize = 8;
const LAVISH_BYTES: usize = 32 << 10;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Taste {
    /// As little as possible, and clear of breaks.
    Smallest,
    /// Other than the smallest in every value, and with zero for every decimal.
    Contrary,
    /// Branches and symbols that no earlier message had.
    Unseen,
    Random,
}

pub struct Generator<'a> {
    plan: &'a Plan,
    /// For each of the writer's types, the nesting of its shallowest value. `None` if it has no finite value.
    heights: Vec<Option<usize>>,
    /// The branches and symbols used so far.
    seen: HashSet<(StepId, usize)>,
    taste: Taste,
    rng: Rng,
    out: Vec<u8>,
    fuel: usize,
}

impl<'a> Generator<'a> {
    pub fn new(plan: &'a Plan, seed: u64) -> Self {
        let (heights, rng) = (heights(&plan.writer), Rng::with_seed(seed));
        Generator { plan, heights, seen: HashSet::default(), taste: Taste::Smallest, rng, out: Vec::new(), fuel: 0 }
    }

    /// A small message that takes `route`: a position for each step from the root, and last perhaps a symbol's.
    pub fn along(&mut self, route: &[usize]) -> Option<Vec<u8>> {
        self.message(Taste::Smallest, route)
    }

    /// For when the smallest values would hide a fault: other ones, and decimals of a single byte.
    pub fn contrary_along(&mut self, route: &[usize]) -> Option<Vec<u8>> {
        self.message(Taste::Contrary, route)
    }

    /// A message with awkward values: extremes, escapes, empty and long collections.
    pub fn random(&mut self) -> Option<Vec<u8>> {
        self.message(Taste::Random, &[])
    }

    /// A message with ordinary values that differs from earlier ones where it can.
    pub fn sample(&mut self) -> Option<Vec<u8>> {
        self.message(Taste::Unseen, &[])
    }

    /// Samples that between them hold every union branch and enum symbol.
    pub fn covering(mut self) -> impl Iterator<Item = Vec<u8>> + 'a {
        let (walk, mut choices) = (self.plan.walk(), Vec::new());
        for (visit, step) in walk.steps() {
            let ty = self.plan.ty(step.from);
            choices.extend((0..ty.branches().len() + ty.symbols().len()).map(|position| (visit, position)));
        }
        self.sample().into_iter().chain(choices.into_iter().filter_map(move |(visit, position)| {
            if self.seen.contains(&(walk.visits[visit].step, position)) {
                return None;
            }
            self.message(Taste::Unseen, &[walk.route(visit), vec![position]].concat())
        }))
    }

    /// The bytes of the value that [`Generator::along`] gives a step.
    pub(crate) fn smallest(&mut self, step: StepId) -> Option<Vec<u8>> {
        (self.taste, self.fuel) = (Taste::Smallest, FUEL);
        self.out.clear();
        self.value(step, &[], 0).map(|()| self.out.clone())
    }

    fn message(&mut self, taste: Taste, route: &[usize]) -> Option<Vec<u8>> {
        (self.taste, self.fuel) = (taste, FUEL);
        self.out.clear();
        self.value(Plan::ROOT, route, 0).map(|()| self.out.clone())
    }

    fn value(&mut self, id: StepId, route: &[usize], depth: usize) -> Option<()> {
        let (plan, step) = (self.plan, &self.plan[id]);
        self.fuel = self.fuel.checked_sub(1).filter(|_| depth < limits::VALUE_DEPTH)?;
        let (wanted, onward) = (route.first().copied(), route.get(1..).unwrap_or_default());
        let lavish = self.taste != Taste::Smallest && depth < LAVISH_DEPTH && self.out.len() < LAVISH_BYTES;
        match &step.action {
            Action::Branch(branch) => self.value(branch.step, onward, depth)?,
            Action::Break { inner, .. } => self.value(*inner, onward, depth)?,
            Action::Record(record) => {
                let mut written: Vec<_> =
                    record.fields.iter().zip(0..).filter(|(field, _)| field.written.is_some()).collect();
                written.sort_by_key(|&(field, position)| (field.written, Some(position) != wanted));
                written.dedup_by_key(|(field, _)| field.written);
                for (field, position) in written {
                    self.value(field.step, if Some(position) == wanted { onward } else { &[] }, depth + 1)?;
                }
            }
            Action::Array(item) | Action::Map(item) => {
                let count = match self.taste {
                    _ if wanted.is_some() => 1,
                    _ if !lavish || self.height(&plan[*item]).is_none() => 0,
                    Taste::Random => self.rng.usize(0..4),
                    _ => 1,
                };
                put_size(&mut self.out, count);
                for index in 0..count {
                    if matches!(step.action, Action::Map(_)) {
                        put_bytes(&mut self.out, ["key", "", "ключ"][index].as_bytes());
                    }
                    self.value(*item, onward, depth + 1)?;
                }
                self.out.extend((count > 0).then_some(0));
            }
            Action::Union(branches) => {
                let options = branches.iter().map(|&branch| Some((plan[branch].broken, self.height(&plan[branch])?)));
                let options =
                    options.map(|option| option.map(|(broken, height)| (broken && depth < LAVISH_DEPTH, height)));
                let options = if wanted.is_some() { Vec::new() } else { options.collect() };
                let index = self.choose(id, wanted, options, lavish)?;
                self.value(branches[index], onward, depth)?;
            }
            Action::Enum(symbols) => {
                let options = symbols.iter().map(|symbol| Some((symbol.is_none(), 0)));
                self.choose(id, wanted, if wanted.is_some() { Vec::new() } else { options.collect() }, lavish)?;
            }
            _ => self.scalar(plan.ty(step.from))?,
        }
        Some(())
    }

    fn height(&self, step: &Step) -> Option<usize> {
        self.heights[step.from.id]
    }

    /// Writes the position of a branch or symbol. Each possible option says whether it breaks and how deep it goes.
    fn choose(
        &mut self,
        id: StepId,
        wanted: Option<usize>,
        options: Vec<Option<(bool, usize)>>,
        lavish: bool,
    ) -> Option<usize> {
        let possible: Vec<usize> = (0..options.len()).filter(|&index| options[index].is_some()).collect();
        let unseen = || possible.iter().copied().find(|&index| !self.seen.contains(&(id, index)));
        let index = match self.taste {
            _ if wanted.is_some() => wanted,
            Taste::Unseen if lavish => unseen().or_else(|| self.rng.choice(possible)),
            Taste::Contrary if lavish => {
                let smallest = possible.iter().copied().min_by_key(|&index| options[index]);
                possible.into_iter().find(|&index| Some(index) != smallest).or(smallest)
            }
            Taste::Random if lavish => self.rng.choice(possible),
            _ => possible.into_iter().min_by_key(|&index| options[index]),
        }?;
        self.seen.insert((id, index));
        put_size(&mut self.out, index);
        Some(index)
    }

    fn scalar(&mut self, ty: &Type) -> Option<()> {
        let (rng, out) = (&mut self.rng, &mut self.out);
        let wild = self.taste == Taste::Random;
        let small = match self.taste {
            Taste::Smallest => 1,
            Taste::Contrary => 2,
            Taste::Unseen | Taste::Random => rng.i64(1..100),
        };
        let shift = rng.u32(0..64);
        match (&ty.kind, ty.meaning()) {
            (Kind::Boolean, _) => out.push((small % 2) as u8),
            (Kind::Int, _) if wild => put_long(out, (rng.i32(..) >> (shift / 2)).into()),
            (Kind::Long, _) if wild => put_long(out, rng.i64(..) >> shift),
            (Kind::Int | Kind::Long, logical) => put_long(out, logical.map_or(small, |logical| moment(logical, small))),
            (Kind::Float, _) if wild => out.extend(wild_float(rng, |rng| f32::from_bits(rng.u32(..))).to_le_bytes()),
            (Kind::Double, _) if wild => out.extend(wild_float(rng, |rng| f64::from_bits(rng.u64(..))).to_le_bytes()),
            (Kind::Float, _) => out.extend((small as f32 + 0.5).to_le_bytes()),
            (Kind::Double, _) => out.extend((small as f64 + 0.5).to_le_bytes()),
            (Kind::String, Some(_)) => put_bytes(out, format!("123e4567-e89b-42d3-a456-{small:012}").as_bytes()),
            (Kind::String, _) if wild => put_bytes(out, rng.choice(AWKWARD)?.as_bytes()),
            (Kind::Bytes, Some(Logical::BigDecimal)) => put_bytes(out, &decimal::parse_big(&format!("{small}.50"))?),
            (Kind::Bytes | Kind::Fixed(_), Some(Logical::Decimal { precision, .. })) => {
                let digits = match self.taste {
                    Taste::Random => (rng.i128(..) >> (2 * shift)).to_string(),
                    Taste::Contrary => "0".to_owned(),
                    _ => (small * 75_000).to_string(),
                };
                let kept = digits.len().min(precision as usize + usize::from(digits.starts_with('-')));
                let unscaled = decimal::parse(&digits[..kept], precision, 0)?;
                match ty.kind {
                    Kind::Fixed(size) => decimal::put_fixed(
                        out,
                        &unscaled,
                        Some(size).filter(|size| (unscaled.len()..FUEL).contains(size))?,
                    ),
                    _ => put_bytes(out, &unscaled),
                }
            }
            (Kind::Bytes, _) if wild => put_bytes(out, &rng.u64(..).to_le_bytes()[..shift as usize % 9]),
            (Kind::Bytes | Kind::String, _) => put_bytes(out, WORDS[small as usize % WORDS.len()].as_bytes()),
            (Kind::Fixed(_), Some(Logical::Duration)) if !wild => {
                out.extend([0, small as u32, 0].into_iter().flat_map(u32::to_le_bytes));
            }
            (&Kind::Fixed(size), _) => {
                self.fuel = self.fuel.checked_sub(size)?;
                out.extend((0..size).map(|_| if wild { rng.u8(..) } else { b'a' + (small % 26) as u8 }));
            }
            _ => {}
        }
        Some(())
    }
}

const WORDS: [&str; 6] = ["amber", "text", "birch", "cedar", "delta", "ember"];
const AWKWARD: [&str; 9] =
    ["", "a", "NaN", "1.5", "Zoë 東京 🦀", "\"\\/\n\t", "\u{0}\u{1b}[2J\u{7f}\u{9b}¢", "null", "2025-03-31"];

/// JSON has one NaN, so only that one is made.
fn wild_float<T: From<f32> + PartialOrd + Copy>(rng: &mut Rng, any: impl Fn(&mut Rng) -> T) -> T {
    let special = [0.0, -0.0, 1.0, f32::NAN, f32::INFINITY, f32::NEG_INFINITY];
    let number = special.get(rng.usize(0..12)).map_or_else(|| any(rng), |&number| number.into());
    if number.partial_cmp(&number).is_none() { f32::NAN.into() } else { number }
}

/// 14:30 on the `day`th day from 30 March 2025, counted as the logical type counts.
fn moment(logical: Logical, day: i64) -> i64 {
    let (days, clock) = (20_177 + day, 14 * 3600 + 30 * 60);
    match logical {
        Logical::Time(unit) => clock * (1_000_000_000 / unit.nanoseconds()),
        Logical::Timestamp(unit) | Logical::LocalTimestamp(unit) => {
            (days * 86_400 + clock) * (1_000_000_000 / unit.nanoseconds())
        }
        Logical::Elapsed(unit) => day * 90 * (1_000_000_000 / unit.nanoseconds()),
        Logical::Year => 2024 + day,
        _ => days,
    }
}

/// Works upwards from the types that need no other: a record waits for all its fields, a union for any branch.
fn heights(schema: &Schema) -> Vec<Option<usize>> {
    let mut users = vec![Vec::new(); schema.types.len()];
    let mut waiting = Vec::new();
    for (id, ty) in schema.types.iter().enumerate() {
        for &part in ty.fields().iter().map(|field| &field.ty).chain(ty.branches()) {
            users[part].push(id);
        }
        waiting.push(match &ty.kind {
            Kind::Union(_) => 1,
            Kind::Enum(choices) => usize::from(choices.symbols.is_empty()),
            _ => ty.fields().len(),
        });
    }
    let mut heights: Vec<Option<usize>> = waiting.iter().map(|&count| (count == 0).then_some(0)).collect();
    let mut ready: std::collections::VecDeque<usize> = (0..waiting.len()).filter(|&id| waiting[id] == 0).collect();
    while let Some(id) = ready.pop_front() {
        for &user in &users[id] {
            waiting[user] = waiting[user].saturating_sub(1);
            if waiting[user] == 0 && heights[user].is_none() {
                heights[user] = heights[id].map(|height| height + 1);
                ready.push_back(user);
            }
        }
    }
    heights
}
