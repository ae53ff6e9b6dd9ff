//! From a ticket to a room, and from a room's decision to the disk.

use std::time::Duration;

use zonecast_protocol::room::{Ask, Cause, Ending, FromRoom, Player, Reason, Seat, Ticket};
use zonecast_protocol::saved::EnvelopeId;
use zonecast_protocol::{EntityId, Raw};

use super::gathering::{Entrant, Gathering, Outcome, Venue};
use super::{Key, Lobby, OpenRoom, Order, Output, Place, RoomId, Settlement};
use crate::Seating;
use crate::kind::{Kind, guard};
use crate::room::{Decision, Match, Opening, Report, Word};

const MAX_SPECTATORS: usize = 256;

impl Lobby {
    /// Acts on a ticket that is on disk.
    pub(super) fn book(
        &mut self,
        envelope: EnvelopeId,
        id: EntityId,
        ticket: Ticket,
        now: Duration,
    ) {
        if let Some(Place::Settling(first)) = self.places.get(&id) {
            let settlement = self.settling.get_mut(first).expect("a place is in a settlement");
            return settlement.deferred.push((envelope, id, ticket));
        }
        let (place, kind) = (self.places.get(&id).copied(), self.kind_named(&ticket.room));
        let invited_by = |host| kind.is_some_and(|kind| self.is_invited(id, kind, host));
        let ask = match ticket.ask {
            // Two who invite each other would otherwise both wait.
            Ask::Invite(ref guests) if guests.len() == 1 && invited_by(guests[0]) => {
                Ask::Accept(guests[0])
            }
            ref ask => ask.clone(),
        };
        let accepts = matches!(ask, Ask::Accept(host) if invited_by(host));
        if accepts && matches!(place, Some(Place::Waiting(_))) {
            self.leave(id, now);
            return self.book(envelope, id, Ticket { ask, ..ticket }, now);
        }
        if matches!(place, Some(Place::Watching(_))) || ask == Ask::Leave {
            self.leave(id, now);
        }
        let done = match ask {
            Ask::Leave => Ok(()),
            _ if self.places.contains_key(&id) => Err(Cause::AlreadyBooked),
            Ask::Watch(player) => self.watch(id, player),
            _ => return self.gather(envelope, id, Ticket { ask, ..ticket }, now),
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
        let Some(&Place::Playing(room)) = self.places.get(&player) else {
            return Err(Cause::NoMatch);
        };
        let OpenRoom { kind, members, .. } =
            self.rooms.get_mut(&room).expect("a place is in a room");
        if members.len() >= kind.most + MAX_SPECTATORS {
            return Err(Cause::Full);
        }
        members.push(id);
        self.orders.push(Order::Tell(room, id, Word::Watches));
        self.enter(id, Place::Watching(room), room);
        Ok(())
    }

    fn enter(&mut self, id: EntityId, place: Place, room: RoomId) {
        self.shelf.forget_ending(id);
        self.places.insert(id, place);
        self.orders.push(Order::Tell(room, id, Word::Attends(self.session(id))));
    }

    fn gather(&mut self, envelope: EnvelopeId, id: EntityId, ticket: Ticket, now: Duration) {
        let Ticket { room, ask, entry, .. } = ticket;
        let index = self.kind_named(&room).expect("the world lets only the game's rooms be booked");
        let kind = self.config.rooms[index].0.clone();
        let entry = guard(|| (kind.vet_entry)(&entry).map_err(|it| it.to_string())).flatten();
        let entry = match entry {
            Ok(entry) => entry,
            Err(cause) => {
                tracing::error!(room, cause, "a booking's entry is not of its room's type");
                return self.cancel(envelope, id, &room, Some(Cause::BadEntry));
            }
        };
        let (venue, mut guests) = match ask {
            Ask::Queue(bracket) => (Venue::Queue(bracket), Vec::new()),
            Ask::Invite(guests) => (Venue::Host(id), guests),
            Ask::Accept(host) if self.is_invited(id, index, host) => {
                (Venue::Host(host), Vec::new())
            }
            Ask::Accept(_) => return self.cancel(envelope, id, &room, Some(Cause::Withdrawn)),
            Ask::Watch(_) | Ask::Leave => unreachable!("those need no gathering"),
        };
        guests.retain(|guest| *guest != id);
        guests.sort();
        guests.dedup();
        if venue == Venue::Host(id) && guests.len() + 1 < kind.fewest {
            tracing::warn!(
                room,
                guests = guests.len(),
                "an invitation has too few guests for its room"
            );
        }

        let key = (index, venue);
        let new = || Gathering::new(kind, venue, guests, now);
        self.gatherings.entry(key).or_insert_with(new).add(envelope, Player { id, entry }, now);
        if venue == Venue::Host(id) {
            self.invite(key, now);
        } else {
            self.uninvite(key, id);
        }
        self.shelf.forget_ending(id);
        self.places.insert(id, Place::Waiting(key));
        self.send(id, &FromRoom::Waiting(room));
        self.review(key, now);
    }

    pub(super) fn review(&mut self, key: Key, now: Duration) {
        let Some(gathering) = self.gatherings.get_mut(&key) else { return };
        let Outcome { matches, turned_away } =
            gathering.review(|id| self.logins.contains_key(&id), now);
        let kind = gathering.kind.clone();
        if gathering.is_empty() {
            let unanswered = self.gatherings.remove(&key).into_iter().flat_map(|it| it.invited);
            unanswered.for_each(|guest| self.uninvite(key, guest));
        }
        for (Entrant { ticket, player, .. }, cause) in turned_away {
            self.cancel(ticket, player.id, &kind.name, Some(cause));
        }
        let seated: Vec<_> = matches.iter().flatten().map(|entrant| entrant.player.id).collect();
        for entrants in matches {
            self.rooms_opened += 1;
            let (room, config) = (RoomId(self.rooms_opened), &mut self.config);
            let members: Vec<_> = entrants.iter().map(|entrant| entrant.player.id).collect();
            let opening = Opening {
                kind: kind.clone(),
                game: config.game.clone(),
                build: config.build.clone(),
                id: room.name(config.epoch),
                players: entrants.into_iter().map(|it| (it.ticket, it.player)).collect(),
                seeds: [(config.entropy)(), (config.entropy)()],
            };
            let opened = Box::new(Match::new(opening, now));
            let players = opened.players();
            self.orders.push(Order::Open(room, opened));
            members.iter().for_each(|&id| self.enter(id, Place::Playing(room), room));
            members.iter().for_each(|&id| self.notify(&kind, room, id, true));
            self.rooms.insert(room, OpenRoom { kind: kind.clone(), players, members });
            self.output(Output::Open(self.rooms.len()));
        }
        seated.into_iter().for_each(|id| self.excuse_everywhere(id, now));
    }

    /// Takes a character out of whatever it waits for, plays or watches.
    pub(super) fn leave(&mut self, id: EntityId, now: Duration) {
        match self.places.get(&id) {
            Some(&Place::Waiting(key)) => {
                let entrant = self.gatherings.get_mut(&key).and_then(|it| it.remove(id));
                let room = self.config.rooms[key.0].name().to_owned();
                self.cancel(entrant.expect("it waits there").ticket, id, &room, None);
                self.review(key, now);
            }
            Some(&(Place::Playing(room) | Place::Watching(room))) => {
                self.release(room, id, Reason::Left, now);
            }
            Some(Place::Settling(_)) | None => {}
        }
    }

    /// Ends one member's part in a match that goes on. A player's ticket stays with the room.
    fn release(&mut self, room: RoomId, id: EntityId, reason: Reason, now: Duration) {
        let Some(OpenRoom { kind, players, members }) = self.rooms.get_mut(&room) else { return };
        if members.extract_if(.., |member| *member == id).count() > 0 {
            let (kind, players) = (kind.clone(), players.clone());
            if matches!(self.places.get(&id), Some(Place::Playing(_))) {
                self.notify(&kind, room, id, false);
            }
            self.orders.push(Order::Tell(room, id, Word::Leaves));
            self.former.insert(id, room);
            let ending = Ending::new(Some(room.name(self.config.epoch)), kind.name.clone(), reason);
            self.end(id, None, ending, &players, now);
        }
    }

    fn notify(&mut self, kind: &Kind, room: RoomId, id: EntityId, is_seated: bool) {
        let seating = Seating { id: room.name(self.config.epoch), is_seated };
        match guard(|| kind.notice.as_ref().map(|notice| notice(seating))) {
            Ok(mail) => self.orders.extend(mail.map(|it| Order::Output(Output::Signal(id, it)))),
            Err(cause) => {
                tracing::error!(room = kind.name, cause, "a room's notice panicked");
                self.output(Output::Panicked(cause));
            }
        }
    }

    fn end(
        &mut self,
        id: EntityId,
        last_word: Option<Raw>,
        mut ending: Ending,
        players: &[Player],
        now: Duration,
    ) {
        self.places.remove(&id);
        if let Some((session, message)) = self.session(id).zip(last_word.clone()) {
            self.output(Output::Send(session, message));
        }
        self.send(id, &FromRoom::End(ending.clone()));
        if let Some(seat) = players.iter().position(|player| player.id == id) {
            (ending.seat, ending.players) = (Some(seat as Seat), players.into());
        }
        self.shelf.keep_ending(id, last_word, ending, now);
    }

    /// Ends a wait for a match. With no cause, the player has left it.
    fn cancel(&mut self, ticket: EnvelopeId, id: EntityId, room: &str, cause: Option<Cause>) {
        let reason = cause.map_or(Reason::Left, |_| Reason::Cancelled);
        let ending = Ending { cause, ..Ending::new(None, room.into(), reason) };
        let (results, farewells, last_words) = (vec![(ticket, None)], Vec::new(), Vec::new());
        let decision = Decision { results, ending, farewells, last_words, copy: None };
        self.settle(Vec::new(), vec![id], decision);
    }

    /// Gives the world some results. They enter one commit, so any of their tickets tells when it is made.
    fn settle(&mut self, players: Vec<Player>, members: Vec<EntityId>, mut decision: Decision) {
        let results = std::mem::take(&mut decision.results);
        self.places.extend(members.iter().map(|&id| (id, Place::Settling(results[0].0))));
        let settlement = Settlement { players, members, decision, deferred: Vec::new() };
        self.settling.insert(results[0].0, settlement);
        self.output(Output::Results(results));
    }

    /// A ticket's answer is on disk.
    pub(super) fn saved(&mut self, ticket: EnvelopeId, now: Duration) {
        let Some(Settlement { players, members, decision, deferred }) =
            self.settling.remove(&ticket)
        else {
            return;
        };
        let Decision { ending, farewells, last_words, copy, .. } = decision;
        let starters: Vec<_> = players.iter().map(|player| player.id).collect();
        starters.iter().for_each(|&id| self.shelf.add_result(id, &ending, now));
        if let Some((file, id)) = copy.zip(ending.id.clone()) {
            self.shelf.keep_copy(id, file, &[starters, members.clone()].concat(), now);
        }
        for (_, session, message) in farewells.into_iter().filter(|(id, ..)| members.contains(id)) {
            self.output(Output::Send(session, message));
        }
        for id in members {
            let last_word = last_words.iter().find(|(to, _)| *to == id).map(|(_, it)| it.clone());
            self.end(id, last_word, ending.clone(), &players, now);
        }
        deferred
            .into_iter()
            .for_each(|(envelope, id, ticket)| self.book(envelope, id, ticket, now));
    }

    /// A room has something to tell.
    pub fn report(&mut self, room: RoomId, report: Report, now: Duration) {
        match report {
            Report::Released(id, reason) => self.release(room, id, reason, now),
            Report::Panicked(cause) => self.output(Output::Panicked(cause)),
            Report::Decided(decision) => {
                let OpenRoom { players, members, .. } =
                    self.rooms.remove(&room).expect("a room decides once");
                self.former.extend(members.iter().map(|&id| (id, room)));
                self.settle(players, members, *decision);
                self.output(Output::Open(self.rooms.len()));
            }
            Report::Closed(recording) => {
                self.former.retain(|_, former| *former != room);
                self.orders.push(Order::Forget(room));
                self.orders.extend(recording.map(|it| Order::Output(Output::Recorded(it))));
            }
        }
    }
}
