//! How late frames arrive, and how much that varies. All times are in seconds.
//!
//! Lateness is local time minus the frame's time, so it includes the clock's offset and does not
//! depend on estimating it.

use std::collections::VecDeque;

/// A delay longer than this is a stall, not jitter. No buffer that a player would put up with could
/// hide it, and trying to would keep the client behind long after the stall.
pub(crate) const STALL: f64 = 0.15;
const WINDOW: f64 = 3.0;
const SAMPLES: usize = 128;
/// Less of a gain on the frame before is noise, and means that the backlog is over.
const DRAINING_GAIN: f64 = 0.002;

#[derive(Debug, Default)]
pub(crate) struct Arrivals {
    /// When each recent frame arrived, and how late.
    samples: VecDeque<(f64, f64)>,
    previous: Option<f64>,
    /// Whether the frames now arriving are the backlog of a stall.
    draining: bool,
    /// The least recent lateness.
    pub least: f64,
    /// How much later than that all but a twentieth of the frames were at most.
    pub spread: f64,
}

impl Arrivals {
    pub fn record(&mut self, frame_time: f64, now: f64) {
        let lateness = now - frame_time;
        let rise = self.previous.replace(lateness).map_or(0.0, |previous| lateness - previous);
        let catching_up = rise < -DRAINING_GAIN && lateness > self.least + self.spread;
        self.draining = rise > STALL || (self.draining && catching_up);
        if self.draining {
            return;
        }
        while self.samples.len() >= SAMPLES
            || self.samples.front().is_some_and(|&(arrived, _)| now - arrived > WINDOW)
        {
            self.samples.pop_front();
        }
        self.samples.push_back((now, lateness));

        let mut scratch = [0.0; SAMPLES];
        let values = &mut scratch[..self.samples.len()];
        values.iter_mut().zip(&self.samples).for_each(|(value, sample)| *value = sample.1);
        let rank = values.len() - 1 - values.len() / 20;
        let (lower, &mut high, _) = values.select_nth_unstable_by(rank, f64::total_cmp);
        self.least = lower.iter().copied().fold(high, f64::min);
        self.spread = high - self.least;
    }
}
