//! What the chunk lane brings: solids, changed tiles and shared entities. Prediction has the first two at once. The
//! scene shows a fixed entity when the view time reaches its frame, like any other.

use std::collections::BTreeMap;
use std::sync::Arc;

use glam::IVec2;
use zonecast_maths::terrain::{Membership, Solid, Terrain, TerrainEdits, TerrainView};
use zonecast_maths::tiles::SquareTiles;
use zonecast_protocol::chunks::{Blocking, ChunkItem, ChunkMessage, Standing};
use zonecast_protocol::schema::{KindId, KindSchema, TILES_KIND};
use zonecast_protocol::{EntityId, PackError, Tick};

use super::scene::Scene;
use crate::Entity;

/// The server has worked out which doors let this player through.
#[derive(Debug)]
struct PassesItsDoors;

impl Membership for PassesItsDoors {
    fn is_in(&self, _: u64, _: u64) -> bool {
        true
    }
}

#[derive(Clone, Copy, Debug)]
struct Held {
    chunk: [i32; 2],
    /// If it is a square of tiles, which.
    square: Option<IVec2>,
}

#[derive(Debug)]
pub(crate) struct Chunks {
    pub terrain: Arc<Terrain>,
    edits: TerrainEdits,
    held: BTreeMap<EntityId, Held>,
    contents: BTreeMap<[i32; 2], Vec<EntityId>>,
    pub shared: BTreeMap<EntityId, Entity>,
    /// What has changed since prediction last looked.
    pub changed: Vec<Solid>,
}

pub(crate) fn kind(kinds: &[Arc<KindSchema>], index: KindId) -> Result<Arc<KindSchema>, PackError> {
    let unknown = || PackError::Shape(format!("kind {index} is not among {} kinds", kinds.len()));
    kinds.get(usize::from(index)).cloned().ok_or_else(unknown)
}

impl Chunks {
    pub fn new(terrain: Arc<Terrain>) -> Chunks {
        let (edits, held, contents, shared, changed) = Default::default();
        Chunks { terrain, edits, held, contents, shared, changed }
    }

    /// The map as the player's body meets it, with every change so far.
    pub fn view(&self) -> TerrainView<'_> {
        self.terrain.edited(Some(&self.edits), u64::MAX - 1).for_walker(0, &PassesItsDoors)
    }

    pub fn forget_before(&mut self, tick: Tick) {
        self.edits.forget_before(tick.0);
    }

    /// Takes a message of the frame of tick `frame`.
    pub fn apply(
        &mut self,
        message: ChunkMessage,
        frame: Tick,
        kinds: &[Arc<KindSchema>],
        scene: &mut Scene,
    ) -> Result<(), PackError> {
        match message {
            ChunkMessage::Chunk { chunk, is_whole, items } => {
                let (chunk, is_listed) =
                    (chunk.to_array(), |id: &EntityId| items.iter().any(|it| it.id == *id));
                let absent = self
                    .contents
                    .get(&chunk)
                    .into_iter()
                    .flatten()
                    .filter(|id| is_whole && !is_listed(id));
                let absent = Vec::from_iter(absent.map(|&id| ChunkItem {
                    id,
                    since: frame + 1,
                    standing: None,
                }));
                for ChunkItem { id, since, standing } in absent.into_iter().chain(items) {
                    match standing {
                        Some(standing) => {
                            self.put((id, chunk), since, standing, (frame, kinds, scene))?
                        }
                        None if self.held.get(&id).is_some_and(|it| it.chunk == chunk) => {
                            self.remove(id, since);
                            scene.hide_fixed(frame, id);
                        }
                        None => {}
                    }
                }
            }
            ChunkMessage::Share { id, kind: index, values } => {
                self.shared.insert(id, Entity::new(id, kind(kinds, index)?, values));
            }
            ChunkMessage::Change { id, fields } => {
                for (field, update) in fields {
                    if let Some(value) = self
                        .shared
                        .get_mut(&id)
                        .and_then(|it| it.fields.get_mut(usize::from(field)))
                    {
                        *value = update.resolve(value)?;
                    }
                }
            }
            ChunkMessage::Unshare { id } => _ = self.shared.remove(&id),
        }
        Ok(())
    }

    fn put(
        &mut self,
        (id, chunk): (EntityId, [i32; 2]),
        since: Tick,
        Standing { at, blocking, shape, entity }: Standing,
        (frame, kinds, scene): (Tick, &[Arc<KindSchema>], &mut Scene),
    ) -> Result<(), PackError> {
        let entity = entity.map(|(index, facing, values)| {
            Ok::<_, PackError>((kind(kinds, index)?, facing, values))
        });
        let (entity, mut square) = (entity.transpose()?, None);
        match entity {
            Some((kind, _, values)) if kind.name == TILES_KIND => {
                let [place, tiles] = &values[..] else {
                    return Err(PackError::Shape("bad square of tiles".into()));
                };
                self.set_square(*square.insert(place.decode()?), &tiles.decode()?, since);
            }
            entity => {
                let shape = shape.or(entity.as_ref().and_then(|it| it.0.solid)).unwrap_or_default();
                let (blocks, passable_for) =
                    (blocking != Blocking::Nothing, (blocking == Blocking::Shots).then_some(0));
                self.set_solid(
                    id,
                    Some(Solid { blocks, passable_for, ..Solid::new(at, shape) }),
                    since,
                );
                if let Some((kind, facing, values)) = entity {
                    let mut entity = Entity::new(id, kind, values);
                    (entity.position, entity.facing) = (at.extend(0), facing);
                    entity.radius = shape.0.max(shape.1).max(shape.2);
                    scene.show_fixed(frame, entity);
                }
            }
        }
        let before = self.held.insert(id, Held { chunk, square }).map(|it| it.chunk);
        if before != Some(chunk) {
            before.into_iter().for_each(|before| self.unlist(id, before));
            self.contents.entry(chunk).or_default().push(id);
        }
        Ok(())
    }

    fn remove(&mut self, id: EntityId, since: Tick) {
        let Some(Held { chunk, square }) = self.held.remove(&id) else { return };
        self.unlist(id, chunk);
        match square {
            Some(square) => self.set_square(square, &SquareTiles::new(), since),
            None => self.set_solid(id, None, since),
        }
    }

    fn unlist(&mut self, id: EntityId, chunk: [i32; 2]) {
        let Some(ids) = self.contents.get_mut(&chunk) else { return };
        ids.retain(|&other| other != id);
        ids.is_empty().then(|| self.contents.remove(&chunk));
    }

    fn set_solid(&mut self, id: EntityId, solid: Option<Solid>, since: Tick) {
        let before = self.edits.solid_of(id.0);
        if self.edits.set_solid(id.0, solid, since.0) {
            self.changed.extend(before.into_iter().chain(solid));
        }
    }

    fn set_square(&mut self, square: IVec2, tiles: &SquareTiles, since: Tick) {
        let Some(grid) = &self.terrain.layout().tiles else { return };
        self.changed.extend(
            self.edits
                .set_square(grid, square, tiles, since.0)
                .into_iter()
                .map(|it| grid.solid(it)),
        );
    }
}
