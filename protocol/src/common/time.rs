//! World time: whole ticks for the simulation, and fractions of one for what clients draw.

use std::fmt;
use std::ops::Add;
use std::time::Duration;

use serde::{Deserialize, Serialize};

/// A step of the world. Ticks stand still while the world is down.
///
/// ```
/// # use zonecast_protocol::Tick;
/// # let now = Tick(100);
/// let ready_at = now + 40;
/// assert!(now < ready_at);
/// ```
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
#[serde(transparent)]
pub struct Tick(pub u64);

impl Tick {
    /// How many ticks have passed since `earlier`; 0 if it is not earlier.
    ///
    /// ```
    /// # use zonecast_protocol::Tick;
    /// let (rested_at, now) = (Tick(100), Tick(160));
    /// let mana_regained = now.since(rested_at) / 20;
    /// assert_eq!(mana_regained, 3);
    /// ```
    pub fn since(self, earlier: Tick) -> u64 {
        self.0.saturating_sub(earlier.0)
    }

    /// The tick that many before this one, or tick 0.
    ///
    /// ```
    /// # use zonecast_protocol::Tick;
    /// let (mut hits, now) = (vec![Tick(20), Tick(130), Tick(150)], Tick(160));
    /// hits.retain(|&hit| hit >= now.back(40));
    /// assert_eq!(hits, [Tick(130), Tick(150)]);
    /// ```
    pub fn back(self, ticks: u64) -> Tick {
        Tick(self.0.saturating_sub(ticks))
    }
}

impl Add<u64> for Tick {
    type Output = Tick;

    fn add(self, ticks: u64) -> Tick {
        Tick(self.0.saturating_add(ticks))
    }
}

impl fmt::Display for Tick {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// World time in 256ths of a tick.
///
/// ```
/// # use zonecast_protocol::{Moment, Tick};
/// let time = Moment(10 * Moment::PER_TICK + 64);
/// assert_eq!((time.floor(), time.fraction(), time.ceil()), (Tick(10), 64, Tick(11)));
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Moment(pub u64);

impl Moment {
    /// The moments in one tick.
    pub const PER_TICK: u64 = 256;

    /// The last tick at or before this moment.
    pub fn floor(self) -> Tick {
        Tick(self.0 / Self::PER_TICK)
    }

    /// The first tick at or after this moment.
    pub fn ceil(self) -> Tick {
        Tick(self.0.div_ceil(Self::PER_TICK))
    }

    /// How far past [`Moment::floor`] this is, in 256ths.
    pub fn fraction(self) -> u64 {
        self.0 % Self::PER_TICK
    }
}

impl From<Tick> for Moment {
    fn from(tick: Tick) -> Moment {
        Moment(tick.0.saturating_mul(Moment::PER_TICK))
    }
}

/// How long a tick is.
///
/// ```
/// # use std::time::Duration;
/// # use zonecast_protocol::{Moment, TickRate};
/// let rate = TickRate::default();
/// assert_eq!(rate.period(), Duration::from_millis(50));
/// assert_eq!(rate.ticks(Duration::from_millis(120)), 3);
/// assert_eq!(rate.moments(Duration::from_millis(25)), Moment::PER_TICK / 2);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct TickRate {
    /// Milliseconds in one tick.
    pub tick_ms: u32,
}

impl Default for TickRate {
    fn default() -> TickRate {
        TickRate { tick_ms: 50 }
    }
}

impl TickRate {
    /// The length of one tick.
    pub fn period(self) -> Duration {
        Duration::from_millis(self.tick_ms.into())
    }

    /// The fewest whole ticks that cover `span`.
    pub fn ticks(self, span: Duration) -> u64 {
        span.as_micros().div_ceil(self.period().as_micros()).try_into().unwrap_or(u64::MAX)
    }

    /// `span` in 256ths of a tick, rounded down.
    pub fn moments(self, span: Duration) -> u64 {
        let moments = span.as_micros() * u128::from(Moment::PER_TICK) / self.period().as_micros();
        moments.try_into().unwrap_or(u64::MAX)
    }
}
