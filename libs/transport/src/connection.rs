//! A channel on a real connection, with its timer. It has no task of its own: whoever owns it polls
//! it for messages, and anyone may send in between.

use std::future::poll_fn;
use std::pin::Pin;
use std::task::{Context, Poll, Waker};
use std::time::Duration;

use bytes::Bytes;
use tokio::time::{Instant, Sleep};
use zonecast_protocol::close::Close;
use zonecast_protocol::transport::Transport;

use crate::carrier::{Carrier, Received, Traffic};
use crate::channel::{ChannelItem, ReliableChannel, SendMode};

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
    carrier: Box<dyn Carrier>,
    opened: Instant,
    timer: Pin<Box<Sleep>>,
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
        UdpConnection { channel, carrier, opened, timer, waker, fault: None }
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
    }

    /// Queues a message for the next [`UdpConnection::flush`].
    pub fn queue(&mut self, message: Bytes) {
        let send_mode = SendMode::of(&message);
        self.channel.send(ChannelItem::Message(message), send_mode, self.opened.elapsed());
    }

    /// Sends whatever is due.
    pub fn flush(&mut self) {
        let (now, cx) = (self.opened.elapsed(), &mut Context::from_waker(&self.waker));
        while let Some(datagram) = self.channel.take_datagram(now) {
            self.carrier.send_datagram(datagram);
        }
        self.carrier.send_stream(self.channel.take_stream(now));
        let carrier_due = self.carrier.flush(now, cx);
        let due = self.opened + carrier_due.into_iter().fold(self.channel.wake_at(), Duration::min);
        if self.timer.deadline() != due || self.timer.is_elapsed() {
            self.timer.as_mut().reset(due);
        }
        if self.timer.as_mut().poll(cx).is_ready() {
            self.waker.wake_by_ref();
        }
    }

    /// The next message. It also flushes, and must be polled for the connection to work.
    pub fn poll_receive(&mut self, cx: &mut Context<'_>) -> Poll<Result<Bytes, DisconnectReason>> {
        self.waker.clone_from(cx.waker());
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
            self.fault = outcome.err();
        }
    }

    /// Says why it ends, behind all that was sent, and waits until that has arrived or the other end
    /// has gone. That may be never.
    pub async fn close(mut self, close: Close) {
        self.channel.send(ChannelItem::Close(close), SendMode::Stream, self.opened.elapsed());
        poll_fn(|cx| {
            self.waker.clone_from(cx.waker());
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
