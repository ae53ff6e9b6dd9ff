//! A game whose maps have been read and checked.

use std::sync::Arc;

use anyhow::Result;
use zonecast_protocol::link::Files;
use zonecast_rooms::RoomKind;
use zonecast_world::{Rules, Tuning};

use super::definition::GameDefinition;
use super::maps;
use super::observers::GameObserver;
use super::services::Services;
use crate::routes::Routes;

/// What a world's process needs of a game. Unlike a [`GameDefinition`], it can move to another thread.
pub(crate) struct PreparedGame {
    pub name: String,
    pub rules: Arc<Rules>,
    /// The page and the SDK.
    pub files: Files,
    pub oldest_client: u32,
    pub rooms: Vec<RoomKind>,
    pub observers: Vec<GameObserver>,
    pub services: Services,
    pub routes: Routes,
}

impl PreparedGame {
    /// `map` is as for `--map`. Without it, the game runs its own maps.
    pub fn new(mut game: GameDefinition, map: Option<&str>, tuning: Tuning) -> Result<Self> {
        let rules = Arc::new(maps::prepare(&mut game, map, tuning)?);
        rules.check_overflow()?;
        let GameDefinition { name, oldest_client, rooms, observers, services, routes, .. } = game;
        let files = game.page.into_iter().chain(game.engine.sdk);
        let files = Arc::new(files.map(|(path, body)| (path, body.into())).collect());
        Ok(PreparedGame { name, rules, files, oldest_client, rooms, observers, services, routes })
    }
}
