//! Runs a [`RecordingWriter`] on a thread of its own, so that a slow disk never holds up a tick.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use tokio::sync::oneshot;
use zonecast_protocol::recorded::RecordedTick;

use super::RecordingWriter;
use crate::system::unix_time;

/// The most ticks that wait for the disk. Later ones are dropped, which leaves a gap.
const BACKLOG: usize = 200;
/// If no tick comes for this long the world has hung, and what led up to that is worth having.
const SILENCE: Duration = Duration::from_millis(500);

/// Returns what to give each recorded tick to, which answers whether a keyframe is wanted. Once that is dropped
/// and everything is written, the receiver resolves.
pub fn start(
    mut recorder: RecordingWriter,
) -> (impl FnMut(RecordedTick) -> bool + Send + 'static, oneshot::Receiver<()>) {
    let ((sender, ticks), (done, finished)) = (mpsc::sync_channel(BACKLOG), oneshot::channel());
    let wants_keyframe = Arc::new(AtomicBool::new(false));
    let asks = wants_keyframe.clone();
    thread::spawn(move || {
        zonecast_linux::lower_thread_priority();
        loop {
            match ticks.recv_timeout(SILENCE) {
                Ok(recorded) => _ = asks.fetch_or(recorder.write(recorded), Ordering::Relaxed),
                Err(RecvTimeoutError::Timeout) => recorder.flush(),
                Err(RecvTimeoutError::Disconnected) => break,
            }
        }
        drop(recorder);
        _ = done.send(());
    });
    let mut is_dropping = false;
    let give = move |mut recorded: RecordedTick| {
        recorded.frame.time_ms = unix_time().as_millis() as u64;
        let was_dropping = std::mem::replace(&mut is_dropping, sender.try_send(recorded).is_err());
        if is_dropping && !was_dropping {
            tracing::warn!("the flight recorder has fallen behind, and will have a gap");
        }
        wants_keyframe.swap(false, Ordering::Relaxed)
    };
    (give, finished)
}
