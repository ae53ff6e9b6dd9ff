//! Reads a whole world as of one moment, in a read-only transaction, fetching a page ahead of its caller.

use std::iter;
use std::sync::Arc;

use tokio_postgres::Row;
use tokio_postgres::types::Type;
use zonecast_protocol::account::AccountId;
use zonecast_protocol::index::Index;
use zonecast_protocol::pack;
use zonecast_protocol::saved::{EnvelopeId, SavedEntry};

use super::client::{Failure, Parameter, PostgresConnection, TIMEOUT, Url};
use super::database::Database;
use super::{index, rows, schema};
use crate::Cut;
use crate::store::SAMPLED_CHARACTERS;

const PAGE_ROWS: usize = 1_000;

/// An open snapshot keeps the server from clearing dead rows away, so a reader may not rest for ever. Any
/// plan but a walk along the indexes would read a whole table for each page.
const BEGIN: &str = "begin isolation level repeatable read read only;
    set local idle_in_transaction_session_timeout = '10min';
    set local enable_sort = off";

#[derive(Clone, Copy)]
pub enum SqlTable {
    Envelopes,
    Entities,
    /// Those that are not offline characters.
    LiveEntities,
    /// As many characters as a start reads.
    Sample,
    Accounts,
}

struct Cursor {
    connection: PostgresConnection,
    /// The ids that are left to read, with both ends included. The last span comes first.
    spans: Vec<(SqlTable, i64, i64)>,
}

/// Some entries, and where to go on from if there may be more.
type EntryPage = (Vec<SavedEntry>, Option<Cursor>);

pub const EVERYTHING: &[SqlTable] = &[SqlTable::Envelopes, SqlTable::Entities, SqlTable::Accounts];
pub const FOR_START: &[SqlTable] = &[SqlTable::Envelopes, SqlTable::LiveEntities, SqlTable::Sample];

pub fn read(database: Arc<Database>, tables: &'static [SqlTable]) -> Cut {
    database.opening_cuts.send_modify(|cuts| *cuts += 1);
    let own = database.clone();
    let mut next = Some(database.start_call(async move {
        let page = Cursor::open(&own.url, tables).await;
        own.opening_cuts.send_modify(|cuts| *cuts -= 1);
        page
    }));
    let pages = iter::from_fn(move || match next.take()?.wait() {
        Ok((entries, cursor)) => {
            next = cursor.map(|cursor| database.start_call(cursor.read()));
            Some(entries.into_iter().map(Ok).collect())
        }
        Err(error) => Some(vec![Err(error)]),
    });
    Box::new(pages.flatten())
}

impl Cursor {
    async fn open(url: &Url, tables: &[SqlTable]) -> Result<EntryPage, Failure> {
        let connection = schema::open(url).await?;
        connection.run(TIMEOUT, BEGIN).await?;
        let Some(meta) = rows::whole_meta(&connection).await? else {
            return Ok((Vec::new(), None));
        };
        // The upper half of the ids are negative in the store.
        let halves = |table| [(table, i64::MIN, -1), (table, 0, i64::MAX)];
        let spans = tables.iter().rev().copied().flat_map(halves).collect();
        Ok((vec![SavedEntry::Meta(meta)], Some(Cursor { connection, spans })))
    }

    async fn read(mut self) -> Result<EntryPage, Failure> {
        let Some((table, first, last)) = self.spans.pop() else {
            self.connection.run(TIMEOUT, "commit").await?;
            return Ok((Vec::new(), None));
        };
        let source = match table {
            SqlTable::Envelopes => "letter as body from zonecast.letters",
            SqlTable::Entities => {
                "record as body, (select drift from zonecast.entities e where e.id = r.id)
                from zonecast.records r"
            }
            SqlTable::LiveEntities => {
                "drift, (select record from zonecast.records r where r.id = e.id) as body
                from (select * from zonecast.entities where not is_offline) e"
            }
            SqlTable::Accounts => "account as body from zonecast.accounts",
            SqlTable::Sample => {
                let query = Index::KEY.first(if first == 0 { SAMPLED_CHARACTERS } else { 0 });
                return Ok((index::find(&self.connection, &[query]).await?.concat(), Some(self)));
            }
        };
        let sql =
            format!("select id, {source} where id between $1 and $2 order by id limit {PAGE_ROWS}");
        let bounds: [Parameter; _] = [(&first, Type::INT8), (&last, Type::INT8)];
        let page = self.connection.query(TIMEOUT, &sql, &bounds).await?;
        if let Some(row) = page.get(PAGE_ROWS - 1) {
            let reached: i64 = row.try_get("id")?;
            self.spans.extend((reached < last).then(|| (table, reached + 1, last)));
        }
        let entries = page.iter().map(|row| entry(table, row)).collect::<Result<_, _>>()?;
        Ok((entries, Some(self)))
    }
}

fn entry(table: SqlTable, row: &Row) -> Result<SavedEntry, Failure> {
    let (id, body) = (rows::number(row, "id")?, row.try_get("body")?);
    Ok(match table {
        SqlTable::Envelopes => SavedEntry::Envelope(EnvelopeId(id), pack::decode(body)?),
        SqlTable::Accounts => SavedEntry::Account(AccountId(id), pack::decode(body)?),
        _ => SavedEntry::Entity(rows::record(row)?),
    })
}
