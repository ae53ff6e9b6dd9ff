//! The builders of lockstep rooms, in which only inputs are sent and every client runs the rules.

use std::marker::PhantomData;
use std::sync::Arc;
use std::time::Duration;

use serde::Serialize;
use serde::de::DeserializeOwned;
use zonecast_maths::Random;
use zonecast_protocol::room::{Frame, FrameEvent, Lockstep, MAX_INPUT_BYTES, Pace, Seat, Setup};
use zonecast_protocol::{PackError, Raw};

use super::Played;
use super::builder::{common_settings, new_kind, validate};
use crate::game::kind::{
    DynLockstep, Factory, FrameRules, InspectorOutput, Model, RefereeRules, RoomSpec,
};
use crate::{Referee, RoomKind};

const MAX_PLANTED: usize = 16;
const MAX_FLAG_BYTES: usize = 200;

const DEFAULTS: FrameRules = FrameRules {
    pace: Pace::Clocked,
    frame_rate: 15,
    check_every: Duration::from_secs(1),
    resyncs: 2,
    countdown: Duration::from_secs(1),
};

/// The settings of every room that has frames.
macro_rules! frame_settings {
    () => {
        common_settings!();

        fn rules(&mut self) -> (&mut FrameRules, &mut Option<RefereeRules>) {
            let Model::Frames(rules, logic) = &mut self.kind.model else {
                unreachable!("it has frames")
            };
            (rules, logic)
        }

        /// Sets the frames a second. The default is 15.
        ///
        /// # Panics
        /// Unless it is from 5 to 60.
        pub fn frame_rate(mut self, rate: u32) -> Self {
            assert!((5..=60).contains(&rate), "a room runs 5 to 60 frames a second");
            self.rules().0.frame_rate = rate;
            self
        }

        /// Makes each frame wait for every player. Otherwise frames go out on time, and an input that
        /// is late runs in a later one.
        pub fn strict(mut self) -> Self {
            self.rules().0.pace = Pace::Strict;
            self
        }

        /// Sets how often states are compared: with zero, on every frame. The default is 1 s.
        ///
        /// # Panics
        /// If it is over 5 s.
        pub fn check_every(mut self, span: Duration) -> Self {
            assert!(span <= Duration::from_secs(5), "checks are at most 5 s apart");
            self.rules().0.check_every = span;
            self
        }

        /// Sets how many times a player whose state differs is sent the agreed one. The next time, it
        /// loses its seat. The default is 2.
        pub fn resyncs(mut self, count: u8) -> Self {
            self.rules().0.resyncs = count;
            self
        }

        /// Sets the time from the last player having loaded to the start. The default is 1 s.
        ///
        /// # Panics
        /// If it is over a minute.
        pub fn countdown(mut self, span: Duration) -> Self {
            assert!(span <= Duration::from_mins(1), "a countdown takes at most a minute");
            self.rules().0.countdown = span;
            self
        }
    };
}

/// A kind of lockstep room whose rules exist in Rust, so that the server can referee.
/// `docs/guide/lockstep.md` has a whole example.
#[must_use = "a room does nothing until it is given to `Game::room`"]
pub struct LockstepRoom<L> {
    kind: RoomSpec,
    is_inspected: bool,
    logic: PhantomData<L>,
}

impl<L: Lockstep> LockstepRoom<L> {
    /// A room that is booked as `name`. `mail` makes what each player's character gets of a result.
    pub fn new<M: Serialize + 'static>(
        name: &str,
        mail: impl Fn(Played<L::Entry, L::Result>) -> M + Send + Sync + 'static,
    ) -> Self {
        let start = factory::<L>(|_, _, _| {});
        let logic =
            RefereeRules { referee: Referee::Live, start, validate_input: validate::<L::Input> };
        let kind = new_kind(name, mail, Model::Frames(DEFAULTS, Some(logic)));
        LockstepRoom { kind, is_inspected: false, logic: PhantomData }
    }

    frame_settings!();

    fn logic(&mut self) -> &mut RefereeRules {
        self.rules().1.as_mut().expect("it has logic")
    }

    /// Sets the input that lets go of all that a player holds. The room enters it for one who is
    /// disconnected or falls silent. Rules whose inputs are all commands need none.
    ///
    /// # Panics
    /// If it is nil, or over 1 KiB.
    pub fn away_input(mut self, input: L::Input) -> Self {
        self.kind.away_input = Some(away_input(&input));
        self
    }

    /// Sets when the server runs the rules. The default is [`Referee::Live`].
    pub fn referee(mut self, referee: Referee) -> Self {
        self.logic().referee = referee;
        self
    }

    /// Makes it a room for one player, who runs ahead with no delay and sends its inputs in batches.
    /// The referee follows, no faster than real time.
    pub fn ahead(mut self) -> Self {
        self.rules().0.pace = Pace::Ahead;
        self.players(1..=1)
    }

    /// Shows `inspect` each frame, with the state that it is about to change, on the server alone.
    /// Each match gets its own clone, in which it can keep secrets.
    pub fn inspector(
        mut self,
        inspect: impl FnMut(&L, &Frame<L::Input>, &mut Whistle<'_, L::Input>)
        + Clone
        + Send
        + Sync
        + 'static,
    ) -> Self {
        self.logic().start = factory(inspect);
        self.is_inspected = true;
        self
    }
}

impl<L: Lockstep> From<LockstepRoom<L>> for RoomKind {
    /// # Panics
    /// If its settings contradict each other.
    fn from(mut room: LockstepRoom<L>) -> RoomKind {
        let (is_ahead, referee) = (room.rules().0.pace == Pace::Ahead, room.logic().referee);
        let name = &room.kind.name;
        assert!(!is_ahead || room.kind.most == 1, "room `{name}` runs ahead, so it has one player");
        assert!(
            !room.is_inspected || referee == Referee::Live && !is_ahead,
            "room `{name}` has an inspector, so it needs a live referee and cannot run ahead"
        );
        RoomKind(Arc::new(room.kind))
    }
}

/// A kind of lockstep room whose rules only the clients have. A result counts when more than half of
/// the players, and at least two, report the same.
#[must_use = "a room does nothing until it is given to `Game::room`"]
pub struct RelayRoom {
    kind: RoomSpec,
}

impl RelayRoom {
    /// A room that is booked as `name`. `mail` makes what each player's character gets of a result.
    pub fn new<
        Entry: Serialize + DeserializeOwned,
        Result: DeserializeOwned,
        M: Serialize + 'static,
    >(
        name: &str,
        mail: impl Fn(Played<Entry, Result>) -> M + Send + Sync + 'static,
    ) -> RelayRoom {
        RelayRoom { kind: new_kind(name, mail, Model::Frames(DEFAULTS, None)) }
    }

    /// Checks entries and results against types that only a script knows.
    #[doc(hidden)]
    pub fn typed_by_script(
        mut self,
        entry: impl Fn(&Raw) -> Result<Raw, PackError> + Send + Sync + 'static,
        result: impl Fn(&Raw) -> Result<Raw, PackError> + Send + Sync + 'static,
    ) -> Self {
        (self.kind.validate_entry, self.kind.check_result) = (Arc::new(entry), Arc::new(result));
        self
    }

    frame_settings!();

    /// As [`LockstepRoom::away_input`].
    ///
    /// # Panics
    /// If it is nil, or over 1 KiB.
    pub fn away_input(mut self, input: impl Serialize) -> Self {
        self.kind.away_input = Some(away_input(&input));
        self
    }
}

fn away_input(input: &impl Serialize) -> Raw {
    let input = Raw::of(input);
    assert!(
        input != Raw::nil() && input.bytes().len() <= MAX_INPUT_BYTES,
        "an input is not nil, and has up to {MAX_INPUT_BYTES} bytes"
    );
    input
}

impl From<RelayRoom> for RoomKind {
    /// # Panics
    /// If it could start with one player, whose result would never count.
    fn from(room: RelayRoom) -> RoomKind {
        let name = &room.kind.name;
        assert!(room.kind.fewest > 1, "room `{name}` has no referee, so it needs two players");
        RoomKind(Arc::new(room.kind))
    }
}

/// What an [inspector](LockstepRoom::inspector) can do.
#[derive(Debug)]
pub struct Whistle<'a, Input> {
    inspector: &'a mut InspectorOutput,
    input: PhantomData<Input>,
}

impl<Input: Serialize> Whistle<'_, Input> {
    /// Puts an input among the next frame's [`planted`](Frame::planted).
    ///
    /// # Panics
    /// If it is over 1 KiB, or the frame has 16.
    pub fn plant(&mut self, input: Input) {
        let input = Raw::of(&input);
        let size = input.bytes().len();
        assert!(size <= MAX_INPUT_BYTES, "an input has at most {MAX_INPUT_BYTES} bytes");
        let planted = &mut self.inspector.planted;
        assert!(planted.len() < MAX_PLANTED, "a frame has at most {MAX_PLANTED} planted inputs");
        planted.push(input);
    }

    /// Holds something against a player. No client is told: it goes to the log, the recording and
    /// [`Played::flags`], which keep a player's first 16.
    /// Each is cut to 200 bytes.
    pub fn flag(&mut self, seat: Seat, reason: &str) {
        let reason = &reason[..reason.floor_char_boundary(MAX_FLAG_BYTES)];
        self.inspector.flags.push((seat, reason.into()));
    }

    /// Random numbers that no client can know.
    pub fn random(&mut self) -> &mut Random {
        &mut self.inspector.random
    }
}

/// A match, and its inspector.
struct InspectedGame<L, F>(L, F);

fn factory<L: Lockstep>(
    inspect: impl FnMut(&L, &Frame<L::Input>, &mut Whistle<'_, L::Input>)
    + Clone
    + Send
    + Sync
    + 'static,
) -> Factory<dyn DynLockstep> {
    Arc::new(move |seed, players| {
        Ok(Box::new(InspectedGame(L::start(Setup::decode(seed, players)?), inspect.clone())))
    })
}

impl<L: Lockstep, F> DynLockstep for InspectedGame<L, F>
where
    F: FnMut(&L, &Frame<L::Input>, &mut Whistle<'_, L::Input>) + Clone + Send + 'static,
{
    fn step(
        &mut self,
        number: u32,
        events: &[(u32, FrameEvent)],
        inspector: Option<&mut InspectorOutput>,
    ) {
        let frame = Frame::decode(number, events.iter().map(|(_, event)| event));
        if let Some(inspector) = inspector {
            self.1(&self.0, &frame, &mut Whistle { inspector, input: PhantomData });
        }
        self.0.step(&frame);
    }

    fn fork(&self) -> Box<dyn DynLockstep> {
        Box::new(InspectedGame(self.0.clone(), self.1.clone()))
    }

    fn save(&self) -> Raw {
        Raw::of(&self.0)
    }

    fn result(&self) -> Option<Raw> {
        self.0.result().map(|result| Raw::of(&result))
    }
}
