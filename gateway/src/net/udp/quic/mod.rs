//! QUIC, as quinn's state machines with no task of their own. The port's thread drives the endpoint and a
//! worker each connection, so a frame is encrypted and written by the call that sends it.

mod certificate;
mod connection;
mod endpoint;

pub(super) use certificate::{ACK_DELAY, Certificate};
pub(super) use connection::QuicConnection;
pub(super) use endpoint::QuicEndpoint;
