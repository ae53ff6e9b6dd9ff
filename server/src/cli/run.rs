//! The `serve`, `world` and `gateway` commands: their flags, and stopping them with a signal.

use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use serde_json::json;
use tokio::task::spawn_blocking;
use zonecast_process::{CliOutput, Interrupts};

use super::flags::{GameArgs, SettingsArgs, StoreUrl};
use crate::embedding::Server;
use crate::features::TLS;
use crate::game::{GameDefinition, PreparedGame};
use crate::scripts::GameFolder;
use crate::settings::{Scope, Settings};
use crate::startup::{self, GatewayConfig, Process, ServeConfig, WorldConfig};

const ANY_PORT: &str = "127.0.0.1:0";

#[derive(Args)]
struct SharedWorldArgs {
    #[command(flatten)]
    game: GameArgs,
    /// Where to listen for the console, metrics and live snapshots
    #[arg(long, value_name = "ADDR", env = "ZONECAST_ADMIN", default_value = ANY_PORT)]
    admin: String,
    /// Where the rest of a cluster reaches this world's link [default: where that listens]
    #[arg(long, value_name = "HOST:PORT", env = "ZONECAST_ADVERTISE", requires = "store")]
    advertise: Option<String>,
}

#[derive(Args)]
pub(super) struct ServeArgs {
    /// Where to listen for players
    #[arg(long, value_name = "ADDR", env = "ZONECAST_LISTEN", default_value = "127.0.0.1:7777")]
    listen: String,
    /// Where to listen for the rest of a cluster [default: a free loopback port]
    #[arg(long, value_name = "ADDR", env = "ZONECAST_LINK", requires = "store")]
    link: Option<String>,
    #[command(flatten)]
    world: SharedWorldArgs,
}

#[derive(Args)]
pub(super) struct WorldArgs {
    /// Where to listen for gateways, and for the other worlds of a cluster
    #[arg(long, value_name = "ADDR", env = "ZONECAST_LISTEN", default_value = "127.0.0.1:7778")]
    listen: String,
    /// Save and stop when standard input ends. It is for `dev`, which may be killed
    #[arg(long, hide = true)]
    until_input_ends: bool,
    #[command(flatten)]
    world: SharedWorldArgs,
}

#[derive(Args)]
pub(super) struct GatewayArgs {
    /// Where to listen for players
    #[arg(long, value_name = "ADDR", env = "ZONECAST_LISTEN", default_value = "127.0.0.1:7777")]
    listen: String,
    /// Where the world listens for gateways
    #[arg(
        long,
        value_name = "ADDR",
        env = "ZONECAST_WORLD",
        default_value = "127.0.0.1:7778",
        conflicts_with = "store"
    )]
    world: String,
    #[command(flatten)]
    url: StoreUrl,
    /// Where to listen for metrics and the order to drain. It needs the `admin.token` setting
    #[arg(long, value_name = "ADDR", env = "ZONECAST_ADMIN")]
    admin: Option<String>,
    #[command(flatten)]
    settings: SettingsArgs,
}

impl SharedWorldArgs {
    fn prepare(
        self,
        game: GameDefinition,
        settings: &Settings,
    ) -> Result<(PreparedGame, WorldConfig)> {
        let SharedWorldArgs { game: args, admin, advertise } = self;
        let game = args.prepare(game, settings)?;
        Ok((
            game,
            WorldConfig {
                data: args.data.path,
                admin: Some(admin),
                store: args.url.store,
                advertise,
            },
        ))
    }
}

pub(super) async fn serve(game: GameDefinition, options: ServeArgs) -> Result<CliOutput> {
    let is_clustered = options.world.game.url.store.is_some();
    let obeys: fn(Scope) -> bool = if is_clustered { |_| true } else { |it| it != Scope::Link };
    let refusal = "is for `world`, `gateway` and clusters; `serve` alone has no link";
    let process = stop_on_interrupt(options.world.game.settings.load(obeys, refusal)?, true)?;
    let (game, world) = options.world.prepare(game, &process.settings)?;
    let link = is_clustered.then(|| options.link.unwrap_or(ANY_PORT.into()));
    let config = ServeConfig { listen: options.listen, link, world };
    spawn_blocking(move || Server::spawn(game, config, process)?.wait()).await??;
    Ok(stopped_and_saved())
}

pub(super) async fn world(game: GameDefinition, options: WorldArgs) -> Result<CliOutput> {
    check_links(&options.world.game.url)?;
    let settings = options
        .world
        .game
        .settings
        .load(|scope| scope != Scope::Gateway, "is for `serve` and `gateway`")?;
    let process = stop_on_interrupt(settings, true)?;
    if options.until_input_ends {
        let stopping = process.stopping.clone();
        std::thread::spawn(move || {
            _ = std::io::copy(&mut std::io::stdin(), &mut std::io::sink());
            stopping.cancel();
        });
    }
    let (game, config) = options.world.prepare(game, &process.settings)?;
    startup::run_world(game, &options.listen, config, &process).await?;
    Ok(stopped_and_saved())
}

/// `folder` is the game's if that is in TypeScript. Otherwise `root` has a Cargo package.
#[cfg(feature = "dev")]
pub(super) async fn dev(
    root: PathBuf,
    folder: Option<GameFolder>,
    options: ServeArgs,
) -> Result<CliOutput> {
    let ServeArgs { listen, world: SharedWorldArgs { game: args, admin, .. }, .. } = options;
    anyhow::ensure!(args.url.store.is_none(), "`dev` runs one world, so it takes no --store");
    let settings =
        args.settings.load(|it| it != Scope::Link, "is for `world`, `gateway` and clusters")?;
    let process = stop_on_interrupt(settings.clone(), false)?;
    let (data, flags) = (args.data.path.clone(), args.for_world());
    let prepare = std::sync::Arc::new(move |game| args.prepare(game, &settings));
    crate::dev::run(
        crate::dev::DevConfig { root, folder, listen, admin, data, flags, prepare },
        &process,
    )
    .await?;
    Ok(stopped_and_saved())
}

#[cfg(not(feature = "dev"))]
pub(super) async fn dev(_: PathBuf, _: Option<GameFolder>, _: ServeArgs) -> Result<CliOutput> {
    anyhow::bail!(
        "this build lacks the `dev` feature: run the installed `zonecast dev` in the game's folder"
    )
}

pub(super) async fn gateway(options: GatewayArgs) -> Result<CliOutput> {
    let GatewayArgs { listen, world, url, admin, settings } = options;
    check_links(&url)?;
    let settings = settings.load(
        |scope| matches!(scope, Scope::Link | Scope::Gateway | Scope::Process),
        "is the world's setting, and gateways get it from there",
    )?;
    let config = GatewayConfig { listen, world, store: url.store, admin };
    startup::run_gateway(config, &stop_on_interrupt(settings, false)?).await?;
    Ok(CliOutput { text: "Stopped".into(), json: json!({ "stopped": true }) })
}

/// Links are always encrypted. A cluster is refused when it connects, since `postgres` includes `tls`.
fn check_links(url: &StoreUrl) -> Result<()> {
    if url.store.is_some() { Ok(()) } else { TLS.require("a link between `world` and `gateway`") }
}

/// A process that the first interrupt stops cleanly. If it has a world, the second stops it at once.
fn stop_on_interrupt(settings: Settings, has_world: bool) -> Result<Process> {
    let (mut interrupts, process) = (Interrupts::new()?, Process::new(settings, false));
    let (stopping, aborting) = (process.stopping.clone(), process.aborting.clone());
    actix::spawn(async move {
        interrupts.next().await;
        if has_world {
            tracing::info!("saving and stopping; interrupt again to stop at once");
        }
        stopping.cancel();
        interrupts.next().await;
        aborting.cancel();
    });
    Ok(process)
}

fn stopped_and_saved() -> CliOutput {
    let json = json!({ "stopped": true, "saved": true });
    CliOutput { text: "Stopped, with everything saved".into(), json }
}
