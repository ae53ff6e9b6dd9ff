//! What `scripts/soak` runs: seed after seed on every core, each of a variant that the seed chooses.

use std::collections::BTreeMap;
use std::panic::catch_unwind;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::{Duration, Instant};

use zonecast::Random;
use zonecast_protocol::diagnostics::panic_message;

use super::{Counts, Variant, play, setting};

const REPORT_EVERY: Duration = Duration::from_secs(60);
/// A seed that is still running when nothing has ended for this long has hung.
const HANG: Duration = Duration::from_secs(300);

/// The cheaper variants get more seeds.
fn variant_of(seed: u64) -> (&'static str, Variant) {
    let (name, worlds, is_scripted) = match Random::new(&[seed, 1]).range(0..=99) {
        0..50 => ("alone, Rust", 0, false),
        50..70 => ("alone, TypeScript", 0, true),
        70..90 => ("cluster, Rust", 3, false),
        _ => ("cluster, TypeScript", 3, true),
    };
    (name, Variant { worlds, is_scripted, sabotage: None })
}

fn report_failure(seed: u64, cause: &str) {
    println!("FAILED ({}): {cause}", variant_of(seed).0);
    println!("  Repeat it with: scripts/soak --seed {seed}");
}

#[test]
#[ignore = "scripts/soak runs it"]
fn soak() {
    let (first, seeds) = (setting("FIRST_SEED", 0), setting("SEEDS", 100));
    let (started, limit) = (Instant::now(), Duration::from_secs(setting("SOAK_S", u64::MAX)));
    static TAKEN: AtomicU64 = AtomicU64::new(0);
    let (sender, news) = mpsc::sync_channel(64);
    for _ in 0..setting("THREADS", thread::available_parallelism().unwrap().get() as u64) {
        let sender = sender.clone();
        thread::spawn(move || {
            let indices = std::iter::repeat_with(|| TAKEN.fetch_add(1, Ordering::Relaxed));
            for index in indices.take_while(|&it| it < seeds && started.elapsed() < limit) {
                let seed = first + index;
                sender.send((seed, None)).unwrap();
                let outcome = catch_unwind(|| play(seed, variant_of(seed).1));
                let outcome = outcome.unwrap_or_else(|it| Err(panic_message(&*it).into()));
                sender.send((seed, Some(outcome))).unwrap();
            }
        });
    }
    drop(sender);

    println!("Starting from seed {first}");
    let (mut running, mut passed) = (BTreeMap::new(), BTreeMap::<_, (u32, Duration)>::new());
    let (mut counts, mut ended, mut failed, mut report_at) =
        (Counts::default(), 0, 0, REPORT_EVERY);
    loop {
        match news.recv_timeout(HANG) {
            Ok((seed, None)) => _ = running.insert(seed, Instant::now()),
            Ok((seed, Some(outcome))) => {
                let took = running.remove(&seed).unwrap().elapsed();
                ended += 1;
                match outcome {
                    Ok(more) => {
                        let total = passed.entry(variant_of(seed).0).or_default();
                        *total = (total.0 + 1, total.1 + took);
                        counts.merge(more);
                    }
                    Err(cause) => {
                        failed += 1;
                        report_failure(seed, &cause);
                    }
                }
            }
            Err(RecvTimeoutError::Timeout | RecvTimeoutError::Disconnected) => break,
        }
        if started.elapsed() > report_at {
            println!("{} min: {ended} seeds, of which {failed} failed", report_at.as_secs() / 60);
            report_at += REPORT_EVERY;
        }
    }
    running.keys().for_each(|&seed| report_failure(seed, "it never ended"));

    println!("{} seeds passed in {:.0?}:", ended - failed, started.elapsed());
    for (variant, (seeds, took)) in passed {
        println!("{seeds:>10} {variant} ({:.0?} each)", took / seeds);
    }
    println!("They held:\n{counts}");
    assert_eq!(failed + running.len(), 0, "seeds failed");
}
