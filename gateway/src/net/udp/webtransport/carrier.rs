//! Carries a channel on an open session.
//!
//! Left to itself, QUIC would send a packet to acknowledge each input, and wake its thread for each of its
//! timers. So while only datagrams flow, it is run when one is to be sent, or else after [`ACK_DELAY`].
//! The client's acknowledgement of a frame waits until then too: a connection has left the processor's cache
//! between any two packets, and fetching it again is most of what a packet costs.

use std::task::{Context, Poll, ready};
use std::time::{Duration, Instant};

use bytes::{Buf, Bytes, BytesMut};
use quinn_proto::{Event, StreamId};
use wtransport::proto::datagram::Datagram;
use zonecast_protocol::transport::Transport;
use zonecast_transport::webtransport::authentic_packets;
use zonecast_transport::{Carrier, ReceiveResult, Received, Traffic};

use crate::net::udp::quic::{ACK_DELAY, QuicConnection};

/// After a stream has been used, QUIC is run without delay for this long, so that what is lost or held up
/// by congestion control goes as soon as it can.
const STREAM_ACTIVITY: Duration = Duration::from_secs(2);
/// A datagram starts with a quarter of its session's stream id, and the session's is the first stream.
const SESSION_PREFIX: u8 = 0;

pub(super) struct Streams {
    /// The request that opened the session, which ends with it.
    pub session: StreamId,
    pub channel: StreamId,
}

pub(super) struct SessionCarrier {
    quic: QuicConnection,
    streams: Streams,
    /// What the stream has yet to take.
    backlog: BytesMut,
    may_be_readable: bool,
    /// Whether anything may have been queued or received since QUIC was last run.
    has_news: bool,
    has_queued_datagrams: bool,
    /// The room for datagrams when none is queued.
    datagram_room: usize,
    opened_at: Instant,
    transmitted_at: Instant,
    stream_active_until: Instant,
    rotation: Option<Duration>,
    keyed_at: Duration,
    traffic: Traffic,
}

impl SessionCarrier {
    /// One that changes its keys after each `rotation`.
    pub fn new(
        mut quic: QuicConnection,
        streams: Streams,
        rotation: Option<Duration>,
    ) -> SessionCarrier {
        let now = Instant::now();
        SessionCarrier {
            datagram_room: quic.state.datagrams().send_buffer_space(),
            quic,
            streams,
            backlog: BytesMut::new(),
            may_be_readable: true,
            has_news: true,
            has_queued_datagrams: false,
            opened_at: now,
            transmitted_at: now,
            stream_active_until: now + STREAM_ACTIVITY,
            rotation,
            keyed_at: Duration::ZERO,
            traffic: Traffic::default(),
        }
    }

    fn note_stream_activity(&mut self) {
        (self.has_news, self.stream_active_until) = (true, Instant::now() + STREAM_ACTIVITY);
    }

    /// The channel's next bytes, or `None` if its stream or the session has ended.
    fn read_streams(&mut self) -> Poll<Option<Bytes>> {
        if let Poll::Ready(bytes) = self.quic.read(self.streams.channel, usize::MAX) {
            return Poll::Ready(bytes);
        }
        while let Some(ignored) = ready!(self.quic.read(self.streams.session, usize::MAX)) {
            self.traffic.received_bytes += ignored.len() as u64;
        }
        Poll::Ready(None)
    }

    /// Takes QUIC's events, and returns whether there were any.
    fn take_events(&mut self) -> bool {
        let mut has_events = false;
        while let Some(event) = self.quic.state.poll() {
            has_events = true;
            if let Event::Stream(_) = event {
                self.may_be_readable = true;
                self.note_stream_activity();
            }
        }
        has_events
    }

    /// The next thing that the packets so far have brought.
    fn take_received(&mut self) -> Option<ReceiveResult> {
        self.take_events();
        if self.may_be_readable {
            match self.read_streams() {
                Poll::Ready(Some(bytes)) => {
                    self.traffic.received_bytes += bytes.len() as u64;
                    return Some(Ok(Received::Stream(bytes.into())));
                }
                Poll::Ready(None) => return Some(Err("the session ended".into())),
                Poll::Pending => self.may_be_readable = false,
            }
        }
        while let Some(bytes) = self.quic.state.datagrams().recv() {
            self.traffic.received_bytes += bytes.len() as u64;
            if let Ok(datagram) = Datagram::read(&bytes)
                && datagram.qstream_id().into_u64() == u64::from(SESSION_PREFIX)
            {
                return Some(Ok(Received::Datagram(bytes.slice_ref(datagram.payload()))));
            }
        }
        self.quic.state.is_closed().then(|| Err("the connection closed".into()))
    }

    fn write_backlog(&mut self) {
        // A stream that is full has an event when it has room, and one that has failed falls silent.
        if let Ok(count) = self.quic.state.send_stream(self.streams.channel).write(&self.backlog) {
            self.backlog.advance(count);
            self.note_stream_activity();
        }
        if self.backlog.is_empty() {
            self.backlog = BytesMut::new();
        }
    }

    /// Runs QUIC, and returns whether there is anything for [`Carrier::poll_receive`] to find.
    fn transmit(&mut self, now: Instant) -> bool {
        self.quic.receive_ack();
        self.quic.transmit(now);
        let (has_events, had_datagrams) = (self.take_events(), self.has_queued_datagrams);
        self.has_queued_datagrams =
            self.quic.state.datagrams().send_buffer_space() < self.datagram_room;
        self.transmitted_at = now;
        let ack_can_wait = had_datagrams && !self.is_urgent();
        if ack_can_wait {
            self.quic.expect_ack();
        }
        self.has_news = ack_can_wait;
        has_events
    }

    fn is_urgent(&self) -> bool {
        self.has_queued_datagrams || self.transmitted_at < self.stream_active_until
    }

    /// When QUIC is next to be run.
    fn transmit_at(&mut self) -> Option<Instant> {
        let due =
            if self.has_news { self.transmitted_at } else { self.quic.state.poll_timeout()? };
        Some(if self.is_urgent() { due } else { due.max(self.transmitted_at + ACK_DELAY) })
    }
}

impl Carrier for SessionCarrier {
    fn transport(&self) -> Transport {
        Transport::WebTransport
    }

    fn poll_receive(&mut self, _: Duration, cx: &mut Context<'_>) -> Poll<ReceiveResult> {
        loop {
            if let Some(received) = self.take_received() {
                return Poll::Ready(received);
            }
            ready!(self.quic.poll_packet(cx));
            self.has_news = true;
        }
    }

    fn send_datagram(&mut self, mut datagram: Vec<u8>) {
        datagram.insert(0, SESSION_PREFIX);
        // If datagrams cannot go, the channel turns to the stream.
        _ = self.quic.state.datagrams().send(datagram.into(), true);
        (self.has_news, self.has_queued_datagrams) = (true, true);
    }

    fn send_stream(&mut self, bytes: Vec<u8>) {
        self.backlog.extend_from_slice(&bytes);
    }

    fn flush(&mut self, now: Duration, cx: &mut Context<'_>) -> Option<Duration> {
        if !self.backlog.is_empty() {
            self.write_backlog();
        }
        // The channel has it flushed at least every two seconds, which is soon enough for this.
        if self.rotation.is_some_and(|rotation| now >= self.keyed_at + rotation) {
            self.quic.state.force_key_update();
            self.keyed_at = now;
            self.traffic.key_rotations += 1;
        }
        let instant = Instant::now();
        if self.transmit_at()? <= instant && self.transmit(instant) {
            cx.waker().wake_by_ref();
        }
        Some(self.transmit_at()? - self.opened_at)
    }

    fn has_room(&self) -> bool {
        self.backlog.is_empty()
    }

    /// That a browser has the bytes does not mean that its page will get them once the session is
    /// closed. So the end that reads a close is the one that closes the session.
    fn is_delivered(&self) -> bool {
        false
    }

    fn traffic(&self) -> Traffic {
        let stats = self.quic.state.stats();
        Traffic {
            received_packets: authentic_packets(&stats),
            sent_bytes: stats.udp_tx.bytes,
            lost_packets: stats.path.lost_packets,
            ..self.traffic
        }
    }
}
