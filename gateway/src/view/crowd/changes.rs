//! A crowd's changes since one tick, encoded once for all clients.
//!
//! Members are grouped by the cell that they were in then and the one that they are in now. What a client needs
//! of a group depends only on its tiers for those two cells, so a group is encoded once for each pair of tiers.

use std::ops::Range;
use std::rc::Rc;

use glam::IVec2;
use rustc_hash::FxHashMap;
use zonecast_protocol::crowd::{CrowdEntry, TurnRecord};
use zonecast_protocol::downstream::Reliable;
use zonecast_protocol::motion_record::Handle;
use zonecast_protocol::{EntityId, Group, Space, Tick};

use super::subscription::Tier;
use crate::replica::{CrowdMember, Grid, Replica};

/// A client's tier for something at its last frame, and now. `None` is off screen.
pub(super) type Tiers = (Option<Tier>, Option<Tier>);
pub(super) const STAYS_EXACT: Tiers = (Some(Tier::EXACT), Some(Tier::EXACT));

/// The members that have stayed in one cell, or that have gone from one cell to another.
#[derive(Debug)]
pub(super) struct CellGroup {
    pub visible_to: Option<Rc<[Group]>>,
    pub count: usize,
    /// The last of them, as an index into [`CrowdChanges::members`].
    last_member: u32,
    /// Another group that has stayed in the same cell, and that others may see.
    sibling: Option<u32>,
}

/// A group with something to say to a client that has its cells on every frame. It holds all that such a client
/// reads, since most frames have nothing else.
#[derive(Debug)]
pub(super) struct ActiveGroup {
    pub number: u32,
    pub from: Option<IVec2>,
    pub to: Option<IVec2>,
    pub is_public: bool,
    pub exact_bytes: Range<u32>,
}

type CellKey = (Space, IVec2);

/// Of the groups that have stayed in one cell, the one that everyone may see, and the last.
#[derive(Debug, Default)]
struct CellGroups {
    public: Option<u32>,
    last: Option<u32>,
}

#[derive(Debug)]
pub(super) struct CrowdChanges {
    pub since: Tick,
    pub groups: Vec<CellGroup>,
    /// Each with its group, and the index of the one before it there.
    members: Vec<(Handle, u32, Option<u32>)>,
    /// By the middle of the cell that they are in.
    pub active: Grid<ActiveGroup>,
    /// Those of them that have left a cell, by that.
    pub moved: Grid<ActiveGroup>,
    stayed: FxHashMap<CellKey, CellGroups>,
    /// Where a group's bytes are, once they have been asked for.
    encoded: FxHashMap<(u32, Tiers), Range<u32>>,
    /// Each entity's groups, in order of id. It is made when a client with marks first needs it.
    by_id: Vec<(EntityId, u32)>,
}

impl CrowdChanges {
    pub fn new(since: Tick, replica: &Replica, bytes: &mut Vec<u8>) -> CrowdChanges {
        let (config, side) = (&replica.config, replica.config.crowd_cell);
        let (block, middle) = (config.crowd_radius(), |cell: &IVec2| cell * side + side / 2);
        let count = replica.crowd.members().len();
        let mut changes = CrowdChanges {
            since,
            groups: Vec::with_capacity(count),
            members: Vec::with_capacity(count),
            active: Grid::new(block),
            moved: Grid::new(block),
            stayed: FxHashMap::with_capacity_and_hasher(count, Default::default()),
            encoded: FxHashMap::default(),
            by_id: Vec::new(),
        };
        let (mut others, mut active) = (FxHashMap::default(), Vec::new());
        for member in replica.crowd.members() {
            let (from, to) = (member.cell_at(since), member.cell_at(replica.tick));
            let stayed_in = from.filter(|_| from == to).map(|cell| (member.space, cell));
            let number = match (stayed_in, &member.visible_to) {
                _ if from.or(to).is_none() => continue,
                (Some(place), None) => changes.public_group_in(place),
                (_, visible_to) => *others
                    .entry((member.space, from, to, visible_to))
                    .or_insert_with(|| changes.add_group(visible_to.clone(), stayed_in)),
            };
            let (group, index) =
                (&mut changes.groups[number as usize], changes.members.len() as u32);
            changes.members.push((
                member.handle,
                number,
                (group.count > 0).then_some(group.last_member),
            ));
            (group.last_member, group.count) = (index, group.count + 1);
            if from != to || member.changed_at > since {
                active.push((number, member.space, from, to));
            }
        }
        active.sort_unstable_by_key(|it| it.0);
        active.dedup_by_key(|it| it.0);
        for (number, space, from, to) in active {
            let has_both = from.and(to).is_some();
            let exact_bytes =
                if has_both { changes.encode(number, STAYS_EXACT, replica, bytes) } else { 0..0 };
            let is_public = changes.groups[number as usize].visible_to.is_none();
            let group =
                || ActiveGroup { number, from, to, is_public, exact_bytes: exact_bytes.clone() };
            to.inspect(|to| changes.active.insert(space, middle(to), group()));
            let left = from.filter(|_| from != to);
            left.inspect(|from| changes.moved.insert(space, middle(from), group()));
        }
        changes
    }

    fn add_group(&mut self, visible_to: Option<Rc<[Group]>>, stayed_in: Option<CellKey>) -> u32 {
        let number = self.groups.len() as u32;
        let is_public = visible_to.is_none();
        let sibling = stayed_in.and_then(|place| {
            let cell = self.stayed.entry(place).or_default();
            cell.public = if is_public { Some(number) } else { cell.public };
            cell.last.replace(number)
        });
        self.groups.push(CellGroup { visible_to, count: 0, last_member: 0, sibling });
        number
    }

    fn public_group_in(&mut self, place: CellKey) -> u32 {
        let known = self.stayed.get(&place).and_then(|it| it.public);
        known.unwrap_or_else(|| self.add_group(None, Some(place)))
    }

    /// The groups that have stayed in a cell.
    pub fn stayed_in(&self, space: Space, cell: IVec2) -> impl Iterator<Item = u32> {
        let first = self.stayed.get(&(space, cell)).and_then(|it| it.last);
        std::iter::successors(first, |&it| self.groups[it as usize].sibling)
    }

    pub fn members_of<'a>(
        &'a self,
        number: u32,
        replica: &'a Replica,
    ) -> impl Iterator<Item = &'a CrowdMember> {
        let last = self.members[self.groups[number as usize].last_member as usize];
        let all = std::iter::successors(Some(last), |it| Some(self.members[it.2? as usize]));
        all.map(|it| replica.crowd.get(it.0))
    }

    fn encode(
        &self,
        number: u32,
        tiers: Tiers,
        replica: &Replica,
        bytes: &mut Vec<u8>,
    ) -> Range<u32> {
        let start = bytes.len() as u32;
        for member in self.members_of(number, replica) {
            put_member(member, tiers, self.since, replica, bytes);
        }
        start..bytes.len() as u32
    }

    /// Where in `bytes` a group is, for a client with these tiers.
    pub fn bytes_of(
        &mut self,
        number: u32,
        tiers: Tiers,
        replica: &Replica,
        bytes: &mut Vec<u8>,
    ) -> Range<u32> {
        if let Some(known) = self.encoded.get(&(number, tiers)) {
            return known.clone();
        }
        let range = self.encode(number, tiers, replica, bytes);
        self.encoded.insert((number, tiers), range.clone());
        range
    }

    /// Lists the groups that hold any of these entities.
    pub fn find_groups<'a>(
        &mut self,
        ids: impl Iterator<Item = &'a EntityId>,
        replica: &Replica,
    ) -> Vec<u32> {
        let mut found = Vec::new();
        for id in ids {
            if self.by_id.is_empty() {
                self.by_id =
                    self.members.iter().map(|it| (replica.crowd.get(it.0).id, it.1)).collect();
                self.by_id.sort_unstable();
            }
            let entries = &self.by_id[self.by_id.partition_point(|it| it.0 < *id)..];
            found.extend(entries.iter().take_while(|it| it.0 == *id).map(|it| it.1));
        }
        found.sort_unstable();
        found.dedup();
        found
    }
}

/// Appends what a client lacks of a member, if its last frame was on the tick `since`.
pub(super) fn put_member(
    member: &CrowdMember,
    tiers: Tiers,
    since: Tick,
    replica: &Replica,
    out: &mut Vec<u8>,
) {
    let (handle, now, unit) = (member.handle, replica.tick, replica.config.unit);
    let mut put = |entry: CrowdEntry| entry.write(now, unit, out);
    let (before, after) = match tiers {
        (None, None) => return,
        (Some(_), None) => return put(CrowdEntry::Leave(handle)),
        (before, Some(after)) => (before, after),
    };
    let entity = replica.entities.at(member.slot);
    let radius = || CrowdEntry::Message(Reliable::Radius { handle, radius: entity.radius });
    let Some(before) = before else {
        let (id, kind, values) = (entity.id, entity.kind, entity.values());
        put(CrowdEntry::Message(Reliable::Meet { handle, id, kind, values }));
        entity.radius.inspect(|_| put(radius()));
        return put(CrowdEntry::Motion(handle, after.round(member.motion(), now, unit)));
    };
    // The client has everything up to this tick. In a slower tier it may have more, so it is sent no patches.
    let known = before.last_due(handle, since);
    if after.last_due(handle, now) <= known {
        return;
    }
    let mut revision = replica.crowd.revision_at(known);
    if entity.radius_changed_at > revision {
        put(radius());
    }
    if entity.fields_changed_at > revision {
        let fields = entity.field_updates(&mut revision, before == Tier::EXACT);
        put(CrowdEntry::Message(Reliable::Change { handle, fields }));
    }
    if member.motion().tick > known {
        let motion = after.round(member.motion(), now, unit);
        let oldest = member.records.partition_point(|it| it.tick <= known).saturating_sub(1);
        put(match TurnRecord::of(&motion, member.records.range(oldest..), unit) {
            Some(turn) => CrowdEntry::Turn(handle, turn),
            None => CrowdEntry::Motion(handle, motion),
        });
    }
}
