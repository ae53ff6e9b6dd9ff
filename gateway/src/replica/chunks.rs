//! The replica's solids and squares of tiles, by chunk. Each is encoded once, for every client that comes near it.

use std::hash::BuildHasher;
use std::sync::Arc;

use glam::IVec2;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};
use zonecast_protocol::changes::Footprint;
use zonecast_protocol::chunks::{Blocking, ChunkItem, Standing, chunk_at, put_chunk_start};
use zonecast_protocol::schema::KindSchema;
use zonecast_protocol::{EntityId, Group, Space, Tick};

use super::entities::{ReplicaEntity, may_see};

/// A chunk remembers this many of the things that have left it. A client that is further behind is sent it whole.
const REMOVALS: usize = 16;

pub(crate) type ChunkKey = (Space, IVec2);

#[derive(Debug)]
struct Item {
    id: EntityId,
    revision: u64,
    bytes: Box<[u8]>,
    /// A door's group, and the bytes for its members.
    for_members: Option<(u64, Box<[u8]>)>,
    visible_to: Option<Arc<[Group]>>,
}

impl Item {
    fn is_same_for_all(&self) -> bool {
        self.for_members.is_none() && self.visible_to.is_none()
    }

    fn bytes_for(&self, groups: &[Group]) -> Option<&[u8]> {
        let door = self
            .for_members
            .as_ref()
            .filter(|(group, _)| groups.iter().any(|it| it.number() == *group));
        may_see(groups, self.visible_to.as_deref())
            .then_some(door.map_or(&self.bytes, |(_, bytes)| bytes))
    }
}

/// What a client has of a chunk.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct HeldChunk {
    /// With 0, whatever it lacks is sent whole.
    pub revision: u64,
    /// Of the items that it is shown, and 0 if there are none. While this stays the same it is sent nothing, since
    /// that would give away where something hidden is.
    pub digest: u64,
}

#[derive(Debug, Default)]
pub(crate) struct Chunk {
    revision: u64,
    /// What a client has of it who is in no group.
    digest: u64,
    /// The whole chunk as one message; empty if that differs between players.
    whole: Box<[u8]>,
    /// A client that has an earlier revision than this needs the whole chunk.
    oldest: u64,
    items: Vec<Item>,
    /// Each with its revision, and the first tick without it.
    removals: Vec<(u64, EntityId, Tick)>,
}

impl Chunk {
    /// Whether a player's groups make no difference to it.
    pub fn is_same_for_all(&self) -> bool {
        !self.whole.is_empty()
    }

    fn digest_for(&self, groups: &[Group]) -> u64 {
        let shown = self
            .items
            .iter()
            .filter_map(|it| Some(FxBuildHasher.hash_one((it.id, it.bytes_for(groups)?)) | 1));
        shown.fold(0, |digest, hash| digest.rotate_left(5) ^ hash)
    }

    /// Appends the message that a client needs, if any, and returns what it has then.
    pub fn put(
        &self,
        at: IVec2,
        held: HeldChunk,
        groups: &[Group],
        out: &mut Vec<u8>,
    ) -> HeldChunk {
        let digest = if self.is_same_for_all() { self.digest } else { self.digest_for(groups) };
        if digest != held.digest {
            self.put_since(at, held.revision, groups, out);
        }
        HeldChunk { revision: self.revision, digest }
    }

    fn put_since(&self, at: IVec2, known: u64, groups: &[Group], out: &mut Vec<u8>) {
        let is_whole = known < self.oldest;
        if is_whole && self.is_same_for_all() {
            return out.extend_from_slice(&self.whole);
        }
        let items = self.items.iter().filter(|it| is_whole || it.revision > known);
        let items = items.filter_map(|it| it.bytes_for(groups));
        let removals = self.removals.iter().filter(|it| !is_whole && it.0 > known);
        put_chunk_start(at, is_whole, removals.clone().count() + items.clone().count(), out);
        removals.for_each(|&(_, id, since)| ChunkItem { id, since, standing: None }.put(at, out));
        items.for_each(|bytes| out.extend_from_slice(bytes));
    }
}

#[derive(Debug, Default)]
pub(crate) struct ChunkTable {
    chunks: FxHashMap<ChunkKey, Chunk>,
    places: FxHashMap<EntityId, ChunkKey>,
    revision: u64,
    changed: FxHashSet<ChunkKey>,
}

impl ChunkTable {
    pub fn is_empty(&self) -> bool {
        self.chunks.is_empty()
    }

    #[inline]
    pub fn get(&self, space: Space, chunk: IVec2) -> Option<&Chunk> {
        self.chunks.get(&(space, chunk))
    }

    /// Takes an entity as it is at the end of the tick `now`.
    pub fn update(
        &mut self,
        (entity, kind): (&ReplicaEntity, &KindSchema),
        Footprint { since, solid }: Footprint,
        visible_to: Option<&Arc<[Group]>>,
        now: Tick,
    ) {
        let id = entity.id;
        if entity.gone || solid.is_none() && kind.solid.is_none() {
            return self.remove(id, if entity.gone { now + 1 } else { since });
        }
        let at = solid.map_or(entity.motion.position.truncate(), |it| it.centre());
        let key = (entity.zone.space, chunk_at(at));
        if self.places.get(&id).is_some_and(|old| *old != key) {
            self.remove(id, since);
        }
        let encode = |blocking| {
            let shape = solid.map(|it| it.shape()).filter(|&it| Some(it) != kind.solid);
            let shown = kind.solid.map(|_| (entity.kind, entity.motion.facing, entity.values()));
            let (standing, mut bytes) =
                (Some(Standing { at, blocking, shape, entity: shown }), Vec::new());
            ChunkItem { id, since, standing }.put(key.1, &mut bytes);
            bytes.into_boxed_slice()
        };
        let blocker = solid.filter(|it| it.blocks);
        self.revision += 1;
        let item = Item {
            id,
            revision: self.revision,
            bytes: encode(if blocker.is_some() { Blocking::Everything } else { Blocking::Nothing }),
            for_members: blocker.and_then(|it| Some((it.passable_for?, encode(Blocking::Shots)))),
            visible_to: visible_to.cloned(),
        };
        let chunk = self
            .chunks
            .entry(key)
            .or_insert_with(|| Chunk { oldest: item.revision, ..Chunk::default() });
        match chunk.items.iter_mut().find(|old| old.id == id) {
            // Some can no longer see it, and nobody else may be told of it.
            Some(old) if old.visible_to != item.visible_to => {
                (*old, chunk.oldest) = (item, self.revision)
            }
            Some(old) if (&old.bytes, &old.for_members) == (&item.bytes, &item.for_members) => {
                return;
            }
            Some(old) => *old = item,
            None => chunk.items.push(item),
        }
        chunk.revision = self.revision;
        self.places.insert(id, key);
        self.changed.insert(key);
    }

    fn remove(&mut self, id: EntityId, since: Tick) {
        let Some(key) = self.places.remove(&id) else { return };
        let chunk = self.chunks.get_mut(&key).expect("it has the entity");
        let was_hidden =
            chunk.items.extract_if(.., |it| it.id == id).any(|it| it.visible_to.is_some());
        self.revision += 1;
        chunk.revision = self.revision;
        chunk.removals.push((self.revision, id, since));
        if was_hidden {
            chunk.oldest = self.revision;
        } else if chunk.removals.len() > REMOVALS {
            chunk.oldest = chunk.oldest.max(chunk.removals.remove(0).0);
        }
        chunk.removals.retain(|it| it.0 > chunk.oldest);
        self.changed.insert(key);
    }

    /// Ends a tick, and returns the chunks that have changed on it.
    pub fn take_changed(&mut self) -> FxHashSet<ChunkKey> {
        for key in &self.changed {
            let chunk = self.chunks.get_mut(key).expect("only this removes one");
            let mut whole = Vec::new();
            if chunk.items.iter().all(Item::is_same_for_all) {
                put_chunk_start(key.1, true, chunk.items.len(), &mut whole);
                chunk.items.iter().for_each(|item| whole.extend_from_slice(&item.bytes));
            }
            (chunk.whole, chunk.digest) = (whole.into(), chunk.digest_for(&[]));
            chunk.items.is_empty().then(|| self.chunks.remove(key));
        }
        std::mem::take(&mut self.changed)
    }
}
