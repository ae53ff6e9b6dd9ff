//! What worlds send each other directly, at the end of each tick: what is near their borders, signals, and
//! the shards' state. Nothing that is saved depends on it, so a link that fails only makes its two
//! ends blind to each other.

use std::collections::{BTreeMap, BTreeSet};
use std::mem;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use zonecast_protocol::cluster::ClusterNodeId;
use zonecast_protocol::saved::Envelope;
use zonecast_protocol::{EntityId, Raw, Tick, pack};

use super::borders::Borders;
use super::shards::Shards;

use crate::input::{GlobalState, LeasePlan, PeerSignal, PeerUpdate};
use crate::rules::RunningScript;
use crate::sessions::Sessions;
use crate::simulation::Simulation;

/// How long a world remembers when an entity came, and so how late it can take a broadcast signal.
const BROADCAST_LIFE: Duration = Duration::from_secs(2);

/// An update or a handoff from further ahead than this is from a wrong clock, and is not kept for its tick.
pub(super) const MAX_EARLY_TICKS: u64 = 20;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Peers {
    /// The updates that have not been applied yet. One from a world that is ahead waits for its tick.
    pub inbox: Vec<PeerUpdate>,
    /// For entities that are on their way here.
    signals: Vec<PeerSignal>,
    /// The entities that have come of late, each with the last tick that it had in another world.
    pub recent_arrivals: BTreeMap<EntityId, Tick>,
    /// The newest epoch of the global shard's lease that this world has had, or has been sent the state of.
    pub global_epoch: Option<u64>,
    /// The entities from which the global shard takes no more requests.
    pub heavy_askers: BTreeSet<EntityId>,
    pub shards: Shards,
    /// The worlds that are to be sent everything, and not only what has changed.
    #[serde(skip)]
    pub unsynced: BTreeSet<ClusterNodeId>,
    #[serde(skip)]
    last_sent: GlobalState,
}

impl Peers {
    /// Applies the updates that are of ticks which this world has run too.
    pub fn apply_updates(
        &mut self,
        borders: &mut Borders,
        sessions: &mut Sessions,
        sim: &mut Simulation,
    ) {
        let last = sim.now().back(1);
        let is_due = |it: &mut PeerUpdate| it.tick <= last || it.tick > last + MAX_EARLY_TICKS;
        for mut update in self.inbox.extract_if(.., is_due) {
            update.border.retain(|&(zone, _)| sim.is_remote(zone));
            update.states.retain(|it| sim.is_remote(it.zone));
            let tick = update.tick.min(last);
            self.shards.apply_update(&mut update, tick, sim);
            borders.apply_update(&mut update, sim);
            self.signals.extend(update.signals);
            if let Some((own, other)) = sim.script.as_mut().zip(update.script) {
                own.follow(other);
            }
            let epoch = Some(update.global_epoch);
            if let Some(state) = update.global_state
                && epoch >= self.global_epoch
                && !sim.directory.has_global_shard()
            {
                (self.global_epoch, self.heavy_askers) = (epoch, state.heavy_askers);
                (sim.directory.singletons, sessions.muted) = (state.singletons, state.muted);
                sessions.leaders = state.leaders;
            }
        }
        let life = sim.rules.rate.ticks(BROADCAST_LIFE);
        self.recent_arrivals.retain(|_, since| last.since(*since) <= life);
        for signal in mem::take(&mut self.signals) {
            let to = signal.envelope.to;
            let is_for_it = signal.broadcast.is_none_or(|sent| {
                last.since(sent) < life && self.recent_arrivals.get(&to) < Some(&sent)
            });
            match (sim.directory.live.contains_key(&to), borders.ghosts.get(&to)) {
                (true, _) if is_for_it => sim.mail.send(signal.envelope),
                (false, Some(ghost)) if !sim.is_remote(ghost.zone) => self.signals.push(signal),
                // It is passed on.
                (false, Some(_)) if signal.broadcast.is_none() => sim.mail.send(signal.envelope),
                _ => {}
            }
        }
    }

    /// This tick's update for each world that there is something to send to, encoded.
    pub fn make_updates(
        &mut self,
        signals: Vec<Envelope>,
        plan: &LeasePlan,
        borders: &mut Borders,
        sessions: &Sessions,
        sim: &Simulation,
    ) -> Vec<(ClusterNodeId, Raw)> {
        let (tick, directory) = (sim.now(), &sim.directory);
        let state = sessions.global_state(sim);
        let has_changed = mem::replace(&mut self.last_sent, state) != self.last_sent;
        let (names, mut updates) = (directory.roster.names.take_changes(), BTreeMap::new());
        for &peer in &plan.peers {
            let is_unsynced = self.unsynced.contains(&peer);
            let mut update = borders.make_update(peer, is_unsynced, sim);
            let is_due = |it: &&RunningScript| it.is_news || is_unsynced && !it.replaced.is_empty();
            update.script = sim.script.as_ref().filter(is_due).cloned();
            if let Some(epoch) = self.global_epoch.filter(|_| directory.has_global_shard()) {
                update.global_epoch = epoch;
                update.global_state = (has_changed || is_unsynced).then(|| self.last_sent.clone());
                update.names =
                    if is_unsynced { directory.roster.names.all() } else { names.clone() };
                update.has_all_names = is_unsynced;
            }
            updates.insert(peer, update);
        }
        borders.mark_sent();
        self.shards
            .describe(updates.iter_mut().map(|(peer, it)| (it, self.unsynced.remove(peer))), sim);
        for envelope in signals {
            let ghost = borders.ghosts.get(&envelope.to).map(|ghost| ghost.zone);
            let zone = ghost.or_else(|| borders.last_seen_in(envelope.to, &sim.history));
            let signal = PeerSignal { envelope, broadcast: zone.is_none().then_some(tick) };
            match zone.map(|zone| sim.rules.lease_of(zone)) {
                Some(lease) if directory.has_lease(lease) => self.signals.push(signal),
                Some(lease) => {
                    if let Some(update) = plan.owners.get(&lease).and_then(|it| updates.get_mut(it))
                    {
                        update.signals.push(signal);
                    }
                }
                None => updates.values_mut().for_each(|it| it.signals.push(signal.clone())),
            }
        }
        let updates = updates.into_iter().filter(|(_, update)| !update.is_empty());
        updates.map(|(peer, it)| (peer, Raw::new(&pack::encode_compact(&it)))).collect()
    }
}
