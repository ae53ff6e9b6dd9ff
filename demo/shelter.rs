//! Books matches for a character, and protects it from harm while its player is in one and cannot see the
//! world.

use zonecast::rooms::Booking;
use zonecast::{IVec2, metres};

use crate::messages::{Context, Mail};

/// The tags of the two circles that lead to matches. Each is an area, and a landmark to draw.
pub const ARENA: &str = "arena";
pub const LAIR: &str = "lair";
/// A character walks on until its page has heard of the match, which on a bad connection is a second.
const REACH: i32 = metres(6);

/// From being given a seat until its player closes the result, a character cannot be hurt, so long as
/// it stays where it was and attacks nobody. Waiting for a match gives no safety.
#[zonecast::data]
#[derive(Default, PartialEq)]
pub struct Shelter {
    at: Option<IVec2>,
    /// Unanswered ones. A player who forfeits can book again before the others have finished.
    bookings: u32,
    /// Whether it waits in the arena's circle, and so leaves the queue by walking out.
    #[serde(default)]
    is_in_circle: bool,
}

impl Shelter {
    /// The stake comes back if there is no result.
    pub fn book(&mut self, booking: Booking, stake: u32, ctx: &mut Context) {
        self.bookings += 1;
        ctx.book(booking, Mail::Played { prize: 0, stake, is_lost: false });
    }

    pub fn enter_circle(&mut self) {
        self.is_in_circle = true;
    }

    pub fn leave_circle(&mut self, ctx: &mut Context) {
        if std::mem::take(&mut self.is_in_circle) {
            ctx.leave_room();
        }
    }

    pub fn begin(&mut self, ctx: &mut Context) {
        (self.at, self.is_in_circle) = (Some(ctx.position()), false);
        // This ends a route, which the character would otherwise walk on with nobody watching.
        ctx.teleport(ctx.position());
    }

    pub fn covers(&self, ctx: &Context) -> bool {
        self.at.is_some_and(|at| ctx.distance_to(at) <= REACH)
    }

    /// Whether its player may be in a match at this moment.
    pub fn is_playing(&self, ctx: &Context) -> bool {
        self.bookings > 0 && self.covers(ctx)
    }

    /// Ends the safety, and not the booking.
    pub fn end(&mut self) {
        self.at = None;
    }

    /// A page that has been closed will never close its result.
    pub fn log_in(&mut self) {
        if self.bookings == 0 {
            self.end();
        }
    }

    /// A booking has been answered. Whoever stands in a circle is put outside, or their next login
    /// would start another match.
    pub fn release(&mut self, ctx: &mut Context) {
        (self.bookings, self.is_in_circle) = (self.bookings.saturating_sub(1), false);
        if self.bookings == 0 && [ARENA, LAIR].iter().any(|tag| ctx.is_within(tag, ctx.position()))
        {
            let start = ctx.start_point();
            ctx.teleport(start);
        }
    }
}
