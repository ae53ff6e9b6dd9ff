//! The admin listener's routes.

use std::io::{self, BufWriter, Write};
use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, anyhow};
use bytes::Bytes;
use http_body_util::{BodyExt, Limited, StreamBody};
use hyper::body::{Frame, Incoming};
use hyper::{Method, Request, Response, StatusCode};
use prometheus_client::registry::Registry;
use tokio::net::TcpListener;
use tokio::runtime::Handle;
use tokio::sync::{Notify, mpsc};
use zonecast_persistence::snapshot;

use super::Note;
use super::http::{self, Reply, Token, text};
use crate::host::Host;
use crate::metrics;
use crate::settings::{Scope, Settings};

/// A download that stalls for this long is dropped, because the store keeps old values for it.
const STALL: Duration = Duration::from_secs(30);
const MAX_REQUEST_BYTES: usize = 16 * 1024;

/// What a process offers to its operator.
pub(crate) struct Routes {
    pub token: Token,
    pub metrics: Registry,
    /// Its world, if it has one.
    pub host: Option<Host>,
    /// Told when its gateway is to be drained, if that is all that it has.
    pub drain: Option<Arc<Notify>>,
}

/// A running admin listener. Dropping it removes its note from the data directory.
pub(crate) struct Admin {
    pub address: SocketAddr,
    note: Option<PathBuf>,
}

impl Admin {
    /// Notes its address and token in `data`, if there is such a directory.
    pub fn start(listener: TcpListener, routes: Routes, data: Option<&Path>) -> Result<Admin> {
        let address = crate::process::reachable(listener.local_addr()?);
        let note = Note { address, token: routes.token.to_string() };
        data.iter().try_for_each(|data| note.write(data))?;
        let routes = Arc::new(routes);
        tokio::spawn(http::serve(listener, move |request| route(request, routes.clone())));
        Ok(Admin { address, note: data.map(Note::path) })
    }
}

impl Drop for Admin {
    fn drop(&mut self) {
        self.note.iter().for_each(|note| _ = std::fs::remove_file(note));
    }
}

async fn route(request: Request<Incoming>, routes: Arc<Routes>) -> Reply {
    if request.uri().path() == "/healthz" {
        return text(StatusCode::OK, "ok".into());
    }
    if !routes.token.admits(&request) {
        let hint = "send `Authorization: Bearer TOKEN`, with the `admin.token` setting or the token \
            in the data directory's admin.json";
        return text(StatusCode::UNAUTHORIZED, hint.into());
    }
    match (request.method(), request.uri().path(), &routes.host, &routes.drain) {
        (&Method::GET, "/metrics", ..) => {
            http::reply(StatusCode::OK, metrics::MEDIA_TYPE, metrics::encode(&routes.metrics))
        }
        (&Method::GET, "/snapshot", Some(host), _) => stream_snapshot(host),
        (&Method::POST, "/settings", Some(host), _) => {
            match tune(request.into_body(), host).await {
                Ok(()) => text(StatusCode::OK, "changed".into()),
                Err(error) => text(StatusCode::BAD_REQUEST, format!("{error:#}")),
            }
        }
        (&Method::POST, "/drain", _, Some(drain)) => {
            tracing::info!("an operator is draining this gateway");
            drain.notify_one();
            text(StatusCode::ACCEPTED, "draining".into())
        }
        (.., host, _) => {
            let own = if host.is_some() { "GET /snapshot, POST /settings" } else { "POST /drain" };
            text(StatusCode::NOT_FOUND, format!("the routes are {own} and GET /metrics"))
        }
    }
}

/// Applies a `key=value` from each line: all of them, or none.
async fn tune(body: Incoming, host: &Host) -> Result<()> {
    let body = Limited::new(body, MAX_REQUEST_BYTES)
        .collect()
        .await
        .map_err(|error| anyhow!(error))?
        .to_bytes();
    let changes = str::from_utf8(&body)?;
    let mut settings = Settings { netcode: *host.netcode.borrow(), ..Settings::default() };
    for line in changes.lines().filter(|line| !line.trim().is_empty()) {
        settings.assign(
            line,
            |scope| scope == Scope::Live,
            "cannot change while the world runs",
        )?;
    }
    tracing::info!(?changes, "an operator changed settings");
    host.netcode.send_replace(settings.netcode);
    Ok(())
}

/// Passes what a blocking thread writes to an HTTP body.
struct Pipe(mpsc::Sender<io::Result<Frame<Bytes>>>);

impl Pipe {
    fn send(&self, item: io::Result<Frame<Bytes>>) -> io::Result<()> {
        let sent = Handle::current().block_on(self.0.send_timeout(item, STALL));
        sent.map_err(|_| io::Error::other("the download stalled or ended"))
    }
}

impl Write for &Pipe {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.send(Ok(Frame::data(Bytes::copy_from_slice(bytes)))).map(|()| bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

fn stream_snapshot(host: &Host) -> Reply {
    let (cut, (sender, mut receiver)) = (host.store.cut(), mpsc::channel(4));
    tokio::task::spawn_blocking(move || {
        let pipe = Pipe(sender);
        let mut out = BufWriter::new(&pipe);
        match snapshot::write(cut, &mut out)
            .and_then(|summary| Ok(out.flush().map(|()| summary)?))
        {
            Ok(summary) => {
                tracing::info!(tick = summary.tick.0, summary.entities, "sent a snapshot")
            }
            Err(error) => {
                tracing::warn!(%error, "a snapshot failed");
                _ = pipe.send(Err(io::Error::other(error)));
            }
        }
    });
    Response::new(
        StreamBody::new(futures_util::stream::poll_fn(move |cx| receiver.poll_recv(cx))).boxed(),
    )
}
