//! Encodes a commit as the arrays of the SQL type `zonecast.changes`, so that one call writes all of it.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashMap;
use tokio_postgres::types::Type;
use zonecast_protocol::cluster::{LeaseId, Placement, SavedInstance};
use zonecast_protocol::index::IndexKey;
use zonecast_protocol::saved::{Meta, Record, TransformDelta};
use zonecast_protocol::{EntityId, pack};

use super::client::Parameter;
use super::index;
use crate::Commit;

type Bytes = Vec<u8>;

#[derive(Default)]
pub struct RowChanges {
    entity_ids: Vec<i64>,
    entity_is_saved: Vec<bool>,
    entity_deltas: Vec<Option<Bytes>>,
    entity_leases: Vec<Option<i64>>,
    entity_is_offline: Vec<bool>,
    entity_is_fresh: Vec<bool>,
    entity_handoffs: Vec<Option<Bytes>>,
    record_ids: Vec<i64>,
    record_keys: Vec<Option<Bytes>>,
    record_names: Vec<Option<Bytes>>,
    record_bodies: Vec<Bytes>,
    envelope_ids: Vec<i64>,
    envelope_recipients: Vec<i64>,
    envelope_leases: Vec<Option<i64>>,
    envelope_is_posted: Vec<bool>,
    envelope_bodies: Vec<Bytes>,
    account_ids: Vec<i64>,
    account_bodies: Vec<Bytes>,
    deleted_entities: Vec<i64>,
    deleted_envelopes: Vec<i64>,
    deleted_accounts: Vec<i64>,
    record_index_keys: Vec<Option<Bytes>>,
    account_index_keys: Vec<Bytes>,
}

impl RowChanges {
    /// Those of a commit that no cluster makes. What it saves goes to the global shard.
    pub fn without_cluster(mut commit: Commit) -> RowChanges {
        let place = |record: &Record| match record.character {
            Some(_) => Placement::Offline,
            None => Placement::Live(LeaseId::GLOBAL_SHARD),
        };
        let saved = commit.entities.iter().filter_map(|(&id, it)| Some((id, place(it.as_ref()?))));
        commit.transfers.placements = saved.collect();
        RowChanges::of(&commit)
    }

    pub fn of(commit: &Commit) -> RowChanges {
        let mut changes = RowChanges::default();
        let deltas: FxHashMap<_, _> =
            commit.deltas.iter().map(|(id, delta)| (*id, delta)).collect();
        for &id in
            commit.changed().chain(commit.transfers.placements.keys()).collect::<BTreeSet<_>>()
        {
            changes.add_entity(id, deltas.get(&id).copied(), commit);
        }
        for (id, envelope) in &commit.envelopes {
            let Some(envelope) = envelope else {
                changes.deleted_envelopes.push(id.0 as i64);
                continue;
            };
            changes.envelope_ids.push(id.0 as i64);
            changes.envelope_recipients.push(envelope.to.0 as i64);
            changes.envelope_leases.push(LeaseId::of_envelope(envelope).map(|it| it.0 as i64));
            changes.envelope_is_posted.push(commit.transfers.posted.contains(id));
            changes.envelope_bodies.push(pack::encode(envelope));
        }
        for (id, account) in &commit.accounts {
            let Some(account) = account else {
                changes.deleted_accounts.push(id.0 as i64);
                continue;
            };
            changes.account_ids.push(id.0 as i64);
            changes.account_index_keys.push(index::column(IndexKey::of_account(*id, account)));
            changes.account_bodies.push(pack::encode(account));
        }
        changes
    }

    fn add_entity(&mut self, id: EntityId, delta: Option<&TransformDelta>, commit: &Commit) {
        let saved = commit.entities.get(&id);
        match saved {
            Some(None) => return self.deleted_entities.push(id.0 as i64),
            Some(Some(record)) => {
                let character = record.character.as_ref();
                self.record_ids.push(id.0 as i64);
                self.record_keys.push(character.map(|it| it.token.0.into()));
                self.record_names.push(character.map(|it| it.name.as_bytes().into()));
                self.record_bodies.push(pack::encode(record));
                self.record_index_keys
                    .push(character.map(|_| index::column(IndexKey::of_record(record))));
            }
            None => {}
        }
        let (lease, is_offline, is_fresh, handoff) = match commit.transfers.placements.get(&id) {
            None => (None, false, false, None),
            Some(Placement::Live(lease)) => (Some(*lease), false, false, None),
            Some(Placement::Sent(lease, handoff)) => (Some(*lease), false, true, Some(handoff)),
            Some(Placement::Offline) => (Some(LeaseId::GLOBAL_SHARD), true, false, None),
            Some(Placement::Retired) => (Some(LeaseId::GLOBAL_SHARD), true, true, None),
        };
        self.entity_ids.push(id.0 as i64);
        self.entity_is_saved.push(saved.is_some());
        self.entity_deltas.push(delta.map(pack::encode_compact));
        self.entity_leases.push(lease.map(|lease| lease.0 as i64));
        self.entity_is_offline.push(is_offline);
        self.entity_is_fresh.push(is_fresh);
        self.entity_handoffs.push(handoff.map(pack::encode));
    }

    /// The size of the encoded values, and of an id for each row.
    pub fn bytes(&self) -> u64 {
        let bodies = [&self.record_bodies, &self.envelope_bodies, &self.account_bodies];
        let others = self.entity_deltas.iter().chain(&self.entity_handoffs).flatten();
        let values: usize = bodies.into_iter().flatten().chain(others).map(Vec::len).sum();
        let saved = [&self.entity_ids, &self.envelope_ids, &self.account_ids];
        let deleted = [&self.deleted_entities, &self.deleted_envelopes, &self.deleted_accounts];
        let rows: usize = saved.into_iter().chain(deleted).map(Vec::len).sum();
        (values + rows * size_of::<i64>()) as u64
    }

    /// `leading`, and then the fields of a `zonecast.changes`.
    pub fn parameters_after<'a>(&'a self, leading: &[Parameter<'a>]) -> Vec<Parameter<'a>> {
        let fields: [Parameter; FIELDS] = [
            (&self.entity_ids, Type::INT8_ARRAY),
            (&self.entity_is_saved, Type::BOOL_ARRAY),
            (&self.entity_deltas, Type::BYTEA_ARRAY),
            (&self.entity_leases, Type::INT8_ARRAY),
            (&self.entity_is_offline, Type::BOOL_ARRAY),
            (&self.entity_is_fresh, Type::BOOL_ARRAY),
            (&self.entity_handoffs, Type::BYTEA_ARRAY),
            (&self.record_ids, Type::INT8_ARRAY),
            (&self.record_keys, Type::BYTEA_ARRAY),
            (&self.record_names, Type::BYTEA_ARRAY),
            (&self.record_bodies, Type::BYTEA_ARRAY),
            (&self.envelope_ids, Type::INT8_ARRAY),
            (&self.envelope_recipients, Type::INT8_ARRAY),
            (&self.envelope_leases, Type::INT8_ARRAY),
            (&self.envelope_is_posted, Type::BOOL_ARRAY),
            (&self.envelope_bodies, Type::BYTEA_ARRAY),
            (&self.account_ids, Type::INT8_ARRAY),
            (&self.account_bodies, Type::BYTEA_ARRAY),
            (&self.deleted_entities, Type::INT8_ARRAY),
            (&self.deleted_envelopes, Type::INT8_ARRAY),
            (&self.deleted_accounts, Type::INT8_ARRAY),
            (&self.record_index_keys, Type::BYTEA_ARRAY),
            (&self.account_index_keys, Type::BYTEA_ARRAY),
        ];
        [leading, &fields].concat()
    }
}

const FIELDS: usize = 23;

/// The statement that calls `function` with `leading` parameters and then a `zonecast.changes`.
pub fn statement(function: &str, leading: usize) -> String {
    let list = |from: usize, count| {
        (from + 1..=from + count).map(|n| format!("${n}")).collect::<Vec<_>>().join(", ")
    };
    let (before, fields) = (list(0, leading), list(leading, FIELDS));
    format!("select * from zonecast.{function}({before}, row({fields})::zonecast.changes)")
}

/// The columns of `zonecast.instances`.
pub fn instance_columns(shards: &BTreeMap<LeaseId, Vec<SavedInstance>>) -> (Vec<i64>, Vec<Bytes>) {
    shards.iter().map(|(shard, list)| (shard.0 as i64, pack::encode(list))).unzip()
}

/// A meta as the columns of `zonecast.world`.
pub struct MetaColumns(Bytes, [i64; 3]);

impl MetaColumns {
    pub fn of(meta: &Meta) -> MetaColumns {
        MetaColumns(pack::encode(meta), [meta.epoch, meta.tick.0, meta.id_limit].map(|n| n as i64))
    }

    pub fn parameters(&self) -> [Parameter<'_>; 4] {
        let MetaColumns(meta, [epoch, tick, id_limit]) = self;
        [(meta, Type::BYTEA), (epoch, Type::INT8), (tick, Type::INT8), (id_limit, Type::INT8)]
    }
}
