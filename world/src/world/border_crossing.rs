//! Takes the entities that have crossed a zone border on this tick to their next zones.
//! `zone/border_crossing.rs` finds them. They enter on the next tick, so none is simulated twice.

use crate::cluster::Cluster;
use crate::sessions::SessionTable;
use crate::simulation::Simulation;
use crate::space::{PoseSnapshot, add_pose};
use crate::zone::ZoneReport;

/// `poses` are this tick's. A body that crosses is added to them at once, so a shot never misses it.
pub(super) fn move_to_next_zones(
    report: ZoneReport,
    poses: &mut PoseSnapshot,
    mut cluster: Option<&mut Cluster>,
    sessions: &mut SessionTable,
    sim: &mut Simulation,
) {
    for (zone, entity) in report.crossings {
        if sim.is_remote(zone) {
            // If the zone is the same, it is the zone that changes worlds, and its poses stay.
            if let Some(cluster) = cluster.as_mut().filter(|_| zone != report.zone) {
                cluster.borders.add_ghost(zone, &entity, sim.now());
            }
            sessions.hand_off(zone, entity, sim.now(), sim);
            continue;
        }
        if zone.space != sim.rules.nowhere() {
            add_pose(poses.entry(zone).or_default(), entity.pose());
        }
        sim.maps.request_instance(zone.space);
        entity.session().into_iter().for_each(|session| sessions.report_zone(session, zone, sim));
        sim.register(zone, &entity).arrivals.push(entity);
    }
}
