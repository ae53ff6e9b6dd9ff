//! What a session measures and counts.

use std::time::Duration;

/// Measurements of the link, and counts since the session was made.
///
/// ```
/// # use zonecast_client::*;
/// # fn frame(session: &Session) {
/// let Stats { rtt, corrections, .. } = session.stats();
/// println!("{} ms, {corrections} corrections", rtt.as_millis());
/// # }
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Stats {
    /// The median recent round trip.
    pub rtt: Duration,
    /// How much round trips or the arrivals of frames vary, whichever is more.
    pub jitter: Duration,
    /// How far the player's character runs ahead of the world.
    pub input_lead: Duration,
    /// How far behind the fastest frames the others are drawn.
    pub interpolation_delay: Duration,
    /// Frames received.
    pub frames: u64,
    /// Bytes received, with WebSocket framing and without welcomes.
    pub bytes_received: u64,
    /// Bytes received in welcomes, with WebSocket framing.
    pub welcome_bytes: u64,
    /// Inputs sent.
    pub inputs_sent: u64,
    /// Times that the server's state moved the predicted position.
    pub corrections: u64,
    /// Times that play started, or started over.
    pub welcomes: u64,
    /// Events dropped because they were not polled.
    pub events_dropped: u64,
}
