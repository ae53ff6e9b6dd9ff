//! A booking's way through the lobby: a saved ticket joins a pool, a full pool opens a room, and the room's
//! results are saved before its players are told.

use std::sync::Arc;
use std::time::Duration;

use zonecast_protocol::room::{
    BookingRequest, BookingTicket, Cause, FromRoom, MatchEnding, MatchPlayer, Reason, Seat,
};
use zonecast_protocol::saved::EnvelopeId;
use zonecast_protocol::{EntityId, Raw};

use super::pool::{Pool, PoolId, PoolOutcome, WaitingPlayer};
use super::{Lobby, LobbyEffect, LobbyPlace, OpenRoom, Output, PendingEnd, PoolKey, RoomId};
use crate::Seating;
use crate::game::kind::{RoomSpec, catch_panic};
use crate::room::{Decision, HostedMatch, RoomInput, RoomReport};

const MAX_SPECTATORS: usize = 256;

impl Lobby {
    /// Acts on a ticket that is on disk.
    pub fn book(
        &mut self,
        envelope: EnvelopeId,
        id: EntityId,
        ticket: BookingTicket,
        now: Duration,
    ) {
        if let Some(LobbyPlace::Ending(first)) = self.places.get(&id) {
            let pending = self.pending_ends.get_mut(first).expect("a place is in a pending end");
            return pending.deferred.push((envelope, id, ticket));
        }
        let (place, kind) = (self.places.get(&id).copied(), self.kind_named(&ticket.room));
        let invited_by = |host| kind.is_some_and(|kind| self.is_invited(id, kind, host));
        let ask = match ticket.ask {
            // Two who invite each other would otherwise both wait.
            BookingRequest::Invite(ref guests) if guests.len() == 1 && invited_by(guests[0]) => {
                BookingRequest::Accept(guests[0])
            }
            ref ask => ask.clone(),
        };
        let accepts = matches!(ask, BookingRequest::Accept(host) if invited_by(host));
        if accepts && matches!(place, Some(LobbyPlace::Waiting(_))) {
            self.leave(id, now);
            return self.book(envelope, id, BookingTicket { ask, ..ticket }, now);
        }
        if matches!(place, Some(LobbyPlace::Watching(_))) || ask == BookingRequest::Leave {
            self.leave(id, now);
        }
        let done = match ask {
            BookingRequest::Leave => Ok(()),
            _ if self.places.contains_key(&id) => Err(Cause::AlreadyBooked),
            BookingRequest::Watch(player) => self.watch(id, player),
            _ => return self.join_pool(envelope, id, BookingTicket { ask, ..ticket }, now),
        };
        if let Err(cause) = done {
            self.send(id, &FromRoom::Rejected(cause));
        }
        self.output(Output::Results(vec![(envelope, None)]));
    }

    fn kind_named(&self, name: &str) -> Option<usize> {
        self.config.rooms.iter().position(|kind| kind.name() == name)
    }

    fn watch(&mut self, id: EntityId, player: EntityId) -> Result<(), Cause> {
        let Some(&LobbyPlace::Playing(room)) = self.places.get(&player) else {
            return Err(Cause::NoMatch);
        };
        let OpenRoom { kind, members, .. } =
            self.rooms.get_mut(&room).expect("a place is in a room");
        if members.len() >= kind.most + MAX_SPECTATORS {
            return Err(Cause::Full);
        }
        members.push(id);
        self.send_to_room(room, id, RoomInput::Watch);
        self.enter(id, LobbyPlace::Watching(room));
        Ok(())
    }

    fn enter(&mut self, id: EntityId, place: LobbyPlace) {
        self.history.forget_ending(id);
        self.places.insert(id, place);
        self.announce_session(id);
    }

    fn join_pool(
        &mut self,
        envelope: EnvelopeId,
        id: EntityId,
        ticket: BookingTicket,
        now: Duration,
    ) {
        let BookingTicket { room, ask, entry, .. } = ticket;
        let index = self.kind_named(&room).expect("the world lets only the game's rooms be booked");
        let kind = self.config.rooms[index].0.clone();
        let entry =
            catch_panic(|| (kind.validate_entry)(&entry).map_err(|it| it.to_string())).flatten();
        let entry = match entry {
            Ok(entry) => entry,
            Err(cause) => {
                tracing::error!(room, cause, "a booking's entry is not of its room's type");
                return self.cancel(envelope, id, &room, Some(Cause::BadEntry));
            }
        };
        let (pool_id, mut guests) = match ask {
            BookingRequest::Queue(bracket) => (PoolId::Queue(bracket), Vec::new()),
            BookingRequest::Invite(guests) => (PoolId::Host(id), guests),
            BookingRequest::Accept(host) if self.is_invited(id, index, host) => {
                (PoolId::Host(host), Vec::new())
            }
            BookingRequest::Accept(_) => {
                return self.cancel(envelope, id, &room, Some(Cause::Withdrawn));
            }
            BookingRequest::Watch(_) | BookingRequest::Leave => unreachable!("those need no pool"),
        };
        guests.retain(|guest| *guest != id);
        guests.sort();
        guests.dedup();
        if pool_id == PoolId::Host(id) && guests.len() + 1 < kind.fewest {
            let guests = guests.len();
            tracing::warn!(room, guests, "an invitation has too few guests for its room");
        }

        let key = (index, pool_id);
        let new = || Pool::new(kind, pool_id, guests, now);
        self.pools.entry(key).or_insert_with(new).add(envelope, MatchPlayer { id, entry }, now);
        if pool_id == PoolId::Host(id) {
            self.invite(key, now);
        } else {
            self.uninvite(key, id);
        }
        self.enter(id, LobbyPlace::Waiting(key));
        self.send(id, &FromRoom::Waiting(room));
        self.review_pool(key, now);
    }

    pub(super) fn review_pool(&mut self, key: PoolKey, now: Duration) {
        let Some(pool) = self.pools.get_mut(&key) else { return };
        let PoolOutcome { matches, turned_away } =
            pool.find_matches(|id| self.logins.session(id).is_some(), now);
        let kind = pool.kind.clone();
        if pool.is_empty() {
            let unanswered = self.pools.remove(&key).into_iter().flat_map(|it| it.invited);
            unanswered.for_each(|guest| self.uninvite(key, guest));
        }
        for (WaitingPlayer { ticket, player, .. }, cause) in turned_away {
            self.cancel(ticket, player.id, &kind.name, Some(cause));
        }
        let seated: Vec<_> = matches.iter().flatten().map(|waiter| waiter.player.id).collect();
        matches.into_iter().for_each(|waiters| self.open_room(&kind, waiters, now));
        seated.into_iter().for_each(|id| self.drop_all_invitations(id, now));
    }

    fn open_room(&mut self, kind: &Arc<RoomSpec>, waiters: Vec<WaitingPlayer>, now: Duration) {
        self.rooms_opened += 1;
        let room = RoomId(self.rooms_opened);
        let members: Vec<_> = waiters.iter().map(|waiter| waiter.player.id).collect();
        let booked = waiters.into_iter().map(|it| (it.ticket, it.player)).collect();
        let name = room.name(self.config.epoch);
        let opened = HostedMatch::new(kind.clone(), name, booked, &mut self.config, now);
        let players = opened.players();
        self.effects.push(LobbyEffect::Open(room, Box::new(opened)));
        members.iter().for_each(|&id| self.enter(id, LobbyPlace::Playing(room)));
        members.iter().for_each(|&id| self.send_seating(kind, room, id, true));
        self.rooms.insert(room, OpenRoom { kind: kind.clone(), players, members });
        self.output(Output::Open(self.rooms.len()));
    }

    /// Takes a character out of whatever it waits for, plays or watches.
    pub(super) fn leave(&mut self, id: EntityId, now: Duration) {
        match self.places.get(&id) {
            Some(&LobbyPlace::Waiting(key)) => {
                let waiter = self.pools.get_mut(&key).and_then(|it| it.remove(id));
                let room = self.config.rooms[key.0].name().to_owned();
                self.cancel(waiter.expect("it waits there").ticket, id, &room, None);
                self.review_pool(key, now);
            }
            Some(&(LobbyPlace::Playing(room) | LobbyPlace::Watching(room))) => {
                self.release(room, id, Reason::Left, now);
            }
            Some(LobbyPlace::Ending(_)) | None => {}
        }
    }

    /// Ends one member's part in a match that goes on. A player's ticket stays with the room.
    fn release(&mut self, room: RoomId, id: EntityId, reason: Reason, now: Duration) {
        let Some(OpenRoom { kind, players, members }) = self.rooms.get_mut(&room) else { return };
        if members.extract_if(.., |member| *member == id).count() > 0 {
            let (kind, players) = (kind.clone(), players.clone());
            if matches!(self.places.get(&id), Some(LobbyPlace::Playing(_))) {
                self.send_seating(&kind, room, id, false);
            }
            self.send_to_room(room, id, RoomInput::Leave);
            self.former_rooms.insert(id, room);
            let ending =
                MatchEnding::new(Some(room.name(self.config.epoch)), kind.name.clone(), reason);
            self.send_ending(id, None, ending, &players, now);
        }
    }

    fn send_seating(&mut self, kind: &RoomSpec, room: RoomId, id: EntityId, is_seated: bool) {
        let seating = Seating { id: room.name(self.config.epoch), is_seated };
        match catch_panic(|| kind.seating_mail.as_ref().map(|make| make(seating))) {
            Ok(Some(mail)) => self.output(Output::Signal(id, mail)),
            Ok(None) => {}
            Err(cause) => {
                tracing::error!(room = kind.name, cause, "a room's notice panicked");
                self.output(Output::Panicked(cause));
            }
        }
    }

    fn send_ending(
        &mut self,
        id: EntityId,
        final_message: Option<Raw>,
        mut ending: MatchEnding,
        players: &[MatchPlayer],
        now: Duration,
    ) {
        self.places.remove(&id);
        if let Some((session, message)) = self.logins.session(id).zip(final_message.clone()) {
            self.output(Output::Send(session, message));
        }
        self.send(id, &FromRoom::End(ending.clone()));
        if let Some(seat) = players.iter().position(|player| player.id == id) {
            (ending.seat, ending.players) = (Some(seat as Seat), players.into());
        }
        self.history.keep_ending(id, final_message, ending, now);
    }

    /// Ends a wait for a match. With no cause, the player has left it.
    fn cancel(&mut self, ticket: EnvelopeId, id: EntityId, room: &str, cause: Option<Cause>) {
        let reason = cause.map_or(Reason::Left, |_| Reason::Cancelled);
        let ending = MatchEnding { cause, ..MatchEnding::new(None, room.into(), reason) };
        let (results, final_frames, final_messages) =
            (vec![(ticket, None)], Vec::new(), Vec::new());
        let decision = Decision { results, ending, final_frames, final_messages, copy: None };
        self.save_results(Vec::new(), vec![id], decision);
    }

    /// Gives the world some results. They enter one commit, so any of their tickets tells when it is made.
    fn save_results(
        &mut self,
        players: Vec<MatchPlayer>,
        members: Vec<EntityId>,
        mut end: Decision,
    ) {
        let results = std::mem::take(&mut end.results);
        self.places.extend(members.iter().map(|&id| (id, LobbyPlace::Ending(results[0].0))));
        let pending = PendingEnd { players, members, decision: end, deferred: Vec::new() };
        self.pending_ends.insert(results[0].0, pending);
        self.output(Output::Results(results));
    }

    /// A ticket's answer is on disk.
    pub(super) fn on_result_saved(&mut self, ticket: EnvelopeId, now: Duration) {
        let Some(pending) = self.pending_ends.remove(&ticket) else { return };
        let PendingEnd { players, members, decision, deferred } = pending;
        let Decision { ending, final_frames, final_messages, copy, .. } = decision;
        let starters: Vec<_> = players.iter().map(|player| player.id).collect();
        starters.iter().for_each(|&id| self.history.add_result(id, &ending, now));
        if let Some((file, id)) = copy.zip(ending.id.clone()) {
            self.history.keep_recording(id, file, &[starters, members.clone()].concat(), now);
        }
        for (_, session, message) in
            final_frames.into_iter().filter(|(id, ..)| members.contains(id))
        {
            self.output(Output::Send(session, message));
        }
        for id in members {
            let final_message =
                final_messages.iter().find(|(to, _)| *to == id).map(|(_, it)| it.clone());
            self.send_ending(id, final_message, ending.clone(), &players, now);
        }
        deferred
            .into_iter()
            .for_each(|(envelope, id, ticket)| self.book(envelope, id, ticket, now));
    }

    /// Acts on a room's report.
    pub fn report(&mut self, room: RoomId, report: RoomReport, now: Duration) {
        match report {
            RoomReport::Released(id, reason) => self.release(room, id, reason, now),
            RoomReport::Panicked(cause) => self.output(Output::Panicked(cause)),
            RoomReport::Decided(decision) => {
                let OpenRoom { players, members, .. } =
                    self.rooms.remove(&room).expect("a room decides once");
                self.former_rooms.extend(members.iter().map(|&id| (id, room)));
                self.save_results(players, members, *decision);
                self.output(Output::Open(self.rooms.len()));
            }
            RoomReport::Closed(recording) => {
                self.former_rooms.retain(|_, it| *it != room);
                self.effects.push(LobbyEffect::Forget(room));
                self.effects.extend(recording.map(|it| LobbyEffect::Output(Output::Recorded(it))));
            }
        }
    }

    fn is_invited(&self, guest: EntityId, kind: usize, host: EntityId) -> bool {
        let pool = self.pools.get(&(kind, PoolId::Host(host)));
        pool.is_some_and(|it| it.invited.contains(&guest))
    }

    /// Tells a new pool's guests of it. It does not wait for those who are in a match.
    fn invite(&mut self, key: PoolKey, now: Duration) {
        let pool = self.pools.get_mut(&key).expect("its host has just been added");
        for guest in pool.invited.clone() {
            if matches!(self.places.get(&guest), Some(LobbyPlace::Playing(_))) {
                pool.drop_guest(guest, Cause::Busy);
            }
        }
        let guests = pool.invited.clone();
        if let Some(invitation) = pool.invitation(now).map(FromRoom::Invited) {
            guests.into_iter().for_each(|guest| self.send(guest, &invitation));
        }
    }

    fn uninvite(&mut self, (_, pool_id): PoolKey, guest: EntityId) {
        if let PoolId::Host(host) = pool_id {
            self.send(guest, &FromRoom::Uninvited(host));
        }
    }

    /// Has a pool stop waiting for a guest.
    pub fn drop_guest(&mut self, key: PoolKey, guest: EntityId, cause: Cause, now: Duration) {
        if self.pools.get_mut(&key).is_some_and(|it| it.drop_guest(guest, cause)) {
            self.uninvite(key, guest);
            self.review_pool(key, now);
        }
    }

    /// Ends the invitations of a player who has been given a seat.
    fn drop_all_invitations(&mut self, guest: EntityId, now: Duration) {
        let inviting = self.pools.iter().filter(|(_, it)| it.invited.contains(&guest));
        for key in inviting.map(|(&key, _)| key).collect::<Vec<_>>() {
            self.drop_guest(key, guest, Cause::Busy, now);
        }
    }
}
