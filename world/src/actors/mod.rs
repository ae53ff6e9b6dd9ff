//! The actix shells: one actor for the world, one for each zone and one for each entity.

mod entity;
mod inbox;
mod observer;
mod pace;
mod watchdog;
mod world;
mod zone;

pub use inbox::Inbox;
pub use observer::{Observer, ObserverId};
pub use pace::SharedMember;
pub use watchdog::Hang;
pub use world::{Durable, Halt, Inspect, Query, Stop, Submit, Subscribe, Unsubscribe, WorldActor};
