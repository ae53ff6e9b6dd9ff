//! One connection to whichever of the URL's hosts takes writes. Every call on it has a timeout.

use std::future::poll_fn;
use std::pin::pin;
use std::time::Duration;

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use tokio::task::AbortHandle;
use tokio::time::{Instant, sleep, timeout, timeout_at};
use tokio_postgres::config::{Host, SslMode};
use tokio_postgres::types::{FromSqlOwned, ToSql, Type};
use tokio_postgres::{AsyncMessage, Client, Row};

use super::failure::{Failure, POOLED, describe, is_transient};
use super::socket::{self, LastActivity};
use super::tls::TlsHandshake;
use super::url::Url;
use crate::system::lock;

/// How long the server may be silent during an ordinary call.
pub const TIMEOUT: Duration = Duration::from_secs(10);
/// The same, for a call whose work grows with the whole world.
pub const BULK_TIMEOUT: Duration = Duration::from_secs(120);

/// How long a host has to itself before the next is tried too. Without it, a dead first host would cost
/// every connection its whole timeout.
const NEXT_HOST_DELAY: Duration = Duration::from_millis(300);

pub type Parameter<'a> = (&'a (dyn ToSql + Sync), Type);

pub struct PostgresConnection {
    pub client: Client,
    /// Which of the URL's hosts it is to.
    pub host: usize,
    last_activity: LastActivity,
    task: AbortHandle,
}

impl PostgresConnection {
    /// Connects to the first of the URL's hosts that takes writes.
    pub async fn open(url: &Url) -> Result<PostgresConnection, Failure> {
        let (mut untried, mut tries) = (0..url.hosts.len(), FuturesUnordered::new());
        let (mut causes, mut is_permanent) = (Vec::new(), false);
        loop {
            tries.extend(
                untried.next().map(|it| async move { (it, Self::open_host(url, it).await) }),
            );
            let (index, outcome) = tokio::select! {
                ended = tries.next() => match ended {
                    Some(ended) => ended,
                    None => break,
                },
                () = sleep(NEXT_HOST_DELAY), if !untried.is_empty() => continue,
            };
            let (cause, is_refusal) = match outcome {
                Ok(connection) => return Ok(connection),
                Err(Failure::Driver(error)) => (describe(&error), !is_transient(&error)),
                Err(Failure::Unreachable(cause)) => (cause, false),
                Err(failure) => return Err(failure),
            };
            is_permanent |= is_refusal;
            causes.push(match url.hosts.len() {
                1 => cause,
                _ => format!("host {}: {cause}", index + 1),
            });
        }
        causes.sort();
        Err(if is_permanent { Failure::Refused } else { Failure::Unreachable }(causes.join("; ")))
    }

    /// Connects to one of the URL's hosts.
    pub async fn open_host(url: &Url, host: usize) -> Result<PostgresConnection, Failure> {
        let attempt = async {
            let connection = PostgresConnection::log_in(url, host).await?;
            let client = &connection.client;
            let ((), row) = tokio::try_join!(
                client.batch_execute(include_str!("../sql/session.sql")),
                client.query_typed_one("select current_setting('transaction_read_only')", &[]),
            )?;
            match row.try_get(0)? {
                "off" => Ok(connection),
                _ => Err(Failure::Unreachable("it is a standby, or otherwise read-only".into())),
            }
        };
        timeout(url.connect_timeout, attempt).await.map_err(|_| timed_out(url.connect_timeout))?
    }

    async fn log_in(url: &Url, index: usize) -> Result<PostgresConnection, Failure> {
        let opened = socket::connect(&url.hosts[index], index, &url.config).await;
        let (socket, last_activity) =
            opened.map_err(|error| Failure::Unreachable(error.to_string()))?;
        let (name, mode) = match &url.hosts[index].0 {
            Host::Tcp(name) => (name.as_str(), url.config.get_ssl_mode()),
            // PostgreSQL has no TLS on these, and libpq asks for none.
            #[cfg(unix)]
            Host::Unix(_) => ("", SslMode::Disable),
        };
        let tls = TlsHandshake { connector: url.tls.clone(), host: name.into() };
        let mut config = url.config.clone();
        let (client, mut driver) = config.ssl_mode(mode).connect_raw(socket, tls).await?;
        let task = tokio::spawn(async move {
            while let Some(Ok(message)) = poll_fn(|cx| driver.poll_message(cx)).await {
                let AsyncMessage::Notice(notice) = message else { continue };
                // A commit whose wait for the standby is cancelled reports success, after this warning.
                if notice.routine() == Some("SyncRepWaitForLSN") {
                    break;
                }
                if notice.code().code().starts_with("01") {
                    tracing::warn!("PostgreSQL warns: {}", notice.message());
                }
            }
        });
        Ok(PostgresConnection { client, host: index, last_activity, task: task.abort_handle() })
    }

    /// Fails unless this and `other` each have a server process of their own. A pooler in transaction mode
    /// gives them the same one, or takes its processes in turn.
    pub async fn check_unpooled(&self, other: &PostgresConnection) -> Result<(), Failure> {
        let process =
            async |on: &PostgresConnection| on.query_value::<i32>("select pg_backend_pid()").await;
        let ours = [process(self).await?, process(self).await?];
        let theirs = [process(other).await?, process(other).await?];
        let is_kept = ours == [process(self).await?; 2] && theirs[0] == theirs[1];
        if is_kept && ours != theirs { Ok(()) } else { Err(Failure::Refused(POOLED.into())) }
    }

    /// Waits for `call`, unless the connection carries nothing for `time_limit`, which closes it.
    pub async fn with_timeout<T>(
        &self,
        time_limit: Duration,
        call: impl Future<Output = Result<T, tokio_postgres::Error>>,
    ) -> Result<T, Failure> {
        let (mut call, mut since) = (pin!(call), Instant::now());
        loop {
            if let Ok(outcome) = timeout_at(since + time_limit, &mut call).await {
                return Ok(outcome?);
            }
            let latest = *lock(&self.last_activity);
            if latest <= since {
                self.close();
                return Err(timed_out(time_limit));
            }
            since = latest;
        }
    }

    pub async fn query(
        &self,
        time_limit: Duration,
        sql: &str,
        values: &[Parameter<'_>],
    ) -> Result<Vec<Row>, Failure> {
        self.with_timeout(time_limit, self.client.query_typed(sql, values)).await
    }

    /// Runs a statement that has no parameters and returns one value.
    pub async fn query_value<T: FromSqlOwned>(&self, sql: &str) -> Result<T, Failure> {
        Ok(self.with_timeout(TIMEOUT, self.client.query_typed_one(sql, &[])).await?.try_get(0)?)
    }

    /// Runs statements that have no parameters and no result.
    pub async fn run(&self, time_limit: Duration, sql: &str) -> Result<(), Failure> {
        self.with_timeout(time_limit, self.client.batch_execute(sql)).await
    }

    pub fn close(&self) {
        self.task.abort();
    }
}

impl Drop for PostgresConnection {
    fn drop(&mut self) {
        self.close();
    }
}

fn timed_out(waited: Duration) -> Failure {
    Failure::Unreachable(format!("no answer in {waited:?}"))
}
