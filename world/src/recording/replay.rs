//! Running recorded ticks again, to see whether the game does the same.

use std::sync::Arc;

use zonecast_protocol::changes::Timing;
use zonecast_protocol::pack::{self, PackError};
use zonecast_protocol::recorded::{Fact, Frame, Header, Keyframe};
use zonecast_protocol::{EntityId, Tick};

use super::keyframe::State;
use crate::atlas::MapRules;
use crate::inline::InlineWorld;
use crate::input::WorldInput;
use crate::realm::World;
use crate::rules::{Kinds, Rules, RulesError};

/// Why a recording cannot be run again.
#[derive(Debug, thiserror::Error)]
pub enum ReplayError {
    /// It is of another game, engine version or set of kinds and fields.
    #[error("it was made by another version of the game or the engine")]
    OtherVersion,
    /// The game itself is at fault.
    #[error(transparent)]
    Rules(#[from] RulesError),
}

impl From<PackError> for ReplayError {
    /// The bytes have passed their checksum, so they are as some build wrote them.
    fn from(_: PackError) -> ReplayError {
        ReplayError::OtherVersion
    }
}

/// The first thing that went another way.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Difference {
    /// When.
    pub tick: Tick,
    /// To whom.
    pub id: EntityId,
    /// What the recording says happened to it next, if anything.
    pub recorded: Option<Fact>,
    /// What happened this time.
    pub replayed: Option<Fact>,
}

/// A world that was brought back from a keyframe.
pub struct Replay(InlineWorld);

impl Replay {
    /// Needs only the game's code: its maps and settings are in the recording.
    pub fn new(
        game: &str,
        kinds: Kinds,
        header: &Header,
        keyframe: &Keyframe,
    ) -> Result<Replay, ReplayError> {
        let State { tuning, maps, mut frozen, past } = pack::decode(&keyframe.state)?;
        let mut rules = Rules::without_maps(game, kinds, tuning)?;
        for (layout, (sites, placements)) in header.maps.iter().zip(maps) {
            rules.maps.push(MapRules::new(layout.clone(), sites, placements));
        }
        if super::header(&rules, header.epoch, header.build) != *header {
            return Err(ReplayError::OtherVersion);
        }
        let residents = std::mem::take(&mut frozen.residents);
        let mut realm = World::thaw(Arc::new(rules), frozen, past.thaw(), &residents);
        realm.record(false);
        Ok(Replay(InlineWorld::inhabited(realm, residents)))
    }

    /// Runs the next tick, and returns its facts if they are the recorded ones.
    pub fn tick(
        &mut self,
        frame: &Frame,
    ) -> Result<Result<Vec<(EntityId, Fact)>, Difference>, ReplayError> {
        let (inbound, enrolled, answers): (Vec<WorldInput>, _, _) = pack::decode(&frame.inputs)?;
        self.0.world_mut().remind(enrolled, answers);
        self.0.tick(inbound, Timing::default());
        let facts = self.0.world_mut().take_recorded_tick().expect("it is recorded").frame.facts;
        Ok(compare(frame, &facts).map_or(Ok(facts), Err))
    }
}

fn compare(frame: &Frame, replayed: &[(EntityId, Fact)]) -> Option<Difference> {
    let same = frame.facts.iter().zip(replayed).take_while(|(old, new)| old == new).count();
    let (recorded, replayed) = (&frame.facts[same..], &replayed[same..]);
    // Where one list has a fact more, the other's first is of an entity that may be blameless.
    let next = |facts: &[(EntityId, Fact)], id| {
        facts.iter().find(|(whose, _)| *whose == id).map(|(_, fact)| fact.clone())
    };
    let suspects = recorded.first().into_iter().chain(replayed.first()).map(|&(id, _)| id);
    let differences = suspects.map(|id| Difference {
        tick: frame.tick,
        id,
        recorded: next(recorded, id),
        replayed: next(replayed, id),
    });
    differences.min_by_key(|difference| difference.recorded == difference.replayed)
}
