//! The engine's own kind of entity, which keeps the changed tiles of one square. Being entities, they are saved,
//! sent and passed between worlds as any others are.
//!
//! A handler changes tiles by spawning one that has only an edit. That goes to the square's zone, which applies
//! the edit to the entity that has the square, or makes it that entity.

use glam::IVec2;
use serde::{Deserialize, Serialize};
use zonecast_maths::tiles::{SquareTiles, TileGrid};
use zonecast_protocol::schema::TILES_KIND;
use zonecast_protocol::{EntityId, PackError, Raw, pack};

use super::field::{Field, Visibility};
use super::kind::{KindRules, KindTypes};
use super::mismatch::Mismatch;
use crate::space::Body;

pub(crate) const SQUARE_FIELD: usize = 0;
pub(crate) const TILES_FIELD: usize = 1;
pub(crate) const EDIT_FIELD: usize = 2;

/// Changes to one square, on their way there.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct TileEdit {
    /// Each tile's index in the square, and its new kind.
    pub tiles: Vec<(u8, String)>,
    pub condition: Option<TileCondition>,
}

/// The kind that an edit's one tile has to be, and the mail that says whether it was.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct TileCondition {
    pub kind: String,
    pub asker: EntityId,
    pub if_changed: Raw,
    pub if_not: Raw,
}

#[derive(Debug)]
struct TileTypes;

impl KindTypes for TileTypes {
    fn read_field(&self, index: usize, bytes: &[u8]) -> Result<Raw, PackError> {
        match index {
            SQUARE_FIELD => pack::decode_whole::<IVec2>(bytes).map(drop),
            TILES_FIELD => pack::decode_whole::<SquareTiles>(bytes).map(drop),
            _ => pack::decode_whole::<Option<TileEdit>>(bytes).map(drop),
        }?;
        Ok(Raw::new(bytes))
    }

    fn recode_mail(&self, _: &Raw) -> Result<Raw, PackError> {
        Err(PackError::Shape("tiles take no mail".into()))
    }
}

pub(crate) fn tiles_kind() -> KindRules {
    const FIELDS: &[Field] = &[
        Field { name: "square", visibility: Visibility::Public, saved: true },
        Field { name: "tiles", visibility: Visibility::Public, saved: true },
        Field { name: "edit", visibility: Visibility::Server, saved: true },
    ];
    KindRules {
        name: TILES_KIND.into(),
        fields: FIELDS,
        body: Body::new().hittable(false),
        defaults: square_fields(IVec2::ZERO, &SquareTiles::new(), None).into(),
        types: std::sync::Arc::new(TileTypes),
        is_trader: false,
        trigger_radius: 0,
        is_singleton: false,
        increment: |number| number.strict_add(1),
    }
}

pub(crate) fn square_fields(
    square: IVec2,
    tiles: &SquareTiles,
    edit: Option<&TileEdit>,
) -> [Raw; 3] {
    [Raw::of(&square), Raw::of(tiles), Raw::of(&edit)]
}

/// Its square, its tiles and its edit. Fields are checked when they are loaded.
pub(crate) fn read_square(fields: &[Raw]) -> (IVec2, SquareTiles, Option<TileEdit>) {
    const CHECKED: &str = "it has been checked";
    let square = fields[SQUARE_FIELD].decode().expect(CHECKED);
    (
        square,
        fields[TILES_FIELD].decode().expect(CHECKED),
        fields[EDIT_FIELD].decode().expect(CHECKED),
    )
}

/// The kinds of tile in a saved square that the game no longer has.
pub(crate) fn lost_tile_kinds(fields: &[Raw], grid: &TileGrid) -> Vec<Mismatch> {
    let (_, tiles, edit) = read_square(fields);
    let edited = edit.into_iter().flat_map(|edit| edit.tiles).map(|(_, name)| name);
    let lost = tiles.into_keys().chain(edited).filter(|name| grid.kind_named(name).is_none());
    let describe =
        |name| format!("it has tiles of the kind `{name}`: list that with `Game::tile` again");
    lost.map(|name| Mismatch::other(describe(name))).collect()
}
