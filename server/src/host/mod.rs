//! A running world: its store, its persistence actor, its flight recorder and its zones, wired together.

mod attachment;
mod backups;
mod ending;
mod expiry;
mod fixtures;
mod jwt;
mod member;
mod member_dir;

mod opening;
mod porter;
mod reach;
mod rooms;
mod stats;

mod stay;
#[cfg(test)]
mod tests;

use std::path::Path;
use std::sync::Arc;

use anyhow::Result;
use prometheus_client::registry::Registry;
use tokio::sync::watch;
use tokio::task::JoinHandle;
use tokio_util::sync::CancellationToken;
use zonecast_persistence::Store;
use zonecast_protocol::link::{Netcode, WorldInfo};
use zonecast_world::Rules;

pub(crate) use self::attachment::Attachment;
pub(crate) use self::backups::Backups;
use self::fixtures::Fixtures;
pub(crate) use self::jwt::JwtSettings;
pub(crate) use self::member::ClusterConfig;
use self::member::Joiner;

use self::porter::Porter;
pub(crate) use self::porter::hash_password;
use self::reach::WorldHandle;
use self::stats::Stats;

use self::stay::Keeping;
pub(crate) use self::stay::Stay;
use crate::definition::GameDefinition;
use crate::metrics::LinkMeters;
use crate::settings::Settings;

/// Resolves once the world has stopped with everything saved, or has failed.
pub(crate) type Running = JoinHandle<Result<()>>;

/// The way to reach a running world.
#[derive(Clone)]
pub(crate) struct Host {
    pub world: WorldHandle,
    pub stats: Stats,
    pub backups: Backups,
    porter: Porter,
    pub store: Arc<dyn Store>,
    /// `None` if it runs alone.
    pub cluster: Option<ClusterConfig>,
    /// The settings that can change while it runs.
    pub netcode: watch::Sender<Netcode>,
    /// As it was at the start, and with no epoch.
    pub info: Arc<WorldInfo>,
    pub links: LinkMeters,
    stopping: CancellationToken,
}

impl Host {
    /// Opens the world in `data`, or makes one there, and starts it ticking. With an enlistment, it
    /// joins a cluster, and `data` holds only this process's files.
    pub async fn start(
        rules: Rules,
        mut game: GameDefinition,
        (data, enlistment): (&Path, Option<ClusterConfig>),
        settings: &Settings,
        registry: &mut Registry,
    ) -> Result<(Host, Running)> {
        rules.check_overflow()?;
        let (rules, jwt) = (Arc::new(rules), settings.jwt.verifier()?);
        let files = std::mem::take(&mut game.page).into_iter().chain(game.engine.sdk.clone());
        let files = Arc::new(files.map(|(path, body)| (path, body.into())).collect());
        let world_info = rules.world_info(0, settings.netcode, files);
        let info = Arc::new(WorldInfo { oldest_client: game.oldest_client, ..world_info });
        let (backups, links) = (Backups::new(data, settings), LinkMeters::new(registry));
        backups.register(registry);
        let stopping = CancellationToken::new();
        let fixtures = Fixtures::new(rules, game, data, settings, registry);
        let (world, stats) = (fixtures.reach.clone(), fixtures.stats.clone());

        let cluster = enlistment.clone();
        let (store, running): (Arc<dyn Store>, _) = match enlistment {
            None => {
                let opened = opening::open(&fixtures.rules, settings.admissions, data, &backups);
                let (store, realm) = opened.await.map_err(|error| backups.explain(error))?;
                backups.check_writable()?;
                let (epoch, tick) = (realm.meta().epoch, realm.meta().tick.0);
                tracing::info!(data = &*data.to_string_lossy(), epoch, tick, "the world is open");
                let (stay, mut ending) =
                    Stay::start(&fixtures, realm, Keeping::Alone(store.clone()));
                let (backups, stopping) = (backups.clone(), stopping.clone());
                let run = async move {
                    let ended = tokio::select! {
                        ended = ending.wait() => ended,
                        () = stopping.cancelled() => ending.stop(&stay).await,
                    };
                    ended.map_err(|error| backups.explain(error))?;
                    tokio::join!(ending.finish(), fixtures.finish());
                    Ok(())
                };
                (store, actix::spawn(run))
            }
            Some(enlistment) => {
                let store = Arc::new(enlistment.store.clone());
                let parts = (backups.clone(), links.clone(), stopping.clone());
                let mut joiner = Joiner::new(enlistment, fixtures, parts, registry)?;
                let first = joiner.join().await?;
                (store, actix::spawn(joiner.run(first)))
            }
        };
        let (runtime, own) = (tokio::runtime::Handle::current(), world.clone());
        let has_global_shard =
            move || runtime.block_on(own.read(|it| it.has_global_shard())).unwrap_or(false);
        backups.clone().schedule(store.clone(), has_global_shard)?;
        expiry::start(data, settings);
        let porter = Porter::start(world.clone(), jwt, settings.admissions.registration);
        let netcode = watch::channel(settings.netcode).0;
        let host =
            Host { world, stats, backups, porter, store, cluster, netcode, info, links, stopping };
        Ok((host, running))
    }

    /// What a gateway needs to know before it attaches.
    pub fn world_info(&self, stay: &Stay) -> Box<WorldInfo> {
        let (epoch, netcode) = (stay.era, *self.netcode.borrow());
        Box::new(WorldInfo { epoch, world: stay.world, netcode, ..(*self.info).clone() })
    }

    pub fn is_stopping(&self) -> bool {
        self.stopping.is_cancelled()
    }

    /// Asks the world to save everything and stop. One of a cluster first gives its zones away.
    pub fn stop(&self) {
        self.stopping.cancel();
    }
}
