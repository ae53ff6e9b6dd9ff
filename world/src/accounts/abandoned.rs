//! Finds the characters that nobody has played for a long time. That is counted in ticks, so neither a stopped server nor
//! a wrong clock makes anyone look abandoned.

use std::time::Duration;

use zonecast_protocol::account::TokenHash;
use zonecast_protocol::index::{Index, seen_term};
use zonecast_protocol::saved::{Meta, SavedEntry};
use zonecast_protocol::{EntityId, Tick};

use crate::characters::CharacterRoster;

/// A character that was online at a crash may not have been saved for a long while, and has this long to come back.
const AFTER_START: Duration = Duration::from_mins(10);
const BETWEEN_STEPS: Duration = Duration::from_secs(1);
const BETWEEN_ROUNDS: Duration = Duration::from_hours(1);
const AT_ONCE: usize = 64;

/// Goes through the characters in the order that they were last seen.
#[derive(Debug, Default)]
pub(super) struct GuestSweep {
    due: Option<Tick>,
    /// Where in the index it goes on.
    next: (u64, u64),
}

impl GuestSweep {
    /// The keys of some that have been away for over `life`.
    pub fn next(
        &mut self,
        life: Duration,
        roster: &CharacterRoster,
        is_loading: impl Fn(EntityId) -> bool,
        meta: &Meta,
    ) -> Vec<TokenHash> {
        let after = |span| meta.tick + meta.rate.ticks(span);
        let latest = meta.tick.back(meta.rate.ticks(life));
        if meta.tick < *self.due.get_or_insert(after(AFTER_START))
            || meta.seen_since.is_none_or(|it| it >= latest)
        {
            return Vec::new();
        }
        let query = Index::LAST_SEEN.between(self.next..=(seen_term(latest), u64::MAX), AT_ONCE);
        let (found, mut keys) = (roster.saved.find(&[query]).concat(), Vec::new());
        for entry in &found {
            let SavedEntry::Entity(record) = entry else { continue };
            let Some(character) = &record.character else { continue };
            self.next = (
                seen_term(character.last_seen).min(seen_term(latest)),
                record.id.0.saturating_add(1),
            );
            keys.extend(
                (character.last_seen < latest
                    && !roster.is_recent(record.id)
                    && !is_loading(record.id))
                .then_some(character.token),
            );
        }
        (self.due, self.next) = match found.len() {
            AT_ONCE => (Some(after(BETWEEN_STEPS)), self.next),
            _ => (Some(after(BETWEEN_ROUNDS)), (0, 0)),
        };
        keys
    }
}
