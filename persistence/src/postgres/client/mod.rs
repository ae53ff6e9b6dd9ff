//! Connecting to PostgreSQL: URLs, sockets, TLS, timeouts, and the thread that they run on.

mod connection;
mod failure;
mod socket;
mod tls;
mod url;
mod worker;

pub use connection::{BULK_TIMEOUT, Connection, Parameter, TIMEOUT};
pub use failure::Failure;
pub use url::Url;
pub use worker::{Job, Worker};
