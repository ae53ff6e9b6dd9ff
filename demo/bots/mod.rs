//! The demo's scenarios for `bots --scenario NAME`.

pub mod duel;
pub mod rollback;
pub mod trade;
