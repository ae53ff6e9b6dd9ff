//! One QUIC connection, with its inbox and its way to the socket.

use std::future::poll_fn;
use std::pin::pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};
use std::time::Instant;

use bytes::Bytes;
use quinn_proto::{Connection, ConnectionEvent, ConnectionHandle, ReadError, StreamId, VarInt};
use zonecast_transport::webtransport::NO_ERROR;

use super::endpoint::{Accepted, QuicEndpoint};
use crate::net::udp::inbox::PacketInbox;

/// The most packets in one system call, as in quinn's own driver. A buffer is made for so many.
const MAX_SEGMENTS: usize = 10;

/// Dropping it closes it.
pub(crate) struct QuicConnection {
    pub state: Connection,
    handle: ConnectionHandle,
    inbox: PacketInbox<ConnectionEvent>,
    endpoint: Arc<QuicEndpoint>,
}

impl QuicConnection {
    pub fn new(accepted: Accepted, endpoint: Arc<QuicEndpoint>) -> QuicConnection {
        let Accepted { handle, state, inbox } = accepted;
        QuicConnection { state, handle, inbox, endpoint }
    }

    /// Gives the next packet to the state machine.
    pub fn poll_packet(&mut self, cx: &mut Context<'_>) -> Poll<()> {
        let packet = ready!(self.inbox.poll_receive(cx));
        self.state.handle_event(packet);
        Poll::Ready(())
    }

    /// Lets the client's next acknowledgement wait for [`QuicConnection::receive_ack`].
    pub fn expect_ack(&self) {
        self.inbox.expect_ack();
    }

    /// Gives the state machine the packet that has been left waiting, if there is one.
    pub fn receive_ack(&mut self) {
        if let Some(packet) = self.inbox.take_ack() {
            self.state.handle_event(packet);
        }
    }

    /// Runs the timers that are due, and sends what there is to send.
    pub fn transmit(&mut self, now: Instant) {
        self.state.handle_timeout(now);
        while let Some(event) = self.state.poll_endpoint_events() {
            // The handle stays its own until it is dropped.
            if !event.is_drained()
                && let Some(answer) = self.endpoint.handle_event(self.handle, event)
            {
                self.state.handle_event(answer);
            }
        }
        let (segments, mut buffer) =
            (self.endpoint.socket.max_segments().min(MAX_SEGMENTS), Vec::new());
        while let Some(transmit) = self.state.poll_transmit(now, segments, &mut buffer) {
            self.endpoint.send(&transmit, &buffer);
            buffer.clear();
        }
    }

    /// A stream's next bytes, or `None` if it has ended. Being pending arranges no wake-up.
    pub fn read(&mut self, stream: StreamId, most_bytes: usize) -> Poll<Option<Bytes>> {
        let mut stream = self.state.recv_stream(stream);
        let Ok(mut chunks) = stream.read(true) else { return Poll::Ready(None) };
        match chunks.next(most_bytes) {
            Err(ReadError::Blocked) => Poll::Pending,
            chunk => Poll::Ready(chunk.ok().flatten().map(|chunk| chunk.bytes)),
        }
    }

    /// Drives it until `check` is ready. `None` if it closes first.
    pub async fn until<T>(
        &mut self,
        mut check: impl FnMut(&mut QuicConnection) -> Poll<Option<T>>,
    ) -> Option<T> {
        let mut timer = pin!(tokio::time::sleep_until(Instant::now().into()));
        poll_fn(|cx| {
            while self.poll_packet(cx).is_ready() {
                // Each stream frame queues an event, even an empty one, and no check reads them.
                while self.state.poll().is_some() {}
            }
            if let Poll::Ready(outcome) = check(self) {
                return Poll::Ready(outcome);
            }
            self.transmit(Instant::now());
            if let Some(due) = self.state.poll_timeout() {
                timer.as_mut().reset(due.into());
                if timer.as_mut().poll(cx).is_ready() {
                    cx.waker().wake_by_ref();
                }
            }
            if self.state.is_closed() { Poll::Ready(None) } else { Poll::Pending }
        })
        .await
    }
}

impl Drop for QuicConnection {
    fn drop(&mut self) {
        let now = Instant::now();
        // If this packet is lost, the endpoint answers the client's next with a reset.
        self.state.close(now, VarInt::from_u32(NO_ERROR), Bytes::new());
        if !std::thread::panicking() {
            self.transmit(now);
        }
        self.endpoint.remove(self.handle);
    }
}
