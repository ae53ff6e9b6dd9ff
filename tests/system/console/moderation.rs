//! Moving players, and the terms of mutes and bans.

use serde_json::{Value, json};
use zonecast::client::Close;
use zonecast::{EntityId, IVec2};

use super::moderate;
use crate::harness::{
    Player, Server, Signal, Site, Socket, assert_names, assert_refused, eventually,
};

#[tokio::test]
async fn a_move_is_checked_audited_recorded_and_done_online_or_not() {
    let site = Site::new();
    let mut server = site.serve_with_admin("world.linger_ms=0");
    let mut ada = Player::guest(&server, "Ada").await;
    let (id, route) = (ada.id(), format!("POST /entities/{}/move", ada.id()));
    for (body, words) in [
        (json!({ "position": [21_000, 0] }), "off the map"),
        (json!({ "map": "moon" }), "no map `moon`"),
        (json!({ "x": 1 }), "unknown field"),
    ] {
        let (status, text) = server.try_route(&route, body).unwrap_err();
        assert!(status == 400 && text.contains(words), "{text}");
    }
    moderate(&mut server, id, "move", json!({ "position": [3_000, 4_000] }));
    let there = IVec2::new(3_000, 4_000).extend(0);
    ada.wait_for("the move", |it| it.me().is_some_and(|me| me.position() == there)).await;

    drop(ada);
    let wait_for = |server: &mut Server, key: &str, value: Value| {
        eventually(key, || (server.get(&format!("/entities/{id}"))[key] == value).then_some(()));
    };
    wait_for(&mut server, "live", json!(false));
    moderate(&mut server, id, "move", json!({ "map": "blank", "position": [9_000, 8_000] }));
    server.process.stop(Signal::Kill);
    assert_names(&server.process.log(), &["moved a character", "\"Ada\"", "[9000,8000]"]);
    let mut server = site.serve_with_admin("");
    wait_for(&mut server, "position", json!([9_000, 8_000, 0]));
    server.process.stop(Signal::Terminate);
    site.run("replay verify").succeeds();
}

#[tokio::test]
async fn a_reason_is_counted_in_characters_and_reaches_the_player() {
    let site = Site::new();
    let mut server = site.serve_with_admin("");
    let mut ada = Player::guest(&server, "Ada").await;
    let (id, reason) = (ada.id(), "禁".repeat(40));
    moderate(&mut server, id, "mute", json!({ "reason": "禁".repeat(80) }));
    let too_long = json!({ "reason": "x".repeat(81) });
    let refusal = server.try_route(&format!("POST /entities/{id}/ban"), too_long).unwrap_err();
    assert_names(&refusal.1, &["80 characters"]);
    moderate(&mut server, id, "ban", json!({ "reason": reason, "minutes": 600 }));
    assert_refused::<()>(Err(ada.wait_for_close().await), Close::BANNED, &reason);
}

#[tokio::test]
async fn an_address_can_be_banned_after_a_kick_and_the_ban_extended_and_named_after_a_deletion() {
    let site = Site::new();
    let mut server = site.serve_with_admin("http.proxies=127.0.0.1");
    let headers = [("x-forwarded-for", "192.0.2.7")];
    let mut troll = Socket::open_at(&server, "/ws", &headers).await.unwrap();
    troll.send_hello(None).await;
    troll.login_result().await.unwrap();
    let row = eventually("him", || server.get("/players")["players"].get(0).cloned());
    let id = EntityId(row["id"].as_u64().unwrap());
    moderate(&mut server, id, "kick", Value::Null);
    troll.wait_for_close().await;
    let address = server.get(&format!("/entities/{id}"))["character"]["last_address"].clone();
    moderate(&mut server, id, "ban", json!({ "reason": "spam", "minutes": 5, "address": address }));
    moderate(&mut server, id, "delete-account", Value::Null);

    let before = server.get("/sanctions")["accounts"][0].clone();
    assert_eq!(before["deleted_names"], json!([row["name"]]));
    let route = format!("/accounts/{}/ban", before["id"]);
    server.post(&route, json!({ "minutes": 600 }));
    let after = server.get("/sanctions")["accounts"][0]["ban"].clone();
    assert_eq!((&after["reason"], &after["address"]), (&json!("spam"), &json!("192.0.2.7")));
    assert!(after["until"].as_u64().unwrap() > before["ban"]["until"].as_u64().unwrap());
    server.post(&route, json!({ "address": null }));
    assert_eq!(server.get("/sanctions")["accounts"][0]["ban"]["address"], Value::Null);
}
