//! Reads a whole world as of one moment, in a read-only transaction, fetching a page ahead of its caller.

use std::vec;

use tokio::sync::watch;
use tokio_postgres::Row;
use tokio_postgres::types::Type;
use zonecast_protocol::account::AccountId;
use zonecast_protocol::pack;
use zonecast_protocol::saved::{Entry, EnvelopeId};

use super::client::{Connection, Failure, Job, Parameter, TIMEOUT, Worker};
use super::{rows, schema};
use crate::StoreError;

const PAGE_ROWS: usize = 1_000;

/// An open snapshot keeps the server from clearing dead rows away, so a reader may not rest for ever. Any
/// plan but a walk along the indexes would read a whole table for each page.
const BEGIN: &str = "begin isolation level repeatable read read only;
    set local idle_in_transaction_session_timeout = '10min';
    set local enable_sort = off";

#[derive(Clone, Copy)]
enum Table {
    Envelopes,
    Entities,
    Accounts,
}

/// The ids that are left to read of one table, both ends included.
type Span = (Table, i64, i64);

struct Cursor {
    connection: Connection,
    /// The last comes first.
    spans: Vec<Span>,
}

/// Some entries, and where to go on from if there may be more.
type Page = (Vec<Entry>, Option<Cursor>);

pub struct Reader {
    worker: Worker,
    page: vec::IntoIter<Entry>,
    next: Option<Job<Page>>,
}

impl Reader {
    /// Counts itself in `opening` until its transaction has started.
    pub fn new(worker: Worker, opening: watch::Sender<usize>) -> Reader {
        opening.send_modify(|cuts| *cuts += 1);
        let own = worker.clone();
        let first = worker.start_job(async move {
            let page = Cursor::open(&own).await;
            opening.send_modify(|cuts| *cuts -= 1);
            page
        });
        Reader { worker, page: Vec::new().into_iter(), next: Some(first) }
    }
}

impl Iterator for Reader {
    type Item = Result<Entry, StoreError>;

    fn next(&mut self) -> Option<Self::Item> {
        while self.page.len() == 0 {
            let (entries, cursor) = match self.next.take()?.wait() {
                Ok(page) => page,
                Err(error) => return Some(Err(error)),
            };
            self.page = entries.into_iter();
            self.next = cursor.map(|cursor| self.worker.start_job(cursor.read()));
        }
        self.page.next().map(Ok)
    }
}

impl Cursor {
    async fn open(worker: &Worker) -> Result<Page, Failure> {
        let connection = schema::open(worker.url()).await?;
        connection.run(TIMEOUT, BEGIN).await?;
        let call = connection.client.query_typed_one("select * from zonecast.latest", &[]);
        let Some(meta) = rows::meta(&connection.with_timeout(TIMEOUT, call).await?, None)? else {
            return Ok((Vec::new(), None));
        };
        // The upper half of the ids are negative in the store.
        let halves = |table| [(table, i64::MIN, -1), (table, 0, i64::MAX)];
        let spans = [Table::Accounts, Table::Entities, Table::Envelopes].map(halves).concat();
        Ok((vec![Entry::Meta(meta)], Some(Cursor { connection, spans })))
    }

    async fn read(mut self) -> Result<Page, Failure> {
        let Some((table, first, last)) = self.spans.pop() else {
            self.connection.run(TIMEOUT, "commit").await?;
            return Ok((Vec::new(), None));
        };
        let source = match table {
            Table::Envelopes => "letter as body from zonecast.letters",
            Table::Entities => {
                "record as body, (select drift from zonecast.entities e where e.id = r.id)
                from zonecast.records r"
            }
            Table::Accounts => "account as body from zonecast.accounts",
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

fn entry(table: Table, row: &Row) -> Result<Entry, Failure> {
    let (id, body) = (rows::number(row, "id")?, row.try_get("body")?);
    Ok(match table {
        Table::Envelopes => Entry::Envelope(EnvelopeId(id), pack::decode(body)?),
        Table::Entities => Entry::Entity(rows::record(row)?),
        Table::Accounts => Entry::Account(AccountId(id), pack::decode(body)?),
    })
}
