//! Sending a character's player into a room.

use serde::Serialize;
use zonecast_protocol::room::{BookingRequest, BookingTicket, MAX_ENTRY_BYTES, MAX_SEATS};
use zonecast_protocol::saved::{MailStage, Topic};
use zonecast_protocol::{EntityId, Raw};

use super::context::Context;
use crate::handler::OUTSIDE;
use crate::limits::{check_limit, check_size};

/// How a player is to get into a match, and what it brings. Give it to [`Context::book`].
///
/// ```
/// # use zonecast::{EntityId, rooms::Booking};
/// # let (rating, friend) = (1_450, EntityId(7));
/// let ranked = Booking::queue("duel", rating / 200).entry("Ada");
/// let friendly = Booking::invite("duel", [friend]).entry("Ada");
/// ```
#[derive(Clone, Debug)]
#[must_use = "a booking does nothing until it is given to `Context::book`"]
pub struct Booking(BookingTicket);

impl Booking {
    fn new(room: &str, ask: BookingRequest) -> Booking {
        Booking(BookingTicket { room: room.into(), ask, entry: Raw::nil(), otherwise: None })
    }

    /// Waits, for up to five minutes, for others in the same `bracket`.
    pub fn queue(room: &str, bracket: u32) -> Booking {
        Booking::new(room, BookingRequest::Queue(bracket))
    }

    /// Invites `guests`, who have 30 s to accept. The match starts once all have answered or that
    /// time is up, if there are enough. With no guests it starts at once, in a room that
    /// allows one player. Inviting just the one whose invitation is open accepts that.
    ///
    /// More than 15 refuse the handler.
    pub fn invite(room: &str, guests: impl IntoIterator<Item = EntityId>) -> Booking {
        let guests: Vec<_> = guests.into_iter().collect();
        check_limit(guests.len() < MAX_SEATS, || {
            format!("a match has at most {MAX_SEATS} players")
        });
        Booking::new(room, BookingRequest::Invite(guests))
    }

    /// Accepts the invitation of `host`.
    pub fn accept(room: &str, host: EntityId) -> Booking {
        Booking::new(room, BookingRequest::Accept(host))
    }

    /// Sets what the player brings: a value of the room's `Entry` type. Without this it is `()`.
    ///
    /// It may take up to 4 KiB.
    pub fn entry(mut self, entry: impl Serialize) -> Booking {
        self.0.entry = Raw::of(&entry);
        check_size("an entry", self.0.entry.bytes().len(), MAX_ENTRY_BYTES);
        self
    }
}

impl<M: Serialize> Context<'_, M> {
    /// Sends this character's player to a room that is listed with `Game::room`. Exactly one piece of
    /// mail comes back, across crashes too: the room's if there is a result, or else `otherwise`. So a
    /// stake can be taken now. A player who is already booked or playing gets `otherwise` at once,
    /// and its client is told why. Accepting an invitation leaves a queue, though.
    ///
    /// ```
    /// # use zonecast::{*, rooms::Booking};
    /// # #[zonecast::data] enum Mail { Refund(u32) }
    /// # fn handler(ctx: &mut Context<Mail>, gold: &mut u32) -> Outcome {
    /// *gold = gold.checked_sub(10).ok_or("a duel costs 10 gold")?;
    /// ctx.book(Booking::queue("duel", 0).entry("Ada"), Mail::Refund(10));
    /// # Ok(()) }
    /// ```
    ///
    /// # Panics
    /// If this entity is not a character, or the game has no such room.
    pub fn book(&mut self, Booking(ticket): Booking, otherwise: M) {
        let room = &ticket.room;
        assert!(self.run.view.rules.rooms.contains(room), "there is no room `{room}`");
        self.ask_rooms(BookingTicket { otherwise: Some(Raw::of(&otherwise)), ..ticket });
    }

    /// Lets this character's player watch the match that `player` is in. If there is none, it has 256
    /// spectators, or this player is booked or playing, its client is told so.
    ///
    /// ```
    /// # use zonecast::*;
    /// # fn handler(ctx: &mut Context<()>, champion: EntityId) {
    /// ctx.watch(champion);
    /// # }
    /// ```
    ///
    /// # Panics
    /// If this entity is not a character, or the game has no rooms.
    pub fn watch(&mut self, player: EntityId) {
        self.ask_rooms(Booking::new("", BookingRequest::Watch(player)).0);
    }

    /// Takes this character's player out of what it waits for, plays or watches, as its client can.
    /// A match that it leaves still sends it the result.
    ///
    /// ```
    /// # use zonecast::*;
    /// # fn on_exit(area: &Area, ctx: &mut Context<()>) {
    /// if area.tag == "arena" {
    ///     ctx.leave_room();
    /// }
    /// # }
    /// ```
    ///
    /// # Panics
    /// If this entity is not a character, or the game has no rooms.
    pub fn leave_room(&mut self) {
        self.ask_rooms(Booking::new("", BookingRequest::Leave).0);
    }

    fn ask_rooms(&mut self, ticket: BookingTicket) {
        let view = &self.run.view;
        assert!(self.run.player_info.is_some(), "only a player's character can be in a room");
        assert!(!view.rules.rooms.is_empty(), "the game has no rooms");
        // Leaving is what makes room.
        if ticket.ask != BookingRequest::Leave {
            self.run.check_requests();
        }
        self.run.send_mail(OUTSIDE, MailStage::Outward, Topic::Room, &ticket);
    }
}
