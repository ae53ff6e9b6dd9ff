//! Names and passwords, an account's characters, and deletion.

mod names;

use std::path::Path;

use zonecast::client::{Close, Options, Profile};
use zonecast_protocol::account::{AccountAction, AccountRequest};
use zonecast_protocol::upstream::Upstream;
use zonecast_protocol::{VERSION, pack};

use crate::harness::{Player, Process, Server, Signal, Site, Socket, assert_refused};

const PASSWORD: &str = "correct horse";

fn names(profile: &Profile) -> Vec<&str> {
    profile.characters.iter().map(|character| &*character.name).collect()
}

/// Every file under a folder, end to end.
fn contents(folder: &Path) -> Vec<u8> {
    let paths = std::fs::read_dir(folder).unwrap().map(|file| file.unwrap().path());
    paths
        .flat_map(|it| if it.is_dir() { contents(&it) } else { std::fs::read(it).unwrap() })
        .collect()
}

fn holds(bytes: &[u8], text: &str) -> bool {
    bytes.windows(text.len()).any(|window| window == text.as_bytes())
}

#[tokio::test]
async fn a_guest_who_registers_has_the_same_character_elsewhere_after_a_crash_and_a_restore() {
    let site = Site::new();
    let mut server = site.serve_with_admin("");
    let (mut ada, bo) = tokio::join!(Player::guest(&server, "Ada"), Player::guest(&server, "Bo"));
    ada.give(bo.id(), 30).await;
    let profile = server.account(ada.token()).register("ada", PASSWORD).await.unwrap();
    assert_eq!((profile.name.as_deref(), profile.characters[0].id), (Some("ada"), ada.id()));
    server.process.stop(Signal::Kill);
    site.export("data", "world.snap");
    site.run("snapshot restore world.snap --data restored").succeeds();

    let server = site.serve("--map blank:20 --data restored");
    assert_refused(
        server.account(bo.token()).register(" ADA", PASSWORD).await,
        Close::BAD_NAME,
        "taken",
    );
    let mut account = server.account(None);
    for (name, password) in [("ada", "correct horsf"), ("nobody", PASSWORD)] {
        assert_refused(account.log_in(name, password).await, Close::CREDENTIALS, "is wrong");
    }
    assert_eq!(names(&account.log_in("Ada", PASSWORD).await.unwrap()), ["Ada"]);
    let again = Player::log_in(&server, Options::token(account.token().unwrap())).await.unwrap();
    assert_eq!((again.id(), again.gold()), (ada.id(), 70));
}

#[tokio::test]
async fn an_account_has_characters_up_to_its_limit_and_they_play_together() {
    let site = Site::new();
    let server = site.serve_with_admin("accounts.characters=2");
    let mut account = server.account(None);
    assert_refused(account.register("ada", "short").await, Close::NOT_ALLOWED, "8 to 256");
    assert!(account.register("ada", PASSWORD).await.unwrap().characters.is_empty());
    let mut mage = Player::of(&server, &account, "Mage").await.unwrap();
    let mut thief = Player::of(&server, &account, "Thief").await.unwrap();
    assert_eq!(mage.give(thief.id(), 5).await, 95);
    assert_refused(Player::of(&server, &account, "Bard").await, Close::NOT_ALLOWED, "at most 2");
    assert_eq!(Player::of(&server, &account, "MAGE").await.unwrap().id(), mage.id());
    assert_eq!(mage.wait_for_close().await.code(), Some(Close::REPLACED));

    assert_refused(account.delete_character("Thief", None).await, Close::CREDENTIALS, "wrong");
    assert_eq!(names(&account.delete_character("thief", Some(PASSWORD)).await.unwrap()), ["Mage"]);
    assert_eq!(thief.wait_for_close().await.code(), Some(Close::UNKNOWN_TOKEN));
    let new = Player::of(&server, &account, "Thief").await.unwrap();
    assert!(new.id() != thief.id() && new.gold() == 100);

    let guest = Player::guest(&server, "Bo").await;
    let second = Player::of(&server, &server.account(guest.token()), "Other").await;
    assert_refused(second, Close::NOT_ALLOWED, "register");
}

#[tokio::test]
async fn deleting_an_account_or_a_guest_leaves_nothing_and_frees_the_name() {
    let site = Site::new();
    let mut server = site.serve_with_admin("");
    let (ada, bo) = tokio::join!(Player::guest(&server, "Ada"), Player::guest(&server, "Bo"));
    let mut account = server.account(ada.token());
    account.register("ada", PASSWORD).await.unwrap();
    Player::of(&server, &account, "Second").await.unwrap();
    Player::guest(&server, "Stays").await;
    account.delete(Some(PASSWORD)).await.unwrap();
    server.account(bo.token()).delete(None).await.unwrap();
    server.process.stop(Signal::Kill);

    let server = site.serve_with_admin("");
    assert_eq!(Vec::from_iter(site.saved_characters("data", "world.snap").into_keys()), ["Stays"]);
    assert_eq!(site.run("snapshot verify world.snap --json").succeeds().json()["accounts"], 0);
    for token in [ada.token(), bo.token()] {
        let login = Player::log_in(&server, Options::token(token.unwrap())).await;
        assert_refused(login, Close::UNKNOWN_TOKEN, "token");
    }
    assert!(server.account(None).register("ada", PASSWORD).await.unwrap().characters.is_empty());
}

#[tokio::test]
async fn a_new_password_or_a_log_out_ends_tokens_and_the_play_that_rests_on_them() {
    let site = Site::new();
    let world = site.world("--map blank:20");
    let server = site.gateway(&world.address, "");
    let mut guest = Player::guest(&server, "Ada").await;
    let mut account = server.account(guest.token());
    assert_refused(account.log_out().await, Close::NOT_ALLOWED, "guest");
    account.register("ada", PASSWORD).await.unwrap();
    assert_eq!(account.token(), guest.token());
    account.log_in("ada", PASSWORD).await.unwrap();
    let mut mine = Player::of(&server, &account, "Second").await.unwrap();

    assert_refused(
        account.change_password("a wrong guess", "battery staple").await,
        Close::CREDENTIALS,
        "wrong",
    );
    account.change_password(PASSWORD, "battery staple").await.unwrap();
    assert_eq!(guest.wait_for_close().await.code(), Some(Close::UNKNOWN_TOKEN));
    assert_eq!(mine.give(guest.id(), 1).await, 99);
    assert_refused(server.account(None).log_in("ada", PASSWORD).await, Close::CREDENTIALS, "wrong");

    account.log_out().await.unwrap();
    assert_eq!(mine.wait_for_close().await.code(), Some(Close::UNKNOWN_TOKEN));
    assert_eq!(account.log_in("ada", "battery staple").await.unwrap().characters.len(), 2);
}

#[tokio::test]
async fn guessing_is_throttled_by_account_and_by_address_and_tokens_go_on_working() {
    let site = Site::new();
    let server =
        site.serve_with_admin("http.proxies=127.0.0.1 limits.account_requests_per_minute=2");
    let mut account = server.account(None);
    account.register("ada", PASSWORD).await.unwrap();
    let mut refusals = Vec::new();
    while refusals.last() != Some(&Close::THROTTLED) && refusals.len() <= 12 {
        refusals
            .push(server.account(None).log_in("ada", "guess").await.unwrap_err().code().unwrap());
    }
    assert!((11..=12).contains(&refusals.len()), "{refusals:?}");
    Player::of(&server, &account, "Ada").await.unwrap();
    let mut elsewhere =
        Socket::open_at(&server, "/ws", &[("x-forwarded-for", "192.0.2.9")]).await.unwrap();
    let (name, password) = (Some("ada".into()), Some(PASSWORD.into()));
    let request = AccountRequest {
        version: VERSION,
        action: AccountAction::LogIn,
        name,
        password,
        ..Default::default()
    };
    elsewhere.send(Upstream::Account(Box::new(request)).encode()).await;
    assert_eq!(elsewhere.wait_for_close().await.code, Close::DONE);
    account.change_password(PASSWORD, "battery staple").await.unwrap();

    for code in [Close::UNKNOWN_TOKEN, Close::UNKNOWN_TOKEN, Close::THROTTLED] {
        let mut socket =
            Socket::open_at(&server, "/ws", &[("x-forwarded-for", "192.0.2.1")]).await.unwrap();
        let (action, token) = (AccountAction::Describe, Some("guess".into()));
        let request = AccountRequest { version: VERSION, action, token, ..Default::default() };
        socket.send(Upstream::Account(Box::new(request)).encode()).await;
        assert_eq!(socket.wait_for_close().await.code, code);
    }
}

#[tokio::test]
async fn no_secret_reaches_the_log_the_disk_or_an_export_and_the_recording_still_verifies() {
    let site = Site::new();
    let mut command = site.command("serve --map blank:20");
    command.env("ZONECAST_LOG", "trace,sled=off");
    let mut server = Server::for_players(Process::spawn(&mut command));
    let ada = Player::guest(&server, "Ada").await;
    let mut account = server.account(ada.token());
    account.register("ada-account", PASSWORD).await.unwrap();
    Player::of(&server, &account, "Second").await.unwrap();
    account.delete_character("Second", Some(PASSWORD)).await.unwrap();
    let mut socket = Socket::open(&server).await;
    let request =
        serde_json::json!({ "version": 1, "action": "log_in", "name": "a", "password": 86753091 });
    socket.send(pack::encode(&("account", request))).await;
    assert_eq!(socket.wait_for_close().await.code, Close::MALFORMED);
    server.process.stop(Signal::Terminate);

    let (log, data) = (server.process.log(), contents(&site.path("data")));
    assert!(holds(&data, "$argon2id$v=19$m=19456,t=2,p=1$"));
    for secret in [PASSWORD, "86753091", ada.token().unwrap(), account.token().unwrap()] {
        let in_hex = hex::encode(secret);
        assert!(
            !log.contains(secret) && !log.contains(&in_hex) && !holds(&data, secret),
            "{secret}"
        );
    }
    assert!(!format!("{:?}", site.export("data", "world.snap")).contains("argon2"));
    site.run("replay verify").succeeds();
}

#[tokio::test]
async fn guests_and_registration_can_each_be_turned_off() {
    let site = Site::new();
    let mut server = site.serve_with_admin("accounts.registration=false");
    let ada = Player::guest(&server, "Ada").await;
    assert_refused(
        server.account(None).register("ada", PASSWORD).await,
        Close::NOT_ALLOWED,
        "registration",
    );
    assert_refused(server.account(None).log_in_with_jwt("a.b.c").await, Close::NOT_ALLOWED, "JWT");
    server.process.stop(Signal::Terminate);

    let server = site.serve_with_admin("accounts.guests=false");
    assert_refused(
        Player::log_in(&server, Options::guest("Bo")).await,
        Close::NOT_ALLOWED,
        "guests",
    );
    assert_eq!(ada.again(&server).await.id(), ada.id());
}
