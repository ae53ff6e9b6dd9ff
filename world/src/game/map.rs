//! A map as a game describes it: its geometry, where players start, and what lives there.

use std::sync::Arc;

use glam::IVec2;
use zonecast_maths::map::{Landmark, Layout, Projection, Surface, SurfaceArea, Wall};
use zonecast_protocol::Raw;

use super::entity::Entity;
use crate::rules::fields_of;
use crate::space::{Area, MapFeatures, metres};

/// A rectangle of the world. Lengths are in millimetres.
///
/// ```
/// # use zonecast::{IVec2, Map, metres};
/// let at = |x, y| IVec2::new(metres(x), metres(y));
/// let mut town = Map::new("town", at(100, 100));
/// town.block("house", at(10, 10), at(20, 16)).start(at(50, 50)).entrance("gate", at(95, 50));
/// town.portal([at(98, 48), at(100, 48), at(100, 52), at(98, 52)], "cave", "mouth");
/// ```
#[derive(Clone, Debug)]
pub struct Map {
    pub(crate) layout: Layout,
    pub(crate) features: MapFeatures,
    pub(crate) placements: Vec<MapEntity>,
    pub(crate) tile_size: IVec2,
    /// Each a kind's name, and the first and last tile of a rectangle. A later one lies on top.
    pub(crate) tiles: Vec<(Arc<str>, IVec2, IVec2)>,
}

#[derive(Clone, Debug)]
pub(crate) struct MapEntity {
    pub kind: String,
    /// By name. The others have their defaults.
    pub fields: Vec<(String, Raw)>,
    pub at: IVec2,
    /// Where it was written, for messages.
    pub source: Option<String>,
    /// Its id in the editor.
    pub object: Option<u32>,
}

impl Map {
    /// An empty map from (0, 0), up to 8 km on a side. Its entities are saved under `name`.
    ///
    /// ```
    /// # use zonecast::*;
    /// let field = Map::new("field", IVec2::new(metres(300), metres(200)));
    /// ```
    pub fn new(name: &str, size: IVec2) -> Map {
        Map::between(name, IVec2::ZERO, size)
    }

    /// An empty map between two corners, the one with the least x and y first.
    ///
    /// ```
    /// # use zonecast::*;
    /// let arena = Map::between("arena", IVec2::splat(metres(-25)), IVec2::splat(metres(25)));
    /// ```
    pub fn between(name: &str, min: IVec2, max: IVec2) -> Map {
        let layout =
            Layout { name: name.into(), min, max, zone_size: metres(64), ..Layout::default() };
        let (features, placements, tiles) = Default::default();
        Map { layout, features, placements, tile_size: IVec2::splat(metres(1)), tiles }
    }

    /// Adds a solid polygon. `tag` tells the page how to draw it.
    ///
    /// ```
    /// # use zonecast::*;
    /// # let at = |x, y| IVec2::new(metres(x), metres(y));
    /// # let mut town = Map::new("town", at(100, 100));
    /// town.wall("rock", [at(5, 5), at(9, 5), at(7, 9)]);
    /// ```
    pub fn wall(&mut self, tag: &str, corners: impl IntoIterator<Item = IVec2>) -> &mut Map {
        self.layout.walls.push(Wall { tag: tag.into(), points: corners.into_iter().collect() });
        self
    }

    /// Adds a solid rectangle between two opposite corners.
    ///
    /// ```
    /// # use zonecast::*;
    /// # let at = |x, y| IVec2::new(metres(x), metres(y));
    /// # let mut town = Map::new("town", at(100, 100));
    /// town.block("house", at(10, 10), at(20, 16));
    /// ```
    pub fn block(&mut self, tag: &str, from: IVec2, to: IVec2) -> &mut Map {
        self.wall(tag, [from, IVec2::new(to.x, from.y), to, IVec2::new(from.x, to.y)])
    }

    /// Adds a polygon of water, mud, ice or the like. It lies on top of those added before. `tag` tells the page
    /// how to draw it.
    ///
    /// ```
    /// # use zonecast::*;
    /// # let at = |x, y| IVec2::new(metres(x), metres(y));
    /// # let mut town = Map::new("town", at(100, 100));
    /// town.surface("water", [at(0, 70), at(30, 80), at(25, 100), at(0, 100)], Surface::new().speed(50));
    /// ```
    pub fn surface(
        &mut self,
        tag: &str,
        corners: impl IntoIterator<Item = IVec2>,
        surface: Surface,
    ) -> &mut Map {
        self.layout.surfaces.push(SurfaceArea {
            tag: tag.into(),
            points: corners.into_iter().collect(),
            surface,
        });
        self
    }

    /// Covers the rectangle between two opposite corners with tiles of a kind that is listed with `Game::tile`.
    /// Unlike walls and surfaces, they can be changed in play. They are 1 m square.
    ///
    /// ```
    /// # use zonecast::*;
    /// # let at = |x, y| IVec2::new(metres(x), metres(y));
    /// # let mut mine = Map::new("mine", at(100, 100));
    /// mine.fill("rock", at(0, 0), at(100, 100)).fill("", at(45, 45), at(55, 55));
    /// ```
    pub fn fill(&mut self, kind: &str, from: IVec2, to: IVec2) -> &mut Map {
        let (min, max) = (from.min(to), from.max(to).saturating_sub(IVec2::ONE));
        self.tiles.push((
            kind.into(),
            min.div_euclid(self.tile_size),
            max.div_euclid(self.tile_size),
        ));
        self
    }

    /// Gives it a file's tiles, each as in `self.tiles`.
    #[doc(hidden)]
    pub fn set_tiles(&mut self, size: IVec2, tiles: Vec<(Arc<str>, IVec2, IVec2)>) {
        (self.tile_size, self.tiles) = (size, tiles);
    }

    /// Says that an editor has given each of its entities an id, which [`Map::place_described`] is told.
    #[doc(hidden)]
    pub fn use_object_ids(&mut self) {
        self.features.has_object_ids = true;
    }

    /// Adds a round place for the page to draw, and for
    /// [`Context::is_within`](crate::game::Context::is_within).
    ///
    /// ```
    /// # use zonecast::*;
    /// # let at = |x, y| IVec2::new(metres(x), metres(y));
    /// # let mut town = Map::new("town", at(100, 100));
    /// town.landmark("sanctuary", "The Old Well", at(50, 50), metres(8));
    /// ```
    pub fn landmark(&mut self, tag: &str, name: &str, at: IVec2, radius: i32) -> &mut Map {
        self.layout.landmarks.push(Landmark { tag: tag.into(), name: name.into(), at, radius });
        self
    }

    /// Adds a point where players may start. Without any, they start anywhere.
    ///
    /// ```
    /// # use zonecast::*;
    /// # let at = |x, y| IVec2::new(metres(x), metres(y));
    /// # let mut town = Map::new("town", at(100, 100));
    /// town.start(at(48, 50)).start(at(52, 50));
    /// ```
    pub fn start(&mut self, at: IVec2) -> &mut Map {
        self.features.starts.push(at);
        self
    }

    /// Names a point at which portals and [`Context::travel`](crate::game::Context::travel) can arrive.
    ///
    /// ```
    /// # use zonecast::*;
    /// # let at = |x, y| IVec2::new(metres(x), metres(y));
    /// # let mut town = Map::new("town", at(100, 100));
    /// town.entrance("gate", at(95, 50));
    /// ```
    pub fn entrance(&mut self, name: &str, at: IVec2) -> &mut Map {
        self.features.entrances.push((name.into(), at));
        self
    }

    /// Adds a polygon for [`Character::on_enter`](crate::game::Character::on_enter) and `on_exit`.
    ///
    /// ```
    /// # use zonecast::*;
    /// # let at = |x, y| IVec2::new(metres(x), metres(y));
    /// # let mut town = Map::new("town", at(100, 100));
    /// town.area("swamp", "The Mire", [at(0, 70), at(30, 80), at(25, 100), at(0, 100)]);
    /// ```
    pub fn area(
        &mut self,
        tag: &str,
        name: &str,
        corners: impl IntoIterator<Item = IVec2>,
    ) -> &mut Map {
        let corners = corners.into_iter().collect();
        let area = Area { tag: tag.into(), name: name.into(), corners, entrance: None };
        self.features.areas.push(area);
        self
    }

    /// Adds an area that takes a character who walks into it to an entrance of a map, unless its
    /// `on_enter` refuses. The entrance `""` is any of that map's starts.
    ///
    /// ```
    /// # use zonecast::*;
    /// # let at = |x, y| IVec2::new(metres(x), metres(y));
    /// # let mut town = Map::new("town", at(100, 100));
    /// # let mut cave = Map::new("cave", at(40, 40));
    /// town.portal([at(98, 48), at(100, 48), at(100, 52), at(98, 52)], "cave", "mouth");
    /// cave.entrance("mouth", at(5, 20));
    /// ```
    pub fn portal(
        &mut self,
        corners: impl IntoIterator<Item = IVec2>,
        map: &str,
        entrance: &str,
    ) -> &mut Map {
        self.area("portal", map, corners);
        self.features.areas.last_mut().expect("it was just added").entrance = Some(entrance.into());
        self
    }

    /// Gives each party that travels here a copy of its own, with fresh entities. A copy is removed
    /// once it has been without players for `world.instance_linger_s`, and nobody has gone offline
    /// in it for `world.instance_outage_s`.
    ///
    /// ```
    /// # use zonecast::*;
    /// let mut crypt = Map::new("crypt", IVec2::splat(metres(60)));
    /// crypt.private();
    /// ```
    pub fn private(&mut self) -> &mut Map {
        self.features.is_private = true;
        self
    }

    /// Adds an entity that is spawned the first time a data directory runs this map, or in each
    /// copy of a private one.
    ///
    /// ```
    /// # use zonecast::*;
    /// # let at = |x, y| IVec2::new(metres(x), metres(y));
    /// # let mut den = Map::new("den", at(100, 100));
    /// # #[derive(State, Default)] struct Wolf { hp: u8 }
    /// # impl Entity for Wolf { type Mail = (); }
    /// den.place(Wolf { hp: 30 }, at(20, 20)).place(Wolf { hp: 10 }, at(22, 20));
    /// ```
    pub fn place<E: Entity>(&mut self, entity: E, at: IVec2) -> &mut Map {
        let names = E::FIELDS.iter().map(|field| field.name.into());
        let fields = names.zip(fields_of(entity).iter().cloned()).collect();
        self.placements.push(MapEntity {
            kind: E::KIND.into(),
            fields,
            at,
            source: None,
            object: None,
        });
        self
    }

    /// Places an entity that a file describes at `source`. Start-up checks its kind and fields.
    #[doc(hidden)]
    pub fn place_described(
        &mut self,
        kind: &str,
        fields: Vec<(String, Raw)>,
        at: IVec2,
        source: String,
        object: Option<u32>,
    ) {
        self.placements.push(MapEntity {
            kind: kind.into(),
            fields,
            at,
            source: Some(source),
            object,
        });
    }

    #[doc(hidden)]
    pub fn set_projection(&mut self, projection: Option<Projection>) {
        self.layout.projection = projection;
    }

    #[doc(hidden)]
    pub fn layout(&self) -> &Layout {
        &self.layout
    }
}
