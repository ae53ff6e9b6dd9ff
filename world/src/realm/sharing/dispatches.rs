//! What worlds tell each other directly, at the end of each tick. None of it is needed for what is saved to
//! be right, so a link that fails only makes its two ends blind to each other.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use zonecast_protocol::cluster::{LeaseId, NodeId};
use zonecast_protocol::saved::Letter;
use zonecast_protocol::schema::KindId;
use zonecast_protocol::{EntityId, Raw, Tick, ZoneKey, pack};

use super::horizon::{Border, Ghost};
use crate::cluster::lease_of;

use crate::names::NameChange;
use crate::realm::Realm;

/// How long a world remembers when an entity came, and so how late it can take a broadcast signal.
const BROADCAST_TICKS: u64 = 40;
/// A dispatch from further ahead than this is from a wrong clock, and is not kept for its tick.
const MAX_EARLY_TICKS: u64 = 20;

/// What the commons know that every handler may ask.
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
    letter: Letter,
    /// If nobody knew where the entity was, the tick on which this went to every world. Only the one
    /// that had the entity then may take it, or one that is crossing could get it twice.
    broadcast: Option<Tick>,
}

/// What one world tells another of one tick.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Dispatch {
    tick: Tick,
    border: Border,
    ghosts: Vec<Ghost>,
    signals: Vec<Signal>,
    gazette: Option<Gazette>,
    /// Whether `names` has them all.
    has_all_names: bool,
    names: Vec<NameChange>,
}

impl Dispatch {
    /// Reads what another world has sent.
    pub fn decode(bytes: &Raw) -> Result<Box<Dispatch>, pack::PackError> {
        pack::decode(bytes.bytes())
    }

    fn is_empty(&self) -> bool {
        let has_bodies = !self.border.is_empty() || !self.ghosts.is_empty();
        !has_bodies && self.signals.is_empty() && self.gazette.is_none() && self.names.is_empty()
    }
}

impl Realm {
    /// Works out who can see into which of its zones.
    pub(super) fn redraw_borders(&mut self) {
        let (Some(share), rules) = (&mut self.share, &self.rules) else { return };
        let mut audiences = BTreeMap::<NodeId, BTreeSet<ZoneKey>>::new();
        for zone in share.held.iter().filter_map(|lease| lease.zone()) {
            let layout = rules.map(zone.space).terrain.layout();
            let corner =
                layout.min + glam::IVec2::new(zone.x.into(), zone.y.into()) * layout.zone_size;
            let reach = rules.tuning.reach;
            let near =
                layout.zones_in(zone.space, corner - reach, corner + layout.zone_size + reach - 1);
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

    pub(super) fn make_dispatches(&mut self, signals: Vec<Letter>) -> Vec<(NodeId, Raw)> {
        let (tick, is_checkpoint, has_commons) =
            (self.meta.tick, self.is_checkpoint(), self.has_commons());
        let Some(share) = &mut self.share else { return Vec::new() };
        let (singletons, muted) = (self.singletons.clone(), self.muted.clone());
        let (instances, heavy_askers) = (self.meta.instances.clone(), self.post.heavy_askers());
        let gazette = Gazette { singletons, muted, instances, heavy_askers };
        let is_news = std::mem::replace(&mut share.gazette, gazette) != share.gazette;
        let names = self.names.take_changes();

        let mut dispatches = BTreeMap::new();
        for &peer in &share.plan.peers {
            let is_stranger = share.strangers.remove(&peer);
            let (border, ghosts) = share.horizon.report(peer, tick, is_stranger || is_checkpoint);
            let mut dispatch = Dispatch { tick, border, ghosts, ..Dispatch::default() };
            if has_commons {
                dispatch.gazette = (is_news || is_stranger).then(|| share.gazette.clone());
                dispatch.names = if is_stranger { self.names.all() } else { names.clone() };
                dispatch.has_all_names = is_stranger;
            }
            dispatches.insert(peer, dispatch);
        }
        share.horizon.reported();
        for letter in signals {
            let ghost = share.horizon.ghost(letter.to).map(|ghost| ghost.zone);
            let zone = ghost.or_else(|| share.horizon.sighting(letter.to));
            let signal = Signal { letter, broadcast: zone.is_none().then_some(tick) };
            match zone.map(|zone| lease_of(&self.rules, zone)) {
                Some(lease) if share.has(lease) => share.signals.push(signal),
                Some(lease) => {
                    let to = share.plan.owners.get(&lease).and_then(|it| dispatches.get_mut(it));
                    to.into_iter().for_each(|it: &mut Dispatch| it.signals.push(signal.clone()));
                }
                None => dispatches.values_mut().for_each(|it| it.signals.push(signal.clone())),
            }
        }
        let dispatches = dispatches.into_iter().filter(|(_, dispatch)| !dispatch.is_empty());
        dispatches.map(|(peer, it)| (peer, Raw::new(&pack::encode_compact(&it)))).collect()
    }

    /// Takes out the names, of which a recording has only those that were looked up.
    pub(in crate::realm) fn unpack_dispatch(&mut self, dispatch: &mut Dispatch) {
        let names = std::mem::take(&mut dispatch.names);
        if !self.has_commons() {
            if std::mem::take(&mut dispatch.has_all_names) {
                self.names.clear();
            }
            self.names.apply(names);
        }
    }

    pub(in crate::realm) fn keep_dispatch(&mut self, dispatch: Dispatch) {
        self.share().early.push(dispatch);
    }

    /// Acts on the dispatches that are of ticks which this world has run too.
    pub(in crate::realm) fn read_dispatches(&mut self) {
        let (last, has_commons) = (self.meta.tick.back(1), self.has_commons());
        let Some(share) = &mut self.share else { return };
        let is_due = |it: &mut Dispatch| it.tick <= last || it.tick > last + MAX_EARLY_TICKS;
        for mut dispatch in share.early.extract_if(.., is_due).collect::<Vec<_>>() {
            dispatch.border.retain(|&(zone, _)| !share.has_zone(&self.rules, zone));
            share.horizon.learn(
                (dispatch.border, dispatch.ghosts),
                (dispatch.tick, last),
                &mut self.past,
            );
            share.signals.extend(dispatch.signals);
            if let Some(gazette) = dispatch.gazette.filter(|_| !has_commons) {
                let Gazette { singletons, muted, instances, heavy_askers } = gazette;
                (share.is_informed, share.heavy_askers) = (true, heavy_askers);
                (self.singletons, self.muted, self.meta.instances) = (singletons, muted, instances);
            }
        }
        share.newcomers.retain(|_, since| last.since(*since) <= BROADCAST_TICKS);
        for signal in std::mem::take(&mut share.signals) {
            let to = signal.letter.to;
            let is_for_it = signal.broadcast.is_none_or(|sent| {
                last.since(sent) < BROADCAST_TICKS && share.newcomers.get(&to) < Some(&sent)
            });
            match (self.directory.contains_key(&to), share.horizon.ghost(to)) {
                (true, _) if is_for_it => self.post.accept(signal.letter),
                (false, Some(ghost)) if share.has_zone(&self.rules, ghost.zone) => {
                    share.signals.push(signal)
                }
                // It is passed on.
                (false, Some(_)) if signal.broadcast.is_none() => self.post.accept(signal.letter),
                _ => {}
            }
        }
    }
}
