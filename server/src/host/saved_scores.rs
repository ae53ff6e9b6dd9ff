//! Gives the world that has the global shard every character's score, so that its rankings have those who are offline.

use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use zonecast_persistence::Store;
use zonecast_protocol::saved::SavedEntry;
use zonecast_world::{AccountInput, Rules, WorldInput};

use super::world_handle::WorldHandle;

const CHECK_EVERY: Duration = Duration::from_millis(250);
const RETRY_AFTER: Duration = Duration::from_secs(5);
/// So that no tick has a million to rank.
const AT_ONCE: usize = 10_000;

/// Reads the store once in each epoch in which this world has the global shard. It runs for as long as the server.
pub(crate) async fn keep_ranked(world: WorldHandle, rules: Arc<Rules>, store: Arc<dyn Store>) {
    loop {
        tokio::time::sleep(CHECK_EVERY).await;
        let epoch = world
            .read(|it| it.needs_saved_scores().then_some(it.meta().epoch))
            .await
            .ok()
            .flatten();
        if let Some(epoch) = epoch
            && let Err(error) = rank(&world, rules.clone(), store.clone(), epoch).await
        {
            tracing::warn!("the rankings stand still, since the store cannot be read: {error:#}");
            tokio::time::sleep(RETRY_AFTER).await;
        }
    }
}

async fn rank(
    world: &WorldHandle,
    rules: Arc<Rules>,
    store: Arc<dyn Store>,
    epoch: u64,
) -> Result<()> {
    let read = move || {
        let scores = store.cut().filter_map(|entry| match entry {
            Ok(SavedEntry::Entity(record)) => Some(Ok((record.id, rules.saved_scores(&record)?))),
            other => other.err().map(Err),
        });
        scores.collect::<Result<Vec<_>, _>>()
    };
    for scores in tokio::task::spawn_blocking(read).await??.chunks(AT_ONCE) {
        world.submit(WorldInput::Account(AccountInput::SavedScores(scores.into(), None))).await?;
    }
    world.submit(WorldInput::Account(AccountInput::SavedScores(Vec::new(), Some(epoch)))).await?;
    Ok(())
}
