//! What routes have asked of entities in one run of a world, until the answers are on disk.

use std::collections::{BTreeMap, VecDeque};

use tokio::sync::oneshot;
use zonecast_protocol::changes::Feed;
use zonecast_protocol::{EntityId, Raw, Tick, Verdict};
use zonecast_world::{MailInput, WorldInput};

/// Numbers the questions, and matches the world's answers with them.
#[derive(Default)]
pub struct Questions {
    last_number: u64,
    waiting: BTreeMap<u64, oneshot::Sender<Verdict>>,
    unsaved: VecDeque<(Tick, u64, Verdict)>,
}

impl Questions {
    /// Returns the input that asks it.
    pub fn ask(&mut self, to: EntityId, mail: Raw, answer: oneshot::Sender<Verdict>) -> WorldInput {
        self.waiting.retain(|_, waiting| !waiting.is_closed());
        self.last_number += 1;
        self.waiting.insert(self.last_number, answer);
        WorldInput::Mail(MailInput::Ask(self.last_number, to, mail))
    }

    /// Takes what the world publishes.
    pub fn observe(&mut self, feed: &Feed) {
        match feed {
            Feed::Zone(_) => {}
            Feed::End(end) => self.unsaved.extend(
                end.answers.iter().map(|(number, it)| (end.meta.tick, *number, it.clone())),
            ),
            Feed::Durable(saved) => {
                while let Some((_, number, verdict)) =
                    self.unsaved.pop_front_if(|it| it.0 <= *saved)
                {
                    self.waiting.remove(&number).map(|waiting| waiting.send(verdict));
                }
            }
        }
    }
}
