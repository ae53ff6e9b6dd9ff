//! A body's past as straight lines. One is written when the body turns, and gives its pose on every tick
//! until the next.

use glam::{IVec2, IVec3};
use serde::{Deserialize, Serialize};
use zonecast_protocol::{EntityId, KindId, Tick};

/// One body at the end of one tick.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Pose {
    pub id: EntityId,
    pub position: IVec3,
    pub radius: i32,
    pub kind: KindId,
    pub facing: u8,
    pub hittable: bool,
    /// Whether shots meet it as a part of the terrain, and not as a body.
    pub is_solid: bool,
    pub snaps: u8,
    pub discontinuities: u8,
    pub status: PoseStatus,
}

impl Pose {
    pub fn is_spawned(&self) -> bool {
        self.status != PoseStatus::SpawnPending
    }

    /// Whether every player who is near sees it.
    pub fn is_shown(&self) -> bool {
        self.status == PoseStatus::Shown
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum PoseStatus {
    Shown,
    /// Only some groups see it.
    Hidden,
    /// It waits to be spawned, or is a square of tiles. No query finds it.
    SpawnPending,
}

/// A body that stands still or goes straight on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Segment {
    /// The first tick that it describes.
    pub start: Tick,
    /// The body at the end of that.
    pub pose: Pose,
    /// How far it moves on each later tick.
    pub velocity: IVec3,
    /// Whether its kind notices players who come near.
    pub is_watcher: bool,
    /// Whether it is a guess at a body that is between two worlds.
    pub is_ghost: bool,
}

impl Segment {
    /// The most ticks for which one moves. Without an end, it would be in every cell ahead of it.
    const MAX_TICKS: u64 = 40;

    /// The last tick on which it moves.
    pub fn end(&self) -> Tick {
        self.start + Segment::MAX_TICKS
    }

    pub fn pose_at(&self, tick: Tick) -> Pose {
        let ticks = tick.since(self.start).min(Segment::MAX_TICKS) as i32;
        Pose { position: self.pose.position + self.velocity * ticks, ..self.pose }
    }

    /// How far it moved on a tick.
    pub fn velocity_at(&self, tick: Tick) -> IVec3 {
        if tick <= self.end() { self.velocity } else { IVec3::ZERO }
    }

    /// The same line, from `tick` on if that is later.
    pub fn clipped_to(self, tick: Tick) -> Segment {
        Segment { start: tick.max(self.start), pose: self.pose_at(tick), ..self }
    }

    /// The corners of the box that the body's centre stays in.
    pub fn bounds(&self) -> (IVec2, IVec2) {
        let [from, to] = [self.pose, self.pose_at(self.end())].map(|it| it.position.truncate());
        (from.min(to), from.max(to))
    }
}
