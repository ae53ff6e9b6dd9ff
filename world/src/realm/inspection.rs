//! What can be asked of a world from outside its ticks. None of it changes anything.

use std::collections::BTreeMap;
use std::net::IpAddr;
use std::sync::Arc;

use glam::IVec2;
use zonecast_protocol::account::{Account, AccountId, AuthRequest, Profile, Secret};
use zonecast_protocol::saved::{EnvelopeId, Record, TokenHash};
use zonecast_protocol::schema::KindId;
use zonecast_protocol::{EntityId, Space, ZoneKey};

use super::World;
use crate::accounts::{AccountEntry, AccountTarget};
use crate::history::Presence;

/// A body on a map.
#[derive(Clone, Copy, Debug)]
pub struct BodyPosition {
    /// Whose.
    pub id: EntityId,
    /// Its kind.
    pub kind: KindId,
    /// Where.
    pub at: IVec2,
    /// In which zone.
    pub zone: ZoneKey,
}

impl World {
    /// How many entities are in the world.
    pub fn population(&self) -> usize {
        self.directory.len()
    }

    /// How many bodies each map and copy has, as of the last tick.
    pub fn spaces(&self) -> BTreeMap<Space, usize> {
        let maps = self.rules.maps.iter().zip(0..self.rules.nowhere().map);
        let shared = maps.filter(|(rules, _)| !rules.sites.is_private);
        let mut counts: BTreeMap<_, _> =
            shared.map(|(_, map)| (Space { map, instance: 0 }, 0)).collect();
        for (zone, poses) in self.past.front().into_iter().flat_map(|census| census.iter()) {
            *counts.entry(zone.space).or_default() += poses.len();
        }
        counts
    }

    /// The bodies in one of those. Reading them is left to the caller's thread.
    pub fn bodies(&self, space: Space) -> impl Iterator<Item = BodyPosition> + Send + use<> {
        let census = self.past.front().into_iter().flat_map(|census| census.iter());
        let zones = census.filter(|(zone, _)| zone.space == space);
        let zones: Vec<_> = zones.map(|(&zone, poses)| (zone, poses.clone())).collect();
        zones.into_iter().flat_map(|(zone, poses)| {
            let all = (0..poses.len()).map(move |index| poses[index]);
            let born = all.filter(|pose| pose.presence != Presence::Unborn);
            born.map(move |it| BodyPosition {
                id: it.id,
                kind: it.kind,
                at: it.position.truncate(),
                zone,
            })
        })
    }

    /// The kind that players play.
    pub fn player_kind(&self) -> KindId {
        self.rules.character.0
    }

    /// The zone that has an entity, and the entity itself if it is still on its way there.
    pub(crate) fn locate(&self, id: EntityId) -> Option<(ZoneKey, Option<Record>)> {
        let zone = *self.directory.get(&id)?;
        let arriving =
            self.intakes.get(&zone).and_then(|it| it.arrivals.iter().find(|it| it.id == id));
        Some((zone, arriving.map(|it| it.inspect(&self.rules, zone.space, self.meta.tick))))
    }

    /// Whether there is such an entity, in the world or not.
    pub fn has(&self, id: EntityId) -> bool {
        self.directory.contains_key(&id) || self.roster.name_of(id).is_some()
    }

    /// What a character is called.
    pub fn name_of(&self, id: EntityId) -> Option<Arc<str>> {
        self.roster.name_of(id)
    }

    /// Up to `most` characters that have a name, and those of any account that has it.
    pub fn characters_named(&self, name: &str, most: usize) -> Vec<EntityId> {
        let owned =
            self.accounts.named(name).flat_map(|(_, account)| self.profile(&account).characters);
        owned.map(|character| character.id).chain(self.names.peek(name, most)).collect()
    }

    /// Where the character with this key last logged in from, if that was recently.
    pub fn last_address(&self, key: &TokenHash) -> Option<IpAddr> {
        self.accounts.addresses.get(key)
    }

    /// An account, with its id if it is stored.
    pub fn account(&self, target: AccountTarget) -> Option<AccountEntry> {
        self.accounts.of_target(target, &self.roster)
    }

    /// The account with this name, and the one with this subject.
    pub fn accounts_named(&self, name: &str) -> Vec<AccountEntry> {
        self.accounts.named(name).collect()
    }

    /// An account's name and characters.
    pub fn profile(&self, account: &Account) -> Profile {
        account.profile(|key| self.roster.peek(key))
    }

    /// The accounts that have been muted or banned, even if that has run out.
    pub fn sanctioned(&self) -> impl Iterator<Item = (AccountId, &Account)> {
        self.accounts.sanctioned()
    }

    /// The hash that an account request's password has to match.
    pub fn password_for(&self, auth_request: &AuthRequest) -> Option<Secret> {
        self.accounts.password_for(auth_request, &self.roster)
    }

    /// The messages that wait for the operator.
    pub fn undelivered(&self) -> impl ExactSizeIterator<Item = EnvelopeId> {
        self.post.undelivered.iter().copied()
    }

    /// The time of day, in seconds since 1970, as the world was last told it.
    pub fn unix_time(&self) -> u64 {
        self.unix_time
    }
}
