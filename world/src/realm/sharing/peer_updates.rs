//! What worlds tell each other directly, at the end of each tick. None of it is needed for what is saved to
//! be right, so a link that fails only makes its two ends blind to each other.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use zonecast_protocol::cluster::{LeaseId, NodeId};
use zonecast_protocol::saved::Envelope;
use zonecast_protocol::schema::KindId;
use zonecast_protocol::{EntityId, Raw, Tick, ZoneKey, pack};

use super::horizon::{Border, Ghost};
use crate::cluster::lease_of;

use crate::names::NameChange;
use crate::realm::World;

/// How long a world remembers when an entity came, and so how late it can take a broadcast signal.
const BROADCAST_TICKS: u64 = 40;
/// A peer update from further ahead than this is from a wrong clock, and is not kept for its tick.
const MAX_EARLY_TICKS: u64 = 20;

/// What the global shard know that every handler may ask.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Gazette {
    singletons: Arc<BTreeMap<KindId, EntityId>>,
    muted: Arc<BTreeMap<EntityId, u64>>,
    instances: Arc<[(Arc<str>, u64, Tick)]>,
    heavy_askers: BTreeSet<EntityId>,
}

/// A signal for an entity of another world.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Signal {
    envelope: Envelope,
    /// If nobody knew where the entity was, the tick on which this went to every world. Only the one
    /// that had the entity then may take it, or one that is crossing could get it twice.
    broadcast: Option<Tick>,
}

/// What one world tells another of one tick.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct PeerUpdate {
    tick: Tick,
    border: Border,
    ghosts: Vec<Ghost>,
    signals: Vec<Signal>,
    gazette: Option<Gazette>,
    /// Whether `names` has them all.
    has_all_names: bool,
    names: Vec<NameChange>,
}

impl PeerUpdate {
    /// Reads what another world has sent.
    pub fn decode(bytes: &Raw) -> Result<Box<PeerUpdate>, pack::PackError> {
        pack::decode(bytes.bytes())
    }

    fn is_empty(&self) -> bool {
        let has_bodies = !self.border.is_empty() || !self.ghosts.is_empty();
        !has_bodies && self.signals.is_empty() && self.gazette.is_none() && self.names.is_empty()
    }
}

impl World {
    /// Works out who can see into which of its zones.
    pub(super) fn redraw_borders(&mut self) {
        let (Some(share), rules) = (&mut self.share, &self.rules) else { return };
        let mut audiences = BTreeMap::<NodeId, BTreeSet<ZoneKey>>::new();
        for zone in share.held.iter().filter_map(|lease| lease.zone()) {
            let layout = rules.map(zone.space).terrain.layout();
            let corner =
                layout.min + glam::IVec2::new(zone.x.into(), zone.y.into()) * layout.zone_size;
            let reach = rules.tuning.reach;
            let near = ZoneKey::within(
                layout,
                zone.space,
                corner - reach,
                corner + layout.zone_size + reach - 1,
            );
            for lease in near.map(LeaseId::of_zone).filter(|&lease| !share.has(lease)) {
                let owner =
                    share.plan.owners.get(&lease).filter(|it| share.plan.peers.contains(it));
                owner.into_iter().for_each(|&it| _ = audiences.entry(it).or_default().insert(zone));
            }
        }
        share.horizon.set_audiences(audiences);
    }

    /// A link to a world has been made, which may have missed anything.
    pub(in crate::realm) fn meet(&mut self, node: NodeId) {
        self.share().strangers.insert(node);
    }

    pub(super) fn make_peer_updates(&mut self, signals: Vec<Envelope>) -> Vec<(NodeId, Raw)> {
        let (tick, is_checkpoint, has_global_shard) =
            (self.meta.tick, self.is_checkpoint(), self.has_global_shard());
        let Some(share) = &mut self.share else { return Vec::new() };
        let (singletons, muted) = (self.singletons.clone(), self.muted.clone());
        let (instances, heavy_askers) = (self.meta.instances.clone(), self.post.heavy_askers());
        let gazette = Gazette { singletons, muted, instances, heavy_askers };
        let is_news = std::mem::replace(&mut share.gazette, gazette) != share.gazette;
        let names = self.names.take_changes();

        let mut peer_updates = BTreeMap::new();
        for &peer in &share.plan.peers {
            let is_stranger = share.strangers.remove(&peer);
            let (border, ghosts) = share.horizon.report(peer, tick, is_stranger || is_checkpoint);
            let mut peer_update = PeerUpdate { tick, border, ghosts, ..PeerUpdate::default() };
            if has_global_shard {
                peer_update.gazette = (is_news || is_stranger).then(|| share.gazette.clone());
                peer_update.names = if is_stranger { self.names.all() } else { names.clone() };
                peer_update.has_all_names = is_stranger;
            }
            peer_updates.insert(peer, peer_update);
        }
        share.horizon.reported();
        for envelope in signals {
            let ghost = share.horizon.ghost(envelope.to).map(|ghost| ghost.zone);
            let zone = ghost.or_else(|| share.horizon.sighting(envelope.to));
            let signal = Signal { envelope, broadcast: zone.is_none().then_some(tick) };
            match zone.map(|zone| lease_of(&self.rules, zone)) {
                Some(lease) if share.has(lease) => share.signals.push(signal),
                Some(lease) => {
                    let to = share.plan.owners.get(&lease).and_then(|it| peer_updates.get_mut(it));
                    to.into_iter().for_each(|it: &mut PeerUpdate| it.signals.push(signal.clone()));
                }
                None => peer_updates.values_mut().for_each(|it| it.signals.push(signal.clone())),
            }
        }
        let peer_updates =
            peer_updates.into_iter().filter(|(_, peer_update)| !peer_update.is_empty());
        peer_updates.map(|(peer, it)| (peer, Raw::new(&pack::encode_compact(&it)))).collect()
    }

    /// Takes out the names, of which a recording has only those that were looked up.
    pub(in crate::realm) fn unpack_peer_update(&mut self, peer_update: &mut PeerUpdate) {
        let names = std::mem::take(&mut peer_update.names);
        if !self.has_global_shard() {
            if std::mem::take(&mut peer_update.has_all_names) {
                self.names.clear();
            }
            self.names.apply(names);
        }
    }

    pub(in crate::realm) fn keep_peer_update(&mut self, peer_update: PeerUpdate) {
        self.share().early.push(peer_update);
    }

    /// Acts on the peer updates that are of ticks which this world has run too.
    pub(in crate::realm) fn read_peer_updates(&mut self) {
        let (last, has_global_shard) = (self.meta.tick.back(1), self.has_global_shard());
        let Some(share) = &mut self.share else { return };
        let is_due = |it: &mut PeerUpdate| it.tick <= last || it.tick > last + MAX_EARLY_TICKS;
        for mut peer_update in share.early.extract_if(.., is_due).collect::<Vec<_>>() {
            peer_update.border.retain(|&(zone, _)| !share.has_zone(&self.rules, zone));
            share.horizon.learn(
                (peer_update.border, peer_update.ghosts),
                (peer_update.tick, last),
                &mut self.past,
            );
            share.signals.extend(peer_update.signals);
            if let Some(gazette) = peer_update.gazette.filter(|_| !has_global_shard) {
                let Gazette { singletons, muted, instances, heavy_askers } = gazette;
                (share.is_informed, share.heavy_askers) = (true, heavy_askers);
                (self.singletons, self.muted, self.meta.instances) = (singletons, muted, instances);
            }
        }
        share.newcomers.retain(|_, since| last.since(*since) <= BROADCAST_TICKS);
        for signal in std::mem::take(&mut share.signals) {
            let to = signal.envelope.to;
            let is_for_it = signal.broadcast.is_none_or(|sent| {
                last.since(sent) < BROADCAST_TICKS && share.newcomers.get(&to) < Some(&sent)
            });
            match (self.directory.contains_key(&to), share.horizon.ghost(to)) {
                (true, _) if is_for_it => self.post.accept(signal.envelope),
                (false, Some(ghost)) if share.has_zone(&self.rules, ghost.zone) => {
                    share.signals.push(signal)
                }
                // It is passed on.
                (false, Some(_)) if signal.broadcast.is_none() => self.post.accept(signal.envelope),
                _ => {}
            }
        }
    }
}
