//! A map as a game describes it: its geometry, where players start, and what lives there.

use std::sync::Arc;

use glam::IVec2;
use zonecast_protocol::Raw;
use zonecast_protocol::map::{Landmark, Layout, Wall};

use super::{Entity, fields_of, metres};

/// A rectangle of the world, with its corner at (0, 0). Lengths are in millimetres.
#[derive(Clone, Debug)]
pub struct Map {
    pub(crate) layout: Layout,
    pub(crate) starts: Vec<IVec2>,
    pub(crate) placements: Vec<Placement>,
}

#[derive(Clone, Debug)]
pub(crate) struct Placement {
    pub kind: &'static str,
    pub fields: Arc<[Raw]>,
    pub at: IVec2,
}

impl Map {
    /// An empty map, up to 8 km on a side. Its entities are saved under `name`.
    pub fn new(name: &str, size: IVec2) -> Map {
        let layout = Layout {
            name: name.into(),
            min: IVec2::ZERO,
            max: size,
            zone_size: metres(64),
            walls: Vec::new(),
            landmarks: Vec::new(),
        };
        Map { layout, starts: Vec::new(), placements: Vec::new() }
    }

    /// Adds a solid polygon. `tag` tells the page how to draw it.
    pub fn wall(&mut self, tag: &str, corners: impl IntoIterator<Item = IVec2>) -> &mut Map {
        self.layout.walls.push(Wall { tag: tag.into(), points: corners.into_iter().collect() });
        self
    }

    /// Adds a solid rectangle between two opposite corners.
    pub fn block(&mut self, tag: &str, from: IVec2, to: IVec2) -> &mut Map {
        self.wall(tag, [from, IVec2::new(to.x, from.y), to, IVec2::new(from.x, to.y)])
    }

    /// Adds a round place for the page to draw, and for [`Context::is_within`](super::Context::is_within).
    pub fn landmark(&mut self, tag: &str, name: &str, at: IVec2, radius: i32) -> &mut Map {
        self.layout.landmarks.push(Landmark { tag: tag.into(), name: name.into(), at, radius });
        self
    }

    /// Adds a point where players may start. Without any, they start anywhere.
    pub fn start(&mut self, at: IVec2) -> &mut Map {
        self.starts.push(at);
        self
    }

    /// Adds an entity that is spawned the first time a data directory runs this map.
    pub fn place<E: Entity>(&mut self, entity: E, at: IVec2) -> &mut Map {
        self.placements.push(Placement { kind: E::KIND, fields: fields_of(entity), at });
        self
    }
}
