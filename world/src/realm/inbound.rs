//! The things that enter a world, and what each does to it before the zones run.

use std::sync::Arc;

use glam::IVec2;
use serde::{Deserialize, Serialize};
use zonecast_protocol::account::Petition;
use zonecast_protocol::changes::{Audience, Event, Private};
use zonecast_protocol::close::Close;
use zonecast_protocol::cluster::{Delivery, NodeId};
use zonecast_protocol::link::{Action, Request};
use zonecast_protocol::pack::Named;
use zonecast_protocol::saved::{Leg, Letter, LetterId, Record, TokenHash, Topic};
use zonecast_protocol::{EntityId, GatewayId, Raw, Session, ZoneKey};

use super::sharing::Summons;
use super::{Admission, Destination, Dispatch, Realm};
use crate::accounts::{Desk, Proof, Target, Verdict};
use crate::cluster::Plan;
use crate::orders::Act;
use crate::post::OUTSIDE;

/// One of the things that enter a world. They take effect, in order, on the next tick.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Inbound {
    /// There is a new observer, who needs every entity in full.
    Announce,
    /// A gateway has gone, and its logins with it.
    GatewayLost(GatewayId),
    /// A login wants something.
    Request(GatewayId, Request),
    /// A request about an account, with what has come of checking its secrets.
    Vouched(Session, Box<Petition>, Result<Box<Proof>, Close>),
    /// An operator has decided about an account.
    Verdict(Target, Box<Verdict>),
    /// The accounts have let a login in.
    Admit(Session, Admission),
    /// They end the logins of the character with this key.
    Dismiss(TokenHash, Close),
    /// They mute it until this time.
    Mute(TokenHash, u64),
    /// They send its player this event, unless it is offline.
    Tell(TokenHash, Named),
    /// They delete it.
    Erase(TokenHash),
    /// The store's answer to one of the tick's `loads`.
    Loaded(Box<Record>),
    /// The time of day, in seconds since 1970.
    Clock(u64),
    /// The last tick took too long, so the characters whose commands cost the most should wait.
    Overloaded,
    /// A login has sent more than there is room for, and the rest has been dropped.
    Overflowed(Session),
    /// An outside service's answer to the request in this letter.
    Answer(LetterId, Raw),
    /// The rooms answer these tickets, all in one cut: each with mail, or as having no result.
    Results(Vec<(LetterId, Option<Raw>)>),
    /// The game's mail, from outside the world.
    Mail(EntityId, Raw),
    /// The same, but dropped unless it can be handled now.
    Signal(EntityId, Raw),
    /// An operator replaces an undelivered letter, or drops it.
    Settle(LetterId, Option<Box<Letter>>),
    /// An operator tells every player something.
    Announcement(String),
    /// Moves an entity that is in the world to a point of its map.
    Teleport(EntityId, IVec2),
    /// An operator moves a character, online or not.
    Move(EntityId, Box<Destination>),
    /// Someone waits for the next tick to reach the disk.
    Commit,
    /// The next tick is the last.
    Stop,
    /// This and the rest are for a world of a cluster. It leaves out this many ticks. Nothing comes before it.
    Skip(u64),
    /// The store has fetched what has become its own.
    Delivered(Box<Delivery>),
    /// Who has what, and should have.
    Plan(Box<Plan>),
    /// Its link to another world has been made.
    Met(NodeId),
    /// Another world has something to tell.
    Dispatch(Box<Dispatch>),
    /// A gateway has linked to it.
    GatewayFound(GatewayId),
    /// A gateway has begun to watch these zones, and needs every entity there in full.
    Survey(Vec<ZoneKey>),
    /// A login's input or command, with its number.
    Numbered(GatewayId, u64, Request),
}

#[derive(Serialize)]
#[serde(rename_all = "snake_case")]
enum Told {
    Announcement { text: String },
}

impl Realm {
    /// Has the accounts deal with what is theirs. What is left can be recorded.
    pub(super) fn screen(&mut self, mut inbound: Vec<Inbound>) -> Vec<Inbound> {
        if self.share.is_some() {
            inbound.retain_mut(|item| self.screen_shared(item));
        }
        let now = match inbound.iter().rfind(|item| matches!(item, Inbound::Clock(_))) {
            Some(&Inbound::Clock(now)) => now,
            _ => self.unix_time,
        };
        let (accounts, roster, told) = (&mut self.accounts, &self.roster, &mut self.private);
        let (passed, newborn, newborn_names, erased) = Default::default();
        Desk { accounts, roster, now, told, passed, newborn, newborn_names, erased }.screen(inbound)
    }

    /// Returns whether an item goes on. Only the commons have accounts.
    fn screen_shared(&mut self, item: &mut Inbound) -> bool {
        match item {
            Inbound::Delivered(delivery) => {
                delivery.commons.iter_mut().for_each(|commons| self.unpack_commons(commons));
                // Only this world's own letters make an empty one worth recording.
                return !delivery.is_empty() || self.post.awaits_fetch();
            }
            Inbound::Dispatch(dispatch) => self.unpack_dispatch(dispatch),
            _ if self.has_commons() => {}
            // Its gateway will ask the right world.
            Inbound::Request(_, Request { action: Action::Join(_), .. }) => return false,
            Inbound::Verdict(..) => return false,
            Inbound::Vouched(session, ..) => {
                let close = Close::new(Close::BUSY, "the accounts are moving; try again");
                self.private.push((*session, Private::Closed(close)));
                return false;
            }
            _ => {}
        }
        true
    }

    pub(super) fn take_in(&mut self, item: Inbound) {
        match item {
            Inbound::Announce => self.wants_roll_call = true,
            Inbound::GatewayLost(gateway) => {
                self.note_gateway(gateway, false);
                for session in self.logins.sessions_at(gateway) {
                    self.act(session, Act::Leave);
                }
            }
            Inbound::Request(gateway, Request { session, action }) => {
                let act = match action {
                    Action::Input(input) => Act::Input(input),
                    Action::Command(command) => Act::Command(command),
                    Action::Leave => Act::Leave,
                    Action::Room(_) => return,
                    Action::Join(_) | Action::Account(_) => unreachable!("it has been screened"),
                };
                self.act(Session { gateway, id: session }, act);
            }
            Inbound::Vouched(..) | Inbound::Verdict(..) => unreachable!("it has been screened"),
            Inbound::Admit(session, admission) => self.admit(session, admission),
            Inbound::Dismiss(key, close) => self.dismiss(&key, &close),
            Inbound::Mute(key, until) => {
                let (id, now) = (self.roster.character_of(&key), self.unix_time);
                let muted = Arc::make_mut(&mut self.muted);
                muted.extend(id.map(|id| (id, until)));
                muted.retain(|_, until| now < *until);
            }
            Inbound::Tell(key, event) => {
                if let Some(id) = self.roster.character_of(&key) {
                    self.summon(id, &Summons::Tell { event });
                }
            }
            Inbound::Move(id, to) => self.summon(id, &Summons::Move { to: *to }),
            Inbound::Erase(key) => self.erase(&key),
            Inbound::Loaded(record) => self.loaded(*record),
            Inbound::Clock(unix_time) => self.unix_time = unix_time,
            Inbound::Overloaded => self.was_slow = true,
            Inbound::Overflowed(session) => {
                let close = Close::new(Close::BUSY, "the world cannot take so many messages now");
                self.private.push((session, Private::Closed(close)));
                self.act(session, Act::Leave);
            }
            Inbound::Answer(request, mail) => self.post.answer(request, mail),
            Inbound::Results(results) => {
                results.into_iter().for_each(|(ticket, result)| self.post.redeem(ticket, result));
                self.wants_commit = true;
            }
            Inbound::Mail(to, mail) => self.post.accept_from_outside(to, mail),
            Inbound::Signal(to, mail) => {
                self.post.accept(Letter {
                    from: OUTSIDE,
                    to,
                    leg: Leg::Signal,
                    topic: Topic::Game,
                    mail,
                });
            }
            Inbound::Settle(id, letter) => self.post.settle(id, letter.map(|letter| *letter)),
            Inbound::Announcement(text) => {
                let event = Named::of(&Told::Announcement { text }).expect("it is a variant");
                let (from, audience) = (OUTSIDE, Audience::Everyone);
                self.nowhere().events.push(Event { from, audience, reliable: true, event });
            }
            Inbound::Teleport(id, to) => {
                if let Some(&zone) = self.directory.get(&id) {
                    self.intakes.entry(zone).or_default().teleports.push((id, to));
                }
            }
            Inbound::Commit => self.wants_commit = true,
            Inbound::Stop => self.stopping = true,
            Inbound::Skip(_) => {}
            Inbound::Delivered(delivery) => self.take_delivery(*delivery),
            Inbound::Plan(plan) => self.take_plan(*plan),
            Inbound::Met(node) => self.meet(node),
            Inbound::Dispatch(dispatch) => self.keep_dispatch(*dispatch),
            Inbound::GatewayFound(gateway) => self.note_gateway(gateway, true),
            Inbound::Survey(zones) => {
                for zone in zones.into_iter().filter(|zone| self.alarms.contains_key(zone)) {
                    self.intakes.entry(zone).or_default().roll_call = true;
                }
            }
            Inbound::Numbered(gateway, number, request) => {
                if matches!(request.action, Action::Input(_) | Action::Command(_))
                    && self.is_in_turn(Session { gateway, id: request.session }, number)
                {
                    self.take_in(Inbound::Request(gateway, request));
                }
            }
        }
    }
}
