//! All of the client's I/O. Only `udp` uses `zonecast-transport`, and only `tls` uses rustls.

mod account;
mod client;
mod connection;
mod reconnector;
#[cfg(feature = "tls")]
mod tls;
mod udp;
mod websocket;

pub use account::Account;
pub use client::Client;
