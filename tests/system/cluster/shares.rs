//! The worlds share the load, wherever it is. `PLAYERS=400` and `MAPS=200` run these at full size.

use std::cell::Cell;
use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use futures_util::future::join_all;
use serde_json::{Value, json};
use tokio::runtime::{Builder, Runtime};
use zonecast::{EntityId, IVec2, metres};

use crate::harness::trading::{assert_conserved, setting};
use crate::harness::{
    ADMIN_TOKEN, Cluster, Database, Player, Port, Server, Signal, WHOLE_MACHINE, eventually, http,
    within,
};

const MOST_RATIO: f64 = 1.5;
const CRYPT_PORTAL: IVec2 = IVec2::new(metres(121), metres(69));

struct Crowd {
    players: Vec<Player>,
    runtime: Runtime,
}

impl Crowd {
    fn log_in(cluster: &Cluster, count: u64) -> Crowd {
        let runtime = Builder::new_current_thread().enable_all().build().unwrap();
        let mut crowd = Crowd { players: Vec::new(), runtime };
        for batch in Vec::from_iter(0..count as usize).chunks(20) {
            let log_in = |n: &usize| Player::log_in(&cluster.gateways[n % 2].0, Default::default());
            let waiting = crowd.players.iter_mut().map(|it| it.pump(Duration::from_millis(10)));
            let (new, _) = crowd.runtime.block_on(async {
                tokio::join!(join_all(batch.iter().map(log_in)), join_all(waiting))
            });
            crowd.players.extend(new.into_iter().map(Result::unwrap));
        }
        crowd
    }

    fn ids(&self) -> Vec<EntityId> {
        self.players.iter().map(Player::id).collect()
    }

    /// Plays for as long as `event` takes. If they `give`, each gives the next a coin every two seconds.
    /// Returns the event's result, and how many gifts were confirmed.
    fn during<T: Send>(&mut self, give: bool, event: impl FnOnce() -> T + Send) -> (T, u64) {
        let (ids, gifts) = (self.ids(), Cell::new(0));
        std::thread::scope(|scope| {
            let event = scope.spawn(event);
            let play = async |(n, player): (usize, &mut Player)| {
                let mut pause = Duration::from_millis(2_000 * n as u64 / ids.len() as u64);
                while !event.is_finished() {
                    player.pump(pause).await.unwrap();
                    if give {
                        player.give(ids[(n + 1) % ids.len()], 1).await;
                        gifts.set(gifts.get() + 1);
                    }
                    pause = Duration::from_secs(2);
                }
            };
            self.runtime.block_on(join_all(self.players.iter_mut().enumerate().map(play)));
            (event.join().unwrap(), gifts.get())
        })
    }
}

/// Has an operator move the characters, many at a time.
fn move_all(admin: &str, moves: &[(EntityId, IVec2)]) {
    std::thread::scope(|scope| {
        for some in moves.chunks(moves.len().div_ceil(30)) {
            scope.spawn(move || {
                for (id, to) in some {
                    let (route, body) = (
                        format!("POST /entities/{id}/move"),
                        json!({ "position": to }).to_string(),
                    );
                    let answer = http::request(admin, &route, Some(ADMIN_TOKEN), &body);
                    assert_eq!(answer.status, 200, "{}", answer.body);
                }
            });
        }
    });
}

/// The greatest over the mean.
fn ratio(figures: &[u64]) -> f64 {
    (figures.iter().max().unwrap() * figures.len() as u64) as f64
        / figures.iter().sum::<u64>() as f64
}

/// A figure of each world's load.
fn loads(cluster: &mut Cluster, figure: &str) -> Vec<u64> {
    let status = cluster.worlds[0].server.get("/cluster");
    let worlds = status["nodes"].as_array().unwrap().iter().filter(|it| it["role"] == "world");
    worlds.map(|it| it["load"][figure].as_u64().unwrap()).collect()
}

/// Prints the ratios, with that of the processor time over `span`, and returns those by cost and by players.
fn measure(when: &str, cluster: &mut Cluster, span: Duration) -> [f64; 2] {
    let cpu = |cluster: &Cluster| {
        Vec::from_iter(cluster.worlds.iter().map(|it| it.server.process.cpu_time().unwrap_or(0)))
    };
    let before = cpu(cluster);
    std::thread::sleep(span);
    let used =
        Vec::from_iter(cpu(cluster).into_iter().zip(before).map(|(now, before)| now - before));
    let [cost, players] = ["cost", "players"].map(|figure| loads(cluster, figure));
    for (by, figures) in [("cost", &cost), ("players", &players), ("CPU time", &used)] {
        println!(
            "{when}, the busiest world has {:.2} times the mean by {by}: {figures:?}",
            ratio(figures)
        );
    }
    [ratio(&cost), ratio(&players)]
}

fn wait_for_balance(cluster: &mut Cluster, since: Instant) {
    eventually("an even load", || {
        std::thread::sleep(Duration::from_millis(200));
        ["cost", "players"].iter().all(|it| ratio(&loads(cluster, it)) <= MOST_RATIO).then_some(())
    });
    println!("the load was even after {:.1?}", since.elapsed());
    assert!(since.elapsed() < Duration::from_secs(60));
}

#[test]
fn four_worlds_share_a_crowd_in_a_quarter_of_the_map_with_no_disconnect_and_nothing_lost() {
    let _alone = WHOLE_MACHINE.blocking_lock();
    let (database, count) = (Database::start(), setting("PLAYERS", 80));
    let flags = "--map blank:256 --set world.zone_size_m=32 --set view.radius_m=12";
    let mut cluster = Cluster::start(&[&database], [4, 2], flags);
    let mut crowd = Crowd::log_in(&cluster, count);
    let welcomes = |crowd: &Crowd| crowd.players.iter().map(|it| it.stats().welcomes).sum::<u64>();
    // Four in five go to the first quarter, and the rest to the other three in turn.
    let place = |n: i32| {
        let corner = if n % 5 > 0 {
            IVec2::ZERO
        } else {
            [IVec2::X, IVec2::Y, IVec2::ONE][n as usize % 3] * 128
        };
        (corner + IVec2::new(2 + n * 47 % 124, 2 + n * 77 % 123)) * metres(1)
    };
    let (moves, before) =
        (Vec::from_iter(crowd.ids().into_iter().zip((0..).map(place))), welcomes(&crowd));
    let ((), gifts) = crowd.during(true, || {
        let started = Instant::now();
        move_all(&cluster.worlds[0].server.admin(), &moves);
        measure("before", &mut cluster, Duration::from_secs(3));
        wait_for_balance(&mut cluster, started);
        assert!(
            measure("after", &mut cluster, Duration::from_secs(count / 20))
                .iter()
                .all(|&it| it <= MOST_RATIO)
        );
    });
    println!(
        "{count} players made {gifts} gifts\n{}",
        cluster.site.run(&format!("cluster status --store {}", cluster.store)).succeeds().stdout()
    );
    assert!(crowd.players.iter_mut().all(|player| !player.has_reconnected()));
    assert_eq!(welcomes(&crowd), before);
    let status = cluster.status();
    let in_quarter = status["zones"]
        .as_array()
        .unwrap()
        .iter()
        .filter(|it| ["x", "y"].iter().all(|axis| it[axis].as_u64() < Some(4)));
    assert!(BTreeSet::from_iter(in_quarter.map(|it| it["owner"].as_u64())).len() > 2);
    assert!(cluster.worlds[0].server.metric("cluster_cost") > 0.0);
    let has_mail = |entity: &Value| entity["mail"].as_array().is_some_and(|it| !it.is_empty());
    let saved = eventually("the last gifts", || {
        Some(cluster.export()).filter(|all| !all.iter().any(has_mail))
    });
    assert_conserved(&saved, count);
}

#[test]
fn private_maps_are_spread_over_four_worlds_and_outlast_one_of_them() {
    let _alone = WHOLE_MACHINE.blocking_lock();
    let (database, count) = (Database::start(), setting("MAPS", 100));
    let mut cluster = Cluster::start(&[&database], [4, 2], "--set view.radius_m=12");
    let mut crowd = Crowd::log_in(&cluster, count);
    let moves = Vec::from_iter(crowd.ids().into_iter().map(|id| (id, CRYPT_PORTAL)));
    let copies = |cluster: &mut Cluster| {
        let of_world = |server: &mut Server| {
            let overview = server.get("/overview");
            overview["maps"].as_array().unwrap().iter().filter(|it| it["name"] == "crypt").count()
                as u64
        };
        let running = cluster
            .worlds
            .iter_mut()
            .filter_map(|it| it.server.process.is_running().then(|| of_world(&mut it.server)));
        Some(Vec::from_iter(running)).filter(|it| it.iter().sum::<u64>() == count)
    };
    crowd.during(false, || {
        let started = Instant::now();
        move_all(&cluster.worlds[0].server.admin(), &moves);
        eventually("every copy", || copies(&mut cluster));
        wait_for_balance(&mut cluster, started);
        measure("with private maps", &mut cluster, Duration::from_secs(count / 40));
        let spread = eventually("every copy", || copies(&mut cluster));
        println!(
            "the busiest world has {:.2} times the mean by copies: {spread:?}",
            ratio(&spread)
        );
        assert!(ratio(&spread) <= MOST_RATIO);
        cluster.worlds[3].server.process.stop(Signal::Kill);
        println!("after a death: {:?}", eventually("a takeover", || copies(&mut cluster)));
    });
    assert!(crowd.players.iter_mut().all(|player| !player.has_reconnected()));
    let saved = cluster.export();
    assert_eq!(
        saved.iter().filter(|it| it["character"] == true && it["map"] == "crypt").count() as u64,
        count
    );
}

/// How many ticks apart the frames are that a player gets while it keeps turning.
async fn gaps_between_frames(gateway: &Server) -> Vec<u64> {
    let (mut player, mut ticks) =
        (Player::log_in(gateway, Default::default()).await.unwrap(), Vec::new());
    within("frames", async {
        while ticks.len() < 12 {
            player.steer([IVec2::X, IVec2::Y, -IVec2::X, -IVec2::Y][ticks.len() % 4] * 1_000);
            player.pump(Duration::from_millis(10)).await.unwrap();
            ticks.push(player.newest_frame().0);
            ticks.dedup();
        }
    })
    .await;
    ticks[2..].windows(2).map(|pair| pair[1] - pair[0]).collect()
}

#[tokio::test]
async fn a_live_setting_reaches_a_world_and_a_gateway_that_start_later() {
    let database = Database::start();
    let mut cluster = Cluster::start(&[&database], [2, 1], "--map blank:128");
    let usual = gaps_between_frames(&cluster.gateways[0].0).await;
    cluster.worlds[1].server.process.stop(Signal::Terminate);
    for change in ["view.frames_per_second=10\nview.near_m=7", "view.frames_per_second=4"] {
        let admin = cluster.worlds[0].server.admin();
        assert_eq!(http::request(&admin, "POST /settings", Some(ADMIN_TOKEN), change).status, 200);
    }
    cluster.revive(1);
    cluster.settle();
    // The world that was told is gone before the gateway starts.
    cluster.worlds[0].server.process.stop(Signal::Terminate);
    let settings = cluster.worlds[1].server.get("/settings");
    assert_eq!(
        (&settings["view.frames_per_second"], &settings["view.near_m"]),
        (&json!(4), &json!(7))
    );
    let port = Port::reserve();
    let later = gaps_between_frames(&cluster.gateway(&port)).await;
    println!("ticks between frames: {usual:?} before, {later:?} through the later gateway");
    assert!(usual.iter().min() < Some(&4) && later.iter().min() >= Some(&4));
}
