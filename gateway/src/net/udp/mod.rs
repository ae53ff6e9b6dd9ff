//! The transports over UDP: WebTransport for browsers, and KCP in an encrypted tunnel for native clients.
//!
//! Both share one port. [`listen`] reads it on one thread and gives each new client to a worker, which
//! does its handshake and then drives its connection.

mod connection;
mod handshake;
mod inbox;
mod port;
mod quic;
mod tunnel;
mod webtransport;

pub(super) use port::listen;
