//! Each limit obeys its setting, says why it refuses, and costs only those who pass it.

use std::process::Command;

use futures_util::future::join_all;
use futures_util::{SinkExt, StreamExt};
use serde_json::json;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio_tungstenite::connect_async;
use tokio_tungstenite::tungstenite::Message;
use tokio_tungstenite::tungstenite::protocol::frame::Frame;
use tokio_tungstenite::tungstenite::protocol::frame::coding::{Data, OpCode};
use zonecast::client::Close;
use zonecast_protocol::downstream::Downstream;
use zonecast_protocol::upstream::{Hello, Upstream};
use zonecast_protocol::{VERSION, pack};

use crate::harness::{
    ADMIN_TOKEN, Player, Process, Server, Site, Socket, assert_names, eventually, http, within,
};

/// A socket that a proxy on this machine has opened for someone.
async fn from(address: &str, server: &Server) -> Socket {
    Socket::open_at(server, "/ws", &[("x-forwarded-for", address)]).await.unwrap()
}

async fn guest_from(address: &str, server: &Server) -> Result<Socket, Close> {
    let mut socket = from(address, server).await;
    socket.send_hello(None).await;
    socket.login_result().await.map(|()| socket)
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
    let mut server = site.serve_with_admin(settings);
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
        assert_close(socket.wait_for_close().await, code, words);
    }
    assert_eq!(["too_large", "malformed", "flood"].map(|it| server.refusals(it)), [1.0, 1.0, 2.0]);
    let settings = ["message_bytes`", "nesting`", "messages_per_second`", "commands_per_second`"];
    assert_names(&server.process.log(), &settings);

    let told = Socket::log_in(&server, None).await.1.limits;
    let told =
        (told.message_bytes, told.nesting, told.messages_per_second, told.commands_per_second);
    assert_eq!(told, (600, 4, 20, 2));
}

#[tokio::test]
async fn fragments_that_never_make_a_message_count_as_bytes() {
    let site = Site::new();
    let server = site.serve_with_admin("limits.bytes_per_second=2048");
    let (mut socket, _) = Socket::log_in(&server, None).await;
    let fragment = |data| Message::Frame(Frame::message(Vec::new(), OpCode::Data(data), false));
    socket.send(fragment(Data::Binary)).await;
    socket.send_all(vec![fragment(Data::Continue); 30_000]).await;
    assert_close(socket.wait_for_close().await, Close::FLOOD, "bytes a second");
}

#[tokio::test]
async fn an_address_has_only_so_many_connections_and_others_are_not_held_to_its_count() {
    let site = Site::new();
    let server = site.serve_with_admin("http.proxies=127.0.0.1 limits.connections_per_address=2");
    let first = guest_from("192.0.2.1", &server).await.unwrap();
    let _second = guest_from("192.0.2.1", &server).await.unwrap();
    for claim in ["192.0.2.1", "198.51.100.7, 192.0.2.1", "127.0.0.1, 192.0.2.1"] {
        let close = from(claim, &server).await.wait_for_close().await;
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
    let server = site.serve_with_admin(settings);
    let ada = Player::guest(&server, "Ada").await;
    guest_from("2001:db8::1", &server).await.unwrap();
    guest_from("2001:db8::2", &server).await.unwrap();
    let refused = guest_from("2001:db8::3", &server).await.err().unwrap();
    assert_close(refused, Close::THROTTLED, "2 new guests an hour");

    let mut returning = from("2001:db8::3", &server).await;
    returning.send_hello(ada.token()).await;
    assert_eq!(returning.login_result().await, Ok(()));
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
async fn loopback_is_exempt_and_nobody_is_believed_but_those_named() {
    let site = Site::new();
    let mut server = site.serve_with_admin(
        "http.proxies=10.0.0.1 limits.connections_per_address=1 limits.guests_per_hour=1",
    );
    let mut sockets = Vec::new();
    for _ in 0..3 {
        sockets.push(guest_from("192.0.2.1", &server).await.unwrap());
    }
    server.process.wait_for("the proxy at 127.0.0.1 is not in `http.proxies`");
}

#[tokio::test]
async fn players_behind_a_proxy_on_this_machine_have_limits_by_default_and_the_log_names_them_once()
{
    let site = Site::new();
    let server = site.serve_with_admin("limits.guests_per_hour=1");
    guest_from("192.0.2.1", &server).await.unwrap();
    for _ in 0..20 {
        let refused = guest_from("192.0.2.1", &server).await.err().unwrap();
        assert_close(refused, Close::THROTTLED, "1 new guests an hour");
    }
    assert_eq!(server.process.log().matches("`limits.guests_per_hour`").count(), 1);
}

#[tokio::test]
async fn a_full_server_queues_newcomers_in_order_and_then_turns_them_away() {
    let site = Site::new();
    let mut server = site.serve_with_admin("limits.players=1 limits.login_queue=2");
    let (ada, _) = Socket::log_in(&server, None).await;
    let mut queue = Vec::new();
    for _ in 0..2 {
        let mut socket = Socket::open(&server).await;
        socket.send_hello(None).await;
        socket.wait_for("waiting", |it| matches!(it, Downstream::Waiting).then_some(())).await;
        queue.push(socket);
    }
    let refused = guest_from("127.0.0.1", &server).await.err().unwrap();
    assert_close(refused, Close::BUSY, "full");

    drop(ada);
    assert_eq!(queue[0].login_result().await, Ok(()));
    let mut counts = || Some([server.metric("players"), server.metric("login_queue")]);
    eventually("one playing and one queued", || counts().filter(|&it| it == [1.0, 1.0]));
    server.process.wait_for("`limits.players`");
    server.process.wait_for("`limits.login_queue`");
}

#[tokio::test]
async fn a_handshake_that_stalls_is_ended() {
    let site = Site::new();
    let mut server = site.serve_with_admin("limits.handshake_s=1");
    let mut mute = Socket::open(&server).await;
    for start in ["", "GET /ws HTTP/1.1\r\nHost: x\r\nUpgr"] {
        let mut stream = TcpStream::connect(&server.address).await.unwrap();
        stream.write_all(start.as_bytes()).await.unwrap();
        _ = within("it to be dropped", stream.read_to_end(&mut Vec::new())).await;
    }
    assert_close(mute.wait_for_close().await, Close::SILENT, "no hello within 1s");
    eventually("both to be counted", || (server.refusals("handshake") == 2.0).then_some(()));
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn a_client_that_asks_for_pages_and_reads_none_is_dropped() {
    let site = Site::new();
    let server = site.serve_with_admin("limits.handshake_s=1");
    let mut stream = TcpStream::connect(&server.address).await.unwrap();
    let request = "GET / HTTP/1.1\r\nHost: x\r\n\r\n";
    stream.write_all(request.repeat(1000).as_bytes()).await.unwrap();
    // A write to a socket that the server has dropped is answered with a reset.
    within("it to be dropped", async {
        while stream.write_all(request.as_bytes()).await.is_ok() {
            tokio::time::sleep(std::time::Duration::from_millis(10)).await;
        }
    })
    .await;
}

#[tokio::test]
async fn clients_are_refused_before_the_server_runs_out_of_file_descriptors() {
    let site = Site::new();
    let serve = site.command(&format!(
        "serve --map blank:20 --listen 127.0.0.1:0 --set gateway.workers=2 --set admin.token={ADMIN_TOKEN}"
    ));
    let mut limited = Command::new("sh");
    limited.args(["-c", r#"ulimit -n 256 && exec "$@""#, "sh"]).arg(serve.get_program());
    limited.args(serve.get_args()).current_dir(site.path("")).env_clear();
    let mut server = Server::for_players(Process::spawn(&mut limited));
    let allowed = server.process.wait_for("A limit of 256 open files allows ");
    let allowed: usize = allowed.split(' ').next().unwrap().parse().unwrap();

    // Those who are refused in a crowd may be cut off before they have read why.
    let join = async |_| {
        let (mut socket, _) = connect_async(server.socket_url()).await.ok()?;
        let hello = Upstream::Hello(Hello { version: VERSION, ..Hello::default() });
        socket.send(hello.encode().into()).await.ok()?;
        while !socket.next().await?.ok()?.is_binary() {}
        Some(socket)
    };
    let clients = within("each to be answered", join_all((0..400).map(join))).await;
    assert_eq!(clients.iter().flatten().count(), allowed);
    assert_close(
        Socket::open(&server).await.wait_for_close().await,
        Close::BUSY,
        "file descriptor",
    );

    let _mute = join_all((0..40).map(|_| TcpStream::connect(&server.address))).await;
    assert_eq!(http::get(&server.address, "/readyz").status, 200);
    assert!(server.refusals("busy") > 0.0);
    site.run("snapshot save world.snap").succeeds();
    assert_eq!(server.process.log().matches("`ulimit -n`").count(), 1);
}
