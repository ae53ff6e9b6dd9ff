//! Streams a snapshot to the operator, at the pace at which it is read.

use std::io::{self, BufWriter, Write};
use std::time::Duration;

use bytes::Bytes;
use http_body_util::{BodyExt, StreamBody};
use hyper::Response;
use hyper::body::Frame;
use tokio::runtime::Handle;
use tokio::sync::mpsc;
use zonecast_persistence::snapshot;

use crate::host::Host;
use zonecast_http::Reply;

/// A download that stalls for this long is dropped, because the store keeps old values for it.
const STALL: Duration = Duration::from_secs(30);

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

pub(super) fn snapshot(host: &Host) -> Reply {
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
