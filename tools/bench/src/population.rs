//! Snapshots of the demo on `blank:SIDE` with many entities.

use std::path::Path;
use std::sync::Arc;

use anyhow::Result;
use serde_json::json;
use zonecast::{EntityId, IVec2, Random, Tick, metres};
use zonecast_persistence::snapshot;
use zonecast_protocol::Raw;
use zonecast_protocol::account::Secret;
use zonecast_protocol::saved::{
    EntityMeta, Meta, Record, SavedCharacter, SavedEntry, Timer, Topic,
};

const BLOCK_SPACING: i32 = metres(44);

/// What to fill a world with.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum PopulationKind {
    /// Players' characters.
    Offline,
    /// Coins that lie in the world with no timer.
    Live,
    /// NPCs that always move, and think once a second.
    Hares,
    /// Hares that never think, and so stand still. A coin would be picked up.
    Still,
    /// Solid squares that players have built, each by itself.
    Fences,
    /// The same in blocks of 20 by 20, which stand in rows with streets between them.
    Blocks,
}

/// A world of `count` entities at random points of a square of `side` metres.
pub fn entries(sort: PopulationKind, count: u64, side: i32) -> impl Iterator<Item = SavedEntry> {
    let meta = Meta { epoch: 1, tick: Tick(1), id_limit: count + 1, ..Meta::new("meadow", 1, 0) };
    let records = (1..=count).map(move |id| SavedEntry::Entity(record(id, sort, metres(side))));
    [SavedEntry::Meta(meta)].into_iter().chain(records)
}

/// Writes [`entries`] as a snapshot.
pub fn save(sort: PopulationKind, count: u64, side: i32, file: &Path) -> Result<()> {
    let world = entries(sort, count, side).map(Ok);
    snapshot::save(file, &|_, _, _| {}, |out| snapshot::write(world, out).map(drop))?;
    Ok(())
}

/// The token that logs in as the character with this id.
pub fn token_of(id: u64) -> String {
    format!("token-of-{id}")
}

fn place_in_block(index: i32, side: i32) -> IVec2 {
    let (block, across) = (index / 400, side / BLOCK_SPACING);
    let corner = IVec2::new(block % across, block / across) * BLOCK_SPACING + metres(12);
    corner + IVec2::new(index % 20, index % 400 / 20) * metres(1)
}

fn record(id: u64, sort: PopulationKind, side: i32) -> Record {
    let mut random = Random::new(&[id]);
    let (gold, name) = (random.range(1..=1_000), format!("player{id}"));
    let home = IVec2::new(random.range(1_000..=side - 1_000), random.range(1_000..=side - 1_000));
    let home =
        if sort == PopulationKind::Blocks { place_in_block(id as i32 - 1, side) } else { home };
    let (kind, state) = match sort {
        PopulationKind::Offline => ("player", json!({ "name": name, "hp": 100, "gold": gold })),
        PopulationKind::Live => ("coin", json!({ "amount": gold })),
        PopulationKind::Fences | PopulationKind::Blocks => ("fence", json!({ "hp": 100 })),
        PopulationKind::Hares | PopulationKind::Still => ("hare", json!({ "hp": 30 })),
    };
    let think = || Timer::new(Tick(2 + id % 20), Topic::Game, Raw::of("think"));
    Record {
        id: EntityId(id),
        kind: kind.into(),
        version: 0,
        map: "blank".into(),
        instance: 0,
        position: home.extend(0),
        facing: 0,
        direction: IVec2::ZERO,
        movement: None,
        hittable: sort != PopulationKind::Live,
        // As the server saves them. It would spend minutes on rewriting those of an older format.
        entity_meta: Arc::new(EntityMeta {
            home,
            is_placed: Some(false),
            own_body: Some(0),
            ..EntityMeta::default()
        }),
        state: Raw::of(&state),
        timers: (sort == PopulationKind::Hares).then(think).into_iter().collect(),
        character: (sort == PopulationKind::Offline)
            .then(|| SavedCharacter::new(Secret(token_of(id)).hash(), &name)),
    }
}
