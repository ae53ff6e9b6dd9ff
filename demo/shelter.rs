//! What keeps a character safe while its player is in a match.

use zonecast::rooms::Booking;
use zonecast::{IVec2, metres};

use crate::messages::{Context, Mail};

/// The tags of the two circles that lead to matches. Each is an area, and a landmark to draw.
pub const ARENA: &str = "arena";
pub const LAIR: &str = "lair";
/// More than the width of a circle, which is entered at its edge.
const REACH: i32 = metres(3);

/// A character that has booked cannot be hurt until it is answered, so long as it stays where it
/// was and attacks nobody. Its body is not held, or someone who forfeits would be stuck until the
/// others had finished.
#[zonecast::data]
#[derive(Default, PartialEq)]
pub struct Shelter {
    at: Option<IVec2>,
    /// Unanswered ones. The answer to an old one must not end the shelter of a new one.
    bookings: u32,
}

impl Shelter {
    pub fn book(&mut self, booking: Booking, ctx: &mut Context) {
        (self.at, self.bookings) = (Some(ctx.position()), self.bookings + 1);
        ctx.book(booking, Mail::Played { prize: 0 });
    }

    pub fn covers(&self, ctx: &Context) -> bool {
        self.at.is_some_and(|at| ctx.distance_to(at) <= REACH)
    }

    /// Ends the safety, and not the booking.
    pub fn give_up(&mut self) {
        self.at = None;
    }

    /// Leaves the queue or the match that was booked, if any.
    pub fn withdraw(&mut self, ctx: &mut Context) {
        self.give_up();
        if self.bookings > 0 {
            ctx.leave_room();
        }
    }

    /// A booking has been answered. Whoever stands in a circle is put outside, or their next login
    /// would start another match.
    pub fn release(&mut self, ctx: &mut Context) {
        self.bookings = self.bookings.saturating_sub(1);
        if self.bookings > 0 || self.at.take().is_none() {
            return;
        }
        if [ARENA, LAIR].iter().any(|tag| ctx.is_within(tag, ctx.position())) {
            let start = ctx.start_point();
            ctx.teleport(start);
        }
    }
}
