//! Decodes a [`StoreDelivery`] from rows of the SQL type `zonecast.part`, which come in any order.

use std::collections::BTreeMap;

use tokio_postgres::Row;
use zonecast_protocol::account::TokenHash;
use zonecast_protocol::cluster::{
    Arrival, CharacterEntry, GlobalShard, LeaseId, SavedInstance, StoreDelivery,
};
use zonecast_protocol::saved::{EnvelopeId, Meta};
use zonecast_protocol::{EntityId, Tick, pack};

use crate::postgres::client::Failure;
use crate::postgres::rows::{self, number, optional_number};

pub fn read(parts: &[Row]) -> Result<StoreDelivery, Failure> {
    let mut delivery = StoreDelivery::default();
    let (mut meta, mut characters) = (None, Vec::new());
    let mut lease_epochs = BTreeMap::new();
    let mut instances = BTreeMap::<u64, Vec<SavedInstance>>::new();
    for part in parts {
        let (id, body) = (|| number(part, "id"), || part.try_get::<_, &[u8]>("body"));
        match part.try_get("kind")? {
            "head" => {
                delivery.after = Tick(number(part, "number")?);
                delivery.last_envelope = optional_number(part, "id")?.map(EnvelopeId);
            }
            "lease" => _ = lease_epochs.insert(LeaseId(id()?), number(part, "number")?),
            "instances" => _ = instances.insert(id()?, pack::decode(body()?)?),
            "arrival" => {
                let handoff: Option<&[u8]> = part.try_get("extra")?;
                delivery.arrivals.push(Arrival {
                    lease: LeaseId(number(part, "number")?),
                    record: rows::record(part)?,
                    handoff: handoff.map(pack::decode).transpose()?,
                });
            }
            "retired" => delivery.retired.push(EntityId(id()?)),
            "letter" => delivery.envelopes.push((EnvelopeId(id()?), pack::decode(body()?)?)),
            "orphan" => delivery.orphans.push((EnvelopeId(id()?), pack::decode(body()?)?)),
            "meta" => {
                let (epoch, tick) = (id()?, Tick(number(part, "number")?));
                let id_limit = u64::from_be_bytes(sized(part.try_get("extra")?)?);
                meta = Some(Meta {
                    epoch,
                    tick,
                    id_limit,
                    instances: Default::default(),
                    ..pack::decode(body()?)?
                });
            }
            "character" => characters.push(CharacterEntry {
                id: EntityId(id()?),
                key: TokenHash(sized(body()?)?),
                name: String::from_utf8_lossy(part.try_get("extra")?).into(),
            }),
            "ids" => delivery.id_limit = Some(number(part, "number")?),
            kind => return Err(Failure::Refused(format!("it delivered an unknown {kind}"))),
        }
    }
    delivery.granted = lease_epochs.keys().copied().collect();
    delivery.instances = instances.into_values().flatten().collect();
    delivery.arrivals.sort_by_key(|arrival| arrival.record.id);
    delivery.retired.sort();
    delivery.envelopes.sort_by_key(|(id, _)| *id);
    delivery.orphans.sort_by_key(|(id, _)| *id);
    characters.sort_by_key(|character| character.id);
    delivery.global_shard = meta
        .zip(lease_epochs.get(&LeaseId::GLOBAL_SHARD))
        .map(|(meta, &lease_epoch)| Box::new(GlobalShard { lease_epoch, meta, characters }));
    Ok(delivery)
}

fn sized<const N: usize>(bytes: &[u8]) -> Result<[u8; N], Failure> {
    let cause = || format!("it holds {} bytes where there should be {N}", bytes.len());
    bytes.try_into().map_err(|_| Failure::Refused(cause()))
}
