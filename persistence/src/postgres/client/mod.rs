//! Connecting to PostgreSQL: URLs, sockets, TLS, timeouts, and the thread that they run on.

pub mod connection;
pub mod failure;
mod socket;
mod tls;
pub mod url;
pub mod worker;
