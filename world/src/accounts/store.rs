//! Finds accounts by name, token and character. Those that have a sanction or an unsaved change are in memory, and
//! the others are looked up in the store.

use std::collections::{BTreeMap, BTreeSet};
use std::mem;
use std::sync::Arc;
use std::time::Duration;

use zonecast_protocol::account::{
    AccountAction, AccountId, AccountToken, AuthRequest, Identity, SavedAccount, Secret, TokenHash,
};
use zonecast_protocol::index::{Index, IndexKey, key_term, name_term};
use zonecast_protocol::saved::{Meta, SavedEntry};
use zonecast_protocol::{EntityId, Tick};
use zonecast_text::name::{fold, skeletons};

use super::abandoned::GuestSweep;
use super::addresses::RecentAddresses;
use crate::characters::{CharacterRoster, Lookups};
use crate::input::{AccountInput, AccountTarget, Moderation, WorldInput};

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
    /// How long a guest may be away before it is deleted; `None` is for ever.
    pub guest_life: Option<Duration>,
}

impl Default for AccountPolicy {
    fn default() -> AccountPolicy {
        AccountPolicy {
            guests: true,
            registration: true,
            characters: 8,
            unique_names: true,
            jwt_seconds: 24 * 3_600,
            guest_life: None,
        }
    }
}

/// A working copy of an account, with its id if it is stored.
pub type AccountEntry = (Option<AccountId>, SavedAccount);

#[derive(Debug, Default)]
pub(crate) struct Accounts {
    pub policy: AccountPolicy,
    pub addresses: RecentAddresses,
    pub(super) saved: Arc<Lookups>,
    /// Those that the store may have wrong; `None` has been deleted. With the tick of the change, once that has ended.
    recent: BTreeMap<AccountId, (Option<SavedAccount>, Option<Tick>)>,
    recent_keys: BTreeSet<IndexKey>,
    sanctioned: BTreeMap<AccountId, SavedAccount>,
    sweep: GuestSweep,
    /// The last number that an account or a key was given.
    last_number: u64,
}

impl Accounts {
    pub fn new(policy: AccountPolicy, saved: Arc<Lookups>) -> Accounts {
        Accounts { policy, saved, ..Accounts::default() }
    }

    pub fn connect(&mut self, policy: AccountPolicy, saved: Arc<Lookups>) {
        (self.policy, self.saved) = (policy, saved);
    }

    /// Takes an account that the store already has.
    pub fn load(&mut self, id: AccountId, account: SavedAccount) {
        self.sanctioned.extend(account.is_sanctioned().then_some((id, account)));
    }

    /// Starts again from what the store has.
    pub fn reload(&mut self) {
        *self = Accounts::new(self.policy, mem::take(&mut self.saved));
        for entry in self.saved.find(&[Index::SANCTIONED.first(usize::MAX)]).into_iter().flatten() {
            if let SavedEntry::Account(id, account) = entry {
                self.load(id, account);
            }
        }
    }

    /// Each start has numbers of its own, so that none is used again after a deletion or a crash.
    pub fn begin_epoch(&mut self, base: u64) {
        self.last_number = base;
    }

    pub(super) fn new_number(&mut self) -> u64 {
        self.last_number += 1;
        self.last_number
    }

    fn forget(&mut self, id: AccountId) {
        if let Some((Some(old), _)) = self.recent.remove(&id) {
            IndexKey::of_account(id, &old).iter().for_each(|key| _ = self.recent_keys.remove(key));
        }
    }

    pub(super) fn remove(&mut self, id: Option<AccountId>) {
        let Some(id) = id else { return };
        self.forget(id);
        self.sanctioned.remove(&id);
        self.recent.insert(id, (None, None));
    }

    pub(super) fn store(&mut self, (id, account): AccountEntry) {
        let id = id.unwrap_or_else(|| AccountId(self.new_number()));
        self.remove(Some(id));
        self.recent_keys.extend(IndexKey::of_account(id, &account));
        self.load(id, account.clone());
        self.recent.insert(id, (Some(account), None));
    }

    /// Those that have a term, oldest first.
    fn with_term(&self, index: Index, term: u64) -> impl Iterator<Item = AccountEntry> + use<> {
        let mut found = BTreeMap::new();
        for entry in &*self.saved.get(index, term) {
            if let SavedEntry::Account(id, account) = entry {
                found.extend((!self.recent.contains_key(id)).then(|| (*id, account.clone())));
            }
        }
        let recent =
            self.recent_keys.range(index.with_term(term, 0).keys).map(|key| AccountId(key.id));
        found.extend(recent.filter_map(|id| Some((id, self.recent[&id].0.clone()?))));
        found.into_iter().map(|(id, account)| (Some(id), account))
    }

    pub fn get(&self, id: AccountId) -> Option<AccountEntry> {
        self.with_term(Index::ACCOUNT, id.0).next()
    }

    pub(super) fn by_subject(&self, subject: &str) -> Option<AccountEntry> {
        let identity = Identity::Jwt { subject: subject.into() };
        self.with_term(Index::ACCOUNT_NAME, name_term(subject)).find(|it| it.1.identity == identity)
    }

    pub(super) fn by_name(&self, name: &str) -> Option<AccountEntry> {
        let named = self.with_term(Index::ACCOUNT_NAME, name_term(name)).filter_map(|entry| {
            match &entry.1.identity {
                Identity::Password { name: own, .. } if fold(own) == fold(name) => {
                    Some((own.clone(), entry))
                }
                _ => None,
            }
        });
        closest_name(name, named)
    }

    pub(super) fn by_character(&self, key: TokenHash) -> Option<AccountEntry> {
        self.with_term(Index::ACCOUNT_KEY, key_term(&key)).find(|it| it.1.characters.contains(&key))
    }

    /// Whether an account has this name, or one that looks like it.
    pub(super) fn is_taken(&self, name: &str) -> bool {
        skeletons(name).any(|it| self.with_term(Index::ACCOUNT_SKELETON, it).next().is_some())
    }

    /// Deletes the next few guests who have been away for too long, if it is time to.
    pub fn abandoned_guests(
        &mut self,
        roster: &CharacterRoster,
        is_loading: impl Fn(EntityId) -> bool,
        meta: &Meta,
    ) -> Vec<WorldInput> {
        let keys = self
            .policy
            .guest_life
            .map(|life| self.sweep.next(life, roster, is_loading, meta))
            .unwrap_or_default();
        self.saved.prefetch(keys.iter().map(|key| (Index::ACCOUNT_KEY, key_term(key))));
        let is_guest = |key: &TokenHash| self.of_character(*key).1.identity == Identity::Guest;
        let delete =
            |key| AccountInput::Moderate(AccountTarget::Character(key), Moderation::Delete.into());
        keys.into_iter().filter(is_guest).map(delete).map(WorldInput::Account).collect()
    }

    /// The account with this name, or for a JWT, this subject.
    pub fn named(&self, name: &str) -> impl Iterator<Item = AccountEntry> {
        self.by_name(name).into_iter().chain(self.by_subject(name))
    }

    /// The account of the character that has this key. A guest's is made up on the spot.
    pub fn of_character(&self, key: TokenHash) -> AccountEntry {
        self.by_character(key).unwrap_or_else(|| {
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
            AccountTarget::Account(id) => self.get(id),
            AccountTarget::Character(key) => roster.peek(&key).map(|_| self.of_character(key)),
        }
    }

    /// The account that a token is of, expired or not.
    pub fn of_token(&self, token: TokenHash, roster: &CharacterRoster) -> Option<AccountEntry> {
        let has_it =
            |(_, account): &AccountEntry| account.tokens.iter().any(|it| it.token == token);
        let is_guest = || roster.peek(&token).is_some() && self.by_character(token).is_none();
        let issued = self.with_term(Index::ACCOUNT_KEY, key_term(&token)).find(has_it);
        issued.or_else(|| is_guest().then(|| self.of_character(token)))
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
        self.sanctioned.iter().map(|(&id, account)| (id, account))
    }

    /// The character that was to have this key could not be made.
    pub fn remove_character(&mut self, key: TokenHash) {
        if let Some((id, mut account)) = self.by_character(key) {
            account.characters.retain(|other| *other != key);
            self.store((id, account));
        }
    }

    /// What has changed on the tick `now`.
    pub fn take_changes(&mut self, now: Tick) -> Vec<(AccountId, Option<SavedAccount>)> {
        let mut changes = Vec::new();
        for (&id, (account, tick)) in self.recent.iter_mut().filter(|(_, it)| it.1.is_none()) {
            *tick = Some(now);
            changes.push((id, account.clone()));
        }
        changes
    }

    pub fn on_durable(&mut self, durable: Tick) {
        let saved = self.recent.iter().filter(|(_, it)| it.1.is_some_and(|tick| tick <= durable));
        Vec::from_iter(saved.map(|(&id, _)| id)).into_iter().for_each(|id| self.forget(id));
    }
}

/// Of several names that [`fold`] as `wanted` does, the one that differs from it only in case, or else the first.
/// A store may have several from before they counted as one name, and each has to stay within reach.
pub(super) fn closest_name<T>(wanted: &str, named: impl Iterator<Item = (String, T)>) -> Option<T> {
    let wanted = wanted.trim().to_lowercase();
    named.min_by_key(|(name, _)| name.to_lowercase() != wanted).map(|(_, it)| it)
}
