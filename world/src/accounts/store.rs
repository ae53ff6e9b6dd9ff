//! The accounts in memory, with their indexes by name, token and character, and what has changed since the
//! last commit.

use std::collections::{BTreeMap, BTreeSet};
use std::mem;

use rustc_hash::FxHashMap;
use zonecast_protocol::account::{
    AccountAction, AccountId, AccountToken, AuthRequest, Identity, SavedAccount, Secret, TokenHash,
};
use zonecast_text::name::fold;

use super::addresses::RecentAddresses;
use crate::characters::{CharacterRoster, TakenNames};
use crate::input::AccountTarget;

/// Who may log in or register.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct AccountPolicy {
    /// Whether new guests are let in.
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
enum AccountKey {
    Name(String),
    Subject(String),
}

impl AccountKey {
    fn name(name: &str) -> AccountKey {
        AccountKey::Name(fold(name))
    }

    fn of(identity: &Identity) -> Option<AccountKey> {
        match identity {
            Identity::Guest => None,
            Identity::Password { name, .. } => Some(AccountKey::name(name)),
            Identity::Jwt { subject } => Some(AccountKey::Subject(subject.clone())),
        }
    }
}

/// A working copy of an account, with its id if it is stored.
pub type AccountEntry = (Option<AccountId>, SavedAccount);

#[derive(Debug, Default)]
pub(crate) struct Accounts {
    pub policy: AccountPolicy,
    pub addresses: RecentAddresses,
    pub(super) all: BTreeMap<AccountId, SavedAccount>,
    by_key: BTreeSet<(AccountKey, AccountId)>,
    pub(super) taken: TakenNames,
    by_token: FxHashMap<TokenHash, AccountId>,
    pub(super) by_character: FxHashMap<TokenHash, AccountId>,
    sanctioned: BTreeSet<AccountId>,
    /// The last number that an account or a key was given.
    last_number: u64,
    /// What the store has yet to be sent.
    changed: BTreeSet<AccountId>,
}

impl Accounts {
    /// Takes an account that the store already has.
    pub fn load(&mut self, id: AccountId, account: SavedAccount) {
        self.by_key.extend(AccountKey::of(&account.identity).map(|key| (key, id)));
        if let Identity::Password { name, .. } = &account.identity {
            self.taken.add(name);
        }
        self.by_token.extend(account.tokens.iter().map(|issued| (issued.token, id)));
        self.by_character.extend(account.characters.iter().map(|&key| (key, id)));
        self.sanctioned.extend((account.ban.is_some() || account.mute.is_some()).then_some(id));
        self.all.insert(id, account);
    }

    /// Each start has numbers of its own, so that none is used again after a deletion or a crash.
    pub fn begin_epoch(&mut self, base: u64) {
        self.last_number = base;
    }

    pub(super) fn new_number(&mut self) -> u64 {
        self.last_number += 1;
        self.last_number
    }

    pub(super) fn remove(&mut self, id: Option<AccountId>) {
        let Some((id, account)) = id.and_then(|id| self.all.remove_entry(&id)) else { return };
        AccountKey::of(&account.identity).map(|key| self.by_key.remove(&(key, id)));
        if let Identity::Password { name, .. } = &account.identity {
            self.taken.remove(name);
        }
        account.tokens.iter().for_each(|issued| _ = self.by_token.remove(&issued.token));
        account.characters.iter().for_each(|key| _ = self.by_character.remove(key));
        self.sanctioned.remove(&id);
        self.changed.insert(id);
    }

    pub(super) fn store(&mut self, (id, account): AccountEntry) {
        let id = id.unwrap_or_else(|| AccountId(self.new_number()));
        self.remove(Some(id));
        self.load(id, account);
        self.changed.insert(id);
    }

    pub fn get(&self, id: Option<&AccountId>) -> Option<AccountEntry> {
        id.and_then(|id| Some((Some(*id), self.all.get(id)?.clone())))
    }

    fn with_key(&self, key: AccountKey) -> impl Iterator<Item = &AccountId> {
        let all = (key.clone(), AccountId(0))..=(key, AccountId(u64::MAX));
        self.by_key.range(all).map(|(_, id)| id)
    }

    pub(super) fn by_subject(&self, subject: &str) -> Option<AccountEntry> {
        self.get(self.with_key(AccountKey::Subject(subject.into())).next())
    }

    pub(super) fn by_name(&self, name: &str) -> Option<AccountEntry> {
        let named =
            self.with_key(AccountKey::name(name)).filter_map(|id| match &self.all[id].identity {
                Identity::Password { name, .. } => Some((name.clone(), id)),
                _ => None,
            });
        self.get(closest_name(name, named))
    }

    /// The account with this name, or for a JWT, this subject.
    pub fn named(&self, name: &str) -> impl Iterator<Item = AccountEntry> {
        self.by_name(name).into_iter().chain(self.by_subject(name))
    }

    /// The account of the character that has this key. A guest's is made up on the spot.
    pub fn of_character(&self, key: TokenHash) -> AccountEntry {
        self.get(self.by_character.get(&key)).unwrap_or_else(|| {
            let tokens = vec![AccountToken { token: key, until: None }];
            (None, SavedAccount { tokens, characters: vec![key], ..SavedAccount::default() })
        })
    }

    pub fn of_target(
        &self,
        target: AccountTarget,
        roster: &CharacterRoster,
    ) -> Option<AccountEntry> {
        match target {
            AccountTarget::Account(id) => self.get(Some(&id)),
            AccountTarget::Character(key) => roster.peek(&key).map(|_| self.of_character(key)),
        }
    }

    /// The account that a token is of, expired or not.
    pub fn of_token(&self, token: TokenHash, roster: &CharacterRoster) -> Option<AccountEntry> {
        let is_guest = || roster.peek(&token).is_some() && !self.by_character.contains_key(&token);
        self.get(self.by_token.get(&token)).or_else(|| is_guest().then(|| self.of_character(token)))
    }

    /// The hash that an account request's password has to match.
    pub fn password_for(&self, auth: &AuthRequest, roster: &CharacterRoster) -> Option<Secret> {
        let (_, account) = match auth.request.action {
            AccountAction::LogIn => self.by_name(auth.request.name.as_ref()?)?,
            _ => self.of_token(auth.token?, roster)?,
        };
        account.password().cloned()
    }

    pub fn sanctioned(&self) -> impl Iterator<Item = (AccountId, &SavedAccount)> {
        self.sanctioned.iter().map(|&id| (id, &self.all[&id]))
    }

    /// The character that was to have this key could not be made.
    pub fn remove_character(&mut self, key: TokenHash) {
        if let Some((id, mut account)) = self.get(self.by_character.get(&key)) {
            account.characters.retain(|other| *other != key);
            self.store((id, account));
        }
    }

    pub fn take_changes(&mut self) -> Vec<(AccountId, Option<SavedAccount>)> {
        let changed = mem::take(&mut self.changed).into_iter();
        changed.map(|id| (id, self.all.get(&id).cloned())).collect()
    }
}

/// Of several names that [`fold`] as `wanted` does, the one that differs from it only in case, or else the first.
/// A store may have several from before they counted as one name, and each has to stay within reach.
pub(super) fn closest_name<T>(wanted: &str, named: impl Iterator<Item = (String, T)>) -> Option<T> {
    let wanted = wanted.trim().to_lowercase();
    named.min_by_key(|(name, _)| name.to_lowercase() != wanted).map(|(_, it)| it)
}
