//! Finding the branch of a union that a JSON value belongs to.

use jiter::Peek;

use super::{Outcome, Rejected, Run};
use crate::json::Dialect;
use crate::schema::{Kind, TypeId};
use crate::tagging::Shape;
use crate::wire;

/// Nested unions multiply the tries, so they end after this many bytes.
const MOST_REREAD: usize = 256 << 20;

impl Run<'_> {
    #[inline]
    pub(super) fn union(&mut self, id: TypeId, branches: &[TypeId], peek: Peek) -> Outcome {
        let encoder = self.encoder;
        let (start, shape) = (self.position(), Shape::starting(peek.into_inner()));
        let plain = encoder.dialect == Dialect::Plain;
        if shape == Shape::Object {
            let tag = self.json.known_object()?.and_then(|key| encoder.positions[id].get(key.as_bytes()));
            match tag {
                Some(&index) if !plain => return self.tagged(id, index, start),
                Some(&index) => return self.tagged_or_bare(id, index, start),
                None => self.seek(start),
            }
        }
        if !plain && shape != Shape::Null {
            return Err(self.mismatch(id, start));
        }
        match encoder.sole_branches[id][shape as usize] {
            Some(index) => {
                wire::put_size(self.out, index);
                self.value(branches[index], peek)
            }
            _ => self.search(id, shape, start),
        }
    }

    /// The rest of `{"tag": value}`, after the key.
    fn tagged(&mut self, id: TypeId, index: usize, start: usize) -> Outcome {
        wire::put_size(self.out, index);
        self.next(self.encoder.schema[id].branches()[index])?;
        if self.json.next_key()?.is_some() { Err(self.mismatch(id, start)) } else { Ok(()) }
    }

    /// The first key names a branch, but may be a field or a map key. What the consumer would print goes first.
    fn tagged_or_bare(&mut self, id: TypeId, index: usize, start: usize) -> Outcome {
        let tagged = |run: &mut Self| {
            run.json.known_object()?;
            run.tagged(id, index, start)
        };
        let bare = |run: &mut Self| run.search(id, Shape::Object, start);
        if self.encoder.bare_objects[id] {
            self.attempt(start, bare)?.or_else(|error| self.attempt(start, tagged)?.map_err(|_| error))
        } else {
            self.attempt(start, tagged)?.or_else(|error| self.attempt(start, bare)?.map_err(|_| error))
        }
    }

    /// Tries one way to read the value at `start`, and undoes a misfit. The outer error is one that no other way mends.
    fn attempt(&mut self, start: usize, encode: impl FnOnce(&mut Self) -> Outcome) -> Outcome<Outcome> {
        if self.reread > MOST_REREAD {
            return Err(Rejected::limit(r#"too many union branches to try; tag the values as {"type": value}"#));
        }
        let (length, items) = (self.out.len(), self.items);
        self.seek(start);
        match encode(self) {
            Err(error) if error.is_final => Err(error),
            Err(error) => {
                self.reread += self.position() - start + 100;
                self.out.truncate(length);
                self.items = items;
                Ok(Err(error))
            }
            Ok(()) => Ok(Ok(())),
        }
    }

    /// Tries each branch that a value of this shape may be. Exactly one must fit.
    fn search(&mut self, id: TypeId, shape: Shape, start: usize) -> Outcome {
        let schema = &self.encoder.schema;
        let branches = schema[id].branches();
        let shaped =
            |wanted: Shape| (0..branches.len()).filter(move |&index| Shape::of(&schema[branches[index]]) == wanted);
        let mut candidates: Vec<usize> = shaped(shape).collect();
        if candidates.is_empty() && matches!(shape, Shape::Number | Shape::String) {
            // A timestamp may come as a number, and a decimal or NaN as a string.
            candidates = shaped(Shape::Number).chain(shaped(Shape::String)).collect();
        }
        // A number is the same number in any branch, so it takes the one that holds it most exactly.
        let any_will_do =
            shape == Shape::Number && candidates.iter().all(|&index| Shape::of(&schema[branches[index]]) == shape);
        candidates.sort_by_key(|&index| match schema[branches[index]].kind {
            Kind::Float => 2,
            Kind::Double => 1,
            _ => 0,
        });
        let (length, items) = (self.out.len(), self.items);
        let (mut fitting, mut deepest) = (Vec::new(), None::<(usize, Box<Rejected>)>);
        let mut first = None;
        for &index in &candidates {
            let tried = self.attempt(start, |run| {
                wire::put_size(run.out, index);
                run.next(branches[index])
            })?;
            match tried {
                Ok(()) if any_will_do || candidates.len() == 1 => return Ok(()),
                Ok(()) => {
                    fitting.push(schema[branches[index]].tag());
                    self.reread += self.position() - start;
                    first.get_or_insert((self.out.split_off(length), self.position(), self.items));
                    self.items = items;
                }
                Err(error) if deepest.as_ref().is_none_or(|(reached, _)| self.position() > *reached) => {
                    deepest = Some((self.position(), error));
                }
                Err(_) => {}
            }
        }
        match (first, deepest) {
            (Some(_), _) if fitting.len() > 1 => Err(Rejected::ambiguous(&fitting)),
            (Some((bytes, end, items)), _) => {
                self.out.extend(bytes);
                self.items = items;
                self.seek(end);
                Ok(())
            }
            (None, Some((_, error))) if shape == Shape::Object => Err(error),
            (None, _) => Err(self.mismatch(id, start)),
        }
    }
}
