//! A disk that fills up, a store that is damaged or missing, and the snapshots that help then.

use std::fs;
use std::process::Command as Shell;
use std::time::Duration;

use zonecast::client::{Session, Status};

use crate::harness::{Command, Player, Process, Server, Signal, Site, eventually, http};

const OFTEN: &str = "--map blank:20 --set snapshot.interval_s=1 --set snapshot.keep=2";

fn snapshots(site: &Site, dir: &str) -> Vec<String> {
    let files = fs::read_dir(site.path(dir)).into_iter().flatten();
    let names = files.map(|file| file.unwrap().file_name().into_string().unwrap());
    let mut names: Vec<_> = names.filter(|name| !name.starts_with('.')).collect();
    names.sort();
    names
}

/// A stopped world whose last two scheduled snapshots have Ada with 70 gold.
async fn backed_up(flags: &str, dir: &str) -> (Site, Player) {
    let site = Site::new();
    let mut server = site.serve(&format!("{OFTEN} {flags}"));
    let (mut ada, bo) = tokio::join!(Player::guest(&server, "Ada"), Player::guest(&server, "Bo"));
    ada.give(bo.id(), 30).await;
    let number = |name: &String| name[..6].parse::<u32>().unwrap();
    let before = snapshots(&site, dir).last().map_or(0, number);
    eventually("the older snapshots to go", || {
        let names = snapshots(&site, dir);
        (names.len() == 2 && number(&names[0]) > before + 1).then_some(())
    });
    server.process.stop(Signal::Terminate);
    (site, ada)
}

#[tokio::test]
async fn a_damaged_store_mends_itself_or_names_the_command_that_does_and_what_that_loses() {
    let (site, ada) = backed_up("", "data/snapshots").await;
    let spoil = |file: &str| {
        fs::File::options().write(true).open(site.path(file)).unwrap().set_len(10).unwrap()
    };
    spoil("data/sled/db");
    let mut server = site.serve("--map blank:20 --set snapshot.interval_s=0");
    let mut ada = ada.again(&server).await;
    assert!(ada.gold() == 70 && server.process.log().contains("rebuilding sled"));
    let cy = Player::guest(&server, "Cy").await;
    ada.give(cy.id(), 5).await;
    server.process.stop(Signal::Terminate);

    let [names, journal] = ["data/snapshots", "data/journal"].map(|it| snapshots(&site, it));
    let [.., good, newest] = &names[..] else { panic!("{names:?}") };
    let base = journal.iter().find(|it| it.ends_with(".base")).unwrap();
    ["sled/db", &format!("journal/{base}"), &format!("snapshots/{newest}")]
        .iter()
        .for_each(|it| spoil(&format!("data/{it}")));
    let refused =
        site.run("serve --map blank:20").fails_naming(&["is damaged", good, "loses nothing"]);
    let advice =
        refused.log().split('`').find(|it| it.starts_with("snapshot recover")).unwrap().to_owned();
    assert_eq!(site.run(&format!("{advice} --json")).succeeds().json()["whole"], true);
    assert_eq!(ada.again(&site.serve("--map blank:20")).await.gold(), 65);
}

#[tokio::test]
async fn a_world_whose_store_has_vanished_is_not_replaced_by_an_empty_one() {
    let (site, _) = backed_up("--set snapshot.dir=backups", "backups").await;
    ["data/sled", "data/journal"].iter().for_each(|it| fs::remove_dir_all(site.path(it)).unwrap());
    fs::remove_file(site.path("data/seal")).unwrap();
    site.run("serve").fails_naming(&["no saved world", "recordings"]);

    fs::remove_dir_all(site.path("data")).unwrap();
    let names = snapshots(&site, "backups");
    site.run("serve --set snapshot.dir=backups")
        .fails_naming(&["no saved world", names.last().unwrap()]);
    assert!(!site.path("data").exists());
}

#[tokio::test]
async fn a_disk_that_takes_no_more_stops_the_world_with_everything_acknowledged_intact() {
    let site = Site::new();
    let (plain, mut limited) =
        (site.command("serve --map blank:20 --set record.limit_mb=0"), Shell::new("sh"));
    limited.args(["-c", r#"trap "" XFSZ; exec "$@""#, "sh"]);
    limited.arg(plain.get_program()).args(plain.get_args()).current_dir(site.path(""));
    for (name, value) in plain.get_envs() {
        match value {
            Some(value) => limited.env(name, value),
            None => limited.env_remove(name),
        };
    }
    let server = Server::for_players(Process::spawn(&mut limited));
    // Past this limit on the size of a file, a write fails as it does on a full disk.
    let limit = [format!("--pid={}", server.process.id()), "--fsize=32768".into()];
    assert!(Shell::new("prlimit").args(limit).status().unwrap().success());
    let (mut ada, bo) = tokio::join!(Player::guest(&server, "Ada"), Player::guest(&server, "Bo"));

    let (to, mut told) = (bo.id(), 100);
    while ada.status() == Status::Playing {
        ada.call(&Command::Give { to, gold: 1 });
        let gold = |it: &Session| it.me().and_then(|me| me.get::<u64>("gold"));
        ada.wait_for("an end to the gift", |it| {
            it.status() != Status::Playing || gold(it) != Some(told)
        })
        .await;
        told = gold(&ada).unwrap_or(told);
    }
    server.process.fails_naming(&["cannot save", "data", "File too large"]);

    let characters = site.saved_characters("data", "after.snap");
    let gold = |name: &str| characters[name]["state"]["gold"].as_u64().unwrap();
    // The gift that was being written may have made it.
    assert!((1..95).contains(&told) && (told - 1..=told).contains(&gold("Ada")), "{told}");
    assert_eq!(gold("Ada") + gold("Bo"), 200);
}

#[test]
fn a_snapshot_directory_that_cannot_be_written_stops_the_start() {
    let site = Site::new();
    // As if its disk were not mounted. Permissions would not stop root.
    std::os::unix::fs::symlink("disk/snapshots", site.path("backups")).unwrap();
    site.run("serve --map blank:20 --set snapshot.dir=backups")
        .fails_naming(&["cannot write snapshots to backups", "snapshot.dir"]);
    site.serve("--map blank:20 --set snapshot.dir=backups --set snapshot.interval_s=0");
}

#[test]
fn the_systemd_unit_can_write_wherever_its_user_can() {
    let unit = include_str!("../../deploy/zonecast.service");
    // Each of these makes the rest of the file system read-only.
    assert!(unit.contains("\nUser=") && !unit.contains("DynamicUser") && !unit.contains("=strict"));
}

#[test]
fn snapshots_that_begin_to_fail_show_in_health_metrics_and_the_console_until_one_works() {
    let site = Site::new();
    let point_at = |target| {
        std::os::unix::fs::symlink(target, site.path("next")).unwrap();
        fs::rename(site.path("next"), site.path("backups")).unwrap();
    };
    fs::create_dir(site.path("disk")).unwrap();
    point_at("disk");
    let mut server = site.serve_with_admin("snapshot.dir=backups snapshot.interval_s=1");
    for (target, is_failing) in [("unmounted/disk", true), ("disk", false)] {
        point_at(target);
        let failure = eventually("the console to hear", || {
            let failure = server.get("/overview")["snapshot_failure"].as_str().map(String::from);
            (failure.is_some() == is_failing).then_some(failure)
        });
        assert!(failure.is_none_or(|it| it.contains("cannot take a snapshot in backups")));
        assert_eq!(server.metric("snapshot_failing"), f64::from(is_failing));
        let [health, snapshots] =
            ["/healthz", "/healthz/snapshots"].map(|it| http::get(&server.admin(), it));
        assert_eq!(
            (health.status, health.body.contains("snapshots are failing")),
            (200, is_failing)
        );
        assert_eq!(snapshots.status, if is_failing { 503 } else { 200 });
    }
    assert!(server.metric("snapshot_timestamp_seconds") > 1e9);
}

#[test]
fn recordings_and_matches_go_after_30_days_even_with_recording_off() {
    let site = Site::new();
    site.serve("--map blank:20 --set record.limit_mb=0").process.stop(Signal::Terminate);
    let aged = |name: &str, days: u64| {
        let path = site.path(&format!("data/{name}"));
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        let file = fs::File::create(&path).unwrap();
        let now = file.metadata().unwrap().modified().unwrap();
        file.set_modified(now - Duration::from_secs(days * 86_400)).unwrap();
        path
    };
    // The old ones are looked at last.
    let kept = [
        aged("recordings/1.recording", 29),
        aged("matches/1-1.match", 29),
        aged("matches/notes", 99),
    ];
    let old = [aged("recordings/2.recording", 31), aged("matches/1-2.match", 31)];
    let _server = site.serve("--map blank:20 --set record.limit_mb=0");
    eventually("the old files to go", || old.iter().all(|it| !it.exists()).then_some(()));
    assert!(kept.iter().all(|it| it.exists()));
}
