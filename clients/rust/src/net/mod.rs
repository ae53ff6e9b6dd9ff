//! All of the client's I/O. Only `udp` uses `zonecast-transport`.

mod account;
mod client;
mod connection;
mod reconnector;
mod udp;
mod websocket;

pub use account::Account;
pub use client::Client;
