//! Guessing which dropped field an unfilled one used to be. Each field gets at most one partner, best matches first.

use std::cmp::Reverse;

use foldhash::{HashMap, HashSet};
use heck::ToSnakeCase;

use crate::plan::{Action, Fate, Plan, Step};
use crate::schema::{Field, Kind, Schema, TypeId};

/// Names are compared with this many neighbours on each side, which keeps very wide records linear.
const REACH: usize = 200;

/// By the name of the reader's field, the written field that it probably was.
pub type Twins<'a> = HashMap<&'a str, &'a Field>;

/// From the weakest evidence to the strongest.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Likeness {
    /// One name has all the other's words and this many more, as `total_cents` has `total`'s.
    MoreWords(Reverse<usize>),
    /// Word for word, but this many letters apart through abbreviations or slips.
    Words(Reverse<usize>),
    /// Nothing differs but case and underscores.
    Spelling,
    Alias,
}

/// A field with no partner yet.
struct Loose<'a> {
    position: usize,
    field: &'a Field,
    family: &'static str,
    words: Vec<String>,
    letters: String,
}

pub fn twins<'a>(plan: &'a Plan, step: &Step) -> Twins<'a> {
    let Action::Record(record) = &step.action else { return Twins::default() };
    let (written, read) = (plan.ty(step.from).fields(), plan.ty(step.to).fields());
    let dropped = record.fields.iter().filter(|field| field.fate == Fate::Dropped).filter_map(|field| field.written);
    let unfilled = record.fields.iter().filter(|field| field.written.is_none()).filter_map(|field| field.read);
    if dropped.clone().next().is_none() || unfilled.clone().next().is_none() {
        return Twins::default();
    }
    let old: Vec<_> = dropped.map(|position| Loose::new(&plan.writer, written, position)).collect();
    let new: Vec<_> = unfilled.clone().map(|position| Loose::new(&plan.reader, read, position)).collect();

    // For each of the reader's fields, the position of the written one that it comes from.
    let mut sources: Vec<Option<usize>> = vec![None; read.len()];
    for (new, old) in record.fields.iter().filter_map(|field| field.read.zip(field.written)) {
        sources[new] = Some(old);
    }
    match_names(&old, &new, &mut sources);
    let fits = |old: usize, new: usize| {
        plan.writer.describe(written[old].ty) == plan.reader.describe(read[new].ty)
            && !docs_differ(&written[old], &read[new])
    };
    match_places(written.len(), &mut sources, fits);
    unfilled.filter_map(|new| Some((read[new].name.as_str(), &written[sources[new]?]))).collect()
}

fn match_names(old: &[Loose], new: &[Loose], sources: &mut [Option<usize>]) {
    let mut pairs = Vec::new();
    for (rank, heir) in new.iter().enumerate() {
        let middle = rank * old.len() / new.len();
        let near = &old[middle.saturating_sub(REACH)..old.len().min(middle + REACH)];
        pairs.extend(near.iter().filter_map(|one| Some((Reverse(likeness(one, heir)?), one.position, heir.position))));
    }
    pairs.sort();
    let (mut old_taken, mut new_taken) = (HashSet::default(), HashSet::default());
    for equals in pairs.chunk_by(|a, b| a.0 == b.0) {
        let open: Vec<_> =
            equals.iter().filter(|(_, old, new)| !old_taken.contains(old) && !new_taken.contains(new)).collect();
        // Two equally likely heirs mean that a field was split, and two sources that they were merged.
        let old_tied: HashSet<_> = open.iter().map(|pair| pair.1).filter(|&old| !old_taken.insert(old)).collect();
        let new_tied: HashSet<_> = open.iter().map(|pair| pair.2).filter(|&new| !new_taken.insert(new)).collect();
        for (_, old, new) in open.iter().filter(|(_, old, new)| !old_tied.contains(old) && !new_tied.contains(new)) {
            sources[*new] = Some(*old);
        }
    }
}

/// Pairs fields that took each other's place after the same neighbour: a run of them one for one, or among a few,
/// the only one that fits.
fn match_places(written: usize, sources: &mut [Option<usize>], fits: impl Fn(usize, usize) -> bool) {
    let taken: HashSet<usize> = sources.iter().flatten().copied().collect();
    let mut start = 0;
    while start < sources.len() {
        let new = start..(start..sources.len()).find(|&at| sources[at].is_some()).unwrap_or(sources.len());
        let first = start.checked_sub(1).and_then(|before| sources[before]).map_or(0, |old| old + 1);
        start = new.end + 1;
        if new.is_empty() {
            continue;
        }
        let old = first..(first..written).find(|at| taken.contains(at)).unwrap_or(written);
        if old.len() == new.len() && old.clone().zip(new.clone()).all(|(old, new)| fits(old, new)) {
            old.zip(new).for_each(|(old, new)| sources[new] = Some(old));
        } else if old.len().max(new.len()) <= 3 {
            let all = old.flat_map(|old| new.clone().map(move |new| (old, new)));
            let fitting: Vec<_> = all.filter(|&(old, new)| fits(old, new)).collect();
            let is_alone = |pair: &&(usize, usize)| {
                fitting.iter().filter(|other| other.0 == pair.0 || other.1 == pair.1).count() == 1
            };
            fitting.iter().filter(is_alone).for_each(|&(old, new)| sources[new] = Some(old));
        }
    }
}

impl<'a> Loose<'a> {
    fn new(schema: &Schema, fields: &'a [Field], position: usize) -> Self {
        let field = &fields[position];
        let words = words(&crate::json::shortened(&field.name, 100));
        Loose { position, field, family: family(schema, field.ty), letters: words.concat(), words }
    }
}

fn words(text: &str) -> Vec<String> {
    text.to_snake_case().split('_').filter(|word| !word.is_empty()).map(String::from).collect()
}

fn likeness(old: &Loose, new: &Loose) -> Option<Likeness> {
    if old.field.aliases.contains(&new.field.name) || new.field.aliases.contains(&old.field.name) {
        return Some(Likeness::Alias);
    }
    // Names with other numbers, such as line1 and line2, are siblings.
    let (old_digits, new_digits) =
        (old.letters.bytes().filter(u8::is_ascii_digit), new.letters.bytes().filter(u8::is_ascii_digit));
    (old.family == new.family && old_digits.eq(new_digits)).then_some(())?;
    if old.letters == new.letters {
        return Some(Likeness::Spelling);
    }
    let (few, many) =
        if old.words.len() <= new.words.len() { (&old.words, &new.words) } else { (&new.words, &old.words) };
    let mut rest = many.iter();
    few.iter().all(|word| rest.any(|other| are_alike(word, other))).then_some(())?;
    match many.len() - few.len() {
        0 => Some(Likeness::Words(Reverse(strsim::levenshtein(&old.letters, &new.letters)))),
        more @ 1..=2 if few.iter().any(|word| word.len() > 2 && many.contains(word)) => {
            Some(Likeness::MoreWords(Reverse(more)))
        }
        _ => None,
    }
}

/// The same word, an abbreviation such as `qty`, an ending such as `mail`, or a slip of one letter.
fn are_alike(a: &str, b: &str) -> bool {
    let (short, long) = if a.len() <= b.len() { (a, b) } else { (b, a) };
    let mut letters = long.bytes();
    let abbreviates =
        short.bytes().next() == long.bytes().next() && short.bytes().all(|own| letters.any(|other| other == own));
    short == long
        || short.len() > 1 && abbreviates
        || short.len() > 2 && long.ends_with(short)
        || short.len() > 4 && long.len() - short.len() < 2 && strsim::osa_distance(short, long) == 1
}

/// A renamed field keeps most of its doc.
fn docs_differ(old: &Field, new: &Field) -> bool {
    let doc = |field: &Field| {
        let (_, text) = field.attributes.iter().find(|(key, _)| key == "doc")?;
        Some(words(text).into_iter().collect::<HashSet<_>>())
    };
    doc(old).zip(doc(new)).is_some_and(|(a, b)| 2 * a.intersection(&b).count() < a.len().min(b.len()))
}

/// A type's kind, whether or not it is nullable, with all numbers as one.
fn family(schema: &Schema, id: TypeId) -> &'static str {
    match &schema.without_null(id).kind {
        Kind::Int | Kind::Long | Kind::Float | Kind::Double => "number",
        other => other.word(),
    }
}
