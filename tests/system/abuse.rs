//! Honest players keep playing while other clients abuse the server in every way at once. For a load test:
//!
//!     BOTS=500 ABUSERS=20 ROUNDS=8 cargo test --release --test system abuse -- --show-output

use std::cell::Cell;
use std::iter::repeat_n;
use std::time::{Duration, Instant};

use futures_util::future::join_all;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::time::sleep;
use tokio_tungstenite::tungstenite::Message;
use zonecast::client::Close;
use zonecast::{EntityId, Random};
use zonecast_protocol::pack;

use crate::harness::trading::setting;
use crate::harness::{ADMIN_TOKEN, Player, Server, Site, Socket, eventually, http, within};

#[derive(Clone, Copy, Debug)]
enum Abuse {
    Flood,
    Oversized,
    Nested,
    RandomBytes,
    UnfinishedRequest,
    NoHello,
    NoReading,
}

struct Target<'a> {
    server: &'a Server,
    admin: String,
}

impl Target<'_> {
    /// Does it once, and waits until the server has ended the connection for the right reason.
    async fn abuse(&self, abuse: Abuse, random: &mut Random) {
        let (message, count, code): (Vec<u8>, _, _) = match abuse {
            Abuse::Flood => (pack::encode(&("send", 0, "fire", (), ())), 2_000, Close::FLOOD),
            Abuse::Oversized => (vec![0; 1 << 20], 1, Close::TOO_LARGE),
            Abuse::Nested => (repeat_n(0x91, 16_000).chain([0]).collect(), 1, Close::MALFORMED),
            Abuse::RandomBytes => {
                ((0..200).map(|_| random.next_u32() as u8).collect(), 1, Close::MALFORMED)
            }
            Abuse::UnfinishedRequest => {
                let mut stream = TcpStream::connect(&self.server.address).await.unwrap();
                stream.write_all(b"GET /ws HTTP/1.1\r\nUpgr").await.unwrap();
                // A reset is as good as a close.
                _ = within("it to be dropped", stream.read_to_end(&mut Vec::new())).await;
                return;
            }
            Abuse::NoHello => {
                let close = Socket::open(self.server).await.wait_for_close().await;
                return assert_eq!(close.code, Close::SILENT);
            }
            Abuse::NoReading => {
                // It answers no ping either, so the server gives up on it after 30 seconds.
                let (socket, welcome) = Socket::log_in(self.server, None).await;
                self.wait_until_offline(welcome.id).await;
                return assert_eq!(socket.buffered_close_code().await, Some(Close::SILENT));
            }
        };
        let (mut socket, _) = Socket::log_in(self.server, None).await;
        socket.send_all(vec![Message::from(message); count]).await;
        assert_eq!(socket.wait_for_close().await.code, code, "{abuse:?}");
    }

    async fn wait_until_offline(&self, id: EntityId) {
        let is_live = || {
            let answer =
                http::request(&self.admin, &format!("GET /entities/{id}"), Some(ADMIN_TOKEN), "");
            answer.body.parse::<serde_json::Value>().unwrap()["live"].as_bool().unwrap()
        };
        within("a client that does not read to be dropped", async {
            while is_live() {
                sleep(Duration::from_millis(500)).await;
            }
        })
        .await;
    }
}

#[tokio::test]
async fn honest_players_are_not_disturbed_by_those_who_misbehave() {
    use Abuse::*;
    // `ABUSERS` clients are at each kind of abuse, and each starts again when it has been closed.
    let (bot_count, abusers, rounds) =
        (setting("BOTS", 0), setting("ABUSERS", 2), setting("ROUNDS", 2));
    let site = Site::new();
    let mut server = site
        .serve(&format!("--map blank:260 --set admin.token={ADMIN_TOKEN} --set world.linger_ms=0"));
    let url = server.socket_url();
    let bots = (bot_count > 0).then(|| {
        let mut bots =
            site.run(&format!("bots --url {url} --count {bot_count} --seconds 3600 --json"));
        bots.wait_for("all bots have logged in");
        bots
    });
    let (mut ada, mut bo) =
        tokio::join!(Player::guest(&server, "Ada"), Player::guest(&server, "Bo"));
    let (ada_id, bo_id) = (ada.id(), bo.id());

    let (ticks, began, is_over) =
        (server.metric("tick_seconds_count"), Instant::now(), Cell::new(false));
    let target = Target { admin: server.admin(), server: &server };
    let misbehave = async |(abuse, seed): (Abuse, u64)| {
        let mut random = Random::new(&[seed]);
        let rounds = if let NoReading = abuse { rounds.div_ceil(3) } else { rounds };
        for _ in 0..rounds {
            target.abuse(abuse, &mut random).await;
        }
    };
    let abuse = async {
        let kinds = [Flood, Oversized, Nested, RandomBytes, UnfinishedRequest, NoHello, NoReading];
        let everyone = kinds.into_iter().flat_map(|it| (0..abusers).map(move |seed| (it, seed)));
        join_all(everyone.map(misbehave)).await;
        is_over.set(true);
    };
    let exchange_gold = async {
        while !is_over.get() {
            tokio::join!(ada.give(bo_id, 1), bo.give(ada_id, 1));
            let pause = Duration::from_millis(250);
            tokio::try_join!(ada.pump(pause), bo.pump(pause)).unwrap();
        }
    };
    tokio::join!(abuse, exchange_gold);
    let rate = (server.metric("tick_seconds_count") - ticks) / began.elapsed().as_secs_f64();
    println!("{rate:.2} ticks a second, and {:?} KiB at the end", server.process.memory_kib());

    ada.give(bo_id, 7).await;
    tokio::join!(ada.wait_for_gold(93), bo.wait_for_gold(107));
    for player in [&mut ada, &mut bo] {
        assert_eq!((player.has_reconnected(), player.stats().welcomes), (false, 1));
    }
    for (reason, kinds) in [("flood", 1), ("too_large", 1), ("malformed", 2)] {
        let expected = (kinds * abusers * rounds) as f64;
        eventually(reason, || (server.refusals(reason) == expected).then_some(()));
    }
    assert!(!server.process.log().contains("panicked"));
    if let Some(mut bots) = bots {
        bots.signal("TERM");
        let report = bots.succeeds().json();
        println!("{report}");
        assert_eq!(report["restarts"], 0);
    }
}
