//! Commands and their replies. Every ticket gets exactly one reply, and a call keeps its number
//! however often it is sent, which is what lets the server run it once.

use std::collections::VecDeque;

use serde::Serialize;
use zonecast_protocol::downstream::Verdict;
use zonecast_protocol::pack::{self, Named};
use zonecast_protocol::upstream::{Claim, Delivery, MAX_MESSAGE_BYTES, MAX_UNANSWERED, Upstream};

use crate::event::Events;
use crate::outbox::Outbox;
use crate::{Error, Value};

/// The most calls waiting for their turn, and the most asks waiting for their answer.
const MAX_WAITING: usize = 4096;
/// The most that a message adds to a command's name and data.
const ENVELOPE_BYTES: usize = 64;

/// Matches a command to its [`Event::Reply`](crate::Event::Reply).
///
/// ```
/// # use zonecast_client::*;
/// # #[derive(serde::Serialize)] enum Command { Dig }
/// # let mut session = Session::new(Options::default());
/// let asked = session.ask(&Command::Dig);
/// // This session has no connection, so it hears at once that no answer will come.
/// assert_eq!(session.poll_event(), Some(Event::Reply { ticket: asked, result: Err(Error::Lost) }));
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Ticket(u64);

impl Ticket {
    /// Never 0, which would ask for no answer.
    fn reference(self) -> u32 {
        (self.0 % u64::from(u32::MAX)) as u32 + 1
    }
}

#[derive(Debug)]
struct Call {
    seq: u64,
    ticket: Ticket,
    command: Named,
}

#[derive(Debug, Default)]
pub(crate) struct Commands {
    tickets: u64,
    asks: VecDeque<Ticket>,
    /// Calls that have never been sent, and so have no number yet.
    queued: VecDeque<(Ticket, Named)>,
    /// In order of number.
    unanswered: VecDeque<Call>,
    last_seq: u64,
    /// The calls up to this number have been sent since the last welcome.
    sent_seq: u64,
}

/// Encodes a command, refusing one for which the server would end the session.
pub(crate) fn encode(command: &impl Serialize) -> Result<Named, Error> {
    let unsendable = |error: pack::PackError| Error::Unsendable(error.to_string());
    let named = Named::of(command).map_err(unsendable)?;
    let (size, limit) =
        (named.name.len() + named.data.bytes().len(), MAX_MESSAGE_BYTES - ENVELOPE_BYTES);
    if size > limit {
        return Err(Error::Unsendable(format!("it takes {size} bytes, and the limit is {limit}")));
    }
    pack::clean(&volatile(0, named.clone(), None)).map_err(unsendable)?;
    Ok(named)
}

pub(crate) fn volatile(reference: u32, command: Named, claim: Option<Claim>) -> Vec<u8> {
    Upstream::Command { delivery: Delivery::Volatile { reference }, command, claim }.encode()
}

impl Commands {
    pub fn ticket(&mut self) -> Ticket {
        self.tickets += 1;
        Ticket(self.tickets)
    }

    /// Notes that an answer is expected, and returns the reference that it will quote.
    pub fn ask(&mut self, ticket: Ticket) -> Result<u32, Error> {
        has_room(self.asks.len())?;
        self.asks.push_back(ticket);
        Ok(ticket.reference())
    }

    pub fn queue(&mut self, ticket: Ticket, command: Named) -> Result<(), Error> {
        has_room(self.queued.len())?;
        self.queued.push_back((ticket, command));
        Ok(())
    }

    /// Sends the calls that may go now. `fresh` gives the sight of one that has just been made; the
    /// others go without, since theirs is out of date.
    pub fn transmit(&mut self, fresh: Option<(Ticket, Claim)>, outbox: &mut Outbox) {
        let ack = self.unanswered.front().map_or(self.last_seq, |oldest| oldest.seq - 1);
        while outbox.has_allowance() {
            let next = self.unanswered.partition_point(|call| call.seq <= self.sent_seq);
            if next == self.unanswered.len() && self.last_seq - ack < MAX_UNANSWERED {
                let Some((ticket, command)) = self.queued.pop_front() else { return };
                self.last_seq += 1;
                self.unanswered.push_back(Call { seq: self.last_seq, ticket, command });
            }
            let Some(call) = self.unanswered.get(next) else { return };
            let delivery = Delivery::Durable { seq: call.seq, ack };
            let claim = fresh.filter(|&(ticket, _)| ticket == call.ticket).map(|(_, claim)| claim);
            let command = call.command.clone();
            outbox.push(Upstream::Command { delivery, command, claim }.encode());
            self.sent_seq = call.seq;
        }
    }

    pub fn reply(&mut self, seq: u64, verdict: Verdict, events: &mut Events) {
        let index = self.unanswered.iter().position(|call| call.seq == seq);
        if let Some(call) = index.and_then(|index| self.unanswered.remove(index)) {
            events.reply(call.ticket, verdict.map(Value).map_err(Error::Refused));
        }
    }

    pub fn answer(&mut self, reference: u32, verdict: Verdict, events: &mut Events) {
        let index = self.asks.iter().position(|ticket| ticket.reference() == reference);
        if let Some(ticket) = index.and_then(|index| self.asks.remove(index)) {
            events.reply(ticket, verdict.map(Value).map_err(Error::Refused));
        }
    }

    /// The connection or the world was lost: asks get no answer, and calls must be sent again.
    pub fn interrupt(&mut self, events: &mut Events) {
        self.asks.drain(..).for_each(|ticket| events.reply(ticket, Err(Error::Lost)));
        self.sent_seq = 0;
    }

    /// A new stream would not recognise the calls already sent, and could run them a second time.
    pub fn end_stream(&mut self, events: &mut Events) {
        self.unanswered.drain(..).for_each(|call| events.reply(call.ticket, Err(Error::Lost)));
        self.last_seq = 0;
    }

    pub fn abandon(&mut self, events: &mut Events) {
        self.end_stream(events);
        self.queued.drain(..).for_each(|(ticket, _)| events.reply(ticket, Err(Error::Lost)));
    }
}

fn has_room(waiting: usize) -> Result<(), Error> {
    if waiting >= MAX_WAITING {
        return Err(Error::Unsendable(format!("{MAX_WAITING} commands are already waiting")));
    }
    Ok(())
}
