//! Takes the entities that have crossed a zone border on this tick to their next zones.
//! `zone/border_crossing.rs` finds them. They enter on the next tick, so none is simulated twice.

use crate::cluster::Cluster;
use crate::input::Ghost;
use crate::sessions::SessionTable;
use crate::simulation::Simulation;

use crate::zone::ZoneReport;

/// A body that crosses is in its next zone's history at once, so a shot never misses it.
pub(super) fn move_to_next_zones(
    report: ZoneReport,

    mut cluster: Option<&mut Cluster>,
    sessions: &mut SessionTable,
    sim: &mut Simulation,
) {
    for (zone, mut entity) in report.crossings {
        let (segment, is_remote) =
            (entity.begin_segment(&sim.rules, sim.now()), sim.is_remote(zone));
        if zone != report.zone {
            sim.remove_from_history(report.zone, entity.id, sim.now());
            sim.remove_public_state(report.zone, entity.id, sim.now() + 1);
        }
        // If the zone is the same, it is the zone that changes worlds, and its bodies stay.
        match cluster.as_mut().filter(|_| is_remote && zone != report.zone) {
            // One that has gone through a portal has no motion, and cannot be rewound through that anyway.
            Some(_) if entity.published.is_none() || zone.space == sim.rules.nowhere() => {}
            Some(cluster) => {
                let state = entity.public_state(&sim.rules);
                cluster.borders.add_ghost(Ghost { zone, segment, state }, sim)
            }
            None => sim.write_history(zone, &[segment]),
        }
        if is_remote {
            sessions.hand_off(zone, entity, sim.now(), sim);
            continue;
        }
        sim.maps.request_instance(zone.space);
        entity.session().into_iter().for_each(|session| sessions.report_zone(session, zone, sim));
        sim.register(zone, &mut entity).arrivals.push(entity);
    }
}
