//! `serve`: a world and a gateway in one process.

use std::future::pending;
use std::net::SocketAddr;
use std::sync::Arc;

use anyhow::Result;
use zonecast_gateway::net::{FromWorld, GatewayHandle};

use super::client_port::{ClientPort, wait_for_failure};
use super::process::Process;
use super::world::{RunningWorld, WorldConfig, bind_link_port};
use crate::cluster::GatewayMember;
use crate::game::PreparedGame;
use crate::host::Host;
use crate::metrics;
use crate::node::ForGateway;

pub(crate) struct ServeConfig {
    pub listen: String,
    /// In a cluster, where to listen for the other processes.
    pub link: Option<String>,
    pub world: WorldConfig,
}

/// Where a running server listens.
#[derive(Debug)]
pub(crate) struct Addresses {
    pub tcp: SocketAddr,
    pub udp: Option<SocketAddr>,
    pub admin: Option<SocketAddr>,
    pub url: String,
}

/// Runs until the server is stopped or fails. `on_ready` is called once players can connect.
pub(crate) async fn serve(
    game: PreparedGame,
    config: ServeConfig,
    process: &Process,
    on_ready: impl FnOnce(Addresses),
) -> Result<()> {
    let (settings, mut registry) = (&process.settings, metrics::registry());
    let port = ClientPort::bind(&config.listen, process, &mut registry).await?;
    let link = match &config.link {
        Some(address) => Some(bind_link_port(address, "--link", process).await?),
        None => None,
    };
    let store = process.connect(config.world.store.as_deref()).await?;
    let mut member = (store.clone())
        .map(|store| GatewayMember::new(store, port.address, settings.lease, &mut registry));
    let start = RunningWorld::start(game, config.world, link, store, process, registry);
    let world = process.unless_stopped(start).await?;

    let admin = world.admin.as_ref().map(|admin| admin.address);
    let addresses =
        Addresses { tcp: port.address, udp: port.udp_address(), admin, url: port.url() };
    let gateway = port.start_gateway(process)?;
    if member.is_none() {
        attach_in_process(&world.host, &gateway)?;
    }
    process.report(format_args!("Play at {}", addresses.url));
    on_ready(addresses);

    let link_failure = async {
        let Some(member) = &mut member else { return pending().await };
        member.keep_linked(settings.link_secret.as_deref(), &gateway).await
    };
    let ended = tokio::select! {
        ended = world.run(process) => ended,
        error = wait_for_failure(&gateway) => Err(error),
        error = link_failure => Err(error),
    };
    gateway.stop().await;
    if let Some(member) = member {
        member.leave().await;
    }
    if process.is_embedded {
        gateway.join_threads();
    }
    ended
}

/// Attaches a gateway in the world's own process. It gets the same messages as over a link, by reference.
fn attach_in_process(host: &Host, gateway: &GatewayHandle) -> Result<()> {
    let (mut netcode, run) = (host.live_settings.subscribe(), host.world.current_run()?);
    run.dispatcher.attach(None, |link| {
        let (dispatcher, gateway) = (run.dispatcher.clone(), gateway.clone());
        let send_to_world = move |message| {
            dispatcher.dispatch(|node| node.on_gateway_message(link, message));
            // There is no link that could be congested.
            false
        };
        gateway.send(FromWorld::Attached(host.world_info(&run).into(), Arc::new(send_to_world)));
        move |item| match item {
            ForGateway::Feed(feed) => gateway.send(FromWorld::Feed(link.gateway, feed)),
            ForGateway::Http(number, response) => gateway.send(FromWorld::Http(number, response)),
            ForGateway::Rooms(messages) => gateway.send(FromWorld::Rooms(messages)),
        }
    });
    let gateway = gateway.clone();
    tokio::spawn(async move {
        while netcode.changed().await.is_ok() {
            gateway.send(FromWorld::Netcode(*netcode.borrow_and_update()));
        }
    });
    Ok(())
}
