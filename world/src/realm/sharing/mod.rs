//! What a world does only as one of a cluster. It runs the zones whose leases it has, and to those it makes
//! the other worlds look like more zones: what crosses to them goes into the tick's [`ClusterChanges`].

mod handover;
mod horizon;
mod leases;
mod peer_updates;
mod summons;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use zonecast_protocol::changes::Private;
use zonecast_protocol::cluster::{
    ClusterChanges, ID_BLOCK, LeaseId, Load, Membership, NodeId, WorldRoles,
};
use zonecast_protocol::saved::{Envelope, Meta};
use zonecast_protocol::{EntityId, GatewayId, Session, Tick, ZoneKey};

use self::horizon::Horizon;
pub use self::peer_updates::PeerUpdate;
use self::peer_updates::{Gazette, Signal};
pub(crate) use self::summons::SessionCommand;
use super::World;
use crate::accounts::AccountPolicy;
use crate::cluster::{Plan, lease_of};
use crate::history::Census;

use crate::post::{Post, Whereabouts};
use crate::rules::Rules;

/// How a login stands with its character's world. It goes with the character.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
struct Visit {
    hop: u64,
    heard: u64,
}

/// One world's part in a cluster.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Share {
    /// The leases that it has been delivered, and has not given up. The store may know of more.
    held: BTreeSet<LeaseId>,
    plan: Plan,
    /// Those that it gives up at the end of this tick.
    leaving: Vec<(LeaseId, NodeId)>,
    /// If it has the global shard, the characters that other worlds have.
    abroad: BTreeSet<EntityId>,
    gateways: BTreeSet<GatewayId>,
    visits: BTreeMap<Session, Visit>,
    /// The logins that have come to their characters on this tick.
    joined: Vec<Session>,
    has_asked_for_ids: bool,
    horizon: Horizon,
    /// From worlds that are ahead of this one.
    early: Vec<PeerUpdate>,
    /// For entities that are on their way here.
    signals: Vec<Signal>,
    /// Those who have come of late, each with the last tick that it had in another world.
    newcomers: BTreeMap<EntityId, Tick>,
    /// Whether it has had the global shard or heard from them, and from whom they take no more requests.
    is_informed: bool,
    heavy_askers: BTreeSet<EntityId>,
    /// The characters whose saved state this build cannot read.
    unreadable: BTreeSet<EntityId>,
    /// The worlds that are to be told everything, and not only what has changed.
    #[serde(skip)]
    strangers: BTreeSet<NodeId>,
    /// What the global shard last told the others.
    #[serde(skip)]
    gazette: Gazette,
    /// As the store has it.
    #[serde(skip)]
    saved_meta: Option<Meta>,
    #[serde(skip)]
    cluster_changes: ClusterChanges,
}

impl Share {
    fn has(&self, lease: LeaseId) -> bool {
        self.held.contains(&lease)
    }

    fn has_zone(&self, rules: &Rules, zone: ZoneKey) -> bool {
        self.has(lease_of(rules, zone))
    }
}

impl World {
    /// A world that has just joined a cluster, and has nothing yet.
    pub fn join_cluster(
        rules: Arc<Rules>,
        membership: &Membership,
        admissions: AccountPolicy,
    ) -> World {
        let meta = membership.meta.clone();
        let mut realm = World::empty(rules, meta, membership.meta.id_limit - ID_BLOCK);
        (realm.share, realm.post) = (Some(Box::default()), Post::in_slot(membership.slot));
        membership.last_envelope.into_iter().for_each(|last| realm.post.follow(last));
        realm.accounts.admissions = admissions;
        realm
    }

    /// Whether accounts, offline characters and undelivered mail are this world's to deal with.
    pub fn has_global_shard(&self) -> bool {
        self.share.as_ref().is_none_or(|share| share.has(LeaseId::GLOBAL_SHARD))
    }

    /// Those who may make no more requests to services and rooms.
    pub(super) fn heavy_askers(&self) -> BTreeSet<EntityId> {
        let mut askers = self.post.heavy_askers();
        askers.extend(self.share.iter().flat_map(|share| &share.heavy_askers));
        askers
    }

    fn share(&mut self) -> &mut Share {
        self.share.as_mut().expect("only a world of a cluster is told this")
    }

    pub(super) fn whereabouts(&mut self, id: EntityId) -> Whereabouts<ZoneKey> {
        match (self.directory.get(&id), &self.share) {
            (Some(&zone), _) => Whereabouts::Live(zone),
            (None, Some(share)) if share.abroad.contains(&id) => Whereabouts::Elsewhere,
            (None, _) if self.roster.keeps(id) => Whereabouts::Away,
            (None, Some(_)) => Whereabouts::Elsewhere,
            (None, None) => Whereabouts::Gone,
        }
    }

    fn is_here(&mut self, id: EntityId) -> bool {
        matches!(self.whereabouts(id), Whereabouts::Live(_) | Whereabouts::Away)
    }

    /// Whether a message is this world's to hold.
    fn keeps_envelope(&mut self, envelope: &Envelope) -> bool {
        match LeaseId::of_envelope(envelope) {
            Some(lease) => self.share().has(lease),
            None => self.is_here(envelope.to),
        }
    }

    /// Tells a login's gateway where its character is.
    fn locate_login(&mut self, session: Session, zone: ZoneKey) {
        if let Some(&Visit { hop, heard }) = self.share().visits.get(&session) {
            self.private.push((session, Private::Located { zone, hop, heard }));
        }
    }

    /// Whether a login's request is the next. Its gateway sends the rest again wherever the character goes.
    pub(super) fn is_in_turn(&mut self, session: Session, number: u64) -> bool {
        let visit = self.share().visits.get_mut(&session);
        visit.filter(|visit| visit.heard + 1 == number).map(|visit| visit.heard = number).is_some()
    }

    pub(super) fn forget_login(&mut self, session: Session) {
        self.share.iter_mut().for_each(|share| _ = share.visits.remove(&session));
    }

    pub(super) fn note_gateway(&mut self, gateway: GatewayId, is_linked: bool) {
        let Some(share) = &mut self.share else { return };
        match is_linked {
            true => share.gateways.insert(gateway),
            false => share.gateways.remove(&gateway),
        };
    }

    /// What this tick's poses start from.
    pub(super) fn last_poses(&self) -> Census {
        match &self.share {
            Some(share) => share.horizon.latest(),
            None => self.past.front().map(|last| Census::clone(last)).unwrap_or_default(),
        }
    }

    pub(super) fn complete_poses(&mut self, poses: &mut Census) {
        self.share.iter_mut().for_each(|share| share.horizon.complete(poses, self.meta.tick));
    }

    /// After the zones have run, and before their emigrants move.
    pub(super) fn begin_cluster_changes(&mut self) {
        for session in std::mem::take(&mut self.share().joined) {
            let zone = self.logins.played_by(session).and_then(|id| self.directory.get(&id));
            zone.copied().into_iter().for_each(|zone| self.locate_login(session, zone));
        }
        self.release_leases();
    }

    /// The last step of a tick.
    pub(super) fn end_cluster_changes(&mut self) -> Box<ClusterChanges> {
        self.note_meta();
        self.vacate_roles();
        let (mut post, now) = (std::mem::take(&mut self.post), self.meta.tick);
        let (posted, signals) = post.export(now, |envelope| self.keeps_envelope(envelope));
        self.post = post;
        let peer_updates = self.make_peer_updates(signals);

        let is_short = self.next_id + ID_BLOCK / 2 > self.meta.id_limit;
        let share = self.share();
        let wants_ids = is_short && !std::mem::replace(&mut share.has_asked_for_ids, true);
        let (global_shard, rooms) = (share.has(LeaseId::GLOBAL_SHARD), share.has(LeaseId::ROOMS));
        let (roles, rest) =
            (WorldRoles { global_shard, rooms }, std::mem::take(&mut share.cluster_changes));
        self.wants_commit |= wants_ids || !posted.is_empty();
        let (players, entities) = (self.logins.count() as u64, self.population() as u64);
        let load =
            Load { players, entities, is_ready: self.share().is_informed, ..Load::default() };
        Box::new(ClusterChanges { posted, wants_ids, roles, load, peer_updates, ..rest })
    }
}
