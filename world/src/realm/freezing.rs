//! Recording a world, and bringing one back from a keyframe.

use std::collections::VecDeque;
use std::sync::Arc;

use zonecast_protocol::recorded::RecordedTick;

use super::World;
use crate::history::Census;
use crate::names::Answers;
use crate::orders::Intake;
use crate::recording::{Freeze, Frozen, Zones};
use crate::roster::Enrolment;
use crate::rules::Rules;

impl World {
    /// The world as a keyframe has it, with `residents` already in their zones.
    pub(crate) fn thaw(
        rules: Arc<Rules>,
        frozen: Frozen,
        past: VecDeque<Arc<Census>>,
        residents: &Zones,
    ) -> World {
        let Frozen {
            meta,
            next_id,
            logins,
            post,
            alarms,
            singletons,
            instances,
            unix_time,
            muted,
            throttle,
            charges,
            share,
            arriving,
            ..
        } = frozen;
        let mut realm = World {
            logins,
            post,
            alarms,
            singletons,
            instances,
            unix_time,
            muted,
            throttle,
            charges,
            share,
            past,
            ..World::empty(rules, meta, next_id)
        };
        for (zone, residents) in residents.iter().chain(&arriving) {
            realm.directory.extend(residents.iter().map(|resident| (resident.id, *zone)));
        }
        let intake = |(zone, arrivals)| {
            (zone, Intake { arrivals: Arc::unwrap_or_clone(arrivals), ..Intake::default() })
        };
        realm.intakes = arriving.into_iter().map(intake).collect();
        realm
    }

    /// All but the residents, which their zones add. Between ticks, an intake has only arrivals.
    pub(super) fn freeze(&self) -> Freeze {
        let frozen = Frozen {
            meta: self.meta.clone(),
            next_id: self.next_id,
            logins: self.logins.clone(),
            post: self.post.clone(),
            alarms: self.alarms.clone(),
            singletons: self.singletons.clone(),
            instances: self.instances.clone(),
            unix_time: self.unix_time,
            muted: self.muted.clone(),
            throttle: self.throttle,
            charges: self.charges.clone(),
            share: self.share.clone(),
            arriving: self.arriving().map(|(zone, all)| (zone, Arc::new(all.to_vec()))).collect(),
            residents: Vec::new(),
        };
        Freeze { rules: self.rules.clone(), frozen, past: self.past.clone() }
    }

    /// Makes a [`RecordedTick`] of each tick from the next on, which changes nothing in the world. With
    /// `keyframe`, the next one starts with a keyframe.
    pub fn record(&mut self, keyframe: bool) {
        self.recording.get_or_insert_default().wants_keyframe |= keyframe;
    }

    /// The tape of the last tick.
    pub fn take_recorded_tick(&mut self) -> Option<RecordedTick> {
        self.recording.as_mut()?.tape.take()
    }

    /// Tells a replay what its next tick will look up of those who are not in the world.
    pub(crate) fn remind(&mut self, enrolled: Vec<Enrolment>, answers: Answers) {
        for (id, key) in enrolled {
            self.roster.enrol(id, key.map(|key| (key, "".into())));
        }
        self.names.swap_answers(answers);
    }
}
