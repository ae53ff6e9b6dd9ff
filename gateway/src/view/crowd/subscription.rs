//! Which of a crowd's cells a client is sent, and how often.

use std::rc::Rc;

use glam::IVec2;
use zonecast_protocol::motion::Motion;
use zonecast_protocol::motion_record::{Handle, MAX_AGE, MotionRecord};
use zonecast_protocol::{EntityId, Group, Space, Tick};

use crate::replica::CrowdMember;
use crate::tuning::view_config::ViewConfig;

/// How often a cell's changes are sent. Arrivals and departures are sent at once in every tier.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Tier(pub u8);

impl Tier {
    pub const EXACT: Tier = Tier(0);
    /// The ticks between two updates of an entity, by tier.
    pub const PERIODS: [u64; 4] = [1, 4, 16, 32];

    pub fn period(self) -> u64 {
        Tier::PERIODS[usize::from(self.0)]
    }

    /// The last tick, up to `tick`, on which an entity was due an update. Handles take turns, so that frames
    /// are of an even size.
    pub fn last_due(self, handle: Handle, tick: Tick) -> Tick {
        tick.back((tick.0 + u64::from(handle)) & (self.period() - 1))
    }

    /// A record as a frame of tick `frame` carries it.
    pub fn round(self, record: &Motion, frame: Tick, unit: i32) -> Motion {
        if self == Tier::EXACT && frame.since(record.tick) <= MAX_AGE {
            return *record;
        }
        let mut motion = record.advanced_to(frame);
        // A jump would be drawn as a flight until the next update.
        if self.0 >= 2 && motion.velocity.z != 0 {
            (motion.position.z, motion.velocity.z) = (0, 0);
        }
        MotionRecord::new(0, false, &motion, frame, unit).motion
    }
}

/// All that decides what one frame says of a crowd. Distances are from `centre` to a cell's nearest point.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct CellSubscription {
    pub space: Space,
    pub centre: IVec2,
    /// Cells nearer than this are shown.
    pub visible: i32,
    /// Cells nearer than this are sent on every frame. Each further tier reaches twice as far.
    pub exact: i32,
    pub groups: Vec<Group>,
    /// Those to treat as if they stood beside the player.
    pub marks: Vec<EntityId>,
}

impl CellSubscription {
    #[inline]
    pub fn distance_squared(&self, cell: IVec2, config: &ViewConfig) -> i64 {
        let side = config.crowd_cell;
        let nearest = self.centre.max(cell * side).min(cell * side + side);
        (nearest.as_i64vec2() - self.centre.as_i64vec2()).length_squared()
    }

    pub fn may_see(&self, visible_to: Option<&[Group]>) -> bool {
        visible_to.is_none_or(|only| only.iter().any(|group| self.groups.contains(group)))
    }

    /// `None` if the cell is not shown.
    #[inline]
    pub fn tier_of_cell(&self, cell: IVec2, config: &ViewConfig) -> Option<Tier> {
        let distance = self.distance_squared(cell, config);
        let is_beyond = |radius: i32| distance >= i64::from(radius).pow(2);
        let slowness =
            || [1, 2, 4].iter().take_while(|&times| is_beyond(times * self.exact)).count();
        (!is_beyond(self.visible)).then(|| Tier(slowness() as u8))
    }

    pub fn is_all_exact(&self) -> bool {
        self.exact >= self.visible
    }

    /// The cells that are shown.
    pub fn cells(&self, config: &ViewConfig) -> impl Iterator<Item = IVec2> {
        let side = IVec2::splat(config.crowd_cell);
        let [min, max] =
            [-self.visible, self.visible].map(|it| (self.centre + it).div_euclid(side));
        let all = (min.y..=max.y).flat_map(move |y| (min.x..=max.x).map(move |x| IVec2::new(x, y)));
        all.filter(|&cell| self.distance_squared(cell, config) < i64::from(self.visible).pow(2))
    }

    /// `None` if a frame of that tick does not show the member.
    pub fn tier_of(&self, member: &CrowdMember, tick: Tick, config: &ViewConfig) -> Option<Tier> {
        let may_see = member.space == self.space && self.may_see(member.visible_to.as_deref());
        let cell = member.cell_at(tick).filter(|_| may_see)?;
        if !self.marks.contains(&member.id) {
            return self.tier_of_cell(cell, config);
        }
        let distance = self.distance_squared(cell, config);
        (distance < i64::from(config.crowd_radius()).pow(2)).then_some(Tier::EXACT)
    }
}

/// One frame's crowd lane, whether or not there was anything to put in it.
#[derive(Clone, Debug)]
pub(super) struct SentLane {
    pub tick: Tick,
    /// `None` if the client left the crowd with this frame.
    pub subscription: Option<Rc<CellSubscription>>,
}

impl SentLane {
    pub fn tier_of(&self, member: &CrowdMember, config: &ViewConfig) -> Option<Tier> {
        self.subscription.as_ref()?.tier_of(member, self.tick, config)
    }
}
