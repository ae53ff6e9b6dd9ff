//! One run of a world's zones. A world alone has one for as long as its process lasts. One of a cluster
//! starts another each time that it joins, and keeps nothing of the last but what the store has.

use std::sync::Arc;

use actix::{Actor, Addr, Arbiter, AsyncContext};
use anyhow::anyhow;
use tokio::sync::{mpsc, oneshot, watch};
use tokio_util::sync::CancellationToken;
use zonecast_persistence::recording::{self, Recorder};
use zonecast_persistence::{NodeSession, PersistenceActor, Report, Store};
use zonecast_protocol::cluster::NodeId;
use zonecast_world::actors::{
    Durable, Halt, Inbox, Observer, ObserverId, SharedMember, Subscribe, WorldActor,
};
use zonecast_world::{SessionInput, World, WorldInput};

use super::Fixtures;
use super::attachment::Places;
use super::ending::Ending;
use super::rooms::Rooms;
use crate::cluster::Worlds;
use crate::observers;

const CANNOT_SAVE: &str = "the world has stopped because it cannot save";
const HUNG: &str =
    "the world has stopped, with everything acknowledged saved, because the game hangs";

/// Where a stay saves.
pub(super) enum Keeping {
    Alone(Arc<dyn Store>),
    Shared { session: Arc<NodeSession>, member: SharedMember, era: NodeId },
}

pub(crate) struct Stay {
    pub epoch: u64,
    /// What gateways know as the epoch.
    pub(super) era: u64,
    /// What gateways know the world by.
    pub(super) world: u64,
    /// In a cluster, all its worlds.
    pub worlds: watch::Sender<Worlds>,
    pub inbox: Inbox,
    pub(super) actor: Addr<WorldActor>,
    pub(super) rooms: Option<Rooms>,
    pub(super) places: Places,
    is_over: CancellationToken,
}

impl Stay {
    /// Starts a world ticking, and makes it the one that the host reaches.
    pub(super) fn start(
        fixtures: &Fixtures,
        realm: World,
        keeping: Keeping,
    ) -> (Arc<Stay>, Ending) {
        let Fixtures { rules, settings, arbiters, .. } = fixtures;
        let (epoch, inbox) = (realm.meta().epoch, Inbox::default());
        let world = zonecast_protocol::link::world_id(realm.meta().seed);
        let (era, member) = match &keeping {
            Keeping::Alone(_) => (epoch, None),
            Keeping::Shared { era, member, .. } => (era.0, Some(member.clone())),
        };
        let ((done, stopped), (fail, failures)) = (oneshot::channel(), mpsc::unbounded_channel());
        let recorder = settings.record_limit_bytes.map(|limit| {
            let header = zonecast_world::recording::header(rules, epoch, zonecast_process::build());
            recording::start(Recorder::new(
                zonecast_persistence::recording::dir(&fixtures.data),
                limit,
                header,
            ))
        });
        let (recorder, recorded) = recorder.unzip();
        let is_sequel = fixtures.reach.has_had_a_stay();
        let started = fixtures.observers.iter().map(|it| observers::start(it.clone(), is_sequel));
        let (mut observers, mut finishing): (Vec<_>, Vec<_>) = started.unzip();
        finishing.extend(recorded);
        let rooms = fixtures.venue.as_ref().map(|venue| venue.open(epoch, inbox.clone()));
        observers.extend([fixtures.meters.watch(inbox.clone()), fixtures.stats.clone().observer()]);
        observers.extend(rooms.as_ref().map(Rooms::observer));
        observers.extend(fixtures.services.clone().start(&realm, inbox.clone()));

        let (here, own, arbiters) = (Arbiter::current(), inbox.clone(), arbiters.clone());
        let (period, hang_limit) = (rules.rate().period(), settings.hang_limit);
        let actor = WorldActor::start_in_arbiter(&arbiters[0].clone(), move |ctx| {
            // A strong address would keep the world and its persistence actor alive through each other.
            let (world, hung) = (ctx.address().downgrade(), fail.clone());
            let (loads, receiver) = (own.clone(), member.clone());
            let report = Box::new(move |report| match (report, &receiver) {
                (Report::Durable(tick), _) => {
                    _ = world.upgrade().map(|it| it.do_send(Durable(tick)))
                }
                (Report::Loaded(record), _) => {
                    loads.deliver(WorldInput::Session(SessionInput::Loaded(Box::new(record))))
                }
                (Report::Delivered(delivery), Some(member)) => {
                    member.with(|it, _| it.receive(*delivery))
                }
                (Report::Delivered(_), None) => unreachable!("only a seat delivers"),
                (Report::Failed(error), _) => _ = fail.send(anyhow!(error).context(CANNOT_SAVE)),
            });
            let persistence = PersistenceActor::start_in_arbiter(&here, move |_| match keeping {
                Keeping::Alone(store) => PersistenceActor::new(store, report),
                Keeping::Shared { session, .. } => {
                    PersistenceActor::in_cluster(session, period, report)
                }
            });
            observers.push(Arc::new(PersistenceActor::observer(persistence)));
            // Gateways are numbered from 1 up, so these take the numbers from the top down.
            let numbered = observers.into_iter().rev().zip((0..=u64::MAX).rev());
            let world = numbered
                .fold(WorldActor::new(realm, own, arbiters, done), |world, (observer, id)| {
                    world.observed_by(ObserverId(id), observer)
                })
                .watched(hang_limit, move |hang| _ = hung.send(anyhow!("{hang}").context(HUNG)));
            let world = member.into_iter().fold(world, WorldActor::paced_by);
            recorder.into_iter().fold(world, WorldActor::recorded_by)
        });
        let ending = Ending { stopped, failures, finishing, rooms: rooms.clone() };
        let (worlds, places, is_over) = Default::default();
        let stay =
            Arc::new(Stay { epoch, era, world, worlds, inbox, actor, rooms, places, is_over });
        fixtures.reach.point_at(stay.clone());
        (stay, ending)
    }

    /// Tells the other worlds' links this one's changes.
    pub fn subscribe_for_peers(&self, observer: Observer) {
        self.actor.do_send(Subscribe(ObserverId(0), observer));
    }

    /// Drops whatever is not saved, and ends its matches and its links.
    pub(super) fn abandon(&self) {
        self.is_over.cancel();
        self.actor.do_send(Halt);
        self.rooms.iter().for_each(|rooms| rooms.room_host.close());
    }

    pub(super) fn is_over(&self) -> bool {
        self.is_over.is_cancelled()
    }

    /// Resolves once it has been abandoned.
    pub async fn over(&self) {
        self.is_over.cancelled().await;
    }
}
