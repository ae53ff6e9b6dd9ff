//! The trait and the builder of turn-based rooms, in which players choose and the server resolves.

use std::marker::PhantomData;
use std::sync::Arc;
use std::time::Duration;

use serde::Serialize;
use serde::de::DeserializeOwned;
use zonecast_protocol::Raw;
use zonecast_protocol::pack::decode_whole;
use zonecast_protocol::room::{Seat, Setup};

use super::Played;
use super::builder::{common_settings, new_kind};
use crate::RoomKind;
use crate::game::kind::{DynTurns, Factory, Model, RoomSpec, TurnRules};

/// The whole state of a turn-based match, and its rules. They run only on the server, and clients
/// learn only its views and events. Take randomness from the [`Setup`], so that a recording verifies.
/// `docs/guide/turns.md` has a whole example.
pub trait Turns: Send + 'static {
    /// What each player brings from the world. No client is sent it.
    type Entry: Serialize + DeserializeOwned;
    /// What a player does in a turn. It takes up to 1 KiB.
    type Choice: DeserializeOwned;
    /// What a player is shown.
    type View: Serialize;
    /// One step for clients to play back. Everyone gets the same, spectators too.
    type Event: Serialize;
    /// What goes back to the world. It takes up to 4 KiB.
    type Result: Serialize + DeserializeOwned;

    /// The state before the first turn.
    fn start(setup: Setup<Self::Entry>) -> Self;

    /// What a seat may see, or with `None`, a spectator.
    fn view(&self, seat: Option<Seat>) -> Self::View;

    /// Whether the next turn waits for this seat. Turns that wait for nobody are resolved at once and
    /// sent as one log, so an automatic battle always returns false.
    fn must_choose(&self, _seat: Seat) -> bool {
        true
    }

    /// Refuses a choice that is not allowed. The player is told why, and may choose again.
    fn check(&self, _seat: Seat, _choice: &Self::Choice) -> Result<(), String> {
        Ok(())
    }

    /// A player has gone for good. This runs just before the turn in which it left is resolved.
    fn leave(&mut self, _seat: Seat) {}

    /// Plays a turn, given the choices by seat, and says what happened. A seat that was not asked,
    /// ran out of time or has left has `None`.
    fn resolve(&mut self, choices: Vec<Option<Self::Choice>>) -> Vec<Self::Event>;

    /// How the match has ended, once it has.
    fn result(&self) -> Option<Self::Result>;
}

/// A kind of turn-based room.
#[must_use = "a room does nothing until it is given to `Game::room`"]
pub struct TurnRoom<T> {
    kind: RoomSpec,
    rules: PhantomData<T>,
}

impl<T: Turns> TurnRoom<T> {
    /// A room that is booked as `name`. `mail` makes what each player's character gets of a result.
    pub fn new<M: Serialize + 'static>(
        name: &str,
        mail: impl Fn(Played<T::Entry, T::Result>) -> M + Send + Sync + 'static,
    ) -> Self {
        let start: Factory<dyn DynTurns> =
            Arc::new(|seed, players| Ok(Box::new(Erased(T::start(Setup::decode(seed, players)?)))));
        let rules =
            TurnRules { choosing: Duration::from_secs(30), playback: Duration::from_secs(10) };
        TurnRoom { kind: new_kind(name, mail, Model::Turns(rules, start)), rules: PhantomData }
    }

    common_settings!();

    fn rules(&mut self) -> &mut TurnRules {
        let Model::Turns(rules, _) = &mut self.kind.model else { unreachable!("it has turns") };
        rules
    }

    /// Sets how long players have to choose. The default is 30 s.
    pub fn choosing(mut self, span: Duration) -> Self {
        self.rules().choosing = span.min(Duration::from_hours(4));
        self
    }

    /// Sets how long the next turn waits for clients to play back the last. The default is 10 s.
    pub fn playback(mut self, span: Duration) -> Self {
        self.rules().playback = span.min(Duration::from_hours(4));
        self
    }
}

impl<T: Turns> From<TurnRoom<T>> for RoomKind {
    fn from(room: TurnRoom<T>) -> RoomKind {
        RoomKind(Arc::new(room.kind))
    }
}

struct Erased<T>(T);

impl<T: Turns> DynTurns for Erased<T> {
    fn view(&self, seat: Option<Seat>) -> Raw {
        Raw::of(&self.0.view(seat))
    }

    fn must_choose(&self, seat: Seat) -> bool {
        self.0.must_choose(seat)
    }

    fn check(&self, seat: Seat, choice: &Raw) -> Result<(), String> {
        let choice =
            decode_whole(choice.bytes()).map_err(|error| format!("bad choice: {error}"))?;
        self.0.check(seat, &choice)
    }

    fn resolve(&mut self, left: &[Seat], choices: &[Option<Raw>]) -> Vec<Raw> {
        left.iter().for_each(|&seat| self.0.leave(seat));
        let choices = choices.iter().map(|choice| choice.as_ref()?.decode().ok()).collect();
        self.0.resolve(choices).iter().map(Raw::of).collect()
    }

    fn result(&self) -> Option<Raw> {
        self.0.result().map(|result| Raw::of(&result))
    }
}
