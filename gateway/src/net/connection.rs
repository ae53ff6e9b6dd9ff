//! One connection, on whichever transport.

use std::task::Waker;
use std::time::Duration;

use bytes::Bytes;
use zonecast_protocol::close::Close;
use zonecast_protocol::transport::Transport;

use super::Options;
use super::datagrams::Datagrams;
use super::socket::Socket;

/// What a client has sent.
pub(super) enum Incoming {
    Message(Bytes),
    /// The round trip has been measured.
    Pong(Duration),
    /// A WebSocket asks what else there is.
    Inquiry,
    Noise,
}

pub(super) enum Connection {
    Socket(Socket),
    Datagrams(Datagrams),
}

macro_rules! either {
    ($connection:expr, |$it:ident| $body:expr) => {
        match $connection {
            Connection::Socket($it) => $body,
            Connection::Datagrams($it) => $body,
        }
    };
}

impl Connection {
    pub fn transport(&self) -> Transport {
        match self {
            Connection::Socket(_) => Transport::WebSocket,
            Connection::Datagrams(it) => it.transport(),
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

    /// The first reason stands.
    pub fn end(&mut self, close: Close) {
        either!(self, |it| it.end(Some(close)))
    }

    /// `buffer` is working memory.
    pub fn send(&mut self, message: &Bytes, now: Duration, buffer: &mut Vec<u8>) {
        match self {
            Connection::Socket(it) => it.send(Some(message), now, buffer),
            Connection::Datagrams(it) => it.send(message),
        }
    }

    /// Call it once a second. Frames are `pace` apart.
    pub fn watch(
        &mut self,
        now: Duration,
        pace: Duration,
        options: &Options,
        buffer: &mut Vec<u8>,
    ) {
        match self {
            Connection::Socket(it) => it.watch(now, options, buffer),
            Connection::Datagrams(it) => it.watch(now, pace, options),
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
            Connection::Socket(it) => _ = it.finish().await,
            Connection::Datagrams(it) => it.finish(options).await,
        }
    }
}
