//! Names that look alike. `tests/fixtures/namesakes-1` is a store from when any name was let in. Its tokens are
//! those of the guests Ada, Ada again, Аda with a Cyrillic А, and U+200B. It also has the accounts Zoé and Zoe with
//! U+0301, with the characters First and Second.

use std::path::Path;

use zonecast::Channel;
use zonecast::client::{Close, Event, Options};

use super::{PASSWORD, names};
use crate::formats::copy;
use crate::harness::{Command, Player, Site, assert_names, assert_refused, within};

/// The text of the next chat that a player hears.
async fn next_chat(player: &mut Player) -> String {
    #[zonecast::data]
    enum Heard {
        Chat { text: String },
    }
    within("a line of chat", async {
        loop {
            match player.poll_event() {
                Some(Event::Game(event)) => match event.decode() {
                    Ok(Heard::Chat { text }) => return text,
                    Err(_) => continue,
                },
                Some(_) => {}
                None => player.pump(std::time::Duration::from_millis(5)).await.unwrap(),
            }
        }
    })
    .await
}

#[tokio::test]
async fn a_store_with_namesakes_opens_whole_and_each_plays_and_reads_only_its_own_whispers() {
    let (site, fixtures) =
        (Site::new(), Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures"));
    copy(&fixtures.join("namesakes-1/store"), &site.path("data"));
    let server = site.serve_with_admin("");
    let mut stored = Vec::new();
    for token in std::fs::read_to_string(fixtures.join("namesakes-1/tokens.txt")).unwrap().lines() {
        stored.push(Player::log_in(&server, Options::token(token)).await.unwrap());
    }
    let called = stored.iter().map(|it| it.me().unwrap().get::<String>("name").unwrap());
    assert_eq!(Vec::from_iter(called), ["Ada", "Ada", "\u{410}da", "\u{200b}"]);
    let younger = stored[1].id();
    assert_eq!(stored[0].give(younger, 5).await, 65);
    stored[1].wait_for_gold(135).await;
    for (account, character) in [("zoé", "First"), ("zoe\u{301}", "Second")] {
        assert_eq!(
            names(&server.account(None).log_in(account, PASSWORD).await.unwrap()),
            [character]
        );
    }
    assert_refused(Player::log_in(&server, Options::guest("ada")).await, Close::BAD_NAME, "taken");

    let mut bo = Player::guest(&server, "Bo").await;
    let whisper = |to: &str| Command::Say { to: Channel::Player(to.into()), text: to.into() };
    let addresses =
        [format!("Ada#{}", stored[0].id()), format!("Ada#{younger}"), "\u{410}da".into()];
    let refusal = bo.reply_to(&whisper("Ada")).await.unwrap_err().to_string();
    assert_names(&refusal, &[&addresses[0], &addresses[1]]);
    for (address, player) in addresses.iter().zip(&mut stored) {
        bo.reply_to(&whisper(address)).await.unwrap();
        assert_eq!(next_chat(player).await, *address);
    }
}

#[tokio::test]
async fn an_account_cannot_take_a_look_alike_or_invisible_name_even_where_characters_may_share() {
    let site = Site::new();
    let server = site.serve_with_admin("accounts.unique_names=false");
    server.account(None).register("Zoé", PASSWORD).await.unwrap();
    for (name, words) in [("Zoe\u{301}", "taken"), ("Z0é", "taken"), ("\u{3164}", "seen")] {
        assert_refused(server.account(None).register(name, PASSWORD).await, Close::BAD_NAME, words);
    }
    let profile = server.account(None).log_in("ZOE\u{301}", PASSWORD).await.unwrap();
    assert_eq!(profile.name.as_deref(), Some("Zoé"));
    assert_ne!(Player::guest(&server, "Ada").await.id(), Player::guest(&server, "Ada").await.id());
}

#[test]
fn bots_find_free_names_run_after_run() {
    let site = Site::new();
    let server = site.serve_with_admin("");
    for _ in 0..2 {
        site.run(&format!("bots --url {} --count 12 --seconds 1", server.socket_url())).succeeds();
    }
}

#[tokio::test]
async fn a_bot_whose_short_name_is_taken_plays_under_a_longer_one() {
    let site = Site::new();
    let server = site.serve("");
    let names = Vec::from_iter((0..100).map(|tag| format!("bot0-{tag:02}")));
    for some in names.chunks(25) {
        futures_util::future::join_all(some.iter().map(|name| Player::guest(&server, name))).await;
    }
    let bots = format!("bots --url {} --count 1 --seconds 1 --json", server.socket_url());
    assert_eq!(site.run(&bots).succeeds().json()["bots"], 1);
}
