//! A gateway is sent the zones that its players need, and little else.

use zonecast_protocol::changes::{Batch, Feed};
use zonecast_protocol::{GatewayId, SessionKey};

use super::*;

/// The columns that a world has been told to add and to remove since this was last asked.
fn watches(rig: &mut Rig, node: ClusterNodeId) -> Vec<(Vec<u16>, Vec<u16>)> {
    let columns = |zones: Vec<ZoneKey>| zones.iter().map(|zone| zone.x).collect();
    let watch = |(_, it)| match it {
        ToWorld::Watch(add, remove) => Some((columns(add), columns(remove))),
        _ => None,
    };
    rig.sent.extract_if(.., |it| it.0 == node).filter_map(watch).collect()
}

#[test]
fn every_world_is_told_the_zones_ahead_at_once_and_those_behind_later() {
    let mut rig = Rig::playing();
    rig.say(A, [Private::HandedOff(zone(2))]);
    rig.step();
    for node in WORLDS {
        assert_eq!(watches(&mut rig, node), [(vec![3], vec![])]);
    }
    rig.say(B, [located(2, 1, 0)]);
    rig.steps(55);
    assert_eq!(watches(&mut rig, C), []);
    rig.steps(10);
    assert_eq!(watches(&mut rig, C), [(vec![], vec![0])]);
    rig.link(C, 1);
    assert_eq!(watches(&mut rig, C), [(vec![1, 2, 3], vec![])]);
    rig.steps(200);
    assert_eq!(watches(&mut rig, B), [(vec![], vec![0]), (vec![], vec![0])]);
}

#[test]
fn a_wider_view_watches_more_zones() {
    let mut rig = Rig::playing();
    rig.send_from(B, ToGateway::Netcode(Netcode { view_radius: 100_000, ..Netcode::default() }));
    rig.steps(3);
    assert_eq!(watches(&mut rig, A), [(vec![3], vec![])]);
}

/// What a gateway gets of some changes in zone 3, if it gets anything.
fn sift(subscription: &ZoneSubscription, changes: &[Change], to: GatewayId) -> Option<Vec<Change>> {
    let private = vec![(SessionKey { gateway: to, id: SessionId(1) }, reply(1))];
    let batch = Batch { changes: changes.into(), private, ..Batch::new(zone(3), Tick(1)) };
    match subscription.update(&Feed::Zone(batch.into()), GatewayId(1), &world_info(1).maps)? {
        WorldUpdate::Zone { changes, .. } => Some(changes.into()),
        update => panic!("{update:?}"),
    }
}

#[test]
fn an_unwatched_zone_sends_only_what_matters_elsewhere() {
    let mut subscription = ZoneSubscription::default();
    subscription.watch(vec![zone(2)], Vec::new());
    let near = |x| event(Audience::Near(middle(x).truncate()));
    let local = [present(WOLF, 3, 0), event(Audience::Viewers), near(3), Change::Gone(WOLF)];
    let audiences = [Audience::Player(ME), Audience::Group("smiths".into()), Audience::Everyone];
    let wide: Vec<_> = audiences.map(event).into_iter().chain([near(2)]).collect();
    let all = [&local[..], &wide].concat();
    assert_eq!(sift(&subscription, &local, GatewayId(2)), None);
    assert_eq!(sift(&subscription, &local, GatewayId(1)), Some(vec![]));
    assert_eq!(sift(&subscription, &all, GatewayId(2)), Some(wide));
    subscription.watch(vec![zone(3)], Vec::new());
    assert_eq!(sift(&subscription, &all, GatewayId(2)), Some(all));
}

#[test]
fn a_zone_tells_its_departures_until_it_is_removed_twice() {
    let mut subscription = ZoneSubscription::default();
    subscription.watch(vec![zone(3)], Vec::new());
    for kept in [Some(vec![Change::Gone(WOLF)]), None] {
        subscription.watch(Vec::new(), vec![zone(3)]);
        let changes = [present(WOLF, 3, 0), Change::Gone(WOLF)];
        assert_eq!(sift(&subscription, &changes, GatewayId(2)), kept);
    }
}
