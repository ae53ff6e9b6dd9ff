//! Packets on their way from the port's thread to their connections. A worker is woken once for all that
//! were read together, and wakes the connections' tasks itself, which takes no system call.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, MutexGuard, Weak};
use std::task::{Context, Poll, Waker, ready};

use actix::{Addr, Handler, Message};

use crate::net::worker::WorkerActor;

/// How many packets may wait for one connection. More are lost.
const INBOX_PACKETS: usize = 256;

struct PacketQueue<T> {
    packets: VecDeque<T>,
    /// The connection's task, while it waits.
    waker: Option<Waker>,
    expects_ack: bool,
}

fn lock<T>(queue: &Mutex<T>) -> MutexGuard<'_, T> {
    queue.lock().expect("nothing panics while holding it")
}

/// The packets that wait for one connection.
pub(super) struct PacketInbox<T>(Arc<Mutex<PacketQueue<T>>>);

impl<T> PacketInbox<T> {
    /// An inbox on a worker, and the way to it.
    pub fn new(worker: usize) -> (PacketInbox<T>, InboxRoute<T>) {
        let queue = PacketQueue { packets: VecDeque::new(), waker: None, expects_ack: false };
        let inbox = PacketInbox(Arc::new(Mutex::new(queue)));
        let route = InboxRoute { worker, queue: Arc::downgrade(&inbox.0) };
        (inbox, route)
    }

    pub fn poll_receive(&self, cx: &mut Context<'_>) -> Poll<T> {
        // Or a flood would starve the worker's other tasks.
        let turn = ready!(tokio::task::coop::poll_proceed(cx));
        let queue = &mut *lock(&self.0);
        let Some(packet) = queue.packets.pop_front() else {
            queue.waker.get_or_insert_with(|| cx.waker().clone()).clone_from(cx.waker());
            return Poll::Pending;
        };
        turn.made_progress();
        Poll::Ready(packet)
    }

    /// Lets the next packet that may be only an acknowledgement wait without waking anyone. The caller
    /// must come back for it, with [`PacketInbox::take_ack`].
    pub fn expect_ack(&self) {
        lock(&self.0).expects_ack = true;
    }

    /// The oldest packet, if there is one. From now on every packet wakes the connection again.
    pub fn take_ack(&self) -> Option<T> {
        let queue = &mut *lock(&self.0);
        queue.expects_ack = false;
        queue.packets.pop_front()
    }
}

pub(super) struct InboxRoute<T> {
    worker: usize,
    queue: Weak<Mutex<PacketQueue<T>>>,
}

impl<T> InboxRoute<T> {
    /// Whether its connection still exists.
    pub fn is_open(&self) -> bool {
        self.queue.strong_count() > 0
    }

    pub fn push(&self, packet: T, may_be_ack: bool, wakeups: &mut Wakeups) {
        let Some(queue) = self.queue.upgrade() else { return };
        let queue = &mut *lock(&queue);
        if queue.packets.len() < INBOX_PACKETS {
            queue.packets.push_back(packet);
        }
        if !(may_be_ack && std::mem::take(&mut queue.expects_ack)) {
            wakeups.0[self.worker].extend(queue.waker.take());
        }
    }
}

/// The tasks that each worker is to wake.
pub(super) struct Wakeups(Vec<Vec<Waker>>);

impl Wakeups {
    pub fn new(workers: usize) -> Wakeups {
        Wakeups(vec![Vec::new(); workers])
    }

    pub fn send(&mut self, workers: &[Addr<WorkerActor>]) {
        for (wakers, worker) in self.0.iter_mut().zip(workers).filter(|it| !it.0.is_empty()) {
            worker.do_send(WakeTasks(std::mem::take(wakers)));
        }
    }
}

struct WakeTasks(Vec<Waker>);

impl Message for WakeTasks {
    type Result = ();
}

impl Handler<WakeTasks> for WorkerActor {
    type Result = ();

    fn handle(&mut self, WakeTasks(wakers): WakeTasks, _: &mut actix::Context<Self>) {
        wakers.into_iter().for_each(Waker::wake);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_one_expected_ack_waits_without_waking_and_a_full_inbox_loses_the_rest() {
        let ((inbox, route), mut wakeups) = (PacketInbox::new(0), Wakeups::new(1));
        let cx = &mut Context::from_waker(Waker::noop());
        assert!(inbox.poll_receive(cx).is_pending());
        inbox.expect_ack();
        route.push(0, true, &mut wakeups);
        assert!(wakeups.0[0].is_empty());
        (1..1_000).for_each(|packet| route.push(packet, true, &mut wakeups));
        assert_eq!(wakeups.0[0].len(), 1);
        assert!(std::iter::from_fn(|| inbox.take_ack()).eq(0..INBOX_PACKETS));

        assert!(inbox.poll_receive(cx).is_pending());
        inbox.expect_ack();
        route.push(0, false, &mut wakeups);
        assert_eq!(wakeups.0[0].len(), 2);
        drop(inbox);
        assert!(!route.is_open());
    }
}
