//! Plain JSON, value by value: what is accepted, its bytes, how it prints, and what is refused.

use evolution::{Dialect, Encoder, Plan, Schema};

fn logical(kind: &str, name: &str) -> String {
    format!(r#"{{"type": "{kind}", "logicalType": "{name}", "precision": 6, "scale": 2}}"#)
}

const USER: &str = r#"{"type": "record", "name": "User", "fields": [{"name": "name", "type": "string"},
    {"name": "age", "type": "int"}, {"name": "country", "type": "string", "default": "USA"}]}"#;
const MAP_OF_MAPS: &str = r#"{"type": "map", "values": {"type": "map", "values": "int"}}"#;
const TWO_RECORDS: &str = r#"[{"type": "record", "name": "A", "fields": [{"name": "x", "type": "int"}]},
    {"type": "record", "name": "B", "fields": [{"name": "x", "type": "int"}, {"name": "y", "type": "int", "default": 0}]}]"#;

#[test]
fn values_have_these_bytes_and_print_like_this() {
    let rows = [
        ("whole float as int", r#""int""#, "36.0", "48", "36"),
        ("smallest long", r#""long""#, "-9223372036854775808", "ffffffffffffffffff01", "-9223372036854775808"),
        ("inexact fraction", r#""float""#, "0.1", "cdcccc3d", "0.1"),
        ("last exact float", r#""float""#, "16777216", "0000804b", "16777216.0"),
        ("negative zero", r#""float""#, "-0e5", "00000080", "-0.0"),
        ("too large for int", r#"["int", "float"]"#, "3000000000", "025ed0324f", r#"{"float":3000000000.0}"#),
        ("infinity", r#""double""#, r#""-Infinity""#, "000000000000f0ff", r#""-Infinity""#),
        ("control characters", r#""string""#, r#""\u001b\u009b¢""#, "0a1bc29bc2a2", r#""\u001b\u009b¢""#),
        ("Latin-1 bytes", r#""bytes""#, r#""\u00ff""#, "02ff", r#""ÿ""#),
        ("before the epoch", &logical("int", "date"), r#""1969-12-31""#, "01", r#""1969-12-31""#),
        ("past the calendar", &logical("int", "date"), "2147483647", "feffffff0f", "2147483647"),
        ("time of day", &logical("int", "time-millis"), r#""00:00:01""#, "d00f", r#""00:00:01.000""#),
        (
            "zone offset",
            &logical("long", "timestamp-millis"),
            r#""1970-01-01T01:00:00.001+01:00""#,
            "02",
            r#""1970-01-01T00:00:00.001Z""#,
        ),
        (
            "last instant",
            &logical("long", "timestamp-millis"),
            r#""9999-12-31T23:59:59.999Z""#,
            "feeffea1fa9d73",
            r#""9999-12-31T23:59:59.999Z""#,
        ),
        ("number as timestamp", &logical("long", "timestamp-micros"), "-1", "01", r#""1969-12-31T23:59:59.999999Z""#),
        (
            "local timestamp",
            &logical("long", "local-timestamp-millis"),
            r#""1970-01-01 00:00:01""#,
            "d00f",
            r#""1970-01-01T00:00:01.000""#,
        ),
        ("negative decimal", &logical("bytes", "decimal"), "-0.5", "02ce", "-0.50"),
        ("decimal as text", &logical("bytes", "decimal"), r#""1.28""#, "040080", "1.28"),
        ("big decimal", &logical("bytes", "big-decimal"), "1.50", "0804009604", "1.50"),
        (
            "duration",
            r#"{"type": "fixed", "name": "D", "size": 12, "logicalType": "duration"}"#,
            r#""P1Y2DT1M""#,
            "0c0000000200000060ea0000",
            r#""P12M2DT60.000S""#,
        ),
        ("tagged branch", r#"["null", "string"]"#, r#"{"string": "a"}"#, "020261", r#""a""#),
        ("wider branch", r#"["int", "long"]"#, "4294967296", "028080808020", r#"{"long":4294967296}"#),
        ("tagged NaN", r#"["string", "double"]"#, r#"{"double": "NaN"}"#, "02000000000000f87f", r#"{"double":"NaN"}"#),
        (
            "key like a tag",
            r#"["null", {"type": "map", "values": "int"}]"#,
            r#"{"map": 1}"#,
            "0202066d61700200",
            r#"{"map":1}"#,
        ),
        (
            "nested maps",
            MAP_OF_MAPS,
            r#"{"a": {"a": 1}, "b": {}}"#,
            "040261020261020002620000",
            r#"{"a":{"a":1},"b":{}}"#,
        ),
        ("branch by its fields", TWO_RECORDS, r#"{"x": 1, "y": 2}"#, "020204", r#"{"B":{"x":1,"y":2}}"#),
        (
            "escaped name, with default",
            USER,
            r#"{"age": 1, "n\u0061me": "a"}"#,
            "02610206555341",
            r#"{"name":"a","age":1,"country":"USA"}"#,
        ),
    ];
    for (name, schema, input, bytes, output) in rows {
        let schema = Schema::parse("", schema).unwrap();
        let body = Encoder::new(&schema, Dialect::Plain).encode(input.as_bytes()).unwrap();
        assert_eq!(hex::encode(&body), bytes, "{name}");
        assert_eq!(Plan::identity(&schema).to_json(&body, Dialect::Plain).unwrap(), output, "{name}");
    }
}

#[test]
fn nothing_is_rounded_dropped_or_guessed() {
    let rows = [
        ("fraction", r#""int""#, "1.5", "expected int, found 1.5"),
        ("int overflow", r#""int""#, "2147483648", "expected int"),
        ("quoted number", r#""int""#, r#""36""#, r#"expected int, found "36""#),
        ("float overflow", r#""float""#, "1e39", "expected float"),
        ("float underflow", r#""float""#, "1e-50", "cannot hold unchanged"),
        ("inexact float", r#""float""#, "16777217", "cannot hold unchanged"),
        ("inexact double", r#""double""#, "-9007199254740993", "cannot hold unchanged"),
        ("double underflow", r#""double""#, "1e-400", "cannot hold unchanged"),
        ("inexact branch", r#"["int", "float"]"#, "3000000001", "cannot hold unchanged"),
        ("leap second", &logical("int", "time-millis"), r#""23:59:60""#, "expected time-millis"),
        ("time with a date", &logical("int", "time-millis"), r#""20250331T143000""#, "expected time-millis"),
        (
            "leap second in a timestamp",
            &logical("long", "timestamp-millis"),
            r#""2016-12-31T23:59:60.5Z""#,
            "expected timestamp-millis",
        ),
        (
            "leap second without colons",
            &logical("long", "local-timestamp-millis"),
            r#""2016-12-31 235960""#,
            "expected local-timestamp",
        ),
        (
            "named zone",
            &logical("long", "local-timestamp-millis"),
            r#""2025-03-31T10:00[Europe/Oslo]""#,
            "with no zone",
        ),
        (
            "escaped key twice",
            MAP_OF_MAPS,
            r#"{"a": {"b": 1}, "b": {"a": 1}, "\u0061": {}}"#,
            r#"field ["a"]: it is given twice"#,
        ),
        (
            "inner key twice",
            MAP_OF_MAPS,
            r#"{"a": {"b": 1, "c": 2, "b": 3}}"#,
            r#"field ["a"]["b"]: it is given twice"#,
        ),
        ("beyond Latin-1", r#""bytes""#, r#""€""#, "expected bytes"),
        ("too many decimals", &logical("bytes", "decimal"), "1.005", "at most 4 digits before the point and 2 after"),
        ("too many digits", &logical("bytes", "decimal"), "10000", "at most 4 digits"),
        ("huge exponent", &logical("bytes", "decimal"), "1e999999999", "at most 4 digits"),
        ("date with a time", &logical("int", "date"), r#""2025-03-31T10:00:00""#, "expected date"),
        ("no zone", &logical("long", "timestamp-millis"), r#""2025-03-31T10:00:00""#, "with a zone"),
        ("too fine", &logical("long", "timestamp-millis"), r#""2025-03-31T10:00:00.0001Z""#, "at most 3 decimals"),
        (
            "zone on a local time",
            &logical("long", "local-timestamp-millis"),
            r#""2025-03-31T10:00:00+01:00""#,
            "with no zone",
        ),
        ("two branches fit", TWO_RECORDS, r#"{"x": 1}"#, r#"write {"A": ...} or {"B": ...}"#),
        (
            "misspelt field",
            USER,
            r#"{"name": "a", "age": 1, "contry": "UK"}"#,
            r#"no field "contry"; did you mean country?"#,
        ),
        ("field twice", USER, r#"{"name": "a", "age": 1, "age": 2}"#, "field age: it is given twice"),
        ("missing field", USER, r#"{"name": "a"}"#, "field age: missing"),
        (
            "wrong item",
            r#"{"type": "array", "items": ["null", "int"]}"#,
            "[1, true]",
            "field [1]: expected null or int, found true",
        ),
    ];
    for (name, schema, input, complaint) in rows {
        let error =
            Encoder::new(&Schema::parse("", schema).unwrap(), Dialect::Plain).encode(input.as_bytes()).unwrap_err();
        assert!(error.to_string().contains(complaint), "{name}: {error}");
    }
}

#[test]
fn a_value_keeps_the_meaning_it_was_written_with() {
    let [millis, micros] =
        ["timestamp-millis", "timestamp-micros"].map(|name| Schema::parse(name, &logical("long", name)).unwrap());
    let plan = Plan::new(&millis, &micros);
    assert_eq!(plan.to_json(&[0xd0, 0x0f], Dialect::Plain).unwrap(), r#""1970-01-01T00:00:01.000Z""#);
    assert_eq!(plan.to_json(&[0xd0, 0x0f], Dialect::Avro).unwrap(), "1000");
    assert!(plan.trace(&[0xd0, 0x0f], "", "").0.rows[0].note.contains("1970-01-01T00:00:00.001000Z"));
}
