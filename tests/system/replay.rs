//! `replay`, on what a real server recorded.

use std::fs;

use serde_json::{Value, json};
use zonecast_persistence::recording::{self, RecordingFile, RecordingWriter};
use zonecast_protocol::recorded::{Fact, HandlerCause, Header, RecordedFrame, RecordedTick};
use zonecast_protocol::saved::Topic;
use zonecast_protocol::{EntityId, Raw};

use crate::harness::{Command, Player, Signal, Site, http};

const HOSTILE: &str = "<b>\"Bo\"</b>";

/// Ada gives 30 gold, the server restarts, and she gives 5 more.
async fn recorded() -> (Site, u64) {
    let site = Site::new();
    let mut server = site.serve("");
    let (mut ada, bo) =
        tokio::join!(Player::guest(&server, "Ada"), Player::guest(&server, HOSTILE));
    ada.give(bo.id(), 30).await;
    server.process.stop(Signal::Terminate);
    let mut server = site.serve("");
    ada.again(&server).await.give(bo.id(), 5).await;
    server.process.stop(Signal::Terminate);
    (site, ada.id().0)
}

/// Writes the oldest recording again, with changes.
fn rewrite(
    site: &Site,
    header: impl FnOnce(&mut Header),
    mut change: impl FnMut(&mut RecordedFrame),
) {
    let dir = site.path("data/recordings");
    let path = &recording::list(&dir).unwrap()[0];
    let file = RecordingFile::open(path).unwrap().unwrap();
    let mut label = file.label.clone();
    header(&mut label.header);
    let (keyframe, frames) = file.play().unwrap().unwrap();
    let mut recorder = RecordingWriter::new(site.path("scratch"), u64::MAX, label.header);
    let mut keyframe = Some(Box::new(|| keyframe) as _);
    for mut frame in frames.map(Result::unwrap) {
        change(&mut frame);
        recorder.write(RecordedTick { keyframe: keyframe.take(), frame });
    }
    drop(recorder);
    fs::rename(&recording::list(&site.path("scratch")).unwrap()[0], path).unwrap();
}

#[tokio::test]
async fn verify_passes_what_was_recorded_and_names_the_first_tick_and_entity_that_differ() {
    let (site, ada) = recorded().await;
    let report = site.run("replay verify --json").succeeds().json();
    assert!(report["files"] == 2 && report["checksums"].as_u64() > Some(40), "{report}");

    let mut tick = None;
    rewrite(
        &site,
        |_| {},
        |frame| {
            for (_, fact) in frame.facts.iter_mut().filter(|(id, _)| id.0 == ada) {
                if let Fact::Field(_, gold) = fact
                    && *gold == Raw::of(&70)
                {
                    (*gold, tick) = (Raw::of(&71), Some(frame.tick));
                }
            }
        },
    );
    let place = format!("tick {} of epoch 1, in entity {ada} (player)", tick.unwrap());
    site.run("replay verify").fails_naming(&[
        &place,
        r#"recorded: set {"gold":71}"#,
        r#"replayed: set {"gold":70}"#,
    ]);
}

#[tokio::test]
async fn a_recording_of_another_version_is_not_verified_but_can_still_be_read() {
    let (site, _) = recorded().await;
    rewrite(
        &site,
        |header| (header.engine, header.build) = ("0.0.1".into(), 1),
        |frame| frame.inputs = vec![0xc1],
    );
    let report = site.run("replay verify --json").succeeds().json();
    assert_eq!((&report["files"], &report["skipped"]), (&json!(1), &json!(1)));
    assert!(site.run("replay history Ada").succeeds().stdout().contains(r#"set {"gold":70}"#));
}

#[tokio::test]
async fn history_tells_where_a_characters_gold_went() {
    let (site, ada) = recorded().await;
    let lines = |arguments: &str| -> Vec<Value> {
        let output = site.run(&format!("replay history {arguments} --json")).succeeds().stdout();
        output.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    };
    let history = lines("Ada");
    assert_eq!(history, lines(&ada.to_string()));
    assert_eq!(history, lines("ada"));
    let gold = |history: &[Value]| -> Vec<Value> {
        let changes = history.iter().filter(|line| line["what"] == "set");
        changes.map(|line| line["details"]["gold"].clone()).filter(Value::is_u64).collect()
    };
    assert_eq!(gold(&history), [70, 65]);

    let restart = history.iter().find(|line| line["what"] == "restarted").unwrap();
    assert_eq!(gold(&lines(&format!("Ada --from {}", restart["time"].as_str().unwrap()))), [65]);
    assert_eq!(gold(&lines(&format!("{HOSTILE} --from 1h"))), [130]);
    site.run("replay history Nobody").fails_naming(&["nothing was recorded", "Nobody"]);
    site.run("replay history Ada --to 2001-01-01T00:00")
        .fails_naming(&["nothing was recorded at that time"]);
    site.run("replay history Ada --from noon").fails_naming(&["--from", "UTC"]);
}

#[tokio::test]
async fn a_limit_of_0_records_nothing() {
    let site = Site::new();
    let mut server = site.serve("--map blank:20 --set record.limit_mb=0");
    Player::guest(&server, "Ada").await;
    server.process.stop(Signal::Terminate);
    site.run("replay verify").fails_naming(&["no recordings"]);
}

#[tokio::test]
async fn a_damaged_file_is_reported_and_hides_no_other() {
    let (site, _) = recorded().await;
    let path = site.path("data/recordings/000001.recording");
    let mut bytes = fs::read(&path).unwrap();
    bytes[13] = 0x7f;
    fs::write(&path, &bytes).unwrap();
    assert_eq!(site.run("replay verify --json").succeeds().json()["cut_short"], 1);

    fs::write(&path, vec![0; bytes.len()]).unwrap();
    site.run("replay verify").fails_naming(&["1 files are damaged"]);
    let history = site.run("replay history Ada").succeeds();
    assert!(
        history.log().contains("000001.recording") && history.stdout().contains(r#"{"gold":65}"#)
    );
}

#[tokio::test]
async fn history_escapes_what_would_steer_a_terminal_in_a_refused_command() {
    let site = Site::new();
    let mut server = site.serve_with_admin("");
    let mut ada = Player::guest(&server, "Ada").await;
    let (to, text) = (zonecast::Channel::World, "a\u{202e}b\u{2028}c\u{9b}d".to_owned());
    ada.reply_to(&Command::Say { to, text }).await.unwrap_err();
    server.process.stop(Signal::Terminate);
    for flag in ["", "--json"] {
        let history = site.run(&format!("replay history Ada {flag}")).succeeds().stdout();
        assert!(history.contains(r"a\u202eb\u2028c\u009bd"), "{history}");
    }
}

#[tokio::test]
async fn the_viewers_log_reaches_a_kill_after_many_events_and_names_a_killer_that_is_no_player() {
    let site = Site::new();
    let mut server = site.serve("");
    let (mut player, bo) =
        tokio::join!(Player::guest(&server, "Ada"), Player::guest(&server, "Bo"));
    for _ in 0..3 {
        player.give(bo.id(), 1).await;
    }
    server.process.stop(Signal::Terminate);
    let ada = player.id().0;
    let first =
        RecordingFile::open(&site.path("data/recordings/000001.recording")).unwrap().unwrap();
    let kinds = first.label.header.kinds.clone();
    let (mut killer, mut chores) = (None, 0);
    // 300 messages on each of her first two ticks, and a blow on the third.
    rewrite(
        &site,
        |_| {},
        |frame| {
            killer = killer.or(frame.facts.iter().find_map(|(id, fact)| match fact {
                Fact::Entered(it) if &*kinds[usize::from(it.kind)].name == "monster" => Some(*id),
                _ => None,
            }));
            if chores == 0 && !frame.facts.iter().any(|(id, _)| id.0 == ada) || chores > 600 {
                return;
            }
            let (from, mail, count) = if chores < 600 {
                (EntityId(0), "chore", 300)
            } else {
                (killer.unwrap(), "blow", 1)
            };
            let cause = HandlerCause::Mail(from, Topic::Game, Raw::of(mail));
            frame.facts.extend(vec![(EntityId(ada), Fact::Handled(cause.into(), None)); count]);
            chores += count;
        },
    );
    let mut viewer = site.run("replay view --listen 127.0.0.1:0");
    let url = viewer.wait_for("Watch at http://");
    let (address, token) = url.split_once("/?token=").unwrap();
    let ask = |route: String| -> Value {
        let answer = http::request(address, &format!("GET /api/{route}"), Some(token), "");
        serde_json::from_str(&answer.body).unwrap_or_else(|_| panic!("{}", answer.body))
    };
    let log = |place: &Value, filter: &str| {
        let (file, tick) = (&place["file"], &place["tick"]);
        ask(format!("log?id={ada}&file={file}&tick={tick}&filter={filter}"))
    };
    let blow = |page: &Value| {
        page["entries"]
            .as_array()
            .unwrap()
            .iter()
            .find(|it| it.to_string().contains("blow"))
            .cloned()
    };
    let (start, killer) = (json!({ "file": 1, "tick": 0 }), killer.unwrap());
    let mut page = log(&start, "");
    assert_eq!(blow(&page), None);
    while blow(&page).is_none() {
        page = log(&page["later"], "");
    }
    let filtered = log(&start, "BLOW");
    assert_eq!((&filtered["entries"], &filtered["later"]), (&json!([blow(&page)]), &Value::Null));
    let title = filtered["entries"][0]["other"]["title"].as_str().unwrap();
    assert!(title.contains(&format!("monster {killer}")), "{title}");
    assert_eq!(ask(format!("find?file=1&text={killer}"))[0]["id"], killer.0);
}
