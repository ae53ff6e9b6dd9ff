//! Opens a saved world: reads it from its store, runs the game's migrations, and checks that it fits the game.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use zonecast_persistence::{Commit, JournalLimits, SledStore, Store, StoreError};
use zonecast_protocol::saved::{Meta, SavedEntry};
use zonecast_world::{Mismatches, OpenError, Rules, Upgrade, Upgraded, World, WorldLoader};

use super::backups::Backups;
use crate::settings::Settings;

/// How many migrated entities make one commit. A store takes memory for all of a commit at once.
const MIGRATE_AT_ONCE: usize = 2_000;

/// The journal goes back two snapshots, but no further than this.
const LONGEST_JOURNAL: Duration = Duration::from_hours(48);

/// Opens the world in `data`, or makes one there, and begins its next epoch.
pub(crate) async fn open_world(
    rules: &Arc<Rules>,
    settings: &Settings,
    data: &Path,
    backups: &Backups,
    on_new_world: impl FnOnce(),
) -> Result<(Arc<SledStore>, World)> {
    let mut store = open_store(settings, data, backups)?;
    let mut loader = load_world(rules.clone(), &store, backups).await;
    // Damage that shows only as sled is read has it rebuilt when it is next opened.
    if loader
        .as_ref()
        .is_err_and(|it| matches!(it.downcast_ref(), Some(StoreError::Damaged { .. })))
    {
        drop(store);
        store = open_store(settings, data, backups)?;
        loader = load_world(rules.clone(), &store, backups).await;
    }
    let loader = loader.with_context(|| format!("cannot run the world in {}", data.display()))?;
    let (is_new, store) = (store.meta()?.is_none(), Arc::new(store));
    let world = loader.with_accounts(settings.account_policy, store.clone()).finish();
    store.commit(Commit::new(world.meta().clone())).await?;
    if is_new {
        on_new_world();
    }
    Ok((store, world))
}

fn open_store(settings: &Settings, data: &Path, backups: &Backups) -> Result<SledStore> {
    let store = match SledStore::open_existing(data) {
        Err(StoreError::Missing { .. }) => {
            let hint = "If it is in a cluster's database, give --store";
            backups.check_unused(data, data.display(), hint)?;
            SledStore::open(data)
        }
        opened => opened,
    }?;
    let kept_for = (2 * settings.snapshot_interval.unwrap_or_default()).min(LONGEST_JOURNAL);
    Ok(store.with_limits(JournalLimits { checkpoint_bytes: settings.journal_bytes, kept_for }))
}

/// Goes through all the entries, so that the error names everything that does not fit the game.
pub(crate) fn check_entries<E: Into<anyhow::Error>>(
    rules: &Rules,
    entries: impl Iterator<Item = Result<SavedEntry, E>>,
    mut check: impl FnMut(SavedEntry) -> Result<(), OpenError>,
) -> Result<()> {
    let mut mismatches = Mismatches::default();
    for entry in entries {
        mismatches.note(check(entry.map_err(E::into)?))?;
    }
    Ok(mismatches.finish(rules)?)
}

/// Migrates the saved world if it needs that, and reads it.
pub(crate) async fn load_world(
    rules: Arc<Rules>,
    store: &dyn Store,
    backups: &Backups,
) -> Result<WorldLoader> {
    if let Some(meta) = store.meta()?
        && let Some(upgrade) = Upgrade::needed(&rules, &meta)?
    {
        migrate(&upgrade, meta, store, backups).await?;
    }
    let mut loader = WorldLoader::new(rules.clone(), getrandom::u64()?);
    check_entries(&rules, store.cut_for_start(), |entry| loader.add(entry))?;
    Ok(loader)
}

/// Changes nothing until all of it is known to work. If it is cut short, the next start finishes it.
async fn migrate(
    upgrade: &Upgrade<'_>,
    meta: Meta,
    store: &dyn Store,
    backups: &Backups,
) -> Result<()> {
    let (from, to, mut has_begun) = (meta.version, upgrade.version(), false);
    check_entries(upgrade.rules, store.cut(), |entry| {
        has_begun |= matches!(&entry, SavedEntry::Entity(record) if upgrade.has_reached(record));
        upgrade.entry(entry).map(drop)
    })?;
    // A snapshot of a world that is half migrated would be no way back.
    let before = (!has_begun).then(|| backups.keep(&format!("before-{}", upgrade.name()), store));
    let before = before.transpose()?;
    tracing::info!(
        from,
        to,
        step = upgrade.name(),
        before = before.as_deref().and_then(Path::to_str),
        "migrating the saved world"
    );

    let (mut next, mut last) = (Commit::new(meta.clone()), Commit::new(meta.clone()));
    let (mut kept, mut deleted) = (0, 0);
    for entry in store.cut() {
        match upgrade.entry(entry?)? {
            Upgraded::Unchanged => {}
            Upgraded::Meta(meta, added) => {
                (last.meta, last.entities) =
                    (meta, added.into_iter().map(|it| (it.id, Some(it))).collect());
            }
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
    let letters_dropped = last.envelopes.values().filter(|envelope| envelope.is_none()).count();
    let added = last.entities.len();
    last.entities.append(&mut next.entities);
    store.commit(last).await?;
    tracing::info!(entities = kept, added, deleted, letters_dropped, "the saved world is migrated");
    Ok(())
}

#[cfg(test)]
mod tests;
