//! One field of an entity's state: its name, who is sent it, and whether it is saved.

use crate::limits::{MAX_FIELD_BYTES, MAX_SHOWN_BYTES, check_size};

/// One field of a [`State`](super::State).
#[derive(Clone, Copy, Debug)]
pub struct Field {
    /// Its name, in saves and for clients.
    pub name: &'static str,
    /// Who is sent it.
    pub visibility: Visibility,
    /// Whether it outlives a restart or a logout.
    pub saved: bool,
}

/// Who is sent a field.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Visibility {
    /// Everyone who sees the entity.
    Public,
    /// Its player.
    Owner,
    /// Nobody.
    Server,
}

impl Field {
    /// Ends the handler that has made a value too large for it.
    pub(crate) fn check_size(&self, value: &[u8]) {
        let is_shown = self.visibility != Visibility::Server;
        check_size(
            self.name,
            value.len(),
            if is_shown { MAX_SHOWN_BYTES } else { MAX_FIELD_BYTES },
        );
    }
}
