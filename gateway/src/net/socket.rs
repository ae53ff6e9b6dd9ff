//! One WebSocket. It moves messages and watches for silence; the gateway decides the rest.

use std::io::{ErrorKind, Write};
use std::task::Waker;
use std::time::Duration;

use tokio::io::{self, AsyncWriteExt};
use tokio_tungstenite::tungstenite::error::ProtocolError;
use tokio_tungstenite::tungstenite::protocol::frame::FrameHeader;
use tokio_tungstenite::tungstenite::protocol::frame::coding::{Control, Data, OpCode};
use tokio_tungstenite::tungstenite::protocol::{CloseFrame, Role, WebSocketConfig};
use tokio_tungstenite::tungstenite::{Error, Message, WebSocket};
use zonecast_protocol::close::Close;
use zonecast_protocol::transport::Offer;

use super::Options;
use super::connection::Incoming;
use super::pipe::{Pipe, Wire};
use super::vigil::{Vigil, stopped_reading, too_many_bytes};
use crate::Limits;

/// How often the round trip is measured. Browsers answer these pings even from a frozen tab.
const HEARTBEAT: Duration = Duration::from_secs(5);
/// How long a ping waits for a message to share its write with.
pub(super) const PING_PATIENCE: Duration = Duration::from_secs(1);

pub(super) struct Socket {
    socket: WebSocket<Pipe>,
    /// Set once it is over, with what to tell the client, if anything.
    pub ending: Option<Option<Close>>,
    next_ping: Duration,
    pinged: Option<Duration>,
    vigil: Vigil,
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

impl Socket {
    /// A connection whose handshake is done. `read` is what arrived behind the handshake.
    pub fn new(mut pipe: Pipe, read: Vec<u8>, limits: &Limits, now: Duration) -> Socket {
        pipe.wire.credit = limits.burst_bytes();
        let config = WebSocketConfig::default()
            .read_buffer_size(512)
            .write_buffer_size(0)
            .max_message_size(Some(limits.message_bytes))
            .max_frame_size(Some(limits.message_bytes));
        let mut socket = Socket {
            socket: WebSocket::from_partially_read(pipe, read, Role::Server, Some(config)),
            ending: None,
            next_ping: now,
            pinged: None,
            vigil: Vigil::new(now),
            keyed_at: now,
            send_queue: limits.send_queue,
        };
        socket.send(None, now, &mut Vec::new());
        socket
    }

    /// Whether the kernel has taken all that it was sent.
    pub fn has_room(&self) -> bool {
        self.socket.get_ref().wire.backlog.is_empty()
    }

    /// The first reason stands.
    pub fn end(&mut self, close: Option<Close>) {
        self.ending.get_or_insert(close);
        self.socket.get_ref().wire.waker.wake_by_ref();
    }

    /// Sends a message, and a ping if one is due, in one write. `buffer` is working memory.
    pub fn send(&mut self, message: Option<&[u8]>, now: Duration, buffer: &mut Vec<u8>) {
        if self.ending.is_some() {
            return;
        }
        buffer.clear();
        if now >= self.next_ping {
            put_frame(OpCode::Control(Control::Ping), &[], buffer);
            self.next_ping = now + HEARTBEAT;
            self.pinged.get_or_insert(now);
        }
        message.inspect(|message| put_frame(OpCode::Data(Data::Binary), message, buffer));
        match self.socket.get_mut().write_all(buffer) {
            Ok(()) => self.check_backlog(),
            Err(_) => self.end(None),
        }
    }

    fn check_backlog(&mut self) {
        if self.socket.get_ref().wire.writes_behind > self.send_queue {
            self.end(Some(stopped_reading()));
        }
    }

    /// Call it about once a [`PING_PATIENCE`].
    pub fn watch(&mut self, now: Duration, options: &Options, buffer: &mut Vec<u8>) {
        if let Some(tls) = self.socket.get_mut().tls.as_mut()
            && options.key_rotation.is_some_and(|rotation| now >= self.keyed_at + rotation)
        {
            // The request goes out with the next message. If it fails, so will that.
            options.meters.key_rotations.inc_by(tls.refresh_traffic_keys().is_ok().into());
            self.keyed_at = now;
        }
        let credit = &mut self.socket.get_mut().wire.credit;
        *credit = (*credit + options.limits.bytes_per_second).min(options.limits.burst_bytes());
        if let Err(close) = self.vigil.check(now, self.has_room(), &options.limits) {
            self.end(Some(close));
        } else if now >= self.next_ping + PING_PATIENCE {
            self.send(None, now, buffer);
        }
    }

    /// The connection's task has been woken, and is to be woken again with `waker`.
    pub fn wake(&mut self, waker: &Waker) {
        let pipe = self.socket.get_mut();
        pipe.wire.waker.clone_from(waker);
        if pipe.flush().is_err() {
            self.end(None);
        }
    }

    /// The next thing that has arrived; `None` if there is nothing yet, or it has ended.
    pub fn receive(&mut self, now: Duration) -> Option<Incoming> {
        self.check_backlog();
        if self.ending.is_some() {
            return None;
        }
        let close = match self.socket.read() {
            Ok(Message::Text(_)) => {
                Some(Close::new(Close::MALFORMED, "messages are binary MessagePack, not text"))
            }
            Ok(Message::Close(_)) => None,
            Ok(message) => {
                self.vigil.heard = now;
                return Some(match message {
                    Message::Binary(bytes)
                        if self.vigil.ungreeted_since.is_some() && Offer::is_request(&bytes) =>
                    {
                        Incoming::Inquiry
                    }
                    Message::Binary(bytes) => {
                        self.vigil.ungreeted_since = None;
                        Incoming::Message(bytes)
                    }
                    Message::Pong(_) => (self.pinged.take())
                        .map_or(Incoming::Noise, |at| Incoming::Pong(now.saturating_sub(at))),
                    _ => Incoming::Noise,
                });
            }
            Err(Error::Io(error)) if error.kind() == ErrorKind::WouldBlock => return None,
            Err(error) => explain(error, self.socket.get_config()),
        };
        self.end(close);
        None
    }

    /// Sends what is left and the reason, and reads until the client hangs up. Unread input would reset
    /// the connection, and the reset could destroy the reason before the client has read it.
    pub async fn finish(mut self) -> Result<(), Error> {
        let close = self.ending.flatten();
        let has_reason = close.is_some();
        match close {
            Some(Close { code, reason }) => {
                self.socket.close(Some(CloseFrame { code: code.into(), reason: reason.into() }))?;
            }
            // This answers the client's own close, and reports the connection closed if there was one.
            None => _ = self.socket.flush(),
        }
        let pipe = self.socket.get_mut();
        pipe.tls.iter_mut().for_each(|tls| tls.send_close_notify());
        pipe.flush()?;
        let Wire { stream, backlog, .. } = &mut pipe.wire;
        stream.write_all(backlog).await?;
        if has_reason {
            stream.shutdown().await?;
            io::copy(stream, &mut io::sink()).await?;
        }
        Ok(())
    }
}

fn explain(error: Error, config: &WebSocketConfig) -> Option<Close> {
    match error {
        Error::Capacity(_) => Some(Close::too_large(config.max_message_size?)),
        Error::Io(error) if error.kind() == ErrorKind::QuotaExceeded => Some(too_many_bytes()),
        Error::Protocol(ProtocolError::ResetWithoutClosingHandshake) => None,
        Error::Protocol(_) | Error::Utf8(_) => Some(Close::new(Close::MALFORMED, error)),
        _ => None,
    }
}
