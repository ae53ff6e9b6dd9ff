//! How often a worker makes frames, and what follows from that. It is the settings, less whatever that worker
//! has shed.

use std::time::Duration;

use zonecast_protocol::Moment;
use zonecast_protocol::link::Netcode;
use zonecast_protocol::motion_record::MAX_AGE;

use super::load_shedding::Shedding;
use super::view_config::ViewConfig;

/// Views look for those who have walked into them at most this far apart, unless frames are.
const SURVEY_INTERVAL: Duration = Duration::from_millis(200);
/// An entity enters the view sooner by what two who run at each other cover between two looks, at this many
/// millimetres a second. They are then on screen by the time they are within the radius.
const CLOSING_SPEED: u64 = 12_000;
/// Shedding leaves a client this many.
const MIN_FRAMES_PER_SECOND: u32 = 4;

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Pacing {
    pub frame_ticks: u64,
    /// For how many ticks a change that is not near may wait for a frame.
    pub far_wait: u64,
    /// How many ticks behind the newest frame clients have to draw, so that changes reach them in time.
    pub delay_ticks: u64,
    /// Whether the worker has so many players that sharing writes is worth that wait.
    pub is_busy: bool,
    pub survey_ticks: u64,
    /// The distance at which an entity enters the view.
    pub entry: i32,

    /// How far back a shot may be judged, in 256ths of a tick.
    pub max_rewind: u64,
}

impl Pacing {
    pub fn new(
        &ViewConfig { netcode, rate, reach, .. }: &ViewConfig,
        shedding: Shedding,
        is_busy: bool,
    ) -> Pacing {
        let frame_ticks = u64::from(rate.per_second().div_ceil(netcode.frames_per_second.max(1)))
            .max(shedding.frame_ticks.min(u64::from(rate.per_second() / MIN_FRAMES_PER_SECOND)));
        // Clients draw up to two frames behind. A lower frame rate is the server's doing, and not held
        // against them.
        let slower = (2 * (frame_ticks - 1)).min(rate.ticks(Netcode::MAX_EXTRA_REWIND));
        let limit = rate.moments(Duration::from_millis(netcode.max_rewind_ms.into()));
        // A record can say that it is this old.
        let far_wait =
            if is_busy && frame_ticks == 1 && netcode.near_radius < reach { MAX_AGE } else { 0 };
        // A survey is made with a frame, and so may wait too.
        let survey_ticks =
            frame_ticks * (rate.ticks(SURVEY_INTERVAL) / frame_ticks).max(1) - far_wait / 2;
        let early =
            (CLOSING_SPEED * (survey_ticks + far_wait - 1) / u64::from(rate.per_second())) as i32;
        Pacing {
            frame_ticks,
            far_wait,
            delay_ticks: frame_ticks.max(far_wait),
            is_busy,
            survey_ticks,
            entry: reach.min(netcode.view_radius + early),

            max_rewind: limit + slower * Moment::PER_TICK,
        }
    }
}
