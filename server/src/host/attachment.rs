//! A gateway's attachment to a running world, whether it is in the same process or at the end of a link.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};

use tokio_util::sync::{CancellationToken, DropGuard};
use zonecast_protocol::changes::Feed;
use zonecast_protocol::{GatewayId, Raw, SessionId};

use super::dispatcher::{Dispatcher, GatewaySender, lock};

/// Makes the attachments of one run of a world, so that no two have the same id.
pub(crate) struct Attachments {
    dispatcher: Arc<Dispatcher>,
    run_ended: CancellationToken,
    last_id: AtomicU64,
    /// In a cluster, by gateway: the token that revokes its attachment, and the one that says it has gone.
    by_id: Mutex<BTreeMap<GatewayId, [CancellationToken; 2]>>,
}

impl Attachments {
    pub(super) fn new(dispatcher: Arc<Dispatcher>, run_ended: CancellationToken) -> Attachments {
        Attachments { dispatcher, run_ended, last_id: 0.into(), by_id: Mutex::default() }
    }

    /// For a world that runs alone, which numbers its gateways itself.
    pub fn add(&self) -> Attachment {
        let id = GatewayId(self.last_id.fetch_add(1, Ordering::Relaxed) + 1);
        let (dispatcher, revoked) = (self.dispatcher.clone(), self.run_ended.child_token());
        Attachment { id, dispatcher, revoked, _gone: None }
    }

    /// For a cluster, where a gateway brings its id. This waits for that gateway's previous attachment to
    /// go, since its old link may still look open.
    pub async fn replace(&self, id: GatewayId) -> Attachment {
        let (revoked, gone) = (self.run_ended.child_token(), CancellationToken::new());
        let _gone = Some(gone.clone().drop_guard());
        let previous = {
            let mut by_id = lock(&self.by_id);
            by_id.retain(|_, [_, gone]| !gone.is_cancelled());
            by_id.insert(id, [revoked.clone(), gone])
        };
        if let Some([revoked, gone]) = previous {
            revoked.cancel();
            gone.cancelled().await;
        }
        Attachment { id, dispatcher: self.dispatcher.clone(), revoked, _gone }
    }
}

/// Dropping it logs that gateway's players out.
pub(crate) struct Attachment {
    pub id: GatewayId,
    pub dispatcher: Arc<Dispatcher>,
    /// Cancelled when its holder has to drop it.
    pub revoked: CancellationToken,
    _gone: Option<DropGuard>,
}

impl Attachment {
    /// Starts passing the gateway the world's feed and the rooms' messages.
    pub fn start(
        &self,
        send_feed: impl Fn(Feed) + Send + Sync + 'static,
        send_room_messages: impl Fn(Vec<(SessionId, Raw)>) + Send + 'static,
    ) {
        let sender =
            GatewaySender { feed: Arc::new(send_feed), rooms: Box::new(send_room_messages) };
        lock(&self.dispatcher.gateways).insert(self.id, sender);
        self.dispatcher.node.on_gateway_attached(self.id, self.dispatcher.emit());
    }
}

impl Drop for Attachment {
    fn drop(&mut self) {
        self.dispatcher.node.on_gateway_lost(self.id, self.dispatcher.emit());
    }
}
