//! Kinds whose rules are in a script. To the rest of the world they are kinds like any other.
//!
//! - `arguments`, `api`: what a handler can ask of the engine, which is all that a `Context` has.
//! - `entity`: running a handler.
//! - `declared`: from what a script declares to kinds, abilities, maps and migrations.
//! - `login`: a script's check of each login.

mod api;
mod arguments;
mod declared;
mod entity;
mod login;

pub use self::api::engine_declarations;
pub use self::declared::map_of;
pub(crate) use self::declared::{ability_of, kind_of, migration_of, tile_of};
pub(crate) use self::login::admit_login;
