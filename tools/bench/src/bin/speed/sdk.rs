//! Clients that are the JavaScript SDK, under Node. Their scripts are in `tools/bench/sdk`.

use std::io::{BufRead, BufReader, Lines};
use std::path::Path;
use std::process::{Child, ChildStdout, Command, Stdio};

use anyhow::{Context, Result, ensure};
use zonecast::{EntityId, IVec3};
use zonecast_protocol::Moment;

use crate::accuracy::ScreenSample;

/// A running script, on the driver's core.
pub struct SdkClients {
    child: Child,
    lines: Lines<BufReader<ChildStdout>>,
}

impl SdkClients {
    pub fn start(script: &str, arguments: &[&str]) -> Result<SdkClients> {
        let mut child = Command::new("node")
            .args(["--experimental-websocket", "--no-warnings"])
            .arg(Path::new(env!("CARGO_MANIFEST_DIR")).join("sdk").join(script))
            .args(arguments)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .context("cannot run `node`; the benchmark needs Node.js 20 or later")?;
        let lines = BufReader::new(child.stdout.take().context("it is piped")?).lines();
        Ok(SdkClients { child, lines })
    }

    /// Starts walkers that look at their screens, and blocks until they have logged in.
    pub fn walk(url: &str, count: u64, seed: u64, fires: bool) -> Result<SdkClients> {
        let action = if fires { "fire" } else { "walk" };
        let arguments = [url, &count.to_string(), &seed.to_string(), action];
        let mut clients = SdkClients::start("walk.js", &arguments)?;
        clients.lines.next().context("the SDK's clients did not get in")??;
        Ok(clients)
    }

    pub fn process_id(&self) -> u32 {
        self.child.id()
    }

    /// Closes the script's input, and returns the rest of what it prints.
    pub fn finish(mut self) -> Result<Vec<String>> {
        self.child.stdin = None;
        let lines = self.lines.by_ref().collect::<Result<_, _>>()?;
        ensure!(self.child.wait()?.success(), "one of the SDK's clients failed");
        Ok(lines)
    }

    /// Stops the walkers, and returns what they drew.
    pub fn screens(self) -> Result<Vec<ScreenSample>> {
        let parse = |line: &String| {
            let (me, radius, ticks, drawn): (EntityId, i32, f64, Vec<(EntityId, IVec3)>) =
                serde_json::from_str(line)?;
            let time = Moment((ticks * Moment::PER_TICK as f64).round() as u64);
            Ok(ScreenSample { viewer: (me, radius, time), drawn: drawn.into_iter().collect() })
        };
        self.finish()?.iter().map(parse).collect()
    }
}

impl Drop for SdkClients {
    fn drop(&mut self) {
        _ = self.child.kill();
        _ = self.child.wait();
    }
}
