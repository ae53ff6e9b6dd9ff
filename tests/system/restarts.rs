//! A world and its gateways as separate processes, started and stopped in any order.

use serde_json::json;
use zonecast::client::Status;
use zonecast_protocol::downstream::Downstream;
use zonecast_protocol::pack;

use crate::harness::{Player, Port, Server, Signal, Site, Socket, http};

/// A world with Ada on one gateway and Bo on another.
struct Cluster {
    ada: Player,
    bo: Player,
    world: Server,
    gateways: [Server; 2],
    link: Port,
    client_ports: [Port; 2],
    site: Site,
}

fn world_on(site: &Site, link: &Port) -> Server {
    site.world(&format!("--listen {link} --map blank:20"))
}

fn gateway_on(site: &Site, link: &Port, client_port: &Port) -> Server {
    site.gateway(link, &format!("--listen {client_port}"))
}

impl Cluster {
    async fn start() -> Cluster {
        let (site, link) = (Site::new(), Port::reserve());
        let client_ports = [Port::reserve(), Port::reserve()];
        let world = world_on(&site, &link);
        let gateways =
            client_ports.each_ref().map(|client_port| gateway_on(&site, &link, client_port));
        let ada = Player::guest(&gateways[0], "Ada").await;
        let bo = Player::guest(&gateways[1], "Bo").await;
        Cluster { ada, bo, world, gateways, link, client_ports, site }
    }

    async fn stop_world(&mut self, signal: Signal) {
        self.world.process.stop(signal);
        self.ada.wait_for_status(Status::Waiting).await;
        self.bo.wait_for_status(Status::Waiting).await;
    }

    async fn start_world(&mut self) {
        self.world = world_on(&self.site, &self.link);
        let epoch = self.ada.epoch();
        for player in [&mut self.ada, &mut self.bo] {
            player.wait_for("a new epoch", |session| session.epoch() > epoch).await;
            player.wait_for_status(Status::Playing).await;
        }
    }
}

#[tokio::test]
async fn a_gateway_started_first_holds_its_players_until_the_world_comes() {
    let (site, link) = (Site::new(), Port::reserve());
    let mut gateway = site.gateway(&link, "");
    gateway.process.wait_for("waiting for the world");
    assert_eq!(http::get(&gateway.address, "/").status, 503);

    let mut early = Socket::open(&gateway).await;
    early.send(pack::encode(&json!(["hello", { "version": 1 }]))).await;
    early.wait_for("a request to wait", |m| matches!(m, Downstream::Waiting).then_some(())).await;

    let _world = world_on(&site, &link);
    early.wait_for("a welcome", |m| matches!(m, Downstream::Welcome(_)).then_some(())).await;
    assert_eq!(http::get(&gateway.address, "/").status, 200);
}

async fn players_outlast_their_world(signal: Signal) {
    let mut cluster = Cluster::start().await;
    let ids = (cluster.ada.id(), cluster.bo.id());
    assert_eq!(cluster.ada.give(ids.1, 30).await, 70);

    cluster.stop_world(signal).await;
    cluster.start_world().await;

    let Cluster { ada, bo, .. } = &mut cluster;
    assert_eq!((ada.id(), bo.id()), ids);
    assert_eq!(ada.gold(), 70);
    bo.wait_for_gold(130).await;
    assert_eq!(bo.give(ids.0, 5).await, 125);
    ada.wait_to_see(ids.1, |_| true).await;
    assert!(!ada.has_reconnected() && !bo.has_reconnected(), "a socket was closed");
}

#[tokio::test]
async fn players_keep_their_sockets_and_gold_when_the_world_is_stopped() {
    players_outlast_their_world(Signal::Terminate).await;
}

#[tokio::test]
async fn players_keep_their_sockets_and_gold_when_the_world_is_killed() {
    players_outlast_their_world(Signal::Kill).await;
}

#[tokio::test]
async fn players_come_back_with_their_gold_when_their_gateway_is_stopped() {
    let mut cluster = Cluster::start().await;
    let Cluster { ada, bo, gateways, site, link, client_ports, .. } = &mut cluster;
    let ids = (ada.id(), bo.id());
    assert_eq!(ada.give(ids.1, 30).await, 70);

    gateways[0].process.stop(Signal::Interrupt);
    ada.wait_for_status(Status::Reconnecting).await;
    assert_eq!(bo.give(ids.0, 5).await, 125, "the other gateway plays on");
    gateways[0] = gateway_on(site, link, &client_ports[0]);

    ada.wait_for_status(Status::Playing).await;
    assert_eq!(ada.id(), ids.0);
    ada.wait_for_gold(75).await;
    ada.wait_to_see(ids.1, |_| true).await;
    assert!(!bo.has_reconnected());
}

#[tokio::test]
async fn either_signal_stops_a_server_cleanly_with_positions_saved() {
    for signal in [Signal::Interrupt, Signal::Terminate] {
        for is_split in [false, true] {
            let site = Site::new();
            let flags = "--map blank:20 --json";
            let mut world = if is_split { site.world(flags) } else { site.serve(flags) };
            let gateway = is_split.then(|| site.gateway(&world.address, ""));
            let mut ada = Player::guest(gateway.as_ref().unwrap_or(&world), "Ada").await;
            let place = ada.walk_a_little().await;

            world.process.stop(signal);
            assert_eq!(world.process.json(), json!({ "stopped": true, "saved": true }));
            let saved = &site.saved_characters("data", "world.snap")["Ada"]["position"];
            assert_eq!(*saved, json!({ "x": place.x, "y": place.y, "z": 0 }), "{signal:?}");
        }
    }
}

#[tokio::test]
async fn a_world_comes_back_at_another_tick_rate_behind_open_sockets() {
    let mut cluster = Cluster::start().await;
    let gold = cluster.ada.give(cluster.bo.id(), 5).await;
    cluster.stop_world(Signal::Kill).await;
    let flags = format!("--listen {} --map blank:20 --set world.tick_rate=60", cluster.link);
    cluster.world = cluster.site.world(&flags);
    for player in [&mut cluster.ada, &mut cluster.bo] {
        player.wait_for("the new rate", |session| session.rate().per_second() == 60).await;
        player.wait_for_status(Status::Playing).await;
    }
    assert_eq!(cluster.ada.give(cluster.bo.id(), 5).await, gold - 5);
    let there = cluster.ada.walk_a_little().await;
    cluster
        .bo
        .wait_to_see(cluster.ada.id(), |it| {
            it.position().truncate().chebyshev_distance(there) < 100
        })
        .await;
    let snapshots = std::fs::read_dir(cluster.site.path("data/snapshots")).unwrap();
    assert!(
        snapshots
            .flatten()
            .any(|it| it.file_name().to_string_lossy().contains("before-tick-rate-60"))
    );
}
