//! What a game is told of a login, so that it can refuse one.

use std::fmt;
use std::net::IpAddr;
use std::sync::Arc;

use zonecast_protocol::{EntityId, Raw};

use super::outcome::Outcome;
use super::state::State;

/// Someone who has proved who they are, and is about to play. `Game::on_login` is given one.
///
/// ```
/// # use zonecast::*;
/// fn members_only(login: &Login) -> Outcome {
///     if login.account.is_none() && login.character.is_none() {
///         return refuse("new players need an account");
///     }
///     Ok(())
/// }
/// ```
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Login<'a> {
    /// The character's name.
    pub name: &'a str,
    /// The character; `None` if it is about to be made.
    pub character: Option<EntityId>,
    /// The name of their account, if that has a password.
    pub account: Option<&'a str>,
    /// The subject of their account, if that logs in with a JWT.
    pub subject: Option<&'a str>,
    /// Where they connect from, unless that is this machine.
    pub address: Option<IpAddr>,
    /// The time of day, in seconds since 1970.
    pub unix_time: u64,
    /// Each singleton's kind and public fields.
    pub(crate) singletons: &'a [(&'a str, &'a [Raw])],
}

impl Login<'_> {
    /// The public fields of a singleton, such as a list of invitations. A new world has none until its first tick.
    pub fn read<E: State>(&self) -> Option<E::Public> {
        E::read_public(self.singletons.iter().find(|it| it.0 == E::KIND)?.1).ok()
    }
}

#[derive(Clone)]
pub(crate) struct LoginHook(pub Arc<LoginFn>);

type LoginFn = dyn Fn(&Login<'_>) -> Outcome + Send + Sync;

impl fmt::Debug for LoginHook {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("LoginHook")
    }
}
