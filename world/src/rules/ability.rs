//! An ability as a game declares it, and the check that turns that into what the server and clients run.

use std::time::Duration;

use xxhash_rust::xxh3::xxh3_64;
use zonecast_maths::ability::{MAX_BLINK, Move};
use zonecast_maths::effects;
use zonecast_maths::geometry::scale;
use zonecast_protocol::schema::AbilitySchema;
use zonecast_protocol::{Raw, TickRate};

use super::field::Visibility;
use super::kind::KindRules;
use crate::space::per_tick;

/// The most abilities that a game has.
const MAX_ABILITIES: usize = 64;
/// A dash lasts no longer than this, since nobody can steer meanwhile.
const LONGEST_DASH: Duration = Duration::from_secs(10);

/// The most that one effect makes of a speed, in percent.
pub(crate) const MAX_PERCENT: u32 = effects::MAX_PERCENT as u32;

/// Something that a player does to its character's motion. Clients predict it, so it starts on the key press.
/// List a game's in [`Character::ABILITIES`](crate::game::Character::ABILITIES). Lengths are in millimetres.
///
/// ```
/// # use zonecast::{Ability, metres};
/// # use std::time::Duration;
/// const DASH: Ability = Ability::dash("dash", metres(15), Duration::from_millis(200))
///     .cooldown(Duration::from_secs(2))
///     .cost("stamina", 20);
/// ```
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct Ability {
    name: &'static str,
    kind: AbilityKind,
    lasts: Duration,
    cooldown: Duration,
    cost: Option<(&'static str, u32)>,
}

#[derive(Clone, Copy, Debug)]
enum AbilityKind {
    Dash(i32),
    Blink(i32),
    DoubleJump(i32),
    Speed(u32),
}

impl Ability {
    const fn new(name: &'static str, kind: AbilityKind, lasts: Duration) -> Ability {
        Ability { name, kind, lasts, cooldown: Duration::ZERO, cost: None }
    }

    /// Goes at `speed` each second for up to 10 s, in the direction that the player holds, or else faces.
    pub const fn dash(name: &'static str, speed: i32, lasts: Duration) -> Ability {
        Ability::new(name, AbilityKind::Dash(speed), lasts)
    }

    /// Teleports up to 64 m in that direction. It does not pass through walls.
    pub const fn blink(name: &'static str, distance: i32) -> Ability {
        Ability::new(name, AbilityKind::Blink(distance), Duration::ZERO)
    }

    /// Jumps in the air with this upward speed, once before landing.
    pub const fn double_jump(name: &'static str, speed: i32) -> Ability {
        Ability::new(name, AbilityKind::DoubleJump(speed), Duration::ZERO)
    }

    /// Walks at up to 1,000 percent of the usual speed. It is a speed effect of this name, as
    /// [`Context::modify_speed`](crate::game::Context::modify_speed) makes.
    pub const fn sprint(name: &'static str, percent: u32, lasts: Duration) -> Ability {
        Ability::new(name, AbilityKind::Speed(percent), lasts)
    }

    /// Stands still, as while casting a spell: it can neither walk, jump, dash nor blink.
    pub const fn root(name: &'static str, lasts: Duration) -> Ability {
        Ability::sprint(name, 0, lasts)
    }

    /// How long after it has started it can start again. That is never before it has ended.
    pub const fn cooldown(self, cooldown: Duration) -> Ability {
        Ability { cooldown, ..self }
    }

    /// Takes `amount` from a field of the character, and is refused if that has less. The field is a whole
    /// number, and is `public` or `owner`, so that the client can tell.
    pub const fn cost(self, field: &'static str, amount: u32) -> Ability {
        Ability { cost: Some((field, amount)), ..self }
    }

    fn check(&self, kind: &KindRules, rate: TickRate) -> Result<AbilitySchema, String> {
        let Ability { name, lasts, cooldown, cost, .. } = *self;
        let ticks = rate.ticks(lasts);
        let motion = match self.kind {
            AbilityKind::Dash(speed @ 1..) if ticks > 0 && lasts <= LONGEST_DASH => {
                // Its time is rounded up to whole ticks, and its distance must not grow with that.
                let whole = (rate.period() * ticks as u32).as_micros() as i64;
                let speed = scale(speed.into(), lasts.as_micros() as i64, whole) as i32;
                Move::Dash { speed: per_tick(speed, rate), ticks }
            }
            AbilityKind::Dash(_) => return Err("a dash has a speed, and lasts up to 10 s".into()),
            AbilityKind::Blink(distance @ 1..=MAX_BLINK) => Move::Blink { distance },
            AbilityKind::Blink(_) => return Err("a blink goes 1 to 64,000 mm".into()),
            AbilityKind::DoubleJump(speed @ 1..) => {
                Move::AirJump { speed: kind.body.jump_per_tick(speed, rate) }
            }
            AbilityKind::DoubleJump(_) => return Err("a jump has a speed".into()),
            AbilityKind::Speed(percent @ ..=MAX_PERCENT) if ticks > 0 => {
                Move::Speed { key: effect_key(name), percent: percent as i32, ticks }
            }
            AbilityKind::Speed(_) => {
                return Err("it lasts some time, at up to 1,000 percent".into());
            }
        };
        if let Some((field, _)) = cost {
            let index = kind
                .fields
                .iter()
                .position(|it| it.name == field && it.visibility != Visibility::Server);
            let takes = |index, value: Raw| kind.types.read_field(index, value.bytes()).is_ok();
            if !index.is_some_and(|it| takes(it, Raw::of(&1)) && !takes(it, Raw::of(&0.5))) {
                return Err(format!(
                    "its cost needs a `public` or `owner` field `{field}` that is a whole number"
                ));
            }
        }
        let (cooldown, cost) = (
            rate.ticks(cooldown).max(ticks).max(1),
            cost.map(|(field, amount)| (field.into(), amount)),
        );
        Ok(AbilitySchema { name: name.into(), motion, cooldown, cost })
    }
}

/// The key of the speed effect that has this name.
pub(crate) fn effect_key(name: &str) -> u32 {
    xxh3_64(name.as_bytes()) as u32
}

/// The abilities of the players' `kind`, at this rate.
pub(crate) fn check_abilities(
    abilities: &[Ability],
    kind: &KindRules,
    rate: TickRate,
) -> Result<Vec<AbilitySchema>, String> {
    if abilities.len() > MAX_ABILITIES {
        return Err(format!("a game has at most {MAX_ABILITIES} abilities"));
    }
    let check = |(index, ability): (usize, &Ability)| match abilities[..index]
        .iter()
        .any(|it| it.name == ability.name)
    {
        true => Err(format!("the game has two abilities named `{}`", ability.name)),
        false => ability
            .check(kind, rate)
            .map_err(|why| format!("the ability `{}`: {why}", ability.name)),
    };
    abilities.iter().enumerate().map(check).collect()
}
