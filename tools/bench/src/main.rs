//! `zonecast bots` with scenarios that compare what clients draw with the truth. It gets the truth by
//! attaching to the world as one more gateway, at the address in `TRUTH_ADDRESS`.
//!
//! It prints the usual report, and then a line with its own figures. `tools/bench/netcode` runs it.

mod samples;
mod survey;
mod truth;

use std::process::ExitCode;
use std::sync::LazyLock;

use zonecast::{Bot, Game};

use crate::truth::TruthFeed;

static TRUTH: LazyLock<TruthFeed> = LazyLock::new(|| {
    let address =
        std::env::var("TRUTH_ADDRESS").expect("TRUTH_ADDRESS names the world's link port");
    TruthFeed::attach(address)
});

fn main() -> ExitCode {
    let code = Game::new("bench")
        .bot("survey", async |bot: &mut Bot| survey::accuracy(bot, &TRUTH).await)
        .bot("stalls", async |bot: &mut Bot| survey::stalls(bot, &TRUTH).await)
        .run();
    println!("{}", samples::report());
    code
}
