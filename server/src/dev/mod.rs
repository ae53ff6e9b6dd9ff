//! `dev`: runs a game while it is being edited.
//!
//! This process is the gateway, and the world is another. Rules in TypeScript that declare the same are swapped in.
//! Any other change restarts the world, once `check` has found that it can, while the sockets here stay open. A change
//! that has a mistake is reported, and the world goes on as it was.

mod cargo;
mod page;
mod watch;
mod world_process;

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Instant, SystemTime};

use anyhow::{Result, ensure};
use tempfile::TempDir;
use tokio::task::spawn_blocking;
use zonecast_process::say;
use zonecast_scripting::Script;

use self::page::DevPage;
use self::watch::Watcher;
use self::world_process::{WorldLauncher, WorldProcess};
use crate::game::{GameDefinition, PreparedGame};
use crate::scripts::GameFolder;
use crate::startup::Process;
use crate::startup::client_port::{ClientPort, wait_for_failure};
use crate::{admin, metrics};

pub(crate) struct DevConfig {
    pub root: PathBuf,
    /// `None` for a game in Rust.
    pub folder: Option<GameFolder>,
    pub listen: String,
    pub admin: String,
    pub data: PathBuf,
    /// For `world` and `check`.
    pub flags: Vec<OsString>,
    /// Reads a game's maps as the world will.
    pub prepare: Arc<dyn Fn(GameDefinition) -> Result<PreparedGame> + Send + Sync>,
}

/// What a world was started with, or has been swapped to.
#[derive(Clone)]
struct Version {
    script: Script,
    maps: BTreeMap<String, Vec<u8>>,
}

struct Session {
    config: DevConfig,
    page: DevPage,
    launcher: WorldLauncher,
    /// With its version, if its game is in TypeScript.
    world: Option<(WorldProcess, Option<Version>)>,
    /// For a game in Rust, the folder of the program that is running, and when that was built.
    built: Option<(TempDir, SystemTime)>,
}

/// Runs until the process is stopped.
pub(crate) async fn run(config: DevConfig, process: &Process) -> Result<()> {
    let is_game = config.folder.is_some() || config.root.join("Cargo.toml").exists();
    ensure!(
        is_game,
        "there is no game here: it has rules/main.ts or Cargo.toml, as `zonecast new` writes"
    );
    let mut watcher = Watcher::start(&config.root, &config.data)?;
    let port = ClientPort::bind(&config.listen, process, &mut metrics::registry()).await?;
    let (url, gateway) = (port.url(), port.start_gateway(process)?);
    let page = DevPage::new(gateway.clone());
    let launcher = WorldLauncher::new(
        &config.data,
        &config.admin,
        &config.flags,
        &process.settings,
        page.clone(),
    )?;
    let mut session = Session { config, page, launcher, world: None, built: None };
    let follow_edits = async {
        session.update().await;
        say(format_args!("Play at {url}"));
        loop {
            watcher.wait_for_edit().await;
            session.update().await;
        }
    };
    let ended = tokio::select! {
        () = follow_edits => Ok(()),
        () = process.stopping.cancelled() => Ok(()),
        error = wait_for_failure(&gateway) => Err(error),
    };
    let stopped = process.aborting.run_until_cancelled(session.stop_world()).await;
    gateway.stop().await;
    ended.and(
        stopped.unwrap_or_else(|| Err(anyhow::anyhow!("stopped without waiting for the world"))),
    )
}

impl Session {
    /// Brings the world and the page up to the files.
    async fn update(&mut self) {
        let began = Instant::now();
        if let Some((world, _)) = self.world.take_if(|(world, _)| world.has_ended()) {
            world.kill().await;
        }
        self.page.clear_problems();
        let updated = match self.config.folder.clone() {
            Some(folder) => self.update_scripted(folder).await,
            None => self.update_built().await,
        };
        match updated {
            Ok(Some(what)) => say(format_args!("{what} in {} ms", began.elapsed().as_millis())),
            Ok(None) => {}
            Err(error) => {
                let goes_on =
                    if self.world.is_some() { "\nThe game goes on as it was." } else { "" };
                self.page.report(format!("{error:#}{goes_on}"));
            }
        }
    }

    /// Returns what it has done to the world, if anything.
    async fn update_scripted(&mut self, folder: GameFolder) -> Result<Option<String>> {
        let (reader, prepare) = (folder.clone(), self.config.prepare.clone());
        let (next, files) = spawn_blocking(move || {
            let (game, maps) = (reader.game()?, reader.files_in("maps")?);
            let script = game.kinds.script.clone().expect("a folder's game has one");
            anyhow::Ok((Version { script, maps }, prepare(game)?.files))
        })
        .await??;
        let done = match &mut self.world {
            Some((_, Some(running)))
                if running.maps == next.maps && running.script.check_swap(&next.script).is_ok() =>
            {
                let (data, script) = (self.config.data.clone(), next.script.clone());
                let is_changed = running.script != script;
                if is_changed {
                    spawn_blocking(move || admin::swap_rules(&data, &script)).await??;
                }
                *running = next;
                is_changed.then(|| "Swapped the rules".into())
            }
            running => {
                let running = running.as_ref().and_then(|it| it.1.as_ref());
                let cause = running.map(|it| {
                    it.script.check_swap(&next.script).err().unwrap_or("a map has changed".into())
                });
                let program =
                    [std::env::current_exe()?.into(), "--game".into(), folder.root().into()];
                self.restart(&program, Some(next)).await?;
                cause.map(|cause| format!("Restarted the world, since {cause},"))
            }
        };
        self.page.set_files(files);
        Ok(done)
    }

    async fn update_built(&mut self) -> Result<Option<String>> {
        let was_running = self.world.is_some();
        let built = cargo::build(&self.config.root).await?;
        let changed = built.metadata()?.modified()?;
        if was_running && self.built.as_ref().is_some_and(|it| it.1 == changed) {
            return Ok(None);
        }
        // Windows cannot replace a program that is running.
        let copy = tempfile::tempdir_in(built.parent().unwrap_or(&self.config.root))?;
        let program = copy.path().join(built.file_name().unwrap_or_default());
        std::fs::copy(&built, &program)?;
        self.restart(&[program.into()], None).await?;
        self.built = Some((copy, changed));
        Ok(was_running.then(|| "Rebuilt and restarted the world".into()))
    }

    /// `program` is a path, and any flags that it needs.
    async fn restart(&mut self, program: &[OsString], version: Option<Version>) -> Result<()> {
        if self.world.is_some() {
            self.launcher.check(program).await?;
        }
        if let Err(error) = self.stop_world().await {
            self.page.report(error.to_string());
        }
        self.world = Some((self.launcher.start(program).await?, version));
        Ok(())
    }

    async fn stop_world(&mut self) -> Result<()> {
        match self.world.take() {
            Some((world, _)) => world.stop().await,
            None => Ok(()),
        }
    }
}
