//! Honest players keep playing while others misbehave. It takes two minutes, so it is run by hand:
//!
//!     cargo test --release --test system abuse -- --ignored --show-output

use std::cell::Cell;
use std::iter::repeat_n;
use std::time::{Duration, Instant};

use futures_util::future::join_all;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::time::sleep;
use tokio_tungstenite::tungstenite::Message;
use zonecast::client::Close;
use zonecast_protocol::pack;

use crate::harness::{ADMIN_TOKEN, Server, Site, Socket, WHOLE_MACHINE, eventually, within};

const HONEST: u32 = 500;
const SPAN: Duration = Duration::from_secs(100);
/// How many are at each offence at once. Each starts again when it has been sent away.
const EACH: u64 = 20;

#[derive(Clone, Copy, Debug)]
enum Offence {
    Flood,
    Oversized,
    Nested,
    Random,
    Stall,
    Mute,
    Deaf,
}

async fn commit(offence: Offence, server: &Server, token: &str, random: &mut zonecast::Random) {
    if let Offence::Stall = offence {
        let mut stream = TcpStream::connect(&server.address).await.unwrap();
        stream.write_all(b"GET /ws HTTP/1.1\r\nUpgr").await.unwrap();
        _ = within("it to be dropped", stream.read_to_end(&mut Vec::new())).await;
        return;
    }
    let mut socket = match offence {
        Offence::Mute => Socket::open(server).await,
        _ => Socket::log_in(server, Some(token)).await.0,
    };
    let noise: Vec<_> = (0..200).map(|_| random.range(0..=255) as u8).collect();
    let (message, count, code): (Vec<u8>, _, _) = match offence {
        Offence::Flood => (pack::encode(&("send", 0, "fire", (), ())), 2_000, Close::FLOOD),
        Offence::Oversized => (vec![0; 1 << 20], 1, Close::TOO_LARGE),
        Offence::Nested => (repeat_n(0x91, 16_000).chain([0]).collect(), 1, Close::MALFORMED),
        Offence::Random => (noise, 1, Close::MALFORMED),
        _ => (Vec::new(), 0, Close::SILENT),
    };
    socket.send_all(vec![Message::from(message); count]).await;
    if let Offence::Deaf = offence {
        // Its pongs stop with its reading. The reason waits for it for only a moment afterwards.
        sleep(Duration::from_secs(32)).await;
        return assert_eq!(socket.buffered_close_code().await, Some(code));
    }
    assert_eq!(socket.wait_for_close().await.code, code, "{offence:?}");
    sleep(Duration::from_millis(500)).await;
}

#[tokio::test]
#[ignore = "it takes two minutes"]
async fn honest_players_are_not_disturbed_by_those_who_misbehave() {
    use Offence::*;
    let _alone = WHOLE_MACHINE.lock().await;
    let site = Site::new();
    let mut server = site.serve(&format!("--map blank:260 --set admin.token={ADMIN_TOKEN}"));
    let (url, seconds) = (server.socket_url(), SPAN.as_secs() + 40);
    let bots = site.run(&format!("bots --url {url} --count {HONEST} --seconds {seconds} --json"));
    eventually("the bots", || (server.metric("players") == f64::from(HONEST)).then_some(()));

    let (ticks, began) = (server.metric("tick_seconds_count"), Instant::now());
    let offences =
        [Flood, Oversized, Nested, Random, Stall, Mute, Deaf].map(|it| (it, Cell::new(0)));
    let offend = async |((offence, count), seed): (&(Offence, Cell<u32>), u64)| {
        let token = Socket::log_in(&server, None).await.1.token.unwrap();
        let mut random = zonecast::Random::new(&[seed]);
        while began.elapsed() < SPAN {
            commit(*offence, &server, &token, &mut random).await;
            count.set(count.get() + 1);
        }
    };
    let offenders = offences.iter().flat_map(|it| (0..EACH).map(move |seed| (it, seed)));
    let watch = async {
        while began.elapsed() < SPAN {
            sleep(SPAN / 10).await;
            println!("{:.0?}: {:?} KiB", began.elapsed(), server.process.memory_kib());
        }
    };
    tokio::join!(join_all(offenders.map(offend)), watch);
    let rate = (server.metric("tick_seconds_count") - ticks) / began.elapsed().as_secs_f64();
    println!("{rate:.2} ticks a second during {offences:?}");

    let report = bots.succeeds().json();
    println!("{report}");
    assert_eq!(report["restarts"], 0);
}
