//! The plain data that a game gives a session, and gets from it.

pub(crate) mod blend;
pub(crate) mod entity;
pub(crate) mod error;
pub(crate) mod event;
pub(crate) mod options;
pub(crate) mod stats;
