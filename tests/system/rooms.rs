//! The demo's matches, with real processes.

use std::fs;
use std::time::Duration;

use zonecast::client::{Ending, TurnEvent, TurnMatch};
use zonecast_protocol::room::recording::Recording;

use crate::harness::{
    ADMIN_TOKEN, Command, Player, Signal, Site, assert_names, eventually, within,
};

/// Has an encounter fight itself.
pub async fn fight(player: &mut Player) -> Ending {
    player.reply_to(&Command::Encounter { auto: true }).await.unwrap();
    player.wait_for("a room", |session| session.room().is_some_and(|room| room.is_open())).await;
    let mut fight = TurnMatch::join(player).unwrap();
    within("its end", async {
        loop {
            match fight.poll(player) {
                Some(TurnEvent::End(ending)) => return ending,
                Some(_) => {}
                None => player.pump(Duration::from_millis(1)).await.unwrap(),
            }
        }
    })
    .await
}

#[tokio::test]
async fn bots_roll_back_and_agree_and_their_recording_verifies_until_it_is_changed() {
    let site = Site::new();
    let mut server = site.serve_with_admin("");
    let proxy = site.netem(&server, "--rtt-ms 150 --jitter-ms 30");
    let mut bots = site.command(&format!(
        "bots --url {} --count 2 --seconds 1 --scenario rollback --json",
        proxy.socket_url()
    ));
    let report = crate::harness::Process::spawn(bots.env("ARENA_FRAMES", "240")).succeeds().json();
    assert_eq!((&report["frames"], &report["desyncs"]), (&480.into(), &0.into()));
    assert!(report["rollbacks"].as_u64() > Some(0));
    let path = site.path("data/matches/1-1.match");
    let bytes = eventually("the recording", || fs::read(&path).ok());
    assert_eq!(
        (server.metric("rooms"), server.metric("matches_total{reason=\"finished\"}")),
        (0.0, 1.0)
    );
    assert!(bytes.len() < 1_500, "{} bytes", bytes.len());
    assert_eq!(site.run("replay match --json").succeeds().json()["verified"], 1);

    let mut forged = Recording::decode(&bytes).unwrap();
    forged.seed = Some([1, 2, 3, 4]);
    let mut flipped = bytes.clone();
    flipped[bytes.len() / 2] ^= 1;
    for (file, words) in [
        (forged.encode(), "is not the recorded one"),
        (flipped, "damaged"),
        (bytes[..bytes.len() - 1].to_vec(), "cut short"),
        (b"hello".to_vec(), "not a recording of a match"),
    ] {
        fs::write(site.path("bad.match"), file).unwrap();
        let run = site
            .run("replay match bad.match data/matches/1-1.match")
            .fails_naming(&["bad.match", words]);
        assert_names(&run.stdout(), &["Verified, with"]);
    }
}

#[tokio::test]
async fn the_oldest_matches_go_when_they_take_too_much_room() {
    let site = Site::new();
    let server = site.serve("--map blank:20");
    drop(server);
    let old = site.path("data/matches/0-1.match");
    fs::create_dir_all(old.parent().unwrap()).unwrap();
    fs::write(&old, vec![0; 999_000]).unwrap();
    let mut server = site
        .serve(&format!("--map blank:20 --set matches.limit_mb=1 --set admin.token={ADMIN_TOKEN}"));
    fight(&mut Player::guest(&server, "Ada").await).await;
    server.process.stop(Signal::Terminate);
    assert!(!old.exists());
    assert_eq!(site.run("replay match --json").succeeds().json()["verified"], 1);
}
