//! Input past these sizes is refused, so that none can exhaust the stack, the memory or the user's patience.

pub const SCHEMA_BYTES: usize = 16 << 20;
pub const SCHEMA_DEPTH: usize = 100;
/// The named types of an IDL file and its imports, and the number of those files.
pub const IDL_TYPES: usize = 10_000;
pub const VALUE_DEPTH: usize = 1_000;
pub const RECORD_BYTES: usize = 64 << 20;
/// Of an `.avro` file, which is read a block at a time.
pub const BLOCK_BYTES: usize = 256 << 20;
/// Nulls and empty records take no bytes, so a message's size alone does not bound its items.
pub const ITEMS: usize = 16_000_000;
/// Defaults and field names can make the JSON of a message far larger than the message.
pub const JSON_BYTES: usize = 512 << 20;
/// Turning a decimal into digits takes quadratic time.
pub const DECIMAL_BYTES: usize = 4_096;
/// A witness is a whole message, so only this many of a pair's faults get one. Where there are more, none gets an edit,
/// since to prove one is to load and plan the schema again.
pub const WITNESSES: usize = 1_000;
/// The witnesses of one check stop at this size.
pub const WITNESS_BYTES: usize = 4 << 20;
