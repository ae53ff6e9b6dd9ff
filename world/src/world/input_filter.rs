//! The step before a tick is recorded. It applies and removes whatever a recording may not hold, or has no
//! room for: tokens, passwords, addresses, accounts and the names of all characters.

use std::mem;

use zonecast_protocol::close::Close;
use zonecast_protocol::cluster::GlobalShard;
use zonecast_protocol::link::SessionMessage;

use crate::accounts::{Accounts, LoginWorld, apply_account_inputs};
use crate::input::{AccountInput, ClusterInput, TickInput, WorldInput};
use crate::simulation::Simulation;

/// Returns the inputs that the tick runs on.
pub(super) fn filter_inputs(
    mut inputs: Vec<WorldInput>,
    accounts: &mut Accounts,
    sim: &mut Simulation,
) -> Vec<WorldInput> {
    if sim.directory.is_clustered() {
        inputs.retain_mut(|input| filter_for_cluster(input, accounts, sim));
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
    apply_account_inputs(
        inputs,
        accounts,
        (&sim.directory.roster, world),
        now,
        &mut sim.commits.private,
    )
}

/// Returns whether an input goes on. Only the world that has the global shard has accounts.
fn filter_for_cluster(
    input: &mut WorldInput,
    accounts: &mut Accounts,
    sim: &mut Simulation,
) -> bool {
    let has_global_shard = sim.directory.has_global_shard();
    match input {
        WorldInput::Cluster(ClusterInput::Delivered(delivery)) => {
            delivery.global_shard.iter_mut().for_each(|it| load_global_shard(it, accounts, sim));
            // Only this world's own mail makes an empty one worth recording.
            !delivery.is_empty() || sim.mail.awaits_fetch()
        }
        WorldInput::Cluster(ClusterInput::PeerUpdate(update)) => {
            let names = mem::take(&mut update.names);
            if !has_global_shard {
                if mem::take(&mut update.has_all_names) {
                    sim.directory.names.clear();
                }
                sim.directory.names.apply(names);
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

fn load_global_shard(shard: &mut GlobalShard, accounts: &mut Accounts, sim: &mut Simulation) {
    let policy = mem::take(accounts).policy;
    accounts.policy = policy;
    for (id, account) in mem::take(&mut shard.accounts) {
        accounts.load(id, account);
    }
    // An epoch has the global shard only once, since a world that gives it up is on its way out.
    accounts.begin_epoch(sim.commits.meta.account_base());
    let directory = &mut sim.directory;
    directory.names.clear();
    for it in &shard.characters {
        directory.roster.insert(it.id, Some((it.key, it.name.clone())));
        directory.names.insert(&it.name, it.id, it.is_online);
    }
    directory.names.track_changes();
    shard.characters.retain(|character| character.is_online);
}
