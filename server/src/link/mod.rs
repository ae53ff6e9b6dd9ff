//! The link between a world and a gateway in different processes: MessagePack over TCP, each message
//! after its length. The handshake proves a shared secret both ways, and the link is then encrypted.

mod dialling;
mod encryption;
mod gateway_end;
mod handshake;
mod in_process;
mod peers;
mod queue;
mod router_end;
mod secret;
mod world_end;

use std::io::ErrorKind::UnexpectedEof;
use std::net::SocketAddr;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use bytes::Bytes;
use futures_util::{SinkExt, StreamExt};
pub use gateway_end::follow_world;
pub(crate) use gateway_end::keep_attached;
pub(crate) use in_process::attach_in_process;
pub(crate) use peers::refer;
use prometheus_client::metrics::counter::Counter;
pub(crate) use router_end::keep_linked;
pub(crate) use secret::secret_or_local;
use serde::Serialize;
use serde::de::DeserializeOwned;
use tokio::io::{AsyncRead, AsyncWrite, ReadHalf, WriteHalf};
use tokio::time::timeout;
use tokio_util::codec::{FramedRead, FramedWrite, LengthDelimitedCodec};
pub(crate) use world_end::accept;
use zonecast_protocol::pack;

/// Either end gives the other up after this long without reading or writing.
const PATIENCE: Duration = Duration::from_secs(15);
/// A caller with nothing else to write says this often that it is still there.
const HEARTBEAT: Duration = Duration::from_secs(2);
/// The largest message from a peer that has not proved the secret.
const MAX_HANDSHAKE_BYTES: usize = 1024;
/// The largest afterwards. The world info holds the game's whole page.
const MAX_MESSAGE_BYTES: usize = 512 << 20;

/// Refuses a link that leaves this machine without the setting `link.secret`.
pub(crate) fn check_exposure(address: SocketAddr, secret: Option<&str>) -> Result<()> {
    ensure!(
        secret.is_some() || address.ip().to_canonical().is_loopback(),
        "{address} is not a loopback address, so the link needs a secret: give the world and its \
         gateways the same `link.secret`, for instance in ZONECAST_LINK_SECRET"
    );
    Ok(())
}

/// TCP, or TLS over it.
trait Stream: AsyncRead + AsyncWrite + Send + Unpin {}

impl<T: AsyncRead + AsyncWrite + Send + Unpin> Stream for T {}

struct Reader(FramedRead<ReadHalf<Box<dyn Stream>>, LengthDelimitedCodec>);

/// With the count of what it has written.
struct Writer(FramedWrite<WriteHalf<Box<dyn Stream>>, LengthDelimitedCodec>, Counter);

fn split(stream: impl Stream + 'static) -> (Reader, Writer) {
    let codec = |most| LengthDelimitedCodec::builder().max_frame_length(most).new_codec();
    let (read, write) = tokio::io::split(Box::new(stream) as Box<dyn Stream>);
    (
        Reader(FramedRead::new(read, codec(MAX_HANDSHAKE_BYTES))),
        Writer(FramedWrite::new(write, codec(MAX_MESSAGE_BYTES)), Counter::default()),
    )
}

/// Undoes [`split`], when neither end has anything more to say.
fn rejoin(reader: Reader, writer: Writer) -> Box<dyn Stream> {
    reader.0.into_inner().unsplit(writer.0.into_inner())
}

impl Reader {
    async fn next<T: DeserializeOwned>(&mut self) -> Result<T> {
        let frame = timeout(PATIENCE, self.0.next())
            .await
            .map_err(|_| anyhow!("it was silent for {PATIENCE:?}"))?;
        // A process that ends says no goodbye in TLS, and need not: each message has its length.
        let frame = frame.filter(|it| !it.as_ref().is_err_and(|it| it.kind() == UnexpectedEof));
        let frame = frame.context("it closed the link")??;
        Ok(pack::decode(&frame)?)
    }

    fn trust(&mut self) {
        self.0.decoder_mut().set_max_frame_length(MAX_MESSAGE_BYTES);
    }
}

impl Writer {
    fn counted_by(self, bytes: &Counter) -> Writer {
        Writer(self.0, bytes.clone())
    }

    /// Buffers a message, and writes the buffer out if `flush` or if it is large.
    async fn write(&mut self, message: &impl Serialize, flush: bool) -> Result<()> {
        let bytes = Bytes::from(pack::encode_compact(message));
        self.1.inc_by(bytes.len() as u64 + 4);
        let write =
            async { if flush { self.0.send(bytes).await } else { self.0.feed(bytes).await } };
        Ok(timeout(PATIENCE, write)
            .await
            .map_err(|_| anyhow!("it read nothing for {PATIENCE:?}"))??)
    }
}
