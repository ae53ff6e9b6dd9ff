//! Accounts: a client's requests, the answers, and the stored form.

use std::fmt;
use std::net::IpAddr;
use std::sync::Arc;

use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize};
use sha2::{Digest, Sha256};

use crate::{Close, EntityId};

/// How many characters a password may have. The upper limit only catches mistakes.
pub const PASSWORD_CHARS: std::ops::RangeInclusive<usize> = 8..=256;

/// The SHA-256 of a token. The token itself is never stored, nor sent to the world.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct TokenHash(#[serde(with = "serde_bytes")] pub [u8; 32]);

/// Text that must not reach a log, even by way of an error.
#[derive(Clone, Default, PartialEq, Eq, Serialize)]
#[serde(transparent)]
pub struct Secret(pub String);

impl Secret {
    /// What is stored of a token.
    pub fn hash(&self) -> TokenHash {
        TokenHash(Sha256::digest(&self.0).into())
    }

    /// Whether it will do as a new password.
    pub fn check_as_password(&self) -> Result<(), Close> {
        let (least, most) = PASSWORD_CHARS.into_inner();
        let rule = format!("a password has {least} to {most} characters");
        let fits = PASSWORD_CHARS.contains(&self.0.chars().count());
        fits.then_some(()).ok_or_else(|| Close::new(Close::NOT_ALLOWED, rule))
    }
}

impl<T: Into<String>> From<T> for Secret {
    fn from(text: T) -> Secret {
        Secret(text.into())
    }
}

impl fmt::Debug for Secret {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("(secret)")
    }
}

impl<'de> Deserialize<'de> for Secret {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Secret, D::Error> {
        String::deserialize(input).map(Secret).map_err(|_| Error::custom("a secret must be text"))
    }
}

/// What is to be done. `docs/internals/protocol.md` describes each.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[allow(missing_docs)]
pub enum AccountAction {
    Register,
    LogIn,
    #[default]
    Describe,
    ChangePassword,
    LogOut,
    DeleteCharacter,
    Delete,
}

/// A client's request about an account. Each verb needs some of the fields.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[allow(missing_docs)]
pub struct AccountRequest {
    pub version: u32,
    pub action: AccountAction,
    pub token: Option<Secret>,
    pub name: Option<String>,
    pub password: Option<Secret>,
    pub new_password: Option<Secret>,
    pub jwt: Option<Secret>,
}

impl AccountRequest {
    /// Whether it has what its verb needs, and no credentials that the verb would not check.
    pub(crate) fn check(&self) -> Result<(), Close> {
        let [token, password, new_password, jwt] =
            [&self.token, &self.password, &self.new_password, &self.jwt].map(Option::is_some);
        let name = self.name.is_some();
        let (is_whole, needs) = match self.action {
            AccountAction::Register => (name && password, "a name and a password"),
            AccountAction::LogIn if jwt => {
                (!name && !password, "either a JWT, or a name and a password")
            }
            AccountAction::LogIn => (name && password, "either a JWT, or a name and a password"),
            AccountAction::Describe | AccountAction::LogOut | AccountAction::Delete => {
                (token, "a token")
            }
            AccountAction::ChangePassword => {
                (token && password && new_password, "a token and two passwords")
            }
            AccountAction::DeleteCharacter => (token && name, "a token and a name"),
        };
        if !is_whole || jwt && self.action != AccountAction::LogIn {
            return Err(Close::new(Close::MALFORMED, format!("this action takes {needs}")));
        }
        self.chosen_password().map_or(Ok(()), Secret::check_as_password)
    }

    /// The password that it sets.
    pub fn chosen_password(&self) -> Option<&Secret> {
        match self.action {
            AccountAction::Register => self.password.as_ref(),
            AccountAction::ChangePassword => self.new_password.as_ref(),
            _ => None,
        }
    }

    /// The password that it claims an account already has.
    pub fn claimed_password(&self) -> Option<&Secret> {
        let claims = !matches!(
            self.action,
            AccountAction::Register | AccountAction::Describe | AccountAction::LogOut
        );
        self.password.as_ref().filter(|_| claims)
    }
}

/// An account, as its player is told of it.
///
/// ```
/// # use zonecast_protocol::account::Profile;
/// fn names(profile: &Profile) -> Vec<&str> {
///     profile.characters.iter().map(|character| &*character.name).collect()
/// }
/// assert!(names(&Profile::default()).is_empty());
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Profile {
    /// Its name, or its JWT's subject. A guest has none.
    pub name: Option<String>,
    /// Oldest first.
    pub characters: Vec<Listed>,
}

/// One of the characters in a [`Profile`].
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Listed {
    /// Its entity.
    pub id: EntityId,
    /// What its player called it.
    pub name: String,
}

/// A request as a gateway passes it on, with its token replaced by hashes.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct AuthRequest {
    /// What the client sent, less its token.
    pub request: AccountRequest,
    /// That token.
    pub token: Option<TokenHash>,
    /// One that the gateway has made, and gives to the client if the world takes it up.
    pub fresh: TokenHash,
    /// Where it comes from, unless that is loopback.
    pub address: Option<IpAddr>,
}

/// Numbers the stored accounts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct AccountId(pub u64);

/// A stored account. A guest has none until there is more to keep than its character.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct SavedAccount {
    /// How its player gets a token.
    pub identity: Identity,
    /// The tokens that work, oldest first.
    #[serde(rename = "passes")]
    pub tokens: Vec<AccountToken>,
    /// The keys of its characters, oldest first.
    pub characters: Vec<TokenHash>,
    /// Stops it from logging in.
    pub ban: Option<Sanction>,
    /// Tells the game that it may not chat.
    pub mute: Option<Sanction>,
    /// What it and its characters were called, if it has been deleted and is kept for a ban of its address.
    #[serde(default)]
    pub deleted_names: Vec<String>,
}

impl SavedAccount {
    /// What its player is told. `find` gives the character that has a key.
    pub fn profile(&self, find: impl Fn(&TokenHash) -> Option<(EntityId, Arc<str>)>) -> Profile {
        let name = match &self.identity {
            Identity::Guest => None,
            Identity::Password { name, .. } | Identity::Jwt { subject: name } => Some(name.clone()),
        };
        let listed = |(id, name): (_, Arc<str>)| Listed { id, name: name.to_string() };
        Profile { name, characters: self.characters.iter().filter_map(find).map(listed).collect() }
    }

    /// Whether it has a mute or a ban, even one that has run out.
    pub fn is_sanctioned(&self) -> bool {
        self.ban.is_some() || self.mute.is_some()
    }

    /// The hash of its password, if it has one.
    pub fn password(&self) -> Option<&Secret> {
        match &self.identity {
            Identity::Password { hash, .. } => Some(hash),
            _ => None,
        }
    }
}

/// How an account's player gets a token.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Identity {
    /// It cannot get another.
    #[default]
    Guest,
    /// With a password.
    Password {
        /// No other account had one that looks like it when it was registered.
        name: String,
        /// In the PHC string format, which names its algorithm, costs and salt.
        hash: Secret,
    },
    /// From the game's own backend.
    Jwt {
        /// Its `sub`.
        subject: String,
    },
}

/// One of an account's tokens.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct AccountToken {
    /// Its hash.
    pub token: TokenHash,
    /// When it stops working, in seconds since 1970.
    pub until: Option<u64>,
}

/// A mute or a ban.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Sanction {
    /// What the player is told.
    pub reason: String,
    /// When it ends, in seconds since 1970.
    pub until: Option<u64>,
    /// For a ban, an address from which no new guest or account is taken meanwhile.
    pub address: Option<IpAddr>,
}

impl Sanction {
    /// Whether it has yet to end.
    pub fn holds(&self, unix_time: u64) -> bool {
        self.until.is_none_or(|until| unix_time < until)
    }
}

/// Whose limits and bans an address counts against. Loopback is exempt, and one subscriber has a whole /64.
pub fn address_group(address: IpAddr) -> Option<IpAddr> {
    match address.to_canonical() {
        address if address.is_loopback() => None,
        IpAddr::V6(address) => Some(IpAddr::V6((address.to_bits() >> 64 << 64).into())),
        address => Some(address),
    }
}
