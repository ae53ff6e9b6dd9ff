//! Setting a cluster up, and the mistakes that can be made in that.

use serde_json::json;
use zonecast::IVec2;
use zonecast::client::Options;

use crate::harness::{
    ADMIN_TOKEN, Cluster, Database, Player, Process, Server, Signal, Site, assert_names,
    eventually, http,
};

#[tokio::test]
async fn a_world_grows_from_a_directory_to_a_cluster_and_back_by_snapshots() {
    let (site, database) = (Site::new(), Database::start());
    let (store, map) = (format!("--store {}", database.url), "--map blank:20");
    let mut alone = site.serve(map);
    let (mut ada, bo) = (Player::guest(&alone, "Ada").await, Player::guest(&alone, "Bo").await);
    ada.give(bo.id(), 10).await;
    alone.process.stop(Signal::Terminate);
    site.run(&format!("serve {map} {store}"))
        .fails_naming(&["no saved world in postgres://", "left files"]);
    let mut save = site.command("snapshot save small.snap --data data");
    Process::spawn(save.env("ZONECAST_STORE", &database.url)).succeeds();
    site.run(&format!("snapshot restore small.snap {store}")).succeeds();

    let mut first = site.serve(&format!("{map} {store}"));
    let mut second = site.serve(&format!("{map} {store} --data second"));
    let (mut ada, mut bo) = (ada.again(&first).await, bo.again(&second).await);
    assert_eq!(ada.give(bo.id(), 5).await, 85);
    bo.wait_for_gold(115).await;
    let status = site.run(&format!("cluster status {store}")).succeeds().stdout();
    assert_names(
        &status,
        &["world", "gateway", &first.address, &second.address, "Global shard: ", "Map 0:"],
    );
    site.run(&format!("snapshot restore small.snap {store}")).fails_naming(&["postgres://"]);
    site.run(&format!("snapshot save large.snap {store}")).succeeds();
    [&mut first, &mut second].into_iter().for_each(|it| it.process.stop(Signal::Terminate));

    for stale in ["serve", "serve --data second", "snapshot save stale.snap"] {
        site.run(stale).fails_naming(&[&database.url, "give --store"]);
    }

    site.run("snapshot restore large.snap --data small").succeeds();
    let mut alone = site.serve(&format!("{map} --data small"));
    assert_eq!((ada.again(&alone).await.gold(), bo.again(&alone).await.gold()), (85, 115));
    let left_at: u64 = database.sql("select tick from zonecast.latest").parse().unwrap();
    eventually("the directory to be ahead", || {
        let saved = site.run("snapshot save back.snap --data small --json").succeeds().json();
        (saved["tick"].as_u64() > Some(left_at)).then_some(())
    });
    alone.process.stop(Signal::Terminate);
    site.run(&format!("serve {map} {store} --data small")).fails_naming(&["Leave --store out"]);
    assert_names(&site.run("replay verify").succeeds().stdout(), &["ticks"]);
}

#[tokio::test]
async fn a_failover_that_loses_commits_stops_the_world_even_across_a_restart() {
    let (site, primary) = (Site::new(), Database::start());
    let standby = primary.standby();
    let store =
        format!("--store postgres://postgres@{},{}/postgres", primary.address(), standby.address());
    let flags = format!("--map blank:20 {store}");
    let mut server = site.serve(&flags);
    let (mut ada, bo) = (Player::guest(&server, "Ada").await, Player::guest(&server, "Bo").await);
    assert_eq!(ada.give(bo.id(), 10).await, 90);
    primary.sql("alter system set synchronous_standby_names = ''");
    primary.sql("select pg_reload_conf()");
    standby.run_script("stop");
    assert_eq!(ada.give(bo.id(), 10).await, 80);
    server.process.stop(Signal::Terminate);
    primary.run_script("kill");
    standby.run_script("start");
    standby.run_script("promote");

    for data in ["data", "other"] {
        site.run(&format!("serve {flags} --data {data}")).fails_naming(&[
            "lacks commits",
            "standby",
            "cluster accept-loss",
        ]);
    }
    site.run(&format!("cluster accept-loss {store}")).succeeds();
    assert_eq!(ada.again(&site.serve(&flags)).await.gold(), 90);
    site.run(&format!("cluster accept-loss {store}")).fails_naming(&["no world has found"]);

    let empty = Database::start();
    site.run(&format!("serve --store {}", empty.url)).fails_naming(&["last used with a world"]);
}

#[tokio::test]
async fn processes_start_in_any_order_and_mistakes_are_named() {
    let (site, database) = (Site::new(), Database::start());
    let store = format!("--store {}", database.url);
    database.run_script("stop");
    let mut waiting =
        [site.run(&format!("gateway {store}")), site.run(&format!("world --map blank:20 {store}"))];
    waiting.iter_mut().for_each(|it| _ = it.wait_for("waiting for the store"));
    site.run(&format!("cluster status {store}")).fails_naming(&["cannot reach the store"]);
    database.run_script("start");
    let [gateway, mut world] = waiting;
    Player::log_in(&Server::for_players(gateway), Options::guest("Ada")).await.unwrap();

    let link = world.wait_for("Gateways connect to ");
    let other = format!("world {store} --data other");
    for (arguments, words) in [
        (format!("world --map blank:20 {store}"), "a --data of its own"),
        (format!("{other} --map blank:30"), "another version of the game"),
        (format!("{other} --listen 0.0.0.0:0 --set link.secret=0123456789abcdef"), "--advertise"),
        (
            format!("{other} --map blank:20 --set link.secret=0123456789abcdef"),
            "another `link.secret`",
        ),
        (format!("{other} --advertise somewhere"), "HOST:PORT"),
        (format!("gateway --world {link}"), "use --store"),
        (format!("gateway --world {link} {store}"), "cannot be used with"),
        (format!("gateway {store} --set link.secret=0123456789abcdef"), "the same `link.secret`"),
        (format!("world {store}_missing --data other"), "does not exist"),
        ("world --store mysql://root:hunter2@db/game".into(), "URL"),
        ("cluster status".into(), "--store"),
    ] {
        assert!(!site.run(&arguments).fails_naming(&[words]).log().contains("hunter2"));
    }

    // As if an earlier build had kept text where this one keeps a number.
    world.stop(Signal::Terminate);
    database.sql(r"update zonecast.records set record = overlay(record placing '\xa0' from position('\xa4676f6c64' in record) + 5)");
    site.run(&format!("world --map blank:20 {store}")).fails_naming(&["cannot be loaded", "gold"]);
}

#[tokio::test]
async fn any_worlds_console_speaks_for_the_whole_cluster() {
    let database = Database::start();
    let mut cluster =
        Cluster::start(&[&database], [2, 1], "--map blank:32 --set world.zone_size_m=16");
    let (status, gateway) = (cluster.status(), &cluster.gateways[0].0);
    let global_shard =
        (0..2).find(|&it| cluster.node(it) == status["commons"]["owner"].as_u64()).unwrap();
    let console = &mut cluster.worlds[1 - global_shard].server;
    let mut ada = Player::guest(gateway, "Ada").await;
    for x in [4_000, 28_000] {
        let (place, path) =
            (ada.walk_to(IVec2::new(x, ada.position().y)).await, format!("/entities/{}", ada.id()));
        let seen = console.get(&path);
        assert_eq!((&seen["live"], &seen["position"][0]), (&json!(true), &json!(place.x)));
    }
    assert_eq!(console.get("/players")["players"][0]["name"], "Ada");
    assert_eq!(console.get("/overview")["players"], 1);
    assert_eq!(console.get("/cluster")["zones"], status["zones"]);
    assert_eq!(console.try_route("GET /entities/1", json!(null)).unwrap_err().0, 404);
    console.post(&format!("/entities/{}/kick", ada.id()), json!({ "reason": "rest" }));
    assert_names(ada.wait_for_close().await.reason().unwrap(), &["rest"]);

    let tuned = http::request(
        &console.admin(),
        "POST /settings",
        Some(ADMIN_TOKEN),
        "view.budget_bytes=2000",
    );
    assert_eq!(tuned.status, 200);
    assert_eq!(cluster.worlds[global_shard].server.get("/settings")["view.budget_bytes"], 2000);
}
