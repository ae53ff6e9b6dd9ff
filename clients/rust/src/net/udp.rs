//! Connections over WebTransport and KCP. The server says over a WebSocket where those are.

#![cfg_attr(not(feature = "udp"), allow(unused_variables))]

use std::io;
use std::net::SocketAddr;
use std::task::{Context, Poll};
use std::time::Duration;

use futures_util::SinkExt;
use tokio::net::lookup_host;
use tokio::time::{Instant, timeout};
use tokio_tungstenite::tungstenite::Message;
use zonecast_protocol::close::Close;
use zonecast_protocol::transport::{Transport, TransportOffer, UdpEndpoint};
use zonecast_transport::channel::{CLIENT_FOLLOW_UP, ReliableChannel};
use zonecast_transport::{DisconnectReason, UdpConnection};

use super::websocket::{self, ConnectionError, ReadResult, Socket};

/// As large as a WebSocket's may be.
const MAX_MESSAGE_BYTES: usize = 64 << 20;

/// UDP is given this long, and a few round trips, before the WebSocket is used.
const TIMEOUT: Duration = Duration::from_millis(700);
const ROUND_TRIPS: u32 = 4;

/// The server waits only so long for a hello.
const MAX_TIMEOUT: Duration = Duration::from_secs(4);

pub(super) struct Udp {
    pub connection: UdpConnection,
    /// How many had arrived when it was last polled.
    packets: u64,
}

impl Udp {
    /// `None` means that the WebSocket is to be used, which is an error if the transport `is_required`.
    pub async fn connect(
        socket: &mut Socket,
        transport: Transport,
        is_required: bool,
    ) -> Result<Option<Udp>, ConnectionError> {
        let asked_at = Instant::now();
        let Some(endpoint) = request_offer(socket).await?.take(transport) else {
            let reason = format!("this server does not offer {transport} at this address");
            let refusal = ConnectionError::Closed(Close::new(Close::NOT_ALLOWED, reason));
            return if is_required { Err(refusal) } else { Ok(None) };
        };
        let wait = (TIMEOUT + ROUND_TRIPS * asked_at.elapsed()).min(MAX_TIMEOUT);
        let reached = socket.get_ref().get_ref().peer_addr();
        let reached = reached.map_err(|error| ConnectionError::Lost(error.to_string()))?;
        let dial = Box::pin(dial(transport, endpoint, reached));
        let dialled = timeout(if is_required { MAX_TIMEOUT } else { wait }, dial).await;
        match dialled.unwrap_or_else(|late| Err(late.into())) {
            Ok(connection) => Ok(Some(Udp { connection, packets: 0 })),
            Err(error) if is_required => {
                Err(ConnectionError::Lost(format!("cannot reach it over {transport}: {error}")))
            }
            Err(error) => {
                tracing::debug!(%transport, %error, "falling back to WebSocket");
                Ok(None)
            }
        }
    }

    pub fn poll_receive(&mut self, cx: &mut Context<'_>) -> Poll<ReadResult> {
        let Poll::Ready(message) = self.connection.poll_receive(cx) else {
            let packets = self.connection.traffic().received_packets;
            let is_alive = std::mem::replace(&mut self.packets, packets) < packets;
            return if is_alive { Poll::Ready(Ok(None)) } else { Poll::Pending };
        };
        Poll::Ready(message.map(Some).map_err(|reason| match reason {
            DisconnectReason::Closed(it) | DisconnectReason::Broken(it) => {
                ConnectionError::Closed(it)
            }
            DisconnectReason::Lost(cause) => ConnectionError::Lost(cause),
        }))
    }
}

async fn request_offer(socket: &mut Socket) -> Result<TransportOffer, ConnectionError> {
    // If this fails, the close frame that says why may still be there to read.
    _ = socket.send(Message::binary(TransportOffer::request())).await;
    loop {
        let message = std::future::poll_fn(|cx| websocket::poll_receive(socket, cx)).await?;
        if let Some(offer) = message.and_then(|it| TransportOffer::decode(&it)) {
            return Ok(offer);
        }
    }
}

/// `reached` is where the WebSocket is: a name may stand for several machines.
async fn dial(
    transport: Transport,
    at: UdpEndpoint,
    reached: SocketAddr,
) -> io::Result<UdpConnection> {
    let port = at.port.unwrap_or(reached.port());
    let server = match &at.host {
        None => (reached.ip(), port).into(),
        Some(host) => {
            let addresses = lookup_host(format!("{host}:{port}")).await?;
            let nearest = addresses.min_by_key(|it| it.is_ipv4() != reached.is_ipv4());
            nearest.ok_or(io::ErrorKind::NotFound)?
        }
    };
    let channel = ReliableChannel::new(MAX_MESSAGE_BYTES, CLIENT_FOLLOW_UP);
    match transport {
        #[cfg(feature = "udp")]
        Transport::Kcp => zonecast_transport::udp::dial(server, at.key, channel).await,
        #[cfg(feature = "udp")]
        Transport::WebTransport => {
            zonecast_transport::webtransport::dial(server, at.key, channel).await
        }
        _ => Err(io::ErrorKind::Unsupported.into()),
    }
}
