//! One connection as its worker sees it, on whichever transport.

use std::task::Waker;
use std::time::Duration;

use bytes::Bytes;
use futures_util::future::LocalBoxFuture;
use tokio::net::TcpStream;
use zonecast_protocol::close::Close;
use zonecast_protocol::transport::Transport;

use super::shared::Options;

pub(super) enum ClientEvent {
    Message(Bytes),
    /// The round trip has been measured.
    Pong(Duration),
    /// A WebSocket asks which other transports there are.
    OfferRequest,
    /// A frame that means nothing to the game. It still counts against the client's rate limit.
    ControlFrame,
}

pub(super) trait ClientConnection {
    fn transport(&self) -> Transport;

    /// Whether it is keeping up with what it is sent.
    fn has_room(&self) -> bool;

    /// Set once it is over, with what to tell the client, if anything.
    fn ending(&self) -> Option<&Option<Close>>;

    /// If it is ended twice, the first reason is kept.
    fn end(&mut self, close: Option<Close>);

    /// Sends a message, or leaves it [queued](Self::queued). `buffer` is working memory.
    fn send(&mut self, message: &[u8], now: Duration, buffer: &mut Vec<u8>);

    /// A socket and the bytes that wait to be written to it in a batch with those of others.
    fn queued(&self) -> Option<(&TcpStream, &[u8])> {
        None
    }

    /// Writes what is queued, less the bytes that the batch has already written.
    fn write_queued(&mut self, _already_written: usize) {}

    /// Enforces timeouts, refills rate limits and rotates keys. Call it once a second. Frames are `pace` apart.
    fn watch(&mut self, now: Duration, pace: Duration, options: &Options, buffer: &mut Vec<u8>);

    /// The connection's task has been woken, and is to be woken again with `waker`.
    fn wake(&mut self, waker: &Waker);

    /// The next thing that has arrived; `None` if there is nothing yet, or it has ended.
    fn receive(&mut self, now: Duration) -> Option<ClientEvent>;

    /// Sends what is left and the reason, and waits for the client to have them.
    fn finish(self: Box<Self>, options: &Options) -> LocalBoxFuture<'_, ()>;
}
