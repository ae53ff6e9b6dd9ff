//! The bounded queue of messages that wait to be written to a link.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;

use anyhow::{Result, anyhow};
use tokio::sync::{Notify, mpsc};

/// The most messages that may wait for the socket. Past it the link is dropped, and made afresh.
const CAPACITY: usize = 1 << 16;

/// The sending end of a link's queue. Overflowing it ends the link, since a gap cannot be mended.
pub(crate) struct Queue<T> {
    items: mpsc::Sender<T>,
    overflowed: Arc<Notify>,
    broken: AtomicBool,
}

impl<T> Queue<T> {
    /// The queue, its receiving end, and a future that fails if it overflows.
    pub fn new() -> (Queue<T>, mpsc::Receiver<T>, impl Future<Output = Result<()>>) {
        let (items, receiver) = mpsc::channel(CAPACITY);
        let queue = Queue { items, overflowed: Default::default(), broken: false.into() };
        let overflowed = queue.overflowed.clone();
        let overflow = async move {
            overflowed.notified().await;
            Err(anyhow!("it fell {CAPACITY} messages behind"))
        };
        (queue, receiver, overflow)
    }

    /// Returns whether it is a quarter full.
    pub fn push(&self, item: T) -> bool {
        if self.broken.load(SeqCst) || self.items.try_send(item).is_err() {
            self.broken.store(true, SeqCst);
            self.overflowed.notify_one();
        }
        self.items.capacity() < CAPACITY - CAPACITY / 4
    }
}
