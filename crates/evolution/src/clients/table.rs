//! Every known way in which a library does worse than the plan. `rules.rs` says each in words, and
//! `tests/test_clients.py` holds each against the library itself.

use super::Client::{self, ApacheAvro, Avsc, Fastavro, Hamba, Java, PythonAvro};
use super::Outcome::{self, Fails, Misreads};
use super::{defaults, place, place::Place};
use crate::Rule;
use crate::plan::{FieldPlan, Walk};
use crate::schema::{Field, Kind};

pub struct Difference {
    pub rule: Rule,
    pub clients: &'static [Client],
    pub outcome: Outcome,
    /// One that works with every client.
    pub fix: &'static str,
    pub(super) test: Test,
}

impl Difference {
    pub fn refuses_schema(&self) -> bool {
        matches!(self.test, Test::AnyDefault(_))
    }
}

#[derive(Clone, Copy)]
pub(super) enum Test {
    /// Asked of each two types that meet.
    Value(fn(&Place, Client) -> bool),
    /// Asked of each of the reader's fields.
    Field(fn(&Place, &FieldPlan, &Field) -> bool),
    /// Asked of each default that the reader has to use.
    NeededDefault(defaults::Test),
    /// Asked of each default in either schema, since the library refuses the whole schema for it.
    AnyDefault(defaults::Test),
    Pair(fn(&Walk) -> bool),
}

/// The way to change a type that every client follows.
pub const NEW_FIELD: &str = "Keep the type. Add a nullable field of the new type with the default null, write both, \
                             move the consumers over, and then remove the old field.";
pub const RENAME_IN_STEPS: &str = "Keep the field's name. To rename it, add the new one as a nullable field with the \
                               default null, write both, move the consumers over, and then remove the old one.";
const KEEP_NAME: &str = "Keep the type's name and its namespace.";
const FIRST_BRANCH: &str = "Put null first in the union, and make it the default.";
const NULL_DEFAULT: &str = "Make the new field nullable, with null as its first branch and as its default.";
const WITH_POINT: &str = "Write the default as a number with a point, as in 0.0.";
const FULL_DEFAULT: &str = "Give the default one character for each byte of the fixed.";
const NARROWEST_FIRST: &str = "Give each branch a nullable field of its own, or order numbers from int to double and \
                               have only one of string and bytes.";

const fn row(rule: Rule, clients: &'static [Client], outcome: Outcome, fix: &'static str, test: Test) -> Difference {
    Difference { rule, clients, outcome, fix, test }
}

#[rustfmt::skip] // Two lines a row: who does what, and when.
pub const DIFFERENCES: &[Difference] = &[
    row(Rule::FieldAliasIgnored, &[PythonAvro, ApacheAvro], Fails, RENAME_IN_STEPS,
        Test::Field(|at, field, read| at.is_renamed(field) && read.default.is_none())),
    row(Rule::DefaultHidesAlias, &[PythonAvro, ApacheAvro], Misreads, RENAME_IN_STEPS,
        Test::Field(|at, field, read| at.is_renamed(field) && read.default.is_some())),
    row(Rule::TypeAliasIgnored, &[PythonAvro], Fails, KEEP_NAME,
        Test::Value(|at, _| at.has_type_alias())),
    row(Rule::NamespaceCompared, &[PythonAvro, Avsc], Fails, KEEP_NAME,
        Test::Value(|at, _| at.has_moved())),
    row(Rule::MovedAliasIgnored, &[Java], Fails, KEEP_NAME,
        Test::Field(|at, field, _| at.has_moved() && at.is_renamed(field))),
    row(Rule::MovedAliasFollowed, &[Fastavro, Hamba], Misreads, KEEP_NAME,
        Test::Field(|at, field, read| at.has_moved() && at.overlooks_alias(field, read))),
    row(Rule::AliasReadOnce, &[Java, Fastavro], Fails, RENAME_IN_STEPS,
        Test::Field(|at, field, _| at.is_second_heir(field))),
    row(Rule::AliasLeftEmpty, &[Hamba], Misreads, RENAME_IN_STEPS,
        Test::Field(|at, field, _| at.is_second_heir(field))),

    row(Rule::EnumDefaultIgnored, &[PythonAvro], Fails, "Give every reader a symbol before any writer sends it, and remove none.",
        Test::Value(|at, _| at.folded_symbol().is_some())),
    row(Rule::TextNotPromoted, &[PythonAvro], Fails, NEW_FIELD,
        Test::Value(|at, _| at.swaps_text_and_bytes())),
    row(Rule::ItemsNotResolved, &[PythonAvro], Fails, NEW_FIELD,
        Test::Value(|at, _| at.changes_kind_of_items())),
    row(Rule::BareBytes, &[PythonAvro, Avsc, Hamba, ApacheAvro], Fails, "Put the bytes in a field of a record.",
        Test::Pair(|walk| matches!(walk.plan.writer[walk.plan.writer.root].kind, Kind::Bytes))),
    row(Rule::RecursionEndless, &[Hamba], Fails, "Put the new version on a new topic, or refer to other records by an id.",
        Test::Pair(|walk| place::is_recursive(walk) && walk.versions_differ())),

    row(Rule::UnionNotLeft, &[PythonAvro, Hamba], Fails, NEW_FIELD,
        Test::Value(|at, _| at.leaves_union())),
    row(Rule::MadeNullable, &[Hamba], Fails, NEW_FIELD,
        Test::Value(|at, _| at.becomes_pointer())),
    row(Rule::BranchesMerged, &[Hamba], Fails, NARROWEST_FIRST,
        Test::Value(|at, _| at.merges_branches())),
    row(Rule::BranchPromoted, &[Avsc, Hamba], Misreads, NARROWEST_FIRST,
        Test::Value(|at, _| at.promotes_needlessly())),
    row(Rule::BranchUnwrapped, &[Hamba], Misreads, NEW_FIELD,
        Test::Value(|at, _| at.loses_wrapper())),
    row(Rule::BranchLooksAlike, &[ApacheAvro], Misreads, "Put this branch before those that could take its values, or give each branch a nullable field of its own.",
        Test::Value(|at, _| at.has_earlier_look_alike())),

    row(Rule::LaterBranchRefused, &[Avsc, Hamba], Fails, FIRST_BRANCH,
        Test::AnyDefault(defaults::is_of_later_branch)),
    row(Rule::LaterBranchUnusable, &[PythonAvro], Fails, FIRST_BRANCH,
        Test::NeededDefault(defaults::is_of_later_branch)),
    row(Rule::LaterBranchAsNull, &[ApacheAvro], Misreads, FIRST_BRANCH,
        Test::NeededDefault(defaults::follows_null)),
    row(Rule::LaterBranchAsFirst, &[ApacheAvro], Fails, FIRST_BRANCH,
        Test::NeededDefault(defaults::follows_a_value)),
    row(Rule::UnionDefaultUnusable, &[Hamba], Fails, NULL_DEFAULT,
        Test::NeededDefault(defaults::needs_branch_name)),
    row(Rule::InnerNullUnusable, &[Hamba], Fails, NULL_DEFAULT,
        Test::NeededDefault(defaults::holds_null)),
    row(Rule::DefaultAsUtf8, &[PythonAvro, ApacheAvro], Misreads, NULL_DEFAULT,
        Test::NeededDefault(defaults::is_binary)),
    row(Rule::DefaultLacksPoint, &[PythonAvro], Fails, WITH_POINT,
        Test::NeededDefault(defaults::lacks_point)),
    row(Rule::DefaultInQuotes, &[Avsc, Hamba], Fails, WITH_POINT,
        Test::AnyDefault(defaults::is_quoted_number)),
    row(Rule::LogicalDefaultRefused, &[ApacheAvro], Fails, "Give a real UUID or no default, or make a new field nullable with the default null.",
        Test::AnyDefault(defaults::is_not_taken_from_text)),
    row(Rule::DefaultNotUuid, &[Fastavro], Fails, NULL_DEFAULT,
        Test::NeededDefault(defaults::is_no_uuid)),
    row(Rule::LargeDefaultRefused, &[Avsc], Fails, "Give a default below 2^53.",
        Test::AnyDefault(defaults::is_large)),
    row(Rule::LargeDefaultRounded, &[Hamba], Misreads, "Give a default below 2^53.",
        Test::NeededDefault(defaults::is_large)),
    row(Rule::DefaultNotPadded, &[Fastavro, PythonAvro, ApacheAvro], Misreads, FULL_DEFAULT,
        Test::NeededDefault(defaults::has_wrong_size)),
    row(Rule::DefaultSizeRefused, &[Avsc], Fails, FULL_DEFAULT,
        Test::AnyDefault(defaults::has_wrong_size)),
    row(Rule::DefaultNotConverted, &[PythonAvro], Misreads, NULL_DEFAULT,
        Test::NeededDefault(defaults::has_python_class)),

    row(Rule::WritersLogicalType, &[Fastavro, PythonAvro], Misreads, NEW_FIELD,
        Test::Value(|at, client| at.changes_class(client))),
    row(Rule::LogicalTypeKept, &[ApacheAvro], Fails, NEW_FIELD,
        Test::Value(|at, _| at.loses_logical_type())),
    row(Rule::ContentChecked, &[ApacheAvro], Fails, NEW_FIELD,
        Test::Value(|at, _| at.gains_checked_type())),
    row(Rule::ShortDecimal, &[ApacheAvro], Fails, "Keep decimals in a fixed, which always has all its bytes.",
        Test::Value(|at, _| at.has_short_decimals())),
    row(Rule::LongTooLarge, &[Avsc], Fails, "Count in microseconds, or give avsc a long type of your own.",
        Test::Value(|at, _| at.counts_nanoseconds())),
];
