//! Which of the world's changes are sent over the link to one gateway.

use zonecast_gateway::Subscription;
use zonecast_maths::map::Layout;
use zonecast_protocol::GatewayId;
use zonecast_protocol::changes::Feed;
use zonecast_protocol::link::{ToGateway, WorldUpdate};

/// A world's state for its link to one gateway in another process.
#[derive(Debug)]
pub struct GatewayLink {
    pub(super) gateway: GatewayId,
    /// The zones that the gateway needs. A world that runs alone sends every zone.
    pub(super) subscription: Option<Subscription>,
}

impl GatewayLink {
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
