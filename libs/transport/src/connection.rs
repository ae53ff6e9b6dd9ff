//! A channel on a real connection, with its timer. It has no task of its own: whoever owns it polls
//! it for messages, and anyone may send in between.

use std::future::poll_fn;
use std::pin::{Pin, pin};
use std::task::{Context, Poll, Waker};
use std::time::Duration;

use bytes::Bytes;
use tokio::task::unconstrained;
use tokio::time::{Instant, Sleep};
use zonecast_protocol::close::Close;
use zonecast_protocol::transport::Transport;

use crate::carrier::{Carrier, Received, Traffic};
use crate::channel::{ChannelItem, ReliableChannel, SendMode};

const CACHE_LINE_BYTES: usize = 64;

/// Why a connection has ended.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum DisconnectReason {
    /// The other end said so.
    #[error("the other end closed it: {0}")]
    Closed(Close),
    /// It broke the rules, and should be told this.
    #[error("{0}")]
    Broken(Close),
    /// It cannot be reached.
    #[error("{0}")]
    Lost(String),
}

/// One end of a connection over UDP.
pub struct UdpConnection {
    /// Its settings may be changed, and its figures read.
    pub channel: ReliableChannel,
    /// When the channel next has something to send. Zero if it has been used since it was last asked.
    channel_due: Duration,
    carrier: Box<dyn Carrier>,
    opened: Instant,
    timer: Pin<Box<Sleep>>,
    /// When the timer will wake `waker`, if it has been set to.
    timer_due: Option<Duration>,
    /// Its owner's task.
    waker: Waker,
    /// Kept until the messages before it have been taken.
    fault: Option<DisconnectReason>,
}

impl UdpConnection {
    /// One that opens now.
    pub fn new(channel: ReliableChannel, carrier: impl Carrier + 'static) -> UdpConnection {
        let (opened, waker) = (Instant::now(), Waker::noop().clone());
        let (carrier, timer) = (Box::new(carrier), Box::pin(tokio::time::sleep_until(opened)));
        UdpConnection {
            channel,
            channel_due: Duration::ZERO,
            carrier,
            opened,
            timer,
            timer_due: None,
            waker,
            fault: None,
        }
    }

    /// Starts to fetch the whole carrier ahead of its use. QUIC's state is several kilobytes, and each packet
    /// reads a little of every part.
    pub fn prefetch(&self) {
        let start = std::ptr::from_ref(&*self.carrier).cast::<u8>();
        for offset in (0..size_of_val(&*self.carrier)).step_by(CACHE_LINE_BYTES) {
            branches::prefetch_read_data::<u8, 1>(start.wrapping_add(offset));
        }
    }

    /// Which it is.
    pub fn transport(&self) -> Transport {
        self.carrier.transport()
    }

    /// What it has carried.
    pub fn traffic(&self) -> Traffic {
        self.carrier.traffic()
    }

    /// Whether the stream is keeping up. The owner's task is woken when it may have caught up.
    pub fn has_room(&self) -> bool {
        self.carrier.has_room()
    }

    /// Tells the channel that the [traffic](UdpConnection::traffic) shows a new loss.
    pub fn note_loss(&mut self) {
        self.channel.note_loss(self.opened.elapsed());
        self.channel_due = Duration::ZERO;
    }

    /// Queues a message for the next [`UdpConnection::flush`].
    pub fn queue(&mut self, message: Bytes) {
        let send_mode = SendMode::of(&message);
        self.send(ChannelItem::Message(message), send_mode);
    }

    fn send(&mut self, item: ChannelItem, send_mode: SendMode) {
        self.channel.send(item, send_mode, self.opened.elapsed());
        self.channel_due = Duration::ZERO;
    }

    fn set_waker(&mut self, waker: &Waker) {
        if !self.waker.will_wake(waker) {
            (self.waker, self.timer_due) = (waker.clone(), None);
        }
    }

    /// Sends whatever is due.
    pub fn flush(&mut self) {
        let (now, cx) = (self.opened.elapsed(), &mut Context::from_waker(&self.waker));
        if self.channel_due <= now {
            while let Some(datagram) = self.channel.take_datagram(now) {
                self.carrier.send_datagram(datagram);
            }
            self.carrier.send_stream(self.channel.take_stream(now));
            self.channel_due = self.channel.wake_at();
        }
        let due =
            self.carrier.flush(now, cx).map_or(self.channel_due, |it| it.min(self.channel_due));
        if self.timer_due.replace(due) != Some(due) || due <= now {
            self.timer.as_mut().reset(self.opened + due);
            // Out of budget, tokio would not register the timer.
            if pin!(unconstrained(self.timer.as_mut())).poll(cx).is_ready() {
                self.waker.wake_by_ref();
            }
        }
    }

    /// The next message. It also flushes, and must be polled for the connection to work.
    pub fn poll_receive(&mut self, cx: &mut Context<'_>) -> Poll<Result<Bytes, DisconnectReason>> {
        self.set_waker(cx.waker());
        loop {
            match (self.channel.take(), &self.fault) {
                (Some(ChannelItem::Message(message)), _) => return Poll::Ready(Ok(message)),
                (Some(ChannelItem::Close(close)), _) => {
                    // So that the other end need not wait to hear that it has arrived.
                    self.flush();
                    return Poll::Ready(Err(DisconnectReason::Closed(close)));
                }
                (None, Some(fault)) => return Poll::Ready(Err(fault.clone())),
                (None, None) => {}
            }
            let now = self.opened.elapsed();
            let Poll::Ready(received) = self.carrier.poll_receive(now, cx) else {
                self.flush();
                return Poll::Pending;
            };
            let outcome = received.map_err(DisconnectReason::Lost).and_then(|received| {
                match received {
                    Received::Datagram(bytes) => self.channel.receive_datagram(&bytes, now),
                    Received::Stream(bytes) => self.channel.receive_stream(&bytes, now),
                }
                .map_err(DisconnectReason::Broken)
            });
            (self.fault, self.channel_due) = (outcome.err(), Duration::ZERO);
        }
    }

    /// Says why it ends, behind all that was sent, and waits until that has arrived or the other end
    /// has gone. That may be never.
    pub async fn close(mut self, close: Close) {
        self.send(ChannelItem::Close(close), SendMode::Stream);
        poll_fn(|cx| {
            self.set_waker(cx.waker());
            while let Poll::Ready(received) = self.carrier.poll_receive(self.opened.elapsed(), cx) {
                if received.is_err() {
                    return Poll::Ready(());
                }
            }
            self.flush();
            if self.carrier.is_delivered() { Poll::Ready(()) } else { Poll::Pending }
        })
        .await;
    }
}
