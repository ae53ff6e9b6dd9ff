//! Bots give and trade while a cluster fails around them. `ROUNDS=50 BOTS=300` asks for more, and
//! `SEED=2` for another order.

use std::sync::atomic::Ordering::Relaxed;
use std::thread::sleep;
use std::time::{Duration, Instant};

use zonecast::Random;

use crate::harness::trading::{TradingBots, assert_conserved, assert_nothing_lost, setting};
use crate::harness::{Cluster, Database, Signal, WHOLE_MACHINE, eventually, http};

#[derive(Clone, Copy, Debug)]
enum Fault {
    KillWorld,
    KillGateway,
    Pause,
    CutFromStore,
    CutFromPeers,
}

struct TradingRun {
    /// Those of each gateway.
    traders: Vec<TradingBots>,
    count: u64,
    cluster: Cluster,
}

impl TradingRun {
    /// Its nine or more zones are so small that a bot crosses a border every few seconds.
    fn open(databases: &[&Database], seed: u64) -> TradingRun {
        let count = setting("BOTS", 24) / 2 * 2;
        let side = (count as f64 / 3.0).sqrt().ceil() as u64 * 16;
        let flags = format!("--map blank:{side} --set world.zone_size_m=16");
        let cluster = Cluster::start(databases, [3, 2], &flags);
        let start = |((gateway, _), index): (&(_, _), u64)| {
            TradingBots::start(&cluster.site, gateway, count / 2, 2 * seed + index)
        };
        TradingRun {
            traders: cluster.gateways.iter().zip(0..).map(start).collect(),
            count,
            cluster,
        }
    }

    fn wait_for_trades(&mut self) {
        self.traders.iter_mut().for_each(TradingBots::wait_for_trades);
    }

    fn acknowledged(&mut self) -> u64 {
        self.traders.iter_mut().map(|it| it.so_far("acknowledged")).sum()
    }

    fn inject_fault(&mut self, fault: Fault, victim: usize) {
        let cluster = &mut self.cluster;
        let node = cluster.node(victim).unwrap();
        match fault {
            Fault::KillWorld => {
                cluster.worlds[victim].server.process.stop(Signal::Kill);
                cluster.await_takeover(node);
                cluster.revive(victim);
            }
            Fault::KillGateway => {
                cluster.gateways[victim % 2].0.process.stop(Signal::Kill);
                cluster.gateways[victim % 2].0 = cluster.gateway(&cluster.gateways[victim % 2].1);
            }
            Fault::Pause => {
                cluster.worlds[victim].server.process.signal("STOP");
                cluster.await_takeover(node);
                self.wait_for_trades();
                self.cluster.worlds[victim].server.process.signal("CONT");
            }
            Fault::CutFromStore => {
                cluster.worlds[victim].is_cut_from_store.store(true, Relaxed);
                cluster.await_takeover(node);
                self.wait_for_trades();
                self.cluster.worlds[victim].is_cut_from_store.store(false, Relaxed);
            }
            Fault::CutFromPeers => {
                cluster.cut_from_peers(victim, true);
                // How long the fault lasts, and not a wait for anything.
                sleep(Duration::from_secs(2));
                self.wait_for_trades();
                self.cluster.cut_from_peers(victim, false);
            }
        }
        self.cluster.settle();
    }

    fn close(mut self, least: u64) {
        self.wait_for_trades();
        self.traders.iter_mut().for_each(|it| it.0.signal("TERM"));
        for TradingBots(mut bots) in self.traders {
            assert!(bots.wait().success());
            assert_nothing_lost(&bots.json(), least);
        }
        for world in &mut self.cluster.worlds {
            world.server.process.stop(Signal::Terminate);
            assert!(!world.server.process.log().contains("ERROR"));
        }
        assert_conserved(&self.cluster.export(), self.count);
    }
}

#[test]
fn no_fault_loses_a_transfer_or_lets_two_worlds_commit_to_one_zone() {
    use Fault::*;
    let _alone = WHOLE_MACHINE.blocking_lock();
    let (rounds, seed, database) = (setting("ROUNDS", 5), setting("SEED", 1), Database::start());
    let (mut trading, mut random) = (TradingRun::open(&[&database], seed), Random::new(&[seed]));
    database.sql(include_str!("audit.sql"));
    let faults = [KillWorld, KillGateway, Pause, CutFromStore, CutFromPeers];
    for fault in faults.into_iter().cycle().take(rounds as usize) {
        trading.wait_for_trades();
        // It moves the fault about among ticks, commits and handovers.
        sleep(Duration::from_millis(random.range(0..=600) as u64));
        let (victim, started) = (random.range(0..=2) as usize, Instant::now());
        trading.inject_fault(fault, victim);
        println!("{fault:?} of {victim}, over after {:.1?}", started.elapsed());
    }
    trading.close(rounds);

    let verdict = || {
        database
            .sql("select * from verdict")
            .split('|')
            .map(|it| it.parse().unwrap())
            .collect::<Vec<u64>>()
    };
    let [writes, ownerships, foreign_writes] = verdict()[..] else { panic!() };
    println!(
        "{writes} writes in {ownerships} ownerships of a zone, {foreign_writes} of them by another than its owner"
    );
    assert!(ownerships > 9 && foreign_writes == 0);
    database.sql("update zonecast.entities set writer = 1");
    assert!(verdict()[2] > 0, "the audit notices a write by another than the owner");
}

#[test]
fn nothing_is_acknowledged_without_a_primary_and_promoting_its_standby_loses_nothing() {
    let _alone = WHOLE_MACHINE.blocking_lock();
    let primary = Database::start();
    let standby = primary.standby();
    let mut trading = TradingRun::open(&[&primary, &standby], setting("SEED", 1));
    let enough = 2 * trading.count;
    trading.traders.iter_mut().for_each(|it| it.wait_for_more("acknowledged", enough));
    primary.run_script("kill");

    for world in &mut trading.cluster.worlds {
        world.server.process.wait_for("waiting for the store");
        assert_eq!(world.server.metric("cluster_world_member"), 0.0);
        assert_eq!(world.server.try_route("GET /cluster", ().into()).unwrap_err().0, 503);
    }
    for (gateway, _) in &trading.cluster.gateways {
        eventually("a gateway to say so", || {
            (http::get(&gateway.address, "/readyz").status == 503).then_some(())
        });
    }
    let memory = |trading: &TradingRun| {
        trading.cluster.worlds.iter().flat_map(|it| it.server.process.memory_kib()).sum::<u64>()
    };
    // How long the outage lasts. By its first second, what was on its way to the bots has arrived.
    sleep(Duration::from_secs(1));
    let before = (trading.acknowledged(), memory(&trading));
    sleep(Duration::from_secs(setting("OUTAGE", 2)));
    assert_eq!(trading.acknowledged(), before.0);
    println!("the worlds had {} KiB, and at the end of the outage {}", before.1, memory(&trading));
    assert!(memory(&trading) <= before.1 + 16_384);

    standby.run_script("promote");
    let promoted = Instant::now();
    trading.wait_for_trades();
    println!("trading again {:.1?} after the promotion", promoted.elapsed());
    trading.cluster.settle();
    trading.close(1);
}
