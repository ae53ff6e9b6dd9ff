//! The admin listener's routes.

use std::io::{self, BufWriter, Write};
use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Result, anyhow};
use bytes::Bytes;
use http_body_util::{BodyExt, Limited, StreamBody};
use hyper::body::{Frame, Incoming};
use hyper::{Method, Request, Response, StatusCode};
use tokio::net::TcpListener;
use tokio::runtime::Handle;
use tokio::sync::mpsc;
use zonecast_persistence::snapshot;

use super::Note;
use super::http::{self, Reply, Token, text};
use crate::host::Host;
use crate::settings::{Scope, Settings};

/// A download that stalls for this long is dropped, because the store keeps old values for it.
const STALL: Duration = Duration::from_secs(30);
const MAX_REQUEST_BYTES: usize = 16 * 1024;

/// A running admin listener. Dropping it removes its note from the data directory.
pub(crate) struct Admin {
    pub address: SocketAddr,
    note: PathBuf,
}

impl Admin {
    pub fn start(listener: TcpListener, host: Host, data: &Path) -> Result<Admin> {
        let token = Token::random()?;
        let note = Note {
            address: crate::process::reachable(listener.local_addr()?),
            token: token.to_string(),
        };
        note.write(data)?;
        tokio::spawn(http::serve(listener, move |request| {
            route(request, host.clone(), token.clone())
        }));
        Ok(Admin { address: note.address, note: Note::path(data) })
    }
}

impl Drop for Admin {
    fn drop(&mut self) {
        _ = std::fs::remove_file(&self.note);
    }
}

async fn route(request: Request<Incoming>, host: Host, token: Token) -> Reply {
    if !token.admits(&request) {
        let hint =
            "send `Authorization: Bearer TOKEN`, with the token in the data directory's admin.json";
        return text(StatusCode::UNAUTHORIZED, hint.into());
    }
    match (request.method(), request.uri().path()) {
        (&Method::GET, "/snapshot") => stream_snapshot(&host),
        (&Method::POST, "/settings") => match tune(request.into_body(), &host).await {
            Ok(()) => text(StatusCode::OK, "changed".into()),
            Err(error) => text(StatusCode::BAD_REQUEST, format!("{error:#}")),
        },
        _ => text(StatusCode::NOT_FOUND, "the routes are GET /snapshot and POST /settings".into()),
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
