//! The things that enter a world, and what each does to it before the zones run.

use std::sync::Arc;

use serde::Serialize;
use zonecast_protocol::changes::{Audience, Event, Private};
use zonecast_protocol::close::Close;
use zonecast_protocol::link::SessionMessage;
use zonecast_protocol::pack::Named;
use zonecast_protocol::saved::{Envelope, MailStage, Topic};

use super::World;
use super::sharing::SessionCommand;
use crate::accounts::Desk;
use crate::input::{
    AccountInput, ClusterInput, MailInput, SessionInput, TickInput, WorldInput, ZoneInput,
};
use crate::post::OUTSIDE;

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
        let now = match inbound
            .iter()
            .rfind(|item| matches!(item, WorldInput::Tick(TickInput::Clock(_))))
        {
            Some(&WorldInput::Tick(TickInput::Clock(now))) => now,
            _ => self.unix_time,
        };
        let (accounts, roster, told) = (&mut self.accounts, &self.roster, &mut self.private);
        let (passed, newborn, newborn_names, erased) = Default::default();
        Desk { accounts, roster, now, told, passed, newborn, newborn_names, erased }.screen(inbound)
    }

    /// Returns whether an item goes on. Only the global shard have accounts.
    fn screen_shared(&mut self, item: &mut WorldInput) -> bool {
        match item {
            WorldInput::Cluster(ClusterInput::Delivered(delivery)) => {
                delivery
                    .global_shard
                    .iter_mut()
                    .for_each(|global_shard| self.unpack_global_shard(global_shard));
                // Only this world's own messages make an empty one worth recording.
                return !delivery.is_empty() || self.post.awaits_fetch();
            }
            WorldInput::Cluster(ClusterInput::PeerUpdate(peer_update)) => {
                self.unpack_peer_update(peer_update)
            }
            _ if self.has_global_shard() => {}
            // Its gateway will ask the right world.
            WorldInput::Message(_, SessionMessage::Join(_)) => return false,
            WorldInput::Account(AccountInput::Moderate(..)) => return false,
            WorldInput::Account(AccountInput::Verified(session, ..)) => {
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
            WorldInput::Zone(ZoneInput::PublishAll) => self.wants_roll_call = true,
            WorldInput::Session(SessionInput::GatewayLost(gateway)) => {
                self.note_gateway(gateway, false);
                for session in self.logins.sessions_at(gateway) {
                    self.act(session, SessionMessage::Leave);
                }
            }
            WorldInput::Message(_, SessionMessage::Room(_)) => {}
            WorldInput::Message(session, message) => self.act(session, message),
            WorldInput::Account(AccountInput::Verified(..))
            | WorldInput::Account(AccountInput::Moderate(..)) => {
                unreachable!("it has been screened")
            }
            WorldInput::Session(SessionInput::Admit(session, admission)) => {
                self.admit(session, admission)
            }
            WorldInput::Session(SessionInput::Disconnect(key, close)) => self.dismiss(&key, &close),
            WorldInput::Session(SessionInput::Mute(key, until)) => {
                let (id, now) = (self.roster.character_of(&key), self.unix_time);
                let muted = Arc::make_mut(&mut self.muted);
                muted.extend(id.map(|id| (id, until)));
                muted.retain(|_, until| now < *until);
            }
            WorldInput::Session(SessionInput::Notify(key, event)) => {
                if let Some(id) = self.roster.character_of(&key) {
                    self.summon(id, &SessionCommand::Tell { event });
                }
            }
            WorldInput::Session(SessionInput::Move(id, to)) => {
                self.summon(id, &SessionCommand::Move { to: *to })
            }
            WorldInput::Session(SessionInput::Delete(key)) => self.erase(&key),
            WorldInput::Session(SessionInput::Loaded(record)) => self.loaded(*record),
            WorldInput::Tick(TickInput::Clock(unix_time)) => self.unix_time = unix_time,
            WorldInput::Tick(TickInput::Overloaded) => self.was_slow = true,
            WorldInput::Session(SessionInput::Overflowed(session)) => {
                let close = Close::new(Close::BUSY, "the world cannot take so many messages now");
                self.private.push((session, Private::Closed(close)));
                self.act(session, SessionMessage::Leave);
            }
            WorldInput::Mail(MailInput::Answer(request, mail)) => self.post.answer(request, mail),
            WorldInput::Mail(MailInput::Results(results)) => {
                results.into_iter().for_each(|(ticket, result)| self.post.redeem(ticket, result));
                self.wants_commit = true;
            }
            WorldInput::Mail(MailInput::Send(to, mail)) => self.post.accept_from_outside(to, mail),
            WorldInput::Mail(MailInput::Signal(to, mail)) => {
                self.post.accept(Envelope {
                    from: OUTSIDE,
                    to,
                    leg: MailStage::Signal,
                    topic: Topic::Game,
                    mail,
                });
            }
            WorldInput::Mail(MailInput::Settle(id, envelope)) => {
                self.post.settle(id, envelope.map(|envelope| *envelope))
            }
            WorldInput::Zone(ZoneInput::Announcement(text)) => {
                let event = Named::of(&Told::Announcement { text }).expect("it is a variant");
                let (from, audience) = (OUTSIDE, Audience::Everyone);
                self.nowhere().events.push(Event { from, audience, reliable: true, event });
            }
            WorldInput::Zone(ZoneInput::Teleport(id, to)) => {
                if let Some(&zone) = self.directory.get(&id) {
                    self.intakes.entry(zone).or_default().teleports.push((id, to));
                }
            }
            WorldInput::Tick(TickInput::Commit) => self.wants_commit = true,
            WorldInput::Tick(TickInput::Stop) => self.stopping = true,
            WorldInput::Tick(TickInput::Skip(_)) => {}
            WorldInput::Cluster(ClusterInput::Delivered(delivery)) => self.take_delivery(*delivery),
            WorldInput::Cluster(ClusterInput::Plan(plan)) => self.take_plan(*plan),
            WorldInput::Cluster(ClusterInput::PeerLinked(node)) => self.meet(node),
            WorldInput::Cluster(ClusterInput::PeerUpdate(peer_update)) => {
                self.keep_peer_update(*peer_update)
            }
            WorldInput::Cluster(ClusterInput::GatewayLinked(gateway)) => {
                self.note_gateway(gateway, true)
            }
            WorldInput::Zone(ZoneInput::Publish(zones)) => {
                for zone in zones.into_iter().filter(|zone| self.alarms.contains_key(zone)) {
                    self.intakes.entry(zone).or_default().roll_call = true;
                }
            }
            WorldInput::Cluster(ClusterInput::Numbered(number, session, message)) => {
                if matches!(message, SessionMessage::Input(_) | SessionMessage::Command(_))
                    && self.is_in_turn(session, number)
                {
                    self.act(session, message);
                }
            }
        }
    }
}
