//! The world's side of the flight recorder: what each tick notes, keyframes, and running both again.

mod keyframe;

mod recorder;

use zonecast_protocol::recorded::{Header, RecordedKind};

pub(crate) use self::keyframe::{EntitiesByZone, KeyframeState};
pub(crate) use self::recorder::TickRecorder;
pub use crate::replay::{Difference, Replay, ReplayError};
use crate::rules::KindRules;
use crate::setup::Rules;

/// What a recording of this game starts with.
pub fn header(rules: &Rules, epoch: u64, build: u64) -> Header {
    Header {
        game: rules.game.clone(),
        engine: env!("CARGO_PKG_VERSION").into(),
        build,
        epoch,
        rate: rules.rate,
        kinds: rules.kinds.iter().map(describe).collect(),
        maps: rules.maps.iter().map(|map| map.terrain.layout().clone()).collect(),
    }
}

fn describe(kind: &KindRules) -> RecordedKind {
    RecordedKind {
        name: kind.name.clone(),
        fields: kind.fields.iter().map(|field| field.name.into()).collect(),
        public: kind.public_count(),
    }
}
