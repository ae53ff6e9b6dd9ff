//! Start-up: turns the kinds and maps that a game lists into checked [`Rules`].

mod kinds;
mod maps;
mod rules;

pub use self::kinds::Kinds;
pub use self::rules::Rules;
