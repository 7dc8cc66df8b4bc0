//! Every rule, in one table. A test holds `docs/rules.md` against it.
//! The breaks are the errors of <https://avro.apache.org/docs/1.12.0/specification/#schema-resolution>, under Java's names.

use serde::Serialize;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    /// The registry refuses it.
    Break,
    /// The registry accepts it, yet values change meaning.
    Corruption,
    /// A client that was asked about fails or misreads.
    Client,
    /// It reads, but something can be lost, or some clients fail.
    Warning,
}

impl Severity {
    /// For counting, as in `2 breaks`.
    pub fn noun(self) -> &'static str {
        if self == Severity::Client { "client finding" } else { self.word() }
    }

    pub fn word(self) -> &'static str {
        match self {
            Severity::Break => "break",
            Severity::Corruption => "corruption",
            Severity::Client => "client",
            Severity::Warning => "warning",
        }
    }
}

/// Makes the enum and its table from one list, so that no rule can lack a row.
macro_rules! rules {
    ($($rule:ident: $severity:ident, $name:literal, $purpose:literal;)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum Rule {
            $(#[doc = $purpose] $rule,)*
        }

        impl Rule {
            pub const ALL: &[Rule] = &[$(Rule::$rule,)*];
        }

        const TABLE: &[(Severity, &str, &str)] = &[$((Severity::$severity, $name, $purpose),)*];
    };
}

rules! {
    MissingDefault: Break, "READER_FIELD_MISSING_DEFAULT_VALUE",
        "The reader has a field that the writer lacks, with no default.";
    TypeMismatch: Break, "TYPE_MISMATCH",
        "The written type does not promote to the reader's. As in the registry, also a new enum field whose only \
         default is the enum's own.";
    NameMismatch: Break, "NAME_MISMATCH",
        "A record, enum or fixed has another name.";
    MissingEnumSymbols: Break, "MISSING_ENUM_SYMBOLS",
        "The reader's enum lacks a symbol and has no default.";
    MissingUnionBranch: Break, "MISSING_UNION_BRANCH",
        "No branch of the reader's union takes a written type. A cause inside a branch is reported as that cause.";
    FixedSizeMismatch: Break, "FIXED_SIZE_MISMATCH",
        "A fixed has another size.";
    AmbiguousAlias: Break, "AMBIGUOUS_ALIAS",
        "A field's name and aliases match several written fields. The registry has no name for this.";

    DecimalScaleChanged: Corruption, "DECIMAL_SCALE_CHANGED",
        "7.5000 is read as 750.00.";
    TimeUnitChanged: Corruption, "TIME_UNIT_CHANGED",
        "Milliseconds are read as microseconds, or the like.";
    LogicalTypeChanged: Corruption, "LOGICAL_TYPE_CHANGED",
        "One logical type is read as another, or a decimal as text, or text as a decimal.";
    UnusableDefault: Corruption, "UNUSABLE_DEFAULT",
        "A default that is needed is no value of its type, as with an unknown symbol, so the read fails.";
    MisspeltDefault: Corruption, "MISSPELT_DEFAULT",
        "A default that is needed has digits, base64 or other text where Avro takes bytes: a decimal's \"0.00\" is \
         8083333.60 in Java.";
    KeyRepartitions: Corruption, "KEY_REPARTITIONS",
        "The schema of a subject whose name ends in -key changes at all, even in a doc. Its new id is part of each \
         key's bytes, so equal keys go to other partitions.";

    LikelyRename: Warning, "LIKELY_RENAME",
        "A field is dropped, and another takes its default: one with a like name and type, or one of the same type \
         between the same neighbours.";
    ContestedAlias: Warning, "CONTESTED_ALIAS",
        "Two fields are read from one written field, and Java fills only one.";
    PrecisionLoss: Warning, "PRECISION_LOSS",
        "int or long is read as float, or long as double.";
    BytesAsString: Warning, "BYTES_AS_STRING",
        "Bytes that are not UTF-8 fail here, and are mangled in Java.";
    SymbolsFolded: Warning, "SYMBOLS_FOLDED",
        "Symbols are read as the enum's default.";
    NamespaceMoved: Warning, "NAMESPACE_MOVED",
        "A type keeps its name in another namespace. Some clients fail, and Java ignores its fields' aliases.";
    UnionDefaultNotFirst: Warning, "UNION_DEFAULT_NOT_FIRST",
        "A new default is not of the union's first branch, which Avro before 1.12 refuses.";
    DefaultChanged: Warning, "DEFAULT_CHANGED",
        "Old and new readers disagree about messages without the field.";
    SuspectDefault: Warning, "SUSPECT_DEFAULT",
        "A new default looks misspelt, but no version compared needs it, or it is a lone digit that may be meant as \
         a byte.";
    DecimalNarrowed: Warning, "DECIMAL_NARROWED",
        "The reader's precision is smaller.";
    DecimalAsBytes: Warning, "DECIMAL_AS_BYTES",
        "Only one side takes the bytes for a decimal.";
    LogicalTypeIgnored: Warning, "LOGICAL_TYPE_IGNORED",
        "Avro ignores a logical type: it is on the field and not its type, is misspelt, or does not suit its type, \
         as with a scale above the precision.";
    SchemaDeleted: Warning, "SCHEMA_DELETED",
        "A schema of the repository is gone, and no new file has its type.";

    // clients/table.rs says whom each of these concerns, and when.
    FieldAliasIgnored: Client, "FIELD_ALIAS_IGNORED",
        "The field's alias is ignored, and it has no default.";
    DefaultHidesAlias: Client, "DEFAULT_HIDES_ALIAS",
        "The field's alias is ignored, so it takes its default in place of the written value.";
    TypeAliasIgnored: Client, "TYPE_ALIAS_IGNORED",
        "The type's alias is ignored, so its names do not match.";
    NamespaceCompared: Client, "NAMESPACE_COMPARED",
        "Types are matched by their full names, and the namespace has changed.";
    MovedAliasIgnored: Client, "MOVED_ALIAS_IGNORED",
        "A field's alias is ignored in a record that has moved to another namespace.";
    MovedAliasFollowed: Client, "MOVED_ALIAS_FOLLOWED",
        "In a record that has moved to another namespace, the field is read through its alias, while Java gives its \
         default.";
    AliasReadOnce: Client, "ALIAS_READ_ONCE",
        "Two fields are read from one written field, and only one is filled.";
    AliasLeftEmpty: Client, "ALIAS_LEFT_EMPTY",
        "Two fields are read from one written field, and one of them is left at zero.";
    EnumDefaultIgnored: Client, "ENUM_DEFAULT_IGNORED",
        "The enum's default is ignored, so a symbol that the reader lacks is an error.";
    TextNotPromoted: Client, "TEXT_NOT_PROMOTED",
        "A string is not read as bytes, nor bytes as a string.";
    ItemsNotResolved: Client, "ITEMS_NOT_RESOLVED",
        "The items of an array or a map must keep their type, even where it could be promoted.";
    BareBytes: Client, "BARE_BYTES",
        "Confluent's serializers leave out the length where the whole schema is bytes, and it is expected.";
    RecursionEndless: Client, "RECURSION_ENDLESS",
        "Resolving two versions of a recursive record never ends, and the process dies.";
    UnionNotLeft: Client, "UNION_NOT_LEFT",
        "A union is read only as a union, even where every branch fits.";
    MadeNullable: Client, "MADE_NULLABLE",
        "A nullable field is a pointer in Go, and a value that was not written as nullable is not read into one.";
    BranchesMerged: Client, "BRANCHES_MERGED",
        "Two written branches resolve to the same branch of the reader's, which is an error.";
    BranchPromoted: Client, "BRANCH_PROMOTED",
        "The value is promoted into an earlier branch, though a later one has its own type.";
    BranchUnwrapped: Client, "BRANCH_UNWRAPPED",
        "The reader's own messages have this value in a map under its branch's name, but these have it bare.";
    BranchLooksAlike: Client, "BRANCH_LOOKS_ALIKE",
        "A branch is chosen by what fits and not by its name, and an earlier one fits this value.";
    LaterBranchRefused: Client, "LATER_BRANCH_REFUSED",
        "A schema is refused, be it the writer's, if a default is not of its union's first branch.";
    LaterBranchUnusable: Client, "LATER_BRANCH_UNUSABLE",
        "A default that is not of its union's first branch cannot be used.";
    LaterBranchAsNull: Client, "LATER_BRANCH_AS_NULL",
        "The union starts with null, so the field becomes null whatever its default.";
    LaterBranchAsFirst: Client, "LATER_BRANCH_AS_FIRST",
        "The default is taken for a value of the union's first branch, which it is not.";
    UnionDefaultUnusable: Client, "UNION_DEFAULT_UNUSABLE",
        "A union's default cannot be a record, an enum, a fixed, a map or a time.";
    InnerNullUnusable: Client, "INNER_NULL_UNUSABLE",
        "A default cannot hold a union's null inside a record, an array or a map.";
    DefaultAsUtf8: Client, "DEFAULT_AS_UTF8",
        "A default for bytes is encoded as UTF-8, so each byte above 127 becomes two.";
    DefaultLacksPoint: Client, "DEFAULT_LACKS_POINT",
        "A default for a float or a double must be a number with a point.";
    DefaultInQuotes: Client, "DEFAULT_IN_QUOTES",
        "A schema is refused, be it the writer's, if a float's default is in quotes.";
    LogicalDefaultRefused: Client, "LOGICAL_DEFAULT_REFUSED",
        "A schema is refused, be it the writer's, for a default of a duration or a big-decimal, or one that is no \
         UUID.";
    DefaultNotUuid: Client, "DEFAULT_NOT_UUID",
        "The default is parsed as a UUID, and it is none.";
    LargeDefaultRefused: Client, "LARGE_DEFAULT_REFUSED",
        "A schema is refused, be it the writer's, if a long's default is beyond 2^53.";
    LargeDefaultRounded: Client, "LARGE_DEFAULT_ROUNDED",
        "A long's default goes through a double, which rounds it beyond 2^53.";
    DefaultNotPadded: Client, "DEFAULT_NOT_PADDED",
        "The default keeps its length, though the fixed has another size.";
    DefaultSizeRefused: Client, "DEFAULT_SIZE_REFUSED",
        "A schema is refused, be it the writer's, if a default has not the size of its fixed.";
    DefaultNotConverted: Client, "DEFAULT_NOT_CONVERTED",
        "The default comes as a raw number or as bytes, and not as a date, a time or a decimal.";
    WritersLogicalType: Client, "WRITERS_LOGICAL_TYPE",
        "The value has the writer's logical type and not the reader's, as with a number in place of a datetime.";
    LogicalTypeKept: Client, "LOGICAL_TYPE_KEPT",
        "A value that was written with a logical type is read only as that same type.";
    ContentChecked: Client, "CONTENT_CHECKED",
        "A value that is no UUID, or no big-decimal, is an error, and the writer's type allows any.";
    ShortDecimal: Client, "SHORT_DECIMAL",
        "A decimal is refused if it has fewer bytes than its precision allows, as small ones do, even with no \
         change of schema.";
    LongTooLarge: Client, "LONG_TOO_LARGE",
        "A long above 2^53 is an error, and a timestamp in nanoseconds is one.";
}

impl Rule {
    pub fn severity(self) -> Severity {
        TABLE[self as usize].0
    }

    /// The registry's own name, where it has one.
    pub fn name(self) -> &'static str {
        TABLE[self as usize].1
    }

    pub fn purpose(self) -> &'static str {
        TABLE[self as usize].2
    }
}

impl std::fmt::Display for Rule {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str(self.name())
    }
}

impl Serialize for Rule {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.name())
    }
}
