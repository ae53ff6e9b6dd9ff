//! Running recorded ticks again, to see whether the game does the same.

use std::sync::Arc;

use zonecast_protocol::changes::Timing;
use zonecast_protocol::recorded::{Fact, Header, Keyframe, RecordedFrame};
use zonecast_protocol::{EntityId, PackError, Tick, pack};

use crate::accounts::Accounts;
use crate::characters::RosterEntry;
use crate::inline::InlineWorld;
use crate::input::WorldInput;
use crate::recording::KeyframeState;
use crate::rules::RulesError;
use crate::setup::{Kinds, Rules};
use crate::space::MapRules;
use crate::world::World;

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
    /// Needs only the game's Rust code: its script, maps and settings are in the recording.
    pub fn new(
        game: &str,
        mut kinds: Kinds,
        header: &Header,
        keyframe: &Keyframe,
    ) -> Result<Replay, ReplayError> {
        let KeyframeState { tuning, maps, world } = pack::decode(&keyframe.state)?;
        kinds.script = world.script.as_ref().map(|it| it.script.clone());
        let rules = Rules::build(game, kinds, tuning, |rules, _, _| {
            for (layout, (features, placements)) in header.maps.iter().zip(maps) {
                rules.maps.push(MapRules::new(layout.clone(), features, placements));
            }
            Ok(())
        });
        let rules = rules.map_err(RulesError)?;
        if crate::recording::header(&rules, header.epoch, header.build) != *header {
            return Err(ReplayError::OtherVersion);
        }
        let (sim, sessions, cluster, entities) = world.restore(Arc::new(rules));
        let mut world = World { sessions, cluster, ..World::new(sim, Accounts::default()) };
        world.record(false);
        Ok(Replay(InlineWorld::with_entities(world, entities)))
    }

    /// Runs the next tick, and returns its facts if they are the recorded ones.
    pub fn tick(
        &mut self,
        frame: &RecordedFrame,
    ) -> Result<Result<Vec<(EntityId, Fact)>, Difference>, ReplayError> {
        let (inputs, found, searches): (Vec<WorldInput>, Vec<RosterEntry>, _) =
            pack::decode(&frame.inputs)?;
        // The tick is told what it will look up of those who are not in the world.
        let directory = &mut self.0.world_mut().sim.directory;
        directory.roster.expect(found);
        directory.roster.names.swap_searches(searches);
        self.0.tick(inputs, Timing::default());
        let facts = self.0.world_mut().take_recorded_tick().expect("it is recorded").frame.facts;
        Ok(compare(frame, &facts).map_or(Ok(facts), Err))
    }
}

fn compare(frame: &RecordedFrame, replayed: &[(EntityId, Fact)]) -> Option<Difference> {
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
