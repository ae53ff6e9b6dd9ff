//! One client's chunk lane: the solids and changed tiles around it, nearest first, and the entities that are shared
//! with it. It has a budget of its own. While nothing changes and nobody walks far, it costs nothing.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use glam::IVec2;
use rustc_hash::FxHashMap;
use zonecast_maths::geometry::{cells_between, distance_squared};
use zonecast_protocol::chunks::{CHUNK_SIDE, ChunkMessage, chunk_at, put_chunk_start};
use zonecast_protocol::{EntityId, Tick};

use super::budget::{Budget, Rate};
use super::interest::Interest;
use super::lanes::ReliableLane;
use crate::replica::{HeldChunk, Replica, Revision, TickSummary, viewers_of};
use crate::tuning::view_config::{LEAVE_MARGIN, ViewConfig};

/// A player walks this far between two looks for chunks.
const STRIDE: i32 = 2_000;
/// The most that one frame carries, since the rest of the frame waits for it.
const MAX_FRAME_BYTES: usize = 16 * 1024;

/// How far a look goes: over all that can come within the view radius before the next.
fn look_radius(config: &ViewConfig) -> i32 {
    config.netcode.view_radius + STRIDE
}

fn is_within(chunk: IVec2, point: IVec2, radius: i32) -> bool {
    let corner = chunk * CHUNK_SIDE;
    distance_squared(point.clamp(corner, corner + CHUNK_SIDE - 1), point)
        <= i64::from(radius).pow(2)
}

#[derive(Debug)]
pub(super) struct ChunkView {
    pub stream: ReliableLane,
    pub budget: Budget,
    /// Where the player was at the last look. Each chunk within `look_radius` of there is held, waiting or empty.
    centre: Option<IVec2>,
    held: FxHashMap<IVec2, HeldChunk>,
    /// Those of which it may lack something.
    waiting: Vec<IVec2>,
    /// The revision that it has of each shared entity's fields.
    shared: BTreeMap<EntityId, Revision>,
    has_shared_changed: bool,
    /// The bytes that waiting chunks get before shared entities have another turn, so that each has half the lane.
    owed_to_chunks: usize,
    has_new_groups: bool,
}

impl ChunkView {
    pub fn new(now: Tick, config: &ViewConfig) -> ChunkView {
        let (stream, centre, held, waiting, shared) = Default::default();
        let budget = Budget::new(now, Rate::chunks(config), config);
        ChunkView {
            stream,
            budget,
            centre,
            held,
            waiting,
            shared,
            has_shared_changed: true,
            owed_to_chunks: 0,
            has_new_groups: false,
        }
    }

    /// Other doors may be open to its player, and other things shown.
    pub fn note_new_groups(&mut self) {
        (self.has_new_groups, self.has_shared_changed) = (true, true);
    }

    /// Notes what has changed on a tick. Call it for every one.
    #[inline]
    pub fn follow(&mut self, summary: &TickSummary, interest: &Interest, config: &ViewConfig) {
        self.has_shared_changed |= !summary.shared.is_empty()
            && viewers_of(&interest.groups).any(|it| summary.shared.contains(&it));
        let Some(centre) = self.centre else { return };
        for &(_, chunk) in
            summary.chunks.within(interest.space, centre, config.chunk_reach()).flatten()
        {
            let matters =
                self.held.contains_key(&chunk) || is_within(chunk, centre, look_radius(config));
            if matters && !self.waiting.contains(&chunk) {
                self.waiting.push(chunk);
            }
        }
    }

    /// Puts as much in the frame as the budget allows, and returns how many bytes that is.
    pub fn fill(&mut self, interest: &Interest, takes_patches: bool, replica: &Replica) -> usize {
        if self.centre.is_none_or(|it| !interest.is_within(it, STRIDE)) {
            self.look(interest, replica);
        }
        if std::mem::take(&mut self.has_new_groups) {
            let differs = |chunk| {
                replica.chunks.get(interest.space, chunk).is_some_and(|it| !it.is_same_for_all())
            };
            for (&chunk, known) in self.held.iter_mut().filter(|(chunk, _)| differs(**chunk)) {
                known.revision = 0;
                self.waiting.push(chunk);
            }
        }
        if self.waiting.is_empty() && !self.has_shared_changed && self.stream.is_clear() {
            return 0;
        }
        let allowed =
            self.budget.refill(replica.tick, Rate::chunks(&replica.config)).min(MAX_FRAME_BYTES);
        // What changes while the client catches up is sent once, as it is then.
        if self.stream.is_clear() {
            let start = self.stream.bytes_mut().len();
            self.put_chunks(allowed, interest, replica);
            let middle = self.stream.bytes_mut().len();
            self.owed_to_chunks = self.owed_to_chunks.saturating_sub(middle - start);
            let has_turn = self.owed_to_chunks == 0 || self.waiting.is_empty();
            if has_turn && std::mem::take(&mut self.has_shared_changed) {
                self.put_shared(interest, takes_patches, replica);
                self.owed_to_chunks = self.stream.bytes_mut().len() - middle;
            }
        }
        self.stream.frame(allowed)
    }

    fn look(&mut self, interest: &Interest, replica: &Replica) {
        let (centre, radius) = (interest.centre, look_radius(&replica.config));
        let before = self.centre.replace(centre);
        if replica.chunks.is_empty() && self.held.is_empty() {
            return;
        }
        let is_new = |&chunk: &IVec2| {
            is_within(chunk, centre, radius)
                && before.is_none_or(|before| !is_within(chunk, before, radius))
                && replica.chunks.get(interest.space, chunk).is_some()
        };
        self.waiting.extend(
            cells_between(chunk_at(centre - radius), chunk_at(centre + radius)).filter(is_new),
        );
        self.waiting.extend(
            self.held.keys().filter(|&&chunk| !is_within(chunk, centre, radius + LEAVE_MARGIN)),
        );
    }

    fn put_chunks(&mut self, allowed: usize, interest: &Interest, replica: &Replica) {
        let (centre, radius) =
            (self.centre.unwrap_or(interest.centre), look_radius(&replica.config));
        let middle = |chunk: IVec2| chunk * CHUNK_SIDE + CHUNK_SIDE / 2;
        self.waiting.sort_unstable_by_key(|&it| {
            Reverse((distance_squared(middle(it), centre), it.to_array()))
        });
        self.waiting.dedup();
        let out = self.stream.bytes_mut();
        let end = out.len() + allowed;
        while let Some(at) = self.waiting.pop_if(|_| out.len() < end) {
            let known = self.held.remove(&at);
            let reach = if known.is_some() { radius + LEAVE_MARGIN } else { radius };
            match is_within(at, centre, reach)
                .then(|| replica.chunks.get(interest.space, at))
                .flatten()
            {
                Some(chunk) => {
                    _ = self
                        .held
                        .insert(at, chunk.put(at, known.unwrap_or_default(), &interest.groups, out))
                }
                None if known.is_some_and(|it| it.digest != 0) => put_chunk_start(at, true, 0, out),
                None => {}
            }
        }
    }

    fn put_shared(&mut self, interest: &Interest, takes_patches: bool, replica: &Replica) {
        let (shown, out) = (replica.shared.shown_to(&interest.groups), self.stream.bytes_mut());
        for (id, _) in self.shared.extract_if(.., |id, _| shown.binary_search(id).is_err()) {
            ChunkMessage::Unshare { id }.put(out);
        }
        for entity in shown.into_iter().filter_map(|id| replica.entities.get(id)) {
            let id = entity.id;
            match self.shared.get_mut(&id).map(|known| entity.field_updates(known, takes_patches)) {
                Some(fields) if fields.is_empty() => {}
                Some(fields) => ChunkMessage::Change { id, fields }.put(out),
                None => {
                    ChunkMessage::Share { id, kind: entity.kind, values: entity.values() }.put(out);
                    self.shared.insert(id, entity.fields_changed_at);
                }
            }
        }
    }
}
