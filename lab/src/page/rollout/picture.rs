//! What the browsers are shown of a rollout, a few times a second.

use std::collections::VecDeque;

use evolution::Verdict;
use evolution::decode::{Change, Row};
use serde_json::{Value, json};

use super::crew::Side;
use super::ledger::Place;
use super::run::{BETWEEN_MESSAGES, Run};
use crate::matrix::{result::Sample, samples};

/// Three minutes of them.
const CHART_POINTS: usize = 720;
/// How many messages of a partition are shown, before and from the group's position.
const TILES: (i64, i64) = (4, 12);
const MOST_ROWS: usize = 12;

/// The lag over time, with the deployments.
#[derive(Default)]
pub struct Chart {
    lags: VecDeque<usize>,
    /// How many points have left it.
    gone: usize,
    marks: VecDeque<(usize, Value)>,
}

impl Chart {
    pub fn mark(&mut self, side: Side, from: usize, to: usize) {
        let at = self.gone + self.lags.len();
        self.marks.push_back((at, json!({ "at": at, "side": side, "from": from, "to": to })));
    }

    fn add(&mut self, lag: usize) -> Value {
        self.lags.push_back(lag);
        self.gone += self.lags.drain(..self.lags.len().saturating_sub(CHART_POINTS)).count();
        self.marks.retain(|(at, _)| *at >= self.gone);
        let marks = Vec::from_iter(self.marks.iter().map(|(_, mark)| mark));
        json!({ "lags": self.lags, "first": self.gone, "marks": marks, "seconds": BETWEEN_MESSAGES.as_secs_f32() })
    }
}

impl Run<'_> {
    pub fn picture(&mut self) -> Value {
        let count = self.ledger.count(self.partitions);
        let consumer_trouble = self.consumer.process.complaint().filter(|_| self.obstacle.is_none());
        let trouble = match self.producer.process.complaint() {
            Some(why) => Some(format!("The producer has stopped: {why}")),
            None => consumer_trouble.map(|why| format!("The consumer has stopped: {why}")),
        };
        json!({
            "topic": self.stage.scratch.name,
            "versions": Vec::from_iter(self.stage.plans.iter().map(|plans| plans[0].writer.name())),
            "advice": self.advice,
            "producer": { "version": self.producer.version, "record": self.last_record() },
            "consumer": { "version": self.consumer.version, "record": self.last_reading() },
            "obstacle": self.obstacle(),
            "lanes": Vec::from_iter((0..self.partitions).map(|partition| self.lane(partition))),
            "chart": self.chart.add(count.lag),
            "count": count,
            "trouble": trouble,
        })
    }

    /// With the version that wrote it.
    fn sample(&self, place: Place, reader: usize) -> Option<(usize, Sample)> {
        let sent = self.ledger.sent.get(&place)?;
        let plans = &self.stage.plans[sent.writer];
        Some((sent.writer, samples::explain(&plans[sent.writer], &plans[reader], &sent.bytes)?))
    }

    fn last_record(&self) -> Option<Value> {
        let (writer, sample) = self.sample(self.last_sent?, self.producer.version)?;
        Some(record(writer, sample.written, sample.rows_left_out, ""))
    }

    fn last_reading(&self) -> Option<Value> {
        let (place, reader) = self.last_read?;
        let (writer, sample) = self.sample(place, reader)?;
        Some(record(writer, sample.read, sample.rows_left_out, ""))
    }

    fn obstacle(&self) -> Option<Value> {
        let (partition, offset) = self.obstacle?;
        let (writer, sample) = self.sample((partition, offset), self.consumer.version)?;
        let error = sample.error?;
        let reads_all = |reader: &usize| {
            let mut waiting = (0..self.partitions).flat_map(|partition| self.ledger.waiting(partition));
            waiting.all(|sent| sent.verdicts[*reader] == Verdict::Reads)
        };
        let way_on =
            (0..self.stage.plans.len()).filter(reads_all).min_by_key(|one| one.abs_diff(self.consumer.version));
        let record = record(writer, sample.written, sample.rows_left_out, &error.path);
        Some(json!({
            "partition": partition,
            "offset": offset,
            "error": error,
            "record": record,
            "is_again": self.stops.get(&(partition, offset)).is_some_and(|stops| *stops > 1),
            "way_on": way_on,
        }))
    }

    fn lane(&self, partition: i32) -> Value {
        let position = self.ledger.position(partition);
        let near = self.ledger.sent.range((partition, position - TILES.0)..(partition, position + TILES.1));
        let tiles = near.map(|(place, sent)| {
            json!({ "offset": place.1, "version": sent.writer, "is_misread": self.ledger.read.get(place) == Some(&true) })
        });
        json!({ "position": position, "lag": self.ledger.waiting(partition).count(), "tiles": Vec::from_iter(tiles) })
    }
}

/// Of a long record, the rows that have something to tell come first.
fn record(writer: usize, mut rows: Vec<Row>, left_out: usize, broken: &str) -> Value {
    let left_out = left_out + rows.len().saturating_sub(MOST_ROWS);
    if rows.len() > MOST_ROWS / 2 {
        rows.sort_by_key(|row| (row.path != broken, row.change == Change::Read));
    }
    rows.truncate(MOST_ROWS);
    json!({ "writer": writer, "rows": rows, "rows_left_out": left_out })
}
