//! What anyone may know of each entity besides where it is: its public fields, and what it does to the terrain.
//! Like history, this is written only between ticks, and all zones share it during one.

use std::sync::Arc;

use glam::IVec2;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use zonecast_maths::terrain::{Solid, Terrain, TerrainEdits, TerrainView};
use zonecast_maths::tiles::{SquareTiles, TileGrid};
use zonecast_protocol::changes::Footprint;
use zonecast_protocol::{EntityId, KindId, Raw, Space, Tick, ZoneKey};

/// Only an entity that has a public field or a footprint has one.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct PublicState {
    pub kind: KindId,
    pub fields: Arc<[Raw]>,
    pub footprint: Option<Box<Footprint>>,
    /// Whether its fields are a square and its changed tiles.
    pub is_tiles: bool,
}

impl PublicState {
    fn solid(&self) -> Option<Solid> {
        self.footprint.as_ref()?.solid
    }

    fn square(&self) -> Option<(IVec2, SquareTiles)> {
        let ([square, tiles], true) = (&*self.fields, self.is_tiles) else { return None };
        square.decode().ok().zip(tiles.decode().ok())
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct PublicStates {
    /// Both are shared with a keyframe until that is encoded.
    zones: FxHashMap<ZoneKey, Arc<FxHashMap<EntityId, PublicState>>>,
    edits: FxHashMap<Space, Arc<TerrainEdits>>,
    /// The solids and tiles that are new on the next tick to be run, or on the one in progress.
    pub new_obstacles: Vec<(Space, Solid)>,
}

impl PublicStates {
    pub fn get(&self, zone: ZoneKey, id: EntityId) -> Option<&PublicState> {
        self.zones.get(&zone)?.get(&id)
    }

    /// Those of a zone, in order of id.
    pub fn ids_in(&self, zone: ZoneKey) -> Vec<EntityId> {
        let mut ids =
            Vec::from_iter(self.zones.get(&zone).into_iter().flat_map(|it| it.keys()).copied());
        ids.sort_unstable();
        ids
    }

    /// A map as bodies meet it in their step to `tick`.
    #[inline]
    pub fn terrain<'a>(&'a self, map: &'a Terrain, space: Space, tick: Tick) -> TerrainView<'a> {
        map.edited(self.edits.get(&space).map(|it| &**it), tick.0)
    }

    /// How many solids, and how many changed tiles, all maps have.
    pub fn edit_counts(&self) -> (usize, usize) {
        let sum = |count: fn(&TerrainEdits) -> usize| self.edits.values().map(|it| count(it)).sum();
        (sum(TerrainEdits::solid_count), sum(TerrainEdits::changed_tile_count))
    }

    pub fn set(
        &mut self,
        zone: ZoneKey,
        id: EntityId,
        state: PublicState,
        grid: Option<&TileGrid>,
    ) {
        if let Some(&Footprint { since, solid }) = state.footprint.as_deref() {
            self.set_solid(zone.space, id, solid, since);
            if let Some((grid, (square, tiles))) = grid.zip(state.square()) {
                self.set_square(zone.space, grid, square, &tiles, since);
            }
        }
        Arc::make_mut(self.zones.entry(zone).or_default()).insert(id, state);
    }

    /// An entity is no longer in a zone, from the tick `since` on.
    pub fn remove(&mut self, zone: ZoneKey, id: EntityId, since: Tick, grid: Option<&TileGrid>) {
        let Some(states) = self.zones.get_mut(&zone).filter(|it| it.contains_key(&id)) else {
            return;
        };
        let state = Arc::make_mut(states).remove(&id).expect("it was just found");
        states.is_empty().then(|| self.zones.remove(&zone));
        // Another world may already have reported it elsewhere.
        if self.edits.get(&zone.space).and_then(|it| it.solid_of(id.0)) == state.solid() {
            self.set_solid(zone.space, id, None, since);
        }
        if let Some((grid, (square, _))) = grid.zip(state.square()) {
            self.set_square(zone.space, grid, square, &SquareTiles::new(), since);
        }
    }

    fn set_solid(&mut self, space: Space, id: EntityId, solid: Option<Solid>, since: Tick) {
        if self.edits.get(&space).and_then(|it| it.solid_of(id.0)) != solid {
            self.edits_mut(space).set_solid(id.0, solid, since.0);
            self.new_obstacles.extend(solid.map(|solid| (space, solid)));
        }
    }

    fn set_square(
        &mut self,
        space: Space,
        grid: &TileGrid,
        square: IVec2,
        tiles: &SquareTiles,
        since: Tick,
    ) {
        let changed = self.edits_mut(space).set_square(grid, square, tiles, since.0);
        self.new_obstacles.extend(changed.into_iter().map(|tile| (space, grid.solid(tile))));
    }

    /// Changes a tile before the zone that keeps its square has.
    pub fn set_tile(
        &mut self,
        space: Space,
        grid: &TileGrid,
        (tile, kind): (IVec2, u8),
        since: Tick,
    ) {
        if self.edits_mut(space).set_tile(grid, tile, kind, since.0) {
            self.new_obstacles.push((space, grid.solid(tile)));
        }
    }

    fn edits_mut(&mut self, space: Space) -> &mut TerrainEdits {
        Arc::make_mut(self.edits.entry(space).or_default())
    }

    /// No tick before `oldest` will be asked about again.
    pub fn forget_before(&mut self, oldest: Tick) {
        self.edits.retain(|_, edits| {
            if edits.has_outdated(oldest.0) {
                Arc::make_mut(edits).forget_before(oldest.0);
            }
            !edits.is_empty()
        });
    }
}
