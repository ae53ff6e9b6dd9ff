//! One suite of a client's behaviour, run on each transport, and what happens between them.

use std::time::Duration;

use futures_util::future::join_all;
use serde_json::json;
use zonecast::client::{Client, Close, Error, Options, Status, Transport};
use zonecast::{Channel, IVec2};

use crate::harness::{
    ADMIN_TOKEN, Command, Player, Port, Process, Server, Signal, Site, assert_refused, eventually,
    within,
};

const BAD_NETWORK: &str = "--rtt-ms 60 --jitter-ms 20 --loss 20 --duplicate 20 --reorder 20";

async fn join(server: &Server, name: &str, transport: Transport) -> Player {
    let player = Player::log_in(server, Options::guest(name).require(transport)).await.unwrap();
    assert_eq!(player.transport(), Some(transport));
    player
}

/// Plays until the server's metric has a value that is `wanted`.
async fn measure(server: &mut Server, player: &mut Player, series: &str, wanted: fn(f64) -> bool) {
    within(series, async {
        while !wanted(server.metric(series)) {
            player.pump(Duration::from_millis(100)).await.unwrap();
        }
    })
    .await;
}

async fn players_walk_see_each_other_pay_and_leave(transport: Transport) {
    let site = Site::new();
    let mut server = site.serve_with_admin("");
    let (mut ada, mut bo) =
        (join(&server, "Ada", transport).await, join(&server, "Bo", transport).await);
    let place = ada.walk_a_little().await;
    bo.wait_to_see(ada.id(), |it| it.position().truncate().chebyshev_distance(place) < 300).await;
    assert_eq!(ada.give(bo.id(), 30).await, 70);
    bo.wait_for_gold(130).await;

    let sockets = format!("sockets{{transport=\"{transport}\"}}");
    measure(&mut server, &mut bo, &sockets, |count| count == 2.0).await;
    ada.send(&Command::Give { to: bo.id(), gold: 5 });
    ada.close().await;
    bo.wait_for_gold(135).await;
    measure(&mut server, &mut bo, &sockets, |count| count == 1.0).await;
    assert_eq!(server.refusals("silent"), 0.0);
}

async fn a_refusal_comes_with_its_reason(transport: Transport) {
    let site = Site::new();
    let mut server = site.serve_with_admin("limits.message_bytes=600 limits.commands_per_second=2");
    let stranger = Player::log_in(&server, Options::token("5f0c").require(transport)).await;
    assert_refused(stranger, Close::UNKNOWN_TOKEN, "token");

    let mut ada = join(&server, "Ada", transport).await;
    let _second = ada.again(&server).await;
    assert_refused(Err::<(), _>(ada.wait_for_close().await), Close::REPLACED, "logged in");

    let mut bo = join(&server, "Bo", transport).await;
    bo.send_unchecked(&Command::Say { to: Channel::World, text: "x".repeat(700) });
    assert_refused(Err::<(), _>(bo.wait_for_close().await), Close::TOO_LARGE, "600 bytes");

    let mut cy = join(&server, "Cy", transport).await;
    (0..100).for_each(|_| cy.send_unchecked(&Command::Nova));
    assert_refused(Err::<(), _>(cy.wait_for_close().await), Close::FLOOD, "2 commands");

    let mut di = join(&server, "Di", transport).await;
    server.post(&format!("/entities/{}/kick", di.id()), json!({ "reason": "too loud" }));
    assert_refused(Err::<(), _>(di.wait_for_close().await), Close::KICKED, "too loud");
}

async fn the_limit_on_bytes_holds(transport: Transport) {
    let site = Site::new();
    let server = site.serve_with_admin("limits.bytes_per_second=2048");
    let mut ada = join(&server, "Ada", transport).await;
    (0..10).for_each(|_| {
        ada.send_unchecked(&Command::Say { to: Channel::World, text: "x".repeat(9_000) })
    });
    assert_refused(Err::<(), _>(ada.wait_for_close().await), Close::FLOOD, "bytes a second");
}

async fn a_connection_outlives_its_world_and_its_keys(transport: Transport) {
    let (site, port) = (Site::new(), Port::reserve());
    let start = || site.world(&format!("--map blank:20 --listen {port}"));
    let mut world = start();
    let flags =
        format!("--admin 127.0.0.1:0 --set admin.token={ADMIN_TOKEN} --set tls.rotate_keys_s=1");
    let mut gateway = site.gateway(&port, &flags);
    let (mut ada, bo) =
        (join(&gateway, "Ada", transport).await, Player::guest(&gateway, "Bo").await);
    world.process.stop(Signal::Kill);
    ada.wait_for_status(Status::Waiting).await;
    let gift = ada.call(&Command::Give { to: bo.id(), gold: 1 });
    let _world = start();
    assert_eq!(ada.reply(gift).await.unwrap().decode(), Ok(99));
    // This gateway's WebSockets have no keys. The browser's tests have some that do.
    if transport != Transport::WebSocket {
        measure(&mut gateway, &mut ada, "key_rotations_total", |count| count >= 3.0).await;
    }
    assert_eq!(ada.give(bo.id(), 1).await, 98);
    assert!(!ada.has_reconnected());
}

async fn a_client_comes_back_to_a_new_gateway_and_its_call_runs_once(transport: Transport) {
    let (site, port) = (Site::new(), Port::reserve());
    let world = site.world("--map blank:20");
    let start = || site.gateway(&world.address, &format!("--listen {port}"));
    let mut gateway = start();
    let (mut ada, bo) =
        (join(&gateway, "Ada", transport).await, Player::guest(&gateway, "Bo").await);
    for (signal, left) in [(Signal::Terminate, 99), (Signal::Kill, 98)] {
        let gift = ada.call(&Command::Give { to: bo.id(), gold: 1 });
        ada.pump(Duration::ZERO).await.unwrap();
        let welcomes = ada.stats().welcomes;
        gateway.process.stop(signal);
        gateway = start();
        assert_eq!(ada.reply(gift).await.unwrap().decode(), Ok(left));
        ada.wait_for("a welcome", |it| {
            it.stats().welcomes > welcomes && it.status() == Status::Playing
        })
        .await;
        assert_eq!((ada.gold(), ada.transport()), (left, Some(transport)));
    }
}

async fn bots_keep_to_the_budget(transport: Transport) {
    let site = Site::new();
    let server = site.serve_with_admin("view.budget_bytes=256 view.burst_bytes=0");
    let flags =
        format!("--url {} --transport {transport} --count 30 --seconds 4", server.socket_url());
    let report = site.run(&format!("bots {flags} --json")).succeeds().json();
    // With what can be saved up. All 30 would take twice this.
    assert!(report["most_bytes_per_second"].as_f64().unwrap() <= 256.0 + 256.0 / 2.0, "{report}");
    assert!(report["neighbours"].as_f64() > Some(1.0), "{report}");
}

macro_rules! on_each_transport {
    ($($test:ident),*) => {
        on_each_transport!(websocket WebSocket: $($test)*);
        on_each_transport!(webtransport WebTransport: $($test)*);
        on_each_transport!(kcp Kcp: $($test)*);
    };
    ($module:ident $transport:ident: $($test:ident)*) => {
        mod $module {
            $(#[tokio::test]
            async fn $test() {
                super::$test(super::Transport::$transport).await;
            })*
        }
    };
}

on_each_transport!(
    players_walk_see_each_other_pay_and_leave,
    a_refusal_comes_with_its_reason,
    the_limit_on_bytes_holds,
    a_connection_outlives_its_world_and_its_keys,
    a_client_comes_back_to_a_new_gateway_and_its_call_runs_once,
    bots_keep_to_the_budget
);

#[tokio::test]
async fn through_loss_repeats_and_reordering_all_three_share_one_view_and_each_command_runs_once() {
    let site = Site::new();
    let mut server = site.serve_with_admin("world.linger_ms=0");
    let proxy = site.netem(&server, BAD_NETWORK);
    let guests =
        ["Ada", "Bo", "Cy", "Di", "Ed", "Flo"].into_iter().zip(Transport::ALL.iter().cycle());
    let mut players = join_all(guests.map(|(name, &it)| join(&proxy, name, it))).await;
    let mut banker = Player::guest(&server, "Banker").await;
    let bank = banker.id();
    let sessions = players.iter_mut().zip(0..).map(async |(player, index)| {
        let mut gifts = Vec::new();
        for round in 0..20 {
            player.steer(IVec2::new(if round % 2 == 0 { 1000 } else { -1000 }, 300 * (index - 3)));
            gifts.push(player.call(&Command::Give { to: bank, gold: 2 }));
            player.send(&Command::Give { to: bank, gold: 1 });
            player.pump(Duration::from_millis(120)).await.unwrap();
        }
        player.steer(IVec2::ZERO);
        for gift in gifts {
            player.reply(gift).await.unwrap();
        }
        player.wait_for_gold(40).await;
        assert!(!player.has_reconnected());
    });
    tokio::join!(join_all(sessions), banker.wait_for_gold(100 + 6 * 60));

    // Three leave, and late datagrams about them must not bring them back. One whose goodbye is lost
    // stays until the server drops the silent, so everyone else has to keep playing meanwhile.
    join_all(players.drain(3..).map(async |mut player| player.close().await)).await;
    let ids: Vec<_> = players.iter().map(Player::id).chain([bank]).collect();
    within("every view to be the server's", async {
        loop {
            let everyone = players.iter_mut().chain([&mut banker]);
            join_all(everyone.map(|it| it.pump(Duration::from_millis(200)))).await;
            let mut truth = |id| {
                let at = server.get(&format!("/entities/{id}"))["position"].clone();
                IVec2::new(at[0].as_i64().unwrap() as i32, at[1].as_i64().unwrap() as i32)
            };
            let places: Vec<_> = ids.iter().map(|&id| (id, truth(id))).collect();
            let agrees = |player: &Player| {
                let is_there = |&(id, at): &(_, IVec2)| {
                    let shown = player.entity(id).or(player.me().filter(|me| me.id() == id));
                    shown.is_some_and(|it| it.position().truncate().chebyshev_distance(at) <= 20)
                };
                player.entities().count() == 3 && places.iter().all(is_there)
            };
            if players.iter().all(agrees) {
                break;
            }
        }
    })
    .await;
    for transport in &Transport::ALL[1..] {
        assert!(
            server.metric(&format!("udp_repeated_bytes_total{{transport=\"{transport}\"}}")) > 0.0
        );
    }
    assert_eq!(players.iter().map(Player::gold).collect::<Vec<_>>(), [40; 3]);
}

#[tokio::test]
async fn all_three_meet_in_one_room_and_agree_through_loss() {
    let site = Site::new();
    let server = site.serve_with_admin("");
    let url = site.netem(&server, BAD_NETWORK);
    let bots = Transport::ALL.iter().map(|transport| {
        let flags = format!("--url {} --transport {transport} --count 1", url.socket_url());
        let mut bots =
            site.command(&format!("bots {flags} --seconds 600 --scenario rollback --json"));
        bots.env("ZONECAST_LOG", "info,zonecast::bots=debug");
        Process::spawn(bots.env("ARENA_FRAMES", "300").env("ARENA_PLAYERS", "3"))
    });
    let mut bots: Vec<_> = bots.collect();
    bots.iter_mut().for_each(|bot| _ = bot.wait_for("a spar has begun"));
    // Interrupted, each plays its match to the end, and starts no other.
    bots.iter_mut().for_each(|bot| bot.signal("INT"));
    for bot in bots {
        let report = bot.succeeds().json();
        assert_eq!((&report["frames"], &report["desyncs"]), (&300.into(), &0.into()), "{report}");
    }
    eventually("the recording", || site.path("data/matches/1-1.match").exists().then_some(()));
    assert_eq!(site.run("replay match --json").succeeds().json()["verified"], 1);
}

#[tokio::test]
async fn a_client_falls_back_unless_it_insists() {
    let site = Site::new();
    let server = site.serve_with_admin("udp.transports=kcp");
    let blocked = site.netem(&server, "--loss 100");
    let over = async |server: &Server, options| {
        let client = within("a login", Client::connect(server.socket_url(), options)).await?;
        Ok::<_, Error>(client.transport().unwrap())
    };
    let (kcp, quic) = (Transport::Kcp, Transport::WebTransport);
    assert_eq!(over(&server, Options::default()).await, Ok(Transport::WebSocket));
    assert_eq!(over(&server, Options::default().require(kcp)).await, Ok(kcp));
    assert_eq!(over(&blocked, Options::default().prefer(kcp)).await, Ok(Transport::WebSocket));
    assert_eq!(over(&server, Options::default().prefer(quic)).await, Ok(Transport::WebSocket));
    let refusal = over(&server, Options::default().require(quic)).await;
    assert_refused(refusal, Close::NOT_ALLOWED, "does not offer webtransport");
}
