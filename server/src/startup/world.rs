//! The world's half of a server, with its link port and admin listener, and the `world` process.

use std::net::SocketAddr;
use std::path::PathBuf;

use anyhow::{Result, bail, ensure};
use prometheus_client::registry::Registry;
use tokio::net::TcpListener;
use zonecast_http::Token;
use zonecast_persistence::PostgresStore;
use zonecast_process::listen;

use super::process::{Process, check_port};
use crate::admin::{Admin, AdminConfig, answer_peer};
use crate::game::PreparedGame;
use crate::host::{ClusterConfig, Host, Resources, WorldTask};
use crate::{cluster, link, metrics};

pub(crate) struct WorldConfig {
    pub data: PathBuf,
    /// `None` for no admin listener.
    pub admin: Option<String>,
    /// The URL of a cluster's database.
    pub store: Option<String>,
    /// Where the rest of a cluster reaches the link port, if not where that listens.
    pub advertise: Option<String>,
}

/// Runs a world whose link port is at `address`, until it is stopped or fails.
pub(crate) async fn run_world(
    game: PreparedGame,
    address: &str,
    config: WorldConfig,
    process: &Process,
) -> Result<()> {
    let link = bind_link_port(address, "--listen", process).await?;
    let (address, store) = (link.local_addr()?, process.connect(config.store.as_deref()).await?);
    let start = RunningWorld::start(game, config, Some(link), store, process, metrics::registry());
    let world = process.unless_stopped(start).await?;
    process.report(format_args!("Gateways connect to {address}"));
    world.run(process).await
}

pub(super) async fn bind_link_port(
    address: &str,
    flag: &str,
    process: &Process,
) -> Result<TcpListener> {
    let (listener, secret) =
        (listen(address, flag).await?, process.settings.link_secret.as_deref());
    link::check_exposure(listener.local_addr()?, secret)?;
    link::secret_or_local(secret)?;
    Ok(listener)
}

/// The address that a world gives its cluster.
fn advertised_address(chosen: Option<String>, link: SocketAddr) -> Result<String> {
    ensure!(
        chosen.is_some() || !link.ip().is_unspecified(),
        "the others cannot reach this world at {link}: say where they can with --advertise"
    );
    let address = chosen.unwrap_or_else(|| link.to_string());
    check_port(&address, "--advertise").map(|()| address)
}

pub(super) struct RunningWorld {
    pub host: Host,
    pub admin: Option<Admin>,
    task: WorldTask,
}

impl RunningWorld {
    /// With a `store`, which needs a `link`, the world joins a cluster.
    pub async fn start(
        game: PreparedGame,
        WorldConfig { data, admin, advertise, .. }: WorldConfig,
        link: Option<TcpListener>,
        store: Option<PostgresStore>,
        process: &Process,
        mut metrics: Registry,
    ) -> Result<RunningWorld> {
        let (settings, secret) = (&process.settings, process.settings.link_secret.clone());
        let listener = match admin {
            Some(address) => Some(listen(&address, &process.option_name("admin")).await?),
            None => None,
        };
        let place = store.as_ref().map_or(data.display().to_string(), ToString::to_string);
        let resources =
            Resources::new(game, &data, settings, process.stopping.clone(), &mut metrics)?;
        let (host, task) = match (store, link) {
            (Some(store), Some(link)) => {
                let address = advertised_address(advertise, link.local_addr()?)?;
                let config = ClusterConfig { store, secret: secret.clone(), address };
                let (host, task) = cluster::start_world(resources, config, &mut metrics).await?;
                actix::spawn(cluster::serve_links(link, host.clone(), secret, answer_peer));
                (host, task)
            }
            (_, link) => {
                let dir = std::path::absolute(&data)?;
                let made = format!("Made a new world, since there was none in {}", dir.display());
                let (host, task) = Host::start_alone(resources, || process.report(made)).await?;
                link.map(|link| actix::spawn(link::accept_gateways(link, host.clone(), secret)));
                (host, task)
            }
        };
        let mut world = RunningWorld { host, admin: None, task };
        if let Some(listener) = listener {
            let config = AdminConfig {
                token: Token::new(settings.admin_token.clone())?,
                proxies: settings.http.proxies.clone(),
                metrics,
                host: Some(world.host.clone()),
                drain: world.host.cluster.as_ref().map(|_| process.stopping.clone()),
            };
            let address = world.admin.insert(Admin::start(listener, config, Some(&data))?).address;
            process.report(format_args!("Saving in {place}; admin listener on {address}"));
            process.report(format_args!(
                "Console at http://{address}/, with the token in {}",
                data.join("admin.json").display()
            ));
        }
        Ok(world)
    }

    /// Runs until the world has stopped or failed.
    pub async fn run(self, process: &Process) -> Result<()> {
        tokio::select! {
            ended = self.task => ended?,
            () = process.aborting.cancelled() => {
                bail!("stopped without waiting for the disk; everything acknowledged is saved");
            }
        }
    }
}
