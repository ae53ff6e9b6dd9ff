//! A kind's body, in the units a game thinks in: millimetres and seconds.

use glam::IVec2;
use zonecast_maths::controller::{MAX_RADIUS, MAX_SPEED, MIN_RADIUS, Movement};
use zonecast_maths::geometry::scale;
use zonecast_maths::terrain::SolidShape;
use zonecast_protocol::TickRate;

/// That many metres, in the millimetres that all lengths are given in.
///
/// ```
/// # use zonecast::metres;
/// const BOW_RANGE: i32 = metres(30);
/// assert_eq!(BOW_RANGE, 30_000);
/// ```
pub const fn metres(metres: i32) -> i32 {
    metres * 1000
}

/// Where the entities of a kind are.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Presence {
    OnMap,
    Nowhere,
    Everywhere,
}

/// An upright cylinder and the way it moves. Bodies slide along walls, and pass through each other unless they
/// are [solid](Body::solid) or [keep apart](Body::keeping_apart).
///
/// Lengths are in millimetres. Values past a limit are taken as the limit.
///
/// ```
/// # use zonecast::*;
/// # #[derive(State, Default)] struct Frog {}
/// impl Entity for Frog {
///     type Mail = ();
///     const BODY: Body = Body::new().radius(200).height(300).speed(metres(2));
/// }
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
pub struct Body {
    radius: i32,
    pub(crate) height: i32,
    speed: i32,
    acceleration: i32,
    jump: i32,
    gravity: i32,
    pub(crate) hittable: bool,
    pub(crate) presence: Presence,
    pub(crate) is_solid: bool,
    /// Zero if it is round.
    pub(crate) half_size: IVec2,
    pub(crate) keeps_apart: bool,
    pub(crate) flies: bool,
}

impl Default for Body {
    fn default() -> Body {
        Body::new()
    }
}

impl Body {
    /// For a kind that is on no map, such as a guild or an auction house. Nobody sees or finds one;
    /// it is reached by mail, and tells players things by events.
    ///
    /// ```
    /// # use zonecast::*;
    /// # #[derive(State, Default)] struct Guild {}
    /// impl Entity for Guild {
    ///     type Mail = ();
    ///     const BODY: Body = Body::NONE;
    /// }
    /// ```
    pub const NONE: Body = Body { hittable: false, presence: Presence::Nowhere, ..Body::new() };

    /// Like [`Body::NONE`], but every player is sent its public fields, wherever they are: the time of day, or a
    /// leaderboard. [`Context::show_only_to`](crate::game::Context::show_only_to) narrows that to some groups.
    ///
    /// ```
    /// # use zonecast::*;
    /// # #[derive(State, Default)] struct Guild { #[state(public)] roster: Vec<String> }
    /// impl Entity for Guild {
    ///     type Mail = ();
    ///     const BODY: Body = Body::EVERYWHERE;
    ///
    ///     fn on_spawn(&mut self, ctx: &mut Context<()>) -> Outcome {
    ///         ctx.show_only_to([ctx.id().into()]);
    ///         Ok(())
    ///     }
    /// }
    /// ```
    pub const EVERYWHERE: Body = Body { presence: Presence::Everywhere, ..Body::NONE };

    /// A person: 0.4 m in radius and 1.8 m tall, walking at 5 m/s, turning at once, unable to jump.
    ///
    /// ```
    /// # use zonecast::{Body, metres};
    /// const VILLAGER: Body = Body::new();
    /// assert_eq!(VILLAGER, VILLAGER.radius(400).height(1_800).speed(metres(5)));
    /// ```
    pub const fn new() -> Body {
        Body {
            radius: 400,
            height: 1_800,
            speed: 5_000,
            acceleration: 0,
            jump: 0,
            gravity: 20_000,
            hittable: true,
            presence: Presence::OnMap,
            is_solid: false,
            half_size: IVec2::ZERO,
            keeps_apart: false,
            flies: false,
        }
    }

    /// Its radius, from 50 to 8,000.
    ///
    /// ```
    /// # use zonecast::{Body, metres};
    /// const DRAGON: Body = Body::new().radius(metres(3));
    /// ```
    pub const fn radius(self, radius: i32) -> Body {
        Body { radius, half_size: IVec2::ZERO, ..self }
    }

    /// While it is solid, it is a box of this size along x and y, from 100 to 16,000, in place of a circle.
    ///
    /// ```
    /// # use zonecast::{Body, metres};
    /// const GATE: Body = Body::new().rectangle(metres(3), 400).solid(true);
    /// ```
    pub const fn rectangle(self, width: i32, depth: i32) -> Body {
        const fn half(side: i32) -> i32 {
            match side / 2 {
                ..MIN_RADIUS => MIN_RADIUS,
                MAX_RADIUS.. => MAX_RADIUS,
                half => half,
            }
        }
        let radius = half(if width > depth { width } else { depth });
        Body { radius, half_size: IVec2::new(half(width), half(depth)), ..self }
    }

    /// Whether it stops bodies, shots, sight and paths, as a wall does. Clients predict that. A solid body does
    /// not move, though it can be teleported. A kind that is solid from its spawn is *fixed*: its entities never
    /// move even while they are [open](crate::game::Context::set_solid), and thousands of them cost little.
    ///
    /// ```
    /// # use zonecast::Body;
    /// const TREE: Body = Body::new().radius(600).solid(true);
    /// ```
    pub const fn solid(self, is_solid: bool) -> Body {
        Body { is_solid, ..self }
    }

    /// It does not walk into other bodies whose kinds have this, and a pack that follows one prey spreads round
    /// it. Clients do not predict that, so a player's character that has it is corrected when it bumps into one.
    ///
    /// ```
    /// # use zonecast::Body;
    /// const WOLF: Body = Body::new().keeping_apart();
    /// ```
    pub const fn keeping_apart(self) -> Body {
        Body { keeps_apart: true, ..self }
    }

    pub(crate) fn is_on_map(&self) -> bool {
        self.presence == Presence::OnMap
    }

    /// Its height.
    ///
    /// ```
    /// # use zonecast::Body;
    /// // A person's shots fly at 0.9 m, and so pass over it.
    /// const RAT: Body = Body::new().height(200);
    /// ```
    pub const fn height(self, height: i32) -> Body {
        Body { height, ..self }
    }

    /// Its top walking speed, each second, up to 8 m a tick.
    ///
    /// ```
    /// # use zonecast::{Body, metres};
    /// const HORSE: Body = Body::new().speed(metres(12));
    /// ```
    pub const fn speed(self, speed: i32) -> Body {
        Body { speed, ..self }
    }

    /// How much its speed can change in a second. 0 changes it at once.
    ///
    /// ```
    /// # use zonecast::{Body, metres};
    /// // It takes three seconds to reach its top speed.
    /// const CART: Body = Body::new().speed(metres(9)).acceleration(metres(3));
    /// ```
    pub const fn acceleration(self, acceleration: i32) -> Body {
        Body { acceleration, ..self }
    }

    /// Its upward speed at the start of a jump, and how much of that it loses in a second.
    ///
    /// ```
    /// # use zonecast::{Body, metres};
    /// // About 0.9 m high, and 0.6 s in the air.
    /// const HERO: Body = Body::new().jump(metres(6), metres(20));
    /// ```
    pub const fn jump(self, speed: i32, gravity: i32) -> Body {
        Body { jump: speed, gravity, ..self }
    }

    /// Whether shots can hit it.
    ///
    /// ```
    /// # use zonecast::Body;
    /// const GHOST: Body = Body::new().hittable(false);
    /// ```
    pub const fn hittable(self, hittable: bool) -> Body {
        Body { hittable, ..self }
    }

    /// Water, ice and currents leave it alone. Walls still stop it. The players' kind cannot have this.
    ///
    /// ```
    /// # use zonecast::{Body, metres};
    /// const ARROW: Body = Body::new().speed(metres(30)).hittable(false).flying();
    /// ```
    pub const fn flying(self) -> Body {
        Body { flies: true, ..self }
    }

    pub(crate) fn movement(&self, rate: TickRate) -> Movement {
        let acceleration =
            if self.acceleration > 0 { fine_change(self.acceleration, rate) } else { 0 };
        let movement = Movement {
            speed: per_tick(self.speed, rate),
            radius: self.radius.clamp(MIN_RADIUS, MAX_RADIUS),
            jump: self.jump_per_tick(self.jump, rate),
            ..Movement::default()
        };
        movement.with_fine([acceleration, fine_change(self.gravity, rate)])
    }

    /// The first tick's rise in a jump that starts at `speed`. Gravity acts only after each tick, so this makes up
    /// the difference, and the arc is that of the default rate at any other.
    pub(crate) fn jump_per_tick(&self, speed: i32, rate: TickRate) -> i32 {
        let lost = |rate: TickRate| self.gravity.max(0) / (2 * rate.per_second() as i32);
        let extra = lost(TickRate::default()) - lost(rate);
        if speed > 0 { per_tick(speed.saturating_add(extra), rate) } else { 0 }
    }

    /// The body that has this movement at `rate`, as nearly as that tells.
    pub(crate) fn with_movement(self, movement: Movement, rate: TickRate) -> Body {
        let ticks = rate.per_second() as i32;
        let [acceleration, gravity] =
            movement.fine().map(|it| scale(it, i64::from(ticks).pow(2), 256) as i32);
        let extra = gravity / (2 * TickRate::default().per_second() as i32) - gravity / (2 * ticks);
        let jump = if movement.jump > 0 { movement.jump * ticks - extra } else { 0 };
        Body {
            speed: movement.speed * ticks,
            radius: movement.radius,
            acceleration,
            jump,
            gravity,
            ..self
        }
    }
}

/// A speed in millimetres a tick.
pub(crate) fn per_tick(each_second: i32, rate: TickRate) -> i32 {
    (scale(each_second.into(), 1, rate.per_second().into()) as i32).clamp(0, MAX_SPEED)
}

/// An acceleration in 256ths of a millimetre a tick, each tick. Rounding a gentle one down to 0 would make it
/// instant.
fn fine_change(each_second: i32, rate: TickRate) -> i64 {
    let (each_second, ticks) = (i64::from(each_second), i64::from(rate.per_second()));
    // Clients that know no fractions predict at the default rate.
    let fine = match rate.is_default() {
        true => scale(scale(each_second, 1, ticks), 1, ticks).max(1) * 256,
        false => scale(each_second, 256, ticks * ticks).max(1),
    };
    fine.min(i64::from(MAX_SPEED) * 256)
}

/// The shape of a solid body. `half_size` is zero if that is round.
pub(crate) fn solid_shape(half_size: IVec2, radius: i32) -> SolidShape {
    SolidShape(half_size.x, half_size.y, if half_size == IVec2::ZERO { radius } else { 0 })
}
