//! `snapshot`: a whole world to one file and back.

use std::fs;
use std::process::Command;

use serde_json::{Value, json};

use crate::harness::{ADMIN_TOKEN, Player, Signal, Site, WHOLE_MACHINE, eventually};

/// A stopped world in which Ada has given Bo 30 gold.
async fn played_world(flags: &str) -> Site {
    let site = Site::new();
    let mut server = site.serve(flags);
    let (mut ada, bo) = tokio::join!(Player::guest(&server, "Ada"), Player::guest(&server, "Bo"));
    ada.give(bo.id(), 30).await;
    server.process.stop(Signal::Terminate);
    site
}

#[tokio::test]
async fn a_snapshot_taken_while_200_bots_play_restores_every_character() {
    let _turn = WHOLE_MACHINE.lock().await;
    let site = Site::new();
    let server = site.serve("--map blank:600");
    let (mut ada, mut bo) =
        tokio::join!(Player::guest(&server, "Ada"), Player::guest(&server, "Bo"));
    ada.give(bo.id(), 30).await;
    bo.wait_for_gold(130).await;

    let mut bots =
        site.run(&format!("bots --url {} --count 200 --seconds 90", server.socket_url()));
    bots.wait_for("all bots have logged in");
    let first = site.saved_characters("data", "live.snap");
    let live = eventually("a snapshot in which the bots have walked on", || {
        let next = site.saved_characters("data", "live.snap");
        let moved = first.iter().filter(|(name, was)| next[*name]["position"] != was["position"]);
        (moved.count() >= 190).then_some(next)
    });
    assert!(bots.is_running());
    assert_eq!(ada.give(bo.id(), 1).await, 69, "play goes on after a snapshot");
    drop((bots, server));
    assert_eq!(live.len(), 202);
    assert!((0..200).all(|index| live.keys().any(|it| it.starts_with(&format!("bot{index}-")))));

    site.run("snapshot restore live.snap --data restored").succeeds();
    let mut restored = site.serve("--map blank:600 --data restored");
    assert_eq!((ada.again(&restored).await.gold(), bo.again(&restored).await.gold()), (70, 130));
    restored.process.stop(Signal::Terminate);

    let again = site.saved_characters("restored", "again.snap");
    assert_eq!(again.len(), live.len());
    for (name, character) in &live {
        assert_eq!(again.get(name), Some(character));
    }
}

#[tokio::test]
async fn a_stopped_world_is_saved_verified_and_exported() {
    let site = played_world("").await;
    let saved = site.run("snapshot save world.snap --json").succeeds().json();
    assert_eq!((&saved["game"], &saved["characters"]), (&json!("meadow"), &json!(2)));
    assert_eq!(site.run("snapshot verify world.snap --json").succeeds().json(), saved);

    let export = site.run("snapshot export world.snap").succeeds().stdout();
    let entities: Vec<Value> = export.lines().map(|it| serde_json::from_str(it).unwrap()).collect();
    assert_eq!(saved["entities"], entities.len());
    assert!(entities.iter().all(|it| it["id"].is_u64() && it["position"]["x"].is_i64()));
    assert!(entities.iter().any(|it| it["kind"] == "monster"));
    let ada = entities.iter().find(|it| it["state"]["name"] == "Ada").unwrap();
    assert_eq!((&ada["kind"], &ada["state"]["gold"]), (&json!("player"), &json!(70)));
}

#[tokio::test]
async fn a_damaged_snapshot_is_refused_and_nothing_comes_of_it() {
    let site = played_world("--map blank:20").await;
    site.run("snapshot save world.snap").succeeds();
    let whole = fs::read(site.path("world.snap")).unwrap();
    let mut flipped = whole.clone();
    flipped[whole.len() / 2] ^= 1;

    for (bytes, cause) in [
        (&flipped[..], "damaged"),
        (&whole[..whole.len() - 1], "damaged"),
        (b"a shopping list, not a world", "not a Zonecast snapshot"),
    ] {
        fs::write(site.path("bad.snap"), bytes).unwrap();
        for command in ["verify bad.snap", "export bad.snap", "restore bad.snap --data new"] {
            let run = site.run(&format!("snapshot {command}")).fails_naming(&["bad.snap", cause]);
            assert_eq!(run.stdout(), "");
        }
    }
    site.run("snapshot restore world.snap --data new").succeeds();
}

#[tokio::test]
async fn restoring_into_a_directory_in_use_is_refused_and_changes_nothing() {
    let site = played_world("--map blank:20").await;
    let before = site.saved_characters("data", "world.snap");
    fs::create_dir(site.path("papers")).unwrap();
    fs::write(site.path("papers/notes.txt"), "mine").unwrap();

    for directory in ["data", "papers"] {
        site.run(&format!("snapshot restore world.snap --data {directory}"))
            .fails_naming(&[directory, "not empty"]);
    }
    assert_eq!(site.saved_characters("data", "after.snap"), before);
    assert_eq!(fs::read_dir(site.path("papers")).unwrap().count(), 1);
}

#[test]
fn saving_where_there_is_no_world_is_refused_and_makes_none() {
    let site = Site::new();
    site.run("snapshot save world.snap --data typo").fails_naming(&["no saved world", "typo"]);
    assert!(!site.path("typo").exists() && !site.path("world.snap").exists());
}

#[tokio::test]
async fn a_restore_that_is_killed_as_it_starts_is_not_taken_for_a_new_world() {
    let site = played_world("--map blank:20").await;
    site.run("snapshot save world.snap").succeeds();
    // Opening this never ends.
    assert!(Command::new("mkfifo").arg(site.path("slow.snap")).status().unwrap().success());
    let mut restore = site.run("snapshot restore slow.snap --data new");
    eventually("the restore to begin", || site.path("new/restoring").exists().then_some(()));
    restore.stop(Signal::Kill);
    site.run("serve --data new").fails_naming(&["has not finished", "run `snapshot restore`"]);

    site.run("snapshot restore world.snap --data new").succeeds();
    let says_new = |data| {
        let server = site.serve(&format!("--map blank:20 --data {data}"));
        server.process.stdout().contains("Made a new world")
    };
    assert_eq!(["new", "other", "other"].map(says_new), [false, true, false]);
}

#[tokio::test]
async fn no_epoch_or_id_is_used_again_however_often_a_snapshot_is_restored() {
    let site = played_world("--map blank:20").await;
    site.run("snapshot save world.snap").succeeds();
    let mut last = [0; 3];
    for data in ["data", "first", "second"] {
        if data != "data" {
            site.run(&format!("snapshot restore world.snap --data {data}")).succeeds();
        }
        let mut server =
            site.serve(&format!("--map blank:20 --data {data} --set admin.token={ADMIN_TOKEN}"));
        let cy = Player::guest(&server, "Cy").await;
        server.account(cy.token()).register("cy", "correct horse").await.unwrap();
        let account = server.get("/accounts?name=cy")["accounts"][0]["id"].as_u64().unwrap();
        let used = [cy.epoch(), cy.id().0, account];
        assert!((0..3).all(|it| last[it] < used[it] && used[it] < 1 << 53), "{last:?}, {used:?}");
        last = used;
    }
}
