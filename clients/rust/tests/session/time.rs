//! The clock, the input lead and the interpolation delay.

use glam::IVec2;
use zonecast_protocol::downstream::Downstream;
use zonecast_protocol::motion::max_coast_ticks;
use zonecast_protocol::upstream::Upstream;
use zonecast_protocol::{Moment, Tick};

use crate::sim::{Sim, ms_between};

fn clock_error_ms(sim: &Sim) -> f64 {
    ms_between(sim.true_time(), sim.session.world_time()).abs()
}

fn lead_ms(sim: &Sim) -> f64 {
    ms_between(sim.session.world_time(), sim.session.own_time())
}

/// How far the view is behind a frame that met no jitter.
fn delay_ms(sim: &Sim) -> f64 {
    ms_between(sim.session.view_time(), sim.true_time()) - sim.rtt_ms as f64 / 2.0
}

#[test]
fn the_clock_is_within_10_ms_on_a_jittery_link() {
    for (seed, jitter_ms) in (0..20).flat_map(|seed| [(seed, 30), (seed, 40)]) {
        let mut sim = Sim::playing(seed, 150, jitter_ms);
        sim.watch(40_000, |sim| assert!(clock_error_ms(sim) <= 10.0, "seed {seed}"));
    }
}

#[test]
fn pings_come_in_a_burst_and_then_every_two_seconds() {
    let pings =
        |sim: &Sim| sim.server.received.iter().filter(|it| matches!(it, Upstream::Ping(_))).count();
    let mut sim = Sim::playing(0, 40, 0);
    assert_eq!(pings(&sim), 5);
    sim.run(20_000);
    assert_eq!(pings(&sim), 15);
}

#[test]
fn lead_and_delay_cover_the_link_and_stay_within_their_bounds() {
    for (seed, (rtt_ms, jitter_ms)) in (0..).zip([(0, 0), (100, 20), (150, 30), (250, 100)]) {
        let mut sim = Sim::playing(seed, rtt_ms, jitter_ms);
        let (one_way, jitter) = (rtt_ms as f64 / 2.0, f64::from(jitter_ms));
        sim.run(2_000);
        sim.watch(30_000, |sim| {
            let (lead, delay) = (lead_ms(sim), delay_ms(sim));
            assert!((one_way - 45.0..=one_way + jitter + 50.0).contains(&lead), "{lead}");
            assert!((52.0..=55.0 + jitter).contains(&delay), "{delay} at {jitter}");
            let reported = sim.session.stats().input_lead.as_secs_f64() * 1e3;
            assert!((reported - lead.max(0.0)).abs() < 1.0, "{reported} and {lead}");
        });
    }
}

#[test]
fn time_neither_stops_nor_goes_back_when_the_link_or_the_world_clock_changes() {
    let times =
        |sim: &Sim| [sim.session.world_time(), sim.session.own_time(), sim.session.view_time()];
    for seed in 0..5 {
        let mut sim = Sim::playing(seed, 300, 60);
        let mut before = times(&sim);
        let mut check = |sim: &mut Sim| {
            let after = times(sim);
            assert!(before.iter().zip(&after).all(|(old, new)| new > old), "seed {seed}");
            before = after;
        };
        (sim.rtt_ms, sim.jitter_ms) = (20, 0);
        sim.watch(20_000, &mut check);
        sim.slip_ms = 300;
        sim.watch(20_000, &mut check);
        sim.watch(100, |sim| {
            assert!(clock_error_ms(sim) < 2.0, "seed {seed}");
            assert!(lead_ms(sim) < 0.0 && delay_ms(sim) < 58.0, "seed {seed}");
        });
    }
}

#[test]
fn the_delay_follows_the_pace_of_frames() {
    let mut sim = Sim::playing(0, 60, 0);
    sim.server.frame_ticks = 5;
    sim.send_down(Downstream::Pace(5, 5).encode());
    sim.run(4_000);
    sim.watch(1_000, |sim| assert!((delay_ms(sim) - 253.0).abs() < 2.0));
}

#[test]
fn the_view_freezes_in_a_stall_and_is_current_a_second_after_it() {
    for seed in 0..10 {
        let mut sim = Sim::playing(seed, 100, 20);
        sim.run(3_000 + seed * 211);
        sim.session.steer(IVec2::new(-1000, 0));
        let last_sent = sim.server.tick;
        sim.stall(8_000);
        sim.run(7_999);
        let frozen = sim.session.view_time();
        assert!(
            frozen > last_sent.into()
                && frozen <= (last_sent + max_coast_ticks(Default::default())).into()
        );
        sim.run(1_000);

        let corrections = sim.session.stats().corrections;
        sim.watch(20_000, |sim| {
            assert!(delay_ms(sim) <= 122.0, "seed {seed}: {}", delay_ms(sim));
            assert!(lead_ms(sim) <= 170.0 && clock_error_ms(sim) <= 10.0, "seed {seed}");
        });
        assert_eq!(sim.session.stats().corrections, corrections, "seed {seed}");
    }
}

#[test]
fn a_welcome_starts_the_clock_over_and_old_pongs_do_not_count() {
    let mut sim = Sim::playing(0, 100, 0);
    sim.run(10_000);
    sim.slip_ms = 9_000;
    sim.server.tick = sim.true_time().floor();
    let welcome = sim.server.welcome();
    sim.send_down(welcome);
    sim.send_down(Downstream::Pong(0, Moment::from(Tick(9_999))).encode());
    sim.run(200);
    sim.watch(1_000, |sim| assert!(clock_error_ms(sim) < 2.0));
}
