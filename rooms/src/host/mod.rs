//! What runs the lobby and its rooms: a state machine, and the actor that gives it a thread and a clock.

mod actor;
mod scheduler;

pub use self::actor::RoomHost;
pub use self::scheduler::RoomScheduler;
