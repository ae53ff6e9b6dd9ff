//! A kind of room with the game's types erased, which is how the lobby and the rooms see it.

use std::any::TypeId;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::time::Duration;

use zonecast_maths::Random;
use zonecast_protocol::diagnostics::panic_message;
use zonecast_protocol::room::{FrameEvent, MatchPlayer, Pace, Seat};
use zonecast_protocol::{PackError, Raw};

use crate::{Played, Seating};

/// A kind of room, as `Game::room` takes it. A [`LockstepRoom`](crate::LockstepRoom), a
/// [`RelayRoom`](crate::RelayRoom) or a [`TurnRoom`](crate::TurnRoom) turns into one.
#[derive(Clone)]
pub struct RoomKind(pub(crate) Arc<RoomSpec>);

impl RoomKind {
    /// The name that it is booked by.
    pub fn name(&self) -> &str {
        &self.0.name
    }

    #[doc(hidden)]
    pub fn mail_types(&self) -> &[TypeId] {
        &self.0.mail_types
    }
}

/// When the server runs a match's rules. Either way, only its result counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Referee {
    /// On every frame, as it goes out.
    Live,
    /// Once a player says that the match is over, or sooner if players disagree.
    After,
}

/// Checks that a value is of one of the game's types, and encodes it as the game would. So no client
/// is sent what another could read differently.
pub(crate) type Validator = fn(&Raw) -> Result<Raw, PackError>;
/// Starts a game's logic from a seed and its players.
pub(crate) type Factory<T> =
    Arc<dyn Fn([u32; 4], &[MatchPlayer]) -> Result<Box<T>, PackError> + Send + Sync>;
pub(crate) type MailFn = Box<dyn Fn(Played<Raw, Raw>) -> Result<Raw, PackError> + Send + Sync>;

pub(crate) struct RoomSpec {
    pub name: String,
    pub fewest: usize,
    pub most: usize,
    pub gather: Duration,
    pub patience: Duration,
    pub longest: Duration,
    pub validate_entry: ValueCheck,
    pub check_result: ValueCheck,

    /// What a lockstep room enters for a player who goes away.
    pub away_input: Option<Raw>,
    pub mail: MailFn,
    pub seating_mail: Option<Box<dyn Fn(Seating) -> Raw + Send + Sync>>,
    /// Of all the mail that it makes.
    pub mail_types: Vec<TypeId>,
    pub model: Model,
}

pub(crate) enum Model {
    Frames(FrameRules, Option<RefereeRules>),
    Turns(TurnRules, Factory<dyn DynTurns>),
}

#[derive(Clone, Copy)]
pub(crate) struct FrameRules {
    pub pace: Pace,
    pub frame_rate: u32,
    pub check_every: Duration,
    pub resyncs: u8,
    pub countdown: Duration,
}

impl FrameRules {
    /// How many whole frames fit into `span`.
    pub fn frames(&self, span: Duration) -> u32 {
        (span.as_micros() * u128::from(self.frame_rate) / 1_000_000) as u32
    }

    /// How long so many frames take.
    pub fn span(&self, frames: u32) -> Duration {
        Duration::from_secs(frames.into()) / self.frame_rate
    }

    pub fn frames_per_check(&self) -> u32 {
        self.frames(self.check_every).max(1)
    }
}

#[derive(Clone, Copy)]
pub(crate) struct TurnRules {
    pub choosing: Duration,
    pub playback: Duration,
}

/// The rules of a lockstep match, where the server has them.
pub(crate) struct RefereeRules {
    pub referee: Referee,
    pub start: Factory<dyn DynLockstep>,
    pub validate_input: Validator,
}

/// What a game's inspector has asked for.
#[derive(Clone, Debug)]
pub(crate) struct InspectorOutput {
    pub random: Random,
    pub planted: Vec<Raw>,
    pub flags: Vec<(Seat, String)>,
}

/// A [`Lockstep`](zonecast_protocol::room::Lockstep) match.
pub(crate) trait DynLockstep: Send {
    /// With `inspector`, the inspector sees the frame first.
    fn step(
        &mut self,
        number: u32,
        events: &[(u32, FrameEvent)],
        inspector: Option<&mut InspectorOutput>,
    );
    fn fork(&self) -> Box<dyn DynLockstep>;
    fn save(&self) -> Raw;
    fn result(&self) -> Option<Raw>;
}

/// A [`Turns`](crate::Turns) match.
pub(crate) trait DynTurns: Send {
    fn view(&self, seat: Option<Seat>) -> Raw;
    fn must_choose(&self, seat: Seat) -> bool;
    fn check(&self, seat: Seat, choice: &Raw) -> Result<(), String>;
    fn resolve(&mut self, left: &[Seat], choices: &[Option<Raw>]) -> Vec<Raw>;
    fn result(&self) -> Option<Raw>;
}

/// Runs what may call the game's code. The error is the message of its panic.
pub(crate) fn catch_panic<T>(run: impl FnOnce() -> T) -> Result<T, String> {
    catch_unwind(AssertUnwindSafe(run)).map_err(|panic| panic_message(&*panic).into())
}

/// Gives a value as the game encodes it, if it is of the game's type.
pub(crate) type ValueCheck = Arc<dyn Fn(&Raw) -> Result<Raw, PackError> + Send + Sync>;
