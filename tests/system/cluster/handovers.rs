//! Zones pass between worlds while players make one durable call after another. The waits are printed:
//! the simulator holds them to their limits. `BOTS=300` adds trading bots, and `SNAPSHOT=FILE` starts from
//! a world whose map is `blank:144`.

use std::cell::Cell;
use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use futures_util::future::join_all;
use tokio::runtime::{Builder, Runtime};
use zonecast::metres;

use crate::harness::trading::{TradingBots, setting};
use crate::harness::{
    ADMIN_TOKEN, Cluster, Command, Database, Player, Signal, Site, WHOLE_MACHINE, http,
};

const ZONE_M: i32 = 48;

/// What the players went through.
struct Disruption {
    longest_wait: Duration,
    welcomes: u64,
}

/// A player in every zone.
struct Probes {
    players: Vec<Player>,
    runtime: Runtime,
}

impl Probes {
    fn spread_over(cluster: &Cluster) -> Probes {
        let runtime = Builder::new_current_thread().enable_all().build().unwrap();
        let (mut players, mut zones) = (Vec::new(), BTreeSet::new());
        while zones.len() < 9 {
            let gateway = &cluster.gateways[players.len() % 2].0;
            let player = runtime.block_on(Player::log_in(gateway, Default::default())).unwrap();
            if zones.insert((player.position() / metres(ZONE_M)).to_array()) {
                players.push(player);
            }
        }
        Probes { players, runtime }
    }

    fn welcomes(&self) -> u64 {
        self.players.iter().map(|it| it.stats().welcomes).sum()
    }

    /// Has them call for as long as `event` takes, and then once more.
    fn during(&mut self, event: impl FnOnce() + Send) -> Disruption {
        let (before, longest) = (self.welcomes(), Cell::new(Duration::ZERO));
        std::thread::scope(|scope| {
            let event = scope.spawn(event);
            let play = async |player: &mut Player| {
                let mut is_last = false;
                while !is_last {
                    is_last = event.is_finished();
                    let asked = Instant::now();
                    player.reply_to(&Command::Debug { on: false }).await.unwrap();
                    longest.set(longest.get().max(asked.elapsed()));
                }
            };
            self.runtime.block_on(join_all(self.players.iter_mut().map(play)));
        });
        assert!(self.players.iter_mut().all(|player| !player.has_reconnected()));
        Disruption { longest_wait: longest.get(), welcomes: self.welcomes() - before }
    }
}

#[test]
fn players_keep_their_connections_when_a_world_dies_and_their_logins_when_one_drains_or_joins() {
    let _alone = WHOLE_MACHINE.blocking_lock();
    let (database, bots) = (Database::start(), setting("BOTS", 0));
    if let Ok(file) = std::env::var("SNAPSHOT") {
        Site::new().run(&format!("snapshot restore {file} --store {}", database.url)).succeeds();
    }
    let flags = format!("--map blank:{} --set world.zone_size_m={ZONE_M}", 3 * ZONE_M);
    let mut cluster = Cluster::start(&[&database], [3, 2], &flags);
    let gateways = cluster.gateways.iter().zip(0..).filter(|_| bots > 0);
    let _traders: Vec<_> = gateways
        .map(|((it, _), seed)| TradingBots::start(&cluster.site, it, bots / 2, seed))
        .collect();
    let mut probes = Probes::spread_over(&cluster);
    probes.during(|| {});

    let bring_back = |cluster: &mut Cluster, index| {
        cluster.revive(index);
        cluster.settle();
    };
    for round in 0..setting("ROUNDS", 1) as usize {
        let (drained, killed) = (round % 3, (round + 1) % 3);
        let drain = probes.during(|| {
            let world = &mut cluster.worlds[drained].server;
            assert_eq!(
                http::request(&world.admin(), "POST /drain", Some(ADMIN_TOKEN), "").status,
                202
            );
            assert!(world.process.wait().success());
        });
        let joining = probes.during(|| bring_back(&mut cluster, drained));
        let death = probes.during(|| cluster.worlds[killed].server.process.stop(Signal::Kill));
        let waits =
            [&drain, &joining, &death].map(|disruption| disruption.longest_wait.as_millis());
        println!("the longest waits, in ms, in a drain, a joining and a death: {waits:?}");
        assert_eq!(
            [drain, joining, death].map(|disruption| disruption.welcomes > 0),
            [false, false, true]
        );
        probes.during(|| bring_back(&mut cluster, killed));
    }
}
