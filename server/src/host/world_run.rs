//! Starts the actors for one run of a world. A world that runs alone has one run, for as long as its process
//! lasts. In a cluster it starts another each time that it joins, and keeps only what the store has.

use std::sync::{Arc, Weak};

use actix::{Addr, AsyncContext, Context};
use anyhow::anyhow;
use tokio::sync::{mpsc, oneshot, watch};
use tokio_util::sync::CancellationToken;
use zonecast_persistence::recording::{self, RecordingWriter};
use zonecast_persistence::{ClusterSession, PersistenceActor, Store};
use zonecast_protocol::cluster::ClusterNodeId;
use zonecast_protocol::link::world_id;
use zonecast_world::World;
use zonecast_world::actors::{Inbox, Observer, SharedMember, WorldActor, WorldCommand};

use super::dispatcher::{Dispatcher, Wiring};
use super::resources::Resources;
use super::run_monitor::RunMonitor;
use crate::game::observers;
use crate::node::Node;
use crate::routes::RouteRunner;

const HUNG: &str =
    "the world has stopped, with everything acknowledged saved, because the game hangs";
/// The same as actix gives any actor.
const MAILBOX_CAPACITY: usize = 16;

/// A cluster's worlds, each with the address of its link port.
pub(crate) type WorldAddresses = Vec<(ClusterNodeId, String)>;

/// Where a run saves.
pub(crate) enum SaveTarget {
    Alone(Arc<dyn Store>),
    InCluster { session: Arc<ClusterSession>, member: SharedMember, era: ClusterNodeId },
}

pub(crate) struct WorldRun {
    pub epoch: u64,
    /// What gateways know as the epoch.
    pub(super) era: u64,
    /// What gateways know the world by.
    pub(super) world_id: u64,
    /// In a cluster, all its worlds.
    pub worlds: watch::Sender<WorldAddresses>,
    pub dispatcher: Arc<Dispatcher>,

    /// Cancelled once the run has been abandoned.
    pub ended: CancellationToken,
}

impl WorldRun {
    /// Starts `world` ticking. `is_rejoin` says that this process has had an earlier run.
    pub(super) fn start(
        resources: &Resources,
        world: World,
        saving: SaveTarget,
        is_rejoin: bool,
    ) -> (WorldRun, RunMonitor) {
        let Resources { rules, settings, .. } = resources;
        let (epoch, world_id) = (world.meta().epoch, world_id(world.meta().seed));
        let (era, member) = match &saving {
            SaveTarget::Alone(_) => (epoch, None),
            SaveTarget::InCluster { era, member, .. } => (era.0, Some(member.clone())),
        };
        let node = Node::new(member.is_some(), resources.rooms.is_some());
        let ((done, stopped), (fail, failures)) = (oneshot::channel(), mpsc::unbounded_channel());
        let inbox = Inbox::default();

        // The dispatcher and the actors need each other, so the actors' mailboxes are made first.
        let (world_sender, world_mailbox) = actix::dev::channel::channel(MAILBOX_CAPACITY);
        let persistence = Context::<PersistenceActor>::new();
        let save: Observer = Arc::new(PersistenceActor::observer(persistence.address()));
        let dispatcher = Arc::new_cyclic(|this: &Weak<Dispatcher>| {
            let (dispatcher, world) = (this.clone(), Addr::new(world_sender));
            let on_room_outputs = move |outputs| {
                _ = dispatcher.upgrade().map(|it| it.dispatch(|node| node.on_room_outputs(outputs)))
            };
            Dispatcher {
                wiring: Wiring::new(node),
                routes: RouteRunner::start(&resources.routes, world.clone(), inbox.clone()),
                this: this.clone(),
                world,
                inbox: inbox.clone(),
                persistence: Arc::downgrade(&save),
                authenticator: resources.authenticator.clone(),
                stats: resources.stats.clone(),
                rooms: resources.rooms.as_ref().map(|it| it.start(epoch, on_room_outputs)),
                member: member.clone(),
                failures: fail.clone(),
            }
        });

        let for_store = dispatcher.clone();
        let on_report =
            Box::new(move |report| for_store.dispatch(|node| node.on_store_report(report)));
        persistence.run(match saving {
            SaveTarget::Alone(store) => PersistenceActor::new(store, on_report),
            SaveTarget::InCluster { session, .. } => {
                PersistenceActor::in_cluster(session, rules.rate().period(), on_report)
            }
        });

        let recorder = settings.record_limit_bytes.map(|limit| {
            let header = zonecast_world::recording::header(rules, epoch, zonecast_process::build());
            recording::start(RecordingWriter::new(recording::dir(&resources.data), limit, header))
        });
        let (recorder, recorder_done) = recorder.unzip();
        let started = resources.observers.iter().map(|it| observers::start(it.clone(), is_rejoin));
        let (mut observers, mut observers_done): (Vec<_>, Vec<_>) = started.unzip();
        observers_done.extend(recorder_done);
        observers.push(resources.meters.observer(inbox.clone()));
        observers.push(resources.stats.clone().observer());
        observers.extend(resources.services.clone().start(&world, inbox.clone()));
        observers.extend(dispatcher.routes.as_ref().map(RouteRunner::observer));
        let [for_feed, for_ticks] = [(); 2].map(|()| dispatcher.clone());
        // The node is first, since players wait for what it passes on.
        observers.insert(
            0,
            Arc::new(move |feed| {
                let _keeps_persistence_alive = &save;
                for_feed.dispatch(|node| node.on_feed(feed));
            }),
        );

        let (threads, hang_limit) = (resources.zone_threads.clone(), settings.hang_limit);
        resources.zone_threads[0].spawn_fn(move || {
            let actor = WorldActor::new(world, inbox, threads, observers.into(), done)
                .before_each_tick(move || for_ticks.dispatch(Node::on_tick_start))
                .watched(hang_limit, move |hang| _ = fail.send(anyhow!("{hang}").context(HUNG)));
            let actor = member.into_iter().fold(actor, WorldActor::paced_by);
            let actor = recorder.into_iter().fold(actor, WorldActor::recorded_by);
            Context::with_receiver(world_mailbox).run(actor);
        });

        let monitor =
            RunMonitor { dispatcher: dispatcher.clone(), stopped, failures, observers_done };
        let (worlds, ended) = Default::default();
        (WorldRun { epoch, era, world_id, worlds, dispatcher, ended }, monitor)
    }

    /// Has `read` run on the world's thread, unless that stops first. It should be quick.
    pub fn query(&self, read: impl FnOnce(&World) + Send + 'static) {
        self.dispatcher.world.do_send(WorldCommand::Query(Box::new(read)));
    }

    /// Drops whatever is not saved, and ends the run's matches and links.
    pub fn abandon(&self) {
        self.ended.cancel();
        self.dispatcher.world.do_send(WorldCommand::Halt);
        self.dispatcher.rooms.iter().for_each(|rooms| rooms.host.close());
    }
}
