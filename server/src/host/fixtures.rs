//! The parts of a world's process that outlast any one [`Stay`](super::Stay).

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use actix::{Arbiter, ArbiterHandle};
use prometheus_client::registry::Registry;
use zonecast_world::Rules;

use super::rooms::Venue;
use super::{Stats, WorldHandle};
use crate::definition::GameDefinition;
use crate::metrics::WorldMeters;
use crate::observers::Observer;
use crate::services::Services;
use crate::settings::Settings;

pub(super) struct Fixtures {
    pub rules: Arc<Rules>,
    pub settings: Settings,
    pub data: PathBuf,
    pub arbiters: Vec<ArbiterHandle>,
    pub observers: Vec<Arc<Mutex<Observer>>>,
    pub services: Arc<Services>,
    /// `None` if the game has no rooms.
    pub venue: Option<Venue>,
    pub meters: WorldMeters,
    pub stats: Stats,
    pub reach: WorldHandle,
}

impl Fixtures {
    pub fn new(
        rules: Arc<Rules>,
        game: GameDefinition,
        data: &Path,
        settings: &Settings,
        registry: &mut Registry,
    ) -> Fixtures {
        let (has_rooms, limit) = (!game.rooms.is_empty(), settings.matches_limit_bytes);
        Fixtures {
            rules,
            settings: settings.clone(),
            data: data.into(),
            arbiters: (0..settings.threads()).map(|_| Arbiter::new().handle()).collect(),
            observers: game.observers.into_iter().map(|it| Arc::new(Mutex::new(it))).collect(),
            services: Arc::new(game.services),
            meters: WorldMeters::new(registry),
            venue: has_rooms.then(|| Venue::new(game.name, game.rooms, (data, limit), registry)),
            stats: Stats::default(),
            reach: WorldHandle::default(),
        }
    }

    /// Lets the last matches reach the disk.
    pub async fn finish(self) {
        super::ending::await_threads(self.venue.and_then(Venue::finish)).await;
    }
}
