//! The actix shells: one actor for the world, one for each zone and one for each entity.

mod entity;
mod inbox;
mod tick_clock;
mod watchdog;
mod world;
mod zone;

pub use inbox::Inbox;
pub use tick_clock::SharedMember;
pub use watchdog::Hang;
pub use world::{WorldActor, WorldCommand};
pub use zone::Observer;
