//! A booking's way to its match: a saved ticket joins a pool, and a full pool's tickets are passed to a host. All
//! that matters here is in saved tickets, so another world of a cluster can take over from them.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use rustc_hash::FxHashMap;
use zonecast_protocol::EntityId;
use zonecast_protocol::room::{
    BookingRequest, BookingTicket, Cause, FromRoom, HostingStep, LastMessages, MatchEnding,
    MatchPlayer, Reason,
};
use zonecast_protocol::saved::EnvelopeId;

use super::context::{LobbyContext, Ticket};
use super::history::UnseenEndings;
use super::host_loads::HostLoads;
use super::pool::{Pool, PoolId, PoolOutcome, WaitingPlayer};
use crate::game::kind::catch_panic;

/// A client hears from its host that its match has ended, and can book again before matchmaking has read that
/// in the store. So in a cluster, a booking from someone who is in a match is turned away only after this long.
const RELEASE_GRACE: Duration = Duration::from_secs(2);
/// A host's last messages are lost if its link to the gateway is. They are sent again from here, but late enough
/// not to overtake the match's last frames.
const RESEND_ENDING: Duration = Duration::from_secs(1);

/// The index of a kind of room, and a pool for it.
type PoolKey = (usize, PoolId);

#[derive(Clone, Copy, Debug)]
enum Place {
    Waiting(PoolKey),
    /// Its wait is over, and its refund is on the way to the disk.
    Cancelled,
    Hosted(HostedPlace),
}

/// A place in a match, which lasts until its host releases it.
#[derive(Clone, Copy, Debug)]
struct HostedPlace {
    booking: EnvelopeId,
    host: u16,
    is_player: bool,
    /// The ticket in which a cluster keeps this.
    saved_as: Option<EnvelopeId>,
    is_leaving: bool,
}

#[derive(Default)]
pub(super) struct Matchmaker {
    places: FxHashMap<EntityId, Place>,
    pools: BTreeMap<PoolKey, Pool>,
    /// The bookings that have yet to be acted on, in order, each with when it came.
    bookings: Vec<(Ticket, Duration)>,
    /// What is to be told once the refund of each ticket is on disk.
    cancellations: FxHashMap<EnvelopeId, (EntityId, MatchEnding)>,
    pub endings: UnseenEndings,
    pub hosts: HostLoads,
}

impl Matchmaker {
    pub fn wake(&mut self, cx: &mut LobbyContext) {
        self.endings.sweep(cx.now).into_iter().for_each(|id| self.send_place(id, cx));
        for key in self.pools.keys().copied().collect::<Vec<_>>() {
            self.review_pool(key, cx);
        }
    }

    /// Takes a ticket that is on disk. A booking waits for [`Matchmaker::run_bookings`].
    pub fn apply_ticket(&mut self, ticket: Ticket, cx: &mut LobbyContext) {
        let id = ticket.character;
        match ticket.contents.ask {
            BookingRequest::Hosting(booking, HostingStep::Hosted { host, is_player }) => {
                let saved_as = Some(ticket.id);
                match self.places.get_mut(&id) {
                    Some(Place::Hosted(place)) => place.saved_as = saved_as,
                    _ => {
                        let place =
                            HostedPlace { booking, host, is_player, saved_as, is_leaving: false };
                        self.enter(id, Place::Hosted(place));
                    }
                }
            }
            BookingRequest::Hosting(booking, HostingStep::Released(last)) => {
                let note = self.release(id, booking, last.map(|it| *it), cx);
                cx.commit(note.into_iter().chain([ticket.id]).collect(), Vec::new(), Vec::new());
            }
            _ => self.bookings.push((ticket, cx.now)),
        }
    }

    /// Ends a place in a match, and returns the ticket in which that is saved.
    fn release(
        &mut self,
        id: EntityId,
        booking: EnvelopeId,
        last: Option<LastMessages>,
        cx: &mut LobbyContext,
    ) -> Option<EnvelopeId> {
        match self.places.get(&id) {
            Some(&Place::Hosted(place)) if place.booking == booking => {
                self.places.remove(&id);
                self.hosts.remove(place.host);
                let resend_at = cx.is_clustered.then_some(cx.now + RESEND_ENDING);
                match last {
                    Some(last) => self.endings.keep(id, last, resend_at, cx.now),
                    None => cx.send(id, &FromRoom::Idle),
                }
                place.saved_as
            }
            _ => {
                self.endings.add_result(id, last?.ending, cx.now);
                None
            }
        }
    }

    /// Acts on the bookings that need not wait. Each character's stay in order.
    pub fn run_bookings(&mut self, cx: &mut LobbyContext) {
        let mut held_up = BTreeSet::new();
        for (mut ticket, since) in std::mem::take(&mut self.bookings) {
            if held_up.contains(&ticket.character) || !self.make_way(&mut ticket, since, cx) {
                held_up.insert(ticket.character);
                self.bookings.push((ticket, since));
            } else {
                self.book(ticket, cx);
            }
        }
    }

    /// Takes a character out of what its booking replaces. Returns false if the booking has to wait.
    fn make_way(&mut self, ticket: &mut Ticket, since: Duration, cx: &mut LobbyContext) -> bool {
        let (id, BookingTicket { room, ask, .. }) = (ticket.character, &mut ticket.contents);
        let kind = kind_named(room, cx);
        let invited_by = |host| kind.is_some_and(|kind| self.is_invited(id, kind, host));
        // Two who invite each other would otherwise both wait.
        if let BookingRequest::Invite(guests) = ask
            && let [guest] = guests[..]
            && invited_by(guest)
        {
            *ask = BookingRequest::Accept(guest);
        }
        let leaves = match (self.places.get(&id), &*ask) {
            (_, BookingRequest::Leave) => true,
            (Some(Place::Waiting(_)), &BookingRequest::Accept(host)) => invited_by(host),
            (Some(Place::Hosted(place)), _) => !place.is_player,
            _ => false,
        };
        if leaves {
            self.leave(id, cx);
        }
        match self.places.get(&id) {
            Some(Place::Cancelled | Place::Hosted(HostedPlace { is_leaving: true, .. })) => false,
            Some(Place::Hosted(_)) => !cx.is_clustered || cx.now >= since + RELEASE_GRACE,
            Some(Place::Waiting(_)) | None => true,
        }
    }

    fn book(&mut self, ticket: Ticket, cx: &mut LobbyContext) {
        let id = ticket.character;
        let cause = match ticket.contents.ask {
            BookingRequest::Leave => return cx.refund(ticket.id),
            _ if self.places.contains_key(&id) => Cause::AlreadyBooked,
            BookingRequest::Watch(player) => match self.places.get(&player) {
                Some(&Place::Hosted(HostedPlace { host, is_player: true, .. })) => {
                    let watch =
                        Ticket::hosting(id, ticket.id, Some(host), HostingStep::Watch(player));
                    return self.pass_to_host(host, vec![watch], false, cx);
                }
                _ => Cause::NoMatch,
            },
            _ => return self.join_pool(ticket, cx),
        };
        cx.send(id, &FromRoom::Rejected(cause));
        cx.refund(ticket.id);
    }

    fn enter(&mut self, id: EntityId, place: Place) {
        if let Place::Hosted(place) = place {
            self.hosts.add(place.host);
        }
        self.endings.forget(id);
        self.places.insert(id, place);
    }

    fn join_pool(&mut self, ticket: Ticket, cx: &mut LobbyContext) {
        let (id, BookingTicket { room, ask, entry, otherwise }) =
            (ticket.character, ticket.contents);
        let index = kind_named(&room, cx).expect("the world lets only the game's rooms be booked");
        let kind = cx.config.rooms[index].0.clone();
        let entry =
            catch_panic(|| (kind.validate_entry)(&entry).map_err(|it| it.to_string())).flatten();
        let entry = match entry {
            Ok(entry) => entry,
            Err(cause) => {
                tracing::error!(room, cause, "a booking's entry is not of its room's type");
                return self.cancel(ticket.id, id, &room, Some(Cause::BadEntry), cx);
            }
        };
        let (pool_id, mut guests) = match ask {
            BookingRequest::Queue(bracket) => (PoolId::Queue(bracket), Vec::new()),
            BookingRequest::Invite(guests) => (PoolId::Host(id), guests),
            BookingRequest::Accept(host) if self.is_invited(id, index, host) => {
                (PoolId::Host(host), Vec::new())
            }
            BookingRequest::Accept(_) => {
                return self.cancel(ticket.id, id, &room, Some(Cause::Withdrawn), cx);
            }
            _ => unreachable!("those need no pool"),
        };
        guests.retain(|guest| *guest != id);
        guests.sort();
        guests.dedup();
        if pool_id == PoolId::Host(id) && guests.len() + 1 < kind.fewest {
            let guests = guests.len();
            tracing::warn!(room, guests, "an invitation has too few guests for its room");
        }

        let key = (index, pool_id);
        let pool =
            self.pools.entry(key).or_insert_with(|| Pool::new(kind, pool_id, guests, cx.now));
        pool.add(ticket.id, MatchPlayer { id, entry }, otherwise, cx.now);
        if pool_id == PoolId::Host(id) {
            self.invite(key, cx);
        } else {
            uninvite(key, id, cx);
        }
        self.enter(id, Place::Waiting(key));
        cx.send(id, &FromRoom::Waiting(room));
        self.review_pool(key, cx);
    }

    fn review_pool(&mut self, key: PoolKey, cx: &mut LobbyContext) {
        let Some(pool) = self.pools.get_mut(&key) else { return };
        let may_start = !cx.is_clustered || self.hosts.is_any_open();
        let PoolOutcome { matches, turned_away } =
            pool.find_matches(may_start, |id| cx.logins.session(id).is_some(), cx.now);
        let kind = pool.kind.clone();
        if pool.is_empty() {
            let unanswered = self.pools.remove(&key).into_iter().flat_map(|it| it.invited);
            unanswered.for_each(|guest| uninvite(key, guest, cx));
        }
        for (WaitingPlayer { ticket, player, .. }, cause) in turned_away {
            self.cancel(ticket, player.id, &kind.name, Some(cause), cx);
        }
        let seated: Vec<_> = matches.iter().flatten().map(|waiter| waiter.player.id).collect();
        matches.into_iter().for_each(|waiters| self.start_match(&kind.name, waiters, cx));
        for guest in seated {
            let inviting = self.pools.iter().filter(|(_, it)| it.invited.contains(&guest));
            for key in inviting.map(|(&key, _)| key).collect::<Vec<_>>() {
                self.drop_guest(key, guest, Cause::Busy, cx);
            }
        }
    }

    fn start_match(&mut self, room: &str, waiters: Vec<WaitingPlayer>, cx: &mut LobbyContext) {
        // A world that runs alone lists no hosts.
        let host = self.hosts.least_loaded().unwrap_or_default();
        let (first, seats) = (waiters[0].ticket, waiters.len());
        let step = HostingStep::Play { first, seats, is_taken: !cx.is_clustered };
        let tickets =
            waiters.into_iter().map(|WaitingPlayer { ticket, player, otherwise, .. }| {
                let ask = BookingRequest::Hosting(ticket, step.clone());
                let contents =
                    BookingTicket { room: room.into(), ask, entry: player.entry, otherwise };
                Ticket { id: ticket, character: player.id, host: Some(host), contents }
            });
        self.pass_to_host(host, tickets.collect(), true, cx);
    }

    /// Replaces bookings with tickets for a host, and with a note of where each character has gone.
    fn pass_to_host(
        &mut self,
        host: u16,
        mut tickets: Vec<Ticket>,
        is_player: bool,
        cx: &mut LobbyContext,
    ) {
        let bookings: Vec<_> = tickets.iter().map(|it| (it.id, it.character)).collect();
        for &(booking, id) in &bookings {
            let place = HostedPlace { booking, host, is_player, saved_as: None, is_leaving: false };
            self.enter(id, Place::Hosted(place));
            if cx.is_clustered {
                tickets.push(Ticket::hosting(
                    id,
                    booking,
                    None,
                    HostingStep::Hosted { host, is_player },
                ));
            }
        }
        cx.commit(bookings.into_iter().map(|(booking, _)| booking).collect(), tickets, Vec::new());
    }

    /// Takes a character out of whatever it waits for, plays or watches.
    pub fn leave(&mut self, id: EntityId, cx: &mut LobbyContext) {
        match self.places.get_mut(&id) {
            Some(&mut Place::Waiting(key)) => {
                let waiter = self.pools.get_mut(&key).and_then(|it| it.remove(id));
                let room = cx.config.rooms[key.0].name().to_owned();
                self.cancel(waiter.expect("it waits there").ticket, id, &room, None, cx);
                self.review_pool(key, cx);
            }
            Some(Place::Hosted(place)) if !place.is_leaving => {
                place.is_leaving = true;
                let leave =
                    Ticket::hosting(id, place.booking, Some(place.host), HostingStep::Leave);
                cx.commit(Vec::new(), vec![leave], Vec::new());
            }
            _ => {}
        }
    }

    /// Ends a wait for a match. With no cause, the player has left it.
    fn cancel(
        &mut self,
        ticket: EnvelopeId,
        id: EntityId,
        room: &str,
        cause: Option<Cause>,
        cx: &mut LobbyContext,
    ) {
        let reason = cause.map_or(Reason::Left, |_| Reason::Cancelled);
        let ending = MatchEnding { cause, ..MatchEnding::new(None, room.into(), reason) };
        self.places.insert(id, Place::Cancelled);
        self.cancellations.insert(ticket, (id, ending));
        cx.refund(ticket);
    }

    /// A ticket's answer is on disk.
    pub fn on_answer_saved(&mut self, ticket: EnvelopeId, cx: &mut LobbyContext) {
        if let Some((id, ending)) = self.cancellations.remove(&ticket) {
            self.places.remove(&id);
            self.endings.keep(id, LastMessages { final_message: None, ending }, None, cx.now);
            self.send_place(id, cx);
        }
    }

    /// Tells a client what it waits for and is invited to, or how its last room ended.
    pub fn send_status(&self, id: EntityId, cx: &mut LobbyContext) {
        self.send_place(id, cx);
        for pool in self.pools.values().filter(|it| it.invited.contains(&id)) {
            pool.invitation(cx.now).into_iter().for_each(|it| cx.send(id, &FromRoom::Invited(it)));
        }
    }

    /// After a takeover, answers those who may have logged in while no world did the matchmaking.
    pub fn tell_the_unbooked(&self, cx: &mut LobbyContext) {
        let unbooked =
            cx.logins.characters().into_iter().filter(|id| !self.places.contains_key(id));
        unbooked.for_each(|id| self.send_place(id, cx));
    }

    fn send_place(&self, id: EntityId, cx: &mut LobbyContext) {
        match self.places.get(&id) {
            Some(&Place::Waiting((kind, _))) => {
                cx.send(id, &FromRoom::Waiting(cx.config.rooms[kind].name().into()));
            }
            // Its host offers it the room, or its ending follows.
            Some(Place::Hosted(_) | Place::Cancelled) => {}
            None => match self.endings.messages(id) {
                Some(messages) => messages.into_iter().for_each(|it| cx.send_encoded(id, it)),
                None => cx.send(id, &FromRoom::Idle),
            },
        }
    }

    fn is_invited(&self, guest: EntityId, kind: usize, host: EntityId) -> bool {
        let pool = self.pools.get(&(kind, PoolId::Host(host)));
        pool.is_some_and(|it| it.invited.contains(&guest))
    }

    /// Tells a new pool's guests of it. It does not wait for those who are in a match.
    fn invite(&mut self, key: PoolKey, cx: &mut LobbyContext) {
        let pool = self.pools.get_mut(&key).expect("its host has just been added");
        for guest in pool.invited.clone() {
            let place = self.places.get(&guest);
            if matches!(place, Some(Place::Hosted(it)) if it.is_player && !it.is_leaving) {
                pool.drop_guest(guest, Cause::Busy);
            }
        }
        if let Some(invitation) = pool.invitation(cx.now).map(FromRoom::Invited) {
            pool.invited.iter().for_each(|&guest| cx.send(guest, &invitation));
        }
    }

    pub fn decline(&mut self, guest: EntityId, host: EntityId, cx: &mut LobbyContext) {
        for kind in 0..cx.config.rooms.len() {
            self.drop_guest((kind, PoolId::Host(host)), guest, Cause::Declined, cx);
        }
    }

    /// Has a pool stop waiting for a guest.
    fn drop_guest(&mut self, key: PoolKey, guest: EntityId, cause: Cause, cx: &mut LobbyContext) {
        if self.pools.get_mut(&key).is_some_and(|it| it.drop_guest(guest, cause)) {
            uninvite(key, guest, cx);
            self.review_pool(key, cx);
        }
    }
}

fn kind_named(name: &str, cx: &LobbyContext) -> Option<usize> {
    cx.config.rooms.iter().position(|kind| kind.name() == name)
}

fn uninvite((_, pool_id): PoolKey, guest: EntityId, cx: &mut LobbyContext) {
    if let PoolId::Host(host) = pool_id {
        cx.send(guest, &FromRoom::Uninvited(host));
    }
}
