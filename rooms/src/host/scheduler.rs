//! Passes messages between the lobby and its rooms, and runs each when it is due. It reads no clock, so a
//! server and the simulators run the same code.

use std::collections::BTreeSet;
use std::time::Duration;

use rustc_hash::FxHashMap;
use zonecast_protocol::EntityId;

use crate::lobby::{Lobby, LobbyEffect, RoomId, WAKE_EVERY};
use crate::room::{HostedMatch, RoomEffect, RoomInput};
use crate::{LobbyConfig, LobbyInput, Output};

/// A world's lobby and all its rooms.
pub struct RoomScheduler {
    pub(super) lobby: Lobby,
    lobby_due: Duration,
    rooms: FxHashMap<RoomId, Box<HostedMatch>>,
    /// Each room that has not closed, by its [`HostedMatch::due`].
    timers: BTreeSet<(Duration, RoomId)>,
    outputs: Vec<Output>,
}

impl RoomScheduler {
    /// A lobby with nobody in it.
    pub fn new(config: LobbyConfig) -> RoomScheduler {
        let (lobby_due, rooms, timers, outputs) = Default::default();
        RoomScheduler { lobby: Lobby::new(config), lobby_due, rooms, timers, outputs }
    }

    /// Takes something from the world or a gateway.
    pub fn apply_input(&mut self, input: LobbyInput, now: Duration) {
        self.lobby.apply_input(input, now);
        self.apply_effects(now);
    }

    /// When to call [`RoomScheduler::wake`] even if nothing has come in.
    pub fn due(&self) -> Duration {
        self.timers.first().map_or(self.lobby_due, |&(due, _)| due.min(self.lobby_due))
    }

    /// Does what is due, and takes all that has to be done, in order. A room runs once, even if it is then
    /// due again, so a referee with a long way to go holds up no other.
    pub fn wake(&mut self, now: Duration) -> Vec<Output> {
        if now >= self.lobby_due {
            self.lobby_due = now + WAKE_EVERY;
            self.lobby.wake(now);
        }
        let due: Vec<_> = self.timers.iter().copied().take_while(|&(due, _)| due <= now).collect();
        for (_, room) in due {
            self.run_room(room, None, now);
        }
        self.apply_effects(now);
        std::mem::take(&mut self.outputs)
    }

    fn run_room(&mut self, id: RoomId, input: Option<(EntityId, RoomInput)>, now: Duration) {
        self.with_room(id, now, |room| room.run(input, now));
    }

    /// Has a room act, and carries out what follows.
    fn with_room(&mut self, id: RoomId, now: Duration, act: impl FnOnce(&mut HostedMatch)) {
        let Some(room) = self.rooms.get_mut(&id) else { return };
        if let Some(due) = room.due() {
            self.timers.remove(&(due, id));
        }
        act(room);
        self.timers.extend(room.due().map(|due| (due, id)));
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
        while let Some(effects) = self.lobby.take_effects() {
            for effect in effects {
                match effect {
                    LobbyEffect::Open(id, room) => {
                        self.timers.extend(room.due().map(|due| (due, id)));
                        self.rooms.insert(id, room);
                    }
                    LobbyEffect::Send(room, id, input) => {
                        self.run_room(room, Some((id, input)), now)
                    }
                    LobbyEffect::Interrupt(id) => self.with_room(id, now, HostedMatch::interrupt),
                    LobbyEffect::Forget(id) => _ = self.rooms.remove(&id),
                    LobbyEffect::Output(output) => self.outputs.push(output),
                }
            }
        }
    }
}
