//! From a ticket to a room, and from a room's decision to the disk.

use std::time::Duration;

use zonecast_protocol::room::{Ask, Ending, FromRoom, Player, Reason, Ticket};
use zonecast_protocol::saved::LetterId;
use zonecast_protocol::{EntityId, Raw};

use super::gathering::{Entrant, Gathering, Outcome, Venue};
use super::{Key, Lobby, Order, Output, Place, RoomId, Settlement};
use crate::Seating;
use crate::kind::{Kind, guard};
use crate::room::{Decision, Match, Opening, Report, Word};

const MAX_SPECTATORS: usize = 256;

impl Lobby {
    /// Acts on a ticket that is on disk.
    pub(super) fn book(&mut self, letter: LetterId, id: EntityId, ticket: Ticket, now: Duration) {
        if let Some(Place::Settling(first)) = self.places.get(&id) {
            let settlement = self.settling.get_mut(first).expect("a place is in a settlement");
            return settlement.deferred.push((letter, id, ticket));
        }
        if matches!(self.places.get(&id), Some(Place::Watching(_))) || ticket.ask == Ask::Leave {
            self.leave(id, now);
        }
        match ticket.ask {
            Ask::Leave => {}
            _ if self.places.contains_key(&id) => {}
            Ask::Watch(player) => self.watch(id, player),
            _ => return self.gather(letter, id, ticket, now),
        }
        self.output(Output::Results(vec![(letter, None)]));
    }

    fn watch(&mut self, id: EntityId, player: EntityId) {
        let Some(&Place::Playing(room)) = self.places.get(&player) else { return };
        let (kind, members) = self.rooms.get_mut(&room).expect("a place is in a room");
        if members.len() < kind.most + MAX_SPECTATORS {
            members.push(id);
            self.orders.push(Order::Tell(room, id, Word::Watches));
            self.enter(id, Place::Watching(room), room);
        }
    }

    fn enter(&mut self, id: EntityId, place: Place, room: RoomId) {
        self.shelf.forget_ending(id);
        self.places.insert(id, place);
        self.orders.push(Order::Tell(room, id, Word::Attends(self.session(id))));
    }

    fn gather(&mut self, letter: LetterId, id: EntityId, ticket: Ticket, now: Duration) {
        let Ticket { room, ask, entry, .. } = ticket;
        let index = self.charter.rooms.iter().position(|kind| kind.name() == room);
        let index = index.expect("the world lets only the game's rooms be booked");
        let kind = self.charter.rooms[index].0.clone();
        let entry = guard(|| (kind.vet_entry)(&entry).map_err(|it| it.to_string())).flatten();
        let entry = entry.inspect_err(|cause| {
            tracing::error!(room, cause, "a booking's entry is not of its room's type");
        });
        let (venue, mut guests) = match ask {
            Ask::Queue(bracket) => (Some(Venue::Queue(bracket)), Vec::new()),
            Ask::Invite(guests) => (Some(Venue::Host(id)), guests),
            Ask::Accept(host) => {
                let party = self.gatherings.get(&(index, Venue::Host(host)));
                (party.filter(|it| it.invited.contains(&id)).map(|_| Venue::Host(host)), Vec::new())
            }
            Ask::Watch(_) | Ask::Leave => unreachable!("those need no gathering"),
        };
        let (Some(venue), Ok(entry)) = (venue, entry) else {
            return self.cancel(letter, id, &room, Reason::Cancelled);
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
        let new = || Gathering::new(kind, venue, guests.clone(), now);
        let gathering = self.gatherings.entry(key).or_insert_with(new);
        gathering.add(letter, Player { id, entry }, now);
        if let Some(invitation) = gathering.invitation(now).map(FromRoom::Invited) {
            guests.into_iter().for_each(|guest| self.send(guest, &invitation));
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
            self.gatherings.remove(&key);
        }
        for Entrant { ticket, player, .. } in turned_away {
            self.cancel(ticket, player.id, &kind.name, Reason::Cancelled);
        }
        for entrants in matches {
            self.rooms_opened += 1;
            let (room, charter) = (RoomId(self.rooms_opened), &mut self.charter);
            let members: Vec<_> = entrants.iter().map(|entrant| entrant.player.id).collect();
            let opening = Opening {
                kind: kind.clone(),
                game: charter.game.clone(),
                build: charter.build.clone(),
                id: room.name(charter.epoch),
                players: entrants.into_iter().map(|it| (it.ticket, it.player)).collect(),
                seeds: [(charter.entropy)(), (charter.entropy)()],
            };
            self.orders.push(Order::Open(room, Box::new(Match::new(opening, now))));
            members.iter().for_each(|&id| self.enter(id, Place::Playing(room), room));
            members.iter().for_each(|&id| self.notify(&kind, room, id, true));
            self.rooms.insert(room, (kind.clone(), members));
            self.output(Output::Open(self.rooms.len()));
        }
    }

    /// Takes a character out of whatever it waits for, plays or watches.
    pub(super) fn leave(&mut self, id: EntityId, now: Duration) {
        match self.places.get(&id) {
            Some(&Place::Waiting(key)) => {
                let entrant = self.gatherings.get_mut(&key).and_then(|it| it.remove(id));
                let room = self.charter.rooms[key.0].name().to_owned();
                self.cancel(entrant.expect("it waits there").ticket, id, &room, Reason::Left);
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
        let Some((kind, members)) = self.rooms.get_mut(&room) else { return };
        if members.extract_if(.., |member| *member == id).count() > 0 {
            let kind = kind.clone();
            if matches!(self.places.get(&id), Some(Place::Playing(_))) {
                self.notify(&kind, room, id, false);
            }
            self.orders.push(Order::Tell(room, id, Word::Leaves));
            self.former.insert(id, room);
            let (name, room) = (Some(room.name(self.charter.epoch)), kind.name.clone());
            self.end(id, None, &Ending { id: name, room, reason, result: None }, now);
        }
    }

    fn notify(&mut self, kind: &Kind, room: RoomId, id: EntityId, is_seated: bool) {
        let seating = Seating { id: room.name(self.charter.epoch), is_seated };
        match guard(|| kind.notice.as_ref().map(|notice| notice(seating))) {
            Ok(mail) => self.orders.extend(mail.map(|it| Order::Output(Output::Signal(id, it)))),
            Err(cause) => tracing::error!(room = kind.name, cause, "a room's notice panicked"),
        }
    }

    fn end(&mut self, id: EntityId, last_word: Option<Raw>, ending: &Ending, now: Duration) {
        self.places.remove(&id);
        let ending = Raw::new(&FromRoom::End(ending.clone()).encode());
        let messages: Vec<_> = last_word.into_iter().chain([ending]).collect();
        if let Some(session) = self.session(id) {
            messages.iter().for_each(|it| self.output(Output::Send(session, it.clone())));
        }
        self.shelf.keep_ending(id, messages, now);
    }

    fn cancel(&mut self, ticket: LetterId, id: EntityId, room: &str, reason: Reason) {
        let ending = Ending { id: None, room: room.into(), reason, result: None };
        let (results, farewells, last_words) = (vec![(ticket, None)], Vec::new(), Vec::new());
        self.settle(vec![id], Decision { results, ending, farewells, last_words, copy: None });
    }

    /// Gives the world some results. They enter one commit, so any of their tickets tells when it is made.
    fn settle(&mut self, members: Vec<EntityId>, mut decision: Decision) {
        let results = std::mem::take(&mut decision.results);
        self.places.extend(members.iter().map(|&id| (id, Place::Settling(results[0].0))));
        self.settling.insert(results[0].0, Settlement { members, decision, deferred: Vec::new() });
        self.output(Output::Results(results));
    }

    /// A ticket's answer is on disk.
    pub(super) fn saved(&mut self, ticket: LetterId, now: Duration) {
        let Some(Settlement { members, decision, deferred }) = self.settling.remove(&ticket) else {
            return;
        };
        let Decision { ending, farewells, last_words, copy, .. } = decision;
        if let Some(((file, starters), id)) = copy.zip(ending.id.clone()) {
            self.shelf.keep_copy(id, file, &[starters, members.clone()].concat(), now);
        }
        for (_, session, message) in farewells.into_iter().filter(|(id, ..)| members.contains(id)) {
            self.output(Output::Send(session, message));
        }
        for id in members {
            let last_word = last_words.iter().find(|(to, _)| *to == id).map(|(_, it)| it.clone());
            self.end(id, last_word, &ending, now);
        }
        deferred.into_iter().for_each(|(letter, id, ticket)| self.book(letter, id, ticket, now));
    }

    /// A room has something to tell.
    pub fn report(&mut self, room: RoomId, report: Report, now: Duration) {
        match report {
            Report::Released(id, reason) => self.release(room, id, reason, now),
            Report::Decided(decision) => {
                let (_, members) = self.rooms.remove(&room).expect("a room decides once");
                self.former.extend(members.iter().map(|&id| (id, room)));
                self.settle(members, *decision);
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
