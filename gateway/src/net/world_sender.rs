//! How a gateway reaches the world that is attached to it.

use std::sync::Arc;

use zonecast_protocol::link::ToWorld;

/// Sends a message to the world, and returns whether the link is congested.
pub(crate) type WorldSender = Arc<dyn Fn(ToWorld) -> bool + Send + Sync>;
