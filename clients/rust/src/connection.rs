//! One connection, on whichever transport. Each begins as a WebSocket, which is asked the way to the
//! others, and is still there to play on if they cannot be reached.

use std::io;
use std::net::SocketAddr;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use futures_util::{SinkExt, StreamExt};
use tokio::net::{TcpStream, lookup_host};
use tokio::time::{Instant, timeout};
use tokio_tungstenite::tungstenite::http::Uri;
use tokio_tungstenite::tungstenite::protocol::WebSocketConfig;
use tokio_tungstenite::tungstenite::{self, Bytes, Message};
use tokio_tungstenite::{MaybeTlsStream, WebSocketStream};
use zonecast_protocol::close::Close;
use zonecast_protocol::transport::{Offer, Transport, UdpEndpoint};
use zonecast_transport::channel::{CLIENT_FOLLOW_UP, Channel};
use zonecast_transport::{DisconnectReason, UdpConnection, udp, webtransport};

/// The default buffer is 128 KiB, and is zeroed before each read.
const READ_BUFFER_BYTES: usize = 4096;
/// As large as a WebSocket's may be.
const MAX_MESSAGE_BYTES: usize = 64 << 20;
/// UDP is given this long, and a few round trips, before the WebSocket is used.
const PATIENCE: Duration = Duration::from_millis(700);
const ROUND_TRIPS: u32 = 4;
/// The server waits only so long for a hello.
const MOST_PATIENCE: Duration = Duration::from_secs(4);

type Socket = WebSocketStream<MaybeTlsStream<TcpStream>>;

pub(crate) enum Connection {
    Socket(Box<Socket>),
    /// With how many packets it had had when it was last asked.
    UdpConnection(Box<UdpConnection>, u64),
}

/// Why there is no connection.
pub(crate) enum Loss {
    /// No WebSocket was opened.
    Unreached(tungstenite::Error),
    /// With the reason, if one was given.
    Ended(Option<Close>, String),
}

fn lost(cause: impl ToString) -> Loss {
    Loss::Ended(None, cause.to_string())
}

fn closed(close: Close) -> Loss {
    Loss::Ended(Some(close), "it was closed".into())
}

/// A message, or `None` for some other sign of life.
fn poll_socket(socket: &mut Socket, cx: &mut Context<'_>) -> Poll<Result<Option<Bytes>, Loss>> {
    Poll::Ready(match ready!(socket.poll_next_unpin(cx)) {
        Some(Ok(Message::Binary(bytes))) => Ok(Some(bytes)),
        Some(Ok(Message::Close(frame))) => {
            // The answering close frame is a courtesy, and not worth waiting for.
            let _ = socket.poll_flush_unpin(cx);
            let close = frame.map(|frame| Close::new(frame.code.into(), frame.reason));
            Err(Loss::Ended(close, "the server closed it".into()))
        }
        Some(Ok(_)) => Ok(None),
        Some(Err(error)) => Err(lost(error)),
        None => Err(lost("the stream ended")),
    })
}

async fn inquire(socket: &mut Socket) -> Result<Offer, Loss> {
    // If this fails, the close frame that says why may still be there to read.
    _ = socket.send(Message::binary(Offer::request())).await;
    loop {
        let message = std::future::poll_fn(|cx| poll_socket(socket, cx)).await?;
        if let Some(offer) = message.and_then(|it| Offer::decode(&it)) {
            return Ok(offer);
        }
    }
}

/// `reached` is where the WebSocket is: a name may stand for several machines.
async fn enter(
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
    let channel = Channel::new(MAX_MESSAGE_BYTES, CLIENT_FOLLOW_UP);
    match transport {
        Transport::Kcp => udp::dial(server, at.key, channel).await,
        _ => webtransport::dial(server, at.key, channel).await,
    }
}

impl Connection {
    /// Unless it `insists` on the transport, it makes do with the WebSocket.
    pub async fn dial(uri: Uri, transport: Transport, insists: bool) -> Result<Connection, Loss> {
        let (config, no_delay) = (WebSocketConfig::default(), true);
        let config = Some(config.read_buffer_size(READ_BUFFER_BYTES));
        let dial = tokio_tungstenite::connect_async_with_config(uri, config, no_delay);
        let mut socket = Box::new(dial.await.map_err(Loss::Unreached)?.0);
        if transport == Transport::WebSocket {
            return Ok(Connection::Socket(socket));
        }
        let (asked, offer) = (Instant::now(), inquire(&mut socket).await?);
        let Some(entrance) = offer.take(transport) else {
            let reason = format!("this server does not offer {transport} at this address");
            let refusal = closed(Close::new(Close::NOT_ALLOWED, reason));
            return if insists { Err(refusal) } else { Ok(Connection::Socket(socket)) };
        };
        let patience = (PATIENCE + ROUND_TRIPS * asked.elapsed()).min(MOST_PATIENCE);
        let reached = socket.get_ref().get_ref().peer_addr().map_err(lost)?;
        let entering = Box::pin(enter(transport, entrance, reached));
        let entered = timeout(if insists { MOST_PATIENCE } else { patience }, entering).await;
        match entered.unwrap_or_else(|late| Err(late.into())) {
            Ok(line) => Ok(Connection::UdpConnection(line.into(), 0)),
            Err(error) if insists => {
                Err(lost(format!("cannot reach it over {transport}: {error}")))
            }
            Err(error) => {
                tracing::debug!(%transport, %error, "falling back to WebSocket");
                Ok(Connection::Socket(socket))
            }
        }
    }

    pub fn transport(&self) -> Transport {
        match self {
            Connection::Socket(_) => Transport::WebSocket,
            Connection::UdpConnection(line, _) => line.transport(),
        }
    }

    /// A message, or `None` for some other sign of life.
    pub fn poll_receive(&mut self, cx: &mut Context<'_>) -> Poll<Result<Option<Bytes>, Loss>> {
        let (line, packets) = match self {
            Connection::Socket(socket) => return poll_socket(socket, cx),
            Connection::UdpConnection(line, packets) => (line, packets),
        };
        Poll::Ready(match line.poll_receive(cx) {
            Poll::Ready(Ok(message)) => Ok(Some(message)),
            Poll::Ready(Err(DisconnectReason::Closed(close) | DisconnectReason::Broken(close))) => {
                Err(closed(close))
            }
            Poll::Ready(Err(DisconnectReason::Lost(cause))) => Err(lost(cause)),
            Poll::Pending
                if std::mem::replace(packets, line.traffic().received_packets) < *packets =>
            {
                Ok(None)
            }
            Poll::Pending => return Poll::Pending,
        })
    }

    /// Sends as many of the messages as it takes, in one write. A failure is left for reading to
    /// find: the server's close may still be unread, and that says whether to come back.
    pub fn write(&mut self, mut next: impl FnMut() -> Option<Vec<u8>>, cx: &mut Context<'_>) {
        match self {
            Connection::Socket(socket) => {
                while let Poll::Ready(Ok(())) = socket.poll_ready_unpin(cx)
                    && let Some(message) = next()
                    && socket.start_send_unpin(Message::binary(message)).is_ok()
                {}
                let _ = socket.poll_flush_unpin(cx);
            }
            Connection::UdpConnection(line, _) if line.has_room() => {
                std::iter::from_fn(next).for_each(|message| line.queue(message.into()));
                line.flush();
            }
            Connection::UdpConnection(..) => {}
        }
    }

    /// Sends `unsent`, and waits for the server to agree to the close.
    pub async fn close(self, unsent: Vec<Vec<u8>>) {
        match self {
            Connection::Socket(mut socket) => {
                let messages = unsent.into_iter().map(Message::binary);
                for message in messages.chain([Message::Close(None)]) {
                    if socket.send(message).await.is_err() {
                        return;
                    }
                }
                while let Some(Ok(_)) = socket.next().await {}
            }
            Connection::UdpConnection(mut line, _) => {
                unsent.into_iter().for_each(|message| line.queue(message.into()));
                line.close(Close::new(Close::DONE, "")).await;
            }
        }
    }
}
