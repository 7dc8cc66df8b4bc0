//! The plan against answers recorded from Apache Avro's Java library.

use evolution::check::check;
use evolution::{Dialect, Mode, Plan, Schema, Severity};
use serde_json::Value;

fn cases() -> impl Iterator<Item = Value> {
    let files = [
        include_str!("cases/curriculum.jsonl"),
        include_str!("cases/edges.jsonl"),
        include_str!("cases/reported.jsonl"),
    ];
    files.into_iter().flat_map(str::lines).map(parse_deep)
}

/// Java spells a 32-bit float with other digits.
fn same(ours: &Value, java: &Value) -> bool {
    match (ours, java) {
        (Value::Object(a), Value::Object(b)) => {
            a.len() == b.len() && a.iter().all(|(key, a)| b.get(key).is_some_and(|b| same(a, b)))
        }
        (Value::Array(a), Value::Array(b)) => a.len() == b.len() && a.iter().zip(b).all(|(a, b)| same(a, b)),
        (Value::Number(a), Value::Number(b)) if b.is_f64() => {
            let (a, b) = (a.as_f64().unwrap(), b.as_f64().unwrap());
            (a - b).abs() <= 2e-7 * b.abs()
        }
        _ => ours == java,
    }
}

#[test]
fn verdicts_and_reads_are_javas() {
    let mut reads = 0;
    for case in cases() {
        let name = &case["name"];
        let [writer, reader] = ["writer", "reader"].map(|side| Schema::parse(side, case[side].as_str().unwrap()));
        assert_eq!(writer.is_err() || reader.is_err(), case.get("invalid").is_some(), "{name}");
        let (Ok(writer), Ok(reader)) = (writer, reader) else { continue };
        let plan = Plan::new(&writer, &reader);
        assert_eq!(plan.compatible(), case["compatible"], "{name}");
        let findings = check(&[writer], &reader, Mode::Backward).findings;
        assert_eq!(findings.iter().any(|finding| finding.severity() == Severity::Break), !plan.compatible(), "{name}");
        for read in case["reads"].as_array().unwrap().iter().filter(|read| read.get("disputed").is_none()) {
            let ours = plan.to_json(&hex::decode(read["hex"].as_str().unwrap()).unwrap(), Dialect::Avro);
            match read.get("value") {
                Some(java) => assert!(same(&parse_deep(&ours.unwrap()), java), "{name}: {read}"),
                None => assert!(ours.is_err(), "{name}: {read}"),
            }
            reads += 1;
        }
    }
    assert_eq!(reads, 239, "every recorded read is tried");
}

fn parse_deep(text: &str) -> Value {
    let mut json = serde_json::Deserializer::from_str(text);
    json.disable_recursion_limit();
    serde::Deserialize::deserialize(&mut json).unwrap()
}
