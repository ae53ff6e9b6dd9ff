//! Where things wait for a world's next tick.

use std::sync::{Arc, Mutex, MutexGuard};

use rustc_hash::FxHashMap;
use zonecast_protocol::SessionKey;
use zonecast_protocol::link::SessionMessage;

use crate::input::{ClusterInput, SessionInput, WorldInput};

/// Once this many things wait, each session may add only its share of inputs and commands. One that sends
/// more is told to connect again, since a gap in either cannot be mended. Gateways bound the sessions.
const CAPACITY: usize = 65_536;
const SHARE: u32 = 32;

/// Unlike a message, what is put here does not wake the world's thread.
#[derive(Clone, Debug, Default)]
pub struct Inbox(Arc<Mutex<Contents>>);

#[derive(Debug, Default)]
struct Contents {
    items: Vec<WorldInput>,
    /// How many each session has sent since it was full.
    counts: FxHashMap<SessionKey, u32>,
}

impl Inbox {
    /// Gives the world something for its next tick.
    pub fn deliver(&self, mut item: WorldInput) {
        let Contents { items, counts } = &mut *self.contents();
        if items.len() >= CAPACITY
            && let WorldInput::Message(session, message)
            | WorldInput::Cluster(ClusterInput::Numbered(_, session, message)) = &item
            && matches!(message, SessionMessage::Input(_) | SessionMessage::Command(_))
        {
            let session = *session;
            let count = counts.entry(session).or_default();
            *count = count.saturating_add(1);
            match count.checked_sub(SHARE + 1) {
                None => {}
                Some(0) => item = WorldInput::Session(SessionInput::Overflowed(session)),
                Some(_) => return,
            }
        }
        items.push(item);
    }

    /// How many things wait.
    pub fn depth(&self) -> usize {
        self.contents().items.len()
    }

    pub(super) fn take(&self) -> Vec<WorldInput> {
        std::mem::take(&mut *self.contents()).items
    }

    fn contents(&self) -> MutexGuard<'_, Contents> {
        self.0.lock().expect("nothing panics while holding it")
    }
}

#[cfg(test)]
mod tests {
    use zonecast_protocol::upstream::Input;
    use zonecast_protocol::{GatewayId, SessionId, Tick};

    use super::*;

    #[test]
    fn a_full_inbox_drops_only_what_one_login_sends_beyond_its_share() {
        let inbox = Inbox::default();
        let send = |session, count| {
            let input = Input { seq: 1, tick: Tick(0), intent: Default::default(), ability: None };
            let session = SessionKey { gateway: GatewayId(1), id: SessionId(session) };
            (0..count).for_each(|_| {
                inbox.deliver(WorldInput::Message(session, SessionMessage::Input(input)))
            });
        };
        send(1, 200_000);
        send(2, 32);
        let items = inbox.take();
        let overflowed = items.iter().filter_map(|item| match item {
            WorldInput::Session(SessionInput::Overflowed(session)) => Some(session.id),
            _ => None,
        });
        assert_eq!(overflowed.collect::<Vec<_>>(), [SessionId(1)]);
        assert_eq!(items.len(), 65_536 + 33 + 32);
    }
}
