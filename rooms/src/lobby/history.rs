//! Keeps each match's ending and recording for a few minutes, for players who reconnect or ask for a replay.

use std::collections::VecDeque;
use std::time::Duration;

use rustc_hash::FxHashMap;
use zonecast_protocol::room::{FromRoom, LastMessages, MatchEnding};
use zonecast_protocol::{EntityId, Raw};

const KEPT: Duration = Duration::from_mins(10);
/// Past this, the oldest recordings go early.
const MAX_BYTES: usize = 64 << 20;
/// A last log that is larger is not kept.
pub(super) const MAX_MESSAGE_BYTES: usize = 64 * 1024;
/// A recording is large and asking for it is not, so each viewer gets it only so often.
const FETCHES: u8 = 3;

struct KeptRecording {
    id: String,
    until: Duration,
    file: Vec<u8>,
    viewers: Vec<(EntityId, u8)>,
}

struct UnseenEnding {
    last: LastMessages,
    until: Duration,
    /// When it is sent again, without being asked for.
    resend_at: Option<Duration>,
}

/// The last messages of each whose client has not said that it has seen them.
#[derive(Default)]
pub(super) struct UnseenEndings(FxHashMap<EntityId, UnseenEnding>);

impl UnseenEndings {
    pub fn keep(
        &mut self,
        id: EntityId,
        last: LastMessages,
        resend_at: Option<Duration>,
        now: Duration,
    ) {
        self.0.insert(id, UnseenEnding { last, until: now + KEPT, resend_at });
    }

    /// Gives a match's result to a player who lost its seat earlier, and has yet to hear even that.
    pub fn add_result(&mut self, id: EntityId, of: MatchEnding, now: Duration) {
        if let Some(unseen) = self.0.get_mut(&id).filter(|it| it.last.ending.id == of.id) {
            (unseen.last.ending.result, unseen.until) = (of.result, now + KEPT);
        }
    }

    pub fn messages(&self, id: EntityId) -> Option<Vec<Raw>> {
        let LastMessages { final_message, ending } = &self.0.get(&id)?.last;
        let ending = Raw::new(&FromRoom::End(ending.clone()).encode());
        Some(final_message.iter().cloned().chain([ending]).collect())
    }

    pub fn forget(&mut self, id: EntityId) {
        self.0.remove(&id);
    }

    /// Forgets the old ones, and returns whose are now to be sent again.
    pub fn sweep(&mut self, now: Duration) -> Vec<EntityId> {
        let mut due = Vec::new();
        self.0.retain(|&id, unseen| {
            due.extend(unseen.resend_at.take_if(|at| now >= *at).map(|_| id));
            now < unseen.until
        });
        due
    }
}

#[derive(Default)]
pub(super) struct RecentRecordings {
    recordings: VecDeque<KeptRecording>,
    bytes: usize,
}

impl RecentRecordings {
    pub fn keep(&mut self, id: String, file: Vec<u8>, viewers: &[EntityId], now: Duration) {
        self.bytes += file.len();
        let viewers = viewers.iter().map(|&viewer| (viewer, FETCHES)).collect();
        self.recordings.push_back(KeptRecording { id, until: now + KEPT, file, viewers });
        self.expire(now);
    }

    pub fn fetch(&mut self, id: &str, viewer: EntityId) -> Option<Vec<u8>> {
        let kept = self.recordings.iter_mut().rfind(|kept| kept.id == id)?;
        let (_, left) = kept.viewers.iter_mut().find(|(allowed, _)| *allowed == viewer)?;
        *left = left.checked_sub(1)?;
        Some(kept.file.clone())
    }

    pub fn expire(&mut self, now: Duration) {
        while let Some(kept) =
            self.recordings.pop_front_if(|it| now >= it.until || self.bytes > MAX_BYTES)
        {
            self.bytes -= kept.file.len();
        }
    }
}
