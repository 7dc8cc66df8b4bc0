//! Values that a reader takes for something other than what was written, and converting those that can be.

use std::mem::discriminant;

use super::{Logical, decimal};
use crate::Rule;
use crate::decode::{Scalar, scalar_text};
use crate::schema::{Kind, Type};

/// The two meanings of one value. `None` is plain text.
#[derive(Clone, Copy, Debug)]
pub struct Misread {
    pub written: Option<Logical>,
    pub read: Option<Logical>,
    /// The reader's size, if its type is a fixed.
    size: Option<usize>,
}

impl Misread {
    /// For two types of which the first promotes to the second.
    pub(crate) fn between(from: &Type, to: &Type) -> Option<Misread> {
        let is_text = |ty: &Type| matches!(ty.kind, Kind::String);
        let (mut written, mut read) = (from.meaning(), to.meaning());
        let differs = match (written, read) {
            (Some(own), Some(other)) => {
                // Connectors give the same count for a column whether or not they call it UTC.
                if from.logical.is_none() || to.logical.is_none() {
                    read = Some(other.in_zone_of(own));
                }
                // Connect itself goes by its own annotation, even where there is a logical type.
                if let Some((own, other)) = from.connect.zip(to.connect).filter(|_| agree(written, read)) {
                    (written, read) = (Some(own), Some(other.in_zone_of(own)));
                }
                !agree(written, read)
            }
            (Some(meaning), None) => meaning.is_decimal() && is_text(to),
            (None, Some(meaning)) => meaning.is_decimal() && is_text(from),
            (None, None) => false,
        };
        let size = if let Kind::Fixed(size) = to.kind { Some(size) } else { None };
        differs.then_some(Misread { written, read, size })
    }

    pub fn rule(self) -> Rule {
        match self.written.zip(self.read) {
            Some((Logical::Decimal { .. }, Logical::Decimal { .. })) => Rule::DecimalScaleChanged,
            Some((written, read)) if discriminant(&written) == discriminant(&read) => Rule::TimeUnitChanged,
            _ => Rule::LogicalTypeChanged,
        }
    }

    /// The names of the written and the read meaning.
    pub fn names(self) -> [String; 2] {
        [self.written, self.read].map(|meaning| meaning.map_or("text".to_owned(), |meaning| meaning.to_string()))
    }

    /// The value that means to the reader what `value` meant to the writer, if there is exactly one.
    pub fn convert<'a>(self, value: Scalar, bytes: &'a mut Vec<u8>) -> Result<Scalar<'a>, String> {
        self.exactly(value, bytes).ok_or_else(|| {
            let [written, read] = self.names();
            format!("{}, written as {written}, is not exactly a {read}", scalar_text(value, self.written))
        })
    }

    fn exactly<'a>(self, value: Scalar, out: &'a mut Vec<u8>) -> Option<Scalar<'a>> {
        match (self.written?, self.read?, value) {
            (Logical::Time(from), Logical::Time(to), Scalar::Integer(count))
            | (Logical::Timestamp(from), Logical::Timestamp(to), Scalar::Integer(count))
            | (Logical::LocalTimestamp(from), Logical::LocalTimestamp(to), Scalar::Integer(count))
            | (Logical::Elapsed(from), Logical::Elapsed(to), Scalar::Integer(count)) => {
                let nanoseconds = i128::from(count) * i128::from(from.nanoseconds());
                let size = i128::from(to.nanoseconds());
                i64::try_from(nanoseconds / size).ok().filter(|_| nanoseconds % size == 0).map(Scalar::Integer)
            }
            (written, Logical::Decimal { precision, scale }, Scalar::Bytes(bytes)) => {
                let (bytes, written_scale) = match written {
                    Logical::Decimal { scale, .. } => (bytes, scale.into()),
                    Logical::BigDecimal => decimal::split_big(bytes)?,
                    _ => return None,
                };
                let unscaled = decimal::rescale(bytes, written_scale, precision, scale)?;
                let size = self.size.unwrap_or(unscaled.len());
                (unscaled.len() <= size).then(|| decimal::put_fixed(out, &unscaled, size))?;
                Some(Scalar::Bytes(out))
            }
            _ => None,
        }
    }
}

fn agree(written: Option<Logical>, read: Option<Logical>) -> bool {
    match (written, read) {
        (Some(Logical::Decimal { scale, .. }), Some(Logical::Decimal { scale: other, .. })) => scale == other,
        _ => written == read,
    }
}
