//! Times a store and a snapshot of many entities: `scale [ENTITIES] [COMMITS]`.

use std::collections::BTreeMap;
use std::error::Error;
use std::time::Instant;
use std::{env, fs};

use glam::IVec3;
use zonecast_persistence::{Commit, SledStore, Store, snapshot};
use zonecast_protocol::saved::{Entry, Meta, Record};
use zonecast_protocol::{EntityId, Random, Raw, Tick};

/// How many entities move between two commits.
const WALKERS: u64 = 2_000;

const QUIETLY: snapshot::Progress = &|_, _, _| {};

fn main() -> Result<(), Box<dyn Error>> {
    let entities = env::args().nth(1).map_or(Ok(100_000), |text| text.parse())?;
    let commits = env::args().nth(2).map_or(Ok(100), |text| text.parse())?;
    let dir = tempfile::tempdir()?;
    let (file, data) = (dir.path().join("snapshot"), dir.path().join("data"));
    let runtime = tokio::runtime::Builder::new_current_thread().build()?;

    let records = (0..entities).map(|id| Entry::Entity(record(id, 0)));
    let world = [Entry::Meta(meta(0))].into_iter().chain(records).map(Ok);
    snapshot::save(&file, QUIETLY, |out| snapshot::write(world, out).map(drop))?;
    timed("restore", || snapshot::restore(&file, &data, QUIETLY))?;

    let store = timed("open", || SledStore::open(&data))?;
    timed("scan", || store.cut().try_for_each(|entry| entry.map(drop)))?;
    timed("save", || {
        snapshot::save(&file, QUIETLY, |out| snapshot::write(store.cut(), out).map(drop))
    })?;
    timed(&format!("{commits} commits of {WALKERS}"), || {
        (1..=commits).try_for_each(|tick| {
            let walkers = (0..WALKERS).map(|walker| record(walker * entities / WALKERS, tick));
            let entities = walkers.map(|record| (record.id, Some(record))).collect();
            runtime.block_on(store.commit(Commit { entities, ..Commit::new(meta(tick)) }))
        })
    })?;
    drop(store);
    timed("open again", || SledStore::open(&data))?;

    for (name, path) in [("snapshot", file), ("store", data.join("sled/db"))] {
        println!("{name}: {:.1} MB", fs::metadata(path)?.len() as f64 / 1e6);
    }
    Ok(())
}

fn timed<T>(name: &str, work: impl FnOnce() -> T) -> T {
    let start = Instant::now();
    let outcome = work();
    println!("{name}: {:.2?}", start.elapsed());
    outcome
}

fn meta(tick: u64) -> Meta {
    let (game, populated) = ("scale".into(), [].into());
    Meta { game, epoch: 1, tick: Tick(tick), id_limit: 1 << 40, seed: 0, populated, version: 0 }
}

fn record(id: u64, tick: u64) -> Record {
    let mut random = Random::new(&[id, tick]);
    Record {
        id: EntityId(id),
        kind: "wolf".into(),
        version: 0,
        map: "meadow".into(),
        instance: 0,
        position: IVec3::new(random.range(0..=1_000_000), random.range(0..=1_000_000), 0),
        facing: 0,
        movement: None,
        direction: Default::default(),
        hittable: true,
        state: Raw::of(&BTreeMap::from([("hp", 100), ("gold", random.range(0..=1_000))])),
        timers: Vec::new(),
        character: None,
    }
}
