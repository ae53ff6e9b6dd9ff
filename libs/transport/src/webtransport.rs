//! The native client's end of WebTransport: a session's datagrams, and one two-way stream that it opens.
//! Also what both ends agree on.

use std::io;
use std::mem::MaybeUninit;
use std::net::SocketAddr;
use std::panic::AssertUnwindSafe;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use bytes::{Buf, Bytes, BytesMut};
use futures_util::FutureExt;
use futures_util::stream::{Stream, unfold};
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use wtransport::quinn::congestion::CubicConfig;
use wtransport::quinn::{ConnectionStats, TransportConfig};
use wtransport::tls::Sha256Digest;
use wtransport::{ClientConfig, Connection, Endpoint, RecvStream, SendStream, VarInt};
use zonecast_protocol::transport::Transport;

use crate::UdpConnection;
use crate::carrier::{Carrier, ReceiveResult, Received, Traffic, any_address};
use crate::channel::ReliableChannel;

/// HTTP/3's code for closing a connection in good order.
pub const NO_ERROR: u32 = 0x100;
/// How much of the stream may be unacknowledged, or unread.
const WINDOW_BYTES: u32 = 64 * 1024;
/// A welcome holds the map, and would take a second round trip within the usual 12 KB.
const FIRST_FLIGHT_BYTES: u64 = 32 * 1024;

/// QUIC's settings for either end. They bound what a connection can make the other keep.
pub fn quic_settings() -> TransportConfig {
    let (mut settings, mut congestion) = (TransportConfig::default(), CubicConfig::default());
    congestion.initial_window(FIRST_FLIGHT_BYTES);
    settings
        .congestion_controller_factory(Arc::new(congestion))
        // The session's own and ours; HTTP/3's three, and one that a browser may add to test us.
        .max_concurrent_bidi_streams(2u8.into())
        .max_concurrent_uni_streams(4u8.into())
        .stream_receive_window(WINDOW_BYTES.into())
        .receive_window((2 * WINDOW_BYTES).into())
        .send_window(WINDOW_BYTES.into())
        .datagram_receive_buffer_size(Some(WINDOW_BYTES as usize))
        // Past this the oldest are dropped, which is better than sending them late.
        .datagram_send_buffer_size(8 * 1024)
        .initial_rtt(Duration::from_millis(100))
        // A browser answers these even from a frozen tab.
        .keep_alive_interval(Some(Duration::from_secs(5)))
        .mtu_discovery_config(None);
    settings
}

/// About how many authentic packets have come. QUIC counts packets before it checks them, and frames after.
pub fn authentic_packets(stats: &ConnectionStats) -> u64 {
    let frames = &stats.frame_rx;
    frames.acks + frames.ping + frames.datagram + frames.stream
}

/// Opens a connection to the server whose certificate has this SHA-256.
pub async fn dial(
    server: SocketAddr,
    hash: [u8; 32],
    channel: ReliableChannel,
) -> io::Result<UdpConnection> {
    let config = ClientConfig::builder().with_bind_address(any_address(server));
    let mut config = config.with_server_certificate_hashes([Sha256Digest::new(hash)]).build();
    config.quic_config_mut().transport_config(quic_settings().into());
    let endpoint = Endpoint::client(config)?;
    let session = endpoint.connect(format!("https://{server}/")).await.map_err(io::Error::other)?;
    let opening = session.open_bi().await.map_err(io::Error::other)?;
    let (writer, reader) = opening.await.map_err(io::Error::other)?;
    let datagrams = Box::pin(unfold(session.clone(), async |session| {
        // This panics if the session's own task has, which should cost only this connection.
        let datagram = AssertUnwindSafe(session.receive_datagram()).catch_unwind().await;
        Some((datagram.ok()?.ok()?.payload(), session))
    }));
    let (backlog, received_bytes) = Default::default();
    let carrier = SessionCarrier { session, datagrams, writer, reader, backlog, received_bytes };
    Ok(UdpConnection::new(channel, carrier))
}

struct SessionCarrier {
    session: Connection,
    datagrams: Pin<Box<dyn Stream<Item = Bytes> + Send + Sync>>,
    writer: SendStream,
    reader: RecvStream,
    /// What the stream has yet to take.
    backlog: BytesMut,
    received_bytes: u64,
}

impl Carrier for SessionCarrier {
    fn transport(&self) -> Transport {
        Transport::WebTransport
    }

    fn poll_receive(&mut self, _: Duration, cx: &mut Context<'_>) -> Poll<ReceiveResult> {
        let mut buffer = [MaybeUninit::uninit(); 4096];
        let mut read = ReadBuf::uninit(&mut buffer);
        let received = match Pin::new(&mut self.reader).poll_read(cx, &mut read) {
            Poll::Ready(Ok(())) if read.filled().is_empty() => Err("the stream ended".into()),
            Poll::Ready(Ok(())) => Ok(Received::Stream(read.filled().into())),
            Poll::Ready(Err(error)) => Err(error.to_string()),
            Poll::Pending => match ready!(self.datagrams.as_mut().poll_next(cx)) {
                Some(datagram) => Ok(Received::Datagram(datagram)),
                None => {
                    self.datagrams = Box::pin(futures_util::stream::empty());
                    Err("the session ended".into())
                }
            },
        };
        self.received_bytes += match &received {
            Ok(Received::Datagram(bytes)) => bytes.len() as u64,
            _ => read.filled().len() as u64,
        };
        Poll::Ready(received)
    }

    fn send_datagram(&mut self, datagram: Vec<u8>) {
        // If datagrams cannot go, the channel turns to the stream.
        _ = self.session.send_datagram(datagram);
    }

    fn send_stream(&mut self, bytes: Vec<u8>) {
        self.backlog.extend_from_slice(&bytes);
    }

    fn flush(&mut self, _: Duration, cx: &mut Context<'_>) -> Option<Duration> {
        // A failure comes up again in reading.
        while !self.backlog.is_empty()
            && let Poll::Ready(Ok(count)) = Pin::new(&mut self.writer).poll_write(cx, &self.backlog)
        {
            self.backlog.advance(count);
        }
        if self.backlog.is_empty() {
            self.backlog = BytesMut::new();
        }
        None
    }

    fn has_room(&self) -> bool {
        self.backlog.is_empty()
    }

    /// The server closes the session once it has read the close.
    fn is_delivered(&self) -> bool {
        false
    }

    fn traffic(&self) -> Traffic {
        let stats = self.session.quic_connection().stats();
        Traffic {
            received_packets: authentic_packets(&stats),
            received_bytes: self.received_bytes,
            sent_bytes: stats.udp_tx.bytes,
            lost_packets: stats.path.lost_packets,
            key_rotations: 0,
        }
    }
}

impl Drop for SessionCarrier {
    fn drop(&mut self) {
        self.session.close(VarInt::from_u32(NO_ERROR), b"");
    }
}
