//! Players book, watch and leave matches at random while a cluster's processes fail. `SEEDS` sets how many runs
//! there are, and `FIRST_SEED` starts from one that failed.

use std::collections::BTreeMap;

use zonecast::client::Status;

use super::cluster_sim::ClusterSim;
use super::game::Order;
use crate::harness::{Setup, Sim, ms, seconds};

const WORLDS: usize = 3;
const PLAYERS: usize = 8;
const FAULTS: [&str; 7] = [
    "kills",
    "drains",
    "pauses",
    "cuts from the store",
    "gateway restarts",
    "cut links",
    "store outages",
];

fn pick(sim: &mut Sim, count: usize) -> usize {
    sim.random.range(0..=count as i32 - 1) as usize
}

/// Returns what it did.
fn cause_fault(sim: &mut Sim) -> &'static str {
    let (world, gateway) = (pick(sim, WORLDS), pick(sim, 2));
    let until = sim.now + ms(pick(sim, 4_000) as u64);
    let fault = pick(sim, FAULTS.len());
    match fault {
        0 => sim.machine(world).kill(),
        1 => sim.machine(world).is_draining = true,
        2 => sim.machine(world).paused_until = until,
        3 => sim.machine(world).cut_from_store_until = until,
        4 => sim.restart_gateway(gateway),
        5 => sim.cut_link(gateway),
        _ => sim.cluster().store_away_until = until,
    }
    FAULTS[fault]
}

fn play(seed: u64, counts: &mut BTreeMap<String, usize>) {
    let disk_delay = ms([5, 20, 80][seed as usize % 3]);
    let setup = Setup { seed, worlds: WORLDS, gateways: 2, disk_delay, ..Setup::lagging(40, 10) };
    let mut play = ClusterSim::new(setup, PLAYERS);
    let players = play.players.clone();
    let ids: Vec<_> = players.iter().map(|&who| play.sim.id(who)).collect();
    for _ in 0..150 {
        let sim = &mut play.sim;
        let (who, other) = (players[pick(sim, PLAYERS)], ids[pick(sim, PLAYERS)]);
        let order = match pick(sim, 12) {
            0 => Order::Watch(other),
            1 => Order::Leave,
            2 => Order::Switch(0),
            3 => Order::Invite(vec![other]),
            4 => Order::Accept(other),
            _ => Order::Queue { bracket: 0, length: 20 },
        };
        sim[who].call(&order);
        match pick(sim, 40) {
            0 | 1 => *counts.entry(cause_fault(sim).into()).or_default() += 1,
            2 => sim.drop_connection(who),
            3 => sim[who].leave_room(),
            4..12 => sim.start_world().unwrap(),
            _ => {}
        }
        let wait = pick(sim, 600) as u64;
        play.run(ms(wait));
    }
    for _ in 0..3 {
        play.sim.start_world().unwrap();
        play.run(seconds(5));
    }
    play.until(|play| players.iter().all(|&who| play.sim[who].status() == Status::Playing));
    // Whoever has no rival would wait for five minutes.
    players.iter().for_each(|&who| _ = play.sim[who].call(&Order::Leave));
    play.run(seconds(5));
    play.until(|play| play.sim.disk.envelopes.is_empty());
    play.run(seconds(3));
    for who in players {
        let (session, mail) = (&play.sim[who], play.sim.mail(who));
        assert_eq!(session.me().unwrap().get("bookings"), Some(mail.len()), "{mail:?}");
        assert!(session.room().is_none_or(|room| room.ending().is_some()), "{:?}", session.room());
        mail.into_iter().for_each(|word| *counts.entry(word).or_default() += 1);
    }
}

#[test]
fn every_booking_gets_exactly_one_mail_and_every_room_an_ending_whatever_fails() {
    let number =
        |name, default| std::env::var(name).map_or(default, |text| text.parse::<u64>().unwrap());
    let (first, seeds, mut counts) =
        (number("FIRST_SEED", 0), number("SEEDS", 10), BTreeMap::new());
    (first..first + seeds).for_each(|seed| play(seed, &mut counts));
    println!("{seeds} seeds passed: {counts:?}");
    assert!(counts["won"] as u64 >= seeds);
}
