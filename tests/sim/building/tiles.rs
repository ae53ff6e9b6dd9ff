//! Tiles that change in play.

use zonecast::{IVec2, Map, metres};
use zonecast_world::Tuning;

use super::game::Edit;
use super::{alone_and_in_a_cluster, build, refusal, setup};
use crate::game::{Act, RADIUS};
use crate::harness::{Setup, Sim, Who, at, ms, seconds};

fn set(sim: &mut Sim, who: Who, place: IVec2, kind: &str) {
    sim.order(who, Edit::Tile(place, kind.into()).into());
}

/// A ridge of rock lies along both sides of the border of two worlds.
fn quarry(setup: Setup) -> Setup {
    let mut map = Map::new("field", at(256, 256));
    map.fill("rock", at(127, 10), at(129, 30));
    Setup { map, ..setup }
}

#[test]
fn digging_flooding_and_walling_up_change_how_far_a_player_gets_with_no_correction() {
    for mut sim in alone_and_in_a_cluster(quarry(Setup::lagging(150, 0))) {
        let start = at(124, 20) + IVec2::Y * 500;
        let (bo, ada) = (sim.join(at(131, 25)), sim.join(start));
        let walk = |sim: &mut Sim| {
            sim.order(ada, Act::Teleport(start));
            sim.run(seconds(1));
            let corrections = sim[ada].stats().corrections;
            let walked = sim.walk(ada, IVec2::X * 1000, seconds(2));
            assert_eq!(
                (sim[ada].stats().corrections, sim.predicted(ada)),
                (corrections, sim.position(ada))
            );
            walked
        };
        assert_eq!(walk(&mut sim), metres(3) - RADIUS);
        [127, 128].into_iter().for_each(|x| set(&mut sim, bo, at(x, 20), "dirt"));
        assert_eq!(walk(&mut sim), metres(10));
        [127, 128].into_iter().for_each(|x| set(&mut sim, bo, at(x, 20), "water"));
        assert!(walk(&mut sim).abs_diff(metres(8)) < 300);
        set(&mut sim, ada, at(130, 20), "rock");
        assert_eq!(walk(&mut sim), metres(6) - RADIUS);
        sim.verify_recordings().unwrap();
    }
}

#[test]
fn a_wall_tile_stops_sight_until_it_is_dug() {
    for mut sim in alone_and_in_a_cluster(quarry(Setup::default())) {
        let ada = sim.join(at(124, 20) + 500);
        for (dug, is_seen) in [(127, false), (128, true)] {
            set(&mut sim, ada, at(dug, 20), "");
            sim.run(ms(500));
            assert_eq!(sim.ask::<bool>(ada, Edit::CanSee(at(132, 20) + 500).into()), is_seen);
        }
    }
}

#[test]
fn changed_tiles_outlast_a_crash_and_reach_those_who_come_later() {
    let mut sim = Sim::new(setup(quarry(Setup::default())));
    let ada = sim.join(at(124, 20));
    [127, 128].into_iter().for_each(|x| set(&mut sim, ada, at(x, 20), "dirt"));
    sim.restart_world();
    sim.until_back(ada);
    assert_eq!(sim.ask::<String>(ada, Edit::TileAt(at(128, 20)).into()), "dirt");
    let bo = sim.join(at(124, 20) + 500);
    let corrections = sim[bo].stats().corrections;
    assert_eq!(sim.walk(bo, IVec2::X * 1000, seconds(2)), metres(10));
    assert_eq!(sim[bo].stats().corrections, corrections);
}

#[test]
fn two_who_dig_one_rock_from_both_sides_of_a_border_get_one_stone() {
    for mut sim in alone_and_in_a_cluster(quarry(Setup::default())) {
        let diggers = [sim.join(at(125, 20)), sim.join(at(131, 20))];
        for rock in (10..30).flat_map(|y| [at(127, y), at(128, y)]) {
            diggers.into_iter().for_each(|who| _ = sim[who].call(&Act::from(Edit::Dig(rock))));
            sim.run(ms(100));
        }
        sim.run(seconds(2));
        assert_eq!(diggers.map(|who| sim.gold(who)).iter().sum::<u32>(), 200 + 40);
    }
}

#[test]
fn a_tile_that_cannot_be_set_is_refused_with_its_reason() {
    let mut map = Map::new("field", at(256, 256));
    map.block("cliff", at(5, 5), at(8, 8));
    let tuning = Tuning { max_changed_tiles: 2, ..Tuning::default() };
    let mut sim = Sim::new(setup(Setup { map, tuning, ..Setup::default() }));
    let ada = sim.join(at(3, 3));
    build(&mut sim, ada, at(1, 1));
    [10, 11].into_iter().for_each(|x| set(&mut sim, ada, at(x, 1), "dirt"));
    for (place, kind, reason) in [
        (at(6, 6), "dirt", "a wall is in the way"),
        (at(1, 1), "rock", "something is already there"),
        (at(-1, 3), "dirt", "that is off the map"),
        (at(3, 3), "lava", "there is no kind of tile `lava`"),
        (at(12, 1), "dirt", "the world has 2 changed tiles, which is its limit"),
    ] {
        assert_eq!(refusal(&mut sim, ada, Edit::Tile(place, kind.into())), reason);
    }
    // One that is put back as the map has it no longer counts.
    set(&mut sim, ada, at(10, 1), "");
    set(&mut sim, ada, at(12, 1), "dirt");
}
