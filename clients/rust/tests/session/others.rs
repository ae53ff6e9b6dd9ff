//! The other entities, their fields, and the game's events.

use std::collections::BTreeSet;

use glam::IVec2;
use zonecast_client::{Entity, Event};
use zonecast_protocol::downstream::{Reliable, Update};
use zonecast_protocol::motion::{Motion, position_at};
use zonecast_protocol::{EntityId, Raw};

use crate::server::{ME, TestCommand};
use crate::sim::Sim;

const BO: EntityId = EntityId(20);
const CY: EntityId = EntityId(21);

fn with_bo() -> Sim {
    let mut sim = Sim::playing(0, 100, 0);
    sim.server.meet(1, BO.0);
    sim.server.place(1, false, IVec2::new(1_600, 0), IVec2::ZERO);
    sim.run(500);
    assert_eq!(sim.events(), [Event::Entered(BO)]);
    sim
}

fn words(events: &[Event]) -> Vec<TestCommand> {
    let word = |event: &Event| match event {
        Event::Game(event) => Some(event.decode().unwrap()),
        _ => None,
    };
    events.iter().filter_map(word).collect()
}

#[test]
fn others_are_drawn_exactly_where_the_server_will_judge_them() {
    for seed in 0..5 {
        let mut sim = Sim::playing(seed, 120, 40);
        sim.server.meet(9, BO.0);
        let (mut records, mut looks) = (Vec::<Motion>::new(), 0);
        sim.watch(10_000, |sim| {
            if sim.random.chance(10) {
                let mut vector = |most: i32| IVec2::ZERO.map(|_| sim.random.range(-most..=most));
                let (at, pace) = (vector(40_000), vector(700));
                records.push(sim.server.place(9, false, at, pace));
            }
            if let Some(bo) = sim.session.entity(BO) {
                let judged = position_at(records.iter(), sim.session.view_time());
                assert_eq!(Some(bo.position()), judged, "seed {seed}");
                looks += 1;
            }
        });
        assert!(looks > 500, "seed {seed}");
    }
}

#[test]
fn changes_of_others_waits_for_the_view_time_and_my_own_does_not() {
    let mut sim = with_bo();
    let tick = sim.server.tick + 1;
    sim.server.send_reliable(Reliable::Change {
        handle: 1,
        fields: vec![(0, Update::Whole(Raw::of(&40)))],
    });
    sim.server.send_reliable(Reliable::Change {
        handle: 0,
        fields: vec![(1, Update::Whole(Raw::of(&6)))],
    });
    sim.server.expiring.push(sim.server.notice(Some(1), &TestCommand::Count(10)));
    let mut events = Vec::new();
    sim.watch(500, |sim| {
        let is_due = sim.session.view_time() >= tick.into();
        let hp = sim.session.entity(BO).unwrap().get("hp");
        assert_eq!(hp, Some(if is_due { 40 } else { 50 }));
        events.extend(sim.events().into_iter().map(|event| (is_due, event)));
    });
    let [(false, mine), (true, theirs), (true, Event::Game(hit))] = &events[..] else {
        panic!("{events:?}");
    };
    assert_eq!(*mine, Event::Changed { id: ME, field: "gold".into() });
    assert_eq!(*theirs, Event::Changed { id: BO, field: "hp".into() });
    assert_eq!((hit.from, hit.tick, hit.name()), (Some(BO), tick, "Count"));
    assert_eq!(sim.session.me().unwrap().get("gold"), Some(6));
    assert_eq!(sim.session.entity(BO).unwrap().get::<u32>("gold"), None);
}

#[test]
fn an_entity_that_flickers_across_the_edge_leaves_no_ghost() {
    let mut sim = with_bo();
    let (mut announced, mut entries) = (BTreeSet::from([BO]), 0);
    let mut follow = |sim: &mut Sim| {
        for event in sim.events() {
            match event {
                Event::Entered(id) => {
                    assert!(announced.insert(id));
                    entries += 1;
                }
                Event::Left(id) => assert!(announced.remove(&id)),
                other => panic!("{other:?}"),
            }
        }
        assert!(sim.session.entities().map(Entity::id).eq(announced.iter().copied()));
    };
    for round in 0..200 {
        if round % 7 == 0 {
            sim.stall(400);
        }
        sim.server.leave(1);
        sim.watch(50, &mut follow);
        sim.server.place(1, false, IVec2::new(round * 16, 0), IVec2::ZERO);
        sim.watch(50, &mut follow);
    }
    sim.server.leave(1);
    sim.watch(2_000, &mut follow);
    assert_eq!((entries, announced.len()), (200, 0));
}

#[test]
fn a_reused_handle_never_mixes_two_entities() {
    let mut sim = with_bo();
    let tick = sim.server.tick + 1;
    sim.server.leave(1);
    sim.server.meet(1, CY.0);
    sim.server.place(1, true, IVec2::new(-3_200, 0), IVec2::ZERO);
    sim.server.place(1, false, IVec2::new(8_000, 0), IVec2::ZERO);
    sim.server.place(2, false, IVec2::new(8_000, 0), IVec2::ZERO);
    sim.watch(500, |sim| {
        let seen: Vec<_> = sim.session.entities().map(|it| (it.id(), it.position().x)).collect();
        let is_due = sim.session.view_time() >= tick.into();
        assert_eq!(seen, [if is_due { (CY, -3_200) } else { (BO, 1_600) }]);
    });
    assert_eq!(sim.events(), [Event::Left(BO), Event::Entered(CY)]);
}

#[test]
fn an_entity_that_returns_keeps_its_fields_and_does_not_slide_in() {
    let mut sim = with_bo();
    sim.server.leave(1);
    sim.run(50);
    sim.server.place(1, false, IVec2::new(32_000, 0), IVec2::ZERO);
    sim.watch(500, |sim| {
        assert!(sim.session.entities().all(|bo| [1_600, 32_000].contains(&bo.position().x)));
    });
    assert_eq!(sim.events(), [Event::Left(BO), Event::Entered(BO)]);
    assert_eq!(sim.session.entity(BO).unwrap().get("hp"), Some(50));
}

#[test]
fn an_event_never_comes_before_its_entity() {
    let mut sim = Sim::playing(0, 100, 0);
    sim.server.meet(1, BO.0);
    sim.server.send_reliable(Reliable::Event(sim.server.notice(Some(1), &TestCommand::Count(1))));
    sim.server.send_reliable(Reliable::Event(sim.server.notice(None, &TestCommand::Hush)));
    sim.server.place(1, false, IVec2::ZERO, IVec2::ZERO);
    sim.run(500);
    let events = sim.events();
    assert_eq!(events[0], Event::Entered(BO));
    assert_eq!(words(&events), [TestCommand::Count(1), TestCommand::Hush]);
}

#[test]
fn reliable_messages_survive_being_split_anywhere() {
    for piece_bytes in [1, 2, 3, 7, 64, 299] {
        let mut sim = Sim::playing(0, 20, 0);
        sim.server.reliable_bytes_per_frame = piece_bytes;
        let said =
            [TestCommand::Hush, TestCommand::Say("long ".repeat(60)), TestCommand::Count(70_000)];
        for word in &said {
            sim.server.send_reliable(Reliable::Event(sim.server.notice(Some(0), word)));
        }
        sim.run(500 + 20_000 / piece_bytes as u64);
        assert_eq!(words(&sim.events()), said, "pieces of {piece_bytes}");
    }
}

#[test]
fn a_game_that_sleeps_holds_bounded_changes_and_wakes_up_current() {
    let mut sim = with_bo();
    let ticket = sim.session.ask(&TestCommand::Hush);
    sim.server.send_reliable(Reliable::Answer { reference: 2, verdict: Ok(Raw::nil()) });
    sim.is_awake = false;
    for count in 0..6_000 {
        sim.server.send_reliable(Reliable::Change {
            handle: 1,
            fields: vec![(0, Update::Whole(Raw::of(&count)))],
        });
        sim.server.place(1, false, IVec2::new(count, 0), IVec2::ZERO);
        sim.run(50);
    }
    let applied = sim.session.entity(BO).unwrap().get::<i32>("hp").unwrap();
    assert!(applied > 5_900, "news is piling up behind {applied}");

    sim.is_awake = true;
    sim.run(300);
    let bo = sim.session.entity(BO).unwrap();
    assert_eq!((bo.get("hp"), bo.position().x), (Some(5_999), 6_000));
    assert_eq!(sim.session.stats().events_dropped, 6_000 - 4_096);
    let events = sim.events();
    assert!(
        matches!(events[0], Event::Reply { ticket: replied, result: Ok(_) } if replied == ticket)
    );
    assert_eq!(events.len(), 4_097);
}

#[test]
fn a_welcome_clears_the_screen_but_loses_no_event_that_had_arrived() {
    let mut sim = with_bo();
    sim.server.send_reliable(Reliable::Event(sim.server.notice(None, &TestCommand::Hush)));
    sim.run(50);
    let welcome = sim.server.welcome();
    sim.send_down(welcome);
    sim.run(500);
    let events = sim.events();
    assert!(events.contains(&Event::Left(BO)));
    assert_eq!(words(&events), [TestCommand::Hush]);
    assert_eq!(sim.session.entities().count(), 0);
}
