//! Keeps each match's ending and recording for a few minutes, for players who reconnect or ask for a replay.

use std::collections::VecDeque;
use std::time::Duration;

use rustc_hash::FxHashMap;
use zonecast_protocol::room::{FromRoom, MatchEnding};
use zonecast_protocol::{EntityId, Raw};

const KEPT: Duration = Duration::from_mins(10);
/// Past this, the oldest recordings go early.
const MAX_BYTES: usize = 64 << 20;
/// A last log that is larger is not kept.
const MAX_MESSAGE_BYTES: usize = 64 * 1024;
/// A recording is large and asking for it is not, so each viewer gets it only so often.
const FETCHES: u8 = 3;

struct KeptRecording {
    id: String,
    until: Duration,
    file: Vec<u8>,
    viewers: Vec<(EntityId, u8)>,
}

struct UnseenEnding {
    final_message: Option<Raw>,
    ending: MatchEnding,
    until: Duration,
}

#[derive(Default)]
pub(super) struct MatchHistory {
    /// The last messages of each whose client has not said that it has seen them.
    endings: FxHashMap<EntityId, UnseenEnding>,
    recordings: VecDeque<KeptRecording>,
    bytes: usize,
}

impl MatchHistory {
    pub fn keep_ending(
        &mut self,
        id: EntityId,
        final_message: Option<Raw>,
        ending: MatchEnding,
        now: Duration,
    ) {
        let final_message =
            final_message.filter(|message| message.bytes().len() <= MAX_MESSAGE_BYTES);
        self.endings.insert(id, UnseenEnding { final_message, ending, until: now + KEPT });
    }

    /// Gives a match's result to a player who lost its seat earlier, and has yet to hear even that.
    pub fn add_result(&mut self, id: EntityId, of: &MatchEnding, now: Duration) {
        if let Some(unseen) = self.endings.get_mut(&id).filter(|it| it.ending.id == of.id) {
            (unseen.ending.result, unseen.until) = (of.result.clone(), now + KEPT);
        }
    }

    pub fn ending(&self, id: EntityId) -> Option<Vec<Raw>> {
        let UnseenEnding { final_message, ending, .. } = self.endings.get(&id)?;
        let ending = Raw::new(&FromRoom::End(ending.clone()).encode());
        Some(final_message.iter().cloned().chain([ending]).collect())
    }

    pub fn forget_ending(&mut self, id: EntityId) {
        self.endings.remove(&id);
    }

    pub fn keep_recording(
        &mut self,
        id: String,
        file: Vec<u8>,
        viewers: &[EntityId],
        now: Duration,
    ) {
        self.bytes += file.len();
        let viewers = viewers.iter().map(|&viewer| (viewer, FETCHES)).collect();
        self.recordings.push_back(KeptRecording { id, until: now + KEPT, file, viewers });
        self.drop_recordings(now);
    }

    pub fn fetch(&mut self, id: &str, viewer: EntityId) -> Option<Vec<u8>> {
        let kept = self.recordings.iter_mut().rfind(|kept| kept.id == id)?;
        let (_, left) = kept.viewers.iter_mut().find(|(allowed, _)| *allowed == viewer)?;
        *left = left.checked_sub(1)?;
        Some(kept.file.clone())
    }

    pub fn expire(&mut self, now: Duration) {
        self.endings.retain(|_, unseen| now < unseen.until);
        self.drop_recordings(now);
    }

    fn drop_recordings(&mut self, now: Duration) {
        while let Some(kept) =
            self.recordings.pop_front_if(|it| now >= it.until || self.bytes > MAX_BYTES)
        {
            self.bytes -= kept.file.len();
        }
    }
}
