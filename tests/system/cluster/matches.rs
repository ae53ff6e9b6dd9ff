//! Matches on a cluster of real processes. Each player fights the demo's encounter, which sensible play always
//! wins. `MATCHES=200` sets how many run at once.

use std::time::{Duration, Instant};

use futures_util::future::join_all;
use serde::Deserialize;
use tokio::runtime::Builder;
use zonecast::client::{Reason, TurnEvent, TurnMatch};

use crate::harness::trading::setting;
use crate::harness::{Cluster, Command, Database, Player, Signal, WHOLE_MACHINE, eventually};

const FLAGS: &str = "--map blank:144 --set world.zone_size_m=48";
const PRIZE: u32 = 12;
/// How long a player takes over each turn. A match then outlasts the second after which a drained world gives its
/// leases away.
const THINKING: Duration = Duration::from_millis(400);

#[derive(Deserialize)]
struct View {
    hero: u32,
    mana: u32,
    potions: u32,
    intent: String,
}

fn sensible_choice(view: View) -> &'static str {
    match view {
        View { intent, .. } if intent == "crush" => "guard",
        View { mana: 3.., .. } => "blast",
        View { hero: ..=12, potions: 1.., .. } => "mend",
        _ => "strike",
    }
}

/// Plays one match to its prize. It makes no choice while `is_held`.
async fn win_a_match(player: &mut Player, is_held: impl Fn() -> bool) {
    let last = player.room().and_then(|room| room.id().map(String::from));
    player.reply_to(&Command::Encounter { auto: false }).await.unwrap();
    player
        .wait_for("a room", |it| {
            it.room().is_some_and(|it| it.is_open() && it.id() != last.as_deref())
        })
        .await;
    let (mut fight, mut choice) = (TurnMatch::join(player).unwrap(), None);
    let mut heard_at = Instant::now();
    let ending = loop {
        match fight.poll(player) {
            Some(TurnEvent::End(ending)) => break ending,
            Some(TurnEvent::Turn { view, .. }) => {
                (choice, heard_at) =
                    (Some(sensible_choice(view.decode().unwrap())), Instant::now());
            }
            Some(TurnEvent::Log { .. }) => fight.played(player),
            Some(TurnEvent::Refused(reason)) => panic!("a choice was refused: {reason}"),
            Some(_) => {}
            None => {
                assert!(heard_at.elapsed() < Duration::from_secs(60), "a match has stalled");
                if let Some(choice) =
                    choice.take_if(|_| heard_at.elapsed() > THINKING && !is_held())
                {
                    fight.choose(player, &choice).unwrap();
                }
                player.pump(Duration::from_millis(50)).await.unwrap();
            }
        }
    };
    let prize = ending.result.map(|result| result.decode::<u32>().unwrap());
    assert_eq!((ending.reason, prize), (Reason::Finished, Some(PRIZE)));
}

/// Has `count` players play until `event` is over: one match after another, or with `holds`, one that waits for
/// that. Asserts that each was paid once for each match, and returns how many matches there were.
fn play_during(
    cluster: &mut Cluster,
    count: usize,
    holds: bool,
    event: impl FnOnce(&mut Cluster) + Send,
) -> u32 {
    let runtime = Builder::new_current_thread().enable_all().build().unwrap();
    let log_in = async |index: usize| {
        Player::log_in(&cluster.gateways[index % 2].0, Default::default()).await.unwrap()
    };
    let mut players = runtime.block_on(join_all((0..count).map(log_in)));
    let purses: Vec<_> = players.iter().map(|player| (player.id(), player.gold())).collect();
    let wins = std::thread::scope(|scope| {
        let event = scope.spawn(|| event(cluster));
        let play = async |player: &mut Player| {
            let (purse, mut wins) = (player.gold(), 0);
            while wins == 0 || !event.is_finished() {
                win_a_match(player, || holds && !event.is_finished()).await;
                wins += 1;
            }
            player.wait_for_gold(purse + wins * PRIZE).await;
            wins
        };
        runtime.block_on(join_all(players.iter_mut().map(play)))
    });
    let saved = cluster.export();
    for ((id, purse), wins) in purses.into_iter().zip(&wins) {
        let character = saved.iter().find(|it| it["id"] == id.0).unwrap();
        assert_eq!(character["state"]["gold"], purse + wins * PRIZE);
    }
    wins.iter().sum()
}

fn running_matches(cluster: &mut Cluster) -> Vec<usize> {
    cluster.worlds.iter_mut().map(|world| world.server.metric("rooms") as usize).collect()
}

#[test]
fn the_busiest_of_four_worlds_runs_at_most_one_and_a_half_times_its_share_of_the_matches() {
    let _alone = WHOLE_MACHINE.blocking_lock();
    let (database, matches) = (Database::start(), setting("MATCHES", 24) as usize);
    let mut cluster = Cluster::start(&[&database], [4, 2], FLAGS);
    play_during(&mut cluster, matches, true, |cluster| {
        let counts = eventually("every match to be running", || {
            Some(running_matches(cluster)).filter(|it| it.iter().sum::<usize>() == matches)
        });
        let ratio = *counts.iter().max().unwrap() as f64 * 4.0 / matches as f64;
        println!("matches on each world: {counts:?}; the busiest has {ratio:.2} times the mean");
        assert!(ratio <= 1.5);
    });
}

#[test]
fn every_match_ends_with_its_result_and_pays_once_through_a_rolling_restart_of_every_process() {
    let _alone = WHOLE_MACHINE.blocking_lock();
    let (database, players) = (Database::start(), setting("MATCHES", 12) as usize);
    let worlds = setting("WORLDS", 2) as usize;
    let mut cluster = Cluster::start(&[&database], [worlds, 2], FLAGS);
    let matches = play_during(&mut cluster, players, false, |cluster| {
        for index in 0..worlds {
            let counts = eventually("matches on the world that is to be drained", || {
                let is_busy =
                    |it: &Vec<usize>| it[index] > 0 && it.iter().sum::<usize>() > players / 2;
                Some(running_matches(cluster)).filter(is_busy)
            });
            let started = Instant::now();
            cluster.worlds[index].server.process.stop(Signal::Terminate);
            println!(
                "world {index} drained in {:.1?}, with matches at {counts:?}",
                started.elapsed()
            );
            cluster.revive(index);
            cluster.settle();
        }
        for index in 0..2 {
            cluster.gateways[index].0.process.stop(Signal::Terminate);
            cluster.gateways[index].0 = cluster.gateway(&cluster.gateways[index].1);
        }
    });
    println!("{matches} matches, {players} at a time, each ended with its result and paid once");
}
