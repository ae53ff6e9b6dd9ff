//! A running world: its store, its persistence actor and its zones, wired together.

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use actix::{Actor, Addr, Arbiter, AsyncContext};
use anyhow::{Context, Result, anyhow};
use tokio::sync::{oneshot, watch};
use zonecast_persistence::{
    Commit, Observe, PersistenceActor, Report, SledStore, Store, StoreError,
};
use zonecast_protocol::GatewayId;
use zonecast_protocol::changes::Feed;
use zonecast_protocol::link::{Briefing, Netcode, Request};
use zonecast_world::actors::{
    Deliver, Durable, ObserverId, Stop, Subscribe, Unsubscribe, WorldActor,
};
use zonecast_world::{Inbound, Opening, Realm, Rules};

use crate::Page;
use crate::settings::Settings;

/// Gateways take the numbers after this.
const PERSISTENCE: ObserverId = ObserverId(0);

/// The way to reach a running world.
#[derive(Clone)]
pub(crate) struct Host {
    world: Addr<WorldActor>,
    pub store: Arc<dyn Store>,
    /// The settings that can change while it runs.
    pub netcode: watch::Sender<Netcode>,
    briefing: Arc<Briefing>,
    gateways: Arc<AtomicU64>,
}

/// Tells how a world ended.
pub(crate) struct Ending {
    stopped: oneshot::Receiver<()>,
    failed: watch::Receiver<Option<StoreError>>,
}

impl Ending {
    /// Waits until the world has stopped with everything saved, or has failed.
    pub async fn wait(&mut self) -> Result<()> {
        let bug =
            || anyhow!("the world failed, as the log shows; everything acknowledged is saved");
        tokio::select! {
            biased;
            stopped = &mut self.stopped => stopped.map_err(|_| bug()),
            failure = self.failed.wait_for(Option::is_some) => Err(match failure.ok().and_then(|error| error.clone()) {
                Some(error) => anyhow!(error).context("the world has stopped because it cannot save"),
                None => bug(),
            }),
        }
    }
}

fn open(rules: Arc<Rules>, data: &Path) -> Result<(Arc<dyn Store>, Realm)> {
    let store = SledStore::open(data)?;
    let mut opening = Opening::new(rules, getrandom::u64()?);
    for entry in store.cut() {
        opening
            .add(entry?)
            .with_context(|| format!("cannot run the world in {}", data.display()))?;
    }
    Ok((Arc::new(store), opening.finish()))
}

impl Host {
    /// Opens the world in `data`, or makes one there, and starts it ticking.
    pub async fn start(
        rules: Rules,
        page: Page,
        data: &Path,
        settings: &Settings,
    ) -> Result<(Host, Ending)> {
        let rules = Arc::new(rules);
        let (store, realm) = open(rules.clone(), data)?;
        store.commit(Commit::new(realm.meta().clone())).await?;
        let briefing = Arc::new(rules.briefing(
            realm.meta().epoch,
            settings.netcode,
            Arc::new(page.with_sdk()),
        ));
        tracing::info!(data = ?data, epoch = briefing.epoch, tick = realm.meta().tick.0, "the world is open");

        // One core is left for the gateway and the disk.
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        let threads = if settings.threads == 0 { (cores - 1).max(1) } else { settings.threads };
        let arbiters: Vec<_> = (0..threads).map(|_| Arbiter::new().handle()).collect();
        let ((done, stopped), (fail, failed)) = (oneshot::channel(), watch::channel(None));
        let (here, disk) = (Arbiter::current(), store.clone());
        let world = WorldActor::start_in_arbiter(&arbiters[0].clone(), move |ctx| {
            let world = ctx.address();
            let report = Box::new(move |report| match report {
                Report::Durable(tick) => world.do_send(Durable(tick)),
                Report::Loaded(record) => world.do_send(Deliver(Inbound::Loaded(Box::new(record)))),
                Report::Failed(error) => _ = fail.send(Some(error)),
            });
            let persistence =
                PersistenceActor::start_in_arbiter(&here, |_| PersistenceActor::new(disk, report));
            let observer = Arc::new(move |feed| persistence.do_send(Observe(feed)));
            WorldActor::new(realm, arbiters, done).observed_by(PERSISTENCE, observer)
        });
        let (netcode, gateways) = (watch::channel(settings.netcode).0, Arc::default());
        Ok((Host { world, store, netcode, briefing, gateways }, Ending { stopped, failed }))
    }

    /// What a gateway needs to know before it attaches.
    pub fn briefing(&self) -> Box<Briefing> {
        Box::new(Briefing { netcode: *self.netcode.borrow(), ..(*self.briefing).clone() })
    }

    /// Makes a place for a gateway. Dropping it logs that gateway's players out.
    pub fn attachment(&self) -> Attachment {
        let id = GatewayId(self.gateways.fetch_add(1, Ordering::Relaxed) + 1);
        Attachment { world: self.world.clone(), id }
    }

    /// Tells a gateway the world's changes, for as long as its [`Attachment`] lasts.
    pub fn subscribe(&self, id: GatewayId, observer: impl Fn(Feed) + Send + Sync + 'static) {
        self.world.do_send(Subscribe(ObserverId(id.0), Arc::new(observer)));
    }

    /// Asks the world to save everything and stop. Its [`Ending`] tells when it has.
    pub fn stop(&self) {
        self.world.do_send(Stop);
    }
}

/// A gateway's place in a world.
pub(crate) struct Attachment {
    world: Addr<WorldActor>,
    pub id: GatewayId,
}

impl Attachment {
    pub fn request(&self, request: Request) {
        self.world.do_send(Deliver(Inbound::Request(self.id, request)));
    }
}

impl Drop for Attachment {
    fn drop(&mut self) {
        self.world.do_send(Unsubscribe(ObserverId(self.id.0)));
        self.world.do_send(Deliver(Inbound::GatewayLost(self.id)));
    }
}
