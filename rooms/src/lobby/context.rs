//! What matchmaking and hosting share: the logins, the effects that they ask for, and the way in which each
//! passes tickets to the other.

use std::collections::VecDeque;
use std::time::Duration;

use zonecast_protocol::room::{BookingTicket, FromRoom, HostingStep, TicketUpdate};
use zonecast_protocol::saved::EnvelopeId;
use zonecast_protocol::{EntityId, Raw};

use super::logins::Logins;
use crate::messages::{LobbyConfig, Output};
use crate::room::{HostedMatch, RoomInput};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct RoomId(pub(super) u64);

/// Something for the scheduler to do.
pub(crate) enum LobbyEffect {
    Open(RoomId, Box<HostedMatch>),
    Send(RoomId, EntityId, RoomInput),
    Interrupt(RoomId),
    Forget(RoomId),
    Output(Output),
}

pub(super) struct Ticket {
    /// Until the world has saved it, that of the booking which it is about.
    pub id: EnvelopeId,
    pub character: EntityId,
    /// The host that it is for. `None` if it is for matchmaking.
    pub host: Option<u16>,
    pub contents: BookingTicket,
}

impl Ticket {
    pub fn hosting(
        character: EntityId,
        booking: EnvelopeId,
        host: Option<u16>,
        step: HostingStep,
    ) -> Ticket {
        Ticket { id: booking, character, host, contents: BookingTicket::hosting(booking, step) }
    }
}

pub(super) struct LobbyContext {
    pub config: LobbyConfig,
    pub is_clustered: bool,
    pub now: Duration,
    pub logins: Logins,
    pub effects: Vec<LobbyEffect>,
    /// The tickets to act on next.
    pub inbox: VecDeque<Ticket>,
}

impl LobbyContext {
    pub fn output(&mut self, output: Output) {
        self.effects.push(LobbyEffect::Output(output));
    }

    pub fn send_to_room(&mut self, room: RoomId, id: EntityId, input: RoomInput) {
        self.effects.push(LobbyEffect::Send(room, id, input));
    }

    pub fn send(&mut self, id: EntityId, message: &FromRoom) {
        self.send_encoded(id, Raw::new(&message.encode()));
    }

    pub fn send_encoded(&mut self, id: EntityId, message: Raw) {
        if let Some(session) = self.logins.session(id) {
            self.output(Output::Send(session, message));
        }
    }

    /// Answers a ticket as having no result.
    pub fn refund(&mut self, ticket: EnvelopeId) {
        self.output(Output::Results(vec![(ticket, None)]));
    }

    /// Replaces tickets, and answers others, in one commit. A world that runs alone saves only the answers:
    /// its bookings stay as they are, and the new tickets are acted on at once.
    pub fn commit(
        &mut self,
        removed: Vec<EnvelopeId>,
        added: Vec<Ticket>,
        answers: Vec<(EnvelopeId, Option<Raw>)>,
    ) {
        if self.is_clustered {
            let added =
                added.iter().map(|it| it.contents.to_envelope(it.character, it.host)).collect();
            return self.output(Output::Tickets(TicketUpdate { removed, added, answers }.into()));
        }
        self.inbox.extend(added);
        if !answers.is_empty() {
            self.output(Output::Results(answers));
        }
    }
}
