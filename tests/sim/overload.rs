//! A gateway that cannot keep up sends fewer frames, and then holds new logins. It hides nobody.

use std::time::Duration;

use zonecast::client::{Options, Session, Status};
use zonecast::metres;
use zonecast_protocol::link::Netcode;

use crate::budget::crowd;
use crate::game::Act;
use crate::harness::{Setup, Sim, Who, at, ms, seconds};

fn frames_in_a_second(sim: &mut Sim, who: Who) -> u64 {
    let before = sim[who].stats().frames;
    sim.run(seconds(1));
    sim[who].stats().frames - before
}

#[test]
fn overload_costs_frames_then_logins_and_both_come_back() {
    // Nothing waits for a frame, so only shedding lowers their number.
    let netcode = Netcode { near_radius: metres(100), ..Netcode::default() };
    let (mut sim, ada) = crowd(45, 40, Setup { netcode, ..Setup::default() });
    let bo = sim.join(at(20, 20));
    sim.run(seconds(3));
    assert!(frames_in_a_second(&mut sim, ada) > 15 && sim.shown(ada).len() > 40);

    sim.setup.round_time = ms(60);
    sim.run(seconds(2));
    assert!(frames_in_a_second(&mut sim, ada) <= 11 && sim.shown(ada).len() > 40);

    let cy = sim.log_in(Options::guest("Cy"));
    sim.run(seconds(5));
    assert!(frames_in_a_second(&mut sim, ada) == 5 && sim.shown(ada).len() > 40);

    let [di, ed] = ["Di", "Ed"].map(|name| sim.arrive(Session::new(Options::guest(name))));
    sim.run(seconds(3));
    assert_eq!([di, ed].map(|who| sim[who].status()), [Status::Waiting; 2]);
    sim.call(ada, Act::Gain(1)).unwrap();
    // Those who are playing keep their places through a restart.
    sim.restart_world();
    sim.until_back(ada);
    sim.until_playing(cy);
    sim.log_out(bo);
    sim.until_playing(di);
    sim.run(seconds(3));
    assert_eq!(sim[ed].status(), Status::Waiting);

    sim.setup.round_time = Duration::ZERO;
    sim.until_playing(ed);
    sim.run(seconds(20));
    assert!(frames_in_a_second(&mut sim, ada) > 15 && sim.shown(ada).len() > 40);
}

#[test]
fn at_a_lower_frame_rate_clients_take_turns() {
    let (mut sim, _) = crowd(45, 40, Setup::default());
    let players: Vec<_> = (0..8).map(|_| sim.join(at(20, 20))).collect();
    sim.retune(Netcode { frames_per_second: 5, ..sim.setup.netcode });
    sim.run(seconds(2));
    let mut by_tick = [0; 4];
    players.iter().for_each(|&who| by_tick[sim[who].newest_frame().0 as usize % 4] += 1);
    assert!(by_tick.iter().all(|&count| (1..=3).contains(&count)), "{by_tick:?}");
}
