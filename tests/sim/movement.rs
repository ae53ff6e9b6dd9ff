//! The server decides where a body goes, and an honest client predicts it exactly.

use zonecast::client::{Close, Status};
use zonecast::{IVec2, Tick, metres};
use zonecast_maths::controller::Intent;
use zonecast_protocol::pack;
use zonecast_protocol::upstream::{Input, Upstream};

use crate::game::Act;
use crate::harness::{Setup, Sim, Who, at, distance, ms, seconds};

const EAST: IVec2 = IVec2::new(1000, 0);

fn settle(sim: &mut Sim, who: Who) {
    sim[who].steer(IVec2::ZERO);
    sim.run(seconds(2));
    assert_eq!(sim.drawn(who, sim.id(who)), Some(sim.position(who)));
}

#[test]
fn under_one_percent_of_inputs_are_corrected_among_walls_and_borders_on_a_jittery_link() {
    let mut setup = Setup::lagging(150, 30);
    setup.map.block("", at(58, 58), at(60, 70)).wall("", [at(66, 60), at(72, 63), at(67, 69)]);
    setup.map.wall("", [at(52, 52), at(76, 52)]).wall("", [at(76, 52), at(76, 76)]);
    setup.map.wall("", [at(76, 76), at(52, 76)]).wall("", [at(52, 76), at(52, 52)]);
    let mut sim = Sim::new(setup);
    let ada = sim.join(at(63, 63));
    let (before, mut zones) = (sim[ada].stats(), Vec::new());
    for _ in 0..400 {
        let direction = IVec2::new(sim.random.range(-1000..=1000), sim.random.range(-1000..=1000));
        sim[ada].steer(direction);
        if sim.random.chance(10) {
            sim[ada].jump();
        }
        let pause = ms(sim.random.range(0..=1000) as u64);
        sim.run(pause);
        zones.push(sim.truth.bodies[&sim.id(ada)].0);
    }
    settle(&mut sim, ada);

    zones.dedup();
    let after = sim[ada].stats();
    assert!(zones.len() > 20, "{} crossings", zones.len());
    assert!((after.corrections - before.corrections) * 100 < after.inputs_sent, "{after:?}");
    assert!(
        after.input_lead <= ms(75 + 30 + 100) && after.interpolation_delay <= ms(100 + 30),
        "{after:?}"
    );
}

#[test]
fn a_key_moves_the_character_before_the_server_has_heard() {
    let mut sim = Sim::new(Setup::lagging(400, 0));
    let ada = sim.join(at(30, 30));
    sim[ada].steer(EAST);
    sim.run(ms(150));
    assert!(sim.drawn(ada, sim.id(ada)).unwrap().x > 30_400);
    assert_eq!(sim.position(ada), at(30, 30));
}

#[test]
fn a_shove_a_slowing_and_a_teleport_into_a_wall_are_reconciled() {
    let mut setup = Setup::lagging(150, 0);
    setup.map.block("", at(100, 100), at(104, 104));
    let mut sim = Sim::new(setup);
    let ada = sim.join(at(30, 30));
    sim[ada].steer(EAST);
    sim.order(ada, Act::Push(IVec2::Y, metres(2)));
    settle(&mut sim, ada);
    assert!((31_900..=32_000).contains(&sim.position(ada).y));

    sim.order(ada, Act::Shape { speed: metres(1), radius: 400, hittable: true });
    let (start, corrections) = (sim.position(ada), sim[ada].stats().corrections);
    sim[ada].steer(EAST);
    sim.run(seconds(3));
    settle(&mut sim, ada);
    assert_eq!((sim.position(ada) - start, sim[ada].stats().corrections), (at(3, 0), corrections));

    sim.order(ada, Act::Teleport(at(103, 102)));
    settle(&mut sim, ada);
    assert!(sim[ada].terrain().unwrap().is_free(sim.position(ada), 400));
}

#[test]
fn sending_more_inputs_or_longer_ones_is_no_faster_and_bursts_are_not_punished() {
    let mut sim = Sim::new(Setup::default());
    let players = [10, 20, 30].map(|y| sim.join(at(10, y)));
    let ([steady, cheat, bursty], mut seqs) = (players, [0; 3]);
    for tick in 0..200 {
        if tick % 6 == 0 {
            sim.players[bursty.0].up.stalled_until = sim.now + ms(300);
        }
        // The cheat stays just under the limit on messages, past which it is simply disconnected.
        for (who, count, magnitude) in [(steady, 1, 1000), (cheat, 9, i32::MAX), (bursty, 1, 1000)]
        {
            for _ in 0..count {
                seqs[who.0] += 1;
                let intent = Intent { direction: IVec2::new(magnitude, 0), ..Intent::default() };
                sim.inject(
                    who,
                    Upstream::Input(Input {
                        seq: seqs[who.0],
                        tick: sim.truth.tick + 1,
                        intent,
                        ability: None,
                    })
                    .encode(),
                );
            }
        }
        sim.run(ms(50));
    }
    let [steady_went, cheat_went, bursty_went] =
        players.map(|who| sim.position(who).x - metres(10));
    assert_eq!((steady_went, cheat_went), (metres(50), metres(50)));
    assert!(steady_went - bursty_went <= 1500, "{bursty_went}");
    assert_eq!(sim[bursty].status(), Status::Playing);

    for _ in 0..200 {
        (0..20).for_each(|_| sim.inject(cheat, pack::encode(&("input", 1, 0, 1000, 0, 0, false))));
        sim.run(ms(50));
    }
    assert_eq!(sim.players[cheat.0].closed_with.as_ref().unwrap().code, Close::FLOOD);
}

#[test]
fn a_background_tab_stays_connected_stops_walking_and_is_current_when_it_wakes() {
    let mut sim = Sim::new(Setup::lagging(60, 10));
    let ada = sim.join(at(30, 30));
    let pace = |way: i32, n: u64| Act::Walk(IVec2::new(0, way)).after(2000 * n);
    let dummy = sim.spawn(
        ada,
        at(40, 30),
        Act::All((0..200).map(|n| pace(1 - 2 * (n as i32 % 2), n)).collect()),
    );
    sim[ada].steer(EAST);
    sim.run(ms(200));
    sim.players[ada.0].awake = false;
    sim.run(seconds(300));
    assert!(
        sim.position(ada).x <= metres(30) + 1000 + 12_500,
        "it walked on to {}",
        sim.position(ada)
    );

    sim[ada].steer(IVec2::ZERO);
    sim.players[ada.0].awake = true;
    sim.run(seconds(1));
    assert_eq!((sim[ada].status(), sim.players[ada.0].connections), (Status::Playing, 1));
    assert!(sim.truth.tick.since(sim[ada].view_time().floor()) <= 4);
    assert!(sim.error(ada, dummy).unwrap() < 100);
    assert_eq!(sim.drawn(ada, sim.id(ada)), Some(sim.position(ada)));
}

#[test]
fn wild_numbers_in_any_field_cost_only_their_sender() {
    let mut sim = Sim::new(Setup::default());
    let honest = sim.join(at(30, 30));
    let floats = [f64::NAN, f64::INFINITY, f64::NEG_INFINITY, 1e308, -1e308];
    let wild = floats
        .into_iter()
        .flat_map(|number| [pack::encode(&number), pack::encode(&(number as f32))]);
    let wild: Vec<_> = wild
        .chain([u64::MAX, 1 << 53].map(|n| pack::encode(&n)))
        .chain([pack::encode(&i32::MIN)])
        .collect();
    // Each 77 is a numeric field.
    let messages = [
        pack::encode(&("input", 77, 77, 77, 77, 77, false)),
        pack::encode(&("send", 77, "ray", (77, 77), (77, 77, 77))),
        pack::encode(&("call", 77, 76, "circle", ((77, 77), 77), (77, 77, 77))),
        pack::encode(&("ping", 77)),
    ];
    for message in &messages {
        for field in (0..message.len()).filter(|&index| message[index] == 77) {
            for number in &wild {
                let who = sim.log_in(zonecast::client::Options::default());
                let (id, start) = (sim.id(who), sim.position(who));
                sim.inject(who, [&message[..field], number, &message[field + 1..]].concat());
                sim.inject(who, pack::encode(&("input", 1, Tick(0), 1_000_000_000, 0, 0, false)));
                sim.run(ms(100));
                assert!(distance(sim.truth.position(id), start) <= 500);
                let close = &sim.players[who.0].closed_with;
                assert!(
                    close.as_ref().is_none_or(|close| close.code == Close::MALFORMED),
                    "{close:?}"
                );
                sim.log_out(who);
            }
        }
    }
    sim.order(honest, Act::Gain(1));
    assert_eq!(sim[honest].stats().welcomes, 1);
}

#[test]
fn two_bodies_on_one_point_who_aim_at_themselves_stay_visible_and_load_again() {
    let mut sim = Sim::new(Setup::default());
    let (ada, bo) = (sim.join(at(30, 30)), sim.join(at(30, 30)));
    sim.order(
        ada,
        Act::All(vec![
            Act::Push(IVec2::ZERO, 1000),
            Act::Walk(IVec2::ZERO),
            Act::Cone(at(30, 30), 90),
        ]),
    );
    assert_eq!(sim.ask::<Option<u64>>(ada, Act::Ray(at(30, 30))), None);
    sim.restart_world();
    sim.until_back(ada);
    sim.until_playing(bo);
    sim.until(|sim| sim.shown(ada) == [sim.id(bo)] && sim.shown(bo) == [sim.id(ada)]);
    assert_eq!([sim.position(ada), sim.position(bo)], [at(30, 30); 2]);
}
