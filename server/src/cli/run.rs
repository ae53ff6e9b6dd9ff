//! `serve`, `world` and `gateway`: the same two halves, together or apart.

use std::future::pending;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Error, Result, anyhow, bail, ensure};
use clap::Args;
use futures_util::future::OptionFuture;
use prometheus_client::registry::Registry;
use serde_json::json;
use tokio::net::TcpListener;
use tokio::sync::Notify;
use zonecast_gateway::net::{self, GatewayHandle};
use zonecast_persistence::PostgresStore;

use super::{DataDir, SettingsArgs, Summary};
use crate::admin::{self, Admin, AdminConfig};
use crate::cluster::{self, Lookout, StoreUrl};
use crate::definition::GameDefinition;
use crate::host::{ClusterConfig, Host, Running};
use crate::settings::{Scope, Settings};
use crate::{link, maps, metrics};
use zonecast_http::Token;
use zonecast_process::{Interrupts, listen, listen_twice, reachable, say};

const ANY_PORT: &str = "127.0.0.1:0";

#[derive(Args)]
struct WorldArgs {
    #[command(flatten)]
    data: DataDir,
    /// A Tiled file, or `blank:SIDE` for an empty square of that many metres [default: the game's own maps]
    #[arg(long, env = "ZONECAST_MAP")]
    map: Option<String>,
    /// Where to listen for the console, metrics and live snapshots
    #[arg(long, value_name = "ADDR", env = "ZONECAST_ADMIN", default_value = ANY_PORT)]
    admin: String,
    #[command(flatten)]
    url: StoreUrl,
    /// Where the rest of a cluster reaches this world's link [default: where that listens]
    #[arg(long, value_name = "HOST:PORT", env = "ZONECAST_ADVERTISE", requires = "store")]
    advertise: Option<String>,
}

#[derive(Args)]
pub(super) struct Serve {
    /// Where to listen for players
    #[arg(long, value_name = "ADDR", env = "ZONECAST_LISTEN", default_value = "127.0.0.1:7777")]
    listen: String,
    /// Where to listen for the rest of a cluster [default: a free loopback port]
    #[arg(long, value_name = "ADDR", env = "ZONECAST_LINK", requires = "store")]
    link: Option<String>,
    #[command(flatten)]
    world: WorldArgs,
    #[command(flatten)]
    settings: SettingsArgs,
}

#[derive(Args)]
pub(super) struct World {
    /// Where to listen for gateways, and for the other worlds of a cluster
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

pub(super) async fn serve(game: GameDefinition, options: Serve) -> Result<Summary> {
    let is_clustered = options.world.url.store.is_some();
    let obeys: fn(Scope) -> bool = if is_clustered { |_| true } else { |it| it != Scope::Link };
    let refusal = "is for `world`, `gateway` and clusters; `serve` alone has no link";
    let settings = options.settings.load(obeys, refusal)?;
    let mut interrupts = Interrupts::new()?;
    let mut registry = metrics::registry();
    let door = Door::open(&options.listen, &settings, &mut registry).await?;
    let link = match is_clustered {
        true => {
            Some(open_link(options.link.as_deref().unwrap_or(ANY_PORT), "--link", &settings).await?)
        }
        false => None,
    };
    let store = connect(&options.world.url, &mut interrupts).await?;
    let mut lookout = door.lookout(store.clone(), &settings, &mut registry)?;
    let starting = RunningWorld::start(game, options.world, (link, store), &settings, registry);
    let world = unless_interrupted(starting, &mut interrupts).await?;
    let (gateway, invitation) = door.start()?;
    if !is_clustered {
        link::attach_in_process(&world.host, &gateway)?;
    }
    say(invitation);

    let failure = async {
        let Some(lookout) = &mut lookout else { return pending().await };
        lookout.keep_linked(settings.link_secret.as_deref(), &gateway).await
    };
    let ended = tokio::select! {
        ended = world.run(&mut interrupts) => ended,
        error = failure_of(&gateway) => Err(error),
        error = failure => Err(error),
    };
    gateway.stop().await;
    OptionFuture::from(lookout.map(Lookout::leave)).await;
    ended
}

pub(super) async fn world(game: GameDefinition, options: World) -> Result<Summary> {
    let settings =
        options.settings.load(|scope| scope != Scope::Gateway, "is for `serve` and `gateway`")?;
    let mut interrupts = Interrupts::new()?;
    let link = open_link(&options.listen, "--listen", &settings).await?;
    let (address, store) =
        (link.local_addr()?, connect(&options.world.url, &mut interrupts).await?);
    let starting = RunningWorld::start(
        game,
        options.world,
        (Some(link), store),
        &settings,
        metrics::registry(),
    );
    let world = unless_interrupted(starting, &mut interrupts).await?;
    say(format_args!("Gateways connect to {address}"));
    world.run(&mut interrupts).await
}

async fn open_link(address: &str, flag: &str, settings: &Settings) -> Result<TcpListener> {
    let listener = listen(address, flag).await?;
    link::check_exposure(listener.local_addr()?, settings.link_secret.as_deref())?;
    link::secret_or_local(settings.link_secret.as_deref())?;
    Ok(listener)
}

async fn connect(url: &StoreUrl, interrupts: &mut Interrupts) -> Result<Option<PostgresStore>> {
    let Some(url) = &url.store else { return Ok(None) };
    unless_interrupted(cluster::connect(url), interrupts).await.map(Some)
}

/// For a start, which may wait for a store for ever.
async fn unless_interrupted<T>(
    starting: impl Future<Output = Result<T>>,
    interrupts: &mut Interrupts,
) -> Result<T> {
    tokio::select! {
        biased;
        started = starting => started,
        () = interrupts.next() => bail!("interrupted before it had started"),
    }
}

pub(super) async fn gateway(options: Gateway) -> Result<Summary> {
    let settings = options.settings.load(
        |scope| matches!(scope, Scope::Link | Scope::Gateway | Scope::Process),
        "is the world's setting, and gateways get it from there",
    )?;
    check_port(&options.world, "--world")?;
    link::secret_or_local(settings.link_secret.as_deref())?;
    let mut interrupts = Interrupts::new()?;
    let (mut registry, drain) = (metrics::registry(), Arc::new(Notify::new()));
    let door = Door::open(&options.listen, &settings, &mut registry).await?;
    let store = connect(&options.url, &mut interrupts).await?;
    let mut lookout = door.lookout(store, &settings, &mut registry)?;
    if let Some(address) = &options.admin {
        let token = settings.admin_token.clone();
        ensure!(
            token.is_some(),
            "--admin needs `admin.token`, since a gateway has nowhere to note one"
        );
        let (token, drain) = (Token::new(token)?, Some(drain.clone()));
        let proxies = settings.front.proxies.clone();
        let config = AdminConfig { token, proxies, metrics: registry, host: None, drain };
        let admin = Admin::start(listen(address, "--admin").await?, config, None)?;
        say(format_args!("Admin listener on {}", admin.address));
    }
    let (gateway, invitation) = door.start()?;
    say(invitation);
    let drained = async {
        drain.notified().await;
        gateway.drain(settings.drain).await;
    };
    let (secret, linked) = (settings.link_secret.as_deref(), lookout.as_mut());
    let failure = async {
        match linked {
            Some(lookout) => lookout.keep_linked(secret, &gateway).await,
            None => link::keep_attached(&options.world, secret, &gateway).await,
        }
    };
    tokio::select! {
        error = failure => return Err(error),
        error = failure_of(&gateway) => return Err(error),
        () = interrupts.next() => {}
        () = drained => {}
    }
    gateway.stop().await;
    OptionFuture::from(lookout.map(Lookout::leave)).await;
    Ok(Summary { text: "Stopped".into(), json: json!({ "stopped": true }) })
}

/// A gateway that is ready to start. Whatever could be wrong with its settings has been found.
struct Door(TcpListener, Option<net::UdpConfig>, net::Options);

impl Door {
    async fn open(address: &str, settings: &Settings, registry: &mut Registry) -> Result<Door> {
        let options = net::Options {
            workers: settings.workers(),
            limits: settings.limits,
            http: settings.front.clone(),
            tls: settings.tls()?,
            key_rotation: settings.key_rotation,
            metrics: net::Metrics::new(registry),
        };
        let (listener, twin) = listen_twice(address, "--listen").await?;
        let udp = settings.udp.bind(listener.local_addr()?, twin)?;
        Ok(Door(listener, udp, options))
    }

    fn lookout(
        &self,
        store: Option<PostgresStore>,
        settings: &Settings,
        registry: &mut Registry,
    ) -> Result<Option<Lookout>> {
        let address = self.0.local_addr()?.to_string();
        Ok(store.map(|store| Lookout::new(store, address, settings.lease, registry)))
    }

    /// Also returns the line that tells players where it is.
    fn start(self) -> Result<(GatewayHandle, String)> {
        let Door(listener, udp, mut options) = self;
        #[cfg(unix)]
        share_descriptors(&mut options)?;
        if let Some(net::UdpConfig { socket, transports, .. }) = &udp {
            let names: Vec<_> = transports.iter().map(|it| it.name()).collect();
            say(format_args!("Offering {} on UDP {}", names.join(" and "), socket.local_addr()?));
        }
        let scheme = if options.tls.is_some() { "https" } else { "http" };
        let (address, prefix) = (reachable(listener.local_addr()?), &options.http.prefix);
        let invitation = format!("Play at {scheme}://{address}{prefix}/");
        Ok((GatewayHandle::start(listener.into_std()?, udp, options), invitation))
    }
}

/// Leaves clients the file descriptors that the rest of the process can do without.
#[cfg(unix)]
fn share_descriptors(net::Options { limits, workers, .. }: &mut net::Options) -> Result<()> {
    /// For snapshots, recordings, links, the store and the admin listener.
    const SPARE: usize = 64;
    /// For each thread's event loop.
    const PER_THREAD: usize = 4;
    let most = rlimit::Resource::NOFILE.get_soft()?.try_into().unwrap_or(usize::MAX);
    let open = std::fs::read_dir("/dev/fd").map_or(SPARE, Iterator::count);
    let kept = open + SPARE + PER_THREAD * (*workers + 1);
    limits.sockets = limits.sockets.min(most.saturating_sub(kept));
    let room = limits.websockets();
    ensure!(
        room > 0,
        "a limit of {most} open files leaves no room for a player: raise `ulimit -n`"
    );
    if room < limits.players {
        say(format_args!(
            "A limit of {most} open files allows {room} WebSockets: raise `ulimit -n` for more"
        ));
    }
    Ok(())
}

/// Resolves if one of the gateway's workers dies, which only a bug can cause.
async fn failure_of(gateway: &GatewayHandle) -> Error {
    while gateway.is_running() {
        tokio::time::sleep(Duration::from_millis(500)).await;
    }
    anyhow!("the gateway failed, as the log shows")
}

/// The address that a world gives its cluster.
fn advertised(chosen: Option<String>, link: &TcpListener) -> Result<String> {
    let own = link.local_addr()?;
    ensure!(
        chosen.is_some() || !own.ip().is_unspecified(),
        "the others cannot reach this world at {own}: say where they can with --advertise"
    );
    let address = chosen.unwrap_or_else(|| own.to_string());
    check_port(&address, "--advertise").map(|()| address)
}

fn check_port(address: &str, flag: &str) -> Result<()> {
    let port = address.rsplit_once(':').and_then(|(_, port)| port.parse::<u16>().ok());
    port.map(drop).with_context(|| format!("{flag} takes HOST:PORT, not {address:?}"))
}

struct RunningWorld {
    host: Host,
    running: Running,
    drain: Arc<Notify>,
    _admin: Admin,
}

impl RunningWorld {
    async fn start(
        mut game: GameDefinition,
        options: WorldArgs,
        (link, store): (Option<TcpListener>, Option<PostgresStore>),
        settings: &Settings,
        mut metrics: Registry,
    ) -> Result<RunningWorld> {
        let rules = maps::prepare(&mut game, options.map.as_deref(), settings.tuning)?;
        let listener = listen(&options.admin, "--admin").await?;
        let enlist = |(store, link)| {
            anyhow::Ok(ClusterConfig {
                store,
                secret: settings.link_secret.clone(),
                address: advertised(options.advertise, link)?,
            })
        };
        let enlistment = store.zip(link.as_ref()).map(enlist).transpose()?;
        let (host, running) =
            Host::start(rules, game, (&options.data.path, enlistment), settings, &mut metrics)
                .await?;
        let secret = settings.link_secret.clone();
        link.map(|it| actix::spawn(link::accept(it, host.clone(), secret, admin::answer_peer)));
        let drain = Arc::new(Notify::new());
        let token = Token::new(settings.admin_token.clone())?;
        let config = AdminConfig {
            token,
            proxies: settings.front.proxies.clone(),
            metrics,
            host: Some(host.clone()),
            drain: host.cluster.as_ref().map(|_| drain.clone()),
        };
        let admin = Admin::start(listener, config, Some(&options.data.path))?;
        let place = host
            .cluster
            .as_ref()
            .map_or(options.data.path.display().to_string(), |it| it.store.to_string());
        say(format_args!("Saving in {place}; admin listener on {}", admin.address));
        let note = options.data.path.join("admin.json");
        say(format_args!(
            "Console at http://{}/, with the token in {}",
            admin.address,
            note.display()
        ));
        Ok(RunningWorld { host, running, drain, _admin: admin })
    }

    /// Runs until the world fails or is told to stop.
    async fn run(mut self, interrupts: &mut Interrupts) -> Result<Summary> {
        let mut stopping = false;
        loop {
            tokio::select! {
                ended = &mut self.running => break ended??,
                () = self.drain.notified() => self.host.stop(),
                () = interrupts.next() => {
                    if std::mem::replace(&mut stopping, true) {
                        bail!("stopped without waiting for the disk; everything acknowledged is saved");
                    }
                    tracing::info!("saving and stopping; interrupt again to stop at once");
                    self.host.stop();
                }
            }
        }
        Ok(Summary {
            text: "Stopped, with everything saved".into(),
            json: json!({ "stopped": true, "saved": true }),
        })
    }
}
