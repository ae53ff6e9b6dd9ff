//! Bots give and trade while the processes that serve them are killed. `KILLS=200` asks for more
//! kills, and `SEED=2` for another order of them.

use std::collections::BTreeMap;
use std::thread::sleep;
use std::time::{Duration, Instant};

use serde_json::Value;
use zonecast::Random;

use crate::harness::{Port, Process, Server, Signal, Site, WHOLE_MACHINE, eventually};

const BOTS: u64 = 24;
/// Nine zones, so small that a bot crosses a border every few seconds.
const MAP: &str = "--map blank:48 --set world.zone_size_m=16";

/// A world, a gateway and trading bots.
struct Market {
    bots: Process,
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
        // A signal ends the run long before its time is up.
        let run = format!("--count {BOTS} --seconds 3600 --seed {seed} --json");
        let url = gateway.socket_url();
        let mut bots = site.command(&format!("bots --url {url} --scenario trade {run}"));
        let mut bots = Process::spawn(bots.env("ZONECAST_LOG", "info,zonecast::bots=debug"));
        bots.wait_for("all bots have logged in");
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

    /// One of the figures that the bots last logged.
    fn so_far(&mut self, figure: &str) -> u64 {
        assert!(self.bots.is_running(), "the bots have stopped");
        let log = self.bots.log();
        let latest = log.lines().rev().find_map(|line| {
            serde_json::from_str::<Value>(line.split_once("so far: ")?.1).ok()?[figure].as_u64()
        });
        latest.unwrap_or(0)
    }

    fn wait_for_more(&mut self, figure: &str, more: u64) {
        let goal = self.so_far(figure) + more;
        eventually(&format!("{goal} {figure}"), || (self.so_far(figure) >= goal).then_some(()));
    }

    /// The first to be logged after a restart may have been on its way before it, and so is not enough.
    fn wait_for_business(&mut self) {
        self.wait_for_more("gifts", 1);
        self.wait_for_more("trades", 1);
    }

    fn report(&mut self) -> Value {
        self.bots.stop(Signal::Terminate);
        self.bots.json()
    }
}

fn setting(name: &str, default: u64) -> u64 {
    let parse = |text: String| text.parse().unwrap_or_else(|_| panic!("{name} is not a number"));
    std::env::var(name).map_or(default, parse)
}

/// The gold and the items of all these characters together.
fn wealth(characters: &BTreeMap<String, Value>) -> BTreeMap<&str, u64> {
    let mut wealth = BTreeMap::new();
    for state in characters.values().map(|character| &character["state"]) {
        *wealth.entry("gold").or_default() += state["gold"].as_u64().unwrap();
        for item in state["bag"].as_array().unwrap() {
            *wealth.entry(item.as_str().unwrap()).or_default() += 1;
        }
    }
    wealth
}

#[test]
fn no_acknowledged_transfer_is_lost_and_nothing_is_copied_whichever_process_is_killed() {
    let _alone = WHOLE_MACHINE.blocking_lock();
    let (kills, seed) = (setting("KILLS", 10), setting("SEED", 1));
    println!("seed {seed}");
    let (mut market, mut random) = (Market::open(seed), Random::new(&[seed]));
    let (started, mut world_kills) = (Instant::now(), 0);
    for _ in 0..kills {
        market.wait_for_business();
        // Not a wait for anything: it moves the kill about among ticks, commits and checkpoints.
        sleep(Duration::from_millis(random.range(0..=600) as u64));
        if random.chance(50) {
            market.restart_world("data");
            world_kills += 1;
        } else {
            market.restart_gateway();
        }
    }
    market.wait_for_business();
    let report = market.report();
    market.world.process.stop(Signal::Terminate);
    let saved = market.site.saved_characters("data", "world.snap");

    let (took, gateway_kills, wealth) = (started.elapsed(), kills - world_kills, wealth(&saved));
    println!("{world_kills} kills of the world and {gateway_kills} of the gateway in {took:.1?}");
    println!("{report}\n{} characters own {wealth:?}", saved.len());
    for figure in ["lost", "surplus", "lost_items"] {
        assert_eq!(report[figure], 0, "{figure}");
    }
    for figure in ["gifts", "trades", "border_crossings"] {
        assert!(report[figure].as_u64().unwrap() > kills, "too few {figure}");
    }
    assert!(report["border_trades"].as_u64().unwrap() > 0, "no trade crossed a border");
    assert_eq!(saved.len() as u64, BOTS);
    let each = [("gold", 100), ("potion", 2), ("apple", 2), ("crystal", 1)];
    assert_eq!(wealth, each.map(|(what, count)| (what, count * BOTS)).into());
    for (name, character) in &saved {
        let mut mail = character["mail"].as_array().into_iter().flatten();
        assert!(mail.all(|letter| letter["leg"] != "undelivered"), "{name}: {character}");
    }
}

#[test]
fn bots_report_a_loss_when_their_world_goes_back_to_an_older_snapshot() {
    let _alone = WHOLE_MACHINE.blocking_lock();
    let mut market = Market::open(1);
    market.site.run("snapshot save old.snap").succeeds();
    market.site.run("snapshot restore old.snap --data old").succeeds();
    // So many that they cannot plausibly cancel out for every bot.
    market.wait_for_more("acknowledged", 2 * BOTS);
    market.restart_world("old");

    let report = market.report();
    println!("{report}");
    assert!(report["lost"].as_u64().unwrap() > 0);
}

#[test]
fn bots_that_cannot_settle_fail_instead_of_reporting_no_loss() {
    let mut market = {
        let _alone = WHOLE_MACHINE.blocking_lock();
        let mut market = Market::open(1);
        market.wait_for_business();
        market.world.process.stop(Signal::Kill);
        market
    };
    market.bots.signal("TERM");
    let report = market.bots.fails_naming(&["had not finished"]).json();
    assert!(report["error"].is_string() && report["lost"].is_null(), "{report}");
}
