//! What the handlers of one zone have built and dug so far on one tick. The terrain has none of it until the tick
//! ends, so without this two of them could build on one spot, or dig up one rock.

use glam::IVec2;
use rustc_hash::FxHashMap;
use zonecast_maths::terrain::Solid;

#[derive(Clone, Debug, Default)]
pub(crate) struct Claims {
    pub solids: Vec<Solid>,
    /// Each tile's new kind.
    pub tiles: FxHashMap<IVec2, u8>,
}
