//! Bots give and trade while the processes that serve them are killed. `KILLS=200` asks for more
//! kills, and `SEED=2` for another order of them.

use std::thread::sleep;
use std::time::{Duration, Instant};

use zonecast::Random;

use crate::harness::market::{Traders, assert_conserved, assert_nothing_lost, setting};
use crate::harness::{Port, Server, Signal, Site, WHOLE_MACHINE};

const BOTS: u64 = 24;
/// Nine zones, so small that a bot crosses a border every few seconds.
const MAP: &str = "--map blank:48 --set world.zone_size_m=16";

/// A world, a gateway and trading bots.
struct Market {
    bots: Traders,
    world: Server,
    gateway: Server,
    link: Port,
    door: Port,
    site: Site,
}

impl Market {
    fn open(seed: u64) -> Market {
        let (site, link, door) = (Site::new(), Port::reserve(), Port::reserve());
        let world = site.world(&format!("--listen {link} {MAP}"));
        let gateway = site.gateway(&link, &format!("--listen {door}"));
        let bots = Traders::start(&site, &gateway, BOTS, seed);
        Market { bots, world, gateway, link, door, site }
    }

    fn restart_world(&mut self, data: &str) {
        self.world.process.stop(Signal::Kill);
        self.world = self.site.world(&format!("--listen {} --data {data} {MAP}", self.link));
    }

    fn restart_gateway(&mut self) {
        self.gateway.process.stop(Signal::Kill);
        self.gateway = self.site.gateway(&self.link, &format!("--listen {}", self.door));
    }
}

#[test]
fn no_acknowledged_transfer_is_lost_and_nothing_is_copied_whichever_process_is_killed() {
    let _alone = WHOLE_MACHINE.blocking_lock();
    let (kills, seed) = (setting("KILLS", 10), setting("SEED", 1));
    println!("seed {seed}");
    let (mut market, mut random) = (Market::open(seed), Random::new(&[seed]));
    let (started, mut world_kills) = (Instant::now(), 0);
    for _ in 0..kills {
        market.bots.wait_for_business();
        // Not a wait for anything: it moves the kill about among ticks, commits and checkpoints.
        sleep(Duration::from_millis(random.range(0..=600) as u64));
        if random.chance(50) {
            market.restart_world("data");
            world_kills += 1;
        } else {
            market.restart_gateway();
        }
    }
    market.bots.wait_for_business();
    let report = market.bots.report();
    market.world.process.stop(Signal::Terminate);
    let (took, gateway_kills) = (started.elapsed(), kills - world_kills);
    println!("{world_kills} kills of the world and {gateway_kills} of the gateway in {took:.1?}");
    assert_nothing_lost(&report, kills);
    assert_conserved(&market.site.export("data", "world.snap"), BOTS);
}

#[test]
fn bots_fail_when_their_world_goes_back_to_an_older_snapshot() {
    let _alone = WHOLE_MACHINE.blocking_lock();
    let mut market = Market::open(1);
    market.site.run("snapshot save old.snap").succeeds();
    market.site.run("snapshot restore old.snap --data old").succeeds();
    // So many that they cannot plausibly cancel out for every bot.
    market.bots.wait_for_more("acknowledged", 2 * BOTS);
    market.restart_world("old");

    market.bots.0.signal("TERM");
    market.bots.0.fails_naming(&["`lost` is ", "has to be 0"]);
}

#[test]
fn bots_that_cannot_settle_fail_instead_of_reporting_no_loss() {
    let mut market = {
        let _alone = WHOLE_MACHINE.blocking_lock();
        let mut market = Market::open(1);
        market.bots.wait_for_business();
        market.world.process.stop(Signal::Kill);
        market
    };
    market.bots.0.signal("TERM");
    let report = market.bots.0.fails_naming(&["had not finished"]).json();
    assert!(report["error"].is_string() && report["lost"].is_null(), "{report}");
}
