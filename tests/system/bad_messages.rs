//! A bad message is answered with its cause, costs only its sender, and loses nothing.

use std::iter::repeat_n;

use serde_json::json;
use tokio_tungstenite::tungstenite::Message;
use zonecast::client::{Close, Error};
use zonecast_protocol::downstream::Downstream;
use zonecast_protocol::pack;
use zonecast_protocol::upstream::MAX_MESSAGE_BYTES;

use crate::harness::{Player, Server, Signal, Site, Socket, assert_names};

/// A server on which Ada plays honestly, and Mal has given her 30 gold.
struct Fixture {
    ada: Player,
    mal: Player,
    server: Server,
    site: Site,
}

fn packed(value: serde_json::Value) -> Message {
    pack::encode(&value).into()
}

async fn assert_closed(mut socket: Socket, code: u16, cause: &str) {
    let close = socket.wait_for_close().await;
    assert_eq!(close.code, code, "{close}");
    assert_names(&close.reason, &[cause]);
}

impl Fixture {
    async fn start() -> Fixture {
        let site = Site::new();
        let server = site.serve("--map blank:20");
        let (ada, mut mal) =
            tokio::join!(Player::guest(&server, "Ada"), Player::guest(&server, "Mal"));
        mal.give(ada.id(), 30).await;
        Fixture { ada, mal, server, site }
    }

    async fn refuses_first(&self, message: Message, code: u16, cause: &str) {
        let mut socket = Socket::open(&self.server).await;
        socket.send(message).await;
        assert_closed(socket, code, cause).await;
    }

    async fn refuses_from_mal(&self, messages: Vec<Message>, code: u16, cause: &str) {
        let (mut socket, _) = Socket::log_in(&self.server, self.mal.token()).await;
        socket.send_all(messages).await;
        assert_closed(socket, code, cause).await;
    }

    /// Checks it both from a stranger and from a player.
    async fn refuses(&self, message: Message, code: u16, cause: &str) {
        self.refuses_first(message.clone(), code, cause).await;
        self.refuses_from_mal(vec![message], code, cause).await;
    }

    async fn assert_unharmed(mut self) {
        let mut mal = self.mal.again(&self.server).await;
        assert_eq!(mal.gold(), 70);
        assert_eq!(self.ada.give(mal.id(), 5).await, 125);
        mal.wait_for_gold(75).await;
        assert!(!self.ada.has_reconnected());

        self.server.process.stop(Signal::Terminate);
        assert!(!self.server.process.log().contains("panicked"));
        let saved = self.site.saved_characters("data", "world.snap");
        let gold: Vec<_> = saved.values().map(|character| &character["state"]["gold"]).collect();
        assert_eq!(gold, [125, 75]);
    }
}

#[tokio::test]
async fn a_malformed_message_costs_only_its_sender() {
    let fixture = Fixture::start().await;
    for (message, cause) in [
        (vec![].into(), "ends in the middle"),
        (vec![0xdd, 0xff, 0xff, 0xff, 0xff].into(), "ends in the middle"),
        (vec![0xc1].into(), "0xc1"),
        (pack::encode(&("ping", f64::NAN)).into(), "not finite"),
        (packed(json!({ "ping": 1 })), "array"),
        (packed(json!(["teleport", 1, 2])), "teleport"),
        (packed(json!(["input", 1, "soon", 0, 0, 0, false])), "tick"),
    ] {
        fixture.refuses(message, Close::MALFORMED, cause).await;
    }
    fixture.refuses_first(packed(json!(["ping", 1])), Close::MALFORMED, "hello").await;
    fixture.assert_unharmed().await;
}

#[tokio::test]
async fn a_text_message_costs_only_its_sender() {
    let fixture = Fixture::start().await;
    fixture.refuses(Message::text(r#"["ping", 1]"#), Close::MALFORMED, "not text").await;
    fixture.assert_unharmed().await;
}

#[tokio::test]
async fn an_oversized_message_costs_only_its_sender() {
    let fixture = Fixture::start().await;
    for size in [MAX_MESSAGE_BYTES + 1, 1 << 20] {
        fixture.refuses(vec![0; size].into(), Close::TOO_LARGE, "16384 bytes").await;
    }
    fixture.assert_unharmed().await;
}

#[tokio::test]
async fn a_deeply_nested_message_costs_only_its_sender() {
    let fixture = Fixture::start().await;
    let arrays_in_arrays: Vec<u8> = repeat_n(0x91, MAX_MESSAGE_BYTES - 1).chain([0]).collect();
    fixture.refuses(arrays_in_arrays.into(), Close::MALFORMED, "nested more than 16").await;
    fixture.assert_unharmed().await;
}

#[tokio::test]
async fn a_wrong_version_is_told_both_versions() {
    let fixture = Fixture::start().await;
    let hello = packed(json!(["hello", { "version": 99 }]));
    fixture.refuses_first(hello, Close::VERSION, "protocol 1, not 99").await;
    fixture.assert_unharmed().await;
}

#[tokio::test]
async fn a_bad_name_is_told_the_rule_and_makes_no_character() {
    let fixture = Fixture::start().await;
    for name in ["", "  ", &"a".repeat(25), "two\nlines", "\u{1b}[2J"] {
        let hello = packed(json!(["hello", { "version": 1, "name": name }]));
        fixture.refuses_first(hello, Close::BAD_NAME, "1 to 24 characters").await;
    }
    fixture.assert_unharmed().await;
}

#[tokio::test]
async fn a_flood_costs_only_its_sender() {
    let fixture = Fixture::start().await;
    let input = |seq| packed(json!(["input", seq, 0, 0, 0, 0, false]));
    let inputs = (1..=3_000).map(input).collect();
    let pings = vec![packed(json!(["ping", 1])); 3_000];
    for flood in [inputs, pings] {
        fixture.refuses_from_mal(flood, Close::FLOOD, "100 messages a second").await;
    }
    fixture.assert_unharmed().await;
}

#[tokio::test]
async fn a_burst_within_the_limit_keeps_the_connection() {
    let site = Site::new();
    let server = site.serve("--map blank:20");
    let (mut socket, _) = Socket::log_in(&server, None).await;
    let inputs = (1..=990).map(|seq| json!(["input", seq, 0, 0, 0, 0, false]));
    socket.send_all(inputs.chain([json!(["ping", 7])]).map(packed)).await;
    socket.wait_for("the pong", |it| matches!(it, Downstream::Pong(7, _)).then_some(())).await;
}

#[tokio::test]
async fn a_bad_command_is_refused_with_its_cause_and_the_connection_kept() {
    let mut fixture = Fixture::start().await;
    let ada = fixture.ada.id();
    for (command, cause) in [
        (json!({ "dance": { "with": ada } }), "dance"),
        (json!({ "give": { "to": ada } }), "gold"),
        (json!({ "give": { "to": ada, "gold": -5 } }), "-5"),
        (json!({ "give": { "to": ada, "gold": "all" } }), "give.gold: invalid type"),
        (json!({ "give": { "to": ada, "gold": 71 } }), "that much gold"),
    ] {
        let called = fixture.mal.reply_to(&command).await;
        let ticket = fixture.mal.ask(&command);
        for outcome in [called, fixture.mal.reply(ticket).await] {
            let Err(Error::Refused(reason)) = outcome else { panic!("{command}: {outcome:?}") };
            assert_names(&reason, &[cause]);
        }
    }
    assert!(!fixture.mal.has_reconnected());
    fixture.assert_unharmed().await;
}
