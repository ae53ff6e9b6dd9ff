//! One connection over UDP, held to the same limits as a WebSocket.

use std::task::{Context, Poll, Waker};
use std::time::Duration;

use bytes::Bytes;
use futures_util::future::LocalBoxFuture;
use zonecast_maths::prefetch;
use zonecast_protocol::close::Close;
use zonecast_protocol::transport::Transport;
use zonecast_transport::channel::ReliableChannel;
use zonecast_transport::{DisconnectReason, Traffic, UdpConnection};

use crate::Limits;
use crate::net::connection::{ClientConnection, ClientEvent};
use crate::net::shared::Options;
use crate::net::timeouts::{Timeouts, stopped_reading, too_many_bytes};

/// A frame is repeated by the next. Only if that is this late is a datagram sent for the purpose.
const FRAME_SLACK: Duration = Duration::from_millis(10);
/// A packet counts as at least this much, or tiny ones could take far more time than a client's share.
const MIN_PACKET_BYTES: u64 = 48;

/// What a client's packets may add up to each second, with their acknowledgements and retransmissions.
fn packet_bytes_per_second(limits: &Limits) -> usize {
    4 * limits.client.bytes_per_second + 16 * 1024
}

pub(super) struct UdpClient {
    connection: UdpConnection,
    ending: Option<Option<Close>>,
    waker: Waker,
    timeouts: Timeouts,
    /// How much more it may send, in messages and in packets.
    credit: usize,
    packet_credit: usize,
    /// What has been added to the metrics so far.
    counted: Traffic,
    repeated_bytes: u64,
    is_round_trip_due: bool,
    /// How many more messages may be sent while the stream has no room.
    queue_slots: usize,
    send_queue: usize,
}

/// The server's end of a channel.
pub(super) fn channel(limits: &Limits) -> ReliableChannel {
    ReliableChannel::new(limits.client.message_bytes, 5 * FRAME_SLACK).repeating_only_after_loss()
}

impl UdpClient {
    pub fn new(connection: UdpConnection, limits: &Limits, now: Duration) -> UdpClient {
        UdpClient {
            connection,
            ending: None,
            waker: Waker::noop().clone(),
            timeouts: Timeouts::new(now),
            credit: limits.burst_bytes(),
            packet_credit: limits.burst_bytes() + packet_bytes_per_second(limits),
            counted: Traffic::default(),
            repeated_bytes: 0,
            is_round_trip_due: true,
            queue_slots: limits.send_queue,
            send_queue: limits.send_queue,
        }
    }

    /// Tells the metrics and the channel of the traffic since the last call, and returns the bytes received.
    fn record_traffic(&mut self, options: &Options) -> u64 {
        let (after, repeated) =
            (self.connection.traffic(), self.connection.channel.repeated_bytes());
        let before = std::mem::replace(&mut self.counted, after);
        let repeated = repeated - std::mem::replace(&mut self.repeated_bytes, repeated);
        options.metrics.count_udp(self.transport(), after.sent_bytes - before.sent_bytes, repeated);
        options.metrics.key_rotations.inc_by(after.key_rotations - before.key_rotations);
        if after.lost_packets > before.lost_packets {
            self.connection.note_loss();
        }
        let packets = after.received_packets - before.received_packets;
        (after.received_bytes - before.received_bytes).max(packets * MIN_PACKET_BYTES)
    }
}

impl ClientConnection for UdpClient {
    fn ending(&self) -> Option<&Option<Close>> {
        self.ending.as_ref()
    }

    fn transport(&self) -> Transport {
        self.connection.transport()
    }

    fn has_room(&self) -> bool {
        self.connection.has_room()
    }

    fn end(&mut self, close: Option<Close>) {
        self.ending.get_or_insert(close);
        self.waker.wake_by_ref();
    }

    fn send(&mut self, message: &[u8], _: Duration, _: &mut Vec<u8>) {
        if self.ending.is_some() {
            return;
        }
        self.connection.prefetch();
        let queue_slots =
            if self.has_room() { Some(self.send_queue) } else { self.queue_slots.checked_sub(1) };
        let Some(queue_slots) = queue_slots else { return self.end(Some(stopped_reading())) };
        self.queue_slots = queue_slots;
        // A copy, since it is kept for a while and would hold on to the buffer that all frames share.
        self.connection.queue(Bytes::copy_from_slice(message));
        self.connection.flush();
    }

    fn watch(&mut self, now: Duration, pace: Duration, options: &Options, _: &mut Vec<u8>) {
        let (limits, received) = (&options.limits, self.record_traffic(options) as usize);
        self.connection.channel.follow_up_after(pace + FRAME_SLACK);
        self.is_round_trip_due = true;
        self.timeouts.received_at = if received > 0 { now } else { self.timeouts.received_at };
        let Some(credit) = self.packet_credit.checked_sub(received) else {
            return self.end(Some(too_many_bytes()));
        };
        self.packet_credit = credit.min(limits.burst_bytes()) + packet_bytes_per_second(limits);
        self.credit = (self.credit + limits.client.bytes_per_second).min(limits.burst_bytes());
        if let Err(close) = self.timeouts.check(now, self.has_room(), limits) {
            self.end(Some(close));
        }
    }

    fn wake(&mut self, waker: &Waker) {
        prefetch(&*self);
        self.connection.prefetch();
        self.waker.clone_from(waker);
    }

    fn receive(&mut self, _: Duration) -> Option<ClientEvent> {
        if self.ending.is_some() {
            return None;
        }
        if let Some(round_trip) = self.connection.channel.round_trip()
            && std::mem::take(&mut self.is_round_trip_due)
        {
            return Some(ClientEvent::Pong(round_trip));
        }
        match self.connection.poll_receive(&mut Context::from_waker(&self.waker)) {
            Poll::Ready(Ok(message)) if message.len() > self.credit => {
                self.end(Some(too_many_bytes()))
            }
            Poll::Ready(Ok(message)) => {
                self.credit -= message.len();
                self.timeouts.awaiting_hello_since = None;
                return Some(ClientEvent::Message(message));
            }
            Poll::Ready(Err(DisconnectReason::Broken(close))) => self.end(Some(close)),
            Poll::Ready(Err(DisconnectReason::Closed(_) | DisconnectReason::Lost(_))) => {
                self.end(None)
            }
            Poll::Pending => {}
        }
        None
    }

    fn finish(mut self: Box<Self>, options: &Options) -> LocalBoxFuture<'_, ()> {
        self.record_traffic(options);
        let UdpClient { connection, ending, .. } = *self;
        Box::pin(async {
            if let Some(close) = ending.flatten() {
                connection.close(close).await;
            }
        })
    }
}
