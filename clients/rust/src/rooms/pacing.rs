//! When to run each frame, and which frame an input can still reach. Times are seconds on the session's
//! clock. The room's own clock is never needed: it shows in when frames arrive.

use std::collections::VecDeque;

/// Jitter is judged on the arrivals of this long.
const WINDOW: f64 = 3.0;
/// The jitter buffer grows no larger, and a position that is further off jumps or waits.
const MAX_JITTER: f64 = 0.25;
/// Allows for timers, and for jitter that the window has not shown.
const MARGIN: f64 = 0.01;
/// A player who predicts has at most this much input delay, and rolls back the rest.
const MAX_DELAY: f64 = 0.1;
/// How much faster or slower frames may run to get to where they should be.
const SLEW: f64 = 0.1;
const PINGS_KEPT: usize = 5;
const PING_EVERY: [f64; 2] = [0.2, 2.0];

#[derive(Debug)]
pub(super) struct Pacing {
    period: f64,
    /// When a frame came, and when frame 0 would then have.
    arrivals: VecDeque<(f64, f64)>,
    round_trips: VecDeque<f64>,
    /// The number of the last ping, and when it left.
    ping: (u32, f64),
    /// In frames, with when it was there.
    position: Option<(f64, f64)>,
}

impl Pacing {
    /// `round_trip` serves until one to the room has been measured.
    pub fn new(frame_rate: u32, round_trip: f64) -> Pacing {
        Pacing {
            period: 1.0 / f64::from(frame_rate),
            arrivals: VecDeque::new(),
            round_trips: [round_trip].into(),
            ping: (0, f64::MIN),
            position: None,
        }
    }

    /// Forgets what it knew: `frame` is the room's newest at the time `at`.
    pub fn restart(&mut self, frame: u32, at: f64) {
        self.arrivals.clear();
        self.position = None;
        self.arrived(frame, at);
    }

    pub fn arrived(&mut self, frame: u32, at: f64) {
        while self.arrivals.pop_front_if(|(then, _)| *then < at - WINDOW).is_some() {}
        self.arrivals.push_back((at, at - f64::from(frame) * self.period));
    }

    /// The number of a ping to send, if one is due.
    pub fn ping(&mut self, now: f64) -> Option<u32> {
        let gap = PING_EVERY[usize::from(self.ping.0 as usize >= PINGS_KEPT)];
        // A second would make the answer to the first useless.
        let gap = gap.max(2.0 * self.round_trips.back().copied().unwrap_or(0.0));
        (now >= self.ping.1 + gap).then(|| {
            self.ping = (self.ping.0 + 1, now);
            self.ping.0
        })
    }

    pub fn pong(&mut self, number: u32, at: f64) {
        if number == self.ping.0 {
            self.round_trips.push_back(at - self.ping.1);
            self.round_trips.drain(..self.round_trips.len().saturating_sub(PINGS_KEPT));
        }
    }

    /// When frame 0 arrived, going by the promptest of late and by the slowest.
    fn origins(&self) -> (f64, f64) {
        let newest = self.arrivals.back().map_or(0.0, |(_, origin)| *origin);
        let origins = || self.arrivals.iter().map(|(_, origin)| *origin);
        let (early, late) = (origins().fold(newest, f64::min), origins().fold(newest, f64::max));
        (early.max(newest - MAX_JITTER), late.min(newest + MAX_JITTER))
    }

    /// From the promptest arrival of a frame to the room having an answer to it, in frames.
    pub fn lead(&self) -> f64 {
        let (early, late) = self.origins();
        let round_trip = self.round_trips.iter().copied().fold(f64::MAX, f64::min);
        (round_trip + late - early + MARGIN) / self.period
    }

    /// The room's frame, with its fraction, when what is sent now gets there.
    pub fn reach(&self, now: f64) -> f64 {
        (now - self.origins().0) / self.period + self.lead()
    }

    /// Where to be so that the next frame is already here.
    pub fn buffered(&self, now: f64) -> f64 {
        (now - self.origins().1 - MARGIN) / self.period
    }

    /// Where to be when predicting: a third of the lag is input delay, which shortens rollbacks.
    pub fn predicted(&self, now: f64) -> f64 {
        self.reach(now) - (self.lead() / 3.0).min(MAX_DELAY / self.period).floor()
    }

    pub fn position(&self) -> f64 {
        self.position.map_or(0.0, |(position, _)| position)
    }

    /// Moves on with the clock and towards `target`, never backwards, and not past `limit`.
    pub fn advance(&mut self, now: f64, target: f64, limit: f64) {
        let (last, then) = self.position.unwrap_or((target.min(limit), now));
        let step = (now - then) / self.period;
        let position = match target - (last + step) {
            error if error.abs() * self.period > MAX_JITTER => target,
            error => last + step + error.clamp(-SLEW * step, SLEW * step),
        };
        self.position = Some((position.min(limit).max(last), now));
    }

    /// Moves on with the clock alone, for frames that are made here. A pause is not made up for.
    pub fn run_free(&mut self, now: f64) {
        let (last, then) =
            self.position.unwrap_or_else(|| ((now - self.origins().0) / self.period, now));
        self.position = Some((last + (now - then).min(MAX_JITTER) / self.period, now));
    }
}
