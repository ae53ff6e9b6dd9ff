//! Each limit obeys its setting, says why it refuses, and costs only those who pass it.

use serde_json::json;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio_tungstenite::tungstenite::Message;
use tokio_tungstenite::tungstenite::protocol::frame::Frame;
use tokio_tungstenite::tungstenite::protocol::frame::coding::{Data, OpCode};
use zonecast::client::Close;
use zonecast_protocol::downstream::Downstream;
use zonecast_protocol::pack;

use crate::harness::{Player, Server, Site, Socket, assert_names, eventually, within};

/// A socket that a proxy on this machine has opened for someone.
async fn from(address: &str, server: &Server) -> Socket {
    Socket::dial(server, "/ws", &[("x-forwarded-for", address)]).await.unwrap()
}

async fn guest_from(address: &str, server: &Server) -> Result<Socket, Close> {
    let mut socket = from(address, server).await;
    socket.greet(None).await;
    socket.verdict().await.map(|()| socket)
}

#[track_caller]
fn assert_close(close: Close, code: u16, words: &str) {
    assert_eq!(close.code, code, "{close}");
    assert_names(&close.reason, &[words]);
}

#[tokio::test]
async fn the_limits_on_messages_are_settings() {
    let site = Site::new();
    let settings = "limits.message_bytes=600 limits.nesting=4 limits.messages_per_second=20 \
        limits.commands_per_second=2";
    let mut server = site.operated(settings);
    let packed = |value| Message::from(pack::encode(&value));
    let cases = [
        (packed(json!(["send", 0, "x".repeat(600)])), 1, Close::TOO_LARGE, "600 bytes"),
        (packed(json!(["send", 0, "x", [[[[1]]]]])), 1, Close::MALFORMED, "4 deep"),
        (packed(json!(["ping", 1])), 1000, Close::FLOOD, "20 messages"),
        (packed(json!(["send", 0, "x", null, null])), 150, Close::FLOOD, "2 commands"),
    ];
    for (message, count, code, words) in cases {
        let (mut socket, _) = Socket::log_in(&server, None).await;
        socket.send_all(vec![message; count]).await;
        assert_close(socket.closing().await, code, words);
    }
    assert_eq!(["too_large", "malformed", "flood"].map(|it| server.refusals(it)), [1.0, 1.0, 2.0]);
}

#[tokio::test]
async fn fragments_that_never_make_a_message_count_as_bytes() {
    let site = Site::new();
    let server = site.operated("limits.bytes_per_second=2048");
    let (mut socket, _) = Socket::log_in(&server, None).await;
    let fragment = |data| Message::Frame(Frame::message(Vec::new(), OpCode::Data(data), false));
    socket.send(fragment(Data::Binary)).await;
    socket.send_all(vec![fragment(Data::Continue); 30_000]).await;
    assert_close(socket.closing().await, Close::FLOOD, "bytes a second");
}

#[tokio::test]
async fn an_address_has_only_so_many_connections_and_others_are_not_held_to_its_count() {
    let site = Site::new();
    let server = site.operated("http.proxies=127.0.0.1 limits.connections_per_address=2");
    let first = guest_from("192.0.2.1", &server).await.unwrap();
    let _second = guest_from("192.0.2.1", &server).await.unwrap();
    for claim in ["192.0.2.1", "198.51.100.7, 192.0.2.1", "127.0.0.1, 192.0.2.1"] {
        let close = from(claim, &server).await.closing().await;
        assert!(!close.is_final());
        assert_close(close, Close::THROTTLED, "2 connections");
    }
    guest_from("192.0.2.2", &server).await.unwrap();
    drop(first);
    within("its place", async { while guest_from("192.0.2.1", &server).await.is_err() {} }).await;
}

#[tokio::test]
async fn an_address_makes_only_so_many_guests_and_connections_and_its_players_can_return() {
    let site = Site::new();
    let settings = "http.proxies=127.0.0.1 limits.guests_per_hour=2 limits.connects_per_minute=4";
    let server = site.operated(settings);
    let ada = Player::guest(&server, "Ada").await;
    guest_from("2001:db8::1", &server).await.unwrap();
    guest_from("2001:db8::2", &server).await.unwrap();
    let refused = guest_from("2001:db8::3", &server).await.err().unwrap();
    assert_close(refused, Close::THROTTLED, "2 new guests an hour");

    let mut returning = from("2001:db8::3", &server).await;
    returning.greet(ada.token()).await;
    assert_eq!(returning.verdict().await, Ok(()));
    let refused = within("the rate to be passed", async {
        loop {
            let close = guest_from("2001:db8::3", &server).await.err().unwrap();
            if !close.reason.contains("guests") {
                return close;
            }
        }
    });
    assert_close(refused.await, Close::THROTTLED, "4 new connections a minute");
    assert_eq!(site.export("data", "world.snap").len(), 3, "a refused guest is not made");
}

#[tokio::test]
async fn loopback_is_exempt_and_nobody_is_believed_unless_named() {
    let site = Site::new();
    let server = site.operated("limits.connections_per_address=1 limits.guests_per_hour=1");
    let mut sockets = Vec::new();
    for _ in 0..3 {
        sockets.push(guest_from("192.0.2.1", &server).await.unwrap());
    }
}

#[tokio::test]
async fn a_full_server_queues_newcomers_in_order_and_then_turns_them_away() {
    let site = Site::new();
    let mut server = site.operated("limits.players=1 limits.login_queue=2");
    let (ada, _) = Socket::log_in(&server, None).await;
    let mut queue = Vec::new();
    for _ in 0..2 {
        let mut socket = Socket::open(&server).await;
        socket.greet(None).await;
        socket.wait_for("waiting", |it| matches!(it, Downstream::Waiting).then_some(())).await;
        queue.push(socket);
    }
    let refused = guest_from("127.0.0.1", &server).await.err().unwrap();
    assert_close(refused, Close::BUSY, "full");

    drop(ada);
    assert_eq!(queue[0].verdict().await, Ok(()));
    let mut counts = || Some([server.metric("players"), server.metric("login_queue")]);
    eventually("one playing and one queued", || counts().filter(|&it| it == [1.0, 1.0]));
}

#[tokio::test]
async fn a_handshake_that_stalls_is_ended() {
    let site = Site::new();
    let mut server = site.operated("limits.handshake_s=1");
    let mut mute = Socket::open(&server).await;
    for start in ["", "GET /ws HTTP/1.1\r\nHost: x\r\nUpgr"] {
        let mut stream = TcpStream::connect(&server.address).await.unwrap();
        stream.write_all(start.as_bytes()).await.unwrap();
        _ = within("it to be dropped", stream.read_to_end(&mut Vec::new())).await;
    }
    assert_close(mute.closing().await, Close::SILENT, "no hello within 1s");
    eventually("both to be counted", || (server.refusals("handshake") == 2.0).then_some(()));
}
