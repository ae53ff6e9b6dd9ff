//! A gateway's place in a world.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};

use tokio_util::sync::{CancellationToken, DropGuard};
use zonecast_protocol::changes::Feed;
use zonecast_protocol::link::{SessionMessage, ToWorld};
use zonecast_protocol::{GatewayId, Raw, Session, SessionId};
use zonecast_rooms::LobbyInput;
use zonecast_world::actors::{ObserverId, Subscribe, Unsubscribe};
use zonecast_world::{ClusterInput, SessionInput, WorldInput, ZoneInput};

use super::{Host, Porter, Stats, Stay};

/// The gateways of one stay.
#[derive(Default)]
pub(super) struct Places {
    numbered: AtomicU64,
    /// In a cluster, what tells each one's attachment to go, and what says that it has gone.
    named: Mutex<BTreeMap<GatewayId, [CancellationToken; 2]>>,
}

/// Dropping it logs that gateway's players out.
pub(crate) struct Attachment {
    stay: Arc<Stay>,
    porter: Porter,
    stats: Stats,
    pub id: GatewayId,
    is_replaced: CancellationToken,
    is_named: Option<DropGuard>,
}

impl Attachment {
    /// For a gateway of a world that runs alone.
    pub fn new(host: &Host, stay: Arc<Stay>) -> Attachment {
        let id = GatewayId(stay.places.numbered.fetch_add(1, Ordering::Relaxed) + 1);
        let (porter, stats) = (host.porter.clone(), host.stats.clone());
        Attachment { stay, porter, stats, id, is_replaced: Default::default(), is_named: None }
    }

    /// For one of a cluster. It waits for the end of that gateway's last, whose link may look open still.
    pub async fn named(host: &Host, stay: Arc<Stay>, id: GatewayId) -> Attachment {
        let [is_replaced, is_gone]: [CancellationToken; 2] = Default::default();
        let is_named = Some(is_gone.clone().drop_guard());
        let last = {
            let mut named = stay.places.named.lock().expect("nothing panics while holding it");
            named.retain(|_, [_, is_gone]| !is_gone.is_cancelled());
            named.insert(id, [is_replaced.clone(), is_gone])
        };
        if let Some([is_replaced, is_gone]) = last {
            is_replaced.cancel();
            is_gone.cancelled().await;
        }
        stay.inbox.deliver(WorldInput::Cluster(ClusterInput::GatewayLinked(id)));
        let (porter, stats) = (host.porter.clone(), host.stats.clone());
        Attachment { stay, porter, stats, id, is_replaced, is_named }
    }

    /// Resolves when its holder has to drop it.
    pub async fn revoked(&self) {
        self.is_replaced.run_until_cancelled(self.stay.over()).await;
    }

    /// Tells the gateway the world's changes.
    pub fn subscribe(&self, observer: impl Fn(Feed) + Send + Sync + 'static) {
        self.stay.actor.do_send(Subscribe(ObserverId(self.id.0), Arc::new(observer)));
    }

    /// Passes it its logins' messages from rooms.
    pub fn relay_rooms(&self, relay: impl Fn(Vec<(SessionId, Raw)>) + Send + 'static) {
        if let Some(rooms) = &self.stay.rooms {
            rooms.attach(self.id, Box::new(relay));
        }
    }

    pub fn hear(&self, message: ToWorld) {
        let Stay { inbox, rooms, .. } = &*self.stay;
        match message {
            ToWorld::Session(session, SessionMessage::Account(auth_request)) => {
                self.porter.take(Session { gateway: self.id, id: session }, auth_request);
            }
            ToWorld::Session(session, request) => {
                let session = Session { gateway: self.id, id: session };
                let (lobby_input, request) = LobbyInput::split(session, request);
                if let Some((rooms, lobby_input)) = rooms.as_ref().zip(lobby_input) {
                    rooms.room_host.send_input(lobby_input);
                }
                request.into_iter().for_each(|it| inbox.deliver(WorldInput::Message(session, it)));
            }
            ToWorld::Status(status) => self.stats.hear(self.id, status),
            ToWorld::Heartbeat => {}
            // Only a cluster's gateways say the rest.
            _ if self.is_named.is_none() => {}
            ToWorld::Numbered(number, session, request) => {
                let session = Session { gateway: self.id, id: session };
                inbox
                    .deliver(WorldInput::Cluster(ClusterInput::Numbered(number, session, request)));
            }
            ToWorld::Watch(added, _) if added.is_empty() => {}
            ToWorld::Watch(added, _) => inbox.deliver(WorldInput::Zone(ZoneInput::Publish(added))),
        }
    }
}

impl Drop for Attachment {
    fn drop(&mut self) {
        self.stay.actor.do_send(Unsubscribe(ObserverId(self.id.0)));
        self.stay.inbox.deliver(WorldInput::Session(SessionInput::GatewayLost(self.id)));
        self.stats.forget(self.id);
        self.stay.rooms.iter().for_each(|rooms| rooms.detach(self.id));
    }
}
