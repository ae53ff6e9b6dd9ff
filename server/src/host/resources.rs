//! The parts of a world's process that outlast any one run of the world.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use actix::{Arbiter, ArbiterHandle};
use anyhow::Result;
use prometheus_client::registry::Registry;
use tokio_util::sync::CancellationToken;
use zonecast_protocol::link::WorldInfo;
use zonecast_world::Rules;

use super::live_settings::LiveSettings;
use super::rooms::RoomResources;
use super::run_monitor::wait_for_threads;
use super::stats::HostStats;
use crate::auth::Authenticator;
use crate::game::observers::GameObserver;
use crate::game::{PreparedGame, Services};
use crate::metrics::{LinkMeters, WorldMeters};
use crate::routes::Routes;
use crate::scripts;
use crate::settings::Settings;
use crate::storage::Backups;

pub(crate) struct Resources {
    pub rules: Arc<Rules>,
    pub settings: Settings,
    pub live_settings: LiveSettings,
    pub data: PathBuf,
    pub backups: Backups,
    pub stats: HostStats,
    pub links: LinkMeters,
    pub stopping: CancellationToken,
    pub(super) info: Arc<WorldInfo>,
    pub(super) zone_threads: Vec<ArbiterHandle>,
    pub(super) authenticator: Authenticator,
    pub(super) observers: Vec<Arc<Mutex<GameObserver>>>,
    pub(super) services: Arc<Services>,
    pub(super) routes: Routes,
    /// `None` if the game has no rooms.
    pub(super) rooms: Option<RoomResources>,
    pub(super) meters: WorldMeters,
}

impl Resources {
    pub fn new(
        game: PreparedGame,
        data: &Path,
        settings: &Settings,
        stopping: CancellationToken,
        registry: &mut Registry,
    ) -> Result<Resources> {
        let allows_registration = settings.account_policy.registration;
        let authenticator = Authenticator::start(&settings.jwt, allows_registration)?;
        let services = Arc::new(scripts::with_services(game.services, &game.rules, settings)?);
        let info = game.rules.world_info(0, settings.netcode, game.files);
        let (has_rooms, limit_bytes) = (!game.rooms.is_empty(), settings.matches_limit_bytes);
        let backups = Backups::new(data, settings);
        backups.register_metrics(registry);
        Ok(Resources {
            rules: game.rules,
            settings: settings.clone(),
            live_settings: LiveSettings::new(settings.netcode),
            data: data.into(),
            backups,
            stats: HostStats::default(),
            links: LinkMeters::new(registry),
            stopping,
            info: Arc::new(WorldInfo {
                oldest_client: game.oldest_client,
                routes: game.routes.paths()?,
                ..info
            }),
            zone_threads: (0..settings.threads()).map(|_| Arbiter::new().handle()).collect(),
            authenticator,
            observers: game.observers.into_iter().map(|it| Arc::new(Mutex::new(it))).collect(),
            services,
            routes: game.routes,
            meters: WorldMeters::new(registry),
            rooms: has_rooms
                .then(|| RoomResources::new(game.name, game.rooms, data, limit_bytes, registry)),
        })
    }

    /// Lets the last matches reach the disk.
    pub async fn finish(self) {
        wait_for_threads(self.rooms.and_then(RoomResources::finish)).await;
    }
}
