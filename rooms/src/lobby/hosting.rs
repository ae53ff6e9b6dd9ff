//! The rooms that this world runs, and who is in them. A match's results are saved before its members are told,
//! and matchmaking hears of each member who is no longer in it.

use std::collections::BTreeMap;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use zonecast_protocol::room::recording::Recording;
use zonecast_protocol::room::{
    BookingRequest, BookingTicket, Cause, FromRoom, HostingStep, LastMessages, MatchEnding,
    MatchPlayer, Reason, Seat, ToRoom,
};
use zonecast_protocol::saved::EnvelopeId;
use zonecast_protocol::{EntityId, Raw};

use super::context::{LobbyContext, LobbyEffect, RoomId, Ticket};
use super::history::{MAX_MESSAGE_BYTES, RecentRecordings};
use crate::game::kind::{RoomSpec, catch_panic};
use crate::room::{Decision, HostedMatch, RoomInput, RoomReport};
use crate::{Output, Seating};

const MAX_SPECTATORS: usize = 256;

#[derive(Clone, Copy)]
struct Member {
    id: EntityId,
    /// What matchmaking knows its place by.
    booking: EnvelopeId,
    /// The ticket of a spectator. A player's stays with the room.
    watch_ticket: Option<EnvelopeId>,
}

/// A room that has not been decided.
struct OpenRoom {
    kind: Arc<RoomSpec>,
    name: String,
    /// Who started its match, as they are shown to each other.
    players: Vec<MatchPlayer>,
    /// Who plays or watches now.
    members: Vec<Member>,
    /// The players who have lost their seats.
    departed: Vec<Member>,
}

impl OpenRoom {
    /// Tells matchmaking how a member's part has ended, with all that it needs if it never had the offer.
    fn released(&self, member: Member, message: Option<&Raw>, ending: &MatchEnding) -> Ticket {
        let mut ending = ending.clone();
        if let Some(seat) = self.players.iter().position(|player| player.id == member.id) {
            (ending.seat, ending.players) = (Some(seat as Seat), self.players.clone());
        }
        let final_message = message.filter(|it| it.bytes().len() <= MAX_MESSAGE_BYTES).cloned();
        let step = HostingStep::Released(Some(LastMessages { final_message, ending }.into()));
        Ticket::hosting(member.id, member.booking, None, step)
    }

    fn send_seating(&self, id: EntityId, is_seated: bool, cx: &mut LobbyContext) {
        let seating = Seating { id: self.name.clone(), is_seated };
        match catch_panic(|| self.kind.seating_mail.as_ref().map(|make| make(seating))) {
            Ok(Some(mail)) => cx.output(Output::Signal(id, mail)),
            Ok(None) => {}
            Err(cause) => {
                tracing::error!(room = self.kind.name, cause, "a room's notice panicked");
                cx.output(Output::Panicked(cause));
            }
        }
    }
}

/// What is to be told once some results are on disk.
struct PendingEnd {
    host: u16,
    room: OpenRoom,
    decision: Decision,
    /// For the matchmaking of a world that runs alone.
    released: Vec<Ticket>,
}

#[derive(Default)]
pub(super) struct HostedRooms {
    open: FxHashMap<RoomId, OpenRoom>,
    /// The host of each room that has not closed.
    hosts: BTreeMap<RoomId, u16>,
    opened: u64,
    /// The seats so far of matches whose tickets are being read, by their first booking.
    filling: FxHashMap<EnvelopeId, Vec<(Member, (EnvelopeId, MatchPlayer))>>,
    places: FxHashMap<EntityId, RoomId>,
    /// The room that each has last left, until that closes.
    former_rooms: FxHashMap<EntityId, RoomId>,
    /// By the first ticket of their results, which all enter one commit.
    pending_ends: FxHashMap<EnvelopeId, PendingEnd>,
    pub recordings: RecentRecordings,
}

impl HostedRooms {
    pub fn apply_ticket(&mut self, host: u16, ticket: Ticket, cx: &mut LobbyContext) {
        let (id, BookingTicket { room, ask, entry, .. }) = (ticket.character, ticket.contents);
        let BookingRequest::Hosting(booking, step) = ask else {
            unreachable!("only matchmaking makes tickets for a host");
        };
        let member = Member { id, booking, watch_ticket: None };
        match step {
            // It came as its host was being given up.
            HostingStep::Play { is_taken: false, .. } => {}
            HostingStep::Play { first, seats, .. } => {
                let booked = self.filling.entry(first).or_default();
                booked.push((member, (ticket.id, MatchPlayer { id, entry })));
                if booked.len() == seats {
                    let (members, booked) =
                        self.filling.remove(&first).into_iter().flatten().unzip();
                    self.open_room(host, &room, members, booked, cx);
                }
            }
            HostingStep::Watch(player) => {
                let member = Member { watch_ticket: Some(ticket.id), ..member };
                if let Err(cause) = self.watch(member, player, cx) {
                    cx.send(id, &FromRoom::Rejected(cause));
                    let released = Ticket::hosting(id, booking, None, HostingStep::Released(None));
                    cx.commit(Vec::new(), vec![released], vec![(ticket.id, None)]);
                }
            }
            HostingStep::Leave => {
                let members = self.places.get(&id).map(|room| &self.open[room].members);
                // The client's own message usually comes first.
                if members.is_some_and(|all| all.iter().any(|it| it.booking == booking)) {
                    self.leave(id, cx);
                }
                cx.commit(vec![ticket.id], Vec::new(), Vec::new());
            }
            HostingStep::Hosted { .. } | HostingStep::Released(_) => {
                unreachable!("those are for matchmaking")
            }
        }
    }

    fn open_room(
        &mut self,
        host: u16,
        kind: &str,
        members: Vec<Member>,
        booked: Vec<(EnvelopeId, MatchPlayer)>,
        cx: &mut LobbyContext,
    ) {
        let kind = cx.config.rooms.iter().find(|it| it.name() == kind);
        let kind = kind.expect("a cluster's worlds have the same rooms").0.clone();
        self.opened += 1;
        let (id, name) = (RoomId(self.opened), Recording::name(cx.config.epoch, self.opened));
        let opened = HostedMatch::new(kind.clone(), name.clone(), booked, &mut cx.config, cx.now);
        let room =
            OpenRoom { kind, name, players: opened.players(), members, departed: Vec::new() };
        cx.effects.push(LobbyEffect::Open(id, Box::new(opened)));
        for member in &room.members {
            self.places.insert(member.id, id);
            self.announce_session(member.id, cx);
            room.send_seating(member.id, true, cx);
        }
        self.open.insert(id, room);
        self.hosts.insert(id, host);
        cx.output(Output::Open(self.open.len()));
    }

    fn watch(
        &mut self,
        member: Member,
        player: EntityId,
        cx: &mut LobbyContext,
    ) -> Result<(), Cause> {
        let room = *self.places.get(&player).ok_or(Cause::NoMatch)?;
        let OpenRoom { kind, members, .. } =
            self.open.get_mut(&room).expect("a place is in a room");
        if members.len() >= kind.most + MAX_SPECTATORS {
            return Err(Cause::Full);
        }
        members.push(member);
        cx.send_to_room(room, member.id, RoomInput::Watch);
        self.places.insert(member.id, room);
        self.announce_session(member.id, cx);
        Ok(())
    }

    /// Tells a character's room, if it has one, which session it is on now.
    pub fn announce_session(&self, id: EntityId, cx: &mut LobbyContext) {
        if let Some(&room) = self.places.get(&id) {
            cx.send_to_room(room, id, RoomInput::SessionChanged(cx.logins.session(id)));
        }
    }

    pub fn apply_message(&mut self, id: EntityId, message: ToRoom, cx: &mut LobbyContext) {
        if let ToRoom::Recording(name) = message {
            let file = self.recordings.fetch(&name, id).map(Into::into);
            return cx.send(id, &FromRoom::Recording(name, file));
        }
        // A player who has just lost its seat may still be uploading its desynced state.
        let is_state = matches!(message, ToRoom::State { .. });
        let former = self.former_rooms.get(&id).filter(|_| is_state);
        if let Some(&room) = self.places.get(&id).or(former) {
            cx.send_to_room(room, id, RoomInput::Message(message));
        }
    }

    pub fn leave(&mut self, id: EntityId, cx: &mut LobbyContext) {
        if let Some(&room) = self.places.get(&id) {
            self.release(room, id, Reason::Left, cx);
        }
    }

    /// Ends one member's part in a match that goes on.
    fn release(&mut self, room_id: RoomId, id: EntityId, reason: Reason, cx: &mut LobbyContext) {
        let Some(room) = self.open.get_mut(&room_id) else { return };
        let Some(member) = room.members.extract_if(.., |it| it.id == id).next() else { return };
        if member.watch_ticket.is_none() {
            room.departed.push(member);
            room.send_seating(id, false, cx);
        }
        cx.send_to_room(room_id, id, RoomInput::Leave);
        self.places.remove(&id);
        self.former_rooms.insert(id, room_id);
        let ending = MatchEnding::new(Some(room.name.clone()), room.kind.name.clone(), reason);
        let answers = member.watch_ticket.iter().map(|&ticket| (ticket, None)).collect();
        cx.commit(Vec::new(), vec![room.released(member, None, &ending)], answers);
        cx.send(id, &FromRoom::End(ending));
    }

    pub fn report(&mut self, room: RoomId, report: RoomReport, cx: &mut LobbyContext) {
        match report {
            RoomReport::Released(id, reason) => self.release(room, id, reason, cx),
            RoomReport::Panicked(cause) => cx.output(Output::Panicked(cause)),
            RoomReport::Decided(decision) => self.save_results(room, *decision, cx),
            RoomReport::Closed(recording) => {
                self.hosts.remove(&room);
                self.former_rooms.retain(|_, it| *it != room);
                cx.effects.push(LobbyEffect::Forget(room));
                recording.into_iter().for_each(|it| cx.output(Output::Recorded(it)));
            }
        }
    }

    fn remove_room(&mut self, id: RoomId, cx: &mut LobbyContext) -> Option<OpenRoom> {
        let room = self.open.remove(&id)?;
        for member in &room.members {
            self.places.remove(&member.id);
            self.former_rooms.insert(member.id, id);
        }
        cx.output(Output::Open(self.open.len()));
        Some(room)
    }

    fn save_results(&mut self, id: RoomId, mut decision: Decision, cx: &mut LobbyContext) {
        let Some(room) = self.remove_room(id, cx) else { return };
        let mut answers = std::mem::take(&mut decision.results);
        answers.extend(room.members.iter().filter_map(|it| Some((it.watch_ticket?, None))));
        let present = room.members.iter().map(|&it| (it, decision.final_message(it.id)));
        // Those who have left are released again, which adds the result to their endings.
        let all = present.chain(room.departed.iter().map(|&it| (it, None)));
        let mut released: Vec<_> =
            all.map(|(member, message)| room.released(member, message, &decision.ending)).collect();
        let first = answers[0].0;
        let saved = if cx.is_clustered { std::mem::take(&mut released) } else { Vec::new() };
        cx.commit(Vec::new(), saved, answers);
        self.pending_ends
            .insert(first, PendingEnd { host: self.hosts[&id], room, decision, released });
    }

    /// A ticket's answer is on disk.
    pub fn on_answer_saved(&mut self, ticket: EnvelopeId, cx: &mut LobbyContext) {
        let Some(pending) = self.pending_ends.remove(&ticket) else { return };
        let PendingEnd { room, mut decision, released, .. } = pending;
        if let Some(file) = decision.copy.take() {
            let viewers: Vec<_> =
                room.members.iter().chain(&room.departed).map(|it| it.id).collect();
            self.recordings.keep(room.name, file, &viewers, cx.now);
        }
        for (id, session, message) in std::mem::take(&mut decision.final_frames) {
            if room.members.iter().any(|member| member.id == id) {
                cx.output(Output::Send(session, message));
            }
        }
        for Member { id, .. } in room.members {
            decision.final_message(id).into_iter().for_each(|it| cx.send_encoded(id, it.clone()));
            cx.send(id, &FromRoom::End(decision.ending.clone()));
        }
        cx.inbox.extend(released);
    }

    /// A host has gone to another world, which refunds whatever it had not answered.
    pub fn give_up(&mut self, host: u16, cx: &mut LobbyContext) {
        self.pending_ends.retain(|_, pending| pending.host != host);
        let rooms: Vec<_> = self.hosts.iter().filter(|it| *it.1 == host).map(|it| *it.0).collect();
        for room in rooms {
            self.remove_room(room, cx);
            cx.effects.push(LobbyEffect::Interrupt(room));
        }
    }
}
