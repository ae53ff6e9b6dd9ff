//! An entity's passage from one world to another. It leaves in a commit, which brings its record up to
//! date, and has beside that a handoff state with all the rest of it. The next world makes up the ticks that it has missed.

use std::sync::Arc;
use std::time::Duration;

use zonecast_protocol::changes::Private;
use zonecast_protocol::cluster::{Arrival, HandoffState, Placement};
use zonecast_protocol::saved::Record;
use zonecast_protocol::{EntityId, Raw, Space, Tick, ZoneKey, pack};

use super::Visit;
use crate::cluster::lease_of;
use crate::misfits;
use crate::realm::World;
use crate::resident::Resident;
use zonecast_protocol::link::SessionMessage;

/// The most ticks that are made up. After a longer wait, a body goes on from where it was.
const MAX_COAST: u64 = 10;
/// A character that comes without its login stays at least this long, for that to find it.
const GRACE: Duration = Duration::from_secs(5);

impl World {
    /// Notes the lease of an entity that is in one of this world's zones.
    pub(in crate::realm) fn place(&mut self, id: EntityId, zone: ZoneKey) {
        if let Some(share) = &mut self.share {
            share
                .cluster_changes
                .placements
                .push((id, Placement::Live(lease_of(&self.rules, zone))));
            share.abroad.remove(&id);
        }
    }

    pub(in crate::realm) fn is_abroad(&self, zone: ZoneKey) -> bool {
        self.share.as_ref().is_some_and(|share| !share.has_zone(&self.rules, zone))
    }

    /// Follows up on a resident that has left one of this world's zones for another.
    pub(in crate::realm) fn relocate(&mut self, resident: &Resident, zone: ZoneKey) {
        let session = resident.pilot.as_ref().and_then(|pilot| pilot.session);
        if let Some(session) = session.filter(|_| self.share.is_some()) {
            self.locate_login(session, zone);
        }
    }

    /// Sends a resident that has been through the tick `reached` to another world's zone.
    pub(in crate::realm) fn send_abroad(
        &mut self,
        zone: ZoneKey,
        mut resident: Resident,
        reached: Tick,
    ) {
        let (id, lease) = (resident.id, lease_of(&self.rules, zone));
        let (rules, left) = (self.rules.clone(), self.directory.remove(&id));
        let cluster_changes = &mut self.share().cluster_changes;
        match resident.unsaved || left.is_none_or(|left| left.space != zone.space) {
            true => cluster_changes.records.push(resident.record(&rules, zone.space)),
            false => cluster_changes.deltas.push((id, resident.delta())),
        }
        if left.is_some() {
            self.recording.iter_mut().for_each(|recording| recording.note_gone(id));
        }
        self.instances.locate(id, None);
        let session = resident.pilot.as_ref().and_then(|pilot| pilot.session);
        let visit = session.and_then(|session| {
            self.logins.unbind(session);
            self.private.push((session, Private::Abroad(zone)));
            self.share().visits.remove(&session)
        });
        let contents = Raw::new(&pack::encode_compact(&(zone.space, &resident, visit)));
        let is_character = resident.pilot.is_some() && self.has_global_shard();
        let share = self.share();
        share.abroad.extend(is_character.then_some(id));
        let placement = Placement::Sent(lease, HandoffState { tick: reached, contents });
        share.cluster_changes.placements.push((id, placement));
        self.wants_commit = true;
    }

    /// Keeps a body in history while it is between two worlds, so that it can be hit there too.
    pub(in crate::realm) fn leave_ghost(&mut self, zone: ZoneKey, resident: &Resident) {
        let now = self.meta.tick;
        self.share().horizon.add_ghost(zone, resident, now);
    }

    pub(super) fn arrive(&mut self, Arrival { lease, record, handoff }: Arrival) {
        // It was fetched as its lease was being given up, so the next owner gets it.
        if !self.share().has(lease) {
            return;
        }
        let (id, last) = (record.id, self.meta.tick.back(1));
        let opened = handoff.and_then(|HandoffState { tick, contents }| {
            let contents = pack::decode::<(Space, Resident, Option<Visit>)>(contents.bytes());
            contents.ok().map(|(space, resident, visit)| (space, resident, visit, tick))
        });
        let revived = || self.revive_abandoned(record).map(|(space, it)| (space, it, None, last));
        let Some((space, mut resident, visit, reached)) = opened.or_else(revived) else { return };

        if self.rules.kind(resident.kind).is_singleton {
            Arc::make_mut(&mut self.singletons).entry(resident.kind).or_insert(id);
        }
        let zone = self.zone_of(space, &resident);
        if self.is_abroad(zone) {
            // Its saved position lags behind its lease. That is not so of one with a handoff state, or a login.
            return self.send_abroad(zone, resident, last);
        }
        let (from, terrain) = (reached.max(last.back(MAX_COAST)), &self.rules.map(space).terrain);
        resident.coast(terrain, self.rules.rate, from, last);
        if self.instances.need(space) {
            // The copy is made only now, and must not look like a later one than it came to.
            Arc::make_mut(&mut resident.entity_meta).arrived = self.meta.tick;
            resident.unsaved = true;
        }
        self.share().horizon.forget_ghost(id);
        self.share().newcomers.insert(id, reached);
        let session = resident.pilot.as_ref().and_then(|pilot| pilot.session);
        self.house(zone, &resident).arrivals.push(resident);
        if let Some(session) = session {
            let Visit { hop, heard } = visit.unwrap_or_default();
            self.logins.bind(session, id);
            self.share().visits.insert(session, Visit { hop: hop + 1, heard });
            self.locate_login(session, zone);
            if !self.share().gateways.contains(&session.gateway) {
                self.act(session, SessionMessage::Leave);
            }
        }
    }

    /// An entity whose world has died, or that has not been in one since the cluster was founded.
    fn revive_abandoned(&mut self, record: Record) -> Option<(Space, Resident)> {
        let (id, space) = (record.id, self.rules.space_of(&record));
        let revived = match (&record.character, space) {
            (Some(_), _) => Some(self.revive_character(record)),
            (None, Some(space)) => {
                let resident = Resident::load(&self.rules, space, record);
                Some(resident.map(|it| (space, it)).map_err(|it| misfits::list(&it)))
            }
            (None, None) => None,
        };
        let complain = |cause: &String| {
            tracing::error!(id = id.0, cause, "an entity cannot be loaded, and stays saved")
        };
        let Some((space, mut resident)) = revived.and_then(|it| it.inspect_err(complain).ok())
        else {
            self.roster.enrol(id, None);
            return None;
        };
        self.await_login(&mut resident);
        Some((space, resident))
    }

    /// In a cluster, a login follows its character in the post.
    pub(in crate::realm) fn await_login(&self, resident: &mut Resident) {
        if let Some(pilot) = resident.pilot.as_mut().filter(|_| self.share.is_some()) {
            pilot.detach(
                self.meta.tick + self.rules.rate.ticks(GRACE.max(self.rules.tuning.linger)),
            );
        }
    }

    /// A character of this world's has gone offline.
    pub(in crate::realm) fn send_home(&mut self, id: EntityId) {
        let has_global_shard = self.has_global_shard();
        if let Some(share) = &mut self.share {
            let placement = if has_global_shard { Placement::Offline } else { Placement::Retired };
            share.cluster_changes.placements.push((id, placement));
        }
        self.wants_commit |= !has_global_shard;
    }

    /// One of another world's has.
    pub(super) fn retire(&mut self, id: EntityId) {
        if !self.has_global_shard() {
            return;
        }
        self.share().abroad.remove(&id);
        match self.roster.name_of(id) {
            Some(name) => self.names.note(&name, id, false),
            // It has been deleted, and the summons that says so is among its messages.
            None => self.roster.enrol(id, None),
        }
    }
}
