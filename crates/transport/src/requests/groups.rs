//! Requests about a consumer group, from a client that is no member of it.

use std::{ffi::CString, ptr, time::Duration};

use rdkafka::{ClientContext, TopicPartitionList, bindings as native, client::Client, error::RDKafkaErrorCode as Code};

use super::{Owned, ask, checked, listed, positions, text};

/// A group as its coordinator sees it.
pub struct Membership {
    /// In Kafka's word, such as `Stable` or `Empty`.
    pub state: String,
    pub members: usize,
    /// Those of which some member has a partition.
    pub topics: Vec<String>,
}

pub fn names<C: ClientContext>(client: &Client<C>, wait: Duration) -> Result<Vec<String>, Code> {
    // SAFETY: all that is read belongs to the answer, which lives to the end.
    unsafe {
        let answer = ask(client, None, wait, |options, queue| {
            native::rd_kafka_ListConsumerGroups(client.native_ptr(), options, queue);
            Ok(())
        })?;
        // Each broker lists only its own groups, so one that fails leaves the list incomplete.
        for &error in listed(|count| native::rd_kafka_ListConsumerGroups_result_errors(answer.get(), count)) {
            checked(native::rd_kafka_error_code(error))?;
        }
        let found = listed(|count| native::rd_kafka_ListConsumerGroups_result_valid(answer.get(), count));
        Ok(found.iter().filter_map(|&group| text(native::rd_kafka_ConsumerGroupListing_group_id(group))).collect())
    }
}

/// `None` if there is no such group.
pub fn membership<C: ClientContext>(
    client: &Client<C>,
    group: &str,
    wait: Duration,
) -> Result<Option<Membership>, Code> {
    let name = CString::new(group).map_err(|_| Code::InvalidGroupId)?;
    // SAFETY: the name is copied, and all that is read belongs to the answer, which lives to the end.
    unsafe {
        let answer = ask(client, None, wait, |options, queue| {
            native::rd_kafka_DescribeConsumerGroups(client.native_ptr(), &mut name.as_ptr(), 1, options, queue);
            Ok(())
        })?;
        let found = listed(|count| native::rd_kafka_DescribeConsumerGroups_result_groups(answer.get(), count));
        let found = *found.first().ok_or(Code::Unknown)?;
        match checked(native::rd_kafka_error_code(native::rd_kafka_ConsumerGroupDescription_error(found))) {
            Err(Code::GroupIdNotFound) => return Ok(None),
            outcome => outcome?,
        }
        let state = native::rd_kafka_ConsumerGroupDescription_state(found);
        let state = text(native::rd_kafka_consumer_group_state_name(state)).unwrap_or_default();
        let (members, mut topics) = (native::rd_kafka_ConsumerGroupDescription_member_count(found), Vec::new());
        for index in 0..members {
            let member = native::rd_kafka_ConsumerGroupDescription_member(found, index);
            let assigned = native::rd_kafka_MemberDescription_assignment(member);
            let assigned = positions(native::rd_kafka_MemberAssignment_partitions(assigned)).unwrap_or_default();
            topics.extend(assigned.into_iter().map(|(topic, ..)| topic));
        }
        Ok((state != "Dead").then_some(Membership { state, members, topics }))
    }
}

/// The group's commits in these partitions, or in all: each a topic, a partition and an offset.
pub fn commits<C: ClientContext>(
    client: &Client<C>,
    group: &str,
    partitions: Option<&TopicPartitionList>,
    wait: Duration,
) -> Result<Vec<(String, i32, i64)>, Code> {
    let name = CString::new(group).map_err(|_| Code::InvalidGroupId)?;
    let partitions = partitions.map_or(ptr::null_mut(), TopicPartitionList::ptr);
    // SAFETY: the name and the list are copied, and all that is read belongs to the answer, which lives to the end.
    unsafe {
        let request = native::rd_kafka_ListConsumerGroupOffsets_new(name.as_ptr(), partitions);
        let request = Owned::new(request, native::rd_kafka_ListConsumerGroupOffsets_destroy)?;
        let answer = ask(client, None, wait, |options, queue| {
            native::rd_kafka_ListConsumerGroupOffsets(client.native_ptr(), &mut request.get(), 1, options, queue);
            Ok(())
        })?;
        let found = listed(|count| native::rd_kafka_ListConsumerGroupOffsets_result_groups(answer.get(), count));
        Ok(offsets_of(found)?.into_iter().filter(|(.., offset)| *offset >= 0).collect())
    }
}

/// The broker refuses this while the group has a member.
pub fn move_commits<C: ClientContext>(
    client: &Client<C>,
    group: &str,
    offsets: &TopicPartitionList,
    wait: Duration,
) -> Result<(), Code> {
    let name = CString::new(group).map_err(|_| Code::InvalidGroupId)?;
    // SAFETY: the name and the list are copied, and all that is read belongs to the answer, which lives to the end.
    unsafe {
        let request = native::rd_kafka_AlterConsumerGroupOffsets_new(name.as_ptr(), offsets.ptr());
        let request = Owned::new(request, native::rd_kafka_AlterConsumerGroupOffsets_destroy)?;
        let answer = ask(client, None, wait, |options, queue| {
            native::rd_kafka_AlterConsumerGroupOffsets(client.native_ptr(), &mut request.get(), 1, options, queue);
            Ok(())
        })?;
        offsets_of(listed(|count| native::rd_kafka_AlterConsumerGroupOffsets_result_groups(answer.get(), count)))
            .map(drop)
    }
}

/// # Safety
/// The results must be alive.
unsafe fn offsets_of(results: &[*const native::rd_kafka_group_result_t]) -> Result<Vec<(String, i32, i64)>, Code> {
    let result = *results.first().ok_or(Code::Unknown)?;
    // SAFETY: as the caller promises.
    unsafe {
        checked(native::rd_kafka_error_code(native::rd_kafka_group_result_error(result)))?;
        positions(native::rd_kafka_group_result_partitions(result))
    }
}
