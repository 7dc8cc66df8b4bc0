//! What one version sends: the sample users, or records that hold every branch and symbol;
//! and a witness for each fault that is predicted, be it the plan's or a client's.

use std::{collections::HashSet, sync::Arc};

use anyhow::{Result, anyhow, ensure};
use evolution::{Dialect, Plan, Schema, Verdict, check, clients::Client, generate::Generator};
use transport::frame;

/// Two versions may share an id, so each message names its writer's position in this header.
pub const WRITER_HEADER: &str = "writer";
/// Each branch may need a whole message of its own, so the total can grow with the square of the schema.
const MOST_MIB: usize = 16;

/// One version's messages.
pub struct Sent {
    pub schema: Arc<Schema>,
    pub id: u32,
    pub bodies: Vec<Vec<u8>>,
}

impl Sent {
    pub fn framed(&self, body: &[u8]) -> Vec<u8> {
        framed(self.id, &self.schema, body)
    }
}

pub fn framed(id: u32, schema: &Schema, body: &[u8]) -> Vec<u8> {
    let mut message = Vec::new();
    frame::frame(id, schema, body, &mut message);
    message
}

/// `plans` has the writer's plan for each reader.
pub fn of(plans: &[Plan], writer: usize, clients: &[Client]) -> Result<Vec<Vec<u8>>> {
    let (own, schema) = (&plans[writer], &plans[writer].writer);
    let mut bodies = sources::sample_users(schema)?;
    if bodies.is_empty() {
        add(&mut bodies, Generator::new(own, 1).covering(), schema)?;
    }
    ensure!(!bodies.is_empty(), "{} has no value of a reasonable size to send", schema.name());
    for plan in plans {
        if worst(plan, &bodies) < plan.verdict() {
            add(&mut bodies, check::witnesses(plan).map(|witness| witness.bytes), schema)?;
        }
        add(&mut bodies, check::client_witnesses(plan, clients).map(|witness| witness.bytes), schema)?;
    }
    Ok(bodies)
}

/// The producer's input for these. `own` is the writer's plan for itself.
pub fn lines(own: &Plan, bodies: &[Vec<u8>]) -> Result<Vec<u8>> {
    let mut lines = Vec::new();
    for body in bodies {
        own.write_json(body, Dialect::Avro, &mut lines).map_err(|unreadable| anyhow!("{unreadable}"))?;
        lines.push(b'\n');
    }
    Ok(lines)
}

fn add(bodies: &mut Vec<Vec<u8>>, more: impl Iterator<Item = Vec<u8>>, schema: &Schema) -> Result<()> {
    let mut seen: HashSet<_> = bodies.iter().cloned().collect();
    let mut size: usize = bodies.iter().map(Vec::len).sum();
    for body in more.filter(|body| seen.insert(body.clone())) {
        size += body.len();
        ensure!(
            size <= MOST_MIB << 20,
            "to reach all its branches, {} needs more than the limit of {MOST_MIB} MiB of messages. \
             Use `schema-lab check`, which sends none.",
            schema.name()
        );
        bodies.push(body);
    }
    Ok(())
}

pub fn worst(plan: &Plan, bodies: &[Vec<u8>]) -> Verdict {
    bodies.iter().map(|body| plan.verdict_on(body)).max().unwrap_or(Verdict::Reads)
}
