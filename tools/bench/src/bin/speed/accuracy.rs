//! A few real clients note what they draw. Afterwards, that is compared with the server's own flight
//! recording, so that finding the truth costs the server nothing extra.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::path::Path;
use std::time::Duration;

use anyhow::{Result, ensure};
use serde_json::json;
use zonecast::__private::Walker;
use zonecast::client::Client;
use zonecast::{EntityId, IVec3, Random};
use zonecast_bench::screen::{NEAR_MM, compare};
use zonecast_persistence::recording::{self, RecordingFile};
use zonecast_protocol::Moment;
use zonecast_protocol::motion::Track;
use zonecast_protocol::recorded::Fact;

use crate::figures::{Figures, percentile};

/// One look at one screen.
pub struct ScreenSample {
    viewer: (EntityId, i32, Moment),
    drawn: BTreeMap<EntityId, IVec3>,
}

/// Walks, and looks about 5 times a second. It returns only if the connection is lost.
pub async fn survey(
    mut client: Client,
    mut random: Random,
    samples: &RefCell<Vec<ScreenSample>>,
) -> Result<()> {
    let mut walker = Walker::default();
    loop {
        let alone = walker.steer(&mut client, &mut random);
        client.pump(alone.min(Duration::from_millis(50))).await?;
        while client.poll_event().is_some() {}
        if let Some(me) = client.me().filter(|_| random.chance(25)) {
            let viewer = (me.id(), client.view_radius(), client.view_time());
            let drawn = client.entities().map(|it| (it.id(), it.position())).collect();
            samples.borrow_mut().push(ScreenSample { viewer, drawn });
        }
    }
}

fn truth(data: &Path) -> Result<BTreeMap<EntityId, Track>> {
    let (mut bodies, mut last) = (BTreeMap::<_, Track>::new(), None);
    for path in recording::list(&data.join("recordings"))? {
        let Some((_, frames)) =
            RecordingFile::open(&path)?.map(RecordingFile::play).transpose()?.flatten()
        else {
            continue;
        };
        for frame in frames {
            let frame = frame?;
            let previous = last.replace(frame.tick);
            ensure!(previous.is_none_or(|it| it + 1 == frame.tick), "the recording has a gap");
            for (id, fact) in frame.facts {
                if let Fact::Moved(motion) = fact {
                    bodies.entry(id).or_default().push(motion);
                }
            }
        }
    }
    Ok(bodies)
}

/// In the 95th percentiles by distance, a neighbour who is not shown is a kilometre out.
pub fn judge(samples: &[ScreenSample], data: &Path) -> Result<Figures> {
    let bodies = truth(data)?;
    let judge = |sample: &ScreenSample| {
        compare(&bodies, sample.viewer, |id| sample.drawn.get(&id).copied())
    };
    let screens: Vec<_> = samples.iter().filter_map(judge).collect();
    let others = screens.concat();
    let error = |it: &(f32, f32)| f64::from(it.1).min(1e6);
    let nearest = screens.iter().flat_map(|it| it.iter().take(40)).map(error).collect();
    let rest: Vec<_> = screens.iter().flat_map(|it| it.iter().skip(40)).map(error).collect();
    let within_a_metre = rest.iter().filter(|&&it| it <= 1000.0).count();
    let errors = |keep: fn(&(f32, f32)) -> bool| -> Vec<f64> {
        others.iter().filter(|it| keep(it)).map(error).collect()
    };
    let shown = errors(|it| it.1.is_finite());
    ensure!(!shown.is_empty(), "the real clients saw nobody");
    let figures = [
        ("neighbours_seen", shown.len() as f64 / samples.len() as f64),
        ("neighbours_shown_percent", 100.0 * shown.len() as f64 / others.len() as f64),
        ("p95_error_inside_15_m_mm", percentile(errors(|it| it.0 <= NEAR_MM), 95)),
        ("p95_error_beyond_15_m_mm", percentile(errors(|it| it.0 > NEAR_MM), 95)),
        ("p95_error_of_nearest_40_mm", percentile(nearest, 95)),
        ("rest_within_1_m_percent", 100.0 * within_a_metre as f64 / rest.len() as f64),
        ("p95_error_of_shown_mm", percentile(shown, 95)),
    ];
    Ok(figures.into_iter().map(|(name, value)| (name.into(), json!(value))).collect())
}
