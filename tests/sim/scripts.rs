//! Rules in TypeScript, and swapping them while a world or a cluster runs.

use std::path::Path;
use std::sync::LazyLock;

use zonecast::Game;
use zonecast_scripting::Script;
use zonecast_server::GameDefinition;
use zonecast_server::scripts::GameFolder;
use zonecast_world::{Kinds, WorldInput};

use crate::game::Act;
use crate::harness::{LEASE, Setup, Sim, Who, at, ms, seconds};

/// The same rules, but for the word that they reply to `Act::Note` with.
pub static EDITIONS: LazyLock<[Script; 3]> = LazyLock::new(|| {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/games/simulated");
    let folder = GameFolder::new(&root, &GameDefinition::from(Game::new("")).engine).unwrap();
    let first = folder.script().unwrap().bundle().clone();
    ["first", "second", "third"].map(|edition| {
        let mut bundle = first.clone();
        let code = &mut bundle.modules.get_mut("rules/main.ts").unwrap().code;
        *code = code.replace("first", edition);
        Script::load(bundle).unwrap()
    })
});

pub fn kinds<const EDITION: usize>() -> Kinds {
    let mut kinds = Kinds::default();
    kinds.script = Some(EDITIONS[EDITION].clone());
    kinds
}

fn editions<const N: usize>(sim: &mut Sim, players: [Who; N]) -> [String; N] {
    players.map(|who| sim.ask(who, Act::Note(String::new())))
}

fn swap(sim: &mut Sim, edition: usize) {
    sim.inputs().push(WorldInput::Swap(EDITIONS[edition].clone()));
    sim.run(ms(200));
}

/// Two worlds, with a player in each.
fn cluster() -> (Sim, [Who; 2]) {
    let mut sim = Sim::new(Setup {
        kinds: kinds::<0>,
        worlds: 2,
        keyframe_ticks: Some(40),
        ..Setup::default()
    });
    let players = [at(30, 30), at(200, 30)].map(|place| sim.join(place));
    assert_ne!(sim.hosts_of(sim.id(players[0])), sim.hosts_of(sim.id(players[1])));
    (sim, players)
}

fn restart(sim: &mut Sim, world: usize) {
    sim.machine(world).kill();
    sim.run(2 * LEASE);
    sim.start_world().unwrap();
    sim.run(seconds(3));
    sim.settle();
}

#[test]
fn a_swap_keeps_state_and_sockets_and_its_recording_needs_no_rules_but_its_own() {
    let mut sim =
        Sim::new(Setup { kinds: kinds::<0>, keyframe_ticks: Some(30), ..Setup::default() });
    let [ada, bo] = [at(10, 10), at(12, 10)].map(|place| sim.join(place));
    for (edition, name) in [(1, "second"), (0, "first"), (2, "third")] {
        swap(&mut sim, edition);
        sim.order(ada, Act::Give(sim.id(bo), 10));
        assert_eq!(editions(&mut sim, [ada]), [name]);
        sim.run(seconds(2));
    }
    assert_eq!(
        [ada, bo].map(|who| (sim.gold(who), sim[who].stats().welcomes)),
        [(70, 1), (130, 1)]
    );
    sim.setup.kinds = Kinds::default;
    assert!(sim.verify_recordings().unwrap() > 120);
}

#[test]
fn late_news_of_a_swap_does_not_undo_the_next() {
    let (mut sim, players) = cluster();
    let late = sim.hold_updates(0, 1, |sim| swap(sim, 1));
    swap(&mut sim, 2);
    sim.deliver_late(1, late);
    assert_eq!(editions(&mut sim, players), ["third"; 2]);
}

#[test]
fn a_swap_in_a_world_that_has_missed_earlier_ones_reaches_the_others() {
    let (mut sim, players) = cluster();
    sim.hold_updates(0, 1, |sim| [1, 2].into_iter().for_each(|edition| swap(sim, edition)));
    let behind = &mut sim.machine(1).run.as_mut().unwrap().inline;
    behind.inputs.push(WorldInput::Swap(EDITIONS[1].clone()));
    sim.run(ms(200));
    assert_eq!(editions(&mut sim, players), ["second"; 2]);
}

#[test]
fn a_swap_reaches_every_world_even_one_that_was_cut_off_or_starts_from_the_old_files() {
    let (mut sim, players) = cluster();
    swap(&mut sim, 1);
    assert_eq!(editions(&mut sim, players), ["second"; 2]);

    sim.machine(1).cut_from_peers_until = sim.now + seconds(1);
    swap(&mut sim, 2);
    sim.run(seconds(3));
    assert_eq!(editions(&mut sim, players), ["third"; 2]);

    for world in [0, 1] {
        restart(&mut sim, world);
        assert_eq!(editions(&mut sim, players), ["third"; 2]);
    }
    sim.verify_recordings().unwrap();
}

#[test]
fn a_rolling_restart_with_newer_files_is_not_undone_by_an_earlier_swap() {
    let (mut sim, players) = cluster();
    swap(&mut sim, 1);
    sim.deploy(kinds::<2>);
    [0, 1].into_iter().for_each(|world| restart(&mut sim, world));
    assert_eq!(editions(&mut sim, players), ["third"; 2]);
}
