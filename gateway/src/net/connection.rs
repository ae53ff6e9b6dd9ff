//! One WebSocket's task. It moves bytes and watches for silence; the gateway decides the rest.

use std::time::Duration;

use futures_util::{SinkExt, StreamExt};
use tokio::io::{self, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::time::{self, Instant, MissedTickBehavior};
use tokio_tungstenite::WebSocketStream;
use tokio_tungstenite::tungstenite::error::ProtocolError;
use tokio_tungstenite::tungstenite::protocol::{CloseFrame, Role, WebSocketConfig};
use tokio_tungstenite::tungstenite::{Error, Message};
use zonecast_protocol::close::Close;
use zonecast_protocol::upstream::MAX_MESSAGE_BYTES;

use super::actor::{FromClient, GatewayHandle};
use super::registry::Inlet;
use crate::ConnectionId;

/// How often the round trip is measured. Browsers answer these pings even from a frozen tab.
const HEARTBEAT: Duration = Duration::from_secs(5);
const HELLO_WITHIN: Duration = Duration::from_secs(10);
const MAX_SILENCE: Duration = Duration::from_secs(30);
/// How long to keep reading after closing. Unread input would reset the connection, and the reset
/// could destroy the reason before the client has read it.
const LINGER: Duration = Duration::from_secs(2);

type Socket = WebSocketStream<TcpStream>;

/// Serves a connection whose handshake is done. `read` is what arrived behind the handshake.
pub(super) async fn serve(stream: TcpStream, read: Vec<u8>, gateway: GatewayHandle) {
    let _running = gateway.tasks.subscribe();
    let config = WebSocketConfig::default()
        .read_buffer_size(1024)
        .write_buffer_size(0)
        .max_message_size(Some(MAX_MESSAGE_BYTES))
        .max_frame_size(Some(MAX_MESSAGE_BYTES));
    let mut socket = Socket::from_partially_read(stream, read, Role::Server, Some(config)).await;
    let (id, inlet) = gateway.registry.open();
    gateway.actor.do_send(FromClient::Opened(id));
    let close = relay(&mut socket, id, inlet, &gateway).await;
    gateway.registry.remove(id);
    gateway.actor.do_send(FromClient::Closed(id));
    if let Some(Close { code, reason }) = &close {
        tracing::debug!(connection = id.0, code, ?reason, "closing a connection");
    }
    _ = time::timeout(LINGER, finish(socket, close)).await;
}

/// Runs until the connection should end, and returns what to tell the client, if anything.
async fn relay(
    socket: &mut Socket,
    id: ConnectionId,
    mut inlet: Inlet,
    gateway: &GatewayHandle,
) -> Option<Close> {
    let (opened, mut greeted) = (Instant::now(), false);
    let (mut heard, mut pinged) = (opened, None::<Instant>);
    let mut heartbeat = time::interval(HEARTBEAT);
    heartbeat.set_missed_tick_behavior(MissedTickBehavior::Delay);
    loop {
        let outgoing = tokio::select! {
            message = inlet.messages.recv() => match message {
                Some(message) => Message::binary(message),
                None => return inlet.close.await.ok(),
            },
            incoming = socket.next() => {
                heard = Instant::now();
                let news = match incoming? {
                    Ok(Message::Binary(bytes)) => FromClient::Message(id, bytes),
                    Ok(Message::Pong(_)) => match pinged.take() {
                        Some(pinged) => FromClient::Measured(id, heard - pinged),
                        None => FromClient::Noise(id),
                    },
                    Ok(Message::Text(_)) => return Some(Close::new(Close::MALFORMED, "messages are binary MessagePack, not text")),
                    Ok(Message::Close(_)) => return None,
                    // Its pong waits in the socket's buffer, which flushing keeps from growing.
                    Ok(_) => match time::timeout(MAX_SILENCE, socket.flush()).await {
                        Ok(Ok(())) => FromClient::Noise(id),
                        _ => return None,
                    },
                    Err(error) => return explain(error),
                };
                greeted |= matches!(news, FromClient::Message(..));
                // Waiting for the gateway leaves a flood in the sender's socket, not in our memory.
                gateway.actor.send(news).await.ok()?;
                continue;
            }
            _ = heartbeat.tick() => {
                if !greeted && opened.elapsed() >= HELLO_WITHIN {
                    return Some(Close::new(Close::SILENT, format!("no hello within {HELLO_WITHIN:?}")));
                }
                if heard.elapsed() >= MAX_SILENCE {
                    return Some(Close::new(Close::SILENT, format!("no sign of life for {MAX_SILENCE:?}")));
                }
                pinged.get_or_insert_with(Instant::now);
                Message::Ping(Default::default())
            }
        };
        time::timeout(MAX_SILENCE, socket.send(outgoing)).await.ok()?.ok()?;
    }
}

fn explain(error: Error) -> Option<Close> {
    match error {
        Error::Capacity(_) => Some(Close::new(
            Close::TOO_LARGE,
            format!("a message may have at most {MAX_MESSAGE_BYTES} bytes"),
        )),
        Error::Protocol(ProtocolError::ResetWithoutClosingHandshake) => None,
        Error::Protocol(_) | Error::Utf8(_) => Some(Close::new(Close::MALFORMED, error)),
        _ => None,
    }
}

async fn finish(mut socket: Socket, close: Option<Close>) -> Result<(), Error> {
    let Some(Close { code, reason }) = close else { return socket.flush().await };
    socket.close(Some(CloseFrame { code: code.into(), reason: reason.into() })).await?;
    socket.get_mut().shutdown().await?;
    io::copy(socket.get_mut(), &mut io::sink()).await?;
    Ok(())
}
