//! From a store to a world that is ready to tick, by way of the game's migrations.

use std::fmt::Display;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result};
use zonecast_persistence::{Commit, PostgresStore, SledStore, Store, StoreError};
use zonecast_protocol::saved::{Entry, Meta};
use zonecast_world::{
    AccountPolicy, Mismatches, OpenError, Rules, Upgrade, Upgraded, World, WorldLoader,
};

use super::Backups;
use zonecast_process::say;

/// How many migrated entities make one commit. A store takes memory for all of a commit at once.
const MIGRATE_AT_ONCE: usize = 2_000;

/// Opens the world in `data`, or makes one there, and begins its next epoch.
pub(super) async fn open(
    rules: &Arc<Rules>,
    admissions: AccountPolicy,
    data: &Path,
    backups: &Backups,
) -> Result<(Arc<dyn Store>, World)> {
    let store = match SledStore::open_existing(data) {
        Err(StoreError::Missing { .. }) => {
            backups.check_unused(
                data,
                (data.display(), "If it is in a cluster's database, give --store"),
            )?;
            SledStore::open(data)
        }
        opened => opened,
    }?;
    let is_new = store.cut().next().is_none();
    let opening = load(rules.clone(), &store, backups).await;
    let opening = opening.with_context(|| format!("cannot run the world in {}", data.display()))?;
    let realm = opening.with_policy(admissions).finish();
    store.commit(Commit::new(realm.meta().clone())).await?;
    if is_new {
        announce_new(std::path::absolute(data)?.display());
    }
    Ok((Arc::new(store), realm))
}

/// Checks and migrates the world in a cluster's store, or makes one there. It takes a founding.
pub(super) async fn prepare(
    rules: &Arc<Rules>,
    store: &PostgresStore,
    data: &Path,
    backups: &Backups,
) -> Result<()> {
    let is_new = store.cut().next().transpose()?.is_none();
    if is_new {
        let hint = "If it is in that directory, bring it with `snapshot save` and `snapshot restore --store`";
        backups.check_unused(data, (store, hint))?;
    }
    let opening = load(rules.clone(), store, backups).await;
    let realm = opening.with_context(|| format!("cannot run the world in {store}"))?.finish();
    store.commit(Commit::new(realm.meta().clone())).await?;
    if is_new {
        announce_new(store);
    }
    Ok(())
}

fn announce_new(place: impl Display) {
    say(format_args!("Made a new world, since there was none in {place}"));
}

/// Refuses a build that cannot read what a cluster has saved. A fingerprint does not cover types.
pub(super) fn vet(rules: &Rules, store: &PostgresStore) -> Result<()> {
    let vetted = check_each(store, |entry| WorldLoader::check_entry(rules, &entry));
    vetted.with_context(|| format!("cannot run the world in {store}"))
}

/// Goes through the whole store, so that the error names everything that does not fit the game.
fn check_each(
    store: &dyn Store,
    mut check: impl FnMut(Entry) -> Result<(), OpenError>,
) -> Result<()> {
    let mut misfits = Mismatches::default();
    for entry in store.cut() {
        misfits.note(check(entry?))?;
    }
    Ok(misfits.finish()?)
}

async fn load(rules: Arc<Rules>, store: &dyn Store, backups: &Backups) -> Result<WorldLoader> {
    if let Some(Entry::Meta(meta)) = store.cut().next().transpose()?
        && let Some(upgrade) = Upgrade::needed(&rules, &meta)?
    {
        migrate(&upgrade, meta, store, backups).await?;
    }
    let mut opening = WorldLoader::new(rules, getrandom::u64()?);
    check_each(store, |entry| opening.add(entry))?;
    Ok(opening)
}

/// Changes nothing until all of it is known to work. If it is cut short, the next start finishes it.
async fn migrate(
    upgrade: &Upgrade<'_>,
    meta: Meta,
    store: &dyn Store,
    backups: &Backups,
) -> Result<()> {
    let (from, to, mut has_begun) = (meta.version, upgrade.version(), false);
    check_each(store, |entry| {
        has_begun |= matches!(&entry, Entry::Entity(record) if record.version > from);
        upgrade.entry(entry).map(drop)
    })?;
    // A snapshot of a world that is half migrated would be no way back.
    let before = (!has_begun).then(|| backups.keep(&format!("before-migration-{to}"), store));
    let before = before.transpose()?;
    tracing::info!(
        from,
        to,
        before = before.as_deref().and_then(Path::to_str),
        "migrating the saved world"
    );

    let (mut next, mut last) = (Commit::new(meta.clone()), Commit::new(meta.clone()));
    let (mut kept, mut deleted) = (0, 0);
    for entry in store.cut() {
        match upgrade.entry(entry?)? {
            Upgraded::Unchanged => {}
            Upgraded::Meta(meta) => last.meta = meta,
            Upgraded::Envelope(id, envelope) => _ = last.envelopes.insert(id, envelope),
            Upgraded::Entity(id, record) => {
                *(if record.is_some() { &mut kept } else { &mut deleted }) += 1;
                next.entities.insert(id, record);
            }
        }
        if next.entities.len() == MIGRATE_AT_ONCE {
            store.commit(std::mem::replace(&mut next, Commit::new(meta.clone()))).await?;
        }
    }
    let envelopes_dropped = last.envelopes.values().filter(|envelope| envelope.is_none()).count();
    store.commit(Commit { entities: next.entities, ..last }).await?;
    tracing::info!(entities = kept, deleted, envelopes_dropped, "the saved world is migrated");
    Ok(())
}

#[cfg(test)]
mod tests;
