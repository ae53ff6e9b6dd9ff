//! Bots that give and trade, and the checks that no gold or item was lost or copied.

use std::collections::BTreeMap;

use serde_json::Value;

use super::{Process, Server, Signal, Site, eventually};

/// The number in an environment variable.
pub fn setting(name: &str, default: u64) -> u64 {
    let parse = |text: String| text.parse().unwrap_or_else(|_| panic!("{name} is not a number"));
    std::env::var(name).map_or(default, parse)
}

pub struct TradingBots(pub Process);

impl TradingBots {
    pub fn start(site: &Site, gateway: &Server, count: u64, seed: u64) -> TradingBots {
        // A signal ends the run long before its time is up.
        let (url, run) =
            (gateway.socket_url(), format!("--count {count} --seconds 3600 --seed {seed} --json"));
        let mut bots = site.command(&format!("bots --url {url} --scenario trade {run}"));
        let mut bots = Process::spawn(bots.env("ZONECAST_LOG", "info,zonecast_bots=debug"));
        bots.wait_for("all bots have logged in");
        TradingBots(bots)
    }

    /// One of the figures that they last logged.
    pub fn so_far(&mut self, figure: &str) -> u64 {
        assert!(self.0.is_running(), "the bots have stopped");
        let log = self.0.log();
        let latest = log.lines().rev().find_map(|line| {
            serde_json::from_str::<Value>(line.split_once("so far: ")?.1).ok()?[figure].as_u64()
        });
        latest.unwrap_or(0)
    }

    pub fn wait_for_more(&mut self, figure: &str, more: u64) {
        let goal = self.so_far(figure) + more;
        eventually(&format!("{goal} {figure}"), || (self.so_far(figure) >= goal).then_some(()));
    }

    /// The first to be logged after a restart may have been on its way before it, and so is not enough.
    pub fn wait_for_trades(&mut self) {
        self.wait_for_more("gifts", 1);
        self.wait_for_more("trades", 1);
    }

    pub fn report(&mut self) -> Value {
        self.0.stop(Signal::Terminate);
        self.0.json()
    }
}

/// Checks that a run lost nothing that it was told of, and did more than `least` of everything.
#[track_caller]
pub fn assert_nothing_lost(report: &Value, least: u64) {
    println!("{report}");
    for figure in ["lost", "surplus", "lost_items"] {
        assert_eq!(report[figure], 0, "{figure}");
    }
    for figure in ["gifts", "trades", "border_crossings"] {
        assert!(report[figure].as_u64().unwrap() > least, "too few {figure}");
    }
    assert!(report["border_trades"].as_u64().unwrap() > 0, "no trade crossed a border");
}

/// Checks that an export has `count` characters, who together own just what they began with.
#[track_caller]
pub fn assert_conserved(entities: &[Value], count: u64) {
    let characters: Vec<_> = entities.iter().filter(|it| it["character"] == true).collect();
    let mut wealth = BTreeMap::new();
    for character in &characters {
        *wealth.entry("gold").or_default() += character["state"]["gold"].as_u64().unwrap();
        for item in character["state"]["bag"].as_array().unwrap() {
            *wealth.entry(item.as_str().unwrap()).or_default() += 1;
        }
        let mut mail = character["mail"].as_array().into_iter().flatten();
        assert!(mail.all(|envelope| envelope["leg"] != "undelivered"), "{character}");
    }
    println!("{} characters own {wealth:?}", characters.len());
    assert_eq!(characters.len() as u64, count);
    let each = [("gold", 100), ("potion", 2), ("apple", 2), ("crystal", 1)];
    assert_eq!(wealth, each.map(|(what, each)| (what, each * count)).into());
}
