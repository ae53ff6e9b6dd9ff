//! The admin listener's routes: who may call them, what they show, and what they change.

mod moderation;

use serde_json::{Value, json};
use zonecast::EntityId;
use zonecast::client::{Close, Options};
use zonecast_persistence::snapshot;
use zonecast_protocol::Raw;
use zonecast_protocol::saved::{Envelope, EnvelopeId, MailStage, SavedEntry, Topic};

use crate::harness::{
    ADMIN_TOKEN, Command, Player, Server, Signal, Site, Socket, assert_names, assert_refused,
    eventually, http,
};

async fn say(player: &mut Player) -> Option<String> {
    let command = Command::Say { to: zonecast::Channel::Nearby, text: "hello".into() };
    player.reply_to(&command).await.err().map(|error| error.to_string())
}

fn moderate(server: &mut Server, id: EntityId, action: &str, terms: Value) {
    server.post(&format!("/entities/{id}/{action}"), terms);
}

#[tokio::test]
async fn a_call_without_the_token_or_from_another_sites_page_changes_nothing() {
    let site = Site::new();
    let mut server = site.serve_with_admin("");
    let (ada, admin) = (Player::guest(&server, "Ada").await, server.admin());
    let (ban, token) = (
        format!("POST /entities/{}/ban", ada.id()),
        format!("Authorization: Bearer {ADMIN_TOKEN}\r\n"),
    );
    for route in [&*ban, "GET /players", "GET /snapshot", "GET /overview", "POST /settings"] {
        for (headers, status) in [
            (String::new(), 401),
            ("Authorization: Bearer what-only-operators-knew\r\n".into(), 401),
            (format!("{token}Host: {admin}\r\nOrigin: https://example.com\r\n"), 403),
            (format!("{token}Host: {admin}\r\nOrigin: null\r\n"), 403),
            (format!("{token}Sec-Fetch-Site: same-site\r\n"), 403),
        ] {
            assert_eq!(
                http::request_with(&admin, route, &headers, "").status,
                status,
                "{route} {headers}"
            );
        }
    }
    assert_eq!(server.get("/sanctions"), json!({ "accounts": [] }));
    let own = format!("{token}Host: {admin}\r\nOrigin: http://{admin}\r\n");
    assert_eq!(http::request_with(&admin, &ban, &own, "").status, 200);
}

#[tokio::test]
async fn players_and_entities_can_be_looked_at_through_a_link_online_or_not() {
    let site = Site::new();
    let mut world = site
        .world(&format!("--map blank:20 --set admin.token={ADMIN_TOKEN} --set world.linger_ms=0"));
    let gateway = site.gateway(&world.address, "");
    let (mut ada, bo) = tokio::join!(Player::guest(&gateway, "Ada"), Player::guest(&gateway, "Bo"));
    let (id, at) = (ada.id(), ada.walk_a_little().await);
    ada.give(bo.id(), 7).await;
    eventually("both", || (world.get("/players")["total"] == 2).then_some(()));
    let found = world.get("/players?find=aD");
    assert_eq!((&found["total"], &found["players"][0]["id"]), (&json!(1), &json!(id)));
    assert!(found["players"][0]["round_trip_ms"].is_u64());
    assert_eq!(
        world.get("/map")["entities"].as_array().unwrap().iter().find(|it| it[0] == id.0).unwrap()
            [2],
        at.x
    );
    let has_traffic = |it: &Value| it["sent_bytes"].as_u64() > Some(0) && it["players"] == 2;
    eventually("a sample", || {
        world.get("/overview")["history"].as_array()?.iter().any(has_traffic).then_some(())
    });

    let (path, mut ada) = (format!("/entities/{id}"), Some(ada));
    for is_live in [true, false] {
        let seen = eventually("her", || Some(world.get(&path)).filter(|it| it["live"] == is_live));
        assert_eq!(
            (&seen["state"]["gold"], &seen["character"]["online"]),
            (&json!(93), &json!(is_live))
        );
        assert_eq!(seen["character"]["account"]["login"], "guest");
        drop(ada.take());
    }
    eventually("her going", || (world.get("/players")["total"] == 1).then_some(()));
    assert_eq!(world.get("/players?find=ada")["players"][0]["online"], false);
    assert_eq!(world.try_route("GET /entities/999999", Value::Null).unwrap_err().0, 404);
    assert_eq!(world.try_route("GET /entities/x", Value::Null).unwrap_err().0, 400);
}

#[tokio::test]
async fn a_kick_ends_play_and_mutes_and_bans_outlast_a_crash_and_an_upgrade_until_lifted() {
    let site = Site::new();
    let mut server = site.serve_with_admin("");
    let (mut ada, mut bo) =
        tokio::join!(Player::guest(&server, "Ada"), Player::guest(&server, "Bo"));
    moderate(&mut server, ada.id(), "kick", json!({ "reason": "<b>calm down</b>" }));
    let (id, bo_id, kicked) = (ada.id(), bo.id(), ada.wait_for_close().await);
    assert_refused::<()>(Err(kicked), Close::KICKED, "<b>calm down</b>");
    let mut ada = ada.again(&server).await;
    assert_eq!(say(&mut ada).await, None);
    moderate(&mut server, id, "mute", json!({ "minutes": 60 }));
    assert_names(&say(&mut ada).await.unwrap(), &["muted"]);
    moderate(&mut server, bo_id, "ban", json!({ "reason": "spam", "minutes": 600 }));
    assert_refused::<()>(Err(bo.wait_for_close().await), Close::BANNED, "for 10 hours: spam");
    server.process.stop(Signal::Kill);
    let audit: Vec<_> =
        server.process.log().lines().filter(|it| it.contains("audit")).map(String::from).collect();
    assert_eq!(audit.len(), 3);
    assert_names(&audit[2], &["127.0.0.1", "\"Bo\"", "banned an account", "spam"]);

    let mut server = site.serve_with_admin("");
    assert_eq!(server.get("/sanctions")["accounts"].as_array().unwrap().len(), 2);
    assert_refused(
        Player::log_in(&server, Options::token(bo.token().unwrap())).await,
        Close::BANNED,
        "spam",
    );
    assert_refused(
        server.account(bo.token()).register("bo", "correct horse").await,
        Close::BANNED,
        "spam",
    );
    let mut account = server.account(ada.token());
    account.register("ada", "correct horse").await.unwrap();
    let mut second = Player::of(&server, &account, "Second").await.unwrap();
    assert_names(&say(&mut second).await.unwrap(), &["muted"]);

    moderate(&mut server, id, "unmute", Value::Null);
    moderate(&mut server, bo_id, "unban", Value::Null);
    assert_eq!(say(&mut second).await, None);
    assert_eq!(bo.again(&server).await.id(), bo_id);
    moderate(&mut server, id, "password", json!({ "password": "battery staple" }));
    assert_eq!(second.wait_for_close().await.code(), Some(Close::UNKNOWN_TOKEN));
    account.log_in("ada", "battery staple").await.unwrap();
    server.process.stop(Signal::Terminate);
    assert!(!server.process.log().contains("battery") && !server.process.log().contains("argon2"));
    site.run("replay verify").succeeds();
}

#[tokio::test]
async fn a_ban_that_names_an_address_keeps_new_guests_from_there_out_and_nobody_else() {
    let site = Site::new();
    let mut server = site.serve_with_admin("http.proxies=127.0.0.1");
    let guest_from = async |server: &Server, address| {
        let mut socket =
            Socket::open_at(server, "/ws", &[("x-forwarded-for", address)]).await.unwrap();
        socket.send_hello(None).await;
        socket.login_result().await.map(|()| socket)
    };
    let _troll = guest_from(&server, "2001:db8::1").await.unwrap();
    let row = eventually("him", || server.get("/players")["players"].get(0).cloned());
    moderate(
        &mut server,
        EntityId(row["id"].as_u64().unwrap()),
        "ban",
        json!({ "address": row["address"] }),
    );
    assert_eq!(guest_from(&server, "2001:db8::2").await.err().unwrap().code, Close::BANNED);
    guest_from(&server, "2001:db8:1::1").await.unwrap();
}

#[tokio::test]
async fn what_would_break_a_line_or_go_unobeyed_is_refused() {
    let site = Site::new();
    let mut server = site.serve_with_admin("");
    let id = Player::guest(&server, "Ada").await.id();
    for (route, body) in [
        (format!("/entities/{id}/ban"), json!({ "reason": "a\nINFO forged" })),
        (format!("/entities/{id}/ban"), json!({ "minuets": 5 })),
        (format!("/entities/{id}/ban"), json!({ "minutes": 0 })),
        (format!("/entities/{id}/mute"), json!({ "address": "192.0.2.1" })),
        (format!("/entities/{id}/password"), json!({ "password": "correct horse" })),
        ("/announcements".into(), json!({ "text": "\u{1b}[2J" })),
    ] {
        assert_eq!(server.try_route(&format!("POST {route}"), body).unwrap_err().0, 400, "{route}");
    }
    assert!(!server.process.log().contains("audit"));
}

#[tokio::test]
async fn undelivered_mail_is_listed_and_is_resent_or_discarded_once() {
    let site = Site::new();
    let mut server = site.serve_with_admin("");
    let ada = Player::guest(&server, "Ada").await;
    let file = server.post("/snapshots", Value::Null)["file"].as_str().unwrap().to_owned();
    server.process.stop(Signal::Kill);
    let saved = snapshot::read(std::fs::File::open(site.path(&file)).unwrap());
    let mut entries: Vec<_> = saved.map(Result::unwrap).collect();
    let envelope = |amount: u64| {
        let mail = Raw::of(&json!({ "gold": { "amount": amount, "giver": null } }));
        let (from, to, stage, topic) =
            (EntityId(901), EntityId(902), MailStage::Undelivered, Topic::Game);
        SavedEntry::Envelope(EnvelopeId(amount), Envelope::new(from, to, stage, topic, mail))
    };
    entries.splice(1..1, [envelope(50), envelope(60)]);
    snapshot::write(
        entries.into_iter().map(Ok),
        std::fs::File::create(site.path("lost.snap")).unwrap(),
    )
    .unwrap();
    site.run("snapshot restore lost.snap --data lost").succeeds();

    let mut server =
        site.serve(&format!("--map blank:20 --data lost --set admin.token={ADMIN_TOKEN}"));
    let mail = server.get("/mail");
    assert_eq!(
        (&mail["total"], &mail["letters"][0]["mail"]["gold"]["amount"]),
        (&json!(2), &json!(50))
    );
    assert_names(
        &server.try_route("POST /mail/50/resend", Value::Null).unwrap_err().1,
        &["no entity 901"],
    );
    server.post("/mail/50/resend", json!({ "to": ada.id() }));
    server.post("/mail/60/discard", Value::Null);
    for route in ["POST /mail/50/resend", "POST /mail/60/resend"] {
        assert_eq!(server.try_route(route, json!({ "to": ada.id() })).unwrap_err().0, 404);
    }
    assert_eq!(server.get("/mail"), json!({ "total": 0, "letters": [] }));
    ada.again(&server).await.wait_for_gold(150).await;
}
