//! Loading a saved world, and taking it through the migrations and the edits of maps that it has missed.

mod error;
mod loader;
mod map_edit;
mod rate_change;
mod upgrade;

pub use self::error::{Mismatches, OpenError};
pub use self::loader::WorldLoader;
pub use self::upgrade::{Upgrade, Upgraded};
