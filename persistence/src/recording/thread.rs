//! Runs a [`Recorder`] on a thread of its own, so that a slow disk never holds up a tick.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::{Duration, SystemTime};

use tokio::sync::oneshot;
use zonecast_protocol::recorded::RecordedTick;

use super::Recorder;

/// The most ticks that wait for the disk. Later ones are dropped, which leaves a gap.
const BACKLOG: usize = 200;
/// If no tick comes for this long the world has hung, and what led up to that is worth having.
const SILENCE: Duration = Duration::from_millis(500);

/// Returns what to give each tape to, which answers whether a keyframe is wanted. Once that is dropped
/// and everything is written, the receiver resolves.
pub fn start(
    mut recorder: Recorder,
) -> (impl FnMut(RecordedTick) -> bool + Send + 'static, oneshot::Receiver<()>) {
    let ((sender, tapes), (done, finished)) = (mpsc::sync_channel(BACKLOG), oneshot::channel());
    let wants_keyframe = Arc::new(AtomicBool::new(false));
    let asks = wants_keyframe.clone();
    thread::spawn(move || {
        crate::priority::lower_thread_priority();
        loop {
            match tapes.recv_timeout(SILENCE) {
                Ok(tape) => _ = asks.fetch_or(recorder.write(tape), Ordering::Relaxed),
                Err(RecvTimeoutError::Timeout) => recorder.flush(),
                Err(RecvTimeoutError::Disconnected) => break,
            }
        }
        drop(recorder);
        _ = done.send(());
    });
    let mut is_dropping = false;
    let give = move |mut tape: RecordedTick| {
        tape.frame.time_ms = time_of_day_ms();
        let was_dropping = std::mem::replace(&mut is_dropping, sender.try_send(tape).is_err());
        if is_dropping && !was_dropping {
            tracing::warn!("the flight recorder has fallen behind, and will have a gap");
        }
        wants_keyframe.swap(false, Ordering::Relaxed)
    };
    (give, finished)
}

#[expect(
    clippy::disallowed_methods,
    reason = "it only labels a tick, for an operator to find it by"
)]
fn time_of_day_ms() -> u64 {
    SystemTime::now().duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default().as_millis() as u64
}
