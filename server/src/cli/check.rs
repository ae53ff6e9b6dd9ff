//! `check`: whether this game could start on a saved world. It changes nothing, and the world may be running.

use std::io::{BufReader, Seek};

use anyhow::{Context, Result};
use axum::http::Method;
use serde_json::json;
use zonecast_persistence::{PostgresStore, SledStore, Store, StoreError, snapshot};
use zonecast_process::CliOutput;
use zonecast_protocol::saved::SavedEntry;
use zonecast_world::{Rules, Upgrade, WorldLoader};

use super::flags::GameArgs;
use crate::game::GameDefinition;
use crate::storage::open::check_entries;
use crate::{admin, scripts};

pub(super) fn run(game: GameDefinition, args: GameArgs) -> Result<CliOutput> {
    let settings = args.settings.load(|_| true, "")?;
    let game = args.prepare(game, &settings)?;
    let (rules, data) = (&game.rules, &args.data.path);
    game.routes.paths()?;
    scripts::with_services(game.services, rules, &settings)?;
    let step = match &args.url.store {
        Some(url) => {
            let runtime = tokio::runtime::Builder::new_current_thread().build()?;
            check(rules, runtime.block_on(PostgresStore::connect(url))?.cut())
        }
        None => match SledStore::open_existing(data) {
            Ok(store) => check(rules, store.cut()),
            Err(StoreError::Missing { .. }) => Ok(None),
            Err(StoreError::Locked { .. }) => {
                let mut copy = tempfile::tempfile_in(data)?;
                admin::request(data, Method::GET, "/snapshot", String::new(), &mut copy)
                    .context("the directory is in use")?;
                copy.rewind()?;
                check(rules, snapshot::read(BufReader::new(copy)))
            }
            Err(error) => Err(error.into()),
        },
    }?;
    let first =
        step.as_ref().map(|step| format!(", and would first take the saved world through {step}"));
    Ok(CliOutput {
        text: format!("The game {} can start{}", game.name, first.unwrap_or_default()),
        json: json!({ "game": game.name, "upgrade": step }),
    })
}

/// Returns the name of the upgrade that the saved world needs, if any. Its meta is the first entry.
fn check<E: Into<anyhow::Error>>(
    rules: &Rules,
    entries: impl Iterator<Item = Result<SavedEntry, E>>,
) -> Result<Option<String>> {
    let mut upgrade = None;
    check_entries(rules, entries, |entry| {
        if let SavedEntry::Meta(meta) = &entry {
            upgrade = Upgrade::needed(rules, meta)?;
        }
        match &upgrade {
            Some(upgrade) => upgrade.entry(entry).map(drop),
            None => WorldLoader::check_entry(rules, &entry),
        }
    })?;
    Ok(upgrade.map(|it| it.name()))
}
