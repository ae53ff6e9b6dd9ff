//! Stands in for the rest of this crate without the `rooms` feature. A game can then declare no room, so
//! there is nothing to host or to verify.

#![allow(missing_docs, reason = "the real types have them")]

use std::time::Duration;

use zonecast_protocol::room::recording::Recording;

use crate::messages::{LobbyConfig, LobbyInput, Output};

#[derive(Clone)]
pub struct RoomKind;

impl RoomKind {
    pub fn name(&self) -> &str {
        ""
    }
}

#[derive(Clone, Copy)]
pub struct Verified {
    pub checks: usize,
}

pub fn verify(_: &Recording, _: &RoomKind) -> Result<Option<Verified>, String> {
    Ok(None)
}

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

pub struct RoomScheduler;

impl RoomScheduler {
    pub fn new(_: LobbyConfig) -> RoomScheduler {
        RoomScheduler
    }

    pub fn apply_input(&mut self, _: LobbyInput, _: Duration) {}

    pub fn wake(&mut self, _: Duration) -> Vec<Output> {
        Vec::new()
    }
}
