//! The worlds share the load, wherever it is. `PLAYERS=400` and `MAPS=200` run these at full size.

use std::cell::{Cell, RefCell};
use std::thread::sleep;
use std::time::{Duration, Instant};

use futures_util::future::join_all;
use serde_json::{Value, json};
use tempfile::TempDir;
use zonecast::client::{Event, Status};
use zonecast::{EntityId, IVec2, metres};

use crate::harness::trading::{assert_conserved, setting};
use crate::harness::{
    ADMIN_TOKEN, Cluster, Command, Database, Player, Port, Server, Signal, WHOLE_MACHINE,
    eventually, http, within,
};

const MOST_RATIO: f64 = 1.5;

/// What some players went through.
#[derive(Debug, Default)]
struct Play {
    calls: Cell<u64>,
    confirmed: Cell<u64>,
    /// How often one had to wait for a world or for a connection.
    interruptions: Cell<u64>,
    in_first_quarter: Cell<u64>,
}

/// Has `count` players log in and play for as long as `event` takes, and then wait for their replies. Every two
/// seconds each makes the call that `next` gives it, which is told who else has logged in.
fn play(
    cluster: &Cluster,
    count: u64,
    next: impl Fn(&Player, &[EntityId]) -> Option<Command>,
    event: impl FnOnce() + Send,
) -> Play {
    let (play, ids) = (Play::default(), RefCell::new(Vec::new()));
    let add = |figure: &Cell<u64>, is_so: bool| figure.set(figure.get() + u64::from(is_so));
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    std::thread::scope(|scope| {
        let event = scope.spawn(event);
        runtime.block_on(join_all((0..count).map(async |n| {
            tokio::time::sleep(Duration::from_millis(10 * n)).await;
            let gateway = &cluster.gateways[n as usize % 2].0;
            let mut player = Player::log_in(gateway, Default::default()).await.unwrap();
            ids.borrow_mut().push(player.id());
            add(&play.in_first_quarter, player.position().max_element() < metres(128));
            let (mut step, mut unanswered, mut last_call) = (0, 0, Instant::now());
            while !event.is_finished() || unanswered > 0 {
                assert!(
                    unanswered == 0 || last_call.elapsed() < Duration::from_secs(60),
                    "a call has no reply"
                );
                if step % 8 == 0
                    && !event.is_finished()
                    && let Some(command) = next(&player, &ids.borrow())
                {
                    player.call(&command);
                    add(&play.calls, true);
                    (unanswered, last_call) = (unanswered + 1, Instant::now());
                }
                // Hundreds of clients that drew every frame would take the machine from the servers.
                player.pump(Duration::ZERO).await.unwrap();
                tokio::time::sleep(Duration::from_millis(250)).await;
                while let Some(event) = player.poll_event() {
                    unanswered -= u64::from(matches!(event, Event::Reply { .. }));
                    add(&play.confirmed, matches!(event, Event::Reply { result: Ok(_), .. }));
                    add(
                        &play.interruptions,
                        matches!(event, Event::Status(it) if it != Status::Playing),
                    );
                }
                step += 1;
            }
        })));
    });
    play
}

/// Writes a field, 256 m a side, on which players start at these points, in metres. A `portal` leads to a
/// private crypt. Returns the folder, and the flag that chooses the field.
fn write_maps(starts: impl Iterator<Item = IVec2>, portal: Option<IVec2>) -> (TempDir, String) {
    let folder = TempDir::new().unwrap();
    let write = |name: &str, side: u32, is_private: bool, objects: &str| {
        let map = format!(
            r#"<map orientation="orthogonal" width="{side}" height="{side}" tilewidth="1" tileheight="1">
            <properties><property name="private" type="bool" value="{is_private}"/></properties>
            <objectgroup id="1">{objects}</objectgroup></map>"#
        );
        std::fs::write(folder.path().join(name), map).unwrap();
    };
    let start = |(IVec2 { x, y }, id)| {
        format!(r#"<object id="{id}" type="start" x="{x}" y="{y}"><point/></object>"#)
    };
    let portal = portal.map(|IVec2 { x, y }| {
        format!(
            r#"<object id="1" type="portal" x="{x}" y="{y}" width="8" height="8">
            <properties><property name="map" value="crypt"/></properties></object>"#
        )
    });
    write("field.tmx", 256, false, &String::from_iter(starts.zip(2..).map(start).chain(portal)));
    write("crypt.tmx", 30, true, &start((IVec2::splat(5), 1)));
    let flag = format!("--map {}", folder.path().join("field.tmx").display());
    (folder, flag)
}

/// The greatest over the mean.
fn ratio(figures: &[u64]) -> f64 {
    (figures.iter().max().unwrap() * figures.len() as u64) as f64
        / figures.iter().sum::<u64>() as f64
}

fn get(admin: &str, path: &str) -> Value {
    let answer = http::request(admin, &format!("GET {path}"), Some(ADMIN_TOKEN), "");
    serde_json::from_str(&answer.body).unwrap_or_else(|_| panic!("{}", answer.body))
}

/// How the worlds did over some time.
struct Sample {
    cost: Vec<u64>,
    players: Vec<u64>,
    cpu_time: Vec<u64>,
    zones: Value,
}

impl Sample {
    fn take(cluster: &Cluster, admin: &str, seconds: u64) -> Sample {
        let cpu_time = || cluster.worlds.iter().map(|it| it.server.process.cpu_time().unwrap_or(0));
        let before = Vec::from_iter(cpu_time());
        sleep(Duration::from_secs(seconds));
        let cpu_time = cpu_time().zip(before).map(|(now, before)| now - before).collect();
        let status = get(admin, "/cluster");
        let worlds = status["nodes"].as_array().unwrap().iter().filter(|it| it["role"] == "world");
        let [cost, players] = ["cost", "players"]
            .map(|key| worlds.clone().map(|it| it["load"][key].as_u64().unwrap()).collect());
        Sample { cost, players, cpu_time, zones: status["zones"].clone() }
    }

    fn is_even(&self, players: u64) -> bool {
        self.players.iter().sum::<u64>() == players
            && ratio(&self.cost).max(ratio(&self.players)) <= MOST_RATIO
    }

    fn print(&self, when: &str) {
        for (by, figures) in
            [("cost", &self.cost), ("players", &self.players), ("CPU time", &self.cpu_time)]
        {
            println!(
                "{when}, the busiest world has {:.2} times the mean by {by}: {figures:?}",
                ratio(figures)
            );
        }
    }
}

#[test]
fn four_worlds_share_a_crowd_in_a_quarter_of_the_map_with_no_disconnect_and_nothing_lost() {
    let _alone = WHOLE_MACHINE.blocking_lock();
    let (database, count) = (Database::start(), setting("PLAYERS", 150));
    // Four starts in five are in the first quarter, and the rest in the other three in turn.
    let place = |n: i32| {
        let corner = if n % 5 > 0 {
            IVec2::ZERO
        } else {
            [IVec2::X, IVec2::Y, IVec2::ONE][n as usize % 3] * 128
        };
        corner + IVec2::new(2 + n * 47 % 124, 2 + n * 77 % 123)
    };
    let (_maps, map) = write_maps((0..1_000).map(place), None);
    let flags = format!("{map} --set world.zone_size_m=32 --set view.radius_m=12");
    let mut cluster = Cluster::start(&[&database], [4, 2], &flags);
    let admin = cluster.worlds[0].server.admin();
    let give = |player: &Player, ids: &[EntityId]| {
        let own = ids.iter().position(|&id| player.me().is_some_and(|me| me.id() == id))?;
        Some(Command::Give { to: ids[own.checked_sub(1).unwrap_or(ids.len() - 1)], gold: 1 })
            .filter(|_| ids.len() > 1)
    };
    let played = play(&cluster, count, give, || {
        let (started, mut before) = (Instant::now(), Sample::take(&cluster, &admin, 2));
        eventually("an even load", || match Sample::take(&cluster, &admin, 1) {
            sample if sample.zones == before.zones => {
                before = sample;
                None
            }
            sample => sample.is_even(count).then_some(()),
        });
        before.print("before");
        println!("the load was even {:.1?} after the first login", started.elapsed());
        assert!(ratio(&before.cost) > 2.0 && started.elapsed() < Duration::from_secs(60));
        let after = Sample::take(&cluster, &admin, count / 40);
        after.print("after");
        assert!(after.is_even(count));
    });
    println!("{count} players: {played:?}");
    assert_eq!((played.interruptions.get(), played.confirmed.get()), (0, played.calls.get()));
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
    let (_maps, map) = write_maps([IVec2::splat(30)].into_iter(), Some(IVec2::new(34, 26)));
    let mut cluster = Cluster::start(&[&database], [4, 2], &map);
    let admins = Vec::from_iter(cluster.worlds.iter_mut().map(|it| it.server.admin()));
    let copies = |admins: &[String]| {
        sleep(Duration::from_secs(1));
        let in_world = |admin: &String| {
            let overview = get(admin, "/overview");
            overview["maps"].as_array().unwrap().iter().filter(|it| it["name"] == "crypt").count()
                as u64
        };
        Some(Vec::from_iter(admins.iter().map(in_world)))
            .filter(|it| it.iter().sum::<u64>() == count)
    };
    let enter = |player: &Player, _: &[EntityId]| {
        (&*player.terrain()?.layout().name == "field")
            .then_some(Command::Go { to: IVec2::new(38, 30) * metres(1) })
    };
    play(&cluster, count, enter, || {
        eventually("every copy", || copies(&admins));
        let sample = || Some(Sample::take(&cluster, &admins[0], 3)).filter(|it| it.is_even(count));
        eventually("an even load", sample).print("with private maps");
        let spread = eventually("every copy", || copies(&admins));
        println!(
            "the busiest world has {:.2} times the mean by copies: {spread:?}",
            ratio(&spread)
        );
        assert!(ratio(&spread) <= MOST_RATIO);
        assert_eq!(http::request(&admins[3], "POST /drain", Some(ADMIN_TOKEN), "").status, 202);
        println!("after a drain: {:?}", eventually("a handover", || copies(&admins[..3])));
    });
    let saved = cluster.export();
    let in_crypts = saved.iter().filter(|it| it["character"] == true && it["map"] == "crypt");
    assert_eq!(in_crypts.count() as u64, count);
}

/// How many ticks apart the frames are that a player gets while another keeps turning beside it.
async fn gaps_between_frames(gateway: &Server) -> Vec<u64> {
    let log_in = async || Player::log_in(gateway, Default::default()).await.unwrap();
    let (mut player, mut other) = (log_in().await, log_in().await);
    let (mut ticks, mut turns) =
        (Vec::new(), [IVec2::X, IVec2::Y, -IVec2::X, -IVec2::Y].into_iter().cycle());
    within("frames", async {
        while ticks.len() < 16 {
            other.steer(turns.next().unwrap() * 1_000);
            for _ in 0..4 {
                let step = Duration::from_millis(25);
                tokio::try_join!(player.pump(step), other.pump(step)).unwrap();
                ticks.push(player.newest_frame().0);
            }
            ticks.dedup();
        }
    })
    .await;
    ticks[2..].windows(2).map(|pair| pair[1] - pair[0]).collect()
}

#[tokio::test]
async fn a_live_setting_reaches_a_world_and_a_gateway_that_start_later() {
    let database = Database::start();
    let (_maps, map) = write_maps([IVec2::splat(30)].into_iter(), None);
    let mut cluster = Cluster::start(&[&database], [2, 1], &map);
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
