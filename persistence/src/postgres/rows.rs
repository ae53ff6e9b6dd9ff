//! Decodes numbers, records and the world's meta from result rows.

use tokio_postgres::Row;
use tokio_postgres::types::Type;
use zonecast_protocol::cluster::SavedInstance;
use zonecast_protocol::saved::{Meta, Record, TransformDelta};
use zonecast_protocol::{EntityId, Tick, pack};

use super::client::{Failure, PostgresConnection, TIMEOUT};

pub fn number(row: &Row, column: &str) -> Result<u64, Failure> {
    Ok(row.try_get::<_, i64>(column)? as u64)
}

pub fn optional_number(row: &Row, column: &str) -> Result<Option<u64>, Failure> {
    Ok(row.try_get::<_, Option<i64>>(column)?.map(|number| number as u64))
}

/// The record in `body`, brought up to date by the delta in `drift`.
pub fn record(row: &Row) -> Result<Record, Failure> {
    let mut record = pack::decode(row.try_get("body")?)?;
    if let Some(delta) = row.try_get("drift")? {
        pack::decode::<TransformDelta>(delta)?.apply(&mut record);
    }
    Ok(record)
}

/// `meta`, with the columns that replace its fields. If there is none, they go on `blank`.
pub fn meta(row: &Row, blank: Option<Meta>) -> Result<Option<Meta>, Failure> {
    let saved = row.try_get::<_, Option<&[u8]>>("meta")?.map(pack::decode).transpose()?;
    let (epoch, id_limit) = (number(row, "epoch")?, number(row, "id_limit")?);
    let tick = Tick(number(row, "tick")?);
    Ok(saved.or(blank).map(|meta| Meta { epoch, tick, id_limit, ..meta }))
}

/// The meta as a snapshot has it, with the instances of every shard.
pub async fn whole_meta(connection: &PostgresConnection) -> Result<Option<Meta>, Failure> {
    let sql = "select *, array(select list from zonecast.instances order by lease) as lists
        from zonecast.latest";
    let row = connection.with_timeout(TIMEOUT, connection.client.query_typed_one(sql, &[])).await?;
    let Some(mut meta) = meta(&row, None)? else { return Ok(None) };
    let lists = row.try_get::<_, Vec<&[u8]>>("lists")?.into_iter().map(pack::decode);
    let lists: Vec<Vec<SavedInstance>> = lists.collect::<Result<_, _>>()?;
    if !lists.is_empty() {
        meta.instances = lists.iter().flatten().map(SavedInstance::listed).collect();
    }
    Ok(Some(meta))
}

pub async fn load(
    connection: &PostgresConnection,
    id: EntityId,
) -> Result<Option<Record>, Failure> {
    let sql = "select record as body, drift from zonecast.entities join zonecast.records using (id)
        where id = $1";
    let rows = connection.query(TIMEOUT, sql, &[(&(id.0 as i64), Type::INT8)]).await?;
    rows.first().map(record).transpose()
}
