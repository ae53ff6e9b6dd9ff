//! Those who subscribe to a world's changes: gateways, the store, and a game's own observers.

use std::sync::Arc;

use zonecast_protocol::changes::Feed;

/// Someone who is told a world's changes. It is called on the zones' threads, so it should only
/// pass them on.
pub type Observer = Arc<dyn Fn(Feed) + Send + Sync>;

/// Names a subscription. The subscriber chooses it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct ObserverId(pub u64);

/// Everyone who is subscribed.
pub(super) type Observers = std::collections::BTreeMap<ObserverId, Observer>;
