//! The settings, in the units that views use, and less whatever an overloaded gateway has shed.

use std::time::Duration;

use zonecast_protocol::link::Netcode;
use zonecast_protocol::motion_record::unit_for;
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

#[derive(Clone, Copy, Debug)]
pub(crate) struct ViewConfig {
    pub netcode: Netcode,
    pub rate: TickRate,
    /// The distances at which an entity enters the view, and leaves it.
    pub entry: i32,
    pub reach: i32,
    pub unit: i32,
    pub frame_ticks: u64,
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
        let survey_ticks = frame_ticks * (SURVEY_TICKS / frame_ticks).max(1);
        ViewConfig {
            survey_ticks,
            max_rewind: limit + slower * Moment::PER_TICK,
            netcode,
            rate,
            entry: netcode.view_radius + EARLY_PER_TICK * (survey_ticks as i32 - 1),
            reach,
            unit: unit_for(reach + ANCHOR_SLACK),
            frame_ticks,
            most_shown: shedding.most_shown,
            longest_interval: ticks(netcode.longest_interval_ms),
            memory: ticks(netcode.max_rewind_ms) + Netcode::MAX_EXTRA_REWIND_TICKS + 2,
        }
    }
}
