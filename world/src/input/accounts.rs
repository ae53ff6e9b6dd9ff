//! The contents of the inputs that go to the accounts and come from them.

use serde::{Deserialize, Serialize};
use zonecast_protocol::account::{AccountId, Sanction, Secret, TokenHash};

/// What has been found out about an account request's secrets.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct VerifiedSecrets {
    /// The stored hash that its password matches. It proves nothing if that has changed since.
    pub matched: Option<Secret>,
    /// The hash of the password that it sets.
    pub chosen: Option<Secret>,
    /// The subject of its JWT, which is valid.
    pub subject: Option<String>,
}

/// Names an account.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub enum AccountTarget {
    /// One that is stored.
    Account(AccountId),
    /// That of the character with this key, which is the only way to name most guests.
    Character(TokenHash),
}

/// What an operator has decided about an account.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Moderation {
    /// Its connections end, for this reason.
    Kick(String),
    /// It is muted, or with `None`, no longer.
    Mute(Option<Sanction>),
    /// It is banned, or with `None`, no longer.
    Ban(Option<Sanction>),
    /// Its password has this hash.
    Password(Secret),
    /// It goes, with its characters.
    Delete,
}

/// A login's right to a character.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Admission {
    /// The character's key.
    pub key: TokenHash,
    /// Its name, if it is to be made.
    pub new_name: Option<String>,
    /// The stream to resume; `None` starts a new one.
    pub stream: Option<u64>,
}
