//! The client on real loopback sockets, against the scripted server.

#[allow(dead_code, reason = "the simulated tests use the rest")]
#[path = "session/server.rs"]
mod server;

use std::time::Duration;

use futures_util::{SinkExt, StreamExt};
use tokio::net::{TcpListener, TcpStream};
use tokio_tungstenite::WebSocketStream;
use tokio_tungstenite::tungstenite::Message;
use tokio_tungstenite::tungstenite::protocol::CloseFrame;
use zonecast_client::{Client, Close, Error, Options, Status};
use zonecast_protocol::downstream::Reliable;
use zonecast_protocol::upstream::Upstream;
use zonecast_protocol::{Raw, Tick};

use crate::server::{Server, TestCommand};

type Socket = WebSocketStream<TcpStream>;

async fn listen() -> (TcpListener, String) {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("ws://{}/ws", listener.local_addr().unwrap());
    (listener, url)
}

async fn accept(listener: &TcpListener) -> Socket {
    tokio_tungstenite::accept_async(listener.accept().await.unwrap().0).await.unwrap()
}

/// Answers each message and follows it with a frame, until a command comes or the client leaves.
async fn serve(socket: &mut Socket, server: &mut Server) {
    while let Some(Ok(Message::Binary(bytes))) = socket.next().await {
        let answer = server.receive(&bytes, server.tick.into());
        if let Some(Upstream::Command { .. }) = server.received.last() {
            return;
        }
        for message in answer.into_iter().chain(server.step()) {
            socket.send(Message::binary(message)).await.unwrap();
        }
    }
}

#[tokio::test]
async fn a_url_that_can_never_work_fails_at_once_and_says_why() {
    let cases = [
        ("http://127.0.0.1:77777/", "port"),
        ("127.0.0.1:7777", "ws://"),
        ("ws://127.0.0.1:77777/ws", "port"),
        ("not a url", "invalid"),
    ];
    for (url, hint) in cases {
        let error = Client::connect(url, Options::default()).await.unwrap_err();
        assert!(matches!(&error, Error::Url(text) if text.contains(hint)), "{url}: {error}");
    }
}

#[tokio::test]
async fn a_refused_login_gives_its_code_and_reason() {
    let (listener, url) = listen().await;
    let refuse = async {
        let mut socket = accept(&listener).await;
        socket.next().await;
        let frame = CloseFrame { code: Close::UNKNOWN_TOKEN.into(), reason: "who?".into() };
        socket.close(Some(frame)).await.unwrap();
    };
    let (outcome, ()) = tokio::join!(Client::connect(url, Options::token("stale")), refuse);
    let error = outcome.unwrap_err();
    assert_eq!((error.code(), error.reason()), (Some(Close::UNKNOWN_TOKEN), Some("who?")));
}

#[tokio::test]
async fn a_request_survives_a_lost_connection() {
    let (listener, url) = listen().await;
    let client = tokio::spawn(async move {
        let mut client = Client::connect(url, Options::guest("Ada")).await.unwrap();
        let value = client.request(&TestCommand::Hush).await.unwrap();
        client.close().await;
        assert_eq!(client.pump(Duration::ZERO).await.unwrap_err().code(), Some(1000));
        (value.decode::<u32>().unwrap(), client.stats().welcomes)
    });
    let mut server = Server::new(Tick(100));
    drop(listener.accept().await);
    serve(&mut accept(&listener).await, &mut server).await;
    let mut socket = accept(&listener).await;
    serve(&mut socket, &mut server).await;
    server.send_reliable(Reliable::Reply { seq: 1, verdict: Ok(Raw::of(&42)) });
    socket.send(Message::binary(server.step().unwrap())).await.unwrap();
    while let Some(Ok(_)) = socket.next().await {}
    drop(socket);
    assert_eq!(client.await.unwrap(), (42, 2));
}

#[tokio::test]
async fn a_silent_server_is_left_after_ten_seconds_and_short_pumps_bring_the_client_back() {
    let (listener, url) = listen().await;
    let (mut server, connect) = (Server::new(Tick(100)), Client::connect(url, Options::default()));
    let mut sockets = Vec::new();
    let mut serve_next = async || {
        sockets.push(accept(&listener).await);
        serve(sockets.last_mut().unwrap(), &mut server).await;
    };
    let mut client = tokio::select! {
        client = connect => client.unwrap(),
        () = serve_next() => panic!("the client left"),
    };

    tokio::time::pause();
    client.pump(Duration::from_secs(9)).await.unwrap();
    assert_eq!(client.status(), Status::Playing);
    client.until(|session| session.status() == Status::Reconnecting).await.unwrap();
    tokio::time::resume();

    let pump = async {
        while client.status() != Status::Playing {
            client.pump(Duration::ZERO).await.unwrap();
        }
    };
    tokio::select! {
        () = pump => {}
        () = serve_next() => panic!("the client left"),
    }
    assert_eq!(client.stats().welcomes, 2);
}
