//! All that runs behind the page, and the watch on the broker and the registry.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use anyhow::{Result, bail};
use transport::{Registry, Settings};

use super::{live::Live, lock, matrices::Matrices, rollout::Rollouts, sender::Sender};
use crate::{clients::Program, exercise::file::Exercise, stack::Stack};

const BETWEEN_LOOKS: Duration = Duration::from_secs(1);

pub struct Lab {
    /// Tells a browser that this is another server than the one that it last heard from.
    pub run: String,
    pub stack: Arc<Stack>,
    /// The live view's.
    pub topic: String,
    pub live: Mutex<Live>,
    pub sender: Sender,
    pub matrices: Matrices,
    pub rollouts: Rollouts,
    pub exercises: Vec<Exercise>,
    trouble: Mutex<Option<String>>,
}

impl Lab {
    pub fn start(
        stack: Stack,
        topic: String,
        partitions: i32,
        clients: Vec<Program>,
        exercises: Vec<Exercise>,
    ) -> Result<Arc<Lab>> {
        stack.create_topic(&topic, partitions)?;
        let (mut hasty, stack) = (stack.settings.clone(), Arc::new(stack));
        // Somebody is waiting for these, and would rather hear of a failure.
        hasty.set(Settings::PATIENCE, "4");
        let registry = Registry::new(&hasty)?;
        let lab = Arc::new(Lab {
            run: uuid::Uuid::new_v4().to_string(),
            live: Mutex::new(Live::start(stack.clone(), &topic)?),
            sender: Sender::start(hasty, topic.clone()),
            matrices: Matrices::new(clients),
            rollouts: Rollouts::default(),
            trouble: Mutex::default(),
            stack,
            topic,
            exercises,
        });
        let watched = lab.clone();
        std::thread::spawn(move || {
            while !cli::signals::stop_requested() {
                watched.look(&registry, partitions);
                std::thread::sleep(BETWEEN_LOOKS);
            }
        });
        Ok(lab)
    }

    /// Ends its processes, and deletes its throwaway topics.
    pub fn stop(&self) {
        lock(&self.live).stop();
        self.rollouts.stop_all();
        self.matrices.wait();
    }

    pub fn trouble(&self) -> Option<String> {
        lock(&self.trouble).clone()
    }

    /// For work that would only wait for what is known to be away.
    pub fn when_well(&self) -> Result<&Lab> {
        match self.trouble() {
            Some(trouble) => bail!(trouble),
            None => Ok(self),
        }
    }

    fn look(&self, registry: &Registry, partitions: i32) {
        let trouble = if !self.stack.has_broker() {
            Some(format!("Kafka at {} does not answer.", self.stack.settings.broker()))
        } else if registry.ping().is_err() {
            Some(format!("The registry at {} does not answer.", registry.url()))
        } else {
            None
        };
        // Either may have come back empty, with the same ids and offsets for other things.
        if trouble.is_none() && self.trouble().is_some() {
            self.stack.create_topic(&self.topic, partitions).ok();
            lock(&self.live).restart();
        }
        *lock(&self.trouble) = trouble;
    }
}
