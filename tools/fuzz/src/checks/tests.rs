//! The checks, on mutations of the seeds.

use std::panic::catch_unwind;
use std::time::{Duration, Instant};

use zonecast_maths::Random;

use super::{Parser, client, datagrams, link, map, recording, rooms, snapshot};

/// A case takes milliseconds. This leaves room for a busy machine.
const TIMEOUT: Duration = Duration::from_secs(20);

fn assert_survives_mutations(parser: Parser, cases: u64) {
    let originals = (parser.seeds)();
    for (number, original) in originals.iter().enumerate() {
        assert!((parser.check)(original), "original {number} is refused");
    }
    let mut accepted = 0;
    for seed in 0..cases {
        let mut random = Random::new(&[seed]);
        let mut input = originals[seed as usize % originals.len()].clone();
        for _ in 0..if random.chance(10) { 20 } else { random.range(1..=2) } {
            (parser.mutate)(&mut input, &mut random);
        }
        let began = Instant::now();
        let outcome = catch_unwind(|| (parser.check)(&input));
        let is_accepted =
            outcome.unwrap_or_else(|_| panic!("seed {seed}: {}", input.escape_ascii()));
        assert!(began.elapsed() < TIMEOUT, "seed {seed} took {:?}", began.elapsed());
        accepted += u64::from(is_accepted);
    }
    // Otherwise the mutations are too heavy to reach the parser, or too light to test it.
    assert!((cases / 40..cases * 9 / 10).contains(&accepted), "{accepted} of {cases} accepted");
}

#[test]
fn any_client_message_is_refused_or_is_within_the_limits_and_reads_back() {
    assert_survives_mutations(client::PARSER, 5_000);
}

#[test]
fn anything_over_udp_is_refused_ignored_or_within_the_limits() {
    assert_survives_mutations(datagrams::PARSER, 3_000);
}

#[test]
fn any_link_message_is_refused_or_reads_back() {
    assert_survives_mutations(link::PARSER, 3_000);
}

#[test]
fn any_snapshot_is_refused_or_is_one_world_that_reads_back() {
    assert_survives_mutations(snapshot::PARSER, 1_000);
}

#[test]
fn any_recording_is_refused_or_is_consecutive_ticks_that_read_back() {
    assert_survives_mutations(recording::PARSER, 600);
}

#[test]
fn any_map_is_refused_with_its_line_or_is_one_that_the_engine_runs() {
    assert_survives_mutations(map::PARSER, 1_000);
}

#[test]
fn any_match_is_refused_or_reads_back_and_can_be_explained() {
    assert_survives_mutations(rooms::PARSER, 1_000);
}
