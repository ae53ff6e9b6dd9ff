//! The step before a tick is recorded. It applies and removes whatever a recording may not hold, or has no
//! room for: tokens, passwords, addresses, accounts and names.

use std::mem;

use zonecast_protocol::close::Close;
use zonecast_protocol::cluster::GlobalShard;
use zonecast_protocol::index::{Index, key_term};
use zonecast_protocol::link::SessionMessage;

use crate::accounts::{Accounts, LoginWorld, apply_account_inputs};
use crate::characters::{Leaders, Ranking};
use crate::input::{AccountInput, ClusterInput, SessionInput, TickInput, WorldInput};
use crate::sessions::SessionTable;
use crate::simulation::Simulation;

/// How many of a ranking's first places handlers can read.
const LEADERS: usize = 100;

/// The input that has the first places of the rankings, if they are not the `known` ones.
pub(super) fn new_leaders(known: &Leaders, sim: &Simulation) -> Option<WorldInput> {
    let store =
        sim.directory.roster.saved.store.as_ref().filter(|_| sim.directory.has_global_shard())?;
    let first = |number| Ranking { store: store.clone(), number }.places(0, LEADERS).ok();
    let leaders: Leaders = (0..sim.rules.rankings.len()).map(first).collect::<Option<_>>()?;
    (leaders != *known).then_some(WorldInput::Session(SessionInput::Leaders(leaders)))
}

/// Returns the inputs that the tick runs on.
pub(super) fn filter_inputs(
    mut inputs: Vec<WorldInput>,
    accounts: &mut Accounts,
    sessions: &SessionTable,
    sim: &mut Simulation,
) -> Vec<WorldInput> {
    if sim.directory.is_clustered() {
        inputs.retain_mut(|input| filter_for_cluster(input, sim));
        // Last, so that it replaces whatever its former owner has sent for this tick.
        let shard = inputs.iter().rev().find_map(|input| match input {
            WorldInput::Cluster(ClusterInput::Delivered(it)) => it.global_shard.as_deref(),
            _ => None,
        });
        let mutes = shard.map(|it| load_global_shard(it, accounts, sim));
        // A replay has no store, and has the recorded ones already.
        inputs.extend(mutes.filter(|_| sim.directory.roster.saved.store.is_some()));
    }
    let clock = |input: &WorldInput| match *input {
        WorldInput::Tick(TickInput::Clock(now)) => Some(now),
        _ => None,
    };
    let now = inputs.iter().rev().find_map(clock).unwrap_or(sim.unix_time);
    let world = LoginWorld {
        rules: &sim.rules,
        script: sim.script.as_ref().map(|it| &it.script),
        public: &sim.public,
        singletons: &sim.directory.singletons,
    };
    if sim.directory.has_global_shard() {
        let is_loading = |id| sessions.loading.contains_key(&id);
        let deletions =
            accounts.abandoned_guests(&sim.directory.roster, is_loading, &sim.commits.meta);
        // They go before this tick's logins, which could make them untrue.
        let is_login = |it: &_| matches!(it, WorldInput::Account(_) | WorldInput::Message(..));
        let at = inputs.iter().position(is_login).unwrap_or(inputs.len());
        inputs.splice(at..at, deletions);
    }
    apply_account_inputs(
        inputs,
        accounts,
        (&sim.directory.roster, world),
        now,
        &mut sim.commits.private,
    )
}

/// Returns whether an input goes on. Only the world that has the global shard has accounts.
fn filter_for_cluster(input: &mut WorldInput, sim: &mut Simulation) -> bool {
    let has_global_shard = sim.directory.has_global_shard();
    match input {
        WorldInput::Cluster(ClusterInput::Delivered(delivery)) => {
            // Only this world's own mail makes an empty one worth recording.
            !delivery.is_empty() || sim.mail.awaits_fetch()
        }
        WorldInput::Cluster(ClusterInput::PeerUpdate(update)) => {
            let names = mem::take(&mut update.names);
            if !has_global_shard {
                let is_whole = mem::take(&mut update.has_all_names);
                sim.directory.roster.names.follow(update.global_epoch, is_whole, names);
            }
            true
        }
        WorldInput::Account(AccountInput::Verified(session, ..)) if !has_global_shard => {
            let close = Close::new(Close::BUSY, "the accounts are moving; try again");
            sim.commits.close_session(*session, close);
            false
        }
        // A gateway asks the right world by itself.
        WorldInput::Message(_, SessionMessage::Join(_)) | WorldInput::Account(_) => {
            has_global_shard
        }
        _ => true,
    }
}

/// Returns the input that has the saved mutes, since the former owner's last word on them may never come.
fn load_global_shard(
    shard: &GlobalShard,
    accounts: &mut Accounts,
    sim: &mut Simulation,
) -> WorldInput {
    accounts.reload();
    // An epoch has the global shard only once, since a world that gives it up is on its way out.
    accounts.begin_epoch(sim.commits.meta.account_base());
    let roster = &mut sim.directory.roster;
    roster.reset(true);
    roster.names.clear();
    shard.characters.iter().for_each(|it| roster.set_online(it.id, it.key, it.name.clone()));
    roster.names.track_changes(shard.lease_epoch);

    let mut ends = Vec::new();
    for (_, account) in accounts.sanctioned() {
        let Some(mute) = account.mute.as_ref().filter(|it| it.holds(sim.unix_time)) else {
            continue;
        };
        ends.extend(account.characters.iter().map(|key| (key, mute.until.unwrap_or(u64::MAX))));
    }
    // Offline ones too, since a login may be under way.
    roster.saved.prefetch(ends.iter().map(|(key, _)| (Index::KEY, key_term(key))));
    let muted = ends.into_iter().filter_map(|(key, until)| Some((roster.peek(key)?.0, until)));
    WorldInput::Session(SessionInput::Muted(muted.collect()))
}
