//! Commands and their replies. Every ticket gets exactly one reply, and a call keeps its number
//! however often it is sent, which is what lets the server run it once.

use std::collections::VecDeque;

use serde::Serialize;
use zonecast_protocol::Verdict;
use zonecast_protocol::pack::Named;
use zonecast_protocol::upstream::{Claim, ClientLimits, Delivery, MAX_UNANSWERED, Upstream};

use crate::outgoing::outbox::Outbox;
use crate::types::event::PendingEvents;
use crate::{Error, Event, Ticket, Value};

/// The most calls waiting for their turn, and the most asks waiting for their answer.
const MAX_WAITING: usize = 4096;
/// The most volatile commands, each of another name, that wait for the rate limit.
const MAX_HELD: usize = 64;
/// The most that a message adds to a command's name and data.
const ENVELOPE_BYTES: usize = 64;

#[derive(Debug)]
struct NumberedCall {
    seq: u64,
    ticket: Ticket,
    command: Named,
}

#[derive(Debug)]
pub(crate) struct Volatile {
    pub command: Named,
    pub claim: Option<Claim>,
    pub ticket: Option<Ticket>,
}

#[derive(Debug, Default)]
pub(crate) struct Commands {
    tickets: u64,
    asks: VecDeque<Ticket>,
    /// Volatile commands that wait for the rate limit.
    held: VecDeque<Volatile>,
    has_warned: bool,
    /// Calls that have never been sent, and so have no number yet.
    queued: VecDeque<(Ticket, Named)>,
    /// In order of number.
    unanswered: VecDeque<NumberedCall>,
    last_seq: u64,
    /// The calls up to this number have been sent since the last welcome.
    sent_seq: u64,
}

/// Encodes a command, refusing one for which the server would end the session.
pub(crate) fn encode(command: &impl Serialize, limits: ClientLimits) -> Result<Named, Error> {
    let named = Named::of(command).map_err(Error::unsendable)?;
    let (size, limit) = (size_of(&named), limits.message_bytes.saturating_sub(ENVELOPE_BYTES));
    if size > limit {
        return Err(Error::Unsendable(format!("it takes {size} bytes, and the limit is {limit}")));
    }
    let read = Upstream::decode_within(&volatile(0, named.clone(), None), limits.nesting);
    read.map_err(|close| Error::Unsendable(close.reason))?;
    Ok(named)
}

fn size_of(command: &Named) -> usize {
    command.name.len() + command.data.bytes().len()
}

pub(crate) fn volatile(reference: u32, command: Named, claim: Option<Claim>) -> Vec<u8> {
    Upstream::Command { delivery: Delivery::Volatile { reference }, command, claim }.encode()
}

impl Commands {
    pub fn ticket(&mut self) -> Ticket {
        self.tickets += 1;
        Ticket(self.tickets)
    }

    /// Sends a volatile command, whose answer goes to `ticket`. Past the server's rate limit it waits,
    /// in place of any other of its name, so that the newest aim arrives and so does a shot among them.
    pub fn send(&mut self, new: Volatile, outbox: &mut Outbox, events: &mut PendingEvents) {
        self.transmit(None, outbox);
        let has_room = self.held.len() < MAX_HELD;
        let dropped = match self.held.iter_mut().find(|it| it.command.name == new.command.name) {
            Some(old) => std::mem::replace(old, new),
            None if has_room => {
                self.held.push_back(new);
                return self.transmit(None, outbox);
            }
            None => new,
        };
        if !std::mem::replace(&mut self.has_warned, true) {
            let name = dropped.command.name;
            tracing::warn!(
                name,
                "over the server's rate limit: only the newest of each command is sent"
            );
        }
        if let Some(ticket) = dropped.ticket {
            events.reply(ticket, Err(Error::unsendable("too many commands at once")));
        }
    }

    /// Whether one more answer may be awaited.
    pub fn check_asks(&self) -> Result<(), Error> {
        has_room(self.asks.len())
    }

    pub fn queue(&mut self, ticket: Ticket, command: Named) -> Result<(), Error> {
        has_room(self.queued.len())?;
        self.queued.push_back((ticket, command));
        Ok(())
    }

    /// Sends the commands that may go now, calls first. `fresh` gives the screen claim of a call that has just
    /// been made; the others go without, since theirs is out of date.
    pub fn transmit(&mut self, fresh: Option<(Ticket, Claim)>, outbox: &mut Outbox) {
        let ack = self.unanswered.front().map_or(self.last_seq, |oldest| oldest.seq - 1);
        let fits =
            |outbox: &Outbox, it: &Named| outbox.allows_command(size_of(it) + ENVELOPE_BYTES);
        loop {
            let next = self.unanswered.partition_point(|call| call.seq <= self.sent_seq);
            if next == self.unanswered.len() && self.last_seq - ack < MAX_UNANSWERED {
                let Some((_, command)) = self.queued.front() else { break };
                if !fits(outbox, command) {
                    return;
                }
                let (ticket, command) = self.queued.pop_front().expect("it was just seen");
                self.last_seq += 1;
                self.unanswered.push_back(NumberedCall { seq: self.last_seq, ticket, command });
            }
            let Some(call) = self.unanswered.get(next) else { break };
            if !fits(outbox, &call.command) {
                return;
            }
            let delivery = Delivery::Durable { seq: call.seq, ack };
            let claim = fresh.filter(|&(ticket, _)| ticket == call.ticket).map(|(_, claim)| claim);
            let command = call.command.clone();
            outbox.push_command(Upstream::Command { delivery, command, claim }.encode());
            self.sent_seq = call.seq;
        }
        while let Some(next) = self.held.pop_front_if(|it| fits(outbox, &it.command)) {
            self.asks.extend(next.ticket);
            let reference = next.ticket.map_or(0, Ticket::reference);
            outbox.push_command(volatile(reference, next.command, next.claim));
        }
    }

    pub fn reply(&mut self, seq: u64, verdict: Verdict, events: &mut PendingEvents) {
        let index = self.unanswered.iter().position(|call| call.seq == seq);
        if let Some(call) = index.and_then(|index| self.unanswered.remove(index)) {
            events.reply(call.ticket, verdict.map(Value).map_err(Error::Refused));
        }
    }

    pub fn answer(&mut self, reference: u32, verdict: Verdict, events: &mut PendingEvents) {
        if let (0, Err(reason)) = (reference, &verdict) {
            tracing::warn!(reason, "the game could not read a command");
            return events.push(Event::BadCommand(reason.clone()));
        }
        let index = self.asks.iter().position(|ticket| ticket.reference() == reference);
        if let Some(ticket) = index.and_then(|index| self.asks.remove(index)) {
            events.reply(ticket, verdict.map(Value).map_err(Error::Refused));
        }
    }

    /// The connection or the world was lost: asks get no answer, and calls must be sent again.
    pub fn interrupt(&mut self, events: &mut PendingEvents) {
        let held = self.held.drain(..).filter_map(|it| it.ticket);
        self.asks.drain(..).chain(held).for_each(|ticket| events.reply(ticket, Err(Error::Lost)));
        self.sent_seq = 0;
    }

    /// A new stream would not recognise the calls already sent, and could run them a second time.
    pub fn end_stream(&mut self, events: &mut PendingEvents) {
        self.unanswered.drain(..).for_each(|call| events.reply(call.ticket, Err(Error::Lost)));
        self.last_seq = 0;
    }

    pub fn abandon(&mut self, events: &mut PendingEvents) {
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
