//! Bots give and trade while a cluster fails around them. `ROUNDS=50 BOTS=300` asks for more, and
//! `SEED=2` for another order.

use std::sync::atomic::Ordering::Relaxed;
use std::thread::sleep;
use std::time::{Duration, Instant};

use zonecast::Random;

use crate::harness::market::{Traders, assert_conserved, assert_nothing_lost, setting};
use crate::harness::{Cluster, Database, Signal, WHOLE_MACHINE, eventually, http};

#[derive(Clone, Copy, Debug)]
enum Fault {
    KillWorld,
    KillGateway,
    Pause,
    CutFromStore,
    CutFromPeers,
}

struct Market {
    /// Those of each gateway.
    traders: Vec<Traders>,
    count: u64,
    cluster: Cluster,
}

impl Market {
    /// Its nine or more zones are so small that a bot crosses a border every few seconds.
    fn open(databases: &[&Database], seed: u64) -> Market {
        let count = setting("BOTS", 24) / 2 * 2;
        let side = (count as f64 / 3.0).sqrt().ceil() as u64 * 16;
        let flags = format!("--map blank:{side} --set world.zone_size_m=16");
        let cluster = Cluster::start(databases, [3, 2], &flags);
        let start = |((gateway, _), index): (&(_, _), u64)| {
            Traders::start(&cluster.site, gateway, count / 2, 2 * seed + index)
        };
        Market { traders: cluster.gateways.iter().zip(0..).map(start).collect(), count, cluster }
    }

    fn wait_for_business(&mut self) {
        self.traders.iter_mut().for_each(Traders::wait_for_business);
    }

    fn acknowledged(&mut self) -> u64 {
        self.traders.iter_mut().map(|it| it.so_far("acknowledged")).sum()
    }

    fn suffer(&mut self, fault: Fault, victim: usize) {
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
                self.wait_for_business();
                self.cluster.worlds[victim].server.process.signal("CONT");
            }
            Fault::CutFromStore => {
                cluster.worlds[victim].is_cut_from_store.store(true, Relaxed);
                cluster.await_takeover(node);
                self.wait_for_business();
                self.cluster.worlds[victim].is_cut_from_store.store(false, Relaxed);
            }
            Fault::CutFromPeers => {
                cluster.cut_from_peers(victim, true);
                // How long the fault lasts, and not a wait for anything.
                sleep(Duration::from_secs(2));
                self.wait_for_business();
                self.cluster.cut_from_peers(victim, false);
            }
        }
        self.cluster.settle();
    }

    fn close(mut self, least: u64) {
        self.wait_for_business();
        self.traders.iter_mut().for_each(|it| it.0.signal("TERM"));
        for Traders(mut bots) in self.traders {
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
    let (mut market, mut random) = (Market::open(&[&database], seed), Random::new(&[seed]));
    database.sql(include_str!("audit.sql"));
    let faults = [KillWorld, KillGateway, Pause, CutFromStore, CutFromPeers];
    for fault in faults.into_iter().cycle().take(rounds as usize) {
        market.wait_for_business();
        // It moves the fault about among ticks, commits and handovers.
        sleep(Duration::from_millis(random.range(0..=600) as u64));
        let (victim, started) = (random.range(0..=2) as usize, Instant::now());
        market.suffer(fault, victim);
        println!("{fault:?} of {victim}, over after {:.1?}", started.elapsed());
    }
    market.close(rounds);

    let verdict = || {
        database
            .sql("select * from verdict")
            .split('|')
            .map(|it| it.parse().unwrap())
            .collect::<Vec<u64>>()
    };
    let [writes, tenures, trespasses] = verdict()[..] else { panic!() };
    println!(
        "{writes} writes in {tenures} tenures of a zone, {trespasses} of them by another than its owner"
    );
    assert!(tenures > 9 && trespasses == 0);
    database.sql("update zonecast.entities set writer = 1");
    assert!(verdict()[2] > 0, "the audit notices a trespass");
}

#[test]
fn nothing_is_acknowledged_without_a_primary_and_promoting_its_standby_loses_nothing() {
    let _alone = WHOLE_MACHINE.blocking_lock();
    let primary = Database::start();
    let standby = primary.standby();
    let mut market = Market::open(&[&primary, &standby], setting("SEED", 1));
    let enough = 2 * market.count;
    market.traders.iter_mut().for_each(|it| it.wait_for_more("acknowledged", enough));
    primary.tell("kill");

    for world in &mut market.cluster.worlds {
        world.server.process.wait_for("waiting for the store");
        assert_eq!(world.server.metric("cluster_world_member"), 0.0);
        assert_eq!(world.server.try_route("GET /cluster", ().into()).unwrap_err().0, 503);
    }
    for (gateway, _) in &market.cluster.gateways {
        eventually("a gateway to say so", || {
            (http::get(&gateway.address, "/readyz").status == 503).then_some(())
        });
    }
    let memory = |market: &Market| {
        market.cluster.worlds.iter().flat_map(|it| it.server.process.memory_kib()).sum::<u64>()
    };
    // How long the outage lasts. By its first second, what was on its way to the bots has arrived.
    sleep(Duration::from_secs(1));
    let before = (market.acknowledged(), memory(&market));
    sleep(Duration::from_secs(setting("OUTAGE", 2)));
    assert_eq!(market.acknowledged(), before.0);
    println!("the worlds had {} KiB, and at the end of the outage {}", before.1, memory(&market));
    assert!(memory(&market) <= before.1 + 16_384);

    standby.tell("promote");
    let promoted = Instant::now();
    market.wait_for_business();
    println!("trading again {:.1?} after the promotion", promoted.elapsed());
    market.cluster.settle();
    market.close(1);
}
