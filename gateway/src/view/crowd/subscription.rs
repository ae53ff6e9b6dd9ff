//! Which of a crowd's cells a client is sent, and how often.

use std::ops::Range;
use std::rc::Rc;

use glam::{I64Vec2, IVec2};
use zonecast_maths::geometry::cells_between;
use zonecast_protocol::motion::Motion;
use zonecast_protocol::motion_record::{Handle, MAX_AGE, MotionRecord};
use zonecast_protocol::{EntityId, Group, Space, Tick};

use crate::replica::{CrowdMember, Replica, may_see};
use crate::tuning::view_config::ViewConfig;

/// How often a cell's changes are sent. Arrivals and departures are sent at once in every tier.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Tier(pub u8);

impl Tier {
    pub const EXACT: Tier = Tier(0);
    pub const ALL: [Tier; 4] = [Tier(0), Tier(1), Tier(2), Tier(3)];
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
    pub groups: Rc<[Group]>,
    /// Those to treat as if they stood beside the player.
    pub marks: Rc<[EntityId]>,
}

impl CellSubscription {
    /// How far the box of cells from `min` to `max` is along each axis.
    #[inline]
    fn gap(&self, min: IVec2, max: IVec2, config: &ViewConfig) -> I64Vec2 {
        let side = config.crowd_cell;
        let nearest = self.centre.max(min * side).min(max * side + side);
        (nearest.as_i64vec2() - self.centre.as_i64vec2()).abs()
    }

    #[inline]
    fn distance_squared(&self, cell: IVec2, config: &ViewConfig) -> i64 {
        self.gap(cell, cell, config).length_squared()
    }

    /// Where each tier but the last ends.
    fn tier_radii(&self) -> [i32; 3] {
        [self.exact, 2 * self.exact, 4 * self.exact]
    }

    #[inline]
    fn tier_at(&self, distance_squared: i64) -> Option<Tier> {
        let is_beyond = |radius: &i32| distance_squared >= i64::from(*radius).pow(2);
        let slowness = || self.tier_radii().into_iter().take_while(is_beyond).count();
        (!is_beyond(&self.visible)).then(|| Tier(slowness() as u8))
    }

    pub fn may_see(&self, visible_to: Option<&[Group]>) -> bool {
        may_see(&self.groups, visible_to)
    }

    /// `None` if the cell is not shown.
    #[inline]
    pub fn tier_of_cell(&self, cell: IVec2, config: &ViewConfig) -> Option<Tier> {
        self.tier_at(self.distance_squared(cell, config))
    }

    /// What [`CellSubscription::tier_of_cell`] gives for a box of cells, if that is the same for them all.
    #[inline]
    pub fn tier_of_all(&self, [min, max]: [IVec2; 2], config: &ViewConfig) -> Option<Option<Tier>> {
        let farthest = self.gap(min, min, config).max(self.gap(max, max, config));
        let tier = self.tier_at(self.gap(min, max, config).length_squared());
        (self.tier_at(farthest.length_squared()) == tier).then_some(tier)
    }

    pub fn is_all_exact(&self) -> bool {
        self.exact >= self.visible
    }

    /// The least and the greatest cell that could be shown.
    pub fn bounds(&self, config: &ViewConfig) -> [IVec2; 2] {
        let side = IVec2::splat(config.crowd_cell);
        [-self.visible, self.visible].map(|it| (self.centre + it).div_euclid(side))
    }

    /// The cells of one row that are shown, and nearer than `radius`.
    fn row(&self, y: i32, radius: i32, config: &ViewConfig) -> Range<i32> {
        let (side, gap) =
            (config.crowd_cell, self.gap(IVec2::new(0, y), IVec2::new(0, y), config).y);
        let room = i64::from(radius.min(self.visible)).pow(2) - gap.pow(2) - 1;
        let Some(reach) = room.checked_isqrt().map(|it| it as i32) else { return 0..0 };
        (self.centre.x - reach - 1).div_euclid(side)..(self.centre.x + reach).div_euclid(side) + 1
    }

    /// The cells whose members may be in another tier than under `last`. Only the edges are looked at.
    pub fn cells_unlike(&self, last: Option<&CellSubscription>, config: &ViewConfig) -> Vec<IVec2> {
        let mut cells = Vec::new();
        let mut add_difference = |of: &CellSubscription, without: Option<&CellSubscription>| {
            let has_tiers = without.is_some_and(|it| !(it.is_all_exact() && of.is_all_exact()));
            let [min, max] = of.bounds(config);
            for tier in if has_tiers { 0 } else { 3 }..=3 {
                let radius = |it: &CellSubscription| {
                    it.tier_radii().get(tier).copied().unwrap_or(it.visible)
                };
                for y in min.y..=max.y {
                    let row = of.row(y, radius(of), config);
                    let cut = without.map_or(0..0, |it| it.row(y, radius(it), config));
                    let rest =
                        (row.start..row.end.min(cut.start)).chain(row.start.max(cut.end)..row.end);
                    cells.extend(rest.map(|x| IVec2::new(x, y)));
                }
            }
        };
        let is_comparable = last.is_some_and(|last| last.groups == self.groups);
        add_difference(self, last.filter(|_| is_comparable));
        last.inspect(|last| add_difference(last, is_comparable.then_some(self)));
        cells.sort_unstable_by_key(|it| (it.y, it.x));
        cells.dedup();
        cells
    }

    /// The distance of the farthest cell that is shown and has anyone in it.
    pub fn farthest(&self, replica: &Replica) -> i32 {
        let ([min, max], config) = (self.bounds(&replica.config), &replica.config);
        let occupied = cells_between(min, max)
            .filter(|&it| replica.crowd.occupants(self.space, it).next().is_some());
        let distances = occupied.map(|it| self.distance_squared(it, config));
        distances.filter(|&it| self.tier_at(it).is_some()).max().unwrap_or(0).isqrt() as i32
    }

    /// `None` if a frame of that tick does not show the member.
    #[inline]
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
