//! The rules of a lockstep match, which every client runs, and the referee too.

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{FrameEvent, MatchPlayer, Seat};
use crate::{EntityId, PackError};
use zonecast_maths::Random;

/// The whole state of a match, and its rules. Every copy must go the same way, so use integers or
/// `zonecast::fixed`, the [`Setup`]'s generator, and ordered collections. It is saved and loaded by
/// serde, in the shape that the same rules in JavaScript have.
///
/// ```
/// # mod zonecast { pub use zonecast_protocol::room as rooms; }
/// use zonecast::rooms::{Frame, Lockstep, Seat, Setup};
///
/// #[derive(Clone, serde::Serialize, serde::Deserialize)]
/// struct Race {
///     metres: Vec<u32>,
/// }
///
/// impl Lockstep for Race {
///     type Entry = ();
///     type Input = u8;
///     type Result = Seat;
///
///     fn start(setup: Setup<()>) -> Race {
///         Race { metres: vec![0; setup.entries.len()] }
///     }
///
///     fn step(&mut self, frame: &Frame<u8>) {
///         for &(seat, stride) in &frame.inputs {
///             self.metres[usize::from(seat)] += u32::from(stride.min(3));
///         }
///     }
///
///     fn result(&self) -> Option<Seat> {
///         self.metres.iter().position(|&metres| metres >= 100).map(|seat| seat as Seat)
///     }
/// }
/// ```
pub trait Lockstep: Clone + Serialize + DeserializeOwned + Send + 'static {
    /// What each player brings from the world, such as a name and a weapon. All of them see it.
    type Entry: Serialize + DeserializeOwned;
    /// A command, or a change in what a player holds. It takes up to 1 KiB, and is never nil.
    type Input: Serialize + DeserializeOwned;
    /// What goes back to the world. It takes up to 4 KiB.
    type Result: Serialize + DeserializeOwned;

    /// The state before the first frame.
    fn start(setup: Setup<Self::Entry>) -> Self;

    /// Runs one frame. Players chose its inputs, so check them.
    fn step(&mut self, frame: &Frame<Self::Input>);

    /// How the match has ended, once it has. No frame is run after that.
    fn result(&self) -> Option<Self::Result>;
}

/// What a match starts from.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Setup<Entry> {
    /// The match's own generator. Keep it in the state.
    pub random: Random,
    /// What each player has brought, by seat.
    pub entries: Vec<Entry>,
    /// Their characters, by seat.
    pub players: Vec<EntityId>,
}

impl<Entry> Setup<Entry> {
    /// A match with no server. Its players have the ids 1, 2 and so on.
    pub fn new(random: Random, entries: Vec<Entry>) -> Setup<Entry> {
        Setup { random, players: (1..=entries.len() as u64).map(EntityId).collect(), entries }
    }
}

impl<Entry: DeserializeOwned> Setup<Entry> {
    #[doc(hidden)]
    pub fn decode(seed: [u32; 4], players: &[MatchPlayer]) -> Result<Setup<Entry>, PackError> {
        Ok(Setup {
            random: seed.into(),
            entries: players.iter().map(|it| it.entry.decode()).collect::<Result<_, _>>()?,
            players: players.iter().map(|it| it.id).collect(),
        })
    }
}

/// All that enters a match in one frame. Most frames are empty: keep what a player holds in the state.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Frame<Input> {
    /// The first is 1.
    pub number: u32,
    /// At most one for each seat, in order of seat.
    pub inputs: Vec<(Seat, Input)>,
    /// Who has gone for good.
    pub left: Vec<Seat>,
    /// What the referee has planted.
    pub planted: Vec<Input>,
}

impl<Input> Frame<Input> {
    /// A frame with nothing in it, for tests to fill.
    pub fn new(number: u32) -> Frame<Input> {
        Frame { number, inputs: Vec::new(), left: Vec::new(), planted: Vec::new() }
    }
}

impl<Input: DeserializeOwned> Frame<Input> {
    /// Leaves out an input that is not of the game's type, which only a room without a referee lets
    /// through. Every client leaves out the same, so it harms nobody.
    #[doc(hidden)]
    pub fn decode<'a>(
        number: u32,
        events: impl IntoIterator<Item = &'a FrameEvent>,
    ) -> Frame<Input> {
        let mut frame = Frame::new(number);
        for event in events {
            match event {
                FrameEvent::Input(seat, input) => {
                    frame.inputs.extend(input.decode().map(|it| (*seat, it)))
                }
                FrameEvent::Left(seat) => frame.left.push(*seat),
                FrameEvent::Planted(input) => frame.planted.extend(input.decode().ok()),
            }
        }
        frame
    }
}
