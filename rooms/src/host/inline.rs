//! Runs the lobby and its rooms in a plain loop, with no actors, threads or clock.

use std::collections::BTreeMap;
use std::time::Duration;

use zonecast_protocol::EntityId;

use crate::lobby::{Lobby, LobbyEffect, RoomId, WAKE_EVERY};
use crate::room::{HostedMatch, RoomEffect, RoomInput};
use crate::{LobbyConfig, LobbyInput, Output};

/// Rooms that run when told to. They do exactly what the actors would.
pub struct InlineRoomHost {
    lobby: Lobby,
    rooms: BTreeMap<RoomId, Box<HostedMatch>>,
    wake_at: Duration,
    outputs: Vec<Output>,
}

impl InlineRoomHost {
    /// A room host with nobody in it.
    pub fn new(config: LobbyConfig) -> InlineRoomHost {
        let (rooms, wake_at, outputs) = Default::default();
        InlineRoomHost { lobby: Lobby::new(config), rooms, wake_at, outputs }
    }

    /// Takes something from the world or a gateway.
    pub fn apply_input(&mut self, input: LobbyInput, now: Duration) {
        self.lobby.apply_input(input, now);
        self.apply_effects(now);
    }

    /// Does what is due, and takes all that has to be done, in order.
    pub fn wake(&mut self, now: Duration) -> Vec<Output> {
        if now >= self.wake_at {
            self.wake_at = now + WAKE_EVERY;
            self.lobby.wake(now);
        }
        let due = self.rooms.iter().filter(|(_, room)| room.due().is_some_and(|due| due <= now));
        for room in due.map(|(&id, _)| id).collect::<Vec<_>>() {
            self.run(room, None, now);
        }
        self.apply_effects(now);
        std::mem::take(&mut self.outputs)
    }

    fn run(&mut self, id: RoomId, input: Option<(EntityId, RoomInput)>, now: Duration) {
        let Some(room) = self.rooms.get_mut(&id) else { return };
        room.run(input, now);
        for effect in room.effects() {
            match effect {
                RoomEffect::Send(_, session, message) => {
                    self.outputs.push(Output::Send(session, message))
                }
                RoomEffect::Report(report) => self.lobby.report(id, report, now),
            }
        }
    }

    fn apply_effects(&mut self, now: Duration) {
        while !self.lobby.effects.is_empty() {
            for effect in std::mem::take(&mut self.lobby.effects) {
                match effect {
                    LobbyEffect::Open(id, room) => _ = self.rooms.insert(id, room),
                    LobbyEffect::Send(room, id, input) => self.run(room, Some((id, input)), now),
                    LobbyEffect::Forget(id) => _ = self.rooms.remove(&id),
                    LobbyEffect::Output(output) => self.outputs.push(output),
                }
            }
        }
    }
}
