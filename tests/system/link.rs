//! The link between a world and its gateways lets in only those who know its secret.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};

use crate::harness::{Player, Process, Server, Site, within};

const SECRET: &str = "the-one-that-both-ends-know";
const WRONG_SECRET: &str = "one-that-only-this-end-knows";

fn guarded_world(site: &Site) -> Server {
    site.world(&format!("--map blank:20 --set link.secret={SECRET}"))
}

#[test]
fn a_link_beyond_loopback_without_a_secret_is_refused_before_anything_is_served() {
    let site = Site::new();
    let world = site.run("world --listen 0.0.0.0:0").fails_naming(&["loopback", "link.secret"]);
    assert_eq!(world.stdout(), "");
    assert!(!site.path("data").exists());
}

#[test]
fn a_wrong_or_missing_secret_is_refused_by_name_and_never_printed() {
    let site = Site::new();
    let mut world = guarded_world(&site);
    for flags in [format!("--set link.secret={WRONG_SECRET}"), String::new()] {
        let gateway = site.run(&format!("gateway --world {} {flags}", world.address));
        let gateway = gateway.fails_naming(&["link.secret", &world.address]);
        world.process.wait_for("`link.secret`");
        let logs = gateway.log() + &world.process.log();
        assert!(!logs.contains(SECRET) && !logs.contains(WRONG_SECRET));
    }
}

#[tokio::test]
async fn with_no_setting_a_loopback_link_lets_in_only_the_same_user() {
    let site = Site::new();
    let run = |home: &str, arguments: &str| {
        Process::spawn(site.command(arguments).env("HOME", site.path(home)))
    };
    ["ours", "theirs"].into_iter().for_each(|home| fs::create_dir(site.path(home)).unwrap());
    let mut world = run("ours", "world --map blank:20");
    let gateway = format!("gateway --world {}", world.wait_for("Gateways connect to "));
    run("theirs", &gateway).fails_naming(&["`link.secret`", "same user"]);
    assert_eq!(Player::guest(&Server::for_players(run("ours", &gateway)), "Ada").await.gold(), 100);

    run("absent", &gateway).fails_naming(&["ZONECAST_LINK_SECRET", "absent"]);
    let file = site.path("ours/.zonecast-link-secret");
    fs::set_permissions(file, fs::Permissions::from_mode(0o644)).unwrap();
    run("ours", &gateway).fails_naming(&["other users have access"]);
}

#[tokio::test]
async fn the_right_secret_attaches_a_gateway() {
    let site = Site::new();
    let world = guarded_world(&site);
    let mut command = site.command(&format!("gateway --world {}", world.address));
    let gateway = Server::for_players(Process::spawn(command.env("ZONECAST_LINK_SECRET", SECRET)));
    assert_eq!(Player::guest(&gateway, "Ada").await.gold(), 100);
}

#[tokio::test]
async fn a_link_cannot_be_read_on_the_way() {
    for flags in [String::new(), format!("--set link.secret={SECRET}")] {
        let site = Site::new();
        let world = site.world(&format!("--map blank:20 {flags}"));
        let tap = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let gateway = site.gateway(tap.local_addr().unwrap(), &flags);
        let mut heard = Vec::new();
        let listen = async {
            let (mut near, _) = tap.accept().await.unwrap();
            let mut far = TcpStream::connect(&world.address).await.unwrap();
            let (mut up, mut down) = (vec![0; 4096], vec![0; 4096]);
            loop {
                let (bytes, onward) = tokio::select! {
                    count = near.read(&mut up) => (&up[..count.unwrap()], &mut far),
                    count = far.read(&mut down) => (&down[..count.unwrap()], &mut near),
                };
                heard.extend_from_slice(bytes);
                onward.write_all(bytes).await.unwrap();
            }
        };
        tokio::select! {
            () = listen => {}
            ada = Player::guest(&gateway, "Ada Lovelace") => assert_eq!(ada.gold(), 100),
        }
        let heard = String::from_utf8_lossy(&heard);
        assert_eq!(["Ada Lovelace", "meadow"].map(|it| heard.contains(it)), [false; 2]);
        assert!(heard.len() > 1_000);
    }
}

#[tokio::test]
async fn garbage_on_the_link_port_costs_only_its_sender() {
    let site = Site::new();
    let mut world = site.world("--map blank:20");
    let gateway = site.gateway(&world.address, "");
    let (mut ada, bo) = tokio::join!(Player::guest(&gateway, "Ada"), Player::guest(&gateway, "Bo"));

    let framed = |body: &[u8]| [&(body.len() as u32).to_be_bytes(), body].concat();
    let _silent = TcpStream::connect(&world.address).await.unwrap();
    for garbage in [
        b"GET / HTTP/1.1\r\n\r\n".to_vec(),
        u32::MAX.to_be_bytes().to_vec(),
        framed(&[]),
        framed(&[0xc1; 40]),
        framed(&[0x91; 1000]),
    ] {
        let mut stranger = TcpStream::connect(&world.address).await.unwrap();
        stranger.write_all(&garbage).await.unwrap();
        let mut answer = Vec::new();
        // A reset is as good as a close.
        _ = within("the stranger to be dropped", stranger.read_to_end(&mut answer)).await;
        assert!(answer.is_empty(), "a stranger was told {answer:?}");
    }
    world.process.wait_for("it is not a gateway");

    assert_eq!(ada.give(bo.id(), 10).await, 90);
    assert!(!gateway.process.log().contains("waiting for the world"), "the link was lost");
    let newcomer = site.gateway(&world.address, "");
    assert_eq!(ada.again(&newcomer).await.gold(), 90);
}
