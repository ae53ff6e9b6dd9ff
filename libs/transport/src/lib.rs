//! Connections over UDP that look like a WebSocket: whole messages, in order, each once, and a close
//! with a reason. A gateway and the native client run the same code.
//!
//! A [`channel`] orders the messages and repeats them. It needs a stream and datagrams, which
//! [`webtransport`] or a [`tunnel`] supplies. Channels and tunnels do no I/O; a [`UdpConnection`] drives them.
//!
//! This crate is a part of `zonecast`, which is the one a game should import.

mod carrier;
pub mod channel;
mod connection;
#[cfg(feature = "udp")]
pub mod tunnel;
#[cfg(feature = "udp")]
pub mod udp;
#[cfg(feature = "udp")]
pub mod webtransport;

pub use carrier::{Carrier, ReceiveResult, Received, Traffic, any_address};
pub use connection::{DisconnectReason, UdpConnection};
