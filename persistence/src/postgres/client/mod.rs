//! Connecting to PostgreSQL: URLs, sockets, TLS and timeouts.

mod connection;
mod failure;
mod socket;
mod tls;
mod url;

pub use connection::{BULK_TIMEOUT, Parameter, PostgresConnection, TIMEOUT};
pub use failure::Failure;
pub use url::Url;
