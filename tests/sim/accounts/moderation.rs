//! An operator's moves and mutes, in one world and in a cluster.

use zonecast::client::{Event, Options, Session};
use zonecast::{IVec2, Map};
use zonecast_protocol::account::{AccountId, Sanction, SavedAccount};
use zonecast_world::{Destination, Moderation, SessionInput, TickInput, WorldInput};

use super::{moderate, set_clock};
use crate::game::Act;
use crate::harness::{Setup, Sim, Who, at, ms, seconds};

/// A field whose start is at 20, 20, and a cave.
fn field_and_cave(worlds: usize, seed: u64) -> Sim {
    let mut setup = Setup { worlds, seed, keyframe_ticks: Some(30), ..Setup::default() };
    setup.map.start(at(20, 20));
    setup.other_maps.push(Map::new("cave", at(40, 40)));
    setup.tuning.linger = ms(100);
    Sim::new(setup)
}

fn send(sim: &mut Sim, id: zonecast::EntityId, map: Option<&str>, position: Option<IVec2>) {
    let to = Destination { map: map.map(Into::into), position };
    sim.inputs().extend([
        WorldInput::Session(SessionInput::Move(id, Box::new(to))),
        WorldInput::Tick(TickInput::Commit),
    ]);
}

fn place(sim: &Sim, who: Who) -> (&str, IVec2) {
    (&sim[who].terrain().unwrap().layout().name, sim[who].me().unwrap().position().truncate())
}

#[test]
fn a_player_who_is_online_is_moved_to_a_point_another_map_and_the_start() {
    for worlds in [0, 2] {
        let mut sim = field_and_cave(worlds, 1);
        let ada = sim.join(at(200, 30));
        let id = sim.id(ada);
        for (map, position, expected) in [
            (None, Some(at(210, 90)), ("field", at(210, 90))),
            (Some("cave"), Some(at(5, 6)), ("cave", at(5, 6))),
            (None, Some(at(30, 7)), ("cave", at(30, 7))),
            (None, None, ("field", at(20, 20))),
        ] {
            send(&mut sim, id, map, position);
            sim.run(seconds(2));
            assert_eq!(place(&sim, ada), expected);
        }
        sim.verify_recordings().unwrap();
    }
}

#[test]
fn an_offline_character_is_moved_on_disk_without_entering_the_world() {
    for worlds in [0, 2] {
        let mut sim = field_and_cave(worlds, 1);
        let ada = sim.join(at(200, 30));
        let id = sim.id(ada);
        sim.log_out(ada);
        sim.run(seconds(6));
        send(&mut sim, id, Some("cave"), Some(at(5, 6)));
        sim.watch(seconds(2), |sim| assert!(!sim.truth.bodies.contains_key(&id)));
        let saved = &sim.disk.entities[&id];
        assert_eq!((&*saved.map, saved.position.truncate()), ("cave", at(5, 6)));
        let ada = sim.twin(ada);
        sim.until_playing(ada);
        assert_eq!((place(&sim, ada), sim.gold(ada)), (("cave", at(5, 6)), 100));
        sim.verify_recordings().unwrap();
    }
}

#[test]
fn a_saved_move_holds_whenever_its_player_logs_in_or_the_world_dies() {
    for seed in 0..24 {
        let mut sim = field_and_cave(seed as usize % 2 * 2, seed);
        let (ada, bo) = (sim.join(at(200, 30)), sim.join(at(30, 30)));
        let (id, token) = (sim.id(ada), sim[ada].token().unwrap().to_owned());
        sim.log_out(ada);
        sim.run(ms(seed / 12 * 6_000));
        sim.order(bo, Act::Give(id, 40));
        send(&mut sim, id, None, Some(at(60, 60)));
        sim.run(ms(seed % 12 / 2 * 25));
        let ada = sim.arrive(Session::new(Options::token(token)));
        if seed % 3 == 0 {
            sim.order(bo, Act::nothing());
            sim.restart_world();
        }
        sim.until_playing(ada);
        sim.run(seconds(2));
        assert_eq!((place(&sim, ada), sim.gold(ada)), (("field", at(60, 60)), 140));
    }
}

#[zonecast::data]
#[derive(PartialEq)]
enum MuteEvent {
    Muted { reason: String, until: Option<u64> },
    Unmuted,
}

fn mute_events(sim: &mut Sim, who: Who) -> Vec<MuteEvent> {
    sim.run(seconds(2));
    let events = sim.players[who.0].events.drain(..);
    events.filter_map(|it| if let Event::Game(it) = it { it.decode().ok() } else { None }).collect()
}

#[test]
fn a_player_is_told_of_its_mute_at_once_and_at_each_login_and_of_its_lifting() {
    for worlds in [0, 2] {
        let mut sim = field_and_cave(worlds, 1);
        let (ada, bo) = (sim.join(at(200, 30)), sim.join(at(202, 30)));
        let (reason, until) = ("spam".to_owned(), Some(1 << 40));
        let muted = [MuteEvent::Muted { reason: reason.clone(), until }];
        moderate(&mut sim, ada, Moderation::Mute(Some(Sanction { reason, until, address: None })));
        assert_eq!(mute_events(&mut sim, ada), muted);
        sim.order(ada, Act::Travel("cave".into()));
        assert_eq!(mute_events(&mut sim, ada), []);

        sim.log_out(ada);
        sim.run(seconds(6));
        let ada = sim.twin(ada);
        assert_eq!(mute_events(&mut sim, ada), muted);
        moderate(&mut sim, ada, Moderation::Mute(None));
        assert_eq!(mute_events(&mut sim, ada), [MuteEvent::Unmuted]);
        let ada = sim.twin(ada);
        assert_eq!((mute_events(&mut sim, ada), mute_events(&mut sim, bo)), (vec![], vec![]));
        sim.verify_recordings().unwrap();
    }
}

#[test]
fn a_deleted_guests_name_and_address_are_kept_only_until_its_ban_ends() {
    let mut sim = Sim::new(Setup::default());
    let ada = sim.log_in(Options::guest("Ada"));
    let ban = Sanction { until: Some(600), address: "192.0.2.1".parse().ok(), reason: "".into() };
    moderate(&mut sim, ada, Moderation::Ban(Some(ban)));
    moderate(&mut sim, ada, Moderation::Delete);
    set_clock(&mut sim, 540);
    let names = |(_, it): (&AccountId, &SavedAccount)| it.deleted_names.clone();
    assert_eq!(Vec::from_iter(sim.disk.accounts.iter().flat_map(names)), ["Ada"]);
    set_clock(&mut sim, 600);
    sim.until(|sim| sim.disk.accounts.is_empty());
}
