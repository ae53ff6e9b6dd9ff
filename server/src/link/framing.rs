//! Reads and writes a link's messages, each after its length.

use std::io::ErrorKind::UnexpectedEof;
use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use bytes::Bytes;
use futures_util::{SinkExt, StreamExt};
use prometheus_client::metrics::counter::Counter;
use serde::Serialize;
use serde::de::DeserializeOwned;
use tokio::io::{AsyncRead, AsyncWrite, ReadHalf, WriteHalf};
use tokio::time::timeout;
use tokio_util::codec::{FramedRead, FramedWrite, LengthDelimitedCodec};
use zonecast_protocol::pack;

/// Either end gives the other up after this long without reading or writing.
pub(super) const TIMEOUT: Duration = Duration::from_secs(15);
/// The largest message from a peer that has not proved the secret.
const MAX_HANDSHAKE_BYTES: usize = 1024;
/// The largest afterwards. The world info holds the game's whole page.
const MAX_MESSAGE_BYTES: usize = 512 << 20;

/// TCP, or TLS over it.
pub(super) trait LinkStream: AsyncRead + AsyncWrite + Send + Unpin {}

impl<T: AsyncRead + AsyncWrite + Send + Unpin> LinkStream for T {}

pub(crate) struct Reader(FramedRead<ReadHalf<Box<dyn LinkStream>>, LengthDelimitedCodec>);

/// With the count of what it has written.
pub(crate) struct Writer(
    FramedWrite<WriteHalf<Box<dyn LinkStream>>, LengthDelimitedCodec>,
    Counter,
);

pub(super) fn split(stream: impl LinkStream + 'static) -> (Reader, Writer) {
    let codec = |most| LengthDelimitedCodec::builder().max_frame_length(most).new_codec();
    let (read, write) = tokio::io::split(Box::new(stream) as Box<dyn LinkStream>);
    (
        Reader(FramedRead::new(read, codec(MAX_HANDSHAKE_BYTES))),
        Writer(FramedWrite::new(write, codec(MAX_MESSAGE_BYTES)), Counter::default()),
    )
}

/// Undoes [`split`], when neither end has anything more to say.
pub(super) fn rejoin(reader: Reader, writer: Writer) -> Box<dyn LinkStream> {
    reader.0.into_inner().unsplit(writer.0.into_inner())
}

impl Reader {
    pub async fn next<T: DeserializeOwned>(&mut self) -> Result<T> {
        let frame = timeout(TIMEOUT, self.0.next())
            .await
            .map_err(|_| anyhow!("it was silent for {TIMEOUT:?}"))?;
        // A process that ends says no goodbye in TLS, and need not: each message has its length.
        let frame = frame.filter(|it| !it.as_ref().is_err_and(|it| it.kind() == UnexpectedEof));
        let frame = frame.context("it closed the link")??;
        Ok(pack::decode(&frame)?)
    }

    /// For a link on which the other end sends nothing.
    pub async fn wait_for_close(&mut self) {
        self.0.next().await;
    }

    /// For once the other end has proved the secret.
    pub(super) fn allow_large_messages(&mut self) {
        self.0.decoder_mut().set_max_frame_length(MAX_MESSAGE_BYTES);
    }
}

impl Writer {
    pub fn counted_by(self, bytes: &Counter) -> Writer {
        Writer(self.0, bytes.clone())
    }

    /// Buffers a message, and writes the buffer out if `flush` or if it is large.
    pub async fn write(&mut self, message: &impl Serialize, flush: bool) -> Result<()> {
        let bytes = Bytes::from(pack::encode_compact(message));
        self.1.inc_by(bytes.len() as u64 + 4);
        let write =
            async { if flush { self.0.send(bytes).await } else { self.0.feed(bytes).await } };
        Ok(timeout(TIMEOUT, write)
            .await
            .map_err(|_| anyhow!("it read nothing for {TIMEOUT:?}"))??)
    }
}
