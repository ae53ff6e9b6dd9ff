//! The things that enter a world, and what each does to it before the zones run.

use std::sync::Arc;

use glam::IVec2;
use serde::{Deserialize, Serialize};
use zonecast_protocol::account::AuthRequest;
use zonecast_protocol::changes::{Audience, Event, Private};
use zonecast_protocol::close::Close;
use zonecast_protocol::cluster::{Delivery, NodeId};
use zonecast_protocol::link::{Action, Request};
use zonecast_protocol::pack::Named;
use zonecast_protocol::saved::{Envelope, EnvelopeId, MailStage, Record, TokenHash, Topic};
use zonecast_protocol::{EntityId, GatewayId, Raw, Session, ZoneKey};

use super::sharing::SessionCommand;
use super::{Admission, Destination, PeerUpdate, World};
use crate::accounts::{Desk, Proof, Target, Verdict};
use crate::cluster::Plan;
use crate::orders::Act;
use crate::post::OUTSIDE;

/// One of the things that enter a world. They take effect, in order, on the next tick.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum WorldInput {
    /// There is a new observer, who needs every entity in full.
    Announce,
    /// A gateway has gone, and its logins with it.
    GatewayLost(GatewayId),
    /// A login wants something.
    Request(GatewayId, Request),
    /// A request about an account, with what has come of checking its secrets.
    Vouched(Session, Box<AuthRequest>, Result<Box<Proof>, Close>),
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
    /// An outside service's answer to the request in this message.
    Answer(EnvelopeId, Raw),
    /// The rooms answer these tickets, all in one cut: each with mail, or as having no result.
    Results(Vec<(EnvelopeId, Option<Raw>)>),
    /// The game's mail, from outside the world.
    Mail(EntityId, Raw),
    /// The same, but dropped unless it can be handled now.
    Signal(EntityId, Raw),
    /// An operator replaces an undelivered message, or drops it.
    Settle(EnvelopeId, Option<Box<Envelope>>),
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
    PeerUpdate(Box<PeerUpdate>),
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

impl World {
    /// Has the accounts deal with what is theirs. What is left can be recorded.
    pub(super) fn screen(&mut self, mut inbound: Vec<WorldInput>) -> Vec<WorldInput> {
        if self.share.is_some() {
            inbound.retain_mut(|item| self.screen_shared(item));
        }
        let now = match inbound.iter().rfind(|item| matches!(item, WorldInput::Clock(_))) {
            Some(&WorldInput::Clock(now)) => now,
            _ => self.unix_time,
        };
        let (accounts, roster, told) = (&mut self.accounts, &self.roster, &mut self.private);
        let (passed, newborn, newborn_names, erased) = Default::default();
        Desk { accounts, roster, now, told, passed, newborn, newborn_names, erased }.screen(inbound)
    }

    /// Returns whether an item goes on. Only the global shard have accounts.
    fn screen_shared(&mut self, item: &mut WorldInput) -> bool {
        match item {
            WorldInput::Delivered(delivery) => {
                delivery
                    .global_shard
                    .iter_mut()
                    .for_each(|global_shard| self.unpack_global_shard(global_shard));
                // Only this world's own messages make an empty one worth recording.
                return !delivery.is_empty() || self.post.awaits_fetch();
            }
            WorldInput::PeerUpdate(peer_update) => self.unpack_peer_update(peer_update),
            _ if self.has_global_shard() => {}
            // Its gateway will ask the right world.
            WorldInput::Request(_, Request { action: Action::Join(_), .. }) => return false,
            WorldInput::Verdict(..) => return false,
            WorldInput::Vouched(session, ..) => {
                let close = Close::new(Close::BUSY, "the accounts are moving; try again");
                self.private.push((*session, Private::Closed(close)));
                return false;
            }
            _ => {}
        }
        true
    }

    pub(super) fn take_in(&mut self, item: WorldInput) {
        match item {
            WorldInput::Announce => self.wants_roll_call = true,
            WorldInput::GatewayLost(gateway) => {
                self.note_gateway(gateway, false);
                for session in self.logins.sessions_at(gateway) {
                    self.act(session, Act::Leave);
                }
            }
            WorldInput::Request(gateway, Request { session, action }) => {
                let act = match action {
                    Action::Input(input) => Act::Input(input),
                    Action::Command(command) => Act::Command(command),
                    Action::Leave => Act::Leave,
                    Action::Room(_) => return,
                    Action::Join(_) | Action::Account(_) => unreachable!("it has been screened"),
                };
                self.act(Session { gateway, id: session }, act);
            }
            WorldInput::Vouched(..) | WorldInput::Verdict(..) => {
                unreachable!("it has been screened")
            }
            WorldInput::Admit(session, admission) => self.admit(session, admission),
            WorldInput::Dismiss(key, close) => self.dismiss(&key, &close),
            WorldInput::Mute(key, until) => {
                let (id, now) = (self.roster.character_of(&key), self.unix_time);
                let muted = Arc::make_mut(&mut self.muted);
                muted.extend(id.map(|id| (id, until)));
                muted.retain(|_, until| now < *until);
            }
            WorldInput::Tell(key, event) => {
                if let Some(id) = self.roster.character_of(&key) {
                    self.summon(id, &SessionCommand::Tell { event });
                }
            }
            WorldInput::Move(id, to) => self.summon(id, &SessionCommand::Move { to: *to }),
            WorldInput::Erase(key) => self.erase(&key),
            WorldInput::Loaded(record) => self.loaded(*record),
            WorldInput::Clock(unix_time) => self.unix_time = unix_time,
            WorldInput::Overloaded => self.was_slow = true,
            WorldInput::Overflowed(session) => {
                let close = Close::new(Close::BUSY, "the world cannot take so many messages now");
                self.private.push((session, Private::Closed(close)));
                self.act(session, Act::Leave);
            }
            WorldInput::Answer(request, mail) => self.post.answer(request, mail),
            WorldInput::Results(results) => {
                results.into_iter().for_each(|(ticket, result)| self.post.redeem(ticket, result));
                self.wants_commit = true;
            }
            WorldInput::Mail(to, mail) => self.post.accept_from_outside(to, mail),
            WorldInput::Signal(to, mail) => {
                self.post.accept(Envelope {
                    from: OUTSIDE,
                    to,
                    leg: MailStage::Signal,
                    topic: Topic::Game,
                    mail,
                });
            }
            WorldInput::Settle(id, envelope) => {
                self.post.settle(id, envelope.map(|envelope| *envelope))
            }
            WorldInput::Announcement(text) => {
                let event = Named::of(&Told::Announcement { text }).expect("it is a variant");
                let (from, audience) = (OUTSIDE, Audience::Everyone);
                self.nowhere().events.push(Event { from, audience, reliable: true, event });
            }
            WorldInput::Teleport(id, to) => {
                if let Some(&zone) = self.directory.get(&id) {
                    self.intakes.entry(zone).or_default().teleports.push((id, to));
                }
            }
            WorldInput::Commit => self.wants_commit = true,
            WorldInput::Stop => self.stopping = true,
            WorldInput::Skip(_) => {}
            WorldInput::Delivered(delivery) => self.take_delivery(*delivery),
            WorldInput::Plan(plan) => self.take_plan(*plan),
            WorldInput::Met(node) => self.meet(node),
            WorldInput::PeerUpdate(peer_update) => self.keep_peer_update(*peer_update),
            WorldInput::GatewayFound(gateway) => self.note_gateway(gateway, true),
            WorldInput::Survey(zones) => {
                for zone in zones.into_iter().filter(|zone| self.alarms.contains_key(zone)) {
                    self.intakes.entry(zone).or_default().roll_call = true;
                }
            }
            WorldInput::Numbered(gateway, number, request) => {
                if matches!(request.action, Action::Input(_) | Action::Command(_))
                    && self.is_in_turn(Session { gateway, id: request.session }, number)
                {
                    self.take_in(WorldInput::Request(gateway, request));
                }
            }
        }
    }
}
