//! What an operator does to an account, and what that keeps it from.

use std::net::IpAddr;

use serde::{Deserialize, Serialize};
use zonecast_protocol::account::{Account, AccountId, Sanction, Secret};
use zonecast_protocol::close::Close;
use zonecast_protocol::saved::TokenHash;

use super::Desk;
use crate::realm::Inbound;

/// Names an account.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub enum Target {
    /// One that is stored.
    Account(AccountId),
    /// That of the character with this key, which is the only way to name most guests.
    Character(TokenHash),
}

/// What an operator has decided about an account.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Verdict {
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

/// `what` has happened, and why if there is a reason.
fn explain(code: u16, what: &str, reason: &str) -> Close {
    Close::new(code, if reason.is_empty() { what.into() } else { format!("{what}: {reason}") })
}

impl Desk<'_> {
    pub(super) fn carry_out(&mut self, target: Target, verdict: Verdict) {
        let held = self.accounts.of_target(target, self.roster);
        let is_gone = matches!(target, Target::Character(key) if self.erased.contains(&key));
        let Some((id, mut account)) = held.filter(|_| !is_gone) else {
            return tracing::warn!(
                ?verdict,
                "an account was deleted before this could be done to it"
            );
        };
        match verdict {
            Verdict::Kick(reason) => {
                return self.dismiss(&account, &explain(Close::KICKED, "you were kicked", &reason));
            }
            Verdict::Delete => return self.delete((id, account)),
            Verdict::Mute(mute) => {
                account.mute = mute;
                let until = self.muted_until(&account).unwrap_or(0);
                self.passed.extend(account.characters.iter().map(|&key| Inbound::Mute(key, until)));
            }
            Verdict::Ban(ban) => {
                account.ban = ban;
                if let Err(close) = self.check_ban(&account) {
                    self.dismiss(&account, &close);
                }
            }
            Verdict::Password(hash) => self.set_password(&mut account, hash, None),
        }
        self.accounts.store((id, account));
    }

    pub(super) fn muted_until(&self, account: &Account) -> Option<u64> {
        let mute = account.mute.as_ref().filter(|mute| mute.holds(self.now));
        mute.map(|mute| mute.until.unwrap_or(u64::MAX))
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
