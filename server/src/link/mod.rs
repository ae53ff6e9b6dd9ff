//! The link between a world and a gateway in different processes: MessagePack over TCP, each message
//! after its length. The handshake proves a shared secret both ways, and the link is then encrypted.
//! A cluster's worlds use the same links among themselves. A plain `serve` has no link.

mod dialler;
#[cfg_attr(not(feature = "tls"), path = "encryption_disabled.rs")]
mod encryption;
pub(crate) mod framing;
pub(crate) mod gateway_end;
pub(crate) mod handshake;
mod queue;
mod secret;
mod world_end;

pub(crate) use dialler::Dialler;
pub use gateway_end::follow_world;
pub(crate) use gateway_end::keep_attached;
pub(crate) use queue::Queue;
pub(crate) use secret::{check_exposure, secret_or_local};
pub(crate) use world_end::{IncomingLink, accept_gateways, accept_links};
