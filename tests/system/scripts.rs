//! Games in TypeScript, as their developers and operators run them. `tests/browser/dev.test.js` has `dev`.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::time::Duration;

use serde_json::{Value, json};
use zonecast::client::{Match, MatchOptions};
use zonecast::rooms::{Frame, Lockstep, Setup};

use crate::harness::trading::{TradingBots, assert_nothing_lost};
use crate::harness::{
    ADMIN_TOKEN, Cluster, Database, Player, Signal, Site, WHOLE_MACHINE, assert_names, eventually,
    within,
};

const ROOT: &str = env!("CARGO_MANIFEST_DIR");
const MEADOW: &str = include_str!("../games/meadow/rules/main.ts");
/// It makes a gift's reply 1,000 too high, so that a player can tell which rules have run.
const MARKED: (&str, &str) = ("ctx.reply(me.gold)", "ctx.reply(me.gold + 1000)");

/// Makes a site the folder of the game `meadow`, with one text of that replaced.
fn write_rules(site: &Site, (old, new): (&str, &str)) {
    assert!(MEADOW.contains(old));
    std::fs::create_dir_all(site.path("rules")).unwrap();
    std::fs::write(site.path("rules/main.ts"), MEADOW.replace(old, new)).unwrap();
}

#[test]
fn the_examples_pass_their_own_tests() {
    let games =
        [("tests/games/api", 15), ("examples/survival", 7), ("examples/tutorial-typescript", 2)];
    for (game, count) in games {
        let report =
            Site::new().run(&format!("test --json --game {ROOT}/{game}")).succeeds().json();
        assert_eq!(report["passed"], count, "{game}");
    }
}

#[test]
fn a_new_games_tests_pass_and_fail_with_the_line_when_its_rules_are_wrong() {
    let site = Site::new();
    site.run("new gems --typescript").succeeds();
    assert_names(&site.run("test --game gems").succeeds().stdout(), &["2 passed"]);
    site.run("test --game gems nothing").fails_naming(&["no test was found"]);

    let rules = std::fs::read_to_string(site.path("gems/rules/main.ts")).unwrap();
    let line = rules.lines().position(|it| it.contains("me.hp -= 1")).unwrap() + 1;
    let broken =
        rules.replace("me.gems += count", "me.gems += 1").replace("me.hp -= 1", "me.no.such");
    std::fs::write(site.path("gems/rules/main.ts"), broken).unwrap();
    let output = site.run("test --game gems").fails_naming(&["2 of 2 tests failed"]).stdout();
    assert_names(
        &output,
        &[
            "rules/main.test.ts:10: Error: expected 7, but it is 1",
            &format!("rules/main.ts:{line}: TypeError"),
        ],
    );
}

#[test]
fn a_recording_verifies_across_swaps_on_one_thread_and_on_two() {
    let _alone = WHOLE_MACHINE.blocking_lock();
    for threads in [1, 2] {
        let site = Site::new();
        write_rules(&site, ("", ""));
        let mut server = site.serve(&format!(
            "--map blank:48 --set world.zone_size_m=16 --set world.threads={threads}"
        ));
        // The bots are the demo's, which a game's folder does not have.
        let elsewhere = Site::new();
        let mut bots = TradingBots::start(&elsewhere, &server, 16, 1);
        for edit in
            [("ctx.reply(me.gold)", "me.groups = [`${Math.random()}`]; ctx.reply(me.gold)"), MARKED]
        {
            bots.wait_for_trades();
            write_rules(&site, edit);
            site.run("swap").succeeds();
        }
        bots.wait_for_more("border_trades", 1);
        bots.wait_for_trades();
        assert_nothing_lost(&bots.report(), 0);
        server.process.stop(Signal::Terminate);

        write_rules(&site, ("me.gold -= gold;", ""));
        let report = site.run("replay verify --json").succeeds().json();
        println!("{threads} threads: {report}");
        assert!(report["checksums"].as_u64() > Some(16) && report["skipped"] == 0, "{report}");
    }
}

#[tokio::test]
async fn a_swap_or_a_check_that_cannot_work_says_why_and_the_world_plays_on() {
    let site = Site::new();
    write_rules(&site, ("", ""));
    let server = site.serve("--map blank:20");
    let (mut ada, bo) = (Player::guest(&server, "Ada").await, Player::guest(&server, "Bo").await);
    write_rules(&site, ("const BAG_SLOTS = 12", "const BAG_SLOTS ="));
    site.run("swap").fails_naming(&["rules/main.ts:7: SyntaxError"]);
    write_rules(&site, ("    groups: t.list(t.string),", ""));
    site.run("swap").fails_naming(&["`kinds.player.state.groups` has changed", "restart"]);
    site.run("check --map blank:20")
        .fails_naming(&["`dropField(\"player\", \"groups\")`", "(1 more like it)"]);
    write_rules(&site, ("    groups:", "    level: t.u8,\n    groups:"));
    site.run("check --map blank:20").succeeds();
    assert_eq!((ada.give(bo.id(), 1).await, ada.has_reconnected()), (99, false));
}

#[tokio::test]
async fn a_swap_reaches_a_whole_cluster_and_outlasts_its_database() {
    let (database, game) = (Database::start(), Site::new());
    write_rules(&game, ("", ""));
    let folder = format!("--game {}", game.path("").display());
    let mut cluster = Cluster::start(&[&database], [2, 1], &format!("--map blank:200 {folder}"));
    let gateway = &cluster.gateways[0].0;
    let (mut ada, bo) = (Player::guest(gateway, "Ada").await, Player::guest(gateway, "Bo").await);
    write_rules(&game, MARKED);
    let swapped =
        cluster.site.run(&format!("swap --json --data world1 {folder}")).succeeds().json();
    let wait_for_all = |cluster: &mut Cluster| {
        for world in &mut cluster.worlds {
            let mut running = || world.server.try_route("GET /overview", Value::Null).ok();
            eventually("the swap", || running().filter(|it| it["rules"] == swapped["rules"]));
        }
    };
    wait_for_all(&mut cluster);
    assert_eq!(ada.give(bo.id(), 1).await, 1099);

    database.run_script("stop");
    cluster
        .worlds
        .iter_mut()
        .for_each(|it| _ = it.server.process.wait_for("waiting for the store"));
    database.run_script("start");
    wait_for_all(&mut cluster);
    assert_eq!((ada.give(bo.id(), 1).await, ada.has_reconnected()), (1098, false));
}

/// Answers one request with each of `answers`, and returns what those were.
fn answer_requests(listener: TcpListener, answers: [&'static str; 2]) -> [(String, Value); 2] {
    answers.map(|answer| {
        let (mut reader, mut head) = (BufReader::new(listener.accept().unwrap().0), String::new());
        while !head.ends_with("\r\n\r\n") {
            reader.read_line(&mut head).unwrap();
        }
        let length = head.split("content-length: ").nth(1).unwrap().lines().next().unwrap();
        let mut body = vec![0; length.parse().unwrap()];
        reader.read_exact(&mut body).unwrap();
        write!(
            reader.get_mut(),
            "HTTP/1.1 200 OK\r\ncontent-length: {}\r\n\r\n{answer}",
            answer.len()
        )
        .unwrap();
        (head, serde_json::from_slice(&body).unwrap())
    })
}

#[tokio::test]
async fn a_service_is_asked_again_with_the_same_key_until_its_answer_fits() {
    let (site, game) = (Site::new(), format!("--game {ROOT}/tests/games/api"));
    site.run(&format!("serve {game}")).fails_naming(&["--set services.urls=coupons=URL"]);
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}/redeem", listener.local_addr().unwrap());
    let service = std::thread::spawn(|| {
        answer_requests(listener, [r#"{"gold": "much"}"#, r#"{"gold": 25.0}"#])
    });
    let server = site.serve(&format!(
        "{game} --set services.urls=coupons={url} --set services.token={ADMIN_TOKEN}"
    ));
    let mut ada = Player::guest(&server, "Ada").await;
    ada.reply_to(&json!({ "redeem": "SPRING" })).await.unwrap();
    ada.wait_for_gold(125).await;
    let [(head, first), (_, second)] = service.join().unwrap();
    assert_names(&head, &["POST /redeem ", &format!("authorization: Bearer {ADMIN_TOKEN}")]);
    assert!(
        first == second && first["request"] == "SPRING" && first["key"].is_string(),
        "{first} {second}"
    );
    assert_names(&server.process.log(), &["its answer does not fit its type"]);
}

/// Seat 1 wins on the fifth frame.
#[zonecast::data]
struct Race(u32);

impl Lockstep for Race {
    type Entry = String;
    type Input = u8;
    type Result = u8;

    fn start(_: Setup<String>) -> Race {
        Race(0)
    }

    fn step(&mut self, _: &Frame<u8>) {
        self.0 += 1;
    }

    fn result(&self) -> Option<u8> {
        (self.0 >= 5).then_some(1)
    }
}

#[tokio::test]
async fn a_match_that_a_script_books_pays_its_winner() {
    let site = Site::new();
    let server = site.serve(&format!(
        "--game {ROOT}/tests/games/api --set services.urls=coupons=http://127.0.0.1:1"
    ));
    let race = async |name| {
        let mut player = Player::guest(&server, name).await;
        player.reply_to(&json!({ "race": "queue" })).await.unwrap();
        player.wait_for("a match", |it| it.room().is_some_and(|room| room.is_open())).await;
        let mut race = Match::<Race>::join(&mut player, MatchOptions::default()).unwrap();
        while race.ending().is_none() {
            player.pump(Duration::from_millis(10)).await.unwrap();
            race.update(&mut player).unwrap();
        }
        player.wait_for_gold(if race.seat() == Some(1) { 150 } else { 100 }).await;
        player.gold()
    };
    let (ada, bo) = within("the race", async { tokio::join!(race("Ada"), race("Bo")) }).await;
    assert_eq!(ada + bo, 250);
}
