//! Where every body really was. It is read afterwards from the server's own flight recording, so that
//! finding the truth costs the server nothing extra.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Result, ensure};
use zonecast::{EntityId, Tick};
use zonecast_persistence::recording::{self, RecordingFile};
use zonecast_protocol::motion::Track;
use zonecast_protocol::recorded::Fact;

#[derive(Default)]
pub struct Truth {
    pub bodies: BTreeMap<EntityId, Track>,
    /// Every change of a body's velocity.
    pub turns: Vec<(EntityId, Tick)>,
}

impl Truth {
    pub fn read(data: &Path) -> Result<Truth> {
        let (mut truth, mut last) = (Truth::default(), None);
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
                    let Fact::Moved(motion) = fact else { continue };
                    let track = truth.bodies.entry(id).or_default();
                    let has_turned =
                        track.newest().is_some_and(|it| it.velocity != motion.velocity);
                    truth.turns.extend(has_turned.then_some((id, motion.tick)));
                    track.push(motion);
                }
            }
        }
        Ok(truth)
    }
}
