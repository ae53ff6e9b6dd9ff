//! Takes a world's tick apart into what the workers are to hear, and gives them a merged one.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::time::Duration;

use zonecast_protocol::changes::Private;
use zonecast_protocol::cluster::NodeId;
use zonecast_protocol::link::{ToWorld, WorldUpdate};
use zonecast_protocol::{SessionId, Tick};

use super::requests::leave;
use super::roster::Origin;
use super::{Cluster, RouterOutput, is_played};

type Addressed = Vec<(SessionId, Cow<'static, Private>)>;

impl Cluster {
    /// Takes the batches that a world has sent, with the `end` of their tick.
    pub(super) fn digest(&mut self, node: NodeId, end: Option<(Tick, Addressed)>, now: Duration) {
        let (mut public, mut private) = (Vec::new(), Vec::new());
        for batch in self.links.entry(node).or_default().drain(..) {
            if let WorldUpdate::Zone { zone, tick, changes, private: addressed } = batch {
                public.push((Origin { node, zone, tick }, changes.into_owned()));
                private.push((tick, addressed));
            }
        }
        // These go first, since they say which zones matter and who is played.
        let mut told = BTreeSet::new();
        for (tick, addressed) in private.into_iter().chain(end) {
            for (session, news) in addressed {
                told.insert(session);
                self.take(session, node, tick, news.into_owned(), now);
            }
        }
        told.into_iter().for_each(|session| self.pass_on(session, now));
        self.announce_watches();
        for (origin, mut changes) in public {
            let is_played = |id| is_played(&self.characters, id);
            self.roster.sift(origin, &mut changes, &self.watches, is_played, now);
            self.merge.publish(origin.zone, changes);
        }
    }

    fn take(&mut self, session: SessionId, node: NodeId, tick: Tick, news: Private, now: Duration) {
        let Some(known) = self.sessions.get_mut(&session) else {
            if matches!(news, Private::Attached { .. } | Private::Located { .. }) {
                self.send(node, leave(session));
            }
            return;
        };
        if let Private::Closed(_) = news {
            self.merge.tell(session, news);
            return self.end(session);
        }
        let has_moved = matches!(news, Private::Located { .. } | Private::Abroad(_));
        let arrival = known.journey.hear(node, tick, news);
        if let Some(zone) = known.journey.zone().filter(|_| has_moved) {
            self.watches.need(zone, now);
        }
        let Some(heard) = arrival else { return };
        let Some(unheard) = known.requests_after(heard) else { return self.restart(session) };
        self.outputs.extend(unheard.map(|(number, action)| {
            RouterOutput::ToWorld(node, ToWorld::Numbered(number, session, action))
        }));
    }

    /// Gives the next merged tick as much of a session's news as is in order.
    fn pass_on(&mut self, session: SessionId, now: Duration) {
        let Some(known) = self.sessions.get_mut(&session) else { return };
        let character = known.character;
        known.pass_on(session, &mut self.merge, now);
        self.characters.extend(known.character.filter(|_| character.is_none()).zip(Some(session)));
        self.owed.insert(session);
        if known.is_overwhelmed() {
            self.restart(session);
        }
    }

    /// Gives the workers the open tick.
    pub(super) fn end_tick(&mut self, now: Duration) {
        let mut answered = Vec::new();
        self.owed.retain(|&session| {
            let known = self.sessions.get_mut(&session).expect("only sessions are owed anything");
            let has_released = known.release(session, &self.durable, &self.roster, &mut self.merge);
            answered.extend((has_released && known.is_auth_request).then_some(session));
            known.is_owed()
        });
        answered.into_iter().for_each(|session| self.end(session));
        self.durable.retain(|node, _| self.links.contains_key(node));
        self.outputs.extend(self.merge.finish(now).map(RouterOutput::WorldUpdate));
    }
}
