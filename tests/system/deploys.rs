//! Players stay in the game while its processes are replaced.

use std::time::Instant;

use futures_util::future::join_all;
use tokio::net::{TcpListener, TcpStream};
use zonecast::client::{Client, Close, Options, Session, Status};

use crate::harness::{
    ADMIN_TOKEN, Player, Port, Server, Signal, Site, Socket, WHOLE_MACHINE, eventually, http,
    within,
};

fn gateway_with_admin(site: &Site, world: impl std::fmt::Display, drain_s: u32) -> Server {
    let settings = format!("--set admin.token={ADMIN_TOKEN} --set gateway.drain_s={drain_s}");
    let gateway = site.gateway(world, &format!("--admin 127.0.0.1:0 {settings}"));
    eventually("readiness", || is_ready(&gateway.address).then_some(()));
    gateway
}

fn is_ready(address: &str) -> bool {
    http::get(address, "/readyz").status == 200
}

fn drain(gateway: &mut Server, token: Option<&str>) -> u16 {
    http::request(&gateway.admin(), "POST /drain", token, "").status
}

#[tokio::test]
async fn a_draining_gateway_takes_nobody_new_and_keeps_the_rest_playing_until_their_turn() {
    let site = Site::new();
    let world = site.world("--map blank:20");
    let mut gateway = gateway_with_admin(&site, &world.address, 3_600);
    let (mut ada, bo) = tokio::join!(Player::guest(&gateway, "Ada"), Player::guest(&gateway, "Bo"));
    assert_eq!(drain(&mut gateway, None), 401);
    assert!(is_ready(&gateway.address));

    assert_eq!(drain(&mut gateway, Some(ADMIN_TOKEN)), 202);
    eventually("unreadiness", || (!is_ready(&gateway.address)).then_some(()));
    assert_eq!(Socket::open_at(&gateway, "/ws", &[]).await.err(), Some(503));
    assert_eq!(ada.give(bo.id(), 1).await, 99);
    assert!(!ada.has_reconnected());
    drop((ada, bo));
    assert_eq!(gateway.process.wait().code(), Some(0));
}

#[tokio::test]
async fn a_drained_gateways_players_move_to_another_as_themselves() {
    let site = Site::new();
    let world = site.world("--map blank:20");
    let [mut old, mut new] = [(); 2].map(|()| gateway_with_admin(&site, &world.address, 1));
    let balancer = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}/", balancer.local_addr().unwrap());
    let (choice, chosen) = tokio::sync::watch::channel(old.address.clone());
    tokio::spawn(async move {
        while let Ok((mut client, _)) = balancer.accept().await {
            let address = chosen.borrow().clone();
            let mut gateway = TcpStream::connect(address).await.unwrap();
            tokio::spawn(
                async move { tokio::io::copy_bidirectional(&mut client, &mut gateway).await },
            );
        }
    });
    let mut ada = within("a login", Client::connect(url, Options::guest("Ada"))).await.unwrap();
    let ((mut bare, _), id) = (Socket::log_in(&old, None).await, ada.me().unwrap().id());

    choice.send_replace(new.address.clone());
    drain(&mut old, Some(ADMIN_TOKEN));
    let close = bare.wait_for_close().await;
    assert!(close.code == Close::DRAINING && !close.is_final(), "{close}");
    for status in [Status::Reconnecting, Status::Playing] {
        within("the move", ada.until(|session| session.status() == status)).await.unwrap();
    }
    assert_eq!(ada.me().unwrap().id(), id);
    assert_eq!(old.process.wait().code(), Some(0));
    eventually("her arrival", || (new.metric("players") == 1.0).then_some(()));
}

#[test]
fn a_gateway_will_not_open_an_admin_listener_that_nobody_could_use() {
    let flags = format!("--world {} --admin 127.0.0.1:0", Port::reserve());
    Site::new().run(&format!("gateway {flags}")).fails_naming(&["--admin", "admin.token"]);
}

#[tokio::test]
async fn the_world_restarts_under_500_players_and_no_socket_closes() {
    const MAP: &str = "--map blank:2000 --set world.zone_size_m=500 --set view.radius_m=10";
    let _alone = WHOLE_MACHINE.lock().await;
    let (site, link) = (Site::new(), Port::reserve());
    let mut world = site.world(&format!("--listen {link} {MAP}"));
    let gateway = gateway_with_admin(&site, &link, 0);
    let names: Vec<_> = (0..500).map(|index| format!("p{index}")).collect();
    let mut players = join_all(names.iter().map(|name| Player::guest(&gateway, name))).await;

    let epoch = players[0].epoch();
    world.process.stop(Signal::Terminate);
    let _world = site.world(&format!("--listen {link} {MAP}"));
    let returned = Instant::now();
    let is_back = |it: &Session| it.epoch() > epoch && it.status() == Status::Playing;
    join_all(players.iter_mut().map(|player| player.wait_for("the new world", is_back))).await;
    println!("all 500 played again {:.1?} after the world's return", returned.elapsed());
    assert!(!players.iter_mut().any(Player::has_reconnected));
}

#[test]
fn the_image_is_built_from_a_new_game_s_sources_alone_and_has_root_certificates() {
    let site = Site::new();
    site.run("new game").succeeds();
    let recipe = include_str!("../../deploy/Containerfile");
    let copies = recipe.lines().filter_map(|line| line.strip_prefix("COPY "));
    let (between_stages, from_game): (Vec<_>, Vec<_>) =
        copies.partition(|it| it.starts_with("--from"));
    let sources: Vec<_> = from_game.iter().flat_map(|it| it.rsplit(' ').skip(1)).collect();
    for entry in std::fs::read_dir(site.path("game")).unwrap() {
        let name = entry.unwrap().file_name().into_string().unwrap();
        let is_needed = !(name.starts_with('.') || ["README.md", "tests"].contains(&&*name));
        assert_eq!(sources.contains(&&*name), is_needed, "{name}");
    }
    let patterns: Vec<_> = sources.iter().filter(|it| it.contains('*')).collect();
    assert_eq!(
        patterns,
        [&"*.tiled-project"],
        "without it, a map would lose its classes' defaults"
    );
    assert!(sources.iter().all(|it| !it.starts_with('.') && *it != "data"));
    assert!(between_stages.iter().any(|it| it.contains("ca-certificates.crt")));
}
