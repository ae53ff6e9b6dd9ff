//! One WebSocket. It moves messages, pings and enforces timeouts; the gateway decides the rest.

mod stream;

use std::io::{ErrorKind, Write};
use std::task::Waker;
use std::time::Duration;

use futures_util::future::LocalBoxFuture;
use tokio::io::{self, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio_tungstenite::tungstenite::error::ProtocolError;
use tokio_tungstenite::tungstenite::protocol::frame::FrameHeader;
use tokio_tungstenite::tungstenite::protocol::frame::coding::{Control, Data, OpCode};
use tokio_tungstenite::tungstenite::protocol::{CloseFrame, Role, WebSocketConfig};
use tokio_tungstenite::tungstenite::{Error, Message, WebSocket};
use zonecast_protocol::close::Close;
use zonecast_protocol::transport::{Transport, TransportOffer};

use self::stream::BufferedSocket;
pub(super) use self::stream::ClientStream;
use super::connection::{ClientConnection, ClientEvent};
use super::shared::Options;
use super::timeouts::{Timeouts, stopped_reading, too_many_bytes};
use crate::Limits;

/// How often the round trip is measured. Browsers answer these pings even from a frozen tab.
const PING_INTERVAL: Duration = Duration::from_secs(5);
/// How often connections are checked. A ping waits this long for a message to share its write with.
pub(super) const WATCH_INTERVAL: Duration = Duration::from_secs(1);

pub(super) struct WebSocketClient {
    websocket: WebSocket<ClientStream>,
    ending: Option<Option<Close>>,
    next_ping: Duration,
    pinged: Option<Duration>,
    timeouts: Timeouts,
    /// When it got its TLS keys.
    keyed_at: Duration,
    send_queue: usize,
}

/// Appends a whole frame. tungstenite would copy it to a buffer that stays as large as a welcome.
fn put_frame(opcode: OpCode, payload: &[u8], out: &mut Vec<u8>) {
    let header = FrameHeader { opcode, ..FrameHeader::default() };
    header.format(payload.len() as u64, out).expect("a Vec accepts any write");
    out.extend_from_slice(payload);
}

impl WebSocketClient {
    /// A connection whose handshake is done. `read` is what arrived behind the handshake.
    pub fn new(
        mut stream: ClientStream,
        read: Vec<u8>,
        limits: &Limits,
        now: Duration,
    ) -> WebSocketClient {
        stream.socket.credit = limits.burst_bytes();
        let config = WebSocketConfig::default()
            .read_buffer_size(512)
            .write_buffer_size(0)
            .max_message_size(Some(limits.client.message_bytes))
            .max_frame_size(Some(limits.client.message_bytes));
        let mut socket = WebSocketClient {
            websocket: WebSocket::from_partially_read(stream, read, Role::Server, Some(config)),
            ending: None,
            next_ping: now,
            pinged: None,
            timeouts: Timeouts::new(now),
            keyed_at: now,
            send_queue: limits.send_queue,
        };
        socket.ping(now, &mut Vec::new());
        socket
    }

    fn ping(&mut self, now: Duration, buffer: &mut Vec<u8>) {
        self.queue(None, now, buffer);
        self.write_queued(0);
    }

    /// Queues a message, and a ping if one is due. `buffer` is working memory.
    fn queue(&mut self, message: Option<&[u8]>, now: Duration, buffer: &mut Vec<u8>) {
        if self.ending.is_some() {
            return;
        }
        buffer.clear();
        if now >= self.next_ping {
            put_frame(OpCode::Control(Control::Ping), &[], buffer);
            self.next_ping = now + PING_INTERVAL;
            self.pinged.get_or_insert(now);
        }
        message.inspect(|message| put_frame(OpCode::Data(Data::Binary), message, buffer));
        match self.websocket.get_mut().write_all(buffer) {
            Ok(()) => self.check_backlog(),
            Err(_) => self.end(None),
        }
    }

    fn check_backlog(&mut self) {
        if self.websocket.get_ref().socket.writes_behind > self.send_queue {
            self.end(Some(stopped_reading()));
        }
    }

    /// Sends what is left and the reason, and reads until the client hangs up. Unread input would reset
    /// the connection, and the reset could destroy the reason before the client has read it.
    async fn close(mut self: Box<Self>) -> Result<(), Error> {
        let close = self.ending.flatten();
        let has_reason = close.is_some();
        match close {
            Some(Close { code, reason }) => {
                self.websocket
                    .close(Some(CloseFrame { code: code.into(), reason: reason.into() }))?;
            }
            // This answers the client's own close, and reports the connection closed if there was one.
            None => _ = self.websocket.flush(),
        }
        let stream = self.websocket.get_mut();
        stream.tls.iter_mut().for_each(|tls| tls.close());
        stream.flush()?;
        let BufferedSocket { tcp, unsent, .. } = &mut stream.socket;
        tcp.write_all(unsent).await?;
        if has_reason {
            tcp.shutdown().await?;
            io::copy(tcp, &mut io::sink()).await?;
        }
        Ok(())
    }
}

impl ClientConnection for WebSocketClient {
    fn transport(&self) -> Transport {
        Transport::WebSocket
    }

    fn ending(&self) -> Option<&Option<Close>> {
        self.ending.as_ref()
    }

    fn has_room(&self) -> bool {
        self.websocket.get_ref().socket.writes_behind == 0
    }

    fn end(&mut self, close: Option<Close>) {
        self.ending.get_or_insert(close);
        self.websocket.get_ref().socket.waker.wake_by_ref();
    }

    fn send(&mut self, message: &[u8], now: Duration, buffer: &mut Vec<u8>) {
        self.queue(Some(message), now, buffer);
    }

    fn queued(&self) -> Option<(&TcpStream, &[u8])> {
        let BufferedSocket { tcp, unsent, .. } = &self.websocket.get_ref().socket;
        (self.has_room() && !unsent.is_empty()).then_some((tcp, unsent))
    }

    fn write_queued(&mut self, already_written: usize) {
        let socket = &mut self.websocket.get_mut().socket;
        socket.unsent.drain(..already_written);
        if socket.flush().is_err() {
            self.end(None);
        }
    }

    fn watch(&mut self, now: Duration, _: Duration, options: &Options, buffer: &mut Vec<u8>) {
        if let Some(tls) = self.websocket.get_mut().tls.as_mut()
            && options.key_rotation.is_some_and(|rotation| now >= self.keyed_at + rotation)
        {
            // The request goes out with the next message. If it fails, so will that.
            options.metrics.key_rotations.inc_by(tls.rotate_keys().into());
            self.keyed_at = now;
        }
        let credit = &mut self.websocket.get_mut().socket.credit;
        let limits = &options.limits;
        *credit = (*credit + limits.client.bytes_per_second).min(limits.burst_bytes());
        if let Err(close) = self.timeouts.check(now, self.has_room(), limits) {
            self.end(Some(close));
        } else if now >= self.next_ping + WATCH_INTERVAL {
            self.ping(now, buffer);
        }
    }

    fn wake(&mut self, waker: &Waker) {
        let stream = self.websocket.get_mut();
        stream.socket.waker.clone_from(waker);
        if stream.flush().is_err() {
            self.end(None);
        }
    }

    fn receive(&mut self, now: Duration) -> Option<ClientEvent> {
        self.check_backlog();
        if self.ending.is_some() {
            return None;
        }
        let close = match self.websocket.read() {
            Ok(Message::Text(_)) => {
                Some(Close::new(Close::MALFORMED, "messages are binary MessagePack, not text"))
            }
            Ok(Message::Close(_)) => None,
            Ok(message) => {
                self.timeouts.received_at = now;
                return Some(match message {
                    Message::Binary(bytes)
                        if self.timeouts.awaiting_hello_since.is_some()
                            && TransportOffer::is_request(&bytes) =>
                    {
                        ClientEvent::OfferRequest
                    }
                    Message::Binary(bytes) => {
                        self.timeouts.awaiting_hello_since = None;
                        ClientEvent::Message(bytes)
                    }
                    Message::Pong(_) => (self.pinged.take())
                        .map_or(ClientEvent::ControlFrame, |at| {
                            ClientEvent::Pong(now.saturating_sub(at))
                        }),
                    _ => ClientEvent::ControlFrame,
                });
            }
            Err(Error::Io(error)) if error.kind() == ErrorKind::WouldBlock => return None,
            Err(error) => close_for(error, self.websocket.get_config()),
        };
        self.end(close);
        None
    }

    fn finish(self: Box<Self>, _: &Options) -> LocalBoxFuture<'_, ()> {
        Box::pin(async { _ = self.close().await })
    }
}

fn close_for(error: Error, config: &WebSocketConfig) -> Option<Close> {
    match error {
        Error::Capacity(_) => Some(Close::too_large(config.max_message_size?)),
        Error::Io(error) if error.kind() == ErrorKind::QuotaExceeded => Some(too_many_bytes()),
        Error::Protocol(ProtocolError::ResetWithoutClosingHandshake) => None,
        Error::Protocol(_) | Error::Utf8(_) => Some(Close::new(Close::MALFORMED, error)),
        _ => None,
    }
}
