//! Seeded runs of a few courses against a small model of Kafka that misbehaves, and then calms down.

mod kafka;
mod member;

use std::{ops::Range, time::Duration};

use super::course::Course;
use super::facts::{Fact, Rules, Sight, Start, Step, Until};
use super::{Cause, Gap, patience::Obstacle};
use crate::requests::Description;
use kafka::Kafka;
use member::{Member, Output};

type Fault = fn(&mut Kafka);

const SEEDS: u64 = 3_000;

fn rules(in_group: bool, until: Until) -> Rules {
    Rules { in_group, until, start: Some(Start::Beginning), patience: None }
}

/// Each member's turns check what holds at every moment. This checks what holds at the end.
fn run(seed: u64, rules: Rules, holds_rows: bool) -> Output {
    let mut random = fastrand::Rng::with_seed(seed);
    let (mut kafka, mut output) = (Kafka::new(&mut random), Output::default());
    let count = if rules.in_group { random.usize(1..4) } else { 1 };
    let mut members: Vec<Member> = (0..count).map(|name| Member::new(name, rules, holds_rows)).collect();
    for turn in 0..2_000 {
        if turn < 400 {
            kafka.misbehave(&mut random);
            if rules.in_group && random.u8(..100) == 0 {
                let killed = random.usize(..count);
                kafka.leave(killed);
                members[killed] = Member::new(killed, rules, holds_rows);
            }
        } else {
            kafka.calm_down();
        }
        kafka.balance(&mut random);
        members[random.usize(..count)].turn(&mut kafka, &mut output, &mut random, seed);
    }
    match rules.until {
        Until::End => assert!(members.iter().all(|member| member.has_ended), "seed {seed}: one never ends"),
        Until::Stopped => output.assert_complete(&kafka, &kafka.ends(), seed),
    }
    output
}

#[test]
fn alone_every_record_comes_once_or_is_named_as_missing() {
    for (seed, until) in (0..SEEDS).zip([Until::End, Until::Stopped].into_iter().cycle()) {
        assert_eq!(run(seed, rules(false, until), false).repeats, 0, "seed {seed}");
    }
}

#[test]
fn in_a_group_no_member_ends_before_all_is_read() {
    let outputs: Vec<Output> = (0..SEEDS).map(|seed| run(seed, rules(true, Until::End), false)).collect();
    assert!(outputs.iter().any(|output| output.repeats > 0), "the model is too kind");
    assert!(outputs.iter().any(|output| !output.missing.is_empty()), "the model is too kind");
}

#[test]
fn in_a_group_every_record_comes_or_is_named_as_missing() {
    for seed in 0..SEEDS {
        run(seed, rules(true, Until::Stopped), false);
    }
}

#[test]
fn rows_that_wait_for_proof_of_ownership_never_repeat() {
    for (seed, until) in (0..SEEDS).zip([Until::End, Until::Stopped].into_iter().cycle()) {
        assert_eq!(run(seed, rules(true, until), true).repeats, 0, "seed {seed}");
    }
}

#[test]
fn a_lasting_fault_is_told_once_and_ends_the_run_at_its_limit() {
    let limit = Duration::from_secs(120);
    let faults: [(Fault, Obstacle); 3] = [
        (|kafka| kafka.is_down = true, Obstacle::NoBroker),
        (|kafka| kafka.is_deleted = true, Obstacle::NoTopic),
        (|kafka| kafka.partitions[0].is_offline = true, Obstacle::NoLeader(vec![0])),
    ];
    for (seed, (fault, obstacle)) in (0..300).zip(faults.iter().cycle()) {
        let mut random = fastrand::Rng::with_seed(seed);
        let (mut kafka, mut output) = (Kafka::new(&mut random), Output::default());
        kafka.partitions[0].append(1_000, &mut random);
        let mut member = Member::new(0, Rules { patience: Some(limit), ..rules(random.bool(), Until::End) }, false);
        let fault_at = random.u32(..50);
        for turn in 0..10_000 {
            if turn == fault_at {
                fault(&mut kafka);
            }
            kafka.balance(&mut random);
            member.turn(&mut kafka, &mut output, &mut random, seed);
        }
        assert_eq!(member.told.iter().filter(|told| *told == obstacle).count(), 1, "seed {seed}");
        assert_eq!(member.gave_up_on.as_ref(), Some(obstacle), "seed {seed}");
        // The group's last commit, which is progress too, can come a little after the last record.
        let late = member.since_progress.checked_sub(limit);
        assert!(late.is_some_and(|late| late < Duration::from_secs(10)), "seed {seed}: {late:?}");
    }
}

#[test]
fn a_pause_of_the_process_is_no_wait_for_kafka() {
    let mut course = Course::new(Rules { patience: Some(Duration::from_secs(20)), ..rules(false, Until::End) });
    course.learn(Fact::NoAnswer);
    course.learn(Fact::Passed(Duration::from_secs(3_600)));
    assert!(matches!(course.next(), Step::Look { .. }));
}

/// A member that has been given partition 0, which holds these offsets and has this commit.
fn assign(course: &mut Course, held: Range<i64>, commit: Option<i64>) -> Vec<Step> {
    let topic = Description { id: [1, 1], partitions: [(0, true)].into() };
    let commits = Some(commit.map(|offset| (0, offset)).into_iter().collect());
    course.learn(Fact::Assigned(vec![0]));
    assert_eq!(course.next(), Step::Look { closely: true });
    course.learn(Fact::Saw(Sight { is_close: true, topic, edges: [(0, held)].into(), commits }));
    std::iter::repeat_with(|| course.next())
        .take_while(|step| *step != Step::Read)
        .filter(|step| *step != Step::Join)
        .collect()
}

#[test]
fn latest_is_committed_at_once_and_remembered_if_that_fails() {
    let mut course = Course::new(Rules { start: Some(Start::End), ..rules(true, Until::Stopped) });
    assert_eq!(assign(&mut course, 0..10, None), [Step::Acquire(vec![(0, Start::At(10))]), Step::Settle]);
    course.learn(Fact::Handled(0, 10..20));
    course.learn(Fact::Revoked(vec![0]));
    assert_eq!(course.next(), Step::Settle);
    course.learn(Fact::Discarded);
    assert_eq!(course.next(), Step::Release(vec![0]));
    assert_eq!(assign(&mut course, 0..50, None)[0], Step::Acquire(vec![(0, Start::At(10))]));
}

#[test]
fn a_partition_that_became_shorter_is_not_passed_over_once_it_has_grown() {
    let refilled = Step::Missing(vec![Gap { partition: 0, offset: 100, cause: Cause::Refilled }]);
    let cases =
        [(Fact::OutOfRange(0, 100), refilled), (Fact::Diverged(0, 90), Step::Acquire(vec![(0, Start::At(90))]))];
    for (news, step) in cases {
        let mut course = Course::new(rules(true, Until::Stopped));
        assign(&mut course, 0..100, Some(100));
        course.learn(news);
        assert_eq!([course.next(), course.next()], [Step::Settle, Step::Reconnect]);
        assert_eq!(assign(&mut course, 0..200, Some(100))[0], step);
    }
}

#[test]
fn a_member_that_waits_for_its_coordinator_says_so_and_keeps_its_limit() {
    let mut course = Course::new(Rules { patience: Some(Duration::from_secs(10)), ..rules(true, Until::Stopped) });
    let mut steps = Vec::new();
    for _ in 0..40 {
        course.learn(Fact::Passed(Duration::from_millis(500)));
        match course.next() {
            Step::Look { closely } => course.learn(Fact::Saw(Sight { is_close: closely, ..Sight::default() })),
            Step::Read => {}
            step => steps.push(step),
        }
    }
    assert_eq!(steps[..3], [Step::Join, Step::Tell(Obstacle::NoCoordinator), Step::GiveUp(Obstacle::NoCoordinator)]);
}
