//! How scores get to the rankings, which the world that has the global shard keeps, and how the leaders get back
//! to the handlers.

use std::collections::BTreeMap;
use std::mem;
use std::time::Duration;

use zonecast_protocol::{EntityId, Tick};

use crate::characters::{Leaders, Rankings, Scores};
use crate::input::{AccountInput, ClusterInput, SessionInput, WorldInput};
use crate::simulation::Simulation;
use crate::zone::ZoneReport;

/// In a cluster, a score is sent again on each checkpoint for this long, in case a link is down or the global shard
/// is moving.
const RESENT_FOR: Duration = Duration::from_secs(30);

/// Whether the rankings have every character. A world that runs alone has read them all as it started.
pub(super) fn is_complete(rankings: &Rankings, sim: &Simulation) -> bool {
    !sim.directory.is_clustered() || rankings.completed_in == Some(sim.commits.meta.epoch)
}

/// Takes what is for the rankings out of a tick's inputs, and adds the leaders if those have changed.
pub(super) fn filter_for_rankings(
    inputs: &mut Vec<WorldInput>,
    rankings: &mut Rankings,
    leaders: &Leaders,
    sim: &Simulation,
) {
    let roster = &sim.directory.roster;
    let is_due = sim.commits.is_checkpoint() || leaders.is_empty();
    if is_due && sim.directory.has_global_shard() && is_complete(rankings, sim) {
        let changed = rankings.take_leaders(leaders, roster);
        inputs.extend(changed.map(|it| WorldInput::Session(SessionInput::Leaders(it))));
    }
    inputs.retain_mut(|input| {
        match input {
            WorldInput::Account(AccountInput::SavedScores(all, epoch)) => {
                rankings.completed_in = epoch.or(rankings.completed_in);
                all.drain(..).for_each(|(id, scores)| rankings.set(id, &(Tick(0), scores), roster));
                return false;
            }
            WorldInput::Cluster(ClusterInput::PeerUpdate(update)) => {
                mem::take(&mut update.scores)
                    .iter()
                    .for_each(|(&id, it)| rankings.set(id, it, roster));
            }
            WorldInput::Session(SessionInput::Delete(key)) => {
                roster.peek(key).into_iter().for_each(|(id, _)| rankings.remove(id));
            }
            _ => {}
        }
        true
    });
}

/// Takes a tick's scores. Returns those to send to the world that has the global shard, if that is another.
pub(super) fn rank(
    rankings: &mut Rankings,
    reports: &mut [ZoneReport],
    sim: &Simulation,
) -> BTreeMap<EntityId, Scores> {
    let scores = reports.iter_mut().flat_map(|report| report.scores.drain(..));
    rankings.recent.extend(scores.map(|(id, scores)| (id, (sim.now(), scores))));
    if !sim.commits.is_checkpoint() {
        return BTreeMap::new();
    }
    let mut recent = mem::take(&mut rankings.recent);
    if sim.directory.is_clustered() {
        recent.retain(|_, (tick, _)| sim.now().since(*tick) <= sim.rules.rate.ticks(RESENT_FOR));
        rankings.recent.clone_from(&recent);
    }
    if sim.directory.has_global_shard() {
        mem::take(&mut recent)
            .iter()
            .for_each(|(&id, it)| rankings.set(id, it, &sim.directory.roster));
    }
    recent
}
