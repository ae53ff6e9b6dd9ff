//! The workers get one run of ticks, on time, whatever one world does.

use super::*;

/// The ticks that the workers have had since this was last asked, each with its lateness in ms.
fn ends(rig: &mut Rig) -> Vec<(Tick, u128)> {
    let end = |it| match it {
        RouterOutput::WorldUpdate(WorldUpdate::End { tick, timing, .. }) => {
            Some((tick, timing.late.as_millis()))
        }
        _ => None,
    };
    rig.switched.drain(..).filter_map(end).collect()
}

#[test]
fn a_tick_ends_once_every_world_has_ended_it_and_owns_up_to_the_wait() {
    let mut rig = Rig::playing();
    let tick = rig.tick;
    for node in WORLDS {
        rig.wait(4);
        assert_eq!(ends(&mut rig), []);
        rig.end(node, tick);
    }
    assert_eq!(ends(&mut rig), [(tick, 12)]);
}

#[test]
fn a_late_world_is_waited_for_once_and_again_only_when_it_has_caught_up() {
    let mut rig = Rig::playing();
    for (delay, waited) in [(40, 25), (40, 0), (40, 0), (10, 0), (10, 10)] {
        let tick = rig.tick;
        [A, C].into_iter().for_each(|node| rig.end(node, tick));
        rig.wait(delay);
        rig.end(B, tick);
        rig.wait(50 - delay);
        rig.tick = tick + 1;
        assert_eq!(ends(&mut rig), [(tick, waited)]);
    }
}

#[test]
fn a_world_that_skips_a_tick_holds_nobody_up() {
    let mut rig = Rig::playing();
    let tick = rig.tick;
    rig.wait(50);
    [A, C].into_iter().for_each(|node| rig.end(node, tick));
    [B, A, C].into_iter().for_each(|node| rig.end(node, tick + 1));
    assert_eq!(ends(&mut rig), [(tick, 50), (tick + 1, 0)]);
}

#[test]
fn a_late_worlds_changes_reach_the_client() {
    let mut rig = Rig::playing();
    rig.publish(B, 1, [present(WOLF, 1, 5)]);
    rig.steps(10);
    rig.running = vec![A, C];
    let late = rig.tick;
    rig.steps(4);
    rig.publish_on(late, B, 1, [Change::Field(WOLF, 0, Raw::of(&6))]);
    rig.end(B, late);
    rig.step();
    assert_eq!(rig.fields, [Raw::of(&5), Raw::of(&6)]);
}

#[test]
fn a_late_teleport_counts_from_the_tick_that_brings_it() {
    let config =
        crate::tuning::view_config::ViewConfig::new(Netcode::default(), TickRate::default());
    let mut replica = crate::replica::ReplicaEntities::new(&config);
    let present = |motion| Change::Present { id: WOLF, kind: 0, motion, fields: Vec::new() };
    replica.apply(zone(0), Tick(1), &present(Motion::default()));
    let motion = Motion { tick: Tick(5), snap: true, ..Motion::default() };
    replica.apply(zone(0), Tick(8), &Change::Moved(WOLF, motion));
    // A zone repeats the last motion to each new watcher.
    replica.apply(zone(0), Tick(12), &present(motion));
    assert_eq!(replica.get(WOLF).unwrap().snapped_at, Tick(8));
}

#[test]
fn rooms_and_settings_wait_for_no_tick() {
    let mut rig = Rig::playing();
    let (messages, netcode) = (vec![(rig.session, Raw::nil())], Netcode::default());
    rig.send_from(C, ToGateway::Rooms(messages.clone()));
    rig.send_from(B, ToGateway::Netcode(netcode));
    assert_eq!(rig.switched, [RouterOutput::Rooms(messages), RouterOutput::Netcode(netcode)]);
}
