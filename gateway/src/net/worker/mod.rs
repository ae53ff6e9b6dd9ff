//! A gateway's workers. Each is one thread, with its own [`Gateway`](crate::Gateway) state machine and a share
//! of the connections. An actor takes messages from the world, one task for each connection reads, and one
//! task writes all the frames.

mod actor;
mod sockets;
mod state;
mod tasks;

pub use actor::FromWorld;
pub(super) use actor::{ToWorker, WorkerActor, WorldMessages};
pub(super) use tasks::Worker;
