//! The gateway's shell: its actor, the client port's HTTP, and a task for each WebSocket.

mod actor;
mod connection;
mod http;
mod registry;

pub use actor::{FromWorld, GatewayActor, GatewayHandle};
pub use http::{accept, next_connection};
