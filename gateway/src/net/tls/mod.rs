//! TLS for the client port: its certificate, and each WebSocket's session.

mod certificate;
mod session;

pub use certificate::{Tls, TlsError, crypto_provider};
pub(super) use session::TlsSession;
