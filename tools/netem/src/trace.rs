//! Reads a file of recorded round-trip times, for `--trace`.

use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};

pub(crate) struct Trace {
    /// When each was sent, counted from the first, and how long it took. In order.
    samples: Vec<(Duration, Duration)>,
    pub fastest: Duration,
}

impl Trace {
    pub fn read(path: &Path) -> Result<Trace> {
        let trace =
            std::fs::read_to_string(path).map_err(Into::into).and_then(|text| Trace::parse(&text));
        trace.with_context(|| format!("cannot read the trace {}", path.display()))
    }

    /// Lines before the first that starts with three numbers are a header.
    pub fn parse(text: &str) -> Result<Trace> {
        let mut samples = Vec::new();
        for (line, number) in text.trim_start_matches('\u{feff}').lines().zip(1..) {
            let cells = line.split([',', ';', ' ', '\t']).filter(|cell| !cell.is_empty()).take(3);
            let time = |cell: &str| {
                Duration::try_from_secs_f64(cell.trim_matches('"').parse::<f64>().ok()? / 1000.0)
                    .ok()
            };
            match cells.map(time).collect::<Vec<_>>()[..] {
                [Some(sent), Some(_), Some(round_trip)] => samples.push((sent, round_trip)),
                [] => {}
                _ if samples.is_empty() => {}
                _ => {
                    bail!("line {number} does not start with sent, received and round trip, in ms")
                }
            }
        }
        samples.sort();
        let first = samples.first().map_or(Duration::ZERO, |&(sent, _)| sent);
        samples.iter_mut().for_each(|(sent, _)| *sent -= first);
        ensure!(
            samples.last().is_some_and(|(sent, _)| !sent.is_zero()),
            "it needs round trips from at least two times"
        );
        let fastest = samples.iter().map(|&(_, round_trip)| round_trip).min().unwrap_or_default();
        Ok(Trace { samples, fastest })
    }

    /// The round trip of the last sample sent by `time`, with the trace repeating for ever.
    pub fn round_trip_at(&self, time: Duration) -> Duration {
        let length = self.samples[self.samples.len() - 1].0;
        let time = Duration::from_nanos((time.as_nanos() % length.as_nanos()) as u64);
        self.samples[self.samples.partition_point(|&(sent, _)| sent <= time) - 1].1
    }
}
