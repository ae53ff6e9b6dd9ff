//! Guests send each of the demo's commands in turn as fast as the limits allow, beside honest players.
//! It takes two minutes and a machine to itself, so it is run by hand:
//!
//!     cargo test --release --test system flood -- --ignored --show-output

use std::time::{Duration, Instant};

use futures_util::future::join_all;
use tokio::time::{MissedTickBehavior, interval, sleep};
use zonecast::{Channel, EntityId, IVec2, Random, TradeStep};
use zonecast_protocol::pack::Named;
use zonecast_protocol::upstream::{Delivery, Upstream};

use crate::harness::{ADMIN_TOKEN, Command, Goods, Item, Player, Server, Site, Socket, eventually};

const FLOODERS: u64 = 500;
const TRADERS: u64 = 20;
const SPAN: Duration = Duration::from_secs(120);
/// Three commands at this interval are 57 a second, and the limit is 60.
const PAUSE: Duration = Duration::from_micros(52_500);

/// Whom the flooders aim at.
struct Targets {
    everyone: Vec<EntityId>,
    /// The trading bots are left out, since a gift would hide their losses.
    given_to: Vec<EntityId>,
}

/// Makes a flooder's next command, given its number.
type Flood = fn(u64, &Targets, &mut Random) -> Command;

fn pick(ids: &[EntityId], random: &mut Random) -> EntityId {
    ids[random.range(0..=ids.len() as i32 - 1) as usize]
}

fn point(random: &mut Random) -> IVec2 {
    IVec2::new(random.range(0..=192_000), random.range(0..=192_000))
}

fn say(to: Channel) -> Command {
    Command::Say { to, text: "spam ".repeat(39) }
}

const FLOODS: [(&str, Flood); 23] = [
    ("trade", |number, targets, random| match number % 2 {
        0 => Command::Trade(TradeStep::Cancel),
        _ => {
            let goods = Goods { gold: 1, items: Vec::new() };
            Command::Trade(TradeStep::Offer { to: pick(&targets.everyone, random), goods })
        }
    }),
    ("give", |_, targets, random| Command::Give { to: pick(&targets.given_to, random), gold: 1 }),
    ("fire", |_, _, random| Command::Fire { at: point(random) }),
    ("bolt", |_, _, random| Command::Bolt { at: point(random) }),
    ("nova", |_, _, _| Command::Nova),
    ("use", |_, _, _| Command::Use { item: Item::Crystal }),
    ("drop", |_, _, _| Command::Drop { item: Item::Crystal }),
    ("go", |_, _, random| Command::Go { to: point(random) }),
    ("say", |number, _, _| match number % 3 {
        0 => say(Channel::World),
        1 => say(Channel::Nearby),
        _ => say(Channel::Player("Ada".into())),
    }),
    ("whisper", |_, _, _| Command::Whisper { line: format!("Ada {}", "spam ".repeat(39)) }),
    ("read", |number, _, _| Command::Read { through: number }),
    ("resume", |_, _, _| Command::Resume),
    ("join", |number, _, _| Command::Join { group: format!("g{}", number % 8) }),
    ("leave", |number, _, _| Command::Leave { group: format!("g{}", number % 8) }),
    ("party", |number, _, _| Command::Party { word: Some(format!("p{number}")) }),
    ("debug", |number, _, _| Command::Debug { on: number % 2 == 0 }),
    ("challenge", |_, targets, random| Command::Challenge { to: pick(&targets.everyone, random) }),
    ("accept", |_, targets, random| Command::Accept { from: pick(&targets.everyone, random) }),
    ("watch", |_, targets, random| Command::Watch { player: pick(&targets.everyone, random) }),
    ("encounter", |_, _, _| Command::Encounter { auto: true }),
    ("arena", |_, _, _| Command::Arena),
    ("spar", |_, _, _| Command::Spar { frames: 600, players: 2 }),
    ("trade again", |number, targets, random| FLOODS[0].1(number, targets, random)),
];

fn phase(began: Instant) -> usize {
    (began.elapsed().as_millis() * FLOODS.len() as u128 / SPAN.as_millis()) as usize
}

/// Half of them send, and half call without waiting for the replies. Returns whether it stayed in.
async fn flood(mut socket: Socket, seed: u64, targets: &Targets, began: Instant) -> bool {
    let (mut random, mut seq) = (Random::new(&[seed]), 0);
    sleep(PAUSE * seed as u32 / FLOODERS as u32).await;
    let mut pace = interval(PAUSE);
    pace.set_missed_tick_behavior(MissedTickBehavior::Burst);
    while let Some((_, make)) = FLOODS.get(phase(began)) {
        let next = |_| {
            seq += 1;
            let delivery = match seed % 2 {
                0 => Delivery::Volatile { reference: 0 },
                _ => Delivery::Durable { seq, ack: seq - 1 },
            };
            let command = Named::of(&make(seq, targets, &mut random)).unwrap();
            Upstream::Command { delivery, command, claim: None }.encode()
        };
        if !socket.send_ignoring_replies((0..3).map(next).collect()).await {
            return false;
        }
        pace.tick().await;
    }
    true
}

/// Makes one call after another, and returns the longest wait for a reply in each phase.
async fn probe(mut player: Player, began: Instant) -> [Duration; FLOODS.len()] {
    let mut longest = [Duration::ZERO; FLOODS.len()];
    while let Some(longest) = longest.get_mut(phase(began)) {
        let asked = Instant::now();
        player.reply_to(&Command::Debug { on: false }).await.unwrap();
        *longest = asked.elapsed().max(*longest);
        player.pump(Duration::from_millis(100)).await.unwrap();
    }
    longest
}

/// At the end of each phase: the ticks a second in it, and the memory and the log in KiB.
fn watch(server: &mut Server, began: Instant) -> Vec<(f64, u64, usize)> {
    let mut last = (Instant::now(), server.metric("tick_seconds_count"));
    let measure = |number| {
        let end = began + SPAN * (number + 1) / FLOODS.len() as u32;
        std::thread::sleep(end.saturating_duration_since(Instant::now()));
        let now = (Instant::now(), server.metric("tick_seconds_count"));
        let (then, ticks) = std::mem::replace(&mut last, now);
        let rate = (now.1 - ticks) / (now.0 - then).as_secs_f64();
        (rate, server.process.memory_kib().unwrap(), server.process.log().len() / 1024)
    };
    (0..FLOODS.len() as u32).map(measure).collect()
}

fn runtime() -> tokio::runtime::Runtime {
    tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap()
}

#[test]
#[ignore = "it takes two minutes"]
fn honest_players_are_not_disturbed_by_floods_within_the_limits() {
    let site = Site::new();
    let mut server = site.serve(&format!("--set admin.token={ADMIN_TOKEN}"));
    let (url, seconds) = (server.socket_url(), SPAN.as_secs() + 10);
    let bots = site.run(&format!(
        "bots --url {url} --count {TRADERS} --seconds {seconds} --scenario trade --json"
    ));
    let traders = eventually("the bots", || {
        let players = server.get("/players")["players"].as_array()?.clone();
        let ids = players.iter().map(|it| EntityId(it["id"].as_u64().unwrap()));
        Some(ids.collect::<Vec<_>>()).filter(|ids| ids.len() as u64 == TRADERS)
    });

    // Each has a thread, so that the honest player's waits are the server's and not the flooders'.
    let (flooding, honest) = (runtime(), runtime());
    let mut guests = Vec::new();
    for _ in 0..FLOODERS / 100 {
        guests.extend(
            flooding.block_on(async {
                join_all((0..100).map(|_| Socket::log_in(&server, None))).await
            }),
        );
    }
    let ada = honest.block_on(Player::guest(&server, "Ada"));
    let given_to: Vec<_> = guests.iter().map(|(_, it)| it.id).chain([ada.id()]).collect();
    let targets = Targets { everyone: [&given_to[..], &traders].concat(), given_to };

    let began = Instant::now();
    let (stayed, waits, figures) = std::thread::scope(|scope| {
        let floods =
            guests.into_iter().zip(0..).map(|((it, _), seed)| flood(it, seed, &targets, began));
        let stayed = scope.spawn(|| flooding.block_on(async { join_all(floods).await }));
        let figures = scope.spawn(|| watch(&mut server, began));
        let waits = honest.block_on(probe(ada, began));
        (stayed.join().unwrap(), waits, figures.join().unwrap())
    });

    println!("Flood        Ticks/s  Longest call  Memory MiB  Log KiB");
    for (((name, _), wait), (rate, memory, log)) in FLOODS.iter().zip(waits).zip(&figures) {
        println!("{name:12} {rate:7.1} {:10} ms {:11} {log:8}", wait.as_millis(), memory / 1024);
    }
    let rate = figures.iter().map(|it| it.0).sum::<f64>() / figures.len() as f64;
    let stayed = stayed.into_iter().filter(|&it| it).count();
    println!(
        "{rate:.2} ticks a second in all; {stayed} flooders stayed in\n{}",
        server.process.log()
    );
    // They fail if anything that they were told has been undone.
    println!("{}", bots.succeeds().json());
    assert_eq!(stayed as u64, FLOODERS);
}
