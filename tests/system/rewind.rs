//! Lag compensation over a slow network, with real clocks and sockets.

use std::time::Duration;

use zonecast::{EntityId, IVec2};

use crate::harness::{Command, Player, Site, WHOLE_MACHINE, within};

/// One more would kill the target.
const SHOTS: usize = 9;
/// How many shots may go the other way because the machine stalled.
const HICCUPS: usize = 2;
const STAND: IVec2 = IVec2::new(8_000, 3_000);
/// The target paces along this y, across the line of fire.
const LANE: i32 = 11_000;
const TURNS_AT: (i32, i32) = (1_500, 14_500);
/// It is shot at only this near the middle. A target that had turned might be back where it was drawn.
const FIELD_OF_FIRE: i32 = 3_000;

async fn pace(target: &mut Player) -> ! {
    loop {
        target.steer(IVec2::new(1000, 0));
        target
            .wait_for("a turn", |it| it.me().is_some_and(|me| me.position().x > TURNS_AT.1))
            .await;
        target.steer(IVec2::new(-1000, 0));
        target
            .wait_for("a turn", |it| it.me().is_some_and(|me| me.position().x < TURNS_AT.0))
            .await;
    }
}

/// Fires at the middle of the target as drawn, and counts the hits.
async fn shoot(shooter: &mut Player, target: EntityId) -> usize {
    let (mut shots, mut hits) = (0, 0);
    while shots < SHOTS {
        // After the machine has stalled, a client buffers for longer than any server rewinds.
        shooter.wait_for("a steady link", |it| it.stats().jitter < Duration::from_millis(60)).await;
        shooter
            .wait_to_see(target, |it| {
                it.velocity().x.abs() >= 200 && (it.position().x - STAND.x).abs() < FIELD_OF_FIRE
            })
            .await;
        let at = shooter.entity(target).unwrap().position().truncate();
        let ticket = shooter.ask(&Command::Fire { at });
        // A shot that came too soon after the last was not fired.
        if let Ok(verdict) = shooter.reply(ticket).await {
            shots += 1;
            hits += usize::from(verdict.decode::<Option<EntityId>>().unwrap() == Some(target));
        }
    }
    hits
}

async fn hits_over_150_ms(flags: &str) -> usize {
    let site = Site::new();
    let server = site.serve(&format!("--map blank:16 {flags}"));
    let slow_path = site.netem(&server, "--rtt-ms 150");
    let (mut shooter, mut target) =
        tokio::join!(Player::guest(&slow_path, "Ada"), Player::guest(&server, "Bo"));
    tokio::join!(shooter.walk_to(STAND), target.walk_to(IVec2::new(target.position().x, LANE)));

    let id = target.id();
    let hits = tokio::select! {
        hits = within("the last shot", shoot(&mut shooter, id)) => hits,
        never = pace(&mut target) => never,
    };
    let round_trip = shooter.stats().rtt;
    assert!(round_trip >= Duration::from_millis(150), "the round trip was {round_trip:?}");
    println!("{hits} of {SHOTS} hit, with a round trip of {round_trip:.0?} and flags {flags:?}");
    hits
}

#[tokio::test]
async fn a_shot_at_a_moving_target_over_150_ms_hits_with_rewinding_and_misses_without() {
    let _turn = WHOLE_MACHINE.lock().await;
    let (with, without) =
        tokio::join!(hits_over_150_ms(""), hits_over_150_ms("--set rewind.max_ms=0"));
    assert!(with >= SHOTS - HICCUPS, "{with} of {SHOTS} hit with rewinding");
    assert!(without <= HICCUPS, "{without} of {SHOTS} hit without rewinding");
}

#[test]
fn duelling_bots_report_how_their_shots_were_judged() {
    let site = Site::new();
    let server = site.serve("--map blank:40");
    let url = server.socket_url();
    let report = site
        .run(&format!("bots --url {url} --scenario duel --count 20 --seconds 5 --json"))
        .succeeds()
        .json();
    for total in ["shots", "near_misses"] {
        assert!(report[total].as_u64() > Some(0), "{report}");
    }
    let [agreement, false_hits] =
        ["hit_agreement", "false_hits"].map(|it| report[it].as_f64().unwrap());
    assert!(agreement > false_hits, "{report}");
}
