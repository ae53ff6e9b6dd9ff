//! The `gateway` process, which serves players from a world in another process, or from a cluster.

use anyhow::{Result, ensure};
use tokio_util::sync::CancellationToken;
use zonecast_http::Token;
use zonecast_process::listen;

use super::client_port::{ClientPort, wait_for_failure};
use super::process::{Process, check_port};
use crate::admin::{Admin, AdminConfig};
use crate::cluster::GatewayMember;
use crate::{link, metrics};

pub(crate) struct GatewayConfig {
    pub listen: String,
    /// The world's link port. A cluster's gateway does not use it.
    pub world: String,
    /// The URL of a cluster's database.
    pub store: Option<String>,
    pub admin: Option<String>,
}

/// Runs until the process is stopped or drained, or fails.
pub(crate) async fn run_gateway(config: GatewayConfig, process: &Process) -> Result<()> {
    let (settings, secret) = (&process.settings, process.settings.link_secret.as_deref());
    check_port(&config.world, "--world")?;
    link::secret_or_local(secret)?;
    let (mut registry, drain) = (metrics::registry(), CancellationToken::new());
    let port = ClientPort::bind(&config.listen, process, &mut registry).await?;
    let store = process.connect(config.store.as_deref()).await?;
    let mut member =
        store.map(|store| GatewayMember::new(store, port.address, settings.lease, &mut registry));
    if let Some(address) = &config.admin {
        let token = settings.admin_token.clone();
        ensure!(
            token.is_some(),
            "--admin needs `admin.token`, since a gateway has nowhere to note one"
        );
        let (token, drain) = (Token::new(token)?, Some(drain.clone()));
        let proxies = settings.http.proxies.clone();
        let config = AdminConfig { token, proxies, metrics: registry, host: None, drain };
        let admin = Admin::start(listen(address, "--admin").await?, config, None)?;
        process.report(format_args!("Admin listener on {}", admin.address));
    }
    let (url, gateway) = (port.url(), port.start_gateway(process)?);
    process.report(format_args!("Play at {url}"));

    let drained = async {
        drain.cancelled().await;
        gateway.drain(settings.drain).await;
    };
    let link_failure = async {
        match &mut member {
            Some(member) => member.keep_linked(secret, &gateway).await,
            None => link::keep_attached(&config.world, secret, &gateway).await,
        }
    };
    tokio::select! {
        error = link_failure => return Err(error),
        error = wait_for_failure(&gateway) => return Err(error),
        () = process.stopping.cancelled() => {}
        () = drained => {}
    }
    gateway.stop().await;
    if let Some(member) = member {
        member.leave().await;
    }
    Ok(())
}
