//! The bounded queue of messages that wait to be written to a link.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use serde::Serialize;
use tokio::sync::{Notify, mpsc};
use tokio::time::timeout;

use super::framing::Writer;

/// The most messages that may wait for the socket. Past it the link is dropped, and made afresh.
const CAPACITY: usize = 1 << 16;
/// A caller with nothing else to write says this often that it is still there.
const HEARTBEAT_INTERVAL: Duration = Duration::from_secs(2);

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

    /// A queue, and a future that writes it to the link, or `heartbeat` when nothing has come for a while.
    /// That ends only by failing, as it does if the queue overflows or is dropped.
    pub fn writing_to(
        mut writer: Writer,
        heartbeat: T,
    ) -> (Queue<T>, impl Future<Output = Result<()>>)
    where
        T: Clone + Serialize,
    {
        let (queue, mut items, overflow) = Queue::new();
        let write = async move {
            loop {
                let item = match timeout(HEARTBEAT_INTERVAL, items.recv()).await {
                    Ok(item) => item.context("this end has no more use for it")?,
                    Err(_) => heartbeat.clone(),
                };
                writer.write(&item, items.is_empty()).await?;
            }
        };
        let writing = async {
            tokio::select! {
                ended = write => ended,
                ended = overflow => ended,
            }
        };
        (queue, writing)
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
