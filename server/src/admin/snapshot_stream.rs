//! Streams a snapshot to the operator, at the pace at which it is read.

use std::io::{self, BufWriter, Write};
use std::time::Duration;

use axum::body::{Body, Bytes};
use axum::extract::State;
use serde_json::Value;
use tokio::runtime::Handle;
use tokio::sync::mpsc;
use zonecast_persistence::snapshot;

use super::request::AdminRequest;
use crate::host::Host;

/// A download that stalls for this long is dropped, because the store keeps old values for it.
const STALL_TIMEOUT: Duration = Duration::from_secs(30);

/// Passes what a blocking thread writes to an HTTP body.
struct BodyWriter(mpsc::Sender<io::Result<Bytes>>);

impl BodyWriter {
    fn send(&self, item: io::Result<Bytes>) -> io::Result<()> {
        let sent = Handle::current().block_on(self.0.send_timeout(item, STALL_TIMEOUT));
        sent.map_err(|_| io::Error::other("the download stalled or ended"))
    }
}

impl Write for &BodyWriter {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.send(Ok(Bytes::copy_from_slice(bytes))).map(|()| bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

pub(super) async fn download(State(host): State<Host>, request: AdminRequest) -> Body {
    request.audit("downloaded a snapshot", Value::Null);
    let (cut, (sender, mut receiver)) = (host.store.cut(), mpsc::channel(4));
    tokio::task::spawn_blocking(move || {
        let writer = BodyWriter(sender);
        let mut out = BufWriter::new(&writer);
        let written = snapshot::write(cut, &mut out);
        match written.and_then(|summary| Ok(out.flush().map(|()| summary)?)) {
            Ok(summary) => {
                tracing::info!(tick = summary.tick.0, summary.entities, "sent a snapshot")
            }
            Err(error) => {
                tracing::warn!(%error, "a snapshot failed");
                _ = writer.send(Err(io::Error::other(error)));
            }
        }
    });
    Body::from_stream(futures_util::stream::poll_fn(move |cx| receiver.poll_recv(cx)))
}
