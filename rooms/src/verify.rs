//! Runs a recorded match again, to check that the rules still give its checksums and its result.

use zonecast_protocol::room::Reason;
use zonecast_protocol::room::recording::Recording;
use zonecast_protocol::{Raw, checksum, pack};

use crate::RoomKind;
use crate::game::kind::{DynLockstep, DynTurns, Model, catch_panic};

/// What was found to be as recorded.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Verified {
    /// Frames or turns.
    pub steps: u32,
    /// Checksums, or turns' lists of events.
    pub checks: usize,
}

/// Checks a recording against a room's rules. It gives `None` if the server has no rules for it, or
/// this copy lacks the seed. The error says where it first goes another way.
pub fn verify(
    recording: &Recording,
    RoomKind(kind): &RoomKind,
) -> Result<Option<Verified>, String> {
    let Some(seed) = recording.seed else { return Ok(None) };
    let entries = |error| format!("its players' entries are not this room's: {error}");
    let players = &recording.players;
    let ran = catch_panic(|| match &kind.model {
        Model::Frames(_, None) => Ok(None),
        Model::Frames(_, Some(logic)) => {
            frames(recording, &mut *(logic.start)(seed, players).map_err(entries)?).map(Some)
        }
        Model::Turns(_, start) => {
            turns(recording, &mut *start(seed, players).map_err(entries)?).map(Some)
        }
    });
    ran.unwrap_or_else(|cause| Err(format!("the rules panicked: {cause}")))
}

fn frames(recording: &Recording, game: &mut dyn DynLockstep) -> Result<Verified, String> {
    let (run, mut sums) = (&recording.frames, recording.sums.iter().peekable());
    for frame in 1..=run.frames {
        if game.result().is_some() {
            return Err(format!(
                "it ends before frame {frame}, and was recorded to {}",
                run.frames
            ));
        }
        game.step(frame, run.between(frame - 1, frame), None);
        if let Some((_, sum)) = sums.next_if(|(at, _)| *at == frame)
            && checksum::of_packed(game.save().bytes()) != Ok(*sum)
        {
            return Err(format!("its state at frame {frame} is not the recorded one"));
        }
    }
    if let Some((frame, _)) = sums.next() {
        return Err(format!("it has a checksum for frame {frame}, out of order or past its end"));
    }
    same_result(recording, game.result())?;
    Ok(Verified { steps: run.frames, checks: recording.sums.len() })
}

fn turns(recording: &Recording, game: &mut dyn DynTurns) -> Result<Verified, String> {
    for (turn, number) in recording.turns.iter().zip(1..) {
        if Raw::of_list(&game.resolve(&turn.left, &turn.choices)) != turn.events {
            return Err(format!("the events of turn {number} are not the recorded ones"));
        }
    }
    same_result(recording, game.result())?;
    Ok(Verified { steps: recording.turns.len() as u32, checks: recording.turns.len() })
}

fn same_result(recording: &Recording, result: Option<Raw>) -> Result<(), String> {
    let [recorded, reached] =
        [&recording.result, &result].map(|it| it.as_ref().map(|it| pack::canonical(it.bytes())));
    // A result that could not be mailed is recorded as none.
    match recorded == reached || recording.reason == Reason::Failed {
        true => Ok(()),
        false => Err("its result is not the recorded one".into()),
    }
}
