//! Writes a snapshot of the demo on `blank:SIDE` with many entities.

use std::path::PathBuf;

use clap::Parser;
use zonecast_bench::population::{self, PopulationKind};

#[derive(Parser)]
struct Options {
    sort: PopulationKind,
    count: u64,
    side: i32,
    file: PathBuf,
}

fn main() -> anyhow::Result<()> {
    let Options { sort, count, side, file } = Options::parse();
    population::save(sort, count, side, &file)
}
