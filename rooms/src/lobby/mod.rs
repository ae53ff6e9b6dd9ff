//! The lobby: it reads tickets once they are on disk, and routes them and clients' messages to its two halves.
//! Matchmaking knows who waits for, plays or watches a match, and hosting runs the rooms. In a cluster every world
//! hosts, and one at a time does the matchmaking.

mod context;
mod history;
mod host_loads;
mod hosting;
mod logins;
mod matchmaker;
mod pool;

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use zonecast_protocol::changes::{Feed, TickEnd};
use zonecast_protocol::room::{BookingRequest, HostingStep, LobbyMessage, ToRoom};
use zonecast_protocol::saved::Topic;
use zonecast_protocol::{EntityId, SessionKey};

use self::context::{LobbyContext, Ticket};
pub(crate) use self::context::{LobbyEffect, RoomId};
use self::hosting::HostedRooms;
use self::matchmaker::Matchmaker;
use crate::messages::{LobbyConfig, LobbyInput};
use crate::room::RoomReport;

/// How often [`Lobby::wake`] is to be called.
pub(crate) const WAKE_EVERY: Duration = Duration::from_millis(250);

pub(crate) struct Lobby {
    cx: LobbyContext,
    /// `None` while another world of the cluster does that.
    matchmaker: Option<Matchmaker>,
    rooms: HostedRooms,
    /// The ticks that are not yet on disk.
    unsaved: VecDeque<Arc<TickEnd>>,
}

impl Lobby {
    pub fn new(config: LobbyConfig) -> Lobby {
        let (now, logins, effects, inbox) = Default::default();
        Lobby {
            cx: LobbyContext { config, is_clustered: false, now, logins, effects, inbox },
            matchmaker: Some(Matchmaker::default()),
            rooms: HostedRooms::default(),
            unsaved: VecDeque::new(),
        }
    }

    /// Takes what has to be done, if there is anything.
    pub fn take_effects(&mut self) -> Option<Vec<LobbyEffect>> {
        Some(std::mem::take(&mut self.cx.effects)).filter(|effects| !effects.is_empty())
    }

    pub fn wake(&mut self, now: Duration) {
        self.cx.now = now;
        self.rooms.recordings.expire(now);
        self.matchmaker.iter_mut().for_each(|it| it.wake(&mut self.cx));
        self.apply_tickets();
    }

    pub fn apply_input(&mut self, input: LobbyInput, now: Duration) {
        self.cx.now = now;
        match input {
            LobbyInput::JoinedCluster => (self.cx.is_clustered, self.matchmaker) = (true, None),
            LobbyInput::Feed(Feed::End(end)) => {
                // Sooner than the disk has it, so that a world that drains is given no more matches.
                if let Some((matchmaker, changes)) =
                    self.matchmaker.as_mut().zip(end.cluster_changes.as_ref())
                {
                    matchmaker.hosts.listed = changes.match_hosts.clone();
                }
                if !end.envelopes.is_empty() || end.cluster_changes.is_some() {
                    self.unsaved.push_back(end);
                }
            }
            LobbyInput::Feed(Feed::Durable(tick)) => {
                while let Some(end) = self.unsaved.pop_front_if(|end| end.meta.tick <= tick) {
                    self.read_saved_tick(&end);
                }
            }
            LobbyInput::Feed(_) => {}
            LobbyInput::Message(session, LobbyMessage::LoggedIn(id, tick)) => {
                if self.cx.logins.add(session, id, tick) {
                    self.send_status(session, now);
                }
            }
            LobbyInput::Message(session, LobbyMessage::FromClient(message)) => {
                if let Some(id) = self.cx.logins.character(session) {
                    self.apply_message(id, message);
                }
            }
            LobbyInput::SessionEnded(session) => self.end_session(session),
            LobbyInput::GatewayLost(gateway) => {
                for session in self.cx.logins.on_gateway(gateway) {
                    self.end_session(session);
                }
            }
        }
    }

    /// Acts on a room's report.
    pub fn report(&mut self, room: RoomId, report: RoomReport, now: Duration) {
        self.cx.now = now;
        self.rooms.report(room, report, &mut self.cx);
        self.apply_tickets();
    }

    fn read_saved_tick(&mut self, end: &TickEnd) {
        let (cx, changes) = (&mut self.cx, end.cluster_changes.as_deref());
        let mut tickets = Vec::new();
        for &(id, ref envelope) in &end.envelopes {
            match envelope {
                None => {
                    self.rooms.on_answer_saved(id, cx);
                    self.matchmaker.iter_mut().for_each(|it| it.on_answer_saved(id, cx));
                }
                Some(envelope) if envelope.topic == Topic::Room => {
                    let contents = envelope.mail.decode().expect("a world wrote it");
                    let (character, host) = (envelope.from, envelope.match_host());
                    tickets.push(Ticket { id, character, host, contents });
                }
                Some(_) => {}
            }
        }
        let is_matchmaker = changes.is_none_or(|it| it.roles.rooms);
        let takes_over = is_matchmaker && self.matchmaker.is_none();
        self.matchmaker.take_if(|_| !is_matchmaker);
        if let Some(changes) = changes.filter(|_| takes_over) {
            self.matchmaker.insert(Matchmaker::default()).hosts.listed =
                changes.match_hosts.clone();
        }
        // Ids from different worlds do not say which ticket came first.
        tickets.sort_by_key(|ticket| match ticket.contents.ask {
            BookingRequest::Hosting(_, HostingStep::Hosted { .. }) => 0,
            BookingRequest::Accept(_) if takes_over => 2,
            _ => 1,
        });
        cx.inbox.extend(tickets);
        self.apply_tickets();
        if let Some(matchmaker) = self.matchmaker.as_ref().filter(|_| takes_over) {
            matchmaker.tell_the_unbooked(&mut self.cx);
        }
        for host in changes.iter().flat_map(|it| &it.releases).filter_map(|it| it.0.match_host()) {
            self.rooms.give_up(host, &mut self.cx);
        }
    }

    /// Acts on the tickets that have come, and in a world that runs alone, on those that follow from them.
    fn apply_tickets(&mut self) {
        let cx = &mut self.cx;
        loop {
            while let Some(ticket) = cx.inbox.pop_front() {
                match (ticket.host, &mut self.matchmaker) {
                    (Some(host), _) => self.rooms.apply_ticket(host, ticket, cx),
                    (None, Some(matchmaker)) => matchmaker.apply_ticket(ticket, cx),
                    // It went with the lease, to the next matchmaker.
                    (None, None) => {}
                }
            }
            self.matchmaker.iter_mut().for_each(|it| it.run_bookings(cx));
            if cx.inbox.is_empty() {
                return;
            }
        }
    }

    /// Tells a session what its character waits for, plays or is invited to. This follows a login, and also the
    /// dropping of some of its messages, which the client then sends again.
    pub fn send_status(&mut self, session: SessionKey, now: Duration) {
        self.cx.now = now;
        if let Some(id) = self.cx.logins.character(session) {
            self.rooms.announce_session(id, &mut self.cx);
            self.matchmaker.iter().for_each(|it| it.send_status(id, &mut self.cx));
        }
    }

    fn end_session(&mut self, session: SessionKey) {
        if let Some(id) = self.cx.logins.remove(session) {
            self.rooms.announce_session(id, &mut self.cx);
        }
    }

    fn apply_message(&mut self, id: EntityId, message: ToRoom) {
        let (cx, matchmaker) = (&mut self.cx, self.matchmaker.iter_mut());
        match message {
            ToRoom::Leave => {
                self.rooms.leave(id, cx);
                matchmaker.for_each(|it| it.leave(id, cx));
            }
            ToRoom::Decline(host) => matchmaker.for_each(|it| it.decline(id, host, cx)),
            ToRoom::Seen => return matchmaker.for_each(|it| it.endings.forget(id)),
            message => return self.rooms.apply_message(id, message, cx),
        }
        self.apply_tickets();
    }
}
