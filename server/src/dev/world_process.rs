//! The world's process under `dev`: starting it, linking the gateway to it, showing its log, and stopping it.

use std::cell::Cell;
use std::ffi::OsString;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::rc::Rc;

use anyhow::{Context, Result, bail, ensure};
use serde_json::{Map, Value};
use tokio::io::{AsyncBufReadExt, AsyncRead, BufReader};
use tokio::process::{Child, Command};
use tokio::task::JoinHandle;
use zonecast_gateway::net::FromWorld;
use zonecast_http::Token;
use zonecast_process::logging::escape;
use zonecast_process::say;

use super::page::DevPage;
use crate::admin::credentials::Credentials;
use crate::link::Dialler;
use crate::link::gateway_end::{attach, relay};
use crate::settings::Settings;

/// What a world's process says once it is ready, before its address.
const READY: &str = "Gateways connect to ";
/// The world's own log says little beyond mistakes, unless `ZONECAST_LOG` asks for more.
const LOG: &str =
    "info,sled=off,zonecast_server=warn,zonecast_world=warn,zonecast_persistence=warn";

pub(super) struct WorldLauncher {
    data: PathBuf,
    /// After the first start, where the console then was, so that an open one goes on working.
    admin: String,
    admin_token: String,
    link_secret: String,
    flags: Vec<OsString>,
    page: DevPage,
    has_started: bool,
}

pub(super) struct WorldProcess {
    child: Child,
    link: JoinHandle<()>,
    /// Whether it is meant to end.
    is_stopping: Rc<Cell<bool>>,
}

impl WorldLauncher {
    pub fn new(
        data: &Path,
        admin: &str,
        flags: &[OsString],
        settings: &Settings,
        page: DevPage,
    ) -> Result<Self> {
        Ok(WorldLauncher {
            data: data.into(),
            admin: admin.into(),
            admin_token: Token::new(settings.admin_token.clone())?.to_string(),
            link_secret: Token::random()?.to_string(),
            flags: flags.into(),
            page,
            has_started: false,
        })
    }

    fn command(&self, program: &[OsString], name: &str) -> Command {
        let mut command = Command::new(&program[0]);
        command.args(&program[1..]).args([name, "--log-format", "json"]).args(&self.flags);
        command.env("ZONECAST_LOG", std::env::var_os("ZONECAST_LOG").unwrap_or(LOG.into()));
        command
            .env("ZONECAST_LINK_SECRET", &self.link_secret)
            .env("ZONECAST_ADMIN_TOKEN", &self.admin_token);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    /// Fails if this program could not start on the saved world.
    pub async fn check(&self, program: &[OsString]) -> Result<()> {
        let output = self.command(program, "check").kill_on_drop(true).output().await?;
        let log = String::from_utf8_lossy(&output.stderr);
        let errors = log.lines().map(LogLine::read).filter(|it| it.is_error).map(|it| it.text);
        let errors = Vec::from_iter(errors).join("\n");
        let afresh = format!(
            "\nOr undo the change, or stop and delete {} to start afresh.",
            self.data.display()
        );
        let advice = if errors.contains("the saved world") { &afresh } else { "" };
        ensure!(output.status.success(), "{errors}{advice}");
        Ok(())
    }

    /// Returns once players are being let in.
    pub async fn start(&mut self, program: &[OsString]) -> Result<WorldProcess> {
        let mut command = self.command(program, "world");
        command.args(["--until-input-ends", "--listen", "127.0.0.1:0", "--admin", &self.admin]);
        let mut child = command.spawn().context("cannot start the world")?;
        let (output, log) =
            child.stdout.take().zip(child.stderr.take()).context("they are piped")?;
        let log = actix::spawn(show_log(log, self.page.clone()));
        let mut lines = BufReader::new(output).lines();
        let address = loop {
            let Some(line) = lines.next_line().await? else {
                log.await?;
                bail!("the world could not start");
            };
            match line.strip_prefix(READY) {
                Some(address) => break address.to_owned(),
                None if self.has_started
                    && (line.starts_with("Saving in") || line.starts_with("Console at")) => {}
                None => say(line),
            }
        };
        actix::spawn(async move {
            while let Ok(Some(line)) = lines.next_line().await {
                _ = (!line.starts_with("Stopped, with")).then(|| say(line));
            }
        });
        (self.admin, self.has_started) = (Credentials::read(&self.data)?.address.to_string(), true);
        let (info, reader, writer) =
            attach(&Dialler::new(&address, Some(&self.link_secret))).await?;
        let (page, is_stopping) = (self.page.clone(), Rc::new(Cell::new(false)));
        let is_meant = is_stopping.clone();
        let link = actix::spawn(async move {
            _ = relay(info, reader, writer, |message| page.pass_on(message)).await;
            page.pass_on(FromWorld::Detached);
            if !is_meant.get() {
                page.report(
                    "the world has stopped. Save one of the game's files to start it again".into(),
                );
            }
        });
        Ok(WorldProcess { child, link, is_stopping })
    }
}

impl WorldProcess {
    /// Whether it has failed, or lost its link.
    pub fn has_ended(&self) -> bool {
        self.link.is_finished()
    }

    /// For one that has ended, but may still hold its ports and its data.
    pub async fn kill(mut self) {
        _ = self.child.kill().await;
    }

    /// Has it save everything, and waits until it has gone.
    pub async fn stop(mut self) -> Result<()> {
        self.is_stopping.set(true);
        // This closes its input first.
        let status = self.child.wait().await?;
        self.link.await?;
        ensure!(
            status.success(),
            "the world did not stop cleanly; everything acknowledged is saved"
        );
        Ok(())
    }
}

struct LogLine {
    is_error: bool,
    text: String,
}

impl LogLine {
    /// An event's message and values on one line, and then its cause, which may have several.
    fn read(line: &str) -> LogLine {
        let Ok(mut event) = serde_json::from_str::<Map<String, Value>>(line) else {
            return LogLine { is_error: false, text: line.into() };
        };
        let mut take = |key| event.remove(key).and_then(|it| it.as_str().map(String::from));
        let (level, message, cause) = (take("level"), take("message"), take("cause"));
        let values = event
            .iter()
            .filter(|(key, _)| !["timestamp", "spans", "repeats"].contains(&key.as_str()));
        let values = String::from_iter(values.map(|(key, value)| format!(" {key}={value}")));
        let cause = cause.map(|cause| format!("\n{cause}")).unwrap_or_default();
        let text = format!("{}{values}{cause}", message.unwrap_or_default());
        LogLine { is_error: level.as_deref() == Some("ERROR"), text }
    }
}

/// Returns once the process has ended.
async fn show_log(log: impl AsyncRead + Unpin, page: DevPage) {
    let mut lines = BufReader::new(log).lines();
    while let Ok(Some(line)) = lines.next_line().await {
        match LogLine::read(&line) {
            LogLine { is_error: true, text } => page.report(text),
            _ if line.contains("\"audit\":true") => {}
            LogLine { text, .. } => _ = writeln!(std::io::stderr(), "{}", escape(&text)),
        }
    }
}
