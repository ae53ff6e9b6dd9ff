//! World time: whole ticks for the simulation, and fractions of one for what clients draw.

use std::cell::Cell;
use std::fmt;
use std::ops::{Add, RangeInclusive};
use std::time::Duration;

use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use zonecast_maths::controller::StepContext;
use zonecast_maths::terrain::TerrainView;

/// A step of the world. Ticks stand still while the world is down.
///
/// ```
/// # use zonecast_protocol::Tick;
/// # let now = Tick(100);
/// let ready_at = now + 40;
/// assert!(now < ready_at);
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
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

/// How many ticks there are in a second. It is stored and sent as the milliseconds in one, which is a whole
/// number wherever it can be.
///
/// ```
/// # use std::time::Duration;
/// # use zonecast_protocol::{Moment, TickRate};
/// let rate = TickRate::default();
/// assert_eq!(rate.period(), Duration::from_millis(50));
/// assert_eq!(rate.ticks(Duration::from_millis(120)), 3);
/// assert_eq!(rate.moments(Duration::from_millis(25)), Moment::PER_TICK / 2);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct TickRate(u8);

impl Default for TickRate {
    fn default() -> TickRate {
        TickRate(20)
    }
}

const NANOS_A_SECOND: u128 = 1_000_000_000;

impl TickRate {
    /// The rates that a world can run at.
    pub const RANGE: RangeInclusive<u32> = 10..=60;

    /// `None` outside [`TickRate::RANGE`].
    pub fn new(per_second: u32) -> Option<TickRate> {
        TickRate::RANGE.contains(&per_second).then_some(TickRate(per_second as u8))
    }

    /// The ticks in a second.
    pub fn per_second(self) -> u32 {
        self.0.into()
    }

    /// Whether it is 20 a second.
    pub fn is_default(&self) -> bool {
        *self == TickRate::default()
    }

    /// The length of one tick.
    pub fn period(self) -> Duration {
        Duration::from_secs(1) / self.per_second()
    }

    /// The fewest whole ticks that cover `span`.
    pub fn ticks(self, span: Duration) -> u64 {
        (span.as_nanos() * u128::from(self.0))
            .div_ceil(NANOS_A_SECOND)
            .try_into()
            .unwrap_or(u64::MAX)
    }

    /// `span` in 256ths of a tick, rounded down.
    pub fn moments(self, span: Duration) -> u64 {
        let moments =
            span.as_nanos() * u128::from(Moment::PER_TICK) * u128::from(self.0) / NANOS_A_SECOND;
        moments.try_into().unwrap_or(u64::MAX)
    }

    /// What the controller needs for a step on `terrain` that leads to `tick`.
    #[doc(hidden)]
    pub fn step_to(self, tick: Tick, terrain: TerrainView<'_>) -> StepContext<'_> {
        let terrain = terrain.on(tick.0);
        StepContext { terrain, tick: tick.0, ticks_per_second: self.0.into(), flies: false }
    }
}

impl Serialize for TickRate {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match 1000 % self.per_second() {
            0 => serializer.serialize_u32(1000 / self.per_second()),
            _ => serializer.serialize_f64(1000.0 / f64::from(self.0)),
        }
    }
}

impl<'de> Deserialize<'de> for TickRate {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<TickRate, D::Error> {
        let ms = f64::deserialize(deserializer)?;
        let refusal = || D::Error::custom(format!("a tick of {ms} ms is not 10 to 60 a second"));
        TickRate::new((1000.0 / ms).round() as u32).ok_or_else(refusal)
    }
}

/// Takes a saved world's ticks to another rate, so that each stays as many seconds from the present.
#[derive(Clone, Copy, Debug)]
pub struct RateChange {
    /// The rate that the world was saved at.
    pub from: TickRate,
    /// The new one.
    pub to: TickRate,
    /// The tick on which it was saved.
    pub now: Tick,
}

thread_local! {
    /// With how many ticks it has changed.
 static RATE_CHANGE: Cell<Option<(RateChange, usize)>> = const { Cell::new(None) };
}

impl RateChange {
    /// A tick at the new rate. The present never moves back, and 0, which games use for "never", stays.
    pub fn tick(self, tick: Tick) -> Tick {
        let [from, to] = [self.from, self.to].map(|it| i128::from(it.0));
        let (now, ahead) = (i128::from(self.now.0), i128::from(tick.0) - i128::from(self.now.0));
        let changed = now.max(now * to / from) - (-ahead * to).div_euclid(from);
        match tick.0 {
            0 | u64::MAX => tick,
            _ => Tick(changed.clamp(1, u64::MAX.into()) as u64),
        }
    }

    /// Changes every [`Tick`] that `decode` reads, and counts them. That finds them wherever a game's own types have them.
    pub fn while_decoding<T>(self, decode: impl FnOnce() -> T) -> (T, usize) {
        RATE_CHANGE.set(Some((self, 0)));
        (decode(), RATE_CHANGE.take().map_or(0, |(_, count)| count))
    }
}

impl<'de> Deserialize<'de> for Tick {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Tick, D::Error> {
        let tick = Tick(u64::deserialize(deserializer)?);
        let Some((change, count)) = RATE_CHANGE.get() else { return Ok(tick) };
        RATE_CHANGE.set(Some((change, count + 1)));
        Ok(change.tick(tick))
    }
}
