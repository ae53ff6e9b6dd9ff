//! The ids of entities, zones, gateways and sessions.

use std::fmt;

use glam::IVec2;
use serde::{Deserialize, Serialize};
use zonecast_maths::map::Layout;

/// Names one entity for good: ids are never reused, and stay exact in JavaScript.
///
/// ```
/// # use std::collections::BTreeMap;
/// # use zonecast_protocol::EntityId;
/// # let (ada, bo) = (EntityId(7), EntityId(8));
/// let threat: BTreeMap<EntityId, u32> = [(ada, 40), (bo, 15)].into();
/// let target = threat.iter().max_by_key(|(_, damage)| **damage).map(|(id, _)| *id);
/// assert_eq!(target, Some(ada));
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct EntityId(pub u64);

impl fmt::Display for EntityId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// One instance of one map. Entities see and touch only what is in their own space.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
pub struct Space {
    /// The map's index in the running world. Saves use its name instead.
    pub map: u16,
    /// Which copy of the map; 0 is the shared one, and any other is the group of its party.
    pub instance: u64,
}

/// One square of a space.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct ZoneKey {
    /// The map and instance.
    pub space: Space,
    /// The column, counted from the map's least x.
    pub x: u16,
    /// The row, counted from the map's least y.
    pub y: u16,
}

impl fmt::Display for ZoneKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}/{},{}", self.space.map, self.space.instance, self.x, self.y)
    }
}

/// One attachment of a gateway to a world. A gateway that comes back gets a new one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct GatewayId(pub u64);

/// One login, numbered by its gateway. A connection that starts over gets a new one, so that
/// nothing meant for the old login can reach it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct SessionId(pub u64);

/// A login, as the world knows it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct SessionKey {
    /// The gateway that holds the connection.
    pub gateway: GatewayId,
    /// Its number there.
    pub id: SessionId,
}

impl ZoneKey {
    /// The zone that holds `point`, or the nearest one if it is off the map.
    pub fn at(layout: &Layout, space: Space, point: IVec2) -> ZoneKey {
        let cell = (point.clamp(layout.min, layout.max - 1) - layout.min) / layout.zone_size;
        ZoneKey { space, x: cell.x as u16, y: cell.y as u16 }
    }

    /// Its corner with the least x and y.
    pub fn corner(self, layout: &Layout) -> IVec2 {
        layout.min + IVec2::new(self.x.into(), self.y.into()) * layout.zone_size
    }

    /// The zones that overlap the box from `min` to `max`, in order.
    pub fn within(
        layout: &Layout,
        space: Space,
        min: IVec2,
        max: IVec2,
    ) -> impl Iterator<Item = ZoneKey> + use<> {
        let (first, last) = (ZoneKey::at(layout, space, min), ZoneKey::at(layout, space, max));
        (first.x..=last.x)
            .flat_map(move |x| (first.y..=last.y).map(move |y| ZoneKey { space, x, y }))
    }
}
