//! Works out where a client drew the members of a crowd. Nothing was logged for that: the cells that each of
//! its frames had say which of a member's records it was sent, and when.

use std::collections::VecDeque;

use glam::{IVec2, IVec3};
use zonecast_maths::geometry::cells_between;
use zonecast_protocol::link::VisibleSet;
use zonecast_protocol::motion::{MAX_EASE_TICKS, Motion, Track};
use zonecast_protocol::motion_record::MAX_AGE;
use zonecast_protocol::{EntityId, Moment, Tick, TickRate};

use super::subscription::{CellSubscription, SentLane, Tier};
use crate::replica::{CrowdMember, MemberSummary, Replica};
use crate::tuning::view_config::{ROUNDING, ViewConfig};
use crate::view::interest::Interest;
use crate::watched_zones::watched_distance;

/// For how many members in all a worker does this in a second, which takes about a tenth of that.
const MEMBERS_A_SECOND: u32 = 200_000;
/// However many commands share those, each has it done for this many.
const MIN_MEMBERS: usize = 64;
/// At most this many are listed as too far to be shown, since a projectile keeps the list. Shots then end
/// where the list does, in the outermost cells.
const MAX_LISTED: usize = 256;
/// A player who has just arrived has those who are shown listed instead, up to this many.
const MAX_LISTED_SHOWN: usize = 2_048;
/// Within this distance, rounding alone can decide which of two bodies a shot meets first.
const CLOSE: i64 = 8_000;

/// A client's further commands on one tick get only that, and so take nothing from the others.
const COMMANDS_A_TICK: usize = 3;

/// Counts commands, on the latest tick that had any and on the one before.
#[derive(Debug, Default)]
pub(crate) struct CommandCount {
    tick: Tick,
    counts: [usize; 2],
}

impl CommandCount {
    fn add(&mut self, now: Tick) -> [usize; 2] {
        self.counts = match now.since(std::mem::replace(&mut self.tick, now)) {
            0 => [self.counts[0] + 1, self.counts[1]],
            1 => [1, self.counts[0]],
            _ => [1, 0],
        };
        self.counts
    }
}

/// Shares out a worker's time for rewinding crowds, so that a flood of commands cannot take it all.
#[derive(Debug, Default)]
pub(crate) struct RewindAllowance(CommandCount);

impl RewindAllowance {
    /// For how many members one more of a client's commands may have it done.
    pub fn take(&mut self, client: &mut CommandCount, now: Tick, rate: TickRate) -> usize {
        if client.add(now)[0] > COMMANDS_A_TICK {
            return MIN_MEMBERS;
        }
        let [commands, before] = self.0.add(now);
        ((MEMBERS_A_SECOND / rate.per_second()) as usize / commands.max(before)).max(MIN_MEMBERS)
    }
}

/// How far a shot may reach in the cells within `radius`. It ends where the replica may, which could not say
/// who is hidden beyond.
pub(crate) fn crowd_reach(radius: i32, interest: &Interest, replica: &Replica) -> i32 {
    let map = &replica.world_info.maps[usize::from(interest.space.map)];
    replica
        .config
        .crowd_reach(radius)
        .min(watched_distance(map, replica.config.netcode.view_radius))
}

/// How many of the lanes are of earlier ticks than `tick`, which is recent.
pub(super) fn count_before(deliveries: &VecDeque<SentLane>, tick: Tick) -> usize {
    deliveries.iter().rposition(|it| it.tick < tick).map_or(0, |last| last + 1)
}

/// Visits everyone within `radius` of a player, with their distance squared.
fn visit_near(
    interest: &Interest,
    radius: i32,
    replica: &Replica,
    mut visit: impl FnMut(i64, &MemberSummary),
) {
    let (grid, space, centre) = (&replica.positions.grid, interest.space, interest.centre);
    let mut visit_if_near = |place: IVec2, summary: &MemberSummary| {
        let distance = (place - centre).as_i64vec2().length_squared();
        if distance <= i64::from(radius).pow(2) {
            visit(distance, summary);
        }
    };
    for cell in cells_between(grid.cell(centre - radius), grid.cell(centre + radius)) {
        match replica.crowd.summaries(space, cell) {
            Some(summaries) => summaries.iter().for_each(|(place, it)| visit_if_near(*place, it)),
            None => grid.contents(space, cell).iter().for_each(|&(place, slot)| {
                visit_if_near(place, &MemberSummary::unknown(replica.entities.id(slot), slot))
            }),
        }
    }
}

/// One client's screen at one time.
pub(crate) struct CrowdScreen<'a> {
    deliveries: &'a VecDeque<SentLane>,
    /// How many of them the client had, and the index of the last that had taken effect.
    received: usize,
    reached: usize,
    subscription: &'a CellSubscription,
    time: Moment,
}

impl<'a> CrowdScreen<'a> {
    pub(super) fn new(
        deliveries: &'a VecDeque<SentLane>,
        time: Moment,
        frame: Tick,
    ) -> Option<Self> {
        let received = count_before(deliveries, Tick(frame.0.saturating_add(1)));
        let reached = count_before(deliveries, frame.min(time.floor()) + 1);
        let reached = reached.checked_sub(1)?;
        let subscription = deliveries[reached].subscription.as_ref()?;
        Some(CrowdScreen { deliveries, received, reached, subscription, time })
    }

    /// The ticks for which the client had no frame. There is a bit for each of 64, and the lowest is for `until`.
    fn silent_ticks(&self, until: Tick) -> u64 {
        let ticks = self.deliveries.range(..self.received).rev().filter(|it| it.tick <= until);
        let ages = ticks.map(|it| until.since(it.tick)).take_while(|&it| it <= MAX_EASE_TICKS);
        !ages.fold(0, |bits, age| bits | 1 << age)
    }

    /// The ticks whose records the client may have had too late to draw them as they were made, with the bits of
    /// [`CrowdScreen::silent_ticks`].
    fn late_ticks(&self, until: Tick) -> u64 {
        let first = count_before(self.deliveries, until.back(2 * MAX_EASE_TICKS));
        let recent = || self.deliveries.range(first.saturating_sub(1)..self.received);
        if !recent().all(|it| it.subscription.as_ref().is_some_and(|it| it.is_all_exact())) {
            return u64::MAX;
        }
        let after = |tick: Tick| !u64::MAX.unbounded_shl(until.since(tick).min(64) as u32);
        let pairs = recent()
            .zip(recent().skip(1))
            .filter(|(_, it)| it.tick + MAX_EASE_TICKS >= self.time.floor());
        let late = pairs.map(|(before, it)| after(before.tick) & !after(it.tick.back(MAX_AGE + 1)));
        late.fold(after(self.deliveries[self.received - 1].tick), |all, more| all | more)
    }

    /// Who was on it, and who was drawn somewhere other than the truth, and where. Of those who may have been,
    /// that is worked out for the `most` who matter most: the close, and then those who may be far out.
    pub fn describe(
        &self,
        interest: &Interest,
        most: usize,
        replica: &Replica,
    ) -> (VisibleSet, Vec<(EntityId, IVec3)>) {
        let Replica { config, crowd, entities, .. } = replica;
        let (subscription, delivery) = (self.subscription, &self.deliveries[self.reached]);
        let has_marks = !subscription.marks.is_empty();
        let radius = if has_marks { config.crowd_radius() } else { subscription.visible };
        let mut reach = crowd_reach(radius, interest, replica);
        // The player may have been drawn some way from where it is now.
        let farthest = reach + reach / 8;
        // A record bends the line from the tick before it, and can be replaced by one that is later still.
        let (tick, until) = (self.time.floor(), self.time.floor() + 1 + MAX_AGE);
        let late_ticks = self.late_ticks(until) >> MAX_AGE << MAX_AGE;

        let silent = self.silent_ticks(until);
        // How many ticks ago the frame that it was drawing left, and the first record that can still be easing in.
        let (frame_age, eased_age) =
            (replica.tick.since(delivery.tick), replica.tick.since(tick.back(MAX_EASE_TICKS)));

        let (mut shown, mut hidden) = (Vec::with_capacity(MAX_LISTED), Vec::new());
        let (mut too_far, mut doubtful) = (Vec::with_capacity(MAX_LISTED), Vec::new());
        visit_near(interest, farthest, replica, |distance, latest| {
            let is_marked = subscription.marks.contains(&latest.id);
            let is_plain = u64::from(latest.ticks_in_cell) > frame_age && !is_marked;
            let found = match is_plain {
                true => subscription.tier_of_cell(latest.cell, config).map(|tier| (*latest, tier)),
                false => crowd
                    .member_at(latest.slot, delivery.tick, entities)
                    .and_then(|it| Some((it.summary(replica.tick), delivery.tier_of(it, config)?))),
            };
            let Some((member, tier)) = found else {
                return match entities.visible_to(latest.slot) {
                    Some(_) => hidden.push(latest.id),
                    None => too_far.push((distance, latest.id)),
                };
            };
            shown.push(member.id);
            let (turns, is_close) =
                (member.turns.until(until), distance <= CLOSE.pow(2) || is_marked);
            // Of two records between frames, only the second is sent.
            let replaced =
                silent & (turns << 1 | turns << 2 & silent << 1) & ((1 << MAX_EASE_TICKS) - 1);
            let is_doubtful = turns & (late_ticks | replaced) != 0;
            if is_close || is_doubtful || u64::from(member.accurate_ticks) <= eased_age {
                let may_lag = tier != Tier::EXACT
                    && u64::from(turns.trailing_zeros()) <= tier.period() + MAX_EASE_TICKS;
                doubtful.push(((!is_close, !may_lag, distance), latest.slot));
            }
        });
        if too_far.len() > MAX_LISTED && shown.len() > MAX_LISTED {
            reach = reach.min(too_far.select_nth_unstable(MAX_LISTED).1.0.isqrt() as i32 - 1);
            too_far.truncate(MAX_LISTED);
        }
        hidden.extend(too_far.iter().map(|&(_, id)| id));
        let is_unsure = interest.is_awaiting_zones(replica.tick) && shown.len() <= MAX_LISTED_SHOWN;
        let visible = if hidden.len() > shown.len() || is_unsure {
            shown.sort_unstable();
            VisibleSet::Only(shown)
        } else {
            hidden.sort_unstable();
            VisibleSet::Within(reach, hidden)
        };

        if doubtful.len() > most {
            doubtful.select_nth_unstable(most);
            doubtful.truncate(most);
        }
        let (mut records, mut track) = Default::default();
        let misplaced = doubtful.into_iter().filter_map(|((is_far, ..), slot)| {
            let member = crowd.member_at(slot, delivery.tick, entities)?;
            let drawn = self.position(member, &mut records, &mut track, config)?;
            let truth = entities.at(slot).track.position_at(self.time)?;
            let rounding = if is_far { ROUNDING } else { 0 };
            let error = truth.as_i64vec3().distance_squared(drawn.as_i64vec3());
            // Listing a marked one lets it be hit however far it is.
            let is_listed = error > rounding.pow(2) || subscription.marks.contains(&member.id);
            (is_listed && member.id != interest.me).then_some((member.id, drawn))
        });
        let mut misplaced: Vec<_> = misplaced.collect();
        misplaced.sort_unstable_by_key(|&(id, _)| id);
        (visible, misplaced)
    }

    /// Where a member that was on screen was drawn. `records` and `track` are working memory.
    fn position(
        &self,
        member: &CrowdMember,
        records: &mut Vec<Motion>,
        track: &mut Track,
        config: &ViewConfig,
    ) -> Option<IVec3> {
        let (mut end, mut needed) = (self.received, self.time.floor());
        for record in member.records.iter().rev() {
            // It was sent in the first frame that updated the member, unless another had replaced it by then.
            let start = count_before(self.deliveries, record.tick).min(end);
            let mut frames = start..std::mem::replace(&mut end, start);
            let Some(sent) = frames.find_map(|it| self.sent_in(it, member, record, config)) else {
                continue;
            };
            records.push(sent);
            if sent.tick + if sent.snap { 0 } else { MAX_EASE_TICKS } <= needed {
                break;
            }
            // It eases from where the one before had got to.
            needed = needed.min(sent.tick.back(1));
        }
        track.clear();
        for record in records.drain(..).rev() {
            if record.snap { track.push(record) } else { track.ease_to(record) }
        }
        track.position_at(self.time)
    }

    /// `record` as one delivery carried it, if that updated the member. One that showed it is a snap.
    fn sent_in(
        &self,
        index: usize,
        member: &CrowdMember,
        record: &Motion,
        config: &ViewConfig,
    ) -> Option<Motion> {
        let last_due = |it: &SentLane| {
            it.tier_of(member, config).map(|tier| (tier, tier.last_due(member.handle, it.tick)))
        };
        let (tier, due) = last_due(&self.deliveries[index])?;
        let known = index.checked_sub(1).and_then(|before| last_due(&self.deliveries[before]));
        let rounded = || tier.round(record, self.deliveries[index].tick, config.unit);
        known
            .is_none_or(|(_, known)| due > known)
            .then(|| Motion { snap: known.is_none(), ..rounded() })
    }
}
