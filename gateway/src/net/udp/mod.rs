//! The transports over UDP: WebTransport for browsers, and KCP in an encrypted tunnel for native clients.
//!
//! Both share one port. [`listen`] reads it on one thread and yields a [`UdpHandshake`] for each new client.
//! A worker completes that, and then drives the [`UdpClient`].

mod connection;
mod handshake;
mod port;
mod tunnel;
mod webtransport;

pub(super) use connection::UdpClient;
pub(super) use handshake::UdpHandshake;
pub(super) use port::listen;
