//! The gateway's shell: its workers, the client port's TLS and HTTP, and the connections.

mod connection;
mod datagrams;
mod door;
mod front;
mod guests;
mod handle;
mod http;
mod meters;
mod page;
mod pipe;
mod refusals;
mod registry;
mod reply;
mod socket;
mod tls;
mod udp;
mod vigil;
mod webtransport;
mod worker;

pub use door::Options;
pub use front::{Front, is_public};
pub use handle::{FromWorld, GatewayHandle};
pub use http::next_connection;
pub use meters::Meters;
pub use tls::{Tls, TlsError, cryptography};
pub use udp::Udp;
