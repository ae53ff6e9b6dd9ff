//! Taking leases up, and giving them away. A lease goes in the same commit as all that is in it.

use std::sync::Arc;

use zonecast_protocol::cluster::{Delivery, GlobalShard, ID_BLOCK, LeaseId};
use zonecast_protocol::saved::{EnvelopeId, Topic};

use crate::cluster::{Plan, lease_of};
use crate::realm::{Instances, World};

/// About how many entities are given away on one tick. More would make a commit that they all wait for.
const RELEASE_AT_ONCE: usize = 256;

impl World {
    /// Takes out of the global shard what no recording may hold, or has room for.
    pub(in crate::realm) fn unpack_global_shard(&mut self, global_shard: &mut GlobalShard) {
        let admissions = std::mem::take(&mut self.accounts).admissions;
        self.accounts.admissions = admissions;
        for (id, account) in std::mem::take(&mut global_shard.accounts) {
            self.accounts.load(id, account);
        }
        // An epoch has the global shard only once, since a world that gives them up is on its way out.
        self.accounts.begin_epoch(self.meta.account_base());
        self.names.clear();
        for it in &global_shard.characters {
            self.roster.enrol(it.id, Some((it.key, it.name.clone())));
            self.names.note(&it.name, it.id, it.is_online);
        }
        self.names.track_changes();
        global_shard.characters.retain(|character| character.is_online);
    }

    pub(in crate::realm) fn take_delivery(&mut self, delivery: Delivery) {
        let Delivery {
            after, granted, global_shard, arrivals, retired, envelopes, orphans, ..
        } = delivery;
        delivery.last_envelope.into_iter().for_each(|last| self.post.follow(last));
        if let Some(limit) = delivery.id_limit {
            (self.next_id, self.meta.id_limit) = (limit - ID_BLOCK, limit);
            (self.first_new_id, self.share().has_asked_for_ids) = (self.next_id, false);
        }
        let brings = !(granted.is_empty() && arrivals.is_empty() && retired.is_empty());
        self.share().held.extend(&granted);
        if !granted.is_empty() {
            self.share().horizon.take_over(granted.iter().filter_map(|lease| lease.zone()));
            self.redraw_borders();
        }
        global_shard.into_iter().for_each(|global_shard| self.take_global_shard(*global_shard));
        arrivals.into_iter().for_each(|arrival| self.arrive(arrival));
        retired.into_iter().for_each(|id| self.retire(id));

        let mut post = std::mem::take(&mut self.post);
        let tickets =
            post.import(after, envelopes, brings, |envelope| self.keeps_envelope(envelope));
        self.post = post;
        // Their matches ended with the world that ran them.
        if granted.contains(&LeaseId::ROOMS) {
            tickets.into_iter().for_each(|ticket: EnvelopeId| self.post.void(ticket));
        }
        if self.has_global_shard() {
            orphans.into_iter().for_each(|(id, envelope)| self.return_orphan(id, envelope));
        }
    }

    fn take_global_shard(&mut self, GlobalShard { meta, characters, .. }: GlobalShard) {
        (self.meta.populated, self.meta.instances) =
            (meta.populated.clone(), meta.instances.clone());
        self.instances = Instances::saved(&self.rules, &self.meta);
        self.instances.presume_offline_players();
        self.singletons = Arc::default();
        let elsewhere =
            characters.iter().map(|it| it.id).filter(|id| !self.directory.contains_key(id));
        let abroad = elsewhere.collect();
        let share = self.share();
        (share.abroad, share.saved_meta) = (abroad, Some(meta));
        (share.is_informed, share.heavy_askers) = (true, Default::default());
        share.strangers.extend(&share.plan.peers);
    }

    pub(in crate::realm) fn take_plan(&mut self, plan: Plan) {
        let before = std::mem::replace(&mut self.share().plan, plan);
        if before.owners != self.share().plan.owners {
            self.redraw_borders();
        }
    }

    /// Has some of the zones that it should give away turn everyone out on this tick.
    pub(in crate::realm) fn evacuate(&mut self) {
        let has_matches = self.post.requests.values().any(|envelope| envelope.topic == Topic::Room);
        let Some(share) = self.share.as_mut().filter(|it| !it.plan.releases.is_empty()) else {
            return;
        };
        if has_matches && !share.plan.is_draining {
            share.plan.releases.remove(&LeaseId::ROOMS);
        }
        let mut entities = 0;
        // The global shard sort first and so go last: until then, logins are as quick as ever.
        while entities < RELEASE_AT_ONCE
            && let Some((lease, heir)) = share.plan.releases.pop_last()
        {
            if share.has(lease) {
                entities += lease.zone().map_or(0, |zone| share.horizon.count(zone));
                share.leaving.push((lease, heir));
            }
        }
        let is_leaving =
            |zone: &&_| share.leaving.iter().any(|it| it.0 == lease_of(&self.rules, **zone));
        let zones: Vec<_> =
            self.alarms.keys().chain(self.intakes.keys()).filter(is_leaving).copied().collect();
        for zone in zones {
            self.intakes.entry(zone).or_default().evacuate = true;
        }
    }

    /// From here on, whoever is in those zones is abroad.
    pub(super) fn release_leases(&mut self) {
        let (now, share) = (self.meta.tick, self.share());
        if share.leaving.is_empty() {
            return;
        }
        for &(lease, heir) in &share.leaving {
            share.held.remove(&lease);
            Arc::make_mut(&mut share.plan.owners).insert(lease, heir);
            lease.zone().into_iter().for_each(|zone| share.horizon.hand_over(zone, now));
        }
        share.cluster_changes.releases = std::mem::take(&mut share.leaving);
        self.wants_commit = true;
        self.redraw_borders();
    }

    fn releases(&mut self, lease: LeaseId) -> bool {
        self.share().cluster_changes.releases.iter().any(|(released, _)| *released == lease)
    }

    /// Has the meta saved if it is this world's to save, and says something new.
    pub(super) fn note_meta(&mut self) {
        let Some(share) = &mut self.share else { return };
        let Some(saved) = &mut share.saved_meta else { return };
        if (&saved.populated, &saved.instances) != (&self.meta.populated, &self.meta.instances) {
            (*saved, share.cluster_changes.saves_meta) = (self.meta.clone(), true);
        }
    }

    /// Forgets what the store will give to the next owner of the global shard or the rooms.
    pub(super) fn vacate_roles(&mut self) {
        for lease in [LeaseId::GLOBAL_SHARD, LeaseId::ROOMS] {
            if self.releases(lease) {
                self.post.vacate(lease);
            }
        }
        if self.releases(LeaseId::GLOBAL_SHARD) {
            self.instances = Instances::default();
            self.roster.clear();
            self.logins.stop_loading();
            let share = self.share();
            (share.abroad, share.saved_meta) = Default::default();
        }
    }
}
