//! Stands in for this folder without the `rooms` feature. A game can then declare no room, so a host has
//! nothing to do.

#![allow(missing_docs, reason = "the real types have them")]

use std::time::Duration;

use crate::messages::{LobbyConfig, LobbyInput, Output};

#[derive(Clone)]
pub struct RoomHost;

impl RoomHost {
    pub fn start(_: LobbyConfig, _: impl FnMut(Vec<Output>)) -> RoomHost {
        unreachable!("only a game that has rooms starts them")
    }

    pub fn send_input(&self, _: LobbyInput) {}

    pub fn close(&self) {}

    pub fn is_running(&self) -> bool {
        false
    }
}

pub struct InlineRoomHost;

impl InlineRoomHost {
    pub fn new(_: LobbyConfig) -> InlineRoomHost {
        InlineRoomHost
    }

    pub fn apply_input(&mut self, _: LobbyInput, _: Duration) {}

    pub fn wake(&mut self, _: Duration) -> Vec<Output> {
        Vec::new()
    }
}
