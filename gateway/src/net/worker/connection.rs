//! One connection, on whichever transport.

use std::task::Waker;
use std::time::Duration;

use bytes::Bytes;
use zonecast_protocol::close::Close;
use zonecast_protocol::transport::Transport;

use crate::net::incoming::Incoming;
use crate::net::shared::Options;
use crate::net::udp::UdpClient;
use crate::net::websocket::WebSocketClient;

pub(super) enum Connection {
    WebSocket(WebSocketClient),
    Udp(UdpClient),
}

macro_rules! either {
    ($connection:expr, |$it:ident| $body:expr) => {
        match $connection {
            Connection::WebSocket($it) => $body,
            Connection::Udp($it) => $body,
        }
    };
}

impl Connection {
    pub fn transport(&self) -> Transport {
        match self {
            Connection::WebSocket(_) => Transport::WebSocket,
            Connection::Udp(it) => it.transport(),
        }
    }

    /// Whether it is keeping up with what it is sent.
    pub fn has_room(&self) -> bool {
        either!(self, |it| it.has_room())
    }

    pub fn has_ended(&self) -> bool {
        either!(self, |it| it.ending.is_some())
    }

    /// Why it has ended, if the client is to be told.
    pub fn reason(&self) -> Option<&Close> {
        either!(self, |it| it.ending.as_ref()?.as_ref())
    }

    /// If it is ended twice, the first reason is kept.
    pub fn end(&mut self, close: Close) {
        either!(self, |it| it.end(Some(close)))
    }

    /// `buffer` is working memory.
    pub fn send(&mut self, message: &Bytes, now: Duration, buffer: &mut Vec<u8>) {
        match self {
            Connection::WebSocket(it) => it.send(Some(message), now, buffer),
            Connection::Udp(it) => it.send(message),
        }
    }

    /// Enforces timeouts and rate limits. Call it once a second. Frames are `pace` apart.
    pub fn watch(
        &mut self,
        now: Duration,
        pace: Duration,
        options: &Options,
        buffer: &mut Vec<u8>,
    ) {
        match self {
            Connection::WebSocket(it) => it.watch(now, options, buffer),
            Connection::Udp(it) => it.watch(now, pace, options),
        }
    }

    /// The connection's task has been woken, and is to be woken again with `waker`.
    pub fn wake(&mut self, waker: &Waker) {
        either!(self, |it| it.wake(waker))
    }

    /// The next thing that has arrived; `None` if there is nothing yet, or it has ended.
    pub fn receive(&mut self, now: Duration) -> Option<Incoming> {
        either!(self, |it| it.receive(now))
    }

    /// Sends what is left and the reason, and waits for the client to have them.
    pub async fn finish(self, options: &Options) {
        match self {
            Connection::WebSocket(it) => _ = it.finish().await,
            Connection::Udp(it) => it.finish(options).await,
        }
    }
}
