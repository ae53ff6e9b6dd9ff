//! Which of the world's changes are sent over the link to one gateway.

use zonecast_gateway::Subscription;
use zonecast_maths::map::Layout;
use zonecast_protocol::changes::Feed;
use zonecast_protocol::link::{ToGateway, WorldUpdate};
use zonecast_protocol::{GatewayId, ZoneKey};

/// A world's state for its link to one gateway in another process.
#[derive(Debug)]
pub struct GatewayLink {
    gateway: GatewayId,
    /// The zones that the gateway needs. A world that runs alone sends every zone.
    subscription: Option<Subscription>,
}

impl GatewayLink {
    pub(super) fn new(gateway: GatewayId, is_clustered: bool) -> GatewayLink {
        GatewayLink { gateway, subscription: is_clustered.then(Subscription::default) }
    }

    /// The gateway at the other end.
    pub fn gateway(&self) -> GatewayId {
        self.gateway
    }

    pub(super) fn watch_zones(&mut self, added: &[ZoneKey], removed: &[ZoneKey]) {
        if let Some(subscription) = &mut self.subscription {
            subscription.watch(added.into(), removed.into());
        }
    }

    /// What to send for one item of the world's feed.
    pub fn messages_for<'a>(
        &mut self,
        feed: &'a Feed,
        maps: &[Layout],
    ) -> impl Iterator<Item = ToGateway<'a>> + use<'a> {
        let gateway = self.gateway;
        let watched = self.subscription.as_mut().map(|it| it.messages(feed, gateway, maps));
        let whole = watched.is_none().then(|| WorldUpdate::of(feed, gateway));
        whole.map(ToGateway::WorldUpdate).into_iter().chain(watched.into_iter().flatten())
    }
}
