//! The gateway's shell: its workers, the client port's HTTP, and the WebSockets.

mod handle;
mod http;
mod pipe;
mod registry;
mod socket;
mod worker;

pub use handle::{FromWorld, GatewayHandle};
pub use http::next_connection;
