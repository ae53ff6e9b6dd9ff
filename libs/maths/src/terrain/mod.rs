//! What stops bodies and shots, and what bodies walk on. A [`Terrain`] is a map's own part, which never changes.
//! [`TerrainEdits`] are the solids and tiles that a game has put there, and a [`TerrainView`] is both on one tick.
//!
//! [`TerrainView::slide`] has a twin in the JavaScript SDK that must give the same result for every input, so no
//! product in it may pass 2^53.

mod edits;
mod view;
mod walls;

pub use self::edits::TerrainEdits;
pub use self::view::{Membership, Obstacle, TerrainView};
pub use self::walls::Terrain;
pub use crate::edge::encloses;
pub use crate::solid::{Solid, SolidShape};
