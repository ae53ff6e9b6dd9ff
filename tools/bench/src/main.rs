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

use crate::truth::Oracle;

static ORACLE: LazyLock<Oracle> = LazyLock::new(|| {
    let address =
        std::env::var("TRUTH_ADDRESS").expect("TRUTH_ADDRESS names the world's link port");
    Oracle::attach(address)
});

fn main() -> ExitCode {
    let code = Game::new("bench")
        .bot("survey", async |bot: &mut Bot| survey::accuracy(bot, &ORACLE).await)
        .bot("stalls", async |bot: &mut Bot| survey::stalls(bot, &ORACLE).await)
        .run();
    println!("{}", samples::report());
    code
}
