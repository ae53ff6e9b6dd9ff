//! Judges what clients drew against the truth.

use std::collections::BTreeMap;
use std::ops::Range;

use anyhow::{Result, ensure};
use zonecast::client::Session;
use zonecast::{EntityId, IVec3, Tick};
use zonecast_bench::screen::{NEAR_MM, compare};
use zonecast_protocol::Moment;

use crate::figures::{Figures, SHOWN, named, percent, percentile};
use crate::truth::Truth;

/// One look at one screen.
pub struct ScreenSample {
    /// Whose it is, its view radius, and the time that it draws.
    pub viewer: (EntityId, i32, Moment),
    pub drawn: BTreeMap<EntityId, IVec3>,
}

impl ScreenSample {
    pub fn of(session: &Session) -> Option<ScreenSample> {
        let viewer = (session.me()?.id(), session.view_radius(), session.view_time());
        let drawn = session.entities().map(|it| (it.id(), it.position())).collect();
        Some(ScreenSample { viewer, drawn })
    }
}

/// Judges the samples that were taken during `ticks`. In the 95th percentiles by distance, a neighbour
/// who is not shown is a kilometre out.
pub fn judge(samples: &[ScreenSample], truth: &Truth, ticks: &Range<Tick>) -> Result<Figures> {
    let judge = |sample: &ScreenSample| {
        compare(&truth.bodies, sample.viewer, |id| sample.drawn.get(&id).copied())
    };
    let measured = samples.iter().filter(|it| ticks.contains(&it.viewer.2.floor()));
    let screens: Vec<_> = measured.filter_map(judge).collect();
    let others = screens.concat();
    let error = |it: &(f32, f32)| f64::from(it.1).min(1e6);
    let nearest = screens.iter().flat_map(|it| it.iter().take(40)).map(error).collect();
    let rest = screens.iter().flat_map(|it| it.iter().skip(40)).map(error);
    let errors = |keep: fn(&(f32, f32)) -> bool| -> Vec<f64> {
        others.iter().filter(|it| keep(it)).map(error).collect()
    };
    let shown = errors(|it| it.1.is_finite());
    ensure!(!shown.is_empty(), "the real clients saw nobody");
    Ok(named([
        ("neighbours_seen", shown.len() as f64 / screens.len() as f64),
        (SHOWN, percent(others.iter().map(|it| it.1.is_finite()))),
        ("p95_error_inside_15_m_mm", percentile(errors(|it| it.0 <= NEAR_MM), 95)),
        ("p95_error_beyond_15_m_mm", percentile(errors(|it| it.0 > NEAR_MM), 95)),
        ("p95_error_of_nearest_40_mm", percentile(nearest, 95)),
        ("rest_within_1_m_percent", percent(rest.map(|mm| mm <= 1000.0))),
        ("p95_error_of_shown_mm", percentile(shown, 95)),
    ]))
}
