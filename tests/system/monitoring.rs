//! What an operator's tools are told: readiness, metrics and logs.

use serde_json::Value;
use zonecast::client::Close;

use crate::harness::{
    ADMIN_TOKEN, Player, Port, Process, Server, Signal, Site, Socket, eventually, http,
};

#[test]
fn a_gateway_is_healthy_without_its_world_but_not_ready() {
    let (site, link) = (Site::new(), Port::reserve());
    let gateway = site.gateway(&link, "");
    let status = |path| http::get(&gateway.address, path).status;
    assert_eq!(["/healthz", "/readyz"].map(status), [200, 503]);
    let mut world = site.world(&format!("--listen {link} --map blank:20"));
    eventually("readiness", || (status("/readyz") == 200).then_some(()));
    assert_eq!(http::get(&world.admin(), "/healthz").status, 200);
    world.process.stop(Signal::Kill);
    eventually("its end", || (status("/readyz") == 503).then_some(()));
}

#[tokio::test]
async fn metrics_follow_play_and_need_the_token() {
    let site = Site::new();
    let mut server = site.serve(&format!("--map blank:20 --set admin.token={ADMIN_TOKEN}"));
    for token in [None, Some("what-only-operators-knew")] {
        assert_eq!(http::request(&server.admin(), "GET /metrics", token, "").status, 401);
    }
    assert_eq!(http::get(&server.address, "/metrics").status, 404);

    let (mut ada, bo) = tokio::join!(Player::guest(&server, "Ada"), Player::guest(&server, "Bo"));
    let commits = server.metric("commit_delay_seconds_count");
    ada.give(bo.id(), 1).await;
    assert!(server.metric("commit_delay_seconds_count") > commits);
    assert!(server.metric("tick_seconds_count") > commits);
    eventually("two players", || (server.metric("players") == 2.0).then_some(()));
    assert!(server.metric("sent_bytes_total") > server.metric("received_bytes_total"));
    assert!(server.metric("received_bytes_total") > 0.0);
    drop(bo);
    eventually("one player", || {
        (server.metric("sockets{transport=\"websocket\"}") == 1.0).then_some(())
    });
    assert!(!(server.process.log() + &server.process.stdout()).contains(ADMIN_TOKEN));
}

#[tokio::test]
async fn a_json_log_has_one_object_a_line_and_names_the_player_and_zone() {
    let site = Site::new();
    let mut command = site.command("serve --map blank:20 --log-format json");
    command.env("ZONECAST_LOG", "info,sled=off,zonecast=debug,zonecast_gateway=debug");
    let mut server = Server::for_players(Process::spawn(&mut command));
    let ada = Player::guest(&server, "<b>\"Ada\"").await;
    let (mut socket, _) = Socket::log_in(&server, ada.token()).await;
    socket.send(zonecast_protocol::pack::encode(&["\n{\"level\":\"FORGED\"}\u{1b}[2J"])).await;
    assert_eq!(socket.wait_for_close().await.code, Close::MALFORMED);
    server.process.stop(Signal::Terminate);

    let log = server.process.log();
    let lines: Vec<Value> = log.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert!(lines.iter().all(|line| line["level"] != "FORGED") && !log.contains('\u{1b}'));
    assert!(!log.contains(ada.token().unwrap()));
    let joined = lines.iter().find(|line| line["message"] == "a player has joined").unwrap();
    assert_eq!(lines.iter().find_map(|line| line["data"].as_str()), Some("data"));
    let [zone, player] = [0, 1].map(|depth| &joined["spans"][depth]);
    assert_eq!(
        (&zone["map"], &zone["x"], &player["id"]),
        (&"blank".into(), &0.into(), &ada.id().0.into())
    );
}

#[tokio::test]
async fn sighup_does_not_stop_a_server() {
    let site = Site::new();
    let mut server = Server::for_players(Process::spawn(&mut site.command("serve --map blank:20")));
    server.process.signal("HUP");
    server.process.wait_for("ignoring SIGHUP");
    Player::guest(&server, "Ada").await;
}

#[test]
fn a_misspelt_log_level_is_refused() {
    let site = Site::new();
    let mut command = site.command("serve --map blank:20");
    Process::spawn(command.env("ZONECAST_LOG", "verbose"))
        .fails_naming(&["ZONECAST_LOG", "verbose"]);
}
