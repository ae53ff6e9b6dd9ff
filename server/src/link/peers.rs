//! The links between the worlds of a cluster. Each calls every other, and writes its peer updates to it.
//! What is made while a link is down is dropped, since the first peer update on the next has it all.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use anyhow::{Context, Result, anyhow};
use futures_util::StreamExt;
use prometheus_client::metrics::counter::Counter;
use tokio::task::JoinSet;
use tokio::time::timeout;
use zonecast_protocol::Raw;
use zonecast_protocol::changes::Feed;
use zonecast_protocol::cluster::NodeId;
use zonecast_protocol::link::Caller;
use zonecast_world::{ClusterInput, PeerUpdate, WorldInput};

use super::dialling::Dialler;
use super::queue::Queue;
use super::{HEARTBEAT, Reader};
use crate::host::{Host, Stay};

/// Where the peer updates for one world go, while there is a link to it.
type Outlet = Arc<Mutex<Option<Queue<Raw>>>>;

const UNPOISONED: &str = "nothing panics while holding it";

/// Keeps each of a host's stays linked to the other worlds.
pub(super) async fn keep_in_touch(host: Host, secret: Option<String>) {
    loop {
        let stay = host.world.next_stay().await;
        tokio::select! {
            () = stay.over() => {}
            () = call_all(&stay, secret.as_deref(), &host.links.to_worlds) => {}
        }
    }
}

async fn call_all(stay: &Arc<Stay>, secret: Option<&str>, sent: &Counter) {
    let outlets = Arc::new(Mutex::new(BTreeMap::<NodeId, Outlet>::new()));
    let own = outlets.clone();
    stay.subscribe_for_peers(Arc::new(move |feed| {
        let Feed::End(end) = feed else { return };
        let outlets = own.lock().expect(UNPOISONED);
        for (node, peer_update) in end.cluster_changes.iter().flat_map(|it| &it.peer_updates) {
            let outlet = outlets.get(node).map(|outlet| outlet.lock().expect(UNPOISONED));
            outlet
                .iter()
                .flat_map(|it| it.as_ref())
                .for_each(|it| _ = it.push(peer_update.clone()));
        }
    }));
    // Dropping a set ends its task.
    let (mut worlds, mut lines) = (stay.worlds.subscribe(), BTreeMap::<_, JoinSet<()>>::new());
    worlds.mark_changed();
    while worlds.changed().await.is_ok() {
        let mut listed: BTreeMap<_, _> = worlds.borrow_and_update().iter().cloned().collect();
        listed.remove(&NodeId(stay.epoch));
        let mut outlets = outlets.lock().expect(UNPOISONED);
        outlets.retain(|node, _| listed.contains_key(node));
        lines.retain(|node, _| listed.remove(node).is_some());
        for (node, address) in listed {
            let (outlet, dialler) =
                (outlets.entry(node).or_default().clone(), Dialler::new(&address, secret));
            let line = Line { node, dialler, outlet, stay: stay.clone(), sent: sent.clone() };
            lines.entry(node).or_default().spawn(line.keep_open());
        }
    }
}

/// The way to one other world.
struct Line {
    node: NodeId,
    dialler: Dialler,
    outlet: Outlet,
    stay: Arc<Stay>,
    sent: Counter,
}

impl Line {
    async fn keep_open(mut self) {
        loop {
            let ended = self.relay().await;
            *self.outlet.lock().expect(UNPOISONED) = None;
            let error = ended.err().unwrap_or_else(|| anyhow!("the link has ended"));
            self.dialler.back_off(&error).await;
        }
    }

    async fn relay(&mut self) -> Result<()> {
        let caller = Caller::World(NodeId(self.stay.epoch));
        let (mut reader, writer) = self.dialler.call(self.node, caller).await?;
        tracing::info!(world = self.dialler.address, node = self.node.0, "linked to a neighbour");
        self.dialler.note_success();
        let ((queue, mut peer_updates, overflow), mut writer) =
            (Queue::new(), writer.counted_by(&self.sent));
        *self.outlet.lock().expect(UNPOISONED) = Some(queue);
        self.stay.inbox.deliver(WorldInput::Cluster(ClusterInput::PeerLinked(self.node)));
        let write = async {
            loop {
                let peer_update = timeout(HEARTBEAT, peer_updates.recv()).await.unwrap_or_default();
                writer.write(&peer_update, peer_updates.is_empty()).await?;
            }
        };
        tokio::select! {
            ended = write => ended,
            ended = overflow => ended,
            _ = reader.0.next() => Err(anyhow!("it closed the link")),
        }
    }
}

/// Asks another world something for this one's console.
pub(crate) async fn refer(
    (node, address): (NodeId, &str),
    secret: Option<&str>,
    request: &Raw,
) -> Result<Raw> {
    let (mut reader, mut writer) =
        Dialler::new(address, secret).call(node, Caller::Console).await?;
    writer.write(request, true).await?;
    reader.next().await
}

/// Gives a stay what another world sends it.
pub(super) async fn listen(mut reader: Reader, stay: &Stay) -> Result<()> {
    let read = async {
        loop {
            // The other end is the one to say why a link has ended, since it has to make the next.
            let Ok(peer_update) = reader.next::<Option<Raw>>().await else { return Ok(()) };
            let Some(bytes) = peer_update else { continue };
            let peer_update = PeerUpdate::decode(&bytes).context("its dispatch cannot be read")?;
            stay.inbox.deliver(WorldInput::Cluster(ClusterInput::PeerUpdate(peer_update)));
        }
    };
    tokio::select! {
        ended = read => ended,
        () = stay.over() => Ok(()),
    }
}
