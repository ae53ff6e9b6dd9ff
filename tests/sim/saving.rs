//! What a player was told is saved, and saves outlive changes to the world around them.

use zonecast::client::Status;
use zonecast::{Character, Context, Entity, IVec2, Map, Outcome, State, metres};
use zonecast_world::{Kinds, Tuning};

use crate::game::{Act, Dummy};
use crate::harness::{Setup, Sim, at, distance, ms, seconds};

#[test]
fn replies_and_gold_wait_for_a_slow_disk_but_movement_and_public_state_do_not() {
    let mut sim = Sim::new(Setup::default());
    let (ada, bo) = (sim.join(at(30, 30)), sim.join(at(35, 30)));
    sim.setup.disk_delay = seconds(2);
    let ticket = sim[ada].call(&Act::All(vec![Act::Gain(5), Act::Note("rich".into())]));
    sim[ada].steer(IVec2::new(0, 1000));
    sim.run(seconds(1));
    assert!(sim.reply_to(ada, ticket).is_none() && sim.gold(ada) == 100);
    assert!(
        sim.note(bo, sim.id(ada)).unwrap() == "rich"
            && sim.drawn(bo, sim.id(ada)).unwrap().y > 33_000
    );

    sim.until(|sim| sim.gold(ada) == 105);
    assert_eq!(sim.disk.gold(sim.id(ada)), 105);
    sim.await_reply(ada, ticket).unwrap();
}

#[test]
fn a_gift_across_a_border_happens_once_wherever_the_crash_falls() {
    for seed in 0..120 {
        let mut sim =
            Sim::new(Setup { seed, gateways: 2, disk_delay: ms(40), ..Setup::lagging(30, 0) });
        let (ada, bo) = (sim.join(at(60, 30)), sim.join(at(70, 30)));
        let gift = Act::Give(sim.id(bo), 60);
        let ticket = sim[ada].call(&gift);
        sim.run(ms(seed / 3 * 5));
        match seed % 3 {
            0 => sim.restart_world(),
            1 => sim.restart_gateway(0),
            _ => sim.drop_connection(ada),
        }
        sim.await_reply(ada, ticket).unwrap();
        sim.run(seconds(1));
        assert_eq!((sim.gold(ada), sim.gold(bo)), (40, 160));
    }
}

#[test]
fn a_crash_loses_under_two_seconds_of_walking_and_closes_no_socket() {
    for seed in 0..20 {
        let mut sim = Sim::new(Setup { seed, ..Setup::default() });
        let ada = sim.join(at(50, 30));
        sim[ada].steer(IVec2::new(1000, 0));
        sim.run(ms(3000 + seed * 50));
        let was = sim.position(ada);
        sim[ada].steer(IVec2::ZERO);
        sim.crash_world();
        sim.run(seconds(5));
        assert_eq!(sim[ada].status(), Status::Waiting);
        sim.start_world().unwrap();
        sim.until_back(ada);
        assert!(distance(sim.position(ada), was) < metres(10));
        assert_eq!(sim.players[ada.0].connections, 1);
    }
}

#[test]
fn timers_stand_still_while_the_world_is_down_and_ring_once() {
    let mut sim = Sim::new(Setup::default());
    let ada = sim.join(at(30, 30));
    sim.order(ada, Act::Gain(1).after(5000));
    sim.crash_world();
    sim.run(seconds(30));
    sim.start_world().unwrap();
    sim.until_back(ada);
    let waited = sim.until(|sim| sim.gold(ada) == 101);
    assert!((ms(4500)..ms(5200)).contains(&waited), "{waited:?}");
    sim.restart_world();
    sim.run(seconds(10));
    assert_eq!(sim.gold(ada), 101);
}

#[test]
fn an_id_that_anyone_saw_is_never_used_again() {
    let mut sim = Sim::new(Setup::default());
    let ada = sim.join(at(30, 30));
    sim.setup.disk_delay = seconds(50);
    let lost: zonecast::EntityId = sim.ask(ada, Act::Spawn(at(31, 31), Box::new(Act::nothing())));
    sim.setup.disk_delay = ms(5);
    sim.restart_world();
    sim.until_back(ada);
    assert!(sim.spawn(ada, at(31, 31), Act::nothing()) > lost);
}

#[test]
fn a_map_is_populated_once_and_spawn_hooks_never_run_again() {
    let mut setup = Setup::default();
    setup.map.place(Dummy::doing(Act::Walk(IVec2::X)), at(60, 30));
    let mut sim = Sim::new(setup);
    let ada = sim.join(at(60, 35));
    sim.run(seconds(2));
    sim.restart_world();
    sim.until_back(ada);
    sim.run(seconds(1));
    let hooks: Vec<_> =
        sim[ada].entities().map(|dummy| dummy.get::<u32>("spawn_hooks").unwrap()).collect();
    assert_eq!(hooks, [1]);
    assert_eq!(sim[ada].entities().next().unwrap().velocity().x, 250, "it walks on");
}

#[test]
fn saves_survive_another_zone_size_a_smaller_map_new_walls_and_another_map() {
    let mut sim = Sim::new(Setup::default());
    let ada = sim.join(at(200, 30));
    let dummy = sim.spawn(ada, at(190, 30), Act::Note("still here".into()));
    sim.order(ada, Act::Gain(7));

    let mut smaller = Map::new("field", at(100, 100));
    smaller.block("", at(95, 0), at(100, 100));
    for (map, dummy_is_there) in
        [(smaller.clone(), true), (Map::new("elsewhere", at(30, 30)), false), (smaller, true)]
    {
        (sim.setup.map, sim.setup.tuning) =
            (map, Tuning { zone_size: metres(20), ..Tuning::default() });
        sim.restart_world();
        sim.until_back(ada);
        sim.run(seconds(2));
        assert_eq!((sim.gold(ada), sim.truth.bodies.contains_key(&dummy)), (107, dummy_is_there));
        assert!(
            sim.truth
                .bodies
                .keys()
                .all(|&id| sim[ada].terrain().unwrap().is_free(sim.truth.position(id), 400))
        );
    }
}

/// The test game's kinds, as a later version of it might have them.
mod later {
    use super::*;

    #[derive(State, Default)]
    pub struct Player {
        name: String,
        note: String,
        gold: u32,
        secret: String,
        nested: Option<Act>,
    }

    impl Entity for Player {
        type Mail = ();
    }

    impl Character for Player {
        type Command = ();

        fn new(_: &str) -> Player {
            Player::default()
        }

        fn on_command(&mut self, (): (), _: &mut Context<()>) -> Outcome {
            Ok(())
        }
    }
}

#[test]
fn a_game_that_would_drop_saved_data_refuses_to_start_and_names_it() {
    let mut sim = Sim::new(Setup::default());
    let ada = sim.join(at(30, 30));
    sim.spawn(ada, at(31, 31), Act::nothing());
    sim.crash_world();
    let mut start_error = |kinds: fn() -> Kinds| {
        sim.setup.kinds = kinds;
        sim.start_world().unwrap_err().to_string()
    };
    let message = start_error(|| {
        let mut kinds = Kinds::default();
        kinds.add_character::<later::Player>();
        kinds
    });
    assert!(message.contains("`player`") && message.contains("`diary`"), "{message}");
    let message = start_error(|| {
        let mut kinds = Kinds::default();
        kinds.add_character::<crate::game::Player>();
        kinds
    });
    assert!(message.contains("`dummy`"), "{message}");
}
