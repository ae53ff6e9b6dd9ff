//! One connection to the host that takes writes. No wait on it is endless.

use std::future::poll_fn;
use std::pin::pin;
use std::time::Duration;

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use tokio::task::AbortHandle;
use tokio::time::{Instant, sleep, timeout, timeout_at};
use tokio_postgres::config::{Host, SslMode};
use tokio_postgres::{AsyncMessage, Client};

use super::failure::{Failure, describe, may_pass};
use super::lock;
use super::url::Url;
use super::wire::{Pulse, Wire};

/// How long the server may say nothing in answer to an ordinary call.
pub const PATIENCE: Duration = Duration::from_secs(10);
/// And to one whose work grows with the whole world.
pub const BULK_PATIENCE: Duration = Duration::from_secs(120);

/// How long a host has to itself before the next is tried too. Without it, a dead first host would cost
/// every connection its whole timeout.
const HEAD_START: Duration = Duration::from_millis(300);

pub const POOLED: &str = "it leads to a pooler in transaction mode, which does not keep the store's locks and \
    settings. Connect to PostgreSQL directly, or through a pooler in session mode";

pub struct Connection {
    pub client: Client,
    /// Which of the URL's hosts it is to.
    pub host: usize,
    pulse: Pulse,
    task: AbortHandle,
}

impl Connection {
    /// Connects to the first of the URL's hosts that takes writes.
    pub async fn open(url: &Url) -> Result<Connection, Failure> {
        let (mut untried, mut tries) = (0..url.hosts.len(), FuturesUnordered::new());
        let (mut causes, mut is_lasting) = (Vec::new(), false);
        loop {
            tries.extend(untried.next().map(|it| async move { (it, Self::to(url, it).await) }));
            let (index, outcome) = tokio::select! {
                ended = tries.next() => match ended {
                    Some(ended) => ended,
                    None => break,
                },
                () = sleep(HEAD_START), if !untried.is_empty() => continue,
            };
            let (cause, lasts) = match outcome {
                Ok(connection) => return Ok(connection),
                Err(Failure::Driver(error)) => (describe(&error), !may_pass(&error)),
                Err(Failure::Unreachable(cause)) => (cause, false),
                Err(failure) => return Err(failure),
            };
            is_lasting |= lasts;
            causes.push(match url.hosts.len() {
                1 => cause,
                _ => format!("host {}: {cause}", index + 1),
            });
        }
        causes.sort();
        Err(if is_lasting { Failure::Refused } else { Failure::Unreachable }(causes.join("; ")))
    }

    /// Connects to one of the URL's hosts.
    pub async fn to(url: &Url, host: usize) -> Result<Connection, Failure> {
        let attempt = async {
            let connection = Connection::log_in(url, host).await?;
            let client = &connection.client;
            let ((), row) = tokio::try_join!(
                client.batch_execute(include_str!("sql/session.sql")),
                client.query_typed_one("select current_setting('transaction_read_only')", &[]),
            )?;
            match row.try_get(0)? {
                "off" => Ok(connection),
                _ => Err(Failure::Unreachable("it is a standby, or otherwise read-only".into())),
            }
        };
        timeout(url.connect_timeout, attempt).await.map_err(|_| silence(url.connect_timeout))?
    }

    async fn log_in(url: &Url, index: usize) -> Result<Connection, Failure> {
        let wire = Wire::open(url, index).await;
        let wire = wire.map_err(|error| Failure::Unreachable(error.to_string()))?;
        let (name, mode) = match &url.hosts[index].0 {
            Host::Tcp(name) => (name.as_str(), url.config.get_ssl_mode()),
            // PostgreSQL has no TLS on these, and libpq asks for none.
            #[cfg(unix)]
            Host::Unix(_) => ("", SslMode::Disable),
        };
        let (pulse, mut config) = (wire.pulse.clone(), url.config.clone());
        let (client, mut driver) =
            config.ssl_mode(mode).connect_raw(wire, url.tls.to(name)).await?;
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
        Ok(Connection { client, host: index, pulse, task: task.abort_handle() })
    }

    /// Fails unless this and `other` each have a server process of their own. A pooler in transaction mode
    /// gives them the same one, or takes its processes in turn.
    pub async fn check_unpooled(&self, other: &Connection) -> Result<(), Failure> {
        let process = async |on: &Connection| {
            let call = on.client.query_typed_one("select pg_backend_pid()", &[]);
            Ok::<i32, Failure>(on.within(PATIENCE, call).await?.try_get(0)?)
        };
        let ours = [process(self).await?, process(self).await?];
        let theirs = [process(other).await?, process(other).await?];
        let is_kept = ours == [process(self).await?; 2] && theirs[0] == theirs[1];
        if is_kept && ours != theirs { Ok(()) } else { Err(Failure::Refused(POOLED.into())) }
    }

    /// Waits for `call`, unless the connection carries nothing for `patience`, which closes it.
    pub async fn within<T>(
        &self,
        patience: Duration,
        call: impl Future<Output = Result<T, tokio_postgres::Error>>,
    ) -> Result<T, Failure> {
        let (mut call, mut since) = (pin!(call), Instant::now());
        loop {
            if let Ok(outcome) = timeout_at(since + patience, &mut call).await {
                return Ok(outcome?);
            }
            let latest = *lock(&self.pulse);
            if latest <= since {
                self.close();
                return Err(silence(patience));
            }
            since = latest;
        }
    }

    /// Runs statements that have no parameters and no result.
    pub async fn run(&self, patience: Duration, sql: &str) -> Result<(), Failure> {
        self.within(patience, self.client.batch_execute(sql)).await
    }

    pub fn close(&self) {
        self.task.abort();
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        self.close();
    }
}

fn silence(waited: Duration) -> Failure {
    Failure::Unreachable(format!("no answer in {waited:?}"))
}
