//! The settings, in the units that views use.

use std::time::Duration;

use zonecast_protocol::TickRate;
use zonecast_protocol::link::Netcode;
use zonecast_protocol::motion_record::unit_for;

/// An entity leaves the view this much farther out than it entered, so that someone pacing along
/// the edge is not sent again and again.
pub(crate) const LEAVE_MARGIN: i32 = 4_000;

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
    /// The distance at which an entity leaves the view.
    pub reach: i32,
    /// The side of a crowd's cells. Smaller ones show fewer beyond the radius, and cost more to gather.
    pub crowd_cell: i32,
    pub unit: i32,

    pub longest_interval: u64,
    /// A change of facing alone is sent at most this many ticks apart, since aiming changes it on every one.
    pub facing_ticks: u64,
    /// A slight turn is sent on its tick if it would pass the tolerance within this many.
    pub look_ahead_ticks: f32,

    /// How many ticks back a client's claim to have seen something can be checked.
    pub memory: u64,
}

impl ViewConfig {
    /// How far from a player the corner of a chunk that it holds can be.
    pub fn chunk_reach(&self) -> i32 {
        self.netcode.view_radius + 4 * zonecast_protocol::chunks::CHUNK_SIDE
    }

    pub fn new(netcode: Netcode, rate: TickRate) -> ViewConfig {
        let ticks = |ms: u32| rate.ticks(Duration::from_millis(ms.into()));
        let reach = netcode.view_radius + LEAVE_MARGIN;
        ViewConfig {
            netcode,
            rate,

            reach,
            crowd_cell: (netcode.view_radius / 8).clamp(4_000, 12_000),
            unit: unit_for(reach + ANCHOR_SLACK),

            longest_interval: ticks(netcode.longest_interval_ms),
            facing_ticks: ticks(200),
            look_ahead_ticks: ticks(400) as f32,
            memory: ticks(netcode.max_rewind_ms) + rate.ticks(Netcode::MAX_EXTRA_REWIND) + 2,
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
