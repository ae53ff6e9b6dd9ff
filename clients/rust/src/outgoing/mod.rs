//! What a session sends, within the server's rate limits.

pub(crate) mod commands;
pub(crate) mod outbox;
