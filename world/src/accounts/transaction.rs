//! One tick's work on the accounts, and the checks that logins, account requests and moderation share.

use std::collections::BTreeMap;
use std::net::IpAddr;

use rustc_hash::FxHashMap;
use serde::Serialize;
use zonecast_protocol::account::{
    AccountId, AccountToken, Identity, Sanction, SavedAccount, Secret, TokenHash,
};
use zonecast_protocol::changes::Private;
use zonecast_protocol::{Close, EntityId, KindId, Named, SessionKey};
use zonecast_scripting::Script;
use zonecast_text::name::{fold, is_visible};

use super::store::{AccountEntry, Accounts, closest_name};
use crate::characters::{CharacterRoster, TakenNames};
use crate::input::{SessionInput, WorldInput};
use crate::rules::RuleTables;
use crate::space::PublicStates;

/// What a login hook may read.
#[derive(Clone, Copy)]
pub(crate) struct LoginWorld<'a> {
    pub rules: &'a RuleTables,
    pub script: Option<&'a Script>,
    pub public: &'a PublicStates,
    pub singletons: &'a BTreeMap<KindId, EntityId>,
}

pub(super) struct Transaction<'a> {
    pub accounts: &'a mut Accounts,
    pub roster: &'a CharacterRoster,
    pub world: LoginWorld<'a>,
    pub now: u64,
    /// Messages for sessions.
    pub private: &'a mut Vec<(SessionKey, Private)>,
    /// What goes on to the simulation.
    pub output: Vec<WorldInput>,
    /// The characters made and deleted on this tick, of which the roster learns only when that runs.
    pub created: FxHashMap<TokenHash, String>,
    pub created_names: TakenNames,
    pub deleted: Vec<TokenHash>,
}

impl Transaction<'_> {
    pub fn check_ban(&self, account: &SavedAccount) -> Result<(), Close> {
        let Some(ban) = account.ban.as_ref().filter(|ban| ban.holds(self.now)) else {
            return Ok(());
        };
        let span = match ban.until.map(|until| (until - self.now).div_ceil(60)) {
            Some(minutes @ ..120) => format!(" for {minutes} min"),
            Some(minutes @ ..2_880) => format!(" for {} hours", minutes.div_ceil(60)),
            Some(minutes) => format!(" for {} days", minutes.div_ceil(1_440)),
            None => String::new(),
        };
        Err(close_with_reason(Close::BANNED, &format!("you are banned{span}"), &ban.reason))
    }

    /// Whether a new guest or account may come from there.
    pub fn check_address(&self, address: Option<IpAddr>) -> Result<(), Close> {
        let mut bans = self.accounts.sanctioned().filter_map(|(_, account)| account.ban.as_ref());
        if address.is_some() && bans.any(|ban| ban.address == address && ban.holds(self.now)) {
            return Err(Close::new(Close::BANNED, "this address is banned from making characters"));
        }
        Ok(())
    }

    /// Mutes a character or lifts that, and with `notify` tells its player.
    pub fn set_mute(&mut self, key: TokenHash, mute: Option<&Sanction>, notify: bool) {
        self.push(SessionInput::Mute(key, mute.map_or(0, |it| it.until.unwrap_or(u64::MAX))));
        let event = match mute {
            Some(Sanction { reason, until, .. }) => MuteEvent::Muted { reason, until: *until },
            None => MuteEvent::Unmuted,
        };
        if notify {
            self.push(SessionInput::Notify(key, Named::of(&event).expect("it is a variant")));
        }
    }

    pub fn push(&mut self, input: SessionInput) {
        self.output.push(WorldInput::Session(input));
    }

    /// The account that a token opens now. It may have expired if its connection has logged in before.
    pub fn check_token(&self, token: TokenHash, is_repeat: bool) -> Result<AccountEntry, Close> {
        let created =
            || self.created.contains_key(&token).then(|| self.accounts.of_character(token));
        let entry = self.accounts.of_token(token, self.roster).or_else(created);
        let entry = entry.filter(|(id, _)| id.is_some() || !self.deleted.contains(&token));
        let (id, account) =
            entry.ok_or_else(|| unknown_token("this world does not know this token"))?;
        let has_ended = |issued: &AccountToken| {
            issued.token == token && issued.until.is_some_and(|at| self.now >= at)
        };
        if !is_repeat && account.tokens.iter().any(has_ended) {
            return Err(unknown_token("this token has expired; log in again"));
        }
        self.check_ban(&account)?;
        Ok((id, account))
    }

    /// The key of the account's character that has this name.
    pub fn find_character(&self, account: &SavedAccount, name: &str) -> Option<TokenHash> {
        let named = account.characters.iter().filter_map(|key| {
            let known = self.roster.peek(key).map(|(_, name)| name.to_string());
            Some((known.or_else(|| self.created.get(key).cloned())?, *key))
        });
        closest_name(name, named.filter(|(known, _)| fold(known) == fold(name)))
    }

    /// The log is an operator's only way from a character that has gone to its account.
    pub fn delete_characters(&mut self, account: Option<AccountId>, keys: &[TokenHash]) {
        let account = account.map(|it| it.0);
        for (EntityId(id), name) in keys.iter().filter_map(|key| self.roster.peek(key)) {
            tracing::info!(id, name = &*name, account, "deleting a character");
        }
        self.deleted.extend(keys);
        keys.iter().for_each(|&key| self.push(SessionInput::Delete(key)));
    }

    /// Deletes an account. What a mute or a ban needs in order to go on is kept.
    pub fn delete_account(&mut self, (id, account): AccountEntry) {
        let profile = account.profile(|key| self.roster.peek(key));
        self.delete_characters(id, &account.characters);
        let [ban, mute] = [account.ban, account.mute].map(|it| it.filter(|it| it.holds(self.now)));
        match account.identity {
            identity @ Identity::Jwt { .. } if ban.is_some() || mute.is_some() => {
                self.accounts
                    .store((id, SavedAccount { identity, ban, mute, ..SavedAccount::default() }));
            }
            _ if ban.as_ref().is_some_and(|ban| ban.address.is_some()) => {
                let characters = profile.characters.into_iter().map(|it| it.name);
                let names = account.deleted_names.into_iter().chain(profile.name).chain(characters);
                let deleted_names = names.collect();
                self.accounts
                    .store((id, SavedAccount { ban, deleted_names, ..SavedAccount::default() }));
            }
            _ => self.accounts.remove(id),
        }
    }

    pub fn disconnect(&mut self, account: &SavedAccount, close: &Close) {
        for &key in &account.characters {
            self.push(SessionInput::Disconnect(key, close.clone()));
        }
    }

    /// Gives an account a new password, and ends its tokens but for `kept`.
    pub fn set_password(
        &mut self,
        account: &mut SavedAccount,
        new: Secret,
        kept: Option<TokenHash>,
    ) {
        if let Identity::Password { hash, .. } = &mut account.identity {
            *hash = new;
            account.tokens.retain(|issued| Some(issued.token) == kept);
            self.disconnect(account, &Close::new(Close::RECHECK, "the password has changed"));
        }
    }
}

/// Whether a new character or account may be called this.
pub(super) fn check_name(name: &str, is_taken: bool) -> Result<(), Close> {
    match (is_visible(name), is_taken) {
        (false, _) => Err(Close::new(Close::BAD_NAME, "a name needs a character that can be seen")),
        (_, true) => {
            Err(Close::new(Close::BAD_NAME, "that name is taken, or looks like one that is"))
        }
        _ => Ok(()),
    }
}

pub(super) fn unknown_token(reason: &str) -> Close {
    Close::new(Close::UNKNOWN_TOKEN, reason)
}

pub(super) fn not_allowed(reason: impl ToString) -> Close {
    Close::new(Close::NOT_ALLOWED, reason)
}

/// What a player is told of its mute.
#[derive(Serialize)]
#[serde(rename_all = "snake_case")]
enum MuteEvent<'a> {
    Muted { reason: &'a str, until: Option<u64> },
    Unmuted,
}

/// `what` has happened, and why if there is a reason. Where a close frame has no room for both, the code
/// says what.
pub(super) fn close_with_reason(code: u16, what: &str, reason: &str) -> Close {
    let both = if reason.is_empty() { what.into() } else { format!("{what}: {reason}") };
    let whole = [&*both, reason].into_iter().find(|text| Close::new(code, text).reason == *text);
    let cut = || format!("{}…", &reason[..reason.floor_char_boundary(120)]);
    Close::new(code, whole.map_or_else(cut, String::from))
}
