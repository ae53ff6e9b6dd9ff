//! What a game declares, and the parts that a server runs for it beside the world: its maps, its observers
//! and its outside services.

mod definition;
pub mod maps;
pub mod observers;
mod prepared;
mod services;

pub use definition::{Engine, GameDefinition, MapSource, TestRunner};
pub(crate) use prepared::PreparedGame;
pub use services::Services;
