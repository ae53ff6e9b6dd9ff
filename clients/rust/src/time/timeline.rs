//! A client's three clocks: the world's present, the time of its predicted character, whose inputs
//! just reach the server in time, and the time at which others are interpolated, a little behind. None ever goes back,
//! and each follows a changed estimate by running slightly fast or slow.
//!
//! Inside, times are seconds since the welcome, so they are as precise at any tick as at tick 0.

use std::time::Duration;

use zonecast_protocol::downstream::Welcome;
use zonecast_protocol::motion::max_coast_ticks;
use zonecast_protocol::{Moment, Tick, TickRate};

use crate::Stats;
use crate::time::arrivals::Arrivals;
use crate::time::clock::Clock;

/// Time runs this much fast or slow to close a small gap, which the eye does not notice.
const GENTLE_SLEW: f64 = 0.05;
/// The most for a large gap. Up to four margins move one time, and together must not stop it.
const HARD_SLEW: f64 = 0.25;
/// A time that is this many seconds behind jumps forward instead.
const JUMP: f64 = 0.1;
/// The most jitter that is buffered against. It counts twice towards how far a shot is rewound, so more
/// would have the server refuse honest hits. A frame that is later than this is extrapolated over.
const MAX_JITTER: f64 = 0.1;
/// An input is to reach the gateway this long before its tick, for the clock's error and the hop to the world.
const INPUT_MARGIN: f64 = 0.006;
/// A frame is to arrive this long before it is drawn.
const FRAME_MARGIN: f64 = 0.003;
/// Inputs leave this much sooner for each that the server has found late, up to the second number.
const LATE_PENALTY: (f64, f64) = (0.015, 0.075);
/// What share of that penalty, and how much of a long gap between updates, is forgotten in a second.
const PENALTY_DECAY: f64 = 0.2;
const GAP_DECAY: f64 = 0.02;
/// The view time stays within this, and its delay, of the newest frame.
const LONGEST_BUFFER: Duration = Duration::from_secs(2);

/// The estimates that the times are made of, in seconds.
#[derive(Clone, Copy, Debug, Default)]
struct Margins {
    offset: f64,
    round_trip: f64,
    jitter: f64,
    lateness: f64,
    /// What the lead has besides the network's share. It is often below 0, since an input is chosen when its tick begins
    /// and is needed only when that ends.
    headroom: f64,
    delay: f64,
}

impl Margins {
    fn approach(&mut self, target: Margins, elapsed: f64) {
        let slew = |value: &mut f64, target: f64| {
            let gap = target - *value;
            let most = elapsed * (2.0 * gap.abs()).clamp(GENTLE_SLEW, HARD_SLEW);
            *value += gap.clamp(-most, most);
        };
        if target.offset > self.offset + JUMP {
            self.offset = target.offset;
        }
        if target.lateness < self.lateness - JUMP {
            self.lateness = target.lateness;
        }
        slew(&mut self.offset, target.offset);
        slew(&mut self.round_trip, target.round_trip);
        slew(&mut self.jitter, target.jitter);
        slew(&mut self.lateness, target.lateness);
        slew(&mut self.headroom, target.headroom);
        slew(&mut self.delay, target.delay);
    }

    fn lead(&self) -> f64 {
        self.round_trip / 2.0 + self.jitter + self.headroom
    }
}

#[derive(Debug, Default)]
pub(crate) struct Timeline {
    rate: TickRate,
    local_origin: Duration,
    world_origin: Moment,
    clock: Clock,
    arrivals: Arrivals,
    margins: Option<Margins>,
    advanced_at: f64,
    /// The longest gap between recent updates, up to a tick. An input may be chosen that late.
    gap: f64,
    penalty: f64,
    /// How much sooner inputs have to arrive where the character is now.
    pub extra_lead: Duration,
    /// Whether the next update is to skip to the next tick.
    is_hurried: bool,

    /// How many ticks behind the newest frame the server wants others drawn.
    pub delay_ticks: u64,
    /// The tick of the newest frame.
    pub newest: Tick,
    pub world: Moment,
    pub own: Moment,
    pub view: Moment,
}

impl Timeline {
    pub fn new(welcome: &Welcome, first_ping: u32, now: Duration) -> Timeline {
        let Welcome { tick, rate, frame_ticks, delay_ticks, .. } = *welcome;
        Timeline {
            rate,
            local_origin: now,
            world_origin: tick.into(),
            clock: Clock::new(first_ping),
            gap: rate.period().as_secs_f64(),
            delay_ticks: frame_ticks.max(delay_ticks),
            newest: tick,
            world: tick.into(),
            own: tick.into(),
            view: tick.into(),
            ..Timeline::default()
        }
    }

    fn local(&self, now: Duration) -> f64 {
        now.saturating_sub(self.local_origin).as_secs_f64()
    }

    fn moment_seconds(&self) -> f64 {
        self.rate.period().as_secs_f64() / Moment::PER_TICK as f64
    }

    fn seconds(&self, moment: Moment) -> f64 {
        moment.0.wrapping_sub(self.world_origin.0) as i64 as f64 * self.moment_seconds()
    }

    fn moment(&self, seconds: f64) -> Moment {
        let moments = (seconds / self.moment_seconds()).round() as i64;
        Moment(self.world_origin.0.saturating_add_signed(moments))
    }

    pub fn ping(&mut self, now: Duration) -> Option<u32> {
        self.clock.ping(self.local(now))
    }

    pub fn pong(&mut self, number: u32, world: Moment, now: Duration) {
        self.clock.pong(number, self.seconds(world), self.local(now));
    }

    pub fn frame(&mut self, advance: u64, now: Duration) {
        self.newest = self.newest + advance;
        self.arrivals.record(self.seconds(self.newest.into()), self.local(now));
    }

    pub fn has_time(&self) -> bool {
        self.clock.estimate.is_some()
    }

    /// The earliest tick that a later update can draw. Nothing older needs to be kept.
    pub fn horizon(&self) -> Tick {
        self.newest.back(self.rate.ticks(LONGEST_BUFFER)).back(self.delay_ticks)
    }

    /// The server has found an input late.
    pub fn note_late_input(&mut self) {
        self.penalty = (self.penalty + LATE_PENALTY.0).min(LATE_PENALTY.1);
    }

    /// Has the next update begin the next tick, so that an ability need not wait for that.
    pub fn hurry(&mut self) {
        self.is_hurried = true;
    }

    /// Moves the three times on to `now`.
    pub fn advance(&mut self, now: Duration) {
        let Some(estimate) = self.clock.estimate else { return };
        let (now, period) =
            (self.local(now).max(self.advanced_at), self.rate.period().as_secs_f64());
        let elapsed = now - self.advanced_at;
        self.penalty *= (-PENALTY_DECAY * elapsed).exp();
        let last_gap = self.gap;
        self.gap = elapsed.max(last_gap - GAP_DECAY * elapsed).min(period);
        // This very update's input would be late, and after a slow picture a skip does not show.
        self.margins.iter_mut().for_each(|it| it.headroom += (self.gap - last_gap).max(0.0));
        let target = Margins {
            offset: estimate.offset,
            round_trip: estimate.round_trip,
            jitter: estimate.spread.max(self.arrivals.spread).min(MAX_JITTER),
            lateness: self.arrivals.least,
            headroom: INPUT_MARGIN + self.extra_lead.as_secs_f64() + self.penalty + self.gap
                - period,
            delay: self.delay_ticks as f64 * period
                + self.arrivals.spread.min(MAX_JITTER)
                + FRAME_MARGIN,
        };
        if self.margins.is_none() {
            (self.world, self.own, self.view) = Default::default();
        }
        let (mut margins, before) = (self.margins.unwrap_or(target), self.own);
        margins.approach(target, elapsed);
        // Abilities in quick succession must not take it ever further ahead.
        if std::mem::take(&mut self.is_hurried) && margins.headroom < target.headroom + period / 2.0
        {
            let next = self.seconds((before.floor() + 1).into()) + elapsed.min(period / 2.0);
            margins.headroom += (next - (now + margins.offset + margins.lead())).clamp(0.0, period);
        }
        (self.margins, self.advanced_at) = (Some(margins), now);

        let world = now + margins.offset;
        self.world = self.world.max(self.moment(world));
        self.own = self.own.max(self.moment(world + margins.lead()));
        let view = self.moment(now - margins.lateness - margins.delay);
        let (first, last) =
            (self.horizon().into(), (self.newest + max_coast_ticks(self.rate)).into());
        self.view = self.view.max(view.clamp(first, last));
    }

    /// How long after the last advance the own time will be just past its next whole tick.
    pub fn until_next_tick(&self) -> Duration {
        // Aiming past the tick saves a second wake when the time is running slow.
        let moments = Moment::PER_TICK - self.own.fraction() + Moment::PER_TICK / 16;
        Duration::from_secs_f64(moments as f64 * self.moment_seconds())
    }

    pub fn report(&self, stats: &mut Stats) {
        let Some(margins) = self.margins else { return };
        let span = |seconds| Duration::try_from_secs_f64(seconds).unwrap_or_default();
        stats.rtt = span(margins.round_trip);
        stats.jitter = span(margins.jitter);
        stats.input_lead = span(margins.lead());
        stats.interpolation_delay = span(margins.delay);
    }
}
