//! What decides how much clients are sent: the settings, and what an overloaded gateway has shed.

pub mod load_shedding;
pub mod pacing;
pub mod view_config;
