//! How often a worker makes frames, and what follows from that. It is the settings, less whatever that worker
//! has shed.

use std::time::Duration;

use zonecast_protocol::Moment;
use zonecast_protocol::link::Netcode;
use zonecast_protocol::motion_record::MAX_AGE;

use super::load_shedding::Shedding;
use super::view_config::ViewConfig;

/// Views look for those who have walked into them at most this many ticks apart, unless frames are.
const SURVEY_TICKS: u64 = 4;
/// For each tick that passes between two looks, an entity enters this much sooner, so that two who run at
/// each other are on screen by the time they are within the radius.
const EARLY_PER_TICK: i32 = 600;

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Pacing {
    pub frame_ticks: u64,
    /// For how many ticks a change that is not near may wait for a frame.
    pub far_wait: u64,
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
    ) -> Pacing {
        let interval = Duration::from_millis((1000 / netcode.frames_per_second.max(1)).into());
        let frame_ticks = rate.ticks(interval).max(shedding.frame_ticks);
        // Clients draw two frames behind. A lower frame rate is the server's doing, and not held
        // against them.
        let slower = (2 * (frame_ticks - 1)).min(Netcode::MAX_EXTRA_REWIND_TICKS);
        let limit = rate.moments(Duration::from_millis(netcode.max_rewind_ms.into()));
        // A record can say that it is this old, and clients draw that far behind, so the wait hardly shows.
        let far_wait = if frame_ticks == 1 && netcode.near_radius < reach { MAX_AGE } else { 0 };
        // A survey is made with a frame, and so may wait too.
        let survey_ticks = frame_ticks * (SURVEY_TICKS / frame_ticks).max(1) - far_wait / 2;
        let early = EARLY_PER_TICK * (survey_ticks + far_wait - 1) as i32;
        Pacing {
            frame_ticks,
            far_wait,
            survey_ticks,
            entry: reach.min(netcode.view_radius + early),

            max_rewind: limit + slower * Moment::PER_TICK,
        }
    }
}
