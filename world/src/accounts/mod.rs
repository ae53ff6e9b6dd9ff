//! Who may play whom. This stands in front of the simulation: it turns logins, account requests and an
//! operator's verdicts into plain inputs, so no secret or address reaches a recording, and a replay needs
//! no accounts. Its changes are saved in the same cut as what they lead to.

mod addresses;
mod auth_requests;
mod joining;
mod sanctions;

use std::collections::{BTreeMap, BTreeSet};
use std::mem;

use rustc_hash::FxHashMap;
use zonecast_protocol::account::{Account, AccountId, AccountToken, Identity, Secret};
use zonecast_protocol::changes::Private;
use zonecast_protocol::close::Close;
use zonecast_protocol::link::SessionMessage;
use zonecast_protocol::saved::TokenHash;
use zonecast_protocol::{EntityId, Session};
use zonecast_text::name::{fold, is_visible};

use self::addresses::RecentAddresses;
pub use self::auth_requests::VerifiedSecrets;
pub use self::sanctions::{AccountTarget, Moderation};
use crate::input::{AccountInput, SessionInput, TickInput, WorldInput};
use crate::names::TakenNames;
use crate::roster::Roster;

/// Who is let in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct AccountPolicy {
    /// Whether new guests are.
    pub guests: bool,
    /// Whether anyone may make an account with a password.
    pub registration: bool,
    /// The most characters that an account may have.
    pub characters: usize,
    /// Whether a new character needs a name that looks like no other's.
    pub unique_names: bool,
    /// How long the token that a JWT is exchanged for lasts.
    pub jwt_seconds: u64,
}

impl Default for AccountPolicy {
    fn default() -> AccountPolicy {
        AccountPolicy {
            guests: true,
            registration: true,
            characters: 8,
            unique_names: true,
            jwt_seconds: 24 * 3_600,
        }
    }
}

/// What an account is found by.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Handle {
    Name(String),
    Subject(String),
}

impl Handle {
    fn name(name: &str) -> Handle {
        Handle::Name(fold(name))
    }

    fn of(identity: &Identity) -> Option<Handle> {
        match identity {
            Identity::Guest => None,
            Identity::Password { name, .. } => Some(Handle::name(name)),
            Identity::Jwt { subject } => Some(Handle::Subject(subject.clone())),
        }
    }
}

/// A working copy of an account, with its id if it is stored.
pub type AccountEntry = (Option<AccountId>, Account);

/// The stored accounts, with their indexes.
#[derive(Debug, Default)]
pub(crate) struct Accounts {
    pub admissions: AccountPolicy,
    pub addresses: RecentAddresses,
    all: BTreeMap<AccountId, Account>,
    by_handle: BTreeSet<(Handle, AccountId)>,
    taken: TakenNames,
    by_token: FxHashMap<TokenHash, AccountId>,
    by_character: FxHashMap<TokenHash, AccountId>,
    sanctioned: BTreeSet<AccountId>,
    /// The last number that an account or a key was given.
    last_number: u64,
    /// What the store has yet to hear.
    changed: BTreeSet<AccountId>,
}

impl Accounts {
    /// Takes an account that the store already has.
    pub fn load(&mut self, id: AccountId, account: Account) {
        self.by_handle.extend(Handle::of(&account.identity).map(|handle| (handle, id)));
        if let Identity::Password { name, .. } = &account.identity {
            self.taken.add(name);
        }
        self.by_token.extend(account.passes.iter().map(|pass| (pass.token, id)));
        self.by_character.extend(account.characters.iter().map(|&key| (key, id)));
        self.sanctioned.extend((account.ban.is_some() || account.mute.is_some()).then_some(id));
        self.all.insert(id, account);
    }

    /// Each start has numbers of its own, so that none is used again after a deletion or a crash.
    pub fn begin_epoch(&mut self, base: u64) {
        self.last_number = base;
    }

    fn new_number(&mut self) -> u64 {
        self.last_number += 1;
        self.last_number
    }

    fn remove(&mut self, id: Option<AccountId>) {
        let Some((id, account)) = id.and_then(|id| self.all.remove_entry(&id)) else { return };
        Handle::of(&account.identity).map(|handle| self.by_handle.remove(&(handle, id)));
        if let Identity::Password { name, .. } = &account.identity {
            self.taken.remove(name);
        }
        account.passes.iter().for_each(|pass| _ = self.by_token.remove(&pass.token));
        account.characters.iter().for_each(|key| _ = self.by_character.remove(key));
        self.sanctioned.remove(&id);
        self.changed.insert(id);
    }

    fn store(&mut self, (id, account): AccountEntry) {
        let id = id.unwrap_or_else(|| AccountId(self.new_number()));
        self.remove(Some(id));
        self.load(id, account);
        self.changed.insert(id);
    }

    pub fn held(&self, id: Option<&AccountId>) -> Option<AccountEntry> {
        id.and_then(|id| Some((Some(*id), self.all.get(id)?.clone())))
    }

    fn with_handle(&self, handle: Handle) -> impl Iterator<Item = &AccountId> {
        let all = (handle.clone(), AccountId(0))..=(handle, AccountId(u64::MAX));
        self.by_handle.range(all).map(|(_, id)| id)
    }

    fn by_subject(&self, subject: &str) -> Option<AccountEntry> {
        self.held(self.with_handle(Handle::Subject(subject.into())).next())
    }

    fn by_name(&self, name: &str) -> Option<AccountEntry> {
        let named =
            self.with_handle(Handle::name(name)).filter_map(|id| match &self.all[id].identity {
                Identity::Password { name, .. } => Some((name.clone(), id)),
                _ => None,
            });
        self.held(closest(name, named))
    }

    /// The account with this name, or for a JWT, this subject.
    pub fn named(&self, name: &str) -> impl Iterator<Item = AccountEntry> {
        self.by_name(name).into_iter().chain(self.by_subject(name))
    }

    /// The account of the character that has this key. A guest's is made up on the spot.
    pub fn of_character(&self, key: TokenHash) -> AccountEntry {
        self.held(self.by_character.get(&key)).unwrap_or_else(|| {
            let passes = vec![AccountToken { token: key, until: None }];
            (None, Account { passes, characters: vec![key], ..Account::default() })
        })
    }

    pub fn of_target(&self, target: AccountTarget, roster: &Roster) -> Option<AccountEntry> {
        match target {
            AccountTarget::Account(id) => self.held(Some(&id)),
            AccountTarget::Character(key) => roster.peek(&key).map(|_| self.of_character(key)),
        }
    }

    /// The account that a token is of, expired or not.
    pub fn of_token(&self, token: TokenHash, roster: &Roster) -> Option<AccountEntry> {
        let is_guest = || roster.peek(&token).is_some() && !self.by_character.contains_key(&token);
        self.held(self.by_token.get(&token))
            .or_else(|| is_guest().then(|| self.of_character(token)))
    }

    pub fn sanctioned(&self) -> impl Iterator<Item = (AccountId, &Account)> {
        self.sanctioned.iter().map(|&id| (id, &self.all[&id]))
    }

    /// The character that was to have this key could not be made.
    pub fn disown(&mut self, key: TokenHash) {
        if let Some((id, mut account)) = self.held(self.by_character.get(&key)) {
            account.characters.retain(|other| *other != key);
            self.store((id, account));
        }
    }

    pub fn take_changes(&mut self) -> Vec<(AccountId, Option<Account>)> {
        let changed = mem::take(&mut self.changed).into_iter();
        changed.map(|id| (id, self.all.get(&id).cloned())).collect()
    }
}

/// One tick's screening of what enters the world.
pub(crate) struct Desk<'a> {
    pub accounts: &'a mut Accounts,
    pub roster: &'a Roster,
    pub now: u64,
    /// What logins are told.
    pub told: &'a mut Vec<(Session, Private)>,
    /// What goes on to the simulation.
    pub passed: Vec<WorldInput>,
    /// What the roster will only learn when that runs.
    pub newborn: FxHashMap<TokenHash, String>,
    pub newborn_names: TakenNames,
    pub erased: Vec<TokenHash>,
}

impl Desk<'_> {
    pub fn screen(mut self, inbound: Vec<WorldInput>) -> Vec<WorldInput> {
        self.passed.reserve(inbound.len());
        for item in inbound {
            let (session, outcome) = match item {
                WorldInput::Message(_, SessionMessage::Admitted { .. }) => continue,
                WorldInput::Message(session, SessionMessage::Join(login)) => {
                    (session, self.join(session, *login))
                }
                WorldInput::Message(session, SessionMessage::Account(asked)) => {
                    (session, self.auth_request(session, *asked, VerifiedSecrets::default()))
                }
                WorldInput::Account(AccountInput::Verified(session, asked, proof)) => {
                    (session, proof.and_then(|proof| self.auth_request(session, *asked, *proof)))
                }
                WorldInput::Account(AccountInput::Moderate(target, verdict)) => {
                    self.carry_out(target, *verdict);
                    continue;
                }
                item => {
                    if matches!(item, WorldInput::Tick(TickInput::Clock(now)) if now % 60 == 0) {
                        self.drop_spent_bans();
                    }
                    self.passed.push(item);
                    continue;
                }
            };
            self.told.extend(outcome.err().map(|close| (session, Private::Closed(close))));
        }
        self.passed
    }

    /// The account that a token opens now.
    fn open(&self, token: TokenHash, may_be_expired: bool) -> Result<AccountEntry, Close> {
        let newborn =
            || self.newborn.contains_key(&token).then(|| self.accounts.of_character(token));
        let held = self.accounts.of_token(token, self.roster).or_else(newborn);
        let held = held.filter(|(id, _)| id.is_some() || !self.erased.contains(&token));
        let (id, account) = held.ok_or_else(|| unknown("this world does not know this token"))?;
        let has_ended = |pass: &AccountToken| {
            pass.token == token && pass.until.is_some_and(|at| self.now >= at)
        };
        if !may_be_expired && account.passes.iter().any(has_ended) {
            return Err(unknown("this token has expired; log in again"));
        }
        self.check_ban(&account)?;
        Ok((id, account))
    }

    /// The key of the account's character that has this name.
    fn find(&self, account: &Account, name: &str) -> Option<TokenHash> {
        let named = account.characters.iter().filter_map(|key| {
            let known = self.roster.peek(key).map(|(_, name)| name.to_string());
            Some((known.or_else(|| self.newborn.get(key).cloned())?, *key))
        });
        closest(name, named.filter(|(known, _)| fold(known) == fold(name)))
    }

    /// The log is an operator's only way from a character that has gone to its account.
    fn erase(&mut self, account: Option<AccountId>, keys: &[TokenHash]) {
        for (EntityId(id), name) in keys.iter().filter_map(|key| self.roster.peek(key)) {
            tracing::info!(
                id,
                name = &*name,
                account = account.map(|it| it.0),
                "deleting a character"
            );
        }
        self.erased.extend(keys);
        self.passed.extend(keys.iter().map(|&key| WorldInput::Session(SessionInput::Delete(key))));
    }

    /// Deletes an account. What a mute or a ban needs in order to go on is kept.
    fn delete(&mut self, (id, account): AccountEntry) {
        let profile = account.profile(|key| self.roster.peek(key));
        self.erase(id, &account.characters);
        let [ban, mute] = [account.ban, account.mute].map(|it| it.filter(|it| it.holds(self.now)));
        match account.identity {
            identity @ Identity::Jwt { .. } if ban.is_some() || mute.is_some() => {
                self.accounts.store((id, Account { identity, ban, mute, ..Account::default() }));
            }
            _ if ban.as_ref().is_some_and(|ban| ban.address.is_some()) => {
                let characters = profile.characters.into_iter().map(|it| it.name);
                let names = account.deleted_names.into_iter().chain(profile.name).chain(characters);
                let deleted_names = names.collect();
                self.accounts.store((id, Account { ban, deleted_names, ..Account::default() }));
            }
            _ => self.accounts.remove(id),
        }
    }

    fn dismiss(&mut self, account: &Account, close: &Close) {
        let keys = account.characters.iter();
        self.passed.extend(
            keys.map(|&key| WorldInput::Session(SessionInput::Disconnect(key, close.clone()))),
        );
    }

    /// Gives an account a new password, and ends its tokens but for `kept`.
    fn set_password(&mut self, account: &mut Account, new: Secret, kept: Option<TokenHash>) {
        if let Identity::Password { hash, .. } = &mut account.identity {
            *hash = new;
            account.passes.retain(|pass| Some(pass.token) == kept);
            self.dismiss(account, &Close::new(Close::RECHECK, "the password has changed"));
        }
    }
}

/// Of several names that [`fold`] as `wanted` does, the one that differs from it only in case, or else the first.
/// A store may have several from before they counted as one name, and each has to stay within reach.
fn closest<T>(wanted: &str, named: impl Iterator<Item = (String, T)>) -> Option<T> {
    let wanted = wanted.trim().to_lowercase();
    named.min_by_key(|(name, _)| name.to_lowercase() != wanted).map(|(_, it)| it)
}

/// Whether a new character or account may be called this.
fn check_name(name: &str, is_taken: bool) -> Result<(), Close> {
    match (is_visible(name), is_taken) {
        (false, _) => Err(Close::new(Close::BAD_NAME, "a name needs a character that can be seen")),
        (_, true) => {
            Err(Close::new(Close::BAD_NAME, "that name is taken, or looks like one that is"))
        }
        _ => Ok(()),
    }
}

fn unknown(reason: &str) -> Close {
    Close::new(Close::UNKNOWN_TOKEN, reason)
}

fn not_allowed(reason: impl ToString) -> Close {
    Close::new(Close::NOT_ALLOWED, reason)
}
