//! Seeded random schemas, and the invariants that the property tests and the fuzz targets both hold them to.
#![allow(dead_code)] // Each user takes only a part.

use std::sync::Arc;

use evolution::decode::{Ignore, Notes};
use evolution::{Dialect, Encoder, Plan, Schema};
use fastrand::Rng;
use serde_json::{Value, json};

/// A schema, and a version of it with a few of the changes that people make.
pub fn pair(seed: u64) -> (Arc<Schema>, Arc<Schema>) {
    let mut maker = Maker { rng: Rng::with_seed(seed), names: Vec::new(), count: 0 };
    loop {
        maker.names.clear();
        let old = if maker.rng.u8(..5) == 0 { maker.any(0) } else { maker.record(0) };
        let mut new = old.clone();
        maker.change(&mut new);
        let parse = |name, value| Schema::parse(name, &serde_json::to_string_pretty(value).unwrap());
        if let (Ok(old), Ok(new)) = (parse("old", &old), parse("new", &new)) {
            return (old, new);
        }
    }
}

/// Whatever the bytes, every sink agrees on whether they read, and the JSON that comes out goes back in.
pub fn decoding_holds(plan: &Plan, body: &[u8]) {
    let reads = plan.decode(body, &mut Ignore).is_ok();
    let (_, error) = plan.trace(body, "writer", "reader");
    assert_eq!(error.is_none(), reads);
    let Ok(json) = plan.to_json(body, Dialect::Avro) else {
        return assert!(!reads || body.len() < 64, "only a size limit may differ");
    };
    assert!(reads);
    match Encoder::new(&plan.reader, Dialect::Avro).encode(json.as_bytes()) {
        Ok(again) => assert_eq!(Plan::identity(&plan.reader).to_json(&again, Dialect::Avro).unwrap(), json),
        // A message can hold a map's key twice, but the producer sends none like it.
        Err(error) => assert!(error.to_string().ends_with("]: it is given twice; keep one"), "{error}: {json}"),
    }
    let mut noted = Vec::new();
    if plan.write_noted(body, &mut noted, &mut Notes::default()).is_ok() {
        assert_eq!(plan.to_json(body, Dialect::Plain).unwrap().as_bytes(), noted);
    }
}

/// Whatever the text, what the encoder accepts decodes, and survives another trip.
pub fn encoding_holds(schema: &Arc<Schema>, text: &[u8]) {
    let plan = Plan::identity(schema);
    for dialect in [Dialect::Plain, Dialect::Avro] {
        let encoder = Encoder::new(schema, dialect);
        match encoder.encode(text) {
            Ok(body) => {
                let json = plan.to_json(&body, dialect).unwrap();
                assert_eq!(plan.to_json(&encoder.encode(json.as_bytes()).unwrap(), dialect).unwrap(), json);
            }
            Err(error) => assert!(!error.to_string().contains(char::is_control), "{error:?}"),
        }
    }
}

struct Maker {
    rng: Rng,
    /// Named types that can be used again, the open records among them.
    names: Vec<String>,
    count: usize,
}

impl Maker {
    fn name(&mut self, stem: &str) -> String {
        self.count += 1;
        format!("{stem}{}", self.count)
    }

    fn named(&mut self, stem: &str) -> String {
        let name = self.name(stem);
        self.names.push(name.clone());
        name
    }

    fn primitive(&mut self) -> Value {
        json!(self.rng.choice(["null", "boolean", "int", "long", "float", "double", "bytes", "string"]))
    }

    fn logical(&mut self) -> Value {
        let (kind, logical) = self
            .rng
            .choice([
                ("int", "date"),
                ("int", "time-millis"),
                ("long", "time-micros"),
                ("long", "timestamp-millis"),
                ("long", "timestamp-nanos"),
                ("long", "local-timestamp-micros"),
                ("string", "uuid"),
                ("bytes", "decimal"),
                ("bytes", "big-decimal"),
                ("fixed", "decimal"),
                ("fixed", "uuid"),
                ("fixed", "duration"),
            ])
            .unwrap();
        let mut ty =
            json!({ "type": kind, "logicalType": logical, "precision": self.rng.u8(5..39), "scale": self.rng.u8(..5) });
        if kind == "fixed" {
            (ty["name"], ty["size"]) = (json!(self.named("F")), json!(if logical == "duration" { 12 } else { 16 }));
        }
        ty
    }

    fn any(&mut self, depth: usize) -> Value {
        match self.rng.u8(..if depth > 3 { 7 } else { 14 }) {
            0..3 => self.primitive(),
            3 => self.logical(),
            4 => json!({ "type": "enum", "name": self.named("E"), "symbols": ["A", "B", "C"] }),
            5 => json!({ "type": "fixed", "name": self.named("F"), "size": self.rng.u8(..4) }),
            6 if !self.names.is_empty() => json!(["null", self.rng.choice(&self.names)]),
            7 => json!({ "type": "array", "items": self.any(depth + 1) }),
            8 => json!({ "type": "map", "values": self.any(depth + 1) }),
            9 | 10 => self.record(depth + 1),
            _ => self.union(depth),
        }
    }

    fn union(&mut self, depth: usize) -> Value {
        let mut branches: Vec<Value> = Vec::new();
        let tag = |ty: &Value| ty.get("name").or(ty.get("type")).unwrap_or(ty).clone();
        for _ in 0..self.rng.u8(1..5) {
            let (known, branch) = (self.names.len(), self.any(depth + 2));
            if branch.is_array() || branches.iter().any(|other| tag(other) == tag(&branch)) {
                self.names.truncate(known);
            } else {
                branches.push(branch);
            }
        }
        if branches.is_empty() { json!("string") } else { branches.into() }
    }

    fn record(&mut self, depth: usize) -> Value {
        let name = self.named("R");
        // Fields that are named like a union's tags are the hard case for plain JSON.
        let names = ["int", "map", "a", "b", "c"];
        let fields: Vec<_> = names[self.rng.usize(..=5)..]
            .iter()
            .map(|name| json!({ "name": name, "type": self.any(depth + 1) }))
            .collect();
        json!({ "type": "record", "name": name, "fields": fields })
    }

    fn change(&mut self, ty: &mut Value) {
        let choice = self.rng.u8(..24);
        match (ty["type"].as_str().unwrap_or_default().to_owned().as_str(), choice) {
            ("record", _) => self.change_record(ty, choice),
            ("array", _) => self.change(&mut ty["items"]),
            ("map", _) => self.change(&mut ty["values"]),
            ("enum", 0..4) => ty["symbols"] = json!(["C", "A"]),
            ("enum", 4..8) => (ty["symbols"], ty["default"]) = (json!(["D", "B"]), json!("D")),
            ("fixed", 0) => ty["size"] = json!(5),
            ("bytes" | "fixed", 1..6) => ty["scale"] = json!(1),
            ("", _) if ty.is_array() => {
                let branches = ty.as_array_mut().unwrap();
                branches.iter_mut().for_each(|branch| self.change(branch));
                match choice {
                    0..3 if branches.len() > 1 => drop(branches.pop()),
                    3..6 => branches.reverse(),
                    6 => *ty = branches[0].clone(),
                    _ => {}
                }
            }
            ("", 0 | 1) => *ty = self.primitive(),
            ("", 2) => *ty = json!(["null", ty]),
            ("", 3..12) if *ty == "int" || *ty == "float" => *ty = json!("double"),
            _ => {}
        }
    }

    fn change_record(&mut self, ty: &mut Value, choice: u8) {
        if choice == 0 {
            ty["name"] = json!(self.name("Renamed"));
        }
        let fields = ty["fields"].as_array_mut().unwrap();
        fields.iter_mut().for_each(|field| self.change(&mut field["type"]));
        match (choice, fields.len()) {
            (1..4, 1..) => drop(fields.remove(self.rng.usize(..fields.len()))),
            (4..8, _) => self.rng.shuffle(fields),
            (8..10, _) => fields.push(json!({ "name": "added", "type": self.any(3) })),
            (10..14, _) => fields
                .insert(0, json!({ "name": "added", "type": { "type": "array", "items": "int" }, "default": [1] })),
            (14, 1..) => fields[0]["name"] = json!("renamed"),
            (15 | 16, 1..) => {
                (fields[0]["aliases"], fields[0]["name"]) = (json!([fields[0]["name"]]), json!("renamed"))
            }
            _ => {}
        }
    }
}
