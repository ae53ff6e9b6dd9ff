//! Interest management: a client is shown everyone in its radius, or when its budget cannot keep
//! that many accurate, the nearest of them. A survey is one search for those.

use std::rc::Rc;

use glam::IVec2;
use zonecast_maths::geometry::distance_squared;
use zonecast_protocol::{EntityId, Group, Space, Tick};

use super::capacity::Capacity;
use super::screen::Screen;
use crate::replica::{Replica, Slot};
use crate::tuning::pacing::Pacing;
use crate::tuning::view_config::ViewConfig;
use crate::watched_zones::ZONE_ARRIVAL_TICKS;

/// A survey costs as much as there are entities, and a frame only as much as has changed. So a full screen
/// rests between surveys, for a tick for each so many on it, up to a limit.
const SURVEY_SLOWS: (usize, u64) = (128, 16);
/// If what is shown ends nearer than this, who walks in matters at once, and every frame surveys.
const CLOSE_HORIZON: i64 = 20_000;
/// If more than so many are missing, the rest wait this many frames. Otherwise a crowd that logs in
/// together would all be introduced to each other on one tick.
const ARRIVALS: (usize, u64) = (128, 8);

/// An entity that is close enough to be shown.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Neighbour {
    /// Its distance squared, less a little if it is on screen, so that two at the same distance do
    /// not keep changing places.
    pub rank: i64,
    pub slot: Slot,
    /// Its index on the screen, if it is there.
    index: Option<u16>,
}

/// Working memory that all views share.
#[derive(Debug, Default)]
pub(super) struct Survey {
    /// Counts the surveys.
    number: u64,
    /// By slot: the last survey that had it on screen.
    last_shown: Vec<u64>,
    /// Those on screen that may stay.
    staying: Vec<Neighbour>,
    /// The slots of the view's marks.
    pub marked: Vec<Slot>,
    /// The indices on the screen of those that have to leave it, in order.
    pub leaving: Vec<u16>,
    /// Those that should be on screen and are not.
    pub missing: Vec<Neighbour>,
}

/// Where a player looks from, what it may see, and when to look again.
#[derive(Debug)]
pub(crate) struct Interest {
    pub me: EntityId,
    pub slot: Slot,
    pub space: Space,
    pub centre: IVec2,
    /// Those to treat as if they stood beside the player.
    pub marks: Rc<[EntityId]>,
    pub groups: Rc<[Group]>,
    pub capacity: Capacity,
    /// When to look again for who belongs on screen, and how soon if someone appears nearby.
    pub next_survey: Tick,
    pub soonest_survey: Tick,
    /// Whether the next survey takes over a screen from the crowd lane, so that nobody on it can wait.
    pub is_leaving_crowd: bool,
    /// When the player logged in, or last teleported.
    pub arrived_at: Tick,
    /// If not, entities of fixed kinds are shown as any others.
    pub takes_chunks: bool,
}

impl Interest {
    /// The distance, squared, at which what is shown ends.
    pub fn edge(&self, config: &ViewConfig) -> i64 {
        self.capacity.horizon.unwrap_or(i64::from(config.netcode.view_radius).pow(2)).max(1)
    }

    /// Whether the replica may still lack someone near, whom a list of exceptions would then leave out.
    pub fn is_awaiting_zones(&self, now: Tick) -> bool {
        now < self.arrived_at + ZONE_ARRIVAL_TICKS
    }

    #[inline]
    pub fn is_within(&self, point: IVec2, radius: i32) -> bool {
        distance_squared(point, self.centre) <= i64::from(radius).pow(2)
    }

    /// Lists those within `radius` that are wanted.
    fn gather(
        &self,
        radius: i32,
        replica: &Replica,
        near: &mut Vec<Neighbour>,
        is_wanted: impl Fn(Slot) -> bool,
    ) {
        let mut found = 0;
        let grids = [&replica.positions, &replica.fixed_positions]
            .into_iter()
            .take(if self.takes_chunks { 1 } else { 2 });
        for cell in grids.flat_map(|it| it.grid.within(self.space, self.centre, radius)) {
            near.resize(near.len().max(found + cell.len()), Neighbour::default());
            // Who is near is anyone's guess, so this does not branch on it.
            for &(point, slot) in cell {
                // Cells are a few hundred metres wide at most, so this cannot overflow.
                let rank = (point - self.centre).as_i64vec2().length_squared();
                near[found] = Neighbour { rank, slot, index: None };
                found += usize::from((rank <= i64::from(radius).pow(2)) & is_wanted(slot));
            }
        }
        near.truncate(found);
    }

    /// Lists the entities on screen that have to leave it, and those that are missing.
    pub(super) fn survey(
        &mut self,
        screen: &Screen,
        (replica, pacing): (&Replica, &Pacing),
        survey: &mut Survey,
    ) {
        let may_return = self.check_screen(screen, replica, survey);
        let Survey { number, last_shown, staying, marked, leaving, missing } = survey;
        let limit = self.capacity.limit;
        // In a crowd, nearly always enough are found a little beyond where the last frame's ended.
        let guess = self.capacity.horizon.map(|horizon| (horizon + horizon / 4).isqrt() as i32);
        for radius in guess
            .filter(|&it| it < pacing.entry && marked.is_empty())
            .into_iter()
            .chain([pacing.entry])
        {
            self.gather(radius, replica, missing, |it| last_shown[it as usize] != *number);
            missing.retain(|it| !replica.entities.is_hidden_from(it.slot, &self.groups));
            let is_within = |it: &&Neighbour| it.rank <= i64::from(radius).pow(2);
            if radius < pacing.entry
                && missing.len() + staying.iter().filter(is_within).count() > limit
            {
                break;
            }
        }
        missing.iter_mut().filter(|it| marked.contains(&it.slot)).for_each(|it| it.rank = 0);

        self.capacity.horizon = None;
        if staying.len() + missing.len() > limit {
            for it in staying.iter_mut() {
                it.rank = if marked.contains(&it.slot) { 0 } else { it.rank - it.rank / 128 };
            }
            missing.append(staying);
            self.capacity.horizon = partition_nearest(missing, limit);
            leaving.extend(missing.drain(limit..).filter_map(|it| it.index));
            leaving.sort_unstable();
            missing.retain(|it| it.index.is_none());
        }

        let arrivals =
            if std::mem::take(&mut self.is_leaving_crowd) { usize::MAX } else { ARRIVALS.0 };
        let rest = match partition_nearest(missing, arrivals) {
            Some(_) => ARRIVALS.1 * pacing.frame_ticks,
            None => ((screen.visible.len() / SURVEY_SLOWS.0) as u64).min(SURVEY_SLOWS.1),
        };
        missing.truncate(arrivals);
        let is_close = self.capacity.horizon.is_some_and(|it| it < CLOSE_HORIZON.pow(2));
        self.soonest_survey = replica.tick + rest;
        let wait =
            if may_return { 0 } else { rest.max(if is_close { 0 } else { pacing.survey_ticks }) };
        self.next_survey = replica.tick + wait;
    }

    /// Sorts those on screen into those that may stay and those that cannot. Returns whether any of the
    /// second could be shown again once it has left.
    fn check_screen(&self, screen: &Screen, replica: &Replica, survey: &mut Survey) -> bool {
        let (entities, reach) = (&replica.entities, i64::from(replica.config.reach).pow(2));
        let Survey { number, last_shown, staying, leaving, .. } = survey;
        *number += 1;
        last_shown.resize(entities.capacity(), 0);
        if entities.id(self.slot) == self.me {
            last_shown[self.slot as usize] = *number;
        }
        staying.clear();
        leaving.clear();
        let mut may_return = false;
        for ((slot, is_leaving), index) in screen.slots().zip(0..) {
            let state = entities.state(slot);
            let is_lost = || {
                let entity = entities.at(slot);
                entity.gone
                    || (entity.id, entity.zone.space)
                        != (screen.visible[usize::from(index)].id, self.space)
            };
            if (is_leaving || state.discontinuity_at > screen.checked.0) && is_lost() {
                leaving.push(index);
                continue;
            }
            last_shown[slot as usize] = *number;
            let rank = distance_squared(state.place, self.centre);
            let is_in_view = rank <= reach && !entities.is_hidden_from(slot, &self.groups);
            if is_in_view && !is_leaving {
                staying.push(Neighbour { rank, slot, index: Some(index) });
            } else {
                leaving.push(index);
                may_return |= is_in_view;
            }
        }
        may_return
    }
}

/// If there are more than `count`, puts the nearest first, and returns the rank of the nearest of the rest.
fn partition_nearest(candidates: &mut [Neighbour], count: usize) -> Option<i64> {
    // A rank takes 40 bits at most, and one number compares faster than a pair.
    let key = |it: &Neighbour| (it.rank as u64) << 24 | u64::from(it.slot & 0xff_ffff);
    (candidates.len() > count).then(|| candidates.select_nth_unstable_by_key(count, key).1.rank)
}
