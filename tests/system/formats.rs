//! What each format version stored still opens whole. `tests/fixtures` has a `saved-` directory for each, which
//! never changes once released. A missing one is made by running this with `MAKE_FIXTURE=1`.

mod entries;
mod names;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command as Shell;

use serde_json::Value;
use zonecast::TradeStep;
use zonecast::client::Options;
use zonecast_protocol::{recorded, saved};

use crate::harness::{ADMIN_TOKEN, Command, Database, Goods, Item, Player, Signal, Site, http};

const PASSWORD: &str = "correct horse";

fn fixture(saved: u32, recorded: u32) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR"))
        .join(format!("tests/fixtures/saved-{saved}-recorded-{recorded}"))
}

pub fn copy(from: &Path, to: &Path) {
    assert!(Shell::new("cp").arg("-R").args([from, to]).status().unwrap().success());
}

/// The demo's world, with monsters and their timers, an open trade, mail for someone who is away, an
/// account that has a password and is muted, a booking, and a recorded match of each sort.
async fn make(dir: &Path) {
    let site = Site::new();
    let mut server =
        site.serve(&format!("--set world.linger_ms=0 --set admin.token={ADMIN_TOKEN}"));
    let (mut ada, bo, cy) = tokio::join!(
        Player::guest(&server, "Ada"),
        Player::guest(&server, "Bo"),
        Player::guest(&server, "Cy")
    );
    let (away, tokens) = (cy.id(), [&ada, &cy].map(|it| it.token().unwrap().to_owned()).join("\n"));
    ada.wait_to_see(away, |_| true).await;
    drop(cy);
    ada.wait_for("Cy to leave", |session| session.entity(away).is_none()).await;
    ada.give(away, 30).await;
    let goods = Goods { gold: 5, items: vec![Item::Crystal] };
    ada.reply_to(&Command::Trade(TradeStep::Offer { to: bo.id(), goods })).await.unwrap();
    server.account(bo.token()).register("bo", PASSWORD).await.unwrap();
    server.post(&format!("/entities/{}/mute", bo.id()), serde_json::json!({ "reason": "spam" }));
    let mut dee = Player::guest(&server, "Dee").await;
    crate::rooms::fight(&mut dee).await;
    dee.reply_to(&Command::Spar { frames: 600, players: 4 }).await.unwrap();
    site.run(&format!(
        "bots --url {} --count 2 --seconds 1 --scenario rollback",
        server.socket_url()
    ))
    .succeeds();
    dee.pump(std::time::Duration::from_millis(100)).await.unwrap();
    server.process.stop(Signal::Terminate);

    fs::create_dir_all(dir).unwrap();
    copy(&site.path("data"), &dir.join("store"));
    site.run("snapshot save world.snapshot").succeeds();
    copy(&site.path("world.snapshot"), dir);
    let output = |command| site.run(command).succeeds().stdout();
    fs::write(dir.join("export.jsonl"), output("snapshot export world.snapshot")).unwrap();
    fs::write(dir.join("history.jsonl"), output("replay history Ada --json")).unwrap();
    let matches = site.run("replay match --json").succeeds().json()["matches"].to_string();
    fs::write(dir.join("matches.json"), matches).unwrap();
    fs::write(dir.join("tokens.txt"), tokens).unwrap();
}

/// Later releases may say more, but not less.
fn includes(found: &Value, expected: &Value) -> bool {
    match (found, expected) {
        (Value::Object(_), Value::Object(all)) => {
            all.iter().all(|(key, it)| found.get(key).is_some_and(|found| includes(found, it)))
        }
        (Value::Array(found), Value::Array(all)) => {
            found.len() == all.len() && found.iter().zip(all).all(|(found, it)| includes(found, it))
        }
        _ => found == expected,
    }
}

#[track_caller]
fn assert_prints(site: &Site, command: &str, expected: &Path) {
    let parse = |text: String| -> Value {
        text.lines().map(|line| serde_json::from_str::<Value>(line).unwrap()).collect()
    };
    let (found, expected) =
        (site.run(command).succeeds().stdout(), fs::read_to_string(expected).unwrap());
    assert!(expected.len() > 500 && includes(&parse(found), &parse(expected)), "{command}");
}

/// The demo's rules may have changed since, so they need not verify.
fn assert_matches_can_be_read(site: &Site, dir: &Path) {
    let expected: Vec<Value> =
        serde_json::from_slice(&fs::read(dir.join("matches.json")).unwrap()).unwrap();
    let mut run = site.run("replay match");
    run.wait();
    assert_eq!(expected.len(), 2);
    for it in expected {
        let (start, end) =
            (format!("Match {} of {}", it["id"], it["room"]), format!("result {}", it["result"]));
        assert!(run.stdout().lines().any(|line| line.starts_with(&start) && line.ends_with(&end)));
    }
}

fn assert_viewer_shows_the_recording(site: &Site) {
    let mut viewer = site.run("replay view --listen 127.0.0.1:0");
    let url = viewer.wait_for("Watch at http://");
    let (address, token) = url.split_once("/?token=").unwrap();
    let get = |route: &str| {
        let answer = http::request(address, &format!("GET /api/{route}"), Some(token), "");
        assert_eq!(answer.status, 200, "{route}: {}", answer.body);
        answer.body
    };
    let contents: Value = get("contents").parse().unwrap();
    assert_eq!(contents["problems"], serde_json::json!([]));
    let clip = get(&format!("clip?file=1&tick={}", contents["spans"][0]["last"]));
    assert!(clip.contains("Ada") && clip.contains("slime"), "{clip}");
}

#[tokio::test]
async fn the_store_snapshot_and_recording_of_every_format_open_whole() {
    let current = fixture(saved::FORMAT, recorded::FORMAT);
    if !current.exists() {
        assert!(std::env::var_os("MAKE_FIXTURE").is_some(), "this format has no fixture");
        make(&current).await;
    }
    let dirs = fs::read_dir(current.parent().unwrap()).unwrap().map(Result::unwrap);
    for dir in dirs.filter(|dir| dir.file_name().to_string_lossy().starts_with("saved-")) {
        let dir = dir.path();
        let site = Site::new();
        copy(&dir.join("store"), &site.path("data"));
        copy(&dir.join("world.snapshot"), &site.path("old.snapshot"));
        assert_prints(&site, "replay history Ada --json", &dir.join("history.jsonl"));
        assert_matches_can_be_read(&site, &dir);
        assert_viewer_shows_the_recording(&site);
        site.run("snapshot save new.snapshot").succeeds();
        for snapshot in ["old", "new"] {
            assert_prints(
                &site,
                &format!("snapshot export {snapshot}.snapshot"),
                &dir.join("export.jsonl"),
            );
        }

        let stored = entries::of_snapshot(&site.path("old.snapshot"));
        entries::assert_kept(&stored, &site.path("new.snapshot"));

        site.run("snapshot restore old.snapshot --data restored").succeeds();
        site.run("snapshot save restored.snapshot --data restored").succeeds();
        // The first entry is the world's own, in which a restore moves the epoch and the ids on.
        entries::assert_kept(&stored[1..], &site.path("restored.snapshot"));
        let tokens = fs::read_to_string(dir.join("tokens.txt")).unwrap();
        for data in ["data", "restored"] {
            let mut server = site.serve(&format!("--data {data} --set admin.token={ADMIN_TOKEN}"));
            let profile = server.account(None).log_in("bo", PASSWORD).await.unwrap();
            assert_eq!(profile.characters[0].name, "Bo");
            assert_eq!(server.get("/sanctions")["accounts"][0]["mute"]["reason"], "spam");
            for (token, gold) in tokens.lines().zip([70, 130]) {
                Player::log_in(&server, Options::token(token))
                    .await
                    .unwrap()
                    .wait_for_gold(gold)
                    .await;
            }
        }
    }
}

/// It is a dump of a cluster's database, whose only process had just been killed.
#[tokio::test]
async fn the_database_of_the_first_release_opens_whole() {
    let (site, database) = (Site::new(), Database::start());
    let dir = fixture(1, 1).with_file_name("release-1");
    let dump = fs::read_to_string(dir.join("database.sql")).unwrap();
    database.sql(&dump);
    site.run(&format!("snapshot save new.snapshot --store {}", database.url)).succeeds();
    assert_prints(&site, "snapshot export new.snapshot", &dir.join("database.jsonl"));
    entries::assert_kept(&entries::of_dump(&dump), &site.path("new.snapshot"));

    let secret = "--set link.secret=what-only-the-cluster-knows";
    let server = site.serve(&format!("--store {} {secret}", database.url));
    let tokens = fs::read_to_string(fixture(1, 1).join("tokens.txt")).unwrap();
    for (token, gold) in tokens.lines().zip([70, 130]) {
        Player::log_in(&server, Options::token(token)).await.unwrap().wait_for_gold(gold).await;
    }
}
