//! The settings, in the units that views use, and less whatever an overloaded gateway has shed.

use std::time::Duration;

use zonecast_protocol::link::Netcode;
use zonecast_protocol::motion_record::{MAX_AGE, unit_for};
use zonecast_protocol::{Moment, TickRate};

use crate::tuning::load_shedding::Shedding;

/// An entity leaves the view this much farther out than it entered, so that someone pacing along
/// the edge is not sent again and again.
pub(crate) const LEAVE_MARGIN: i32 = 4_000;
/// Views look for those who have walked into them at most this many ticks apart, unless frames are.
const SURVEY_TICKS: u64 = 4;
/// For each tick that passes between two looks, an entity enters this much sooner, so that two who run at
/// each other are on screen by the time they are within the radius.
const EARLY_PER_TICK: i32 = 600;
/// How far a player can be from the position that its client reads motion records against.
const ANCHOR_SLACK: i32 = 64_000;

/// A body that is drawn this close to the truth counts as drawn there: its zone allows for it.
pub(crate) const ROUNDING: i64 = 20;
/// In a crowd, cells are chosen by their distance from where the player stood lately. That point moves once
/// the player is this far from it, so that most frames have the same cells as the one before.
pub(crate) const CROWD_SLACK: i32 = 2_000;
/// An entity keeps its cell until it is this far outside it, so that pacing along an edge costs nothing.
pub(crate) const CELL_MARGIN: i32 = 1_000;

#[derive(Clone, Copy, Debug)]
pub(crate) struct ViewConfig {
    pub netcode: Netcode,
    pub rate: TickRate,
    /// The distances at which an entity enters the view, and leaves it.
    pub entry: i32,
    pub reach: i32,
    /// The side of a crowd's cells. Smaller ones show fewer beyond the radius, and cost more to gather.
    pub crowd_cell: i32,
    pub unit: i32,
    pub frame_ticks: u64,
    /// For how many ticks a change that is not near may wait for a frame.
    pub far_wait: u64,
    pub survey_ticks: u64,
    pub most_shown: usize,
    pub longest_interval: u64,
    /// How far back a shot may be judged, in 256ths of a tick.
    pub max_rewind: u64,
    /// How many ticks back a client's claim to have seen something can be checked.
    pub memory: u64,
}

impl ViewConfig {
    pub fn new(netcode: Netcode, rate: TickRate, shedding: Shedding) -> ViewConfig {
        let ticks = |ms: u32| rate.ticks(Duration::from_millis(ms.into()));
        let reach = netcode.view_radius + LEAVE_MARGIN;
        let frame_ticks = ticks(1000 / netcode.frames_per_second.max(1)).max(shedding.frame_ticks);
        // Clients draw two frames behind. A lower frame rate is the server's doing, and not held
        // against them.
        let slower = (2 * (frame_ticks - 1)).min(Netcode::MAX_EXTRA_REWIND_TICKS);
        let limit = rate.moments(Duration::from_millis(netcode.max_rewind_ms.into()));
        // A record can say that it is this old, and clients draw that far behind, so the wait hardly shows.
        let far_wait = if frame_ticks == 1 && netcode.near_radius < reach { MAX_AGE } else { 0 };
        // A survey is made with a frame, and so may wait too.
        let survey_ticks = frame_ticks * (SURVEY_TICKS / frame_ticks).max(1) - far_wait / 2;
        ViewConfig {
            far_wait,
            survey_ticks,
            max_rewind: limit + slower * Moment::PER_TICK,
            netcode,
            rate,
            entry: netcode.view_radius + EARLY_PER_TICK * (survey_ticks + far_wait - 1) as i32,
            reach,
            crowd_cell: (netcode.view_radius / 8).clamp(4_000, 12_000),
            unit: unit_for(reach + ANCHOR_SLACK),
            frame_ticks,
            most_shown: shedding.most_shown,
            longest_interval: ticks(netcode.longest_interval_ms),
            memory: ticks(netcode.max_rewind_ms) + Netcode::MAX_EXTRA_REWIND_TICKS + 2,
        }
    }

    /// Everyone within the view radius is in a cell that comes this near.
    pub fn crowd_radius(&self) -> i32 {
        self.netcode.view_radius + CROWD_SLACK
    }

    /// How far from a player anyone is, in a cell that comes within `radius`.
    pub fn crowd_reach(&self, radius: i32) -> i32 {
        radius + CROWD_SLACK + (self.crowd_cell + CELL_MARGIN) * 3 / 2
    }
}
