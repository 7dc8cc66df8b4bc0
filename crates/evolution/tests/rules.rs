//! Each rule, on the smallest change that sets it off, and the changes that must set off none.

use std::sync::Arc;

use evolution::check::{Finding, Upgrade, check};
use evolution::clients::{DIFFERENCES, Difference};
use evolution::{Dialect, Mode, Plan, Rule, Schema};

/// Single quotes stand for double ones.
fn record(fields: &str) -> Arc<Schema> {
    Schema::parse("schema", &format!("{{'type': 'record', 'name': 'R', 'fields': [\n{fields}]}}").replace('\'', "\""))
        .unwrap()
}

fn findings(old: &str, new: &str, mode: Mode) -> Vec<Finding> {
    check(&[record(old)], &record(new), mode).findings
}

fn of_type(ty: &str) -> String {
    format!("{{'name': 'x', 'type': {ty}}}")
}

fn debezium(kind: &str, class: &str) -> String {
    format!("{{'type': '{kind}', 'connect.name': 'io.debezium.time.{class}'}}")
}

fn connect_decimal(scale: i8) -> String {
    let name = "'connect.name': 'org.apache.kafka.connect.data.Decimal'";
    format!("{{'type': 'bytes', {name}, 'connect.parameters': {{'scale': '{scale}'}}}}")
}

const DECIMAL: &str = "{'type': 'bytes', 'logicalType': 'decimal', 'precision': 12, 'scale': 2}";

#[test]
fn the_docs_have_the_table_of_rules() {
    let docs = std::fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/rules.md")).unwrap();
    let cells = docs.lines().map(|line| line.split('|').map(str::trim).collect::<Vec<_>>());
    let rows: Vec<_> =
        cells.filter(|row| row.len() == 6 && row[2].starts_with('`')).map(|row| row[1..4].join(" | ")).collect();
    let table = Rule::ALL.iter().map(|rule| format!("{} | `{rule}` | {}", rule.severity().word(), rule.purpose()));
    assert_eq!(rows, table.collect::<Vec<_>>());
    for Difference { rule, clients, outcome, .. } in DIFFERENCES {
        let names: Vec<_> = clients.iter().map(|client| client.name()).collect();
        let who = format!("{} | {}: {} |", rule.purpose(), outcome.word(), names.join(", "));
        assert!(docs.contains(&who), "{who}");
    }
}

#[test]
fn a_misspelt_default_is_mended_by_its_bytes() {
    let fixed = |rest: &str| format!("{{'type': 'fixed', 'name': 'F', {rest}}}");
    let price = fixed("'size': 4, 'logicalType': 'decimal', 'precision': 9, 'scale': 2");
    let rows = [
        ("digits", DECIMAL, "'0.00'", "0.00"),
        ("a whole number", DECIMAL, "'0'", "0.00"),
        ("negative", DECIMAL, "'-12.5'", "-12.50"),
        ("base64", DECIMAL, "'BNI='", "12.34"),
        ("base64 of zero", DECIMAL, "'AAAA'", "0.00"),
        ("in a union", &format!("[{DECIMAL}, 'null']"), "'1.5'", "1.50"),
        ("in an array", &format!("{{'type': 'array', 'items': {DECIMAL}}}"), "['1']", "[1.00]"),
        ("Connect's decimal", &connect_decimal(2), "'0.5'", "\"2\""),
        ("a fixed decimal", &price, "'-1'", "-1.00"),
        (
            "a fixed UUID",
            &fixed("'size': 16, 'logicalType': 'uuid'"),
            "'00000000-0000-0000-0000-000000000001'",
            "\"00000000-0000-0000-0000-000000000001\"",
        ),
    ];
    for (name, ty, default, value) in rows {
        let found = findings("", &of_type(&format!("{ty}, 'default': {default}")), Mode::Backward);
        let [finding] = &found[..] else { panic!("{name}: {found:?}") };
        assert_eq!(finding.rule, Rule::MisspeltDefault, "{name}");
        let mended = Schema::parse("", &finding.edit.as_ref().unwrap().apply()).unwrap();
        assert_eq!(
            Plan::new(&record(""), &mended).to_json(&[], Dialect::Plain).unwrap(),
            format!("{{\"x\":{value}}}"),
            "{name}"
        );
    }
    let rule = |default: &str| {
        findings("", &of_type(&format!("{DECIMAL}, 'default': '{default}'")), Mode::Backward)
            .pop()
            .map(|found| found.rule)
    };
    assert_eq!(["", r"\\u0000"].map(rule), [Some(Rule::MisspeltDefault); 2]);
    assert_eq!(["2", r"\u0030", r"\u0000", "d"].map(rule), [Some(Rule::SuspectDefault), None, None, None]);
}

#[test]
fn renames_are_matched_one_to_one_and_strangers_are_not() {
    let rows: [(&str, &str, &str, &[&str]); 8] = [
        (
            "another case, reordered",
            "aV aK12 aVErr aV_aK12_Cov",
            "a_V_aK12_Cov a_VErr a_K12 a_V",
            &["aV_aK12_Cov", "aVErr", "aK12", "aV"],
        ),
        ("short forms and typos", "qty adress mail", "email address quantity other", &["mail", "adress", "qty"]),
        ("a suffix", "total a b", "c total_cents", &["total"]),
        ("the same place", "id spam kept", "id score kept", &["spam"]),
        ("another number", "line1 a", "b c line2", &[]),
        ("opposites", "minPrice weight", "maxPrice colour size", &[]),
        ("too many strangers", "a b c d kept", "v w x y z kept", &[]),
        ("another place", "gone kept", "kept added", &[]),
    ];
    let fields = |names: &str| {
        names
            .split(' ')
            .map(|name| format!("{{'name': '{name}', 'type': 'int', 'default': 0}}"))
            .collect::<Vec<_>>()
            .join(", ")
    };
    for (name, old, new, expected) in rows {
        let found = findings(&fields(old), &fields(new), Mode::Backward);
        let sources: Vec<_> = found.iter().filter_map(|finding| finding.message.split(' ').next()).collect();
        assert_eq!(sources, expected, "{name}");
    }
    let documented =
        |name: &str, doc: &str| format!("{{'name': '{name}', 'type': 'int', 'default': 0, 'doc': '{doc}'}}");
    assert!(
        findings(&documented("a", "Grams of flour"), &documented("b", "Minutes to bake"), Mode::Backward).is_empty()
    );
}

#[test]
fn an_alias_that_is_another_fields_name_is_refused_in_any_new_version() {
    let (own, documented) =
        ("{'name': 'a', 'type': 'int', 'aliases': ['b']}, {'name': 'b', 'type': 'int'}", "'int', 'doc': 'new'");
    assert!(findings(own, &own.replace(' ', ""), Mode::Full).is_empty());
    assert_eq!(findings(own, &own.replace("'int'", documented), Mode::Backward)[0].rule, Rule::AmbiguousAlias);
}

#[test]
fn each_change_of_type_has_its_rule() {
    let logical = |kind: &str, name: &str, precision: u8, scale: u8| {
        format!("{{'type': '{kind}', 'logicalType': '{name}', 'precision': {precision}, 'scale': {scale}}}")
    };
    let symbols = |name: &str, rest: &str| format!("{{'type': 'enum', 'name': '{name}', 'symbols': {rest}}}");
    let fixed = |size: u8| format!("{{'type': 'fixed', 'name': 'F', 'size': {size}}}");
    let rows = [
        ("narrowed", "'long'", "'int'", "TYPE_MISMATCH", false),
        ("no longer nullable", "['null', 'int']", "'int'", "TYPE_MISMATCH", true),
        ("branch removed", "['int', 'string']", "['null', 'int']", "MISSING_UNION_BRANCH", true),
        ("symbol removed", &symbols("E", "['A', 'B']"), &symbols("E", "['A']"), "MISSING_ENUM_SYMBOLS", true),
        (
            "symbol removed in a union",
            &format!("['null', {}]", symbols("E", "['A', 'B']")),
            &format!("['null', {}]", symbols("E", "['A']")),
            "MISSING_ENUM_SYMBOLS",
            true,
        ),
        ("enum renamed", &symbols("E", "['A']"), &symbols("n.G", "['A']"), "NAME_MISMATCH", true),
        ("fixed resized", &fixed(1), &fixed(2), "FIXED_SIZE_MISMATCH", false),
        (
            "scale lowered",
            &logical("bytes", "decimal", 9, 4),
            &logical("bytes", "decimal", 9, 2),
            "DECIMAL_SCALE_CHANGED",
            false,
        ),
        (
            "millis to micros",
            &logical("long", "timestamp-millis", 0, 0),
            &logical("long", "timestamp-micros", 0, 0),
            "TIME_UNIT_CHANGED",
            false,
        ),
        (
            "date to timestamp",
            &logical("int", "date", 0, 0),
            &logical("long", "timestamp-millis", 0, 0),
            "LOGICAL_TYPE_CHANGED",
            false,
        ),
        (
            "precision lowered",
            &logical("bytes", "decimal", 9, 2),
            &logical("bytes", "decimal", 5, 2),
            "DECIMAL_NARROWED",
            false,
        ),
        ("decimal to bytes", &logical("bytes", "decimal", 9, 2), "'bytes'", "DECIMAL_AS_BYTES", false),
        ("decimal to text", &logical("bytes", "decimal", 9, 2), "'string'", "LOGICAL_TYPE_CHANGED", false),
        ("text to decimal", "'string'", &logical("bytes", "decimal", 9, 2), "LOGICAL_TYPE_CHANGED", false),
        (
            "Debezium millis to micros",
            &debezium("long", "Timestamp"),
            &debezium("long", "MicroTimestamp"),
            "TIME_UNIT_CHANGED",
            false,
        ),
        (
            "Debezium nanos to Avro millis",
            &debezium("long", "NanoTimestamp"),
            &logical("long", "timestamp-millis", 0, 0),
            "TIME_UNIT_CHANGED",
            false,
        ),
        ("Debezium time widened", &debezium("int", "Time"), &debezium("long", "MicroTime"), "TIME_UNIT_CHANGED", false),
        (
            "Debezium date to timestamp",
            &debezium("int", "Date"),
            &debezium("long", "Timestamp"),
            "LOGICAL_TYPE_CHANGED",
            false,
        ),
        (
            "Debezium time to duration",
            &debezium("long", "MicroTime"),
            &debezium("long", "MicroDuration"),
            "LOGICAL_TYPE_CHANGED",
            false,
        ),
        ("Connect scale negated", &connect_decimal(2), &connect_decimal(-2), "DECIMAL_SCALE_CHANGED", false),
        (
            "Connect to Avro decimal",
            &connect_decimal(2),
            &logical("bytes", "decimal", 64, 3),
            "DECIMAL_SCALE_CHANGED",
            false,
        ),
        (
            "logical type on the field",
            "'long'",
            "'long', 'logicalType': 'timestamp-millis'",
            "LOGICAL_TYPE_IGNORED",
            false,
        ),
        (
            "misspelt key",
            "'long'",
            "{'type': 'long', 'logicaltype': 'timestamp-millis'}",
            "LOGICAL_TYPE_IGNORED",
            false,
        ),
        ("misspelt name", "'long'", &logical("long", "timestamp_millis", 0, 0), "LOGICAL_TYPE_IGNORED", false),
        ("name with spaces", "'int'", &logical("int", " date ", 0, 0), "LOGICAL_TYPE_IGNORED", false),
        ("wrong base type", "'long'", &logical("long", "date", 0, 0), "LOGICAL_TYPE_IGNORED", false),
        ("scale above precision", "'bytes'", &logical("bytes", "decimal", 2, 4), "LOGICAL_TYPE_IGNORED", false),
        (
            "precision as text",
            "'bytes'",
            "{'type': 'bytes', 'logicalType': 'decimal', 'precision': '9'}",
            "LOGICAL_TYPE_IGNORED",
            false,
        ),
        ("scale on the field", DECIMAL, &format!("{DECIMAL}, 'scale': 3"), "LOGICAL_TYPE_IGNORED", false),
        ("decimal default as digits", DECIMAL, &format!("{DECIMAL}, 'default': '0.00'"), "SUSPECT_DEFAULT", false),
        ("long to double", "'long'", "'double'", "PRECISION_LOSS", false),
        ("bytes to text", "'bytes'", "'string'", "BYTES_AS_STRING", false),
        (
            "symbol left to the default",
            &symbols("E", "['A', 'B']"),
            &symbols("E", "['A'], 'default': 'A'"),
            "SYMBOLS_FOLDED",
            false,
        ),
        ("namespace changed", &symbols("a.E", "['A']"), &symbols("b.E", "['A']"), "NAMESPACE_MOVED", false),
        ("default changed", "'int', 'default': 1", "'int', 'default': 2", "DEFAULT_CHANGED", false),
        (
            "map default changed",
            "{'type': 'map', 'values': 'int'}, 'default': {'a': 1}",
            "{'type': 'map', 'values': 'int'}, 'default': {'b': 1}",
            "DEFAULT_CHANGED",
            false,
        ),
        (
            "default for the second branch",
            "'string'",
            "['string', 'null'], 'default': null",
            "UNION_DEFAULT_NOT_FIRST",
            false,
        ),
    ];
    for (name, old, new, rule, has_edit) in rows {
        let found = findings(&of_type(old), &of_type(new), Mode::Backward);
        let found: Vec<_> = found
            .iter()
            .map(|one| (one.rule.name(), one.path.as_str(), one.span.position().0, one.edit.is_some()))
            .collect();
        assert_eq!(found, [(rule, "x", 2, has_edit)], "{name}");
    }
}

#[test]
fn a_rename_is_mended_by_an_alias_and_warned_of_when_silent() {
    let old = "{'name': 'total', 'type': 'int'}";
    let broken = findings(old, "{'name': 'amount', 'type': 'int'}", Mode::Backward);
    assert!(broken[0].edit.as_ref().unwrap().apply().contains(r#""type": "int", "aliases": ["total"]}"#));
    assert_eq!(
        findings(old, "{'name': 'amount', 'type': 'int', 'default': 0}", Mode::Backward)[0].rule.name(),
        "LIKELY_RENAME"
    );
}

#[test]
fn a_rename_is_seen_through_a_wider_type_and_a_split_is_none() {
    let widened = "{'name': 'a', 'type': 'null', 'default': null}, {'name': 'user_count', 'type': ['null', 'long'], 'default': null}";
    assert_eq!(
        findings("{'name': 'userCount', 'type': 'int'}", widened, Mode::Backward)[0].rule.name(),
        "LIKELY_RENAME"
    );
    let (name, split) = (
        "{'name': 'name', 'type': 'string'}",
        "{'name': 'first_name', 'type': 'string'}, {'name': 'last_name', 'type': 'string'}",
    );
    let edits: Vec<_> =
        findings(name, split, Mode::Backward).into_iter().map(|finding| finding.edit.unwrap().text).collect();
    assert_eq!(edits, [r#", "default": """#; 2]);
    assert_eq!(
        findings(name, &split.replace('}', ", 'aliases': ['name']}"), Mode::Backward)[0].rule.name(),
        "CONTESTED_ALIAS"
    );
}

#[test]
fn a_cause_names_its_branch_and_an_item_gets_its_edit() {
    let union = |fields: &str| {
        ["A", "B"].map(|name| format!("{{'type': 'record', 'name': '{name}', 'fields': [{fields}]}}")).join(", ")
    };
    let found = findings(
        &of_type(&format!("[{}]", union(""))),
        &of_type(&format!("[{}]", union(&of_type("'int'")))),
        Mode::Backward,
    );
    assert!(found[0].message.ends_with("branch A)") && found[1].message.ends_with("branch B)"));
    let list = |items: String| of_type(&format!("{{'type': 'array', 'items': {items}}}"));
    let fixed = "{'type': 'fixed', 'name': 'F', 'size': 1}";
    assert!(findings(&list(format!("['null', {fixed}]")), &list(fixed.into()), Mode::Backward)[0].edit.is_some());
}

#[test]
fn a_removed_default_is_offered_back() {
    let [first, second, last] =
        ["", "{'name': 'x', 'type': 'int', 'default': 7}", "{'name': 'x', 'type': 'int'}"].map(record);
    assert!(check(&[first, second], &last, Mode::BackwardTransitive).findings[0].fix.contains(r#""default": 7"#));
}

#[test]
fn a_corruption_shows_the_value_both_ways() {
    let [old, new] = [4, 2].map(|scale| {
        of_type(&format!("{{'type': 'bytes', 'logicalType': 'decimal', 'precision': 9, 'scale': {scale}}}"))
    });
    assert_eq!(findings(&old, &new, Mode::Backward)[0].misread, Some(("7.5000".into(), "750.00".into())));
}

#[test]
fn ordinary_safe_changes_raise_nothing() {
    let rows = [
        ("optional field added", "", "{'name': 'x', 'type': ['null', 'string'], 'default': null}"),
        (
            "promoted and documented",
            "{'name': 'x', 'type': 'int', 'default': 1}",
            "{'name': 'x', 'type': 'double', 'default': 1.0, 'doc': 'new'}",
        ),
        ("made nullable", "{'name': 'x', 'type': 'int'}", "{'name': 'x', 'type': ['null', 'long'], 'default': null}"),
        (
            "text to UUID",
            "{'name': 'x', 'type': 'string'}",
            "{'name': 'x', 'type': {'type': 'string', 'logicalType': 'uuid'}}",
        ),
        ("renamed with an alias", "{'name': 'x', 'type': 'int'}", "{'name': 'y', 'type': 'int', 'aliases': ['x']}"),
        ("unknown logical type", &of_type("'string'"), &of_type("{'type': 'string', 'logicalType': 'varchar'}")),
        (
            "Debezium to Avro in one unit",
            &of_type(&debezium("long", "Timestamp")),
            &of_type("{'type': 'long', 'logicalType': 'timestamp-millis'}"),
        ),
        (
            "logical type repeated on the field",
            &of_type(DECIMAL),
            &of_type(&format!("{DECIMAL}, 'logicalType': 'decimal'")),
        ),
        (
            "unrelated fields swapped",
            "{'name': 'email', 'type': ['null', 'string']}",
            "{'name': 'country', 'type': 'string', 'default': 'USA'}",
        ),
    ];
    for (name, old, new) in rows {
        assert!(findings(old, new, Mode::Backward).is_empty(), "{name}");
    }
}

#[test]
fn each_mode_covers_its_versions_and_directions() {
    // The last version reads the second but not the first, and both read it.
    let [first, second, last] =
        ["", "{'name': 'x', 'type': 'int', 'default': 0}", "{'name': 'x', 'type': 'int'}"].map(record);
    let verdicts = Mode::ALL.map(|mode| check(&[first.clone(), second.clone()], &last, mode).compatible);
    assert_eq!(verdicts, [true, true, false, true, true, true, false]);
    let order = |old: &Arc<Schema>, new| check(std::slice::from_ref(old), new, Mode::None).upgrade_first;
    let other = record(&of_type("'string'"));
    let orders = [order(&first, &second), order(&first, &last), order(&last, &first), order(&last, &other)];
    assert_eq!(orders, [Upgrade::Either, Upgrade::Producers, Upgrade::Consumers, Upgrade::Neither]);
}

#[test]
fn every_problem_is_reported_at_each_place() {
    let old = "{'name': 'a', 'type': {'type': 'fixed', 'name': 'F', 'size': 1}}, {'name': 'b', 'type': {'type': 'array', 'items': 'F'}}";
    let new = "{'name': 'a', 'type': 'int'}, {'name': 'b', 'type': {'type': 'array', 'items': 'int'}}, {'name': 'c', 'type': 'int'}";
    let mut paths: Vec<_> = findings(old, new, Mode::Backward).into_iter().map(|finding| finding.path).collect();
    paths.sort();
    assert_eq!(paths, ["a", "b[]", "c"]);
}
