//! The links of a world in a cluster. It accepts gateways, other worlds and their consoles. It also dials
//! every other world, and writes its peer updates there.

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::{Context, Result, anyhow};
use prometheus_client::metrics::counter::Counter;
use tokio::net::TcpListener;
use tokio::task::JoinSet;
use zonecast_protocol::Raw;
use zonecast_protocol::cluster::ClusterNodeId;
use zonecast_protocol::link::{Caller, ToGateway};
use zonecast_world::PeerUpdate;

use crate::host::{Dispatcher, Host, WorldRun};
use crate::link::framing::Reader;
use crate::link::{Dialler, IncomingLink, Queue, accept_links};

/// Runs until the future is dropped. `answer_console` answers what [`ask_peer`] sends.
pub(crate) async fn serve_links(
    listener: TcpListener,
    host: Host,
    secret: Option<String>,
    answer_console: impl AsyncFn(Raw, &Host) -> Result<Raw> + Clone + 'static,
) {
    actix::spawn(keep_peers_linked(host.clone(), secret.clone()));
    let serve = async move |mut link: IncomingLink| {
        link.writer.write(&ToGateway::Node(ClusterNodeId(link.run.epoch)), true).await?;
        match link.reader.next().await? {
            Caller::Gateway(id) => link.serve_gateway(Some(id)).await,
            Caller::Console => {
                let answer = answer_console(link.reader.next().await?, &link.host).await?;
                link.writer.write(&answer, true).await
            }
            Caller::World(peer) => {
                let read = read_peer_updates(link.reader, &link.run.dispatcher);
                let ended = link.run.ended.run_until_cancelled(read).await;
                ended.unwrap_or(Ok(())).with_context(|| format!("node {peer}"))
            }
        }
    };
    accept_links(listener, host, secret, serve).await
}

/// Asks another world one question for this one's console.
pub(crate) async fn ask_peer(
    (node, address): (ClusterNodeId, &str),
    secret: Option<&str>,
    question: &Raw,
) -> Result<Raw> {
    let dialler = Dialler::new(address, secret);
    let (mut reader, mut writer) = dialler.connect_to_node(node, Caller::Console).await?;
    writer.write(question, true).await?;
    reader.next().await
}

async fn read_peer_updates(mut reader: Reader, dispatcher: &Dispatcher) -> Result<()> {
    // The other end is the one to say why a link has ended, since it has to make the next.
    while let Ok(message) = reader.next::<Option<Raw>>().await {
        let Some(update) = message else { continue };
        let update = PeerUpdate::decode(&update).context("its peer update cannot be read")?;
        dispatcher.dispatch(|node| node.on_peer_update(update));
    }
    Ok(())
}

async fn keep_peers_linked(host: Host, secret: Option<String>) {
    loop {
        let run = host.world.wait_for_run().await;
        let dial = dial_peers(&run, secret.as_deref(), &host.links.to_worlds);
        run.ended.run_until_cancelled(dial).await;
    }
}

/// Keeps one task for each other world that the store lists.
async fn dial_peers(run: &Arc<WorldRun>, secret: Option<&str>, sent_bytes: &Counter) {
    // Dropping a set ends its task.
    let (mut worlds, mut tasks) = (run.worlds.subscribe(), BTreeMap::<_, JoinSet<()>>::new());
    worlds.mark_changed();
    while worlds.changed().await.is_ok() {
        let mut listed: BTreeMap<_, _> = worlds.borrow_and_update().iter().cloned().collect();
        listed.remove(&ClusterNodeId(run.epoch));
        for (peer, _) in tasks.extract_if(.., |peer, _| listed.remove(peer).is_none()) {
            run.dispatcher.remove_peer(peer);
        }
        for (peer, address) in listed {
            let dialler = Dialler::new(&address, secret);
            let link = PeerLink { peer, dialler, run: run.clone(), sent_bytes: sent_bytes.clone() };
            tasks.entry(peer).or_default().spawn(link.keep_open());
        }
    }
}

/// The outgoing link to one other world.
struct PeerLink {
    peer: ClusterNodeId,
    dialler: Dialler,
    run: Arc<WorldRun>,
    sent_bytes: Counter,
}

impl PeerLink {
    async fn keep_open(mut self) {
        loop {
            let ended = self.write_updates().await;
            self.run.dispatcher.remove_peer(self.peer);
            let error = ended.err().unwrap_or_else(|| anyhow!("the link has ended"));
            self.dialler.back_off(&error).await;
        }
    }

    async fn write_updates(&mut self) -> Result<()> {
        let caller = Caller::World(ClusterNodeId(self.run.epoch));
        let (mut reader, writer) = self.dialler.connect_to_node(self.peer, caller).await?;
        tracing::info!(world = self.dialler.address, node = self.peer.0, "linked to a neighbour");
        self.dialler.note_success();
        let (queue, write) = Queue::writing_to(writer.counted_by(&self.sent_bytes), None);
        self.run.dispatcher.add_peer(self.peer, move |update| _ = queue.push(Some(update)));
        tokio::select! {
            ended = write => ended,
            () = reader.wait_for_close() => Err(anyhow!("it closed the link")),
        }
    }
}
