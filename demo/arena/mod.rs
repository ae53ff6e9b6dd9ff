//! The arena: a rollback duel between wizards, on a floor that sinks into lava.
//!
//! `page/arena/rules.js` has the same rules, step for step. Change both together: the referee
//! removes a page that goes another way.

mod computer;
mod rules;
mod wizard;

use std::ops::RangeInclusive;
use std::time::Duration;

use zonecast::EntityId;
use zonecast::rooms::{Booking, LockstepRoom, Played, RoomKind, Seating};

pub use self::rules::{Arena, STAKE};
use self::rules::{Entry, Verdict};
pub use self::wizard::{DASH, FIRE};
use crate::messages::Mail;

pub const FRAME_RATE: u32 = 60;
const MOST_PLAYERS: u8 = 4;
/// From a second to ten minutes.
const SPAR_FRAMES: RangeInclusive<u32> = FRAME_RATE..=600 * FRAME_RATE;

pub fn rooms() -> impl Iterator<Item = RoomKind> {
    // A room for each number of players, since a queue would otherwise settle for fewer.
    let spar = |count: u8| room(&spar_name(count)).players(count.into()..=count.into());
    // Whoever is in the queue after a few seconds plays, if need be against the computer.
    let open = room("arena").players(1..=MOST_PLAYERS.into()).gather(Duration::from_secs(4));
    // It takes two, so that a challenge which is declined starts nothing.
    let challenge = room("challenge");
    (1..=MOST_PLAYERS).map(spar).chain([open, challenge]).map(RoomKind::from)
}

fn spar_name(players: u8) -> String {
    format!("spar-{players}")
}

fn room(name: &str) -> LockstepRoom<Arena> {
    // Only a rival can take a stake. The computer does not, and nor does a draw.
    let pay = |Played { seat, result, entry, players, .. }: Played<Entry, Verdict>| Mail::Played {
        prize: if result.winner == Some(seat) { result.prize } else { 0 },
        stake: entry.stake,
        is_lost: players.len() > 1 && result.winner.is_some_and(|winner| winner != seat),
    };
    // The rules count down by themselves, so that a replay does too.
    LockstepRoom::new(name, pay)
        .seating(|seating: Seating| Mail::Seated(seating.is_seated))
        .away_input((0, 0, 0))
        .frame_rate(FRAME_RATE)
        .check_every(Duration::ZERO)
        .countdown(Duration::from_millis(300))
}

fn for_the_stake(booking: Booking, name: &str) -> Booking {
    booking.entry(Entry { name: name.into(), frames: None, stake: STAKE })
}

/// A match against the computer, for a player who cannot put up the stake.
pub fn alone(name: &str) -> Booking {
    Booking::invite("arena", []).entry(Entry { name: name.into(), frames: None, stake: 0 })
}

pub fn queue(name: &str) -> Booking {
    for_the_stake(Booking::queue("arena", 0), name)
}

pub fn challenge(name: &str, guest: EntityId) -> Booking {
    for_the_stake(Booking::invite("challenge", [guest]), name)
}

pub fn accept(name: &str, host: EntityId) -> Booking {
    for_the_stake(Booking::accept("challenge", host), name)
}

pub fn spar(name: &str, frames: u32, players: u8) -> Result<Booking, String> {
    if !SPAR_FRAMES.contains(&frames) {
        let (least, most) = SPAR_FRAMES.into_inner();
        return Err(format!("A spar has {least} to {most} frames, not {frames}"));
    }
    if !(1..=MOST_PLAYERS).contains(&players) {
        return Err(format!("A spar has 1 to {MOST_PLAYERS} players, not {players}"));
    }
    let entry = Entry { name: name.into(), frames: Some(frames), stake: 0 };
    Ok(Booking::queue(&spar_name(players), frames).entry(entry))
}
