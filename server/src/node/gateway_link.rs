//! A link to one gateway, and which of the world's changes are sent over it.

use zonecast_gateway::ZoneSubscription;
use zonecast_maths::map::Layout;
use zonecast_protocol::link::{ToGateway, WorldUpdate};

use super::effect::{ForGateway, LinkId};

/// A world's end of a link. The task that serves the link keeps it, so no zone waits for its filtering.
#[derive(Debug)]
pub struct GatewayLink {
    /// Which link it is.
    pub id: LinkId,
    /// The zones that the gateway needs. A world that runs alone sends every zone.
    pub(super) subscription: Option<ZoneSubscription>,
}

impl GatewayLink {
    /// What to write to a gateway in another process.
    pub fn messages_for<'a>(
        &mut self,
        item: &'a ForGateway,
        maps: &[Layout],
    ) -> Vec<ToGateway<'a>> {
        match (item, &mut self.subscription) {
            (ForGateway::Rooms(messages), _) => vec![ToGateway::Rooms(messages.clone())],
            (ForGateway::Http(number, response), _) => {
                vec![ToGateway::Http(*number, response.clone())]
            }
            (ForGateway::Feed(feed), Some(zones)) => {
                zones.messages(feed, self.id.gateway, maps).collect()
            }
            (ForGateway::Feed(feed), None) => {
                vec![ToGateway::WorldUpdate(WorldUpdate::of(feed, self.id.gateway))]
            }
        }
    }
}
