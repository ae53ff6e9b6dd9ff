//! The types that a [`Gateway`](crate::Gateway) shares with the I/O shell around it.

use bytes::Bytes;
use zonecast_protocol::close::Close;
use zonecast_protocol::downstream::Downstream;
use zonecast_protocol::link::SessionMessage;
use zonecast_protocol::{SessionId, ZoneKey};

/// Names one connection. Whoever accepts it chooses the number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ConnectionId(pub u64);

/// Something for the gateway's shell to do.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Output {
    /// Send this message.
    Send(ConnectionId, Bytes),
    /// Close this connection. The gateway has already forgotten it.
    Close(ConnectionId, Close),
    /// Pass this to the world.
    Request(SessionId, SessionMessage),
    /// Ask the world for the entities of these zones, with a [`ToWorld::Watch`](zonecast_protocol::link::ToWorld::Watch).
    Watch(Vec<ZoneKey>),
}

impl Output {
    pub(crate) fn send(connection: ConnectionId, message: &Downstream<'_>) -> Output {
        Output::Send(connection, message.encode().into())
    }
}

/// How many clients a gateway has in each state.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct ClientCounts {
    /// Those who are logged in.
    pub players: usize,
    /// Those who wait to be.
    pub queued: usize,
    /// Whether any of those wait because it has as many players as it may.
    pub is_full: bool,
    /// Those with updates that wait for the disk.
    pub holding: usize,
    /// Whether it is giving anything up for want of time.
    pub is_shedding: bool,
}

/// What a token is made for. An address has a limit for each.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum TokenPurpose {
    Guest,
    /// A request about an account.
    Request,
    /// Registering or deleting, which makes room for new characters, and so counts as both.
    AccountChurn,
}

/// Makes a token, or says why that connection may not have one.
pub(crate) type TokenSource = Box<dyn FnMut(ConnectionId, TokenPurpose) -> Result<String, Close>>;
