//! Runs a world in real time. Its zones, persistence and rooms are actors, and the [`Dispatcher`] carries
//! messages between them as the [`Node`](crate::node::Node) directs.
//!
//! [`Resources`] last as long as the process. A [`WorldRun`] lasts until the world stops or loses its place
//! in a cluster. The [`Host`] is how links and the admin listener reach the current one.

mod dispatcher;
mod live_settings;
mod resources;
mod rooms;
mod run_monitor;
mod stats;
mod world_handle;
mod world_run;

use std::sync::Arc;

use anyhow::Result;
use tokio::task::JoinHandle;
use tokio_util::sync::CancellationToken;
use zonecast_persistence::{PostgresStore, Store};
use zonecast_protocol::link::WorldInfo;

pub(crate) use self::dispatcher::Dispatcher;
pub(crate) use self::live_settings::LiveSettings;
pub(crate) use self::resources::Resources;
pub(crate) use self::run_monitor::RunMonitor;
use self::stats::HostStats;
pub(crate) use self::world_handle::WorldHandle;
pub(crate) use self::world_run::{SaveTarget, WorldAddresses, WorldRun};
use crate::metrics::LinkMeters;
use crate::storage::{Backups, expiry, open};

/// Resolves once the world has stopped with everything saved, or has failed.
pub(crate) type WorldTask = JoinHandle<Result<()>>;

/// What a world needs to join a cluster.
#[derive(Clone)]
pub(crate) struct ClusterConfig {
    pub store: PostgresStore,
    /// The secret of its links.
    pub secret: Option<String>,
    /// Where the others reach its link port.
    pub address: String,
}

/// A running world, as links and the admin listener see it.
#[derive(Clone)]
pub(crate) struct Host {
    pub world: WorldHandle,
    pub stats: HostStats,
    pub backups: Backups,
    pub store: Arc<dyn Store>,
    /// `None` if the world runs alone.
    pub cluster: Option<ClusterConfig>,
    pub live_settings: LiveSettings,
    /// As it was at the start, and with no epoch.
    pub info: Arc<WorldInfo>,
    pub links: LinkMeters,
    /// Cancelling it has the world save everything and stop. In a cluster it first gives its zones away.
    pub stopping: CancellationToken,
}

impl Host {
    /// Opens the world in the data directory, or makes one there, and starts it ticking. `on_new_world` is
    /// called if it made one.
    pub async fn start_alone(
        resources: Resources,
        on_new_world: impl FnOnce(),
    ) -> Result<(Host, WorldTask)> {
        let Resources { rules, settings, data, backups, .. } = &resources;
        let opened = open::open_world(rules, settings, data, backups, on_new_world);
        let (store, world) = opened.await.map_err(|error| backups.add_recovery_advice(error))?;
        backups.check_writable()?;
        let (epoch, tick) = (world.meta().epoch, world.meta().tick.0);
        tracing::info!(data = &*data.to_string_lossy(), epoch, tick, "the world is open");

        let handle = WorldHandle::default();
        let (_, mut monitor) =
            handle.start_run(&resources, world, SaveTarget::Alone(store.clone()));
        let host = Host::new(&resources, handle, store.clone(), None)?;
        let task = actix::spawn(async move {
            let ended = monitor.run_until(resources.stopping.cancelled()).await;
            ended.map_err(|error| resources.backups.add_recovery_advice(error))?;
            let checkpoint = tokio::task::spawn_blocking(move || store.finish_checkpoint());
            _ = tokio::join!(monitor.wait_for_observers(), resources.finish(), checkpoint);
            Ok(())
        });
        Ok((host, task))
    }

    /// Also starts the scheduled snapshots and the expiry of recordings, so the caller must hold the data
    /// directory's lock.
    pub fn new(
        resources: &Resources,
        world: WorldHandle,
        store: Arc<dyn Store>,
        cluster: Option<ClusterConfig>,
    ) -> Result<Host> {
        let Resources { settings, data, backups, .. } = resources;
        let handle = world.clone();
        let has_global_shard =
            async move || handle.read(|it| it.has_global_shard()).await.unwrap_or(false);
        backups.clone().start_schedule(store.clone(), has_global_shard)?;
        expiry::start(data, settings);
        Ok(Host {
            world,
            stats: resources.stats.clone(),
            backups: backups.clone(),
            store,
            cluster,
            live_settings: resources.live_settings.clone(),
            info: resources.info.clone(),
            links: resources.links.clone(),
            stopping: resources.stopping.clone(),
        })
    }

    /// What a gateway needs to know before it attaches.
    pub fn world_info(&self, run: &WorldRun) -> Box<WorldInfo> {
        let (epoch, netcode) = (run.era, self.live_settings.get());
        Box::new(WorldInfo { epoch, world: run.world_id, netcode, ..(*self.info).clone() })
    }
}
