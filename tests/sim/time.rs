//! Clocks agree, never go back, and survive pauses, stalls and large numbers.

use zonecast::client::Status;
use zonecast::{EntityId, IVec2, Tick};
use zonecast_protocol::Moment;
use zonecast_protocol::saved::Meta;

use crate::budget::crowd;
use crate::game::Act;
use crate::harness::{Disk, Network, Setup, Sim, Who, at, ms, seconds};

/// How far a client's clock is from the world's, in milliseconds, in a world that has not slipped.
fn clock_error(sim: &Sim, who: Who) -> f64 {
    sim[who].world_time().0 as f64 * 50.0 / Moment::PER_TICK as f64 - sim.now.as_secs_f64() * 1000.0
}

#[test]
fn clocks_agree_within_10_ms_on_a_jittery_link_and_never_go_back() {
    for seed in 0..10 {
        let mut sim = Sim::new(Setup {
            seed,
            link: Network { round_trip: ms(0), jitter: ms(2) },
            ..Setup::lagging(150, 30)
        });
        let ada = sim.join(at(30, 30));
        let mut last = [Moment(0); 3];
        sim.watch(seconds(30), |sim| {
            let times = [sim[ada].world_time(), sim[ada].view_time(), sim[ada].own_time()];
            assert!(times.iter().zip(&last).all(|(now, last)| now >= last));
            assert!(clock_error(sim, ada).abs() <= 10.0, "{} ms out", clock_error(sim, ada));
            last = times;
        });
    }
}

#[test]
fn a_paused_world_does_not_race_to_catch_up_and_its_timers_wait() {
    let mut sim = Sim::new(Setup::lagging(60, 0));
    let ada = sim.join(at(30, 30));
    sim.order(ada, Act::Gain(1).after(3000));
    let ticks = sim.truth.ticks_run;
    sim.pause_world(seconds(10));
    sim.run(seconds(11));
    assert!((20..=22).contains(&(sim.truth.ticks_run - ticks)));
    assert_eq!(
        (sim[ada].status(), sim.players[ada.0].connections, sim.gold(ada)),
        (Status::Playing, 1, 100)
    );
    assert!(sim[ada].world_time().floor().0.abs_diff(sim.truth.tick.0) <= 1);

    sim.run(seconds(3));
    assert_eq!(sim.gold(ada), 101);
}

#[test]
fn a_short_hiccup_is_caught_up_without_disturbing_anyone() {
    let mut sim = Sim::new(Setup::default());
    let ada = sim.join(at(30, 30));
    sim.pause_world(ms(200));
    sim.run(seconds(1));
    assert!(clock_error(&sim, ada).abs() <= 10.0);
    assert_eq!(
        (sim.truth.ticks_run, sim[ada].stats().welcomes),
        (sim.now.as_millis() as u64 / 50, 1)
    );
}

#[test]
fn a_client_is_current_within_a_second_of_an_eight_second_stall() {
    let (mut sim, ada) = crowd(50, 60, Setup::lagging(40, 10));
    sim[ada].steer(IVec2::new(100, 0));
    let end = sim.now + seconds(8);
    (sim.players[ada.0].up.stalled_until, sim.players[ada.0].down.stalled_until) = (end, end);
    sim.run(seconds(9));

    assert!(sim.truth.tick.since(sim[ada].view_time().floor()) <= 4);
    assert!(clock_error(&sim, ada).abs() <= 10.0);
    assert!(sim.shown(ada).len() >= 50);
    assert!(
        sim.shown(ada).into_iter().all(|id| sim.error(ada, id).is_none_or(|error| error < 500))
    );
}

fn world_at(tick: u64) -> Setup {
    let meta = Meta { epoch: 1, tick: Tick(tick), id_limit: tick, ..Meta::new("test", 1, 0) };
    Setup {
        disk: Disk(zonecast_persistence::Image { meta: Some(meta), ..Default::default() }),
        ..Setup::lagging(100, 0)
    }
}

#[test]
fn play_goes_on_across_every_power_of_two_in_ticks_and_ids() {
    for power in [15, 16, 31, 32, 40] {
        let mut sim = Sim::new(world_at((1 << power) - 60));
        let ada = sim.join(at(30, 30));
        let target = sim.spawn(ada, at(45, 20), Act::Walk(IVec2::Y));
        sim.run(ms(400));
        let corrections = sim[ada].stats().corrections;
        assert!(sim.truth.tick.0 < 1 << power);
        for round in 0..12 {
            sim[ada].steer(IVec2::new(0, if round % 2 == 0 { 1000 } else { -1000 }));
            let aim = sim.drawn(ada, target).unwrap();
            assert_eq!(sim.ask::<Option<EntityId>>(ada, Act::Ray(aim)), Some(target), "2^{power}");
            assert!(sim.error(ada, target).unwrap() < 20);
        }
        assert!(sim.truth.tick.0 > 1 << power);
        assert_eq!(sim[ada].stats().corrections, corrections);
    }
}

#[test]
fn an_entity_idle_for_70_000_ticks_moves_and_is_hit() {
    let mut sim = Sim::new(world_at((1 << 16) - 100));
    let ada = sim.join(at(30, 30));
    let target = sim.spawn(ada, at(45, 30), Act::Walk(IVec2::Y).after(70_000 * 50));
    sim.run(ms(70_020 * 50));
    let aim = sim.drawn(ada, target).unwrap();
    assert!(aim.y > 32_000 && sim.error(ada, target).unwrap() < 20);
    assert_eq!(sim.ask::<Option<EntityId>>(ada, Act::Ray(aim)), Some(target));
}
