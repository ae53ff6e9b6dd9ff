//! `serve`, `world` and `gateway`: the same two halves, together or apart.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Error, Result, anyhow, bail, ensure};
use clap::Args;
use prometheus_client::registry::Registry;
use serde_json::json;
use tokio::net::TcpListener;
use tokio::sync::Notify;
use zonecast_gateway::net::{self, GatewayHandle, Meters};

use super::{DataDir, SettingsArgs, Summary};
use crate::admin::http::Token;
use crate::admin::{Admin, Routes};
use crate::host::{Ending, Host};
use crate::process::{Interrupts, listen, listen_twice, reachable, say};
use crate::settings::{Scope, Settings};
use crate::{Game, link, maps, metrics};

#[derive(Args)]
struct WorldArgs {
    #[command(flatten)]
    data: DataDir,
    /// A Tiled file, or `blank:SIDE` for an empty square of that many metres [default: the game's own maps]
    #[arg(long, env = "ZONECAST_MAP")]
    map: Option<String>,
    /// Where to listen for the console, metrics and live snapshots
    #[arg(long, value_name = "ADDR", env = "ZONECAST_ADMIN", default_value = "127.0.0.1:0")]
    admin: String,
}

#[derive(Args)]
pub(super) struct Serve {
    /// Where to listen for players
    #[arg(long, value_name = "ADDR", env = "ZONECAST_LISTEN", default_value = "127.0.0.1:7777")]
    listen: String,
    #[command(flatten)]
    world: WorldArgs,
    #[command(flatten)]
    settings: SettingsArgs,
}

#[derive(Args)]
pub(super) struct World {
    /// Where to listen for gateways
    #[arg(long, value_name = "ADDR", env = "ZONECAST_LISTEN", default_value = "127.0.0.1:7778")]
    listen: String,
    #[command(flatten)]
    world: WorldArgs,
    #[command(flatten)]
    settings: SettingsArgs,
}

#[derive(Args)]
pub(super) struct Gateway {
    /// Where to listen for players
    #[arg(long, value_name = "ADDR", env = "ZONECAST_LISTEN", default_value = "127.0.0.1:7777")]
    listen: String,
    /// Where the world listens for gateways
    #[arg(long, value_name = "ADDR", env = "ZONECAST_WORLD", default_value = "127.0.0.1:7778")]
    world: String,
    /// Where to listen for metrics and the order to drain. It needs the `admin.token` setting
    #[arg(long, value_name = "ADDR", env = "ZONECAST_ADMIN")]
    admin: Option<String>,
    #[command(flatten)]
    settings: SettingsArgs,
}

pub(super) async fn serve(game: Game, options: Serve) -> Result<Summary> {
    let settings = options
        .settings
        .load(|scope| scope != Scope::Link, "is for `world` and `gateway`; `serve` has no link")?;
    let mut interrupts = Interrupts::new()?;
    let mut registry = metrics::registry();
    let door = Door::open(&options.listen, &settings, &mut registry).await?;
    let world = RunningWorld::start(game, options.world, &settings, registry).await?;
    let (gateway, invitation) = door.start()?;
    link::attach_in_process(&world.host, &gateway);
    say(invitation);

    let ended = tokio::select! {
        ended = world.run(&mut interrupts) => ended,
        error = failure_of(&gateway) => Err(error),
    };
    gateway.stop().await;
    ended
}

pub(super) async fn world(game: Game, options: World) -> Result<Summary> {
    let settings =
        options.settings.load(|scope| scope != Scope::Gateway, "is for `serve` and `gateway`")?;
    let mut interrupts = Interrupts::new()?;
    let listener = listen(&options.listen, "--listen").await?;
    let address = listener.local_addr()?;
    link::check_exposure(address, settings.link_secret.as_deref())?;
    let world = RunningWorld::start(game, options.world, &settings, metrics::registry()).await?;
    tokio::spawn(link::accept(listener, world.host.clone(), settings.link_secret));
    say(format_args!("Gateways connect to {address}"));
    world.run(&mut interrupts).await
}

pub(super) async fn gateway(options: Gateway) -> Result<Summary> {
    let settings = options.settings.load(
        |scope| matches!(scope, Scope::Link | Scope::Gateway | Scope::Process),
        "is the world's setting, and gateways get it from there",
    )?;
    let port = options.world.rsplit_once(':').and_then(|(_, port)| port.parse::<u16>().ok());
    port.with_context(|| format!("--world takes HOST:PORT, not {:?}", options.world))?;
    let mut interrupts = Interrupts::new()?;
    let (mut registry, drain) = (metrics::registry(), Arc::new(Notify::new()));
    let door = Door::open(&options.listen, &settings, &mut registry).await?;
    if let Some(address) = &options.admin {
        let token = settings.admin_token.clone();
        ensure!(
            token.is_some(),
            "--admin needs `admin.token`, since a gateway has nowhere to note one"
        );
        let (token, drain) = (Token::new(token)?, Some(drain.clone()));
        let routes = Routes { token, metrics: registry, host: None, drain };
        let admin = Admin::start(listen(address, "--admin").await?, routes, None)?;
        say(format_args!("Admin listener on {}", admin.address));
    }
    let (gateway, invitation) = door.start()?;
    say(invitation);
    let drained = async {
        drain.notified().await;
        gateway.drain(settings.drain).await;
    };
    tokio::select! {
        error = link::keep_attached(&options.world, settings.link_secret.as_deref(), &gateway) => return Err(error),
        error = failure_of(&gateway) => return Err(error),
        () = interrupts.next() => {}
        () = drained => {}
    }
    gateway.stop().await;
    Ok(Summary { text: "Stopped".into(), json: json!({ "stopped": true }) })
}

/// A gateway that is ready to start. Whatever could be wrong with its settings has been found.
struct Door(TcpListener, Option<net::Udp>, net::Options);

impl Door {
    async fn open(address: &str, settings: &Settings, registry: &mut Registry) -> Result<Door> {
        let options = net::Options {
            workers: settings.workers(),
            limits: settings.limits,
            front: settings.front.clone(),
            tls: settings.tls()?,
            key_rotation: settings.key_rotation,
            meters: Meters::new(registry),
        };
        let (listener, twin) = listen_twice(address, "--listen").await?;
        let udp = settings.udp.bind(listener.local_addr()?, twin)?;
        Ok(Door(listener, udp, options))
    }

    /// Also returns the line that tells players where it is.
    fn start(self) -> Result<(GatewayHandle, String)> {
        let Door(listener, udp, options) = self;
        if let Some(net::Udp { socket, transports, .. }) = &udp {
            let names: Vec<_> = transports.iter().map(|it| it.name()).collect();
            say(format_args!("Offering {} on UDP {}", names.join(" and "), socket.local_addr()?));
        }
        let scheme = if options.tls.is_some() { "https" } else { "http" };
        let (address, prefix) = (reachable(listener.local_addr()?), &options.front.prefix);
        let invitation = format!("Play at {scheme}://{address}{prefix}/");
        Ok((GatewayHandle::start(listener.into_std()?, udp, options), invitation))
    }
}

/// Resolves if one of the gateway's workers dies, which only a bug can cause.
async fn failure_of(gateway: &GatewayHandle) -> Error {
    while gateway.is_running() {
        tokio::time::sleep(Duration::from_millis(500)).await;
    }
    anyhow!("the gateway failed, as the log shows")
}

struct RunningWorld {
    host: Host,
    ending: Ending,
    _admin: Admin,
}

impl RunningWorld {
    async fn start(
        game: Game,
        options: WorldArgs,
        settings: &Settings,
        mut metrics: Registry,
    ) -> Result<RunningWorld> {
        let rules = maps::rules(&game, options.map.as_deref(), settings.tuning)?;
        let listener = listen(&options.admin, "--admin").await?;
        let (host, ending) =
            Host::start(rules, game, &options.data.path, settings, &mut metrics).await?;
        let token = Token::new(settings.admin_token.clone())?;
        let routes = Routes { token, metrics, host: Some(host.clone()), drain: None };
        let admin = Admin::start(listener, routes, Some(&options.data.path))?;
        say(format_args!(
            "Saving in {}; admin listener on {}",
            options.data.path.display(),
            admin.address
        ));
        let note = options.data.path.join("admin.json");
        say(format_args!(
            "Console at http://{}/, with the token in {}",
            admin.address,
            note.display()
        ));
        Ok(RunningWorld { host, ending, _admin: admin })
    }

    /// Runs until the world fails or is told to stop.
    async fn run(mut self, interrupts: &mut Interrupts) -> Result<Summary> {
        let mut stopping = false;
        loop {
            tokio::select! {
                ended = self.ending.wait() => break ended?,
                () = interrupts.next() => {
                    if std::mem::replace(&mut stopping, true) {
                        bail!("stopped without waiting for the disk; everything acknowledged is saved");
                    }
                    tracing::info!("saving and stopping; interrupt again to stop at once");
                    self.host.stop();
                }
            }
        }
        self.ending.finish().await;
        Ok(Summary {
            text: "Stopped, with everything saved".into(),
            json: json!({ "stopped": true, "saved": true }),
        })
    }
}
