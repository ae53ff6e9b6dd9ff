//! Bots give and trade while the processes that serve them are killed. `KILLS=200` asks for more
//! kills, and `SEED=2` for another order of them.

use std::thread::sleep;
use std::time::{Duration, Instant};

use zonecast::Random;

use crate::harness::trading::{TradingBots, assert_conserved, assert_nothing_lost, setting};
use crate::harness::{Port, Server, Signal, Site, WHOLE_MACHINE};

const BOTS: u64 = 24;
/// Nine zones, so small that a bot crosses a border every few seconds.
const MAP: &str = "--map blank:48 --set world.zone_size_m=16";

/// A world, a gateway and trading bots.
struct TradingRun {
    bots: TradingBots,
    world: Server,
    gateway: Server,
    link: Port,
    client_port: Port,
    site: Site,
    /// The flags of every start of the world.
    flags: String,
}

impl TradingRun {
    fn open(seed: u64) -> TradingRun {
        TradingRun::of_game("", seed)
    }

    /// `game` is the flag that names one, or else empty for the demo.
    fn of_game(game: &str, seed: u64) -> TradingRun {
        let (site, link, client_port) = (Site::new(), Port::reserve(), Port::reserve());
        let flags = format!("--listen {link} {MAP} {game}");
        let world = site.world(&flags);
        let gateway = site.gateway(&link, &format!("--listen {client_port}"));
        let bots = TradingBots::start(&site, &gateway, BOTS, seed);
        TradingRun { bots, world, gateway, link, client_port, site, flags }
    }

    fn restart_world(&mut self, data: &str) {
        self.world.process.stop(Signal::Kill);
        self.world = self.site.world(&format!("{} --data {data}", self.flags));
    }

    fn restart_gateway(&mut self) {
        self.gateway.process.stop(Signal::Kill);
        self.gateway = self.site.gateway(&self.link, &format!("--listen {}", self.client_port));
    }
}

#[test]
fn no_acknowledged_transfer_is_lost_and_nothing_is_copied_whichever_process_is_killed() {
    survive_kills("");
}

#[test]
fn nor_is_any_when_the_rules_are_in_typescript() {
    survive_kills(&format!("--game {}/tests/games/meadow", env!("CARGO_MANIFEST_DIR")));
}

fn survive_kills(game: &str) {
    let _alone = WHOLE_MACHINE.blocking_lock();
    let (kills, seed) = (setting("KILLS", 10), setting("SEED", 1));
    println!("seed {seed}");
    let (mut trading, mut random) = (TradingRun::of_game(game, seed), Random::new(&[seed]));
    let (started, mut world_kills) = (Instant::now(), 0);
    for _ in 0..kills {
        trading.bots.wait_for_trades();
        // Not a wait for anything: it moves the kill about among ticks, commits and checkpoints.
        sleep(Duration::from_millis(random.range(0..=600) as u64));
        if random.chance(50) {
            trading.restart_world("data");
            world_kills += 1;
        } else {
            trading.restart_gateway();
        }
    }
    trading.bots.wait_for_trades();
    let report = trading.bots.report();
    trading.world.process.stop(Signal::Terminate);
    let (took, gateway_kills) = (started.elapsed(), kills - world_kills);
    println!("{world_kills} kills of the world and {gateway_kills} of the gateway in {took:.1?}");
    assert_nothing_lost(&report, kills);
    assert_conserved(&trading.site.export("data", "world.snap"), BOTS);
}

#[test]
fn bots_fail_when_their_world_goes_back_to_an_older_snapshot() {
    let _alone = WHOLE_MACHINE.blocking_lock();
    let mut trading = TradingRun::open(1);
    trading.site.run("snapshot save old.snap").succeeds();
    trading.site.run("snapshot restore old.snap --data old").succeeds();
    // So many that they cannot plausibly cancel out for every bot.
    trading.bots.wait_for_more("acknowledged", 2 * BOTS);
    trading.restart_world("old");

    trading.bots.0.signal("TERM");
    trading.bots.0.fails_naming(&["`lost` is ", "has to be 0"]);
}

#[test]
fn bots_that_cannot_settle_fail_instead_of_reporting_no_loss() {
    let mut trading = {
        let _alone = WHOLE_MACHINE.blocking_lock();
        let mut trading = TradingRun::open(1);
        trading.bots.wait_for_trades();
        trading.world.process.stop(Signal::Kill);
        trading
    };
    trading.bots.0.signal("TERM");
    let report = trading.bots.0.fails_naming(&["had not finished"]).json();
    assert!(report["error"].is_string() && report["lost"].is_null(), "{report}");
}
