//! A fireball in flight.

use zonecast::fixed::{Fixed, Vec2};
use zonecast::rooms::Seat;

pub const FIREBALL_SPEED: Fixed = Fixed::from_ratio(21, 100);

#[zonecast::data]
pub struct Fireball {
    pub owner: Seat,
    pub at: Vec2,
    pub way: Vec2,
    pub life: u32,
}
