//! A game's rules as data: the shape of each kind's state, its maps and its migrations. `setup` builds them.

mod ability;
mod address;
mod field;
mod kind;
mod login;
mod migration;
mod mismatch;
mod outcome;
mod state;
mod swap;
mod tables;
mod tiles;
mod tracked;

pub use self::ability::Ability;
pub(crate) use self::ability::{MAX_PERCENT, check_abilities, effect_key};
pub use self::address::Address;
pub use self::field::{Field, Visibility};
pub(crate) use self::kind::{KindRules, KindTypes, MAX_TRIGGER_RADIUS};
pub use self::login::Login;
pub(crate) use self::login::LoginHook;
pub(crate) use self::migration::Migrations;
pub use self::migration::{Migration, Saved};
pub use self::mismatch::Mismatch;
pub(crate) use self::mismatch::list_mismatches;
pub use self::outcome::{Outcome, Refusal, refuse};
pub use self::state::State;
pub(crate) use self::state::{RustTypes, changed_fields, copy_of, fields_of, state_from};
pub use self::swap::RunningScript;
pub(crate) use self::tables::{NOWHERE, NewCharacter};
pub use self::tables::{RuleTables, RulesError, Tuning};
pub(crate) use self::tiles::{
    EDIT_FIELD, SQUARE_FIELD, TileCondition, TileEdit, lost_tile_kinds, read_square, square_fields,
    tiles_kind,
};
pub use self::tracked::{FieldRef, Tracked, Untracked};
