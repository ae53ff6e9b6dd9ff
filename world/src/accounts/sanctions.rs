//! What an operator does to an account, and what that keeps it from.

use std::net::IpAddr;

use serde::{Deserialize, Serialize};
use zonecast_protocol::account::{Account, AccountId, Identity, Sanction, Secret};
use zonecast_protocol::close::Close;
use zonecast_protocol::pack::Named;
use zonecast_protocol::saved::TokenHash;

use super::Desk;
use crate::input::{SessionInput, WorldInput};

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

/// What a player is told of its mute.
#[derive(Serialize)]
#[serde(rename_all = "snake_case")]
enum Told<'a> {
    Muted { reason: &'a str, until: Option<u64> },
    Unmuted,
}

/// `what` has happened, and why if there is a reason. Where a close frame has no room for both, the code
/// says what.
fn explain(code: u16, what: &str, reason: &str) -> Close {
    let both = if reason.is_empty() { what.into() } else { format!("{what}: {reason}") };
    let whole = [&*both, reason].into_iter().find(|text| Close::new(code, text).reason == *text);
    let cut = || format!("{}…", &reason[..reason.floor_char_boundary(120)]);
    Close::new(code, whole.map_or_else(cut, String::from))
}

impl Desk<'_> {
    pub(super) fn carry_out(&mut self, target: AccountTarget, verdict: Moderation) {
        let held = self.accounts.of_target(target, self.roster);
        let is_gone = matches!(target, AccountTarget::Character(key) if self.erased.contains(&key));
        let Some((id, mut account)) = held.filter(|_| !is_gone) else {
            return tracing::warn!(
                ?verdict,
                "an account was deleted before this could be done to it"
            );
        };
        match verdict {
            Moderation::Kick(reason) => {
                return self.dismiss(&account, &explain(Close::KICKED, "you were kicked", &reason));
            }
            Moderation::Delete => return self.delete((id, account)),
            Moderation::Mute(mute) => {
                let was_muted = account.mute.is_some_and(|it| it.holds(self.now));
                account.mute = mute;
                for &key in &account.characters {
                    self.set_mute(key, account.mute.as_ref(), was_muted || account.mute.is_some());
                }
            }
            Moderation::Ban(ban) => {
                account.ban = ban;
                if let Err(close) = self.check_ban(&account) {
                    self.dismiss(&account, &close);
                }
            }
            Moderation::Password(hash) => self.set_password(&mut account, hash, None),
        }
        match self.is_spent(&account) {
            true => self.accounts.remove(id),
            false => self.accounts.store((id, account)),
        }
    }

    /// Mutes a character or lifts that, and tells its player if that `is_news`.
    pub(super) fn set_mute(&mut self, key: TokenHash, mute: Option<&Sanction>, is_news: bool) {
        self.passed.push(WorldInput::Session(SessionInput::Mute(
            key,
            mute.map_or(0, |it| it.until.unwrap_or(u64::MAX)),
        )));
        let told =
            mute.map_or(Told::Unmuted, |it| Told::Muted { reason: &it.reason, until: it.until });
        let tell = || {
            WorldInput::Session(SessionInput::Notify(
                key,
                Named::of(&told).expect("it is a variant"),
            ))
        };
        self.passed.extend(is_news.then(tell));
    }

    /// Removes the deleted accounts that were kept for a ban which has ended.
    pub(super) fn drop_spent_bans(&mut self) {
        let spent = self.accounts.sanctioned().filter(|(_, account)| self.is_spent(account));
        for id in Vec::from_iter(spent.map(|(id, _)| id)) {
            self.accounts.remove(Some(id));
        }
    }

    fn is_spent(&self, account: &Account) -> bool {
        let is_deleted = account.identity == Identity::Guest && account.passes.is_empty();
        is_deleted && !account.ban.as_ref().is_some_and(|ban| ban.holds(self.now))
    }

    pub(super) fn check_ban(&self, account: &Account) -> Result<(), Close> {
        let Some(ban) = account.ban.as_ref().filter(|ban| ban.holds(self.now)) else {
            return Ok(());
        };
        let span = match ban.until.map(|until| (until - self.now).div_ceil(60)) {
            Some(minutes @ ..120) => format!(" for {minutes} min"),
            Some(minutes @ ..2_880) => format!(" for {} hours", minutes.div_ceil(60)),
            Some(minutes) => format!(" for {} days", minutes.div_ceil(1_440)),
            None => String::new(),
        };
        Err(explain(Close::BANNED, &format!("you are banned{span}"), &ban.reason))
    }

    /// Whether a new guest or account may come from there.
    pub(super) fn check_address(&self, address: Option<IpAddr>) -> Result<(), Close> {
        let mut bans = self.accounts.sanctioned().filter_map(|(_, account)| account.ban.as_ref());
        if address.is_some() && bans.any(|ban| ban.address == address && ban.holds(self.now)) {
            return Err(Close::new(Close::BANNED, "this address is banned from making characters"));
        }
        Ok(())
    }
}
