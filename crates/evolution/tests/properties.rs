//! What must hold for any pair of schemas. A failure names its seed.

mod common;

use evolution::check::{check, witnesses};
use evolution::decode::Ignore;
use evolution::generate::Generator;
use evolution::schema::Style;
use evolution::{Dialect, Encoder, Mode, Plan, Schema, Severity, Verdict};
use fastrand::Rng;

const SEEDS: std::ops::Range<u64> = 0..1_500;

fn messages(plan: &Plan, seed: u64) -> Vec<Vec<u8>> {
    let mut generator = Generator::new(plan, seed);
    let random: Vec<_> = (0..8).filter_map(|_| generator.random()).collect();
    [random, generator.covering().collect()].concat()
}

#[test]
fn compatible_means_that_every_message_reads() {
    let mut tried = 0;
    for seed in SEEDS {
        let (old, new) = common::pair(seed);
        for plan in [Plan::new(&old, &new), Plan::new(&new, &old)].iter().filter(|plan| plan.compatible()) {
            for body in messages(&Plan::identity(&plan.writer), seed) {
                let error = plan.decode(&body, &mut Ignore).err().filter(|error| !error.cause.contains("UTF-8"));
                assert!(error.is_none(), "seed {seed}: {error:?}");
                tried += 1;
            }
        }
    }
    assert!(tried > 10_000, "{tried}");
}

#[test]
fn the_verdict_is_the_checks_and_the_worst_of_the_messages() {
    let mut seen = [0; 3];
    for seed in SEEDS {
        let (old, new) = common::pair(seed);
        let (plan, report) = (Plan::new(&old, &new), check(std::slice::from_ref(&old), &new, Mode::Backward));
        let expected = match report.findings.first().map(|finding| finding.severity()) {
            Some(Severity::Break) => Verdict::Breaks,
            Some(Severity::Corruption) => Verdict::Misreads,
            _ => Verdict::Reads,
        };
        assert_eq!(plan.verdict(), expected, "seed {seed}");
        // As the matrix does: a type that is used twice can break in only one of its places.
        let mut bodies: Vec<_> = Generator::new(&Plan::identity(&old), seed).covering().collect();
        bodies.extend(witnesses(&plan).map(|witness| witness.bytes));
        // Bytes that are read as a string fail or not by what they happen to hold.
        bodies.retain(|body| !plan.outcome(body).is_err_and(|error| error.cause.contains("UTF-8")));
        let worst = bodies.iter().map(|body| plan.verdict_on(body)).max();
        if !report.findings.iter().any(|finding| finding.message.contains("read as text")) {
            assert_eq!(worst, Some(expected), "seed {seed}");
        }
        seen[expected as usize] += 1;
    }
    assert!(seen.iter().all(|&count| count > 10), "{seen:?}");
}

#[test]
fn every_break_has_a_valid_witness_that_fails() {
    let mut tried = 0;
    for seed in SEEDS {
        let (old, new) = common::pair(seed);
        let (plan, report) = (Plan::new(&old, &new), check(std::slice::from_ref(&old), &new, Mode::Backward));
        let breaks: Vec<_> = report.findings.iter().filter(|finding| finding.severity() == Severity::Break).collect();
        assert_eq!(breaks.is_empty(), report.compatible, "seed {seed}");
        for finding in breaks {
            let witness = finding.witness.as_ref().unwrap_or_else(|| panic!("seed {seed}: no witness"));
            assert_eq!(
                Encoder::new(&old, Dialect::Plain).encode(witness.json.as_bytes()).unwrap(),
                witness.bytes,
                "seed {seed}"
            );
            assert!(plan.decode(&witness.bytes, &mut Ignore).is_err(), "seed {seed}");
            tried += 1;
        }
    }
    assert!(tried > 500, "{tried}");
}

#[test]
fn every_offered_edit_mends_its_break_and_adds_none() {
    let mut tried = 0;
    for seed in SEEDS {
        let (old, new) = common::pair(seed);
        let breaks = |schema| {
            let mut findings = check(std::slice::from_ref(&old), schema, Mode::Full).findings;
            findings.retain(|finding| finding.severity() == Severity::Break);
            findings
        };
        let before = breaks(&new);
        let edited: Vec<_> = before
            .iter()
            .filter_map(|finding| Some(Schema::parse("new", &finding.edit.as_ref()?.apply()).unwrap()))
            .collect();
        for schema in &edited {
            assert!(breaks(schema).len() < before.len(), "seed {seed}: {}", schema.source.text);
            tried += 1;
        }
    }
    assert!(tried > 200, "{tried}");
}

#[test]
fn json_output_reads_back_to_the_same_bytes() {
    for seed in SEEDS {
        let (schema, _) = common::pair(seed);
        let plan = Plan::identity(&schema);
        for dialect in [Dialect::Plain, Dialect::Avro] {
            let encoder = Encoder::new(&schema, dialect);
            for body in messages(&plan, seed) {
                let json = plan.to_json(&body, dialect).unwrap();
                assert!(
                    serde_json::from_str::<serde::de::IgnoredAny>(&json).is_ok() && !json.contains(char::is_control),
                    "seed {seed}: {json}"
                );
                assert_eq!(
                    encoder.encode(json.as_bytes()).map_err(|error| error.to_string()),
                    Ok(body),
                    "seed {seed}: {json}"
                );
            }
        }
    }
}

#[test]
fn damaged_messages_and_records_are_handled() {
    for seed in SEEDS {
        let ((old, new), mut rng) = (common::pair(seed), Rng::with_seed(seed));
        let (own, plan) = (Plan::identity(&old), Plan::new(&old, &new));
        let mut damage = |mut bytes: Vec<u8>| {
            let at = rng.usize(..=bytes.len());
            match rng.u8(..4) {
                0 => bytes.truncate(at),
                1 => bytes.insert(at, rng.u8(..)),
                2 => bytes.iter_mut().skip(at).take(1).for_each(|byte| *byte = rng.u8(..0x80)),
                _ => {}
            }
            bytes
        };
        for body in messages(&own, seed) {
            common::encoding_holds(&old, &damage(own.to_json(&body, Dialect::Plain).unwrap().into_bytes()));
            common::decoding_holds(&plan, &damage(body));
        }
    }
}

#[test]
fn a_printed_schema_is_the_same_schema() {
    for seed in SEEDS {
        let (_, schema) = common::pair(seed);
        let printed = Schema::parse("printed", &schema.print(Style::default())).unwrap();
        assert_eq!(printed.print(Style::default()), schema.print(Style::default()), "seed {seed}");
        for body in messages(&Plan::identity(&schema), seed) {
            let [ours, theirs] =
                [&schema, &printed].map(|schema| Plan::identity(schema).to_json(&body, Dialect::Plain).unwrap());
            assert_eq!(ours, theirs, "seed {seed}");
        }
    }
}

/// Our own round trips would hide a mistake that the encoder and the decoder share.
#[test]
fn apache_avro_decodes_our_bytes_and_encodes_them_alike() {
    use apache_avro::{reader::datum::GenericDatumReader, writer::datum::GenericDatumWriter};
    let mut tried = 0;
    for seed in SEEDS {
        let (schema, _) = common::pair(seed);
        // apache-avro reorders maps, and has rules of its own for logical types.
        if ["logicalType", "\"values\""].iter().any(|word| schema.source.text.contains(word)) {
            continue;
        }
        let theirs = apache_avro::Schema::parse_str(&schema.source.text).unwrap();
        let (reader, writer) = (
            GenericDatumReader::builder(&theirs).build().unwrap(),
            GenericDatumWriter::builder(&theirs).build().unwrap(),
        );
        for body in messages(&Plan::identity(&schema), seed) {
            let value = reader.read_value(&mut &body[..]).unwrap();
            assert_eq!(writer.write_value_to_vec(value).unwrap(), body, "seed {seed}");
            tried += 1;
        }
    }
    assert!(tried > 3_000, "{tried}");
}
