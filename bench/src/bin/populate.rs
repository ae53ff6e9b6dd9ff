//! Writes a snapshot of the demo on `blank:SIDE` with many entities:
//! `populate offline|live COUNT SIDE FILE`.
//! Offline ones are players' characters. Live ones are coins that lie in the world with no timer.

use std::path::Path;

use anyhow::{Result, bail};
use serde_json::json;
use zonecast::{EntityId, IVec3, Random, Tick, metres};
use zonecast_persistence::snapshot;
use zonecast_protocol::Raw;
use zonecast_protocol::saved::{Character, Entry, Meta, Record, TokenHash};

fn main() -> Result<()> {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    let arguments: Vec<_> = arguments.iter().map(String::as_str).collect();
    let [sort @ ("offline" | "live"), count, side, file] = arguments[..] else {
        bail!("usage: populate offline|live COUNT SIDE FILE");
    };
    let (game, populated, id_limit) = ("meadow".into(), [].into(), count.parse::<u64>()? + 1);
    let meta = Meta {
        game,
        epoch: 1,
        tick: Tick(1),
        id_limit,
        seed: 1,
        instances: [].into(),
        populated,
        version: 0,
    };
    let side = metres(side.parse()?);
    let records = (1..id_limit).map(|id| Entry::Entity(record(id, sort == "offline", side)));
    let world = [Entry::Meta(meta)].into_iter().chain(records).map(Ok);
    snapshot::save(Path::new(file), &|_, _, _| {}, |out| snapshot::write(world, out).map(drop))?;
    Ok(())
}

fn record(id: u64, is_character: bool, side: i32) -> Record {
    let mut random = Random::new(&[id]);
    let token = TokenHash(std::array::from_fn(|_| random.range(0..=255) as u8));
    let gold = random.range(1..=1_000);
    let (kind, state) = match is_character {
        true => ("player", json!({ "name": format!("player{id}"), "hp": 100, "gold": gold })),
        false => ("coin", json!({ "amount": gold })),
    };
    Record {
        id: EntityId(id),
        kind: kind.into(),
        version: 0,
        map: "blank".into(),
        instance: 0,
        position: IVec3::new(
            random.range(1_000..=side - 1_000),
            random.range(1_000..=side - 1_000),
            0,
        ),
        facing: 0,
        direction: Default::default(),
        movement: None,
        hittable: is_character,
        standing: Default::default(),
        state: Raw::of(&state),
        timers: Vec::new(),
        character: is_character.then(|| Character {
            token,
            name: format!("player{id}").into(),
            stream: 1,
            last_call: 0,
            replies: vec![],
        }),
    }
}
