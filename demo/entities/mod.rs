//! The demo's kinds of entity.

pub mod bolt;
pub mod coin;
pub mod fence;
pub mod hare;
pub mod loot;
pub mod monster;
pub mod player;
mod player_handlers;
pub mod wisp;

use zonecast::IVec2;

use crate::messages::Context;

/// A random point that is at most `range` from `centre` along each axis.
fn point_near(centre: IVec2, range: i32, ctx: &mut Context) -> IVec2 {
    let random = ctx.random();
    centre + IVec2::new(random.range(-range..=range), random.range(-range..=range))
}
