//! What a connection yields to its worker, on any transport.

use std::time::Duration;

use bytes::Bytes;

pub(super) enum Incoming {
    Message(Bytes),
    /// The round trip has been measured.
    Pong(Duration),
    /// A WebSocket asks which other transports there are.
    OfferRequest,
    /// A frame that means nothing to the game. It still counts against the client's rate limit.
    ControlFrame,
}
