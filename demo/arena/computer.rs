//! The opponent of someone who plays alone. It is part of the rules, so it sends no inputs and is
//! never predicted wrongly by itself.

use zonecast::Random;
use zonecast::fixed::{Fixed, Vec2};

use super::wizard::{DASH, FIRE, FIREBALL_SPEED, Fireball, Held, Wizard};

/// Frames between its decisions. With fewer, it reacts faster than a person can.
pub const REACTION: u32 = 12;
/// How far from the lava it turns back, and how near a fireball is when it may dash.
const CAUTION: Fixed = Fixed::from_int(2);
const RANGE: Fixed = Fixed::from_int(6);

/// In 256ths of a turn.
fn bearing(way: Vec2) -> i32 {
    (way.angle() / Fixed::PI * Fixed::from_int(128)).round().to_int()
}

pub fn decide(
    [foe, me]: [&Wizard; 2],
    fireballs: &[Fireball],
    floor: Fixed,
    frame: u32,
    random: &mut Random,
) -> Held {
    let gap = foe.at - me.at;
    // It allows for half of the foe's movement, so that a change of direction is a dodge.
    let lead = foe.velocity * (gap.length() / FIREBALL_SPEED / Fixed::from_int(2));
    let aim = bearing(gap + lead) + random.range(-8..=8);
    let side = if frame % 240 < 120 { 1 } else { -1 };
    let way = match me.at.length() + CAUTION > floor {
        true => bearing(Vec2::ZERO - me.at),
        false => bearing(gap) + side * if gap.length() > RANGE { 40 } else { 72 },
    };
    let is_threatened = fireballs.iter().any(|it| it.owner == 0 && it.at.distance(me.at) < CAUTION);
    let dashes = (is_threatened || me.at.length() > floor) && random.chance(35);
    let buttons = if dashes { DASH } else { 0 } | if random.chance(40) { FIRE } else { 0 };
    ((((way + 8) & 255) >> 4) as u8 + 1, (aim & 255) as u8, buttons)
}
