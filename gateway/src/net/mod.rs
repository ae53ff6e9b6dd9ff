//! The gateway's I/O: the sockets and threads around the [`Gateway`](crate::Gateway) state machine.
//!
//! [`GatewayHandle`] accepts a connection and gives it to one of the workers. There `http` serves it until it
//! becomes a WebSocket, and from then on `worker` moves its messages to and from the state machine. `tls`
//! encrypts the client port, and `udp` adds WebTransport and KCP. No other folder names their libraries.

mod connection;
mod game_routes;
mod handle;
mod http;
mod metrics;
mod permits;
mod proxy;
mod refusal_log;
mod shared;
mod timeouts;
#[cfg_attr(not(feature = "tls"), path = "tls/disabled.rs")]
mod tls;
#[cfg(feature = "udp")]
mod udp;
#[cfg(feature = "udp")]
mod udp_socket;
mod websocket;
mod worker;
mod world_sender;

pub use handle::GatewayHandle;
pub use metrics::Metrics;
pub use proxy::HttpConfig;
pub use shared::{Options, UdpConfig};
pub use tls::Tls;
#[cfg(feature = "tls")]
pub use tls::{TlsError, crypto_provider};
pub use worker::FromWorld;
