//! Arrow columns that the decoder fills directly. A message that fails halfway can be taken back out.

use std::ops::Range;

use anyhow::Result;
use arrow_array::{RecordBatch, StructArray};
use arrow_buffer::{BooleanBuffer, Buffer, MutableBuffer, NullBufferBuilder};
use arrow_data::ArrayData;
use arrow_schema::{DataType, Field};
use evolution::decode::{Scalar, Sink, scalar_text};
use evolution::plan::{FieldPlan, Side, Step};
use evolution::{Plan, Unreadable, logical::Logical};

use crate::meaning;

/// What any value counts as, beside its own bytes.
const VALUE_BYTES: usize = 8;
/// Defaults, nulls and empty records make a row larger than its message, but only by this much.
const ROW_SLACK: usize = 4 << 20;
const ROW_GROWTH: usize = 16;

/// The root struct is the first column, and every column's children come after it.
pub struct Columns {
    all: Vec<Column>,
    /// The open structs, lists and maps.
    open: Vec<usize>,
    /// About how much the rows take.
    bytes: usize,
}

struct Column {
    field: Field,
    shape: Shape,
    children: Vec<usize>,
    /// Also counts the column's length.
    nulls: NullBufferBuilder,
    values: MutableBuffer,
    offsets: Vec<i32>,
}

#[derive(Clone, Copy, PartialEq)]
enum Shape {
    /// This many bytes for each value.
    Fixed(usize),
    /// Offsets into `values`.
    Variable,
    /// Offsets into the one child. A map is a list of pairs.
    List,
    Struct,
}

impl Columns {
    pub fn new(root: &Field) -> Columns {
        let mut columns = Columns { all: Vec::new(), open: Vec::new(), bytes: 0 };
        columns.add(root);
        columns
    }

    fn add(&mut self, field: &Field) -> usize {
        let (shape, children) = match field.data_type() {
            DataType::Struct(fields) => (Shape::Struct, fields.to_vec()),
            DataType::List(child) | DataType::Map(child, _) => (Shape::List, vec![child.clone()]),
            DataType::Utf8 | DataType::Binary => (Shape::Variable, Vec::new()),
            DataType::Boolean => (Shape::Fixed(1), Vec::new()),
            DataType::FixedSizeBinary(size) => (Shape::Fixed(*size as usize), Vec::new()),
            other => (Shape::Fixed(other.primitive_width().unwrap_or(0)), Vec::new()),
        };
        let (id, nulls, values) = (self.all.len(), NullBufferBuilder::new(0), MutableBuffer::new(0));
        self.all.push(Column { field: field.clone(), shape, children: Vec::new(), nulls, values, offsets: vec![0] });
        self.all[id].children = children.iter().map(|child| self.add(child)).collect();
        id
    }

    pub fn count(&self) -> usize {
        self.all.len()
    }

    pub fn rows(&self) -> usize {
        self.all[0].nulls.len()
    }

    pub fn bytes(&self) -> usize {
        self.bytes
    }

    pub fn clear(&mut self) {
        self.truncate(0, 0);
        self.bytes = 0;
    }

    /// Adds a message as one row, or leaves the columns as they were.
    #[inline]
    pub fn append(&mut self, plan: &Plan, body: &[u8]) -> Result<(), Box<Unreadable>> {
        let (rows, bytes) = (self.rows(), self.bytes);
        self.open.clear();
        let most_bytes = bytes + ROW_SLACK + ROW_GROWTH * body.len();
        plan.decode(body, &mut Filler { columns: self, plan, current: 0, most_bytes }).inspect_err(|_| {
            self.truncate(0, rows);
            self.bytes = bytes;
        })
    }

    fn truncate(&mut self, id: usize, length: usize) {
        let column = &mut self.all[id];
        column.nulls.truncate(length);
        column.offsets.truncate(length + 1);
        let end = column.offsets.last().map_or(0, |&end| end as usize);
        column.values.truncate(if let Shape::Fixed(width) = column.shape { length * width } else { end });
        let inner = if column.shape == Shape::Struct { length } else { end };
        for child in column.children.clone() {
            self.truncate(child, inner);
        }
    }

    /// A null, or under a null struct a filler for a column that cannot be null.
    fn push_null(&mut self, id: usize) {
        let column = &mut self.all[id];
        column.nulls.append(!column.field.is_nullable());
        self.bytes += VALUE_BYTES + if let Shape::Fixed(width) = column.shape { width } else { 0 };
        match column.shape {
            Shape::Fixed(width) => column.values.extend_zeros(width),
            Shape::Variable | Shape::List => column.offsets.push(column.offsets.last().copied().unwrap_or(0)),
            Shape::Struct => (0..column.children.len()).for_each(|child| self.push_null(self.all[id].children[child])),
        }
    }

    /// Empties the columns into a batch.
    pub fn take(&mut self) -> Result<RecordBatch> {
        self.bytes = 0;
        Ok(StructArray::from(self.take_column(0)?).into())
    }

    fn take_column(&mut self, id: usize) -> Result<ArrayData> {
        let children =
            self.all[id].children.clone().into_iter().map(|child| self.take_column(child)).collect::<Result<_>>()?;
        let column = &mut self.all[id];
        let data = ArrayData::builder(column.field.data_type().clone()).len(column.nulls.len()).child_data(children);
        let (nulls, room) = (column.nulls.finish(), MutableBuffer::new(column.values.len()));
        let values = Buffer::from(std::mem::replace(&mut column.values, room));
        let offsets = Buffer::from_slice_ref(&column.offsets);
        column.offsets.truncate(1);
        let buffers = match (column.field.data_type(), column.shape) {
            (DataType::Null, _) => return Ok(data.build()?),
            (DataType::Boolean, _) => {
                vec![values.iter().map(|&byte| byte != 0).collect::<BooleanBuffer>().into_inner()]
            }
            (_, Shape::Fixed(_)) => vec![values],
            (_, Shape::Variable) => vec![offsets, values],
            (_, Shape::List) => vec![offsets],
            (_, Shape::Struct) => Vec::new(),
        };
        Ok(data.nulls(nulls).buffers(buffers).build()?)
    }
}

impl Column {
    #[inline(always)]
    fn push_bytes(&mut self, bytes: &[u8]) -> Result<(), String> {
        self.values.extend_from_slice(bytes);
        if self.shape == Shape::Variable {
            self.offsets.push(self.values.len().try_into().map_err(|_| "the row is too large for a Parquet column")?);
        }
        Ok(())
    }
}

struct Filler<'a> {
    columns: &'a mut Columns,
    plan: &'a Plan,
    /// The column that the next value goes to.
    current: usize,
    most_bytes: usize,
}

impl Filler<'_> {
    #[inline(always)]
    fn child(&self, position: usize) -> usize {
        self.columns.all[self.columns.open.last().copied().unwrap_or(0)].children[position]
    }

    #[inline(always)]
    fn count(&mut self, bytes: usize) -> Result<(), String> {
        self.columns.bytes += VALUE_BYTES + bytes;
        if self.columns.bytes > self.most_bytes {
            return Err("as a Parquet row it passes the limit of 4 MiB plus 16 times its own size".into());
        }
        Ok(())
    }

    #[inline(always)]
    fn push(&mut self, step: &Step, value: Scalar, logical: Option<Logical>) -> Result<(), String> {
        let column = &mut self.columns.all[self.current];
        let before = column.values.len();
        match (value, logical) {
            (Scalar::Null, _) => {
                self.columns.push_null(self.current);
                return self.count(0);
            }
            (_, Some(logical)) => {
                let width = if let Shape::Fixed(width) = column.shape { width } else { 0 };
                meaning::push(&mut column.values, width, value, logical).ok_or_else(|| {
                    let shown = scalar_text(value, Some(logical));
                    match step.from.side {
                        Side::Reader => {
                            format!("the reader's default {shown} is no {logical}; give the field another default")
                        }
                        Side::Writer => format!("{shown} does not fit a {logical} column"),
                    }
                })?;
            }
            (Scalar::Boolean(flag), _) => column.values.push(u8::from(flag)),
            (Scalar::Integer(number), _) if column.shape == Shape::Fixed(4) => column.values.push(number as i32),
            (Scalar::Integer(number), _) => column.values.push(number),
            (Scalar::Float(number), _) => column.values.push(number),
            (Scalar::Double(number), _) => column.values.push(number),
            (Scalar::Bytes(bytes) | Scalar::Text(bytes), _) => column.push_bytes(bytes)?,
            (Scalar::Symbol(symbol), _) => column.push_bytes(symbol.name.as_bytes())?,
        }
        column.nulls.append_non_null();
        let added = column.values.len() - before;
        self.count(added)
    }
}

impl Sink<'_> for Filler<'_> {
    #[inline(always)]
    fn scalar(&mut self, step: &Step, value: Scalar, _: Range<usize>) -> Result<(), String> {
        if let Some(misread) = step.misread {
            return self.push(step, misread.convert(value, &mut Vec::new())?, self.plan.ty(step.to).logical);
        }
        self.push(step, value, step.meaning.and_then(|_| self.plan.ty(step.to).logical))
    }

    #[inline(always)]
    fn open(&mut self, _: &Step) -> Result<(), String> {
        self.columns.all[self.current].nulls.append_non_null();
        self.columns.open.push(self.current);
        self.count(0)
    }

    #[inline(always)]
    fn close(&mut self, _: &Step) {
        let (id, all) = (self.columns.open.pop().unwrap_or(0), &mut self.columns.all);
        if all[id].shape == Shape::List {
            let end = all[all[id].children[0]].nulls.len();
            all[id].offsets.push(end as i32);
        }
    }

    #[inline(always)]
    fn field(&mut self, _: &Step, field: &FieldPlan) {
        self.current = self.child(field.read.unwrap_or(0));
    }

    #[inline(always)]
    fn item(&mut self, _: usize, key: Option<&[u8]>) -> Result<(), String> {
        self.current = self.child(0);
        if let Some(key) = key {
            let pair = &mut self.columns.all[self.current];
            pair.nulls.append_non_null();
            let (keys, values) = (pair.children[0], pair.children[1]);
            self.columns.all[keys].nulls.append_non_null();
            self.columns.all[keys].push_bytes(key)?;
            self.current = values;
            self.count(key.len())?;
        }
        Ok(())
    }
}
