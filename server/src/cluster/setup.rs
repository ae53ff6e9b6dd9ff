//! Makes, migrates or checks the world in a cluster's database, before a process joins.

use anyhow::{Context, Result};
use zonecast_persistence::{Commit, PostgresStore, Store};
use zonecast_process::say;
use zonecast_world::{Rules, WorldLoader};

use crate::host::Resources;
use crate::storage::open::{check_entries, load_world};

/// Checks and migrates the saved world, or makes one. The caller holds the store's setup lock.
pub(super) async fn prepare_store(resources: &Resources, store: &PostgresStore) -> Result<()> {
    let Resources { rules, data, backups, .. } = resources;
    let is_new = store.meta()?.is_none();
    if is_new {
        let hint = "If it is in that directory, bring it with `snapshot save` and `snapshot restore --store`";
        backups.check_unused(data, store, hint)?;
    }
    let loader = load_world(rules.clone(), store, backups).await;
    let world = loader.with_context(|| format!("cannot run the world in {store}"))?.finish();
    store.commit(Commit::new(world.meta().clone())).await?;
    if is_new {
        say(format_args!("Made a new world, since there was none in {store}"));
    }
    Ok(())
}

/// Refuses a build that cannot read what the cluster has saved. A fingerprint does not cover types.
pub(super) fn check_store(rules: &Rules, store: &PostgresStore) -> Result<()> {
    let checked = check_entries(rules, store.cut_for_start(), |entry| {
        WorldLoader::check_entry(rules, &entry)
    });
    checked.with_context(|| format!("cannot run the world in {store}"))
}
