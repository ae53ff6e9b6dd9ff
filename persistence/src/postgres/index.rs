//! Reads and fills the table of index keys.

use std::ops::RangeInclusive;

use tokio_postgres::types::Type;
use zonecast_protocol::account::AccountId;
use zonecast_protocol::index::{IndexKey, IndexQuery};
use zonecast_protocol::pack;
use zonecast_protocol::saved::SavedEntry;

use super::client::{BULK_TIMEOUT, Failure, Parameter, PostgresConnection, TIMEOUT};
use super::rows::number;

/// A row's keys as its column has them.
pub fn column(keys: Vec<IndexKey>) -> Vec<u8> {
    keys.into_iter().flat_map(IndexKey::to_bytes).collect()
}

fn decode(is_account: bool, id: u64, body: &[u8]) -> Result<SavedEntry, Failure> {
    Ok(match is_account {
        true => SavedEntry::Account(AccountId(id), pack::decode(body)?),
        false => SavedEntry::Entity(pack::decode(body)?),
    })
}

pub async fn find(
    on: &PostgresConnection,
    queries: &[IndexQuery],
) -> Result<Vec<Vec<SavedEntry>>, Failure> {
    let keys = |end: fn(&IndexQuery) -> &IndexKey| {
        Vec::from_iter(queries.iter().map(|it| end(it).to_bytes().to_vec()))
    };
    let counts = |count: fn(&IndexQuery) -> usize| {
        Vec::from_iter(queries.iter().map(|it| count(it).min(1 << 30) as i64))
    };
    let (firsts, lasts) = (keys(|it| it.keys.start()), keys(|it| it.keys.end()));
    let (skips, limits) = (counts(|it| it.skip), counts(|it| it.most));
    let are_accounts =
        Vec::from_iter(queries.iter().map(|it| it.keys.start().index.has_accounts()));
    let values: [Parameter; _] = [
        (&firsts, Type::BYTEA_ARRAY),
        (&lasts, Type::BYTEA_ARRAY),
        (&skips, Type::INT8_ARRAY),
        (&limits, Type::INT8_ARRAY),
        (&are_accounts, Type::BOOL_ARRAY),
    ];
    let mut answers = vec![Vec::new(); queries.len()];
    for row in on.query(TIMEOUT, "select * from zonecast.find($1, $2, $3, $4, $5)", &values).await?
    {
        let query = number(&row, "query")? as usize;
        answers[query].push(decode(
            are_accounts[query],
            number(&row, "found")?,
            row.try_get("body")?,
        )?);
    }
    Ok(answers)
}

pub async fn count(
    on: &PostgresConnection,
    keys: RangeInclusive<IndexKey>,
) -> Result<usize, Failure> {
    let [first, last] = [keys.start(), keys.end()].map(|key| key.to_bytes().to_vec());
    let sql = "select count(*) from zonecast.index_keys where key between $1 and $2";
    let rows = on.query(TIMEOUT, sql, &[(&first, Type::BYTEA), (&last, Type::BYTEA)]).await?;
    Ok(number(&rows[0], "count")? as usize)
}

/// Works out the keys of every character and account. The caller is in a transaction.
pub async fn fill(on: &PostgresConnection) -> Result<(), Failure> {
    for (is_account, table, body) in [(false, "records", "record"), (true, "accounts", "account")] {
        let only = if is_account { "" } else { "where key is not null" };
        on.run(
            TIMEOUT,
            &format!("declare {table} cursor for select id, {body} from zonecast.{table} {only}"),
        )
        .await?;
        let fetch = format!("fetch 1000 from {table}");
        while let rows @ [_, ..] = &on.query(BULK_TIMEOUT, &fetch, &[]).await?[..] {
            let (mut ids, mut keys) = (Vec::<i64>::new(), Vec::new());
            for row in rows {
                ids.push(row.try_get(0)?);
                keys.push(column(IndexKey::of(&decode(
                    is_account,
                    number(row, "id")?,
                    row.try_get(1)?,
                )?)));
            }
            let sql = format!(
                "update zonecast.{table} t set index_keys = u.keys from unnest($1, $2) u (id, keys) where t.id = u.id"
            );
            on.query(BULK_TIMEOUT, &sql, &[(&ids, Type::INT8_ARRAY), (&keys, Type::BYTEA_ARRAY)])
                .await?;
        }
    }
    Ok(())
}
