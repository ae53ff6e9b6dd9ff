//! How long a newcomer waits for the things that stand still around it.

use std::time::Duration;

use anyhow::{Context, Result};
use tokio::task::spawn_blocking;
use tokio::time::{Instant, timeout};
use zonecast::client::{Client, Options, Session};

use crate::figures::{Figures, named, percentile};
use crate::sdk::SdkClients;

/// How many there are. Their square is small enough to be all in view from anywhere in it.
pub const COUNT: u64 = 400;
pub const SIDE_METRES: i32 = 34;
const KIND: &str = "hare";
/// How many times each kind of client logs in.
const LOGINS: usize = 5;
const LIMIT: Duration = Duration::from_secs(30);

/// Times logins one after another, from starting to connect until all the scenery is on screen.
pub async fn measure(url: &str) -> Result<Figures> {
    let mut waits = Vec::new();
    for _ in 0..LOGINS {
        let started = Instant::now();
        let mut client = Client::connect(url, Options::default()).await?;
        let shows_all = |session: &Session| {
            session.entities().filter(|it| it.kind() == KIND).count() == COUNT as usize
        };
        timeout(LIMIT, client.until(shows_all)).await.context("some never came on screen")??;
        waits.push(started.elapsed().as_secs_f64() * 1000.0);
        client.close().await;
    }
    let sdk = SdkClients::start("login.js", &[url, &LOGINS.to_string(), KIND, &COUNT.to_string()])?;
    // On another thread, so that the walkers go on.
    let lines = spawn_blocking(|| sdk.finish()).await??;
    let sdk_waits: Vec<f64> = lines.iter().map(|it| it.parse()).collect::<Result<_, _>>()?;
    Ok(named([
        ("p50_scenery_ms", percentile(waits.clone(), 50)),
        ("worst_scenery_ms", percentile(waits, 100)),
        ("sdk_p50_scenery_ms", percentile(sdk_waits.clone(), 50)),
        ("sdk_worst_scenery_ms", percentile(sdk_waits, 100)),
    ]))
}
