//! The actix shells: one actor for the world, one for each zone and one for each entity.

mod entity;
mod inbox;
mod pace;
mod watchdog;
mod world;
mod zone;

use std::sync::Arc;

pub use inbox::Inbox;
pub use pace::SharedMember;
pub use watchdog::Hang;
pub use world::{Durable, Halt, Inspect, Query, Stop, Submit, Subscribe, Unsubscribe, WorldActor};
use zonecast_protocol::changes::Feed;

/// Someone who is told a world's changes. It is called on the zones' threads, so it should only
/// pass them on.
pub type Observer = Arc<dyn Fn(Feed) + Send + Sync>;

/// Names a subscription. The subscriber chooses it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct ObserverId(pub u64);

/// Everyone who is subscribed.
type Observers = std::collections::BTreeMap<ObserverId, Observer>;
