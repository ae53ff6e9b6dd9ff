//! `replay view`: serves recordings to a page that plays them. It uses nothing of the game but what
//! the recording holds, so any later build of any game can show it.

mod clip;
mod entities;
mod index;
mod log;
mod routes;
mod search;

use std::collections::BTreeMap;

use anyhow::Result;
use clap::Args;
use serde_json::json;
use zonecast_http::{Token, operator};
use zonecast_process::{CliOutput, Interrupts, listen, reachable, say};

use self::index::RecordingIndex;

use crate::time_range::TimeRange;

#[derive(Args)]
pub struct ViewerOptions {
    #[command(flatten)]
    range: TimeRange,
    /// Where to listen for the browser
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:0")]
    listen: String,
}

pub(crate) async fn run(
    options: ViewerOptions,
    sdk: &BTreeMap<String, Vec<u8>>,
) -> Result<CliOutput> {
    let listener = listen(&options.listen, "--listen").await?;
    let address = listener.local_addr()?;
    if !address.ip().is_loopback() {
        tracing::info!(%address, "there is no TLS, so only private networks will be served");
    }
    tracing::info!("reading the recordings; --from and --to make this quicker");
    let index = RecordingIndex::new(options.range);
    for problem in index.refresh()?.problems {
        tracing::warn!("{problem}");
    }
    // Caught only from here, so that Ctrl-C still ends a long first reading.
    let mut interrupts = Interrupts::new()?;
    let token = Token::random()?;
    say(format_args!("Watch at http://{}/?token={token}", reachable(address)));
    tokio::spawn(operator::serve(listener, Vec::new(), routes::router(index, token, sdk)));
    interrupts.next().await;
    Ok(CliOutput { text: String::new(), json: json!({ "address": address }) })
}
