//! A running world: its store, its persistence actor, its flight recorder and its zones, wired together.

mod backups;
mod ending;
mod jwt;
mod observers;
mod opening;
mod porter;
mod pulse;
mod reach;
mod rooms;
mod services;
#[cfg(test)]
mod tests;

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use actix::{Actor, Arbiter, AsyncContext};
use anyhow::{Result, anyhow};
use prometheus_client::registry::Registry;
use tokio::sync::{mpsc, oneshot, watch};
use zonecast_persistence::matches::Archive;
use zonecast_persistence::recording::{self, Recorder};
use zonecast_persistence::{PersistenceActor, Report, Store};
use zonecast_protocol::changes::Feed;
use zonecast_protocol::link::{Action, Briefing, Netcode, Request, ToWorld};
use zonecast_protocol::{GatewayId, Raw, Session, SessionId};
use zonecast_rooms::Errand;
use zonecast_world::actors::{
    Durable, Inbox, ObserverId, Stop, Subscribe, Unsubscribe, WorldActor,
};
use zonecast_world::{Inbound, Rules};

pub(crate) use self::backups::Backups;
pub(crate) use self::ending::Ending;
pub(crate) use self::jwt::JwtSettings;
pub use self::observers::{EmittedEvent, Observed, SavedEntity};
pub(crate) use self::observers::{Observer, observed};
use self::porter::Porter;
pub(crate) use self::porter::hash_password;
use self::pulse::Pulse;
use self::reach::Reach;
use self::rooms::Rooms;
pub(crate) use self::rooms::build_name;
pub(crate) use self::services::Services;
use crate::settings::Settings;
use crate::{Game, metrics, process, replay};

const CANNOT_SAVE: &str = "the world has stopped because it cannot save";
const HUNG: &str =
    "the world has stopped, with everything acknowledged saved, because the game hangs";

/// The way to reach a running world.
#[derive(Clone)]
pub(crate) struct Host {
    pub world: Reach,
    pub pulse: Pulse,
    pub backups: Backups,
    porter: Porter,
    rooms: Option<Rooms>,
    pub store: Arc<dyn Store>,
    /// The settings that can change while it runs.
    pub netcode: watch::Sender<Netcode>,
    /// As it was at the start.
    pub briefed: Arc<Briefing>,
    gateways: Arc<AtomicU64>,
}

impl Host {
    /// Opens the world in `data`, or makes one there, and starts it ticking.
    pub async fn start(
        rules: Rules,
        game: Game,
        data: &Path,
        settings: &Settings,
        registry: &mut Registry,
    ) -> Result<(Host, Ending)> {
        let (rules, jwt) = (Arc::new(rules), settings.jwt.verifier()?);
        let backups = Backups::new(data, settings);
        let opened = opening::open(rules.clone(), settings.admissions, data, &backups).await;
        let (store, realm) = opened.map_err(|error| backups.explain(error))?;
        backups.clone().schedule(store.clone())?;
        let files = Arc::new(game.page.with_sdk());
        let briefing = rules.briefing(realm.meta().epoch, settings.netcode, files);
        let briefing = Briefing { oldest_client: game.oldest_client, ..briefing };
        tracing::info!(
            data = &*data.to_string_lossy(),
            epoch = briefing.epoch,
            tick = realm.meta().tick.0,
            "the world is open"
        );

        let arbiters: Vec<_> = (0..settings.threads()).map(|_| Arbiter::new().handle()).collect();
        let ((done, stopped), (fail, failures)) = (oneshot::channel(), mpsc::unbounded_channel());
        let recorder = settings.record_limit_bytes.map(|limit| {
            let header =
                zonecast_world::recording::header(&rules, briefing.epoch, process::build());
            recording::start(Recorder::new(replay::dir(data), limit, header))
        });
        let ((recorder, recorded), hang_limit) = (recorder.unzip(), settings.hang_limit);
        let (observers, mut finishing): (Vec<_>, Vec<_>) =
            game.observers.into_iter().map(observers::start).unzip();
        finishing.extend(recorded);
        let services = game.services;
        let (here, disk, inbox) = (Arbiter::current(), store.clone(), Inbox::default());
        let [own, loads, answers] = [(); 3].map(|()| inbox.clone());
        let meters = metrics::watch_world(registry, inbox.clone());
        let rooms = briefing.has_rooms.then(|| {
            let start = |limit| Archive::start(replay::matches_dir(data), limit);
            let (archive, archived) = settings.matches_limit_bytes.map(start).unzip();
            finishing.extend(archived);
            Rooms::start((game.name, briefing.epoch, game.rooms), inbox.clone(), archive, registry)
        });
        let (pulse, bookings) = (Pulse::default(), rooms.as_ref().map(Rooms::observer));
        let sampler = pulse.clone().observer();
        let actor = WorldActor::start_in_arbiter(&arbiters[0].clone(), move |ctx| {
            let (world, hung) = (ctx.address(), fail.clone());
            let report = Box::new(move |report| match report {
                Report::Durable(tick) => world.do_send(Durable(tick)),
                Report::Loaded(record) => loads.deliver(Inbound::Loaded(Box::new(record))),
                Report::Failed(error) => _ = fail.send(anyhow!(error).context(CANNOT_SAVE)),
            });
            let persistence =
                PersistenceActor::start_in_arbiter(&here, |_| PersistenceActor::new(disk, report));
            let saver = Arc::new(PersistenceActor::observer(persistence));
            let services = services.start(&realm, move |answer| answers.deliver(answer));
            // Gateways are numbered from 1 up, so these take the numbers from the top down.
            let observers = [saver as _, meters, sampler]
                .into_iter()
                .chain(services)
                .chain(bookings)
                .chain(observers)
                .zip((0..=u64::MAX).rev());
            let world = observers
                .fold(WorldActor::new(realm, own, arbiters, done), |world, (observer, id)| {
                    world.observed_by(ObserverId(id), observer)
                })
                .watched(hang_limit, move |hang| _ = hung.send(anyhow!("{hang}").context(HUNG)));
            recorder.into_iter().fold(world, WorldActor::recorded_by)
        });
        let (netcode, gateways) = (watch::channel(settings.netcode).0, Arc::default());
        let (world, briefed) = (Reach { actor, inbox }, Arc::new(briefing));
        let porter = Porter::start(world.clone(), jwt, settings.admissions.registration);
        let ending =
            Ending { stopped, failures, finishing, backups: backups.clone(), rooms: rooms.clone() };
        Ok((
            Host { world, pulse, backups, porter, rooms, store, netcode, briefed, gateways },
            ending,
        ))
    }

    /// What a gateway needs to know before it attaches.
    pub fn briefing(&self) -> Box<Briefing> {
        Box::new(Briefing { netcode: *self.netcode.borrow(), ..(*self.briefed).clone() })
    }

    /// Makes a place for a gateway. Dropping it logs that gateway's players out.
    pub fn attachment(&self) -> Attachment {
        let id = GatewayId(self.gateways.fetch_add(1, Ordering::Relaxed) + 1);
        Attachment {
            world: self.world.clone(),
            porter: self.porter.clone(),
            rooms: self.rooms.clone(),
            pulse: self.pulse.clone(),
            id,
        }
    }

    /// Tells a gateway the world's changes, for as long as its [`Attachment`] lasts.
    pub fn subscribe(&self, id: GatewayId, observer: impl Fn(Feed) + Send + Sync + 'static) {
        self.world.actor.do_send(Subscribe(ObserverId(id.0), Arc::new(observer)));
    }

    /// Passes a gateway its logins' messages from rooms, for as long as its [`Attachment`] lasts.
    pub fn relay_rooms(
        &self,
        id: GatewayId,
        relay: impl Fn(Vec<(SessionId, Raw)>) + Send + 'static,
    ) {
        if let Some(rooms) = &self.rooms {
            rooms.attach(id, Box::new(relay));
        }
    }

    /// Asks the world to save everything and stop. Its [`Ending`] tells when it has.
    pub fn stop(&self) {
        self.world.actor.do_send(Stop);
    }
}

/// A gateway's place in a world.
pub(crate) struct Attachment {
    world: Reach,
    porter: Porter,
    rooms: Option<Rooms>,
    pulse: Pulse,
    pub id: GatewayId,
}

impl Attachment {
    pub fn hear(&self, message: ToWorld) {
        match message {
            ToWorld::Request(Request { session, action: Action::Account(petition) }) => {
                self.porter.take(Session { gateway: self.id, id: session }, petition);
            }
            ToWorld::Request(request) => {
                let (errand, request) = Errand::split(self.id, request);
                if let Some((rooms, errand)) = self.rooms.as_ref().zip(errand) {
                    rooms.hall.tell(errand);
                }
                request
                    .into_iter()
                    .for_each(|it| self.world.inbox.deliver(Inbound::Request(self.id, it)));
            }
            ToWorld::Status(status) => self.pulse.hear(self.id, status),
            ToWorld::Heartbeat | ToWorld::Numbered(..) | ToWorld::Watch(..) => {}
        }
    }
}

impl Drop for Attachment {
    fn drop(&mut self) {
        self.world.actor.do_send(Unsubscribe(ObserverId(self.id.0)));
        self.world.inbox.deliver(Inbound::GatewayLost(self.id));
        self.pulse.forget(self.id);
        self.rooms.iter().for_each(|rooms| rooms.detach(self.id));
    }
}
