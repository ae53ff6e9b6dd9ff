//! The public states that a world sends its neighbours and takes from them: public fields, solids and tiles. Only
//! changes are sent, since a zone can have thousands that stay as they are. Entities without a body go to all worlds.

use zonecast_protocol::{EntityId, Tick, ZoneKey};

use crate::input::ZoneStates;
use crate::simulation::Simulation;
use crate::space::Segment;

/// How much of a zone a neighbour is to be sent.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Extent {
    Changes,
    /// Also the states of all that can move. A neighbour drops those when it has not heard of them for a while.
    Mobile,
    All,
}

/// Whether a neighbour keeps an entity until it is told that it has gone.
fn is_kept(zone: ZoneKey, id: EntityId, sim: &Simulation) -> bool {
    let state = sim.public.get(zone, id);
    state.is_some_and(|it| zone.space == sim.rules.nowhere() || sim.rules.is_fixed(it.kind))
}

/// `sim.restated` has to be in order.
pub(super) fn describe_zone(zone: ZoneKey, extent: Extent, sim: &Simulation) -> Option<ZoneStates> {
    let changed = &sim.restated[sim.restated.partition_point(|it| it.0 < zone)..];
    let mut ids = Vec::from_iter(changed.iter().take_while(|it| it.0 == zone).map(|it| it.1));
    if extent != Extent::Changes {
        ids.extend(
            sim.public
                .ids_in(zone)
                .into_iter()
                .filter(|&id| extent == Extent::All || !is_kept(zone, id, sim)),
        );
    }
    ids.sort_unstable();
    ids.dedup();
    let mut states = ZoneStates {
        zone,
        is_complete: extent == Extent::All,
        present: Vec::new(),
        gone: Vec::new(),
    };
    for &id in &ids {
        let segment = sim
            .history
            .current(zone, id)
            .copied()
            .filter(|it| !it.is_ghost && is_kept(zone, id, sim));
        match sim.public.get(zone, id) {
            Some(state) => states.present.push((id, state.clone(), segment)),
            None => states.gone.push(id),
        }
    }
    (states.is_complete || !ids.is_empty()).then_some(states)
}

/// Takes a zone as it was at the end of `tick`, once history has its moving bodies.
pub(super) fn apply_states(states: ZoneStates, tick: Tick, sim: &mut Simulation) {
    let ZoneStates { zone, is_complete, present, mut gone } = states;
    if is_complete {
        gone = sim.public.ids_in(zone);
        gone.retain(|id| present.binary_search_by_key(id, |it| it.0).is_err());
    }
    for id in gone {
        if is_kept(zone, id, sim) {
            sim.remove_from_history(zone, id, tick);
            sim.remove_public_state(zone, id, tick + 1);
        }
    }
    for (id, state, segment) in present {
        let is_new = |new: &&_| sim.history.current(zone, id) != Some(*new);
        if let Some(&segment) = segment.as_ref().filter(is_new) {
            let start = segment.start.min(tick);
            sim.write_history(zone, &[Segment { start, ..segment }]);
        }
        let is_wanted = zone.space == sim.rules.nowhere() || sim.rules.is_fixed(state.kind);
        if is_wanted || sim.history.current(zone, id).is_some() {
            sim.set_public_state(zone, id, state);
        }
    }
}

/// Forgets what a neighbour has said of a zone that is now this world's. Its entities come with it.
pub(super) fn clear_zone(zone: ZoneKey, sim: &mut Simulation) {
    let empty = ZoneStates { zone, is_complete: true, present: Vec::new(), gone: Vec::new() };
    apply_states(empty, sim.now().back(1), sim);
}
