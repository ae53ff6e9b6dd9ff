//! What the host and the console can ask of a world between its ticks. None of it changes anything.

use std::collections::BTreeMap;
use std::net::IpAddr;
use std::sync::Arc;

use glam::IVec2;
use zonecast_protocol::account::{
    AccountId, AuthRequest, Profile, SavedAccount, Secret, TokenHash,
};
use zonecast_protocol::saved::{Envelope, EnvelopeId, Meta, Record, Topic};
use zonecast_protocol::{EntityId, KindId, Space, ZoneKey};

use super::World;
use crate::accounts::AccountEntry;
use crate::characters::Ranking;
use crate::input::{AccountTarget, Destination};
use crate::sessions::resolve_destination;
use crate::setup::Rules;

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
    /// The world as of its last tick.
    pub fn meta(&self) -> &Meta {
        &self.sim.commits.meta
    }

    /// Whether it has run its last tick.
    pub fn has_stopped(&self) -> bool {
        self.sim.commits.is_last
    }

    pub(crate) fn rules(&self) -> &Arc<Rules> {
        &self.sim.rules
    }

    /// Whether accounts, offline characters and undelivered mail are this world's to deal with.
    pub fn has_global_shard(&self) -> bool {
        self.sim.directory.has_global_shard()
    }

    /// The messages that hold requests which outside services have yet to answer.
    pub fn requests(&self) -> impl Iterator<Item = (EnvelopeId, &Envelope)> {
        let requests = self.sim.mail.requests.iter().filter(|(_, it)| it.topic == Topic::Service);
        requests.map(|(&id, envelope)| (id, envelope))
    }

    /// Says why the character of this record cannot be sent there, if it cannot.
    pub fn check_destination(&self, record: &Record, to: &Destination) -> Result<(), String> {
        let here = self.sim.rules.space_of(record).unwrap_or_default();
        let (space, at) = resolve_destination(record.id, here, to, &self.sim)?;
        let layout = self.sim.rules.map(space).terrain.layout();
        let (min, max) = (layout.min, layout.max);
        if at != at.clamp(min, max) {
            return Err(format!(
                "{at} is off the map, which is from {min} to {max} in millimetres"
            ));
        }
        Ok(())
    }

    /// Says why a test cannot [spawn](crate::ZoneInput::Spawn) this, or else gives the next id.
    pub fn check_spawn(&self, kind: &str, map: &str) -> Result<EntityId, String> {
        let rules = &self.sim.rules;
        let kind_id = rules
            .kind_named(kind)
            .filter(|&it| it != rules.character.0 && !rules.kind(it).is_singleton);
        kind_id.ok_or_else(|| format!("the game does not list `{kind}` with `kind`"))?;
        rules.shared_map(map).map(|_| EntityId(self.sim.directory.next_id))
    }

    /// How many entities are in the world.
    pub fn population(&self) -> usize {
        self.sim.directory.live.len()
    }

    /// How many bodies each map and copy has, as of the last tick.
    pub fn spaces(&self) -> BTreeMap<Space, usize> {
        let maps = self.sim.rules.maps.iter().zip(0..self.sim.rules.nowhere().map);
        let shared = maps.filter(|(rules, _)| !rules.features.is_private);
        let mut counts: BTreeMap<_, _> =
            shared.map(|(_, map)| (Space { map, instance: 0 }, 0)).collect();
        for (key, zone) in self.sim.history.zones().filter(|(_, zone)| zone.count() > 0) {
            *counts.entry(key.space).or_default() += zone.count();
        }
        counts
    }

    /// The bodies in one of those. Reading them is left to the caller's thread.
    pub fn bodies(&self, space: Space) -> impl Iterator<Item = BodyPosition> + Send + use<> {
        let (zones, now) = (self.sim.history.zones(), self.sim.now());
        let zones = zones.filter(|(zone, _)| zone.space == space);
        let zones: Vec<_> = zones.map(|(zone, history)| (zone, history.clone())).collect();
        zones.into_iter().flat_map(move |(zone, history)| {
            let mut all = Vec::from_iter(history.current().map(|segment| segment.pose_at(now)));
            all.sort_unstable_by_key(|pose| pose.id);
            let spawned = all.into_iter().filter(|pose| pose.is_spawned());
            spawned.map(move |it| BodyPosition {
                id: it.id,
                kind: it.kind,
                at: it.position.truncate(),
                zone,
            })
        })
    }

    /// The kind that players play.
    pub fn player_kind(&self) -> KindId {
        self.sim.rules.character.0
    }

    /// The zone that has an entity, and the entity itself if it is still on its way there.
    pub(crate) fn locate(&self, id: EntityId) -> Option<(ZoneKey, Option<Record>)> {
        let zone = *self.sim.directory.live.get(&id)?;
        let arriving = self.sim.zones.arriving().flat_map(|(_, all)| all).find(|it| it.id == id);
        Some((zone, arriving.map(|it| it.inspect(&self.sim.rules, zone.space, self.sim.now()))))
    }

    /// Whether there is such an entity, in the world or not.
    pub fn has(&self, id: EntityId) -> bool {
        self.sim.directory.live.contains_key(&id) || self.sim.directory.roster.name_of(id).is_some()
    }

    /// What a character is called.
    pub fn name_of(&self, id: EntityId) -> Option<Arc<str>> {
        self.sim.directory.roster.name_of(id)
    }

    /// Up to `most` characters that have a name, and those of any account that has it.
    pub fn characters_named(&self, name: &str, most: usize) -> Vec<EntityId> {
        let owned =
            self.accounts.named(name).flat_map(|(_, account)| self.profile(&account).characters);
        owned
            .map(|character| character.id)
            .chain(self.sim.directory.roster.names.peek(name, most))
            .collect()
    }

    /// The one character that has a name.
    pub fn character_named(&self, name: &str) -> Option<EntityId> {
        <[EntityId; 1]>::try_from(self.sim.directory.roster.names.peek(name, 2))
            .ok()
            .map(|[only]| only)
    }

    /// The singleton of a kind.
    pub fn singleton(&self, kind: &str) -> Option<EntityId> {
        self.sim.directory.singletons.get(&self.sim.rules.kind_named(kind)?).copied()
    }

    /// The ranking by a field, if the game has one.
    pub fn ranking(&self, field: &str) -> Option<Ranking> {
        let store = self.sim.directory.roster.saved.store.clone()?;
        Some(Ranking { store, number: self.sim.rules.ranking_named(field)? })
    }

    /// Where the character with this key last logged in from, if that was recently.
    pub fn last_address(&self, key: &TokenHash) -> Option<IpAddr> {
        self.accounts.addresses.get(key)
    }

    /// An account, with its id if it is stored.
    pub fn account(&self, target: AccountTarget) -> Option<AccountEntry> {
        self.accounts.of_target(target, &self.sim.directory.roster)
    }

    /// The account with this name, and the one with this subject.
    pub fn accounts_named(&self, name: &str) -> Vec<AccountEntry> {
        self.accounts.named(name).collect()
    }

    /// An account's name and characters.
    pub fn profile(&self, account: &SavedAccount) -> Profile {
        account.profile(|key| self.sim.directory.roster.peek(key))
    }

    /// The accounts that have been muted or banned, even if that has run out.
    pub fn sanctioned(&self) -> impl Iterator<Item = (AccountId, &SavedAccount)> {
        self.accounts.sanctioned()
    }

    /// The hash that an account request's password has to match.
    pub fn password_for(&self, auth: &AuthRequest) -> Option<Secret> {
        self.accounts.password_for(auth, &self.sim.directory.roster)
    }

    /// The messages that wait for the operator.
    pub fn undelivered(&self) -> impl ExactSizeIterator<Item = EnvelopeId> {
        self.sim.mail.undelivered.iter().copied()
    }

    /// The time of day, in seconds since 1970, as the world was last told it.
    pub fn unix_time(&self) -> u64 {
        self.sim.unix_time
    }
}
