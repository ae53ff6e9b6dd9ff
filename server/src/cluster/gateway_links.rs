//! A gateway's ends of its links to the worlds of a cluster. Each link has a task that keeps trying, and
//! one task runs the [`ClusterRouter`] between them and the workers.

use std::collections::BTreeMap;
use std::future::pending;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use anyhow::{Error, Result, anyhow, bail};
use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use tokio::sync::{mpsc, watch};
use tokio::task::{AbortHandle, JoinSet};
use tokio::time::{MissedTickBehavior, interval, timeout};
use zonecast_gateway::net::FromWorld;
use zonecast_gateway::{ClusterRouter, RouterOutput};
use zonecast_protocol::GatewayId;
use zonecast_protocol::cluster::ClusterNodeId;
use zonecast_protocol::link::{Caller, ToGateway, ToWorld, WorldInfo};

use crate::host::WorldAddresses;
use crate::link::handshake::LinkRefused;
use crate::link::{Dialler, Queue};

/// A world writes on every tick. One that is paused or cut off has to be given up before its zones are
/// playing elsewhere, or its players would miss that.
const SILENCE_TIMEOUT: Duration = Duration::from_millis(2_500);
/// How closely the cluster router keeps to the time that it waits for a late world.
const POLL_INTERVAL: Duration = Duration::from_millis(2);
/// The most reports that wait for the cluster router. Past it, links are not read.
const MAX_REPORTS: usize = 1024;

/// What a link's task reports to the router's.
enum LinkEvent {
    /// The link is open for as long as this queue is kept.
    Linked(Arc<WorldInfo>, Queue<ToWorld>),
    Received(ToGateway<'static>),
    Lost,
    Refused(Error),
}

/// Keeps a gateway linked to each of `worlds`, at its link address. It gives up only if its settings are
/// wrong from the start: later, it has players who are better off waiting.
pub(super) async fn keep_linked(
    mut worlds: watch::Receiver<WorldAddresses>,
    secret: Option<&str>,
    send_to_gateway: impl Fn(FromWorld),
) -> Error {
    let id = match getrandom::u64() {
        // JavaScript can hold these exactly.
        Ok(random) => GatewayId(1 + (random >> 11)),
        Err(error) => return anyhow!("the operating system supplies no random bytes: {error}"),
    };
    let (reporter, mut reports) = mpsc::channel(MAX_REPORTS);
    let (mut tasks, mut dialled) = (JoinSet::new(), BTreeMap::<_, (String, AbortHandle)>::new());
    let (mut queues, started, mut has_served) = (RouterQueues::default(), Instant::now(), false);
    let mut polls = interval(POLL_INTERVAL);
    polls.set_missed_tick_behavior(MissedTickBehavior::Delay);
    worlds.mark_changed();
    loop {
        tokio::select! {
            Ok(()) = worlds.changed() => {
                let listed: BTreeMap<_, _> = worlds.borrow_and_update().iter().cloned().collect();
                for (node, (_, task)) in dialled.extract_if(.., |node, it| listed.get(node) != Some(&it.0)) {
                    task.abort();
                    queues.unlink(node, started.elapsed());
                }
                for (node, address) in listed {
                    dialled.entry(node).or_insert_with(|| {
                        let (dialler, reporter) = (Dialler::new(&address, secret), reporter.clone());
                        let link = WorldLink { id, node, dialler, reporter };
                        (address, tasks.spawn(link.keep_open()))
                    });
                }
            }
            Some((node, report)) = reports.recv() => match report {
                _ if !dialled.contains_key(&node) => {}
                LinkEvent::Linked(world_info, queue) => {
                    has_served = true;
                    queues.link(node, world_info, queue, started.elapsed());
                }
                LinkEvent::Received(message) => queues.router.receive_from_world(node, message, started.elapsed()),
                LinkEvent::Lost => queues.unlink(node, started.elapsed()),
                LinkEvent::Refused(error) if !has_served => return error,
                LinkEvent::Refused(_) => {}
            },
            request = queues.next_request() => match request {
                Ok(request) => queues.router.receive_from_worker(request, started.elapsed()),
                Err(error) => {
                    tracing::warn!("the cluster router is making its links afresh: {error:#}");
                    dialled.keys().for_each(|&node| queues.unlink(node, started.elapsed()));
                }
            },
            Some(ended) = tasks.join_next() => {
                if let Err(Ok(panic)) = ended.map_err(|error| error.try_into_panic()) {
                    std::panic::resume_unwind(panic);
                }
            }
            _ = polls.tick() => queues.router.check_timeouts(started.elapsed()),
        }
        queues.flush(&send_to_gateway);
    }
}

/// The cluster router, with the queues on either side of it.
#[derive(Default)]
struct RouterQueues {
    router: ClusterRouter,
    /// Each with whether it was congested when last used.
    links: BTreeMap<ClusterNodeId, (Queue<ToWorld>, bool)>,
    /// Whether any of them is.
    is_congested: Arc<AtomicBool>,
    /// The workers' requests, and their overflow. Each attachment has its own, so that nothing that was
    /// asked of the last reaches the next.
    requests: Option<(mpsc::Receiver<ToWorld>, BoxFuture<'static, Result<()>>)>,
}

impl RouterQueues {
    fn link(
        &mut self,
        node: ClusterNodeId,
        world_info: Arc<WorldInfo>,
        queue: Queue<ToWorld>,
        now: Duration,
    ) {
        self.links.insert(node, (queue, false));
        self.router.link(node, world_info, now);
        self.close_unused();
    }

    fn unlink(&mut self, node: ClusterNodeId, now: Duration) {
        self.router.unlink(node, now);
        self.close_unused();
    }

    fn close_unused(&mut self) {
        self.links.retain(|&node, _| self.router.is_linked(node));
    }

    async fn next_request(&mut self) -> Result<ToWorld> {
        let Some((requests, overflow)) = &mut self.requests else { return pending().await };
        tokio::select! {
            Some(request) = requests.recv() => Ok(request),
            Err(error) = overflow => Err(error),
        }
    }

    fn flush(&mut self, send_to_gateway: impl Fn(FromWorld)) {
        for output in self.router.outputs() {
            send_to_gateway(match output {
                RouterOutput::ToWorld(node, message) => {
                    if let Some((queue, is_congested)) = self.links.get_mut(&node) {
                        *is_congested = queue.push(message);
                    }
                    continue;
                }
                RouterOutput::Attached(world_info) => {
                    let (queue, requests, overflow) = Queue::new();
                    self.requests = Some((requests, overflow.boxed()));
                    let is_congested = self.is_congested.clone();
                    let uplink = move |request| queue.push(request) || is_congested.load(Relaxed);
                    FromWorld::Attached(world_info, Arc::new(uplink))
                }
                RouterOutput::Detached => {
                    self.requests = None;
                    FromWorld::Detached
                }
                RouterOutput::Netcode(netcode) => FromWorld::Netcode(netcode),
                RouterOutput::WorldUpdate(update) => FromWorld::WorldUpdate(update),
                RouterOutput::Rooms(messages) => FromWorld::Rooms(messages),
                RouterOutput::Http(number, response) => FromWorld::Http(number, response),
                RouterOutput::Restart(session) => FromWorld::Restart(session),
            });
        }
        self.is_congested.store(self.links.values().any(|link| link.1), Relaxed);
    }
}

/// The link to one world.
struct WorldLink {
    id: GatewayId,
    node: ClusterNodeId,
    dialler: Dialler,
    reporter: mpsc::Sender<(ClusterNodeId, LinkEvent)>,
}

impl WorldLink {
    async fn keep_open(mut self) {
        loop {
            let ended = self.relay().await;
            let error = ended.err().unwrap_or_else(|| anyhow!("the link has ended"));
            self.report(match error.is::<LinkRefused>() {
                true => LinkEvent::Refused(anyhow!(
                    "cannot link to the world at {}: {error:#}",
                    self.dialler.address
                )),
                false => LinkEvent::Lost,
            })
            .await;
            self.dialler.back_off(&error).await;
        }
    }

    async fn report(&self, report: LinkEvent) {
        // The receiver goes only as this task is aborted.
        _ = self.reporter.send((self.node, report)).await;
    }

    async fn relay(&mut self) -> Result<()> {
        let (mut reader, writer) =
            self.dialler.connect_to_node(self.node, Caller::Gateway(self.id)).await?;
        let ToGateway::WorldInfo(world_info) = reader.next().await? else {
            bail!("it sent no world info")
        };
        tracing::info!(world = self.dialler.address, node = self.node.0, "linked to a world");
        self.dialler.note_success();
        let (queue, write) = Queue::writing_to(writer, ToWorld::Heartbeat);
        self.report(LinkEvent::Linked(world_info.into(), queue)).await;
        let read = async {
            loop {
                let message = timeout(SILENCE_TIMEOUT, reader.next()).await;
                let message =
                    message.map_err(|_| anyhow!("it was silent for {SILENCE_TIMEOUT:?}"))??;
                self.report(LinkEvent::Received(message)).await;
            }
        };
        tokio::select! {
            ended = write => ended,
            ended = read => ended,
        }
    }
}

#[cfg(test)]
mod tests {
    use tokio::net::TcpListener;
    use zonecast_protocol::cluster::WorldRoles;
    use zonecast_protocol::link::WorkerStatus;

    use super::*;
    use crate::link::framing::{Reader, Writer};
    use crate::link::handshake;

    const NODE: ClusterNodeId = ClusterNodeId(7);

    /// Takes a gateway's call as a world with the global shard does.
    async fn answer(listener: &TcpListener) -> (Caller, Reader, Writer) {
        let stream = listener.accept().await.unwrap().0;
        let (mut reader, mut writer) = handshake::accept(stream, None).await.unwrap();
        writer.write(&ToGateway::Node(NODE), true).await.unwrap();
        let caller = reader.next().await.unwrap();
        let (game, rate, kinds, maps, netcode, files) = Default::default();
        let (epoch, oldest_client, has_rooms) = Default::default();
        let world_info = WorldInfo {
            epoch,
            world: 1,
            routes: Vec::new(),
            game,
            oldest_client,
            has_rooms,
            is_cluster: false,
            rate,
            kinds,
            maps,
            netcode,
            files,
            abilities: Vec::new(),
        };
        for message in [
            ToGateway::WorldInfo(world_info.into()),
            ToGateway::WorldRoles(WorldRoles { global_shard: true, rooms: false }),
            ToGateway::Netcode(netcode),
        ] {
            writer.write(&message, true).await.unwrap();
        }
        (caller, reader, writer)
    }

    async fn listen() -> (TcpListener, watch::Sender<Vec<(ClusterNodeId, String)>>) {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let worlds = watch::channel(vec![(NODE, listener.local_addr().unwrap().to_string())]).0;
        (listener, worlds)
    }

    #[tokio::test]
    async fn a_silent_world_is_called_again_under_the_same_id_and_an_unlisted_one_is_dropped() {
        let ((listener, worlds), (sender, mut received)) = (listen().await, mpsc::channel(16));
        let script = async {
            let (caller, mut reader, _writer) = answer(&listener).await;
            assert!(matches!(caller, Caller::Gateway(GatewayId(1..))));
            let Some(FromWorld::Attached(_, uplink)) = received.recv().await else { panic!() };
            assert!(matches!(received.recv().await, Some(FromWorld::Netcode(_))));
            let status = ToWorld::Status(WorkerStatus::default());
            uplink(status.clone());
            assert_eq!(reader.next::<ToWorld>().await.unwrap(), status);

            assert!(matches!(received.recv().await, Some(FromWorld::Detached)));
            let (again, mut reader, _writer) = answer(&listener).await;
            assert_eq!(again, caller);
            assert!(matches!(received.recv().await, Some(FromWorld::Attached(..))));
            assert!(matches!(received.recv().await, Some(FromWorld::Netcode(_))));

            worlds.send_replace(Vec::new());
            assert!(matches!(
                timeout(SILENCE_TIMEOUT / 2, received.recv()).await,
                Ok(Some(FromWorld::Detached))
            ));
            assert!(reader.next::<ToWorld>().await.is_err());
        };
        tokio::select! {
            error = keep_linked(worlds.subscribe(), None, |it| assert!(sender.try_send(it).is_ok())) => panic!("{error:#}"),
            ended = timeout(4 * SILENCE_TIMEOUT, script) => ended.unwrap(),
        }
    }

    #[tokio::test]
    async fn a_gateway_with_the_wrong_secret_gives_up_and_says_why() {
        let (listener, worlds) = listen().await;
        let refuse = async { handshake::accept(listener.accept().await?.0, Some("right")).await };
        let gateway =
            timeout(4 * SILENCE_TIMEOUT, keep_linked(worlds.subscribe(), Some("wrong"), |_| {}));
        let (_, error) = tokio::join!(refuse, gateway);
        assert!(error.unwrap().to_string().contains("the same `link.secret`"));
    }
}
