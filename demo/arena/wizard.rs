//! How one wizard moves, and what it throws. Lengths are metres, and times are frames.

use zonecast::fixed::{Fixed, Vec2};
use zonecast::rooms::Seat;

pub const FULL_HP: u32 = 100;
/// The bits of [`Wizard::buttons`].
pub const FIRE: u8 = 1;
pub const DASH: u8 = 2;
pub const FIREBALL_SPEED: Fixed = Fixed::from_ratio(21, 100);

const SPEED: Fixed = Fixed::from_ratio(9, 100);
/// How much of the way to the wanted velocity a frame goes. Less makes a blow carry farther.
const GRIP: Fixed = Fixed::from_ratio(11, 100);
const DASH_SPEED: Fixed = Fixed::from_ratio(26, 100);
const DASH_FRAMES: u32 = 11;
const DASH_COOLDOWN: u32 = 100;
/// Nobody is thrown farther from the middle, so nobody leaves the screen.
const WALL: Fixed = Fixed::from_int(10);

/// All that a player holds: `walk`, `aim` and `buttons`. It is sent whenever one of them changes.
pub type Held = (u8, u8, u8);

#[zonecast::data]
#[derive(Default)]
pub struct Wizard {
    pub at: Vec2,
    pub velocity: Vec2,
    pub hp: u32,
    /// 0 to stand, or one more than a direction in sixteenths of a turn.
    pub walk: u8,
    /// In 256ths of a turn.
    pub aim: u8,
    pub buttons: u8,
    /// Frames until it can fire.
    pub reload: u32,
    /// Frames until it can dash.
    pub winded: u32,
    pub falls: u32,
    /// The frame in which it last fell.
    pub fell: u32,
    pub gone: bool,
}

/// The direction that is `part` 256ths of a turn from x.
pub fn direction(part: i32) -> Vec2 {
    Vec2::from_angle(Fixed::PI * Fixed::from_ratio(part, 128))
}

impl Wizard {
    pub fn is_up(&self) -> bool {
        self.hp > 0
    }

    pub fn is_dashing(&self) -> bool {
        self.winded > DASH_COOLDOWN - DASH_FRAMES
    }

    pub fn facing(&self) -> Vec2 {
        direction(self.aim.into())
    }

    pub fn hurt(&mut self, amount: u32, frame: u32) {
        if (1..=amount).contains(&self.hp) {
            (self.falls, self.fell) = (self.falls + 1, frame);
        }
        self.hp = self.hp.saturating_sub(amount);
    }

    pub fn advance(&mut self) {
        self.reload = self.reload.saturating_sub(1);
        self.winded = self.winded.saturating_sub(1);
        let way = (self.walk > 0).then(|| direction((i32::from(self.walk) - 1) % 16 * 16));
        if self.buttons & DASH != 0 && self.winded == 0 {
            self.winded = DASH_COOLDOWN;
            self.velocity = way.unwrap_or_else(|| self.facing()) * DASH_SPEED;
        }
        if !self.is_dashing() {
            self.velocity = self.velocity.lerp(way.unwrap_or(Vec2::ZERO) * SPEED, GRIP);
        }
        self.at += self.velocity;
        if self.at.length() > WALL {
            self.at = self.at.normalize() * WALL;
        }
    }
}

#[zonecast::data]
pub struct Fireball {
    pub owner: Seat,
    pub at: Vec2,
    pub way: Vec2,
    pub life: u32,
}
