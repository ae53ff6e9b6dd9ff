//! A gateway's end of its link. It keeps trying, so either side may start first or be restarted.

use std::sync::Arc;

use anyhow::{Error, Result, anyhow, bail};
use zonecast_gateway::net::{FromWorld, GatewayHandle};
use zonecast_protocol::link::{ToGateway, ToWorld, WorldInfo};

use super::dialler::Dialler;
use super::framing::{Reader, Writer};
use super::handshake::LinkRefused;
use super::queue::Queue;

/// Keeps `gateway` attached to the world at `address`. It gives up only if its settings are wrong
/// from the start: later, it has players who are better off waiting.
pub(crate) async fn keep_attached(
    address: &str,
    secret: Option<&str>,
    gateway: &GatewayHandle,
) -> Error {
    let (mut dialler, mut has_served) = (Dialler::new(address, secret), false);
    loop {
        let error = match attach(&dialler).await {
            Ok((world_info, reader, writer)) => {
                tracing::info!(world = address, "attached to the world");
                has_served = true;
                dialler.note_success();
                let ended = relay(world_info, reader, writer, |it| gateway.send(it)).await;
                gateway.send(FromWorld::Detached);
                ended.err().unwrap_or_else(|| anyhow!("the link has ended"))
            }
            Err(error) if !has_served && error.is::<LinkRefused>() => {
                return error.context(format!("cannot attach to the world at {address}"));
            }
            Err(error) => error,
        };
        dialler.back_off(&error).await;
    }
}

/// Attaches to a world on this machine as a gateway with no players, and passes on all that it says.
/// It is for the engine's own measurements.
pub async fn follow_world(
    address: &str,
    mut on_message: impl FnMut(ToGateway<'static>),
) -> Result<()> {
    let (world_info, mut reader, writer) = attach(&Dialler::new(address, None)).await?;
    on_message(ToGateway::WorldInfo(world_info));
    let (_queue, write) = Queue::writing_to(writer, ToWorld::Heartbeat);
    let read = async {
        loop {
            on_message(reader.next().await?);
        }
    };
    tokio::select! {
        ended = write => ended,
        ended = read => ended,
    }
}

pub(crate) async fn attach(dialler: &Dialler) -> Result<(Box<WorldInfo>, Reader, Writer)> {
    let (mut reader, writer) = dialler.connect("gateway").await?;
    match reader.next().await? {
        ToGateway::WorldInfo(world_info) => Ok((world_info, reader, writer)),
        ToGateway::Node(_) => {
            bail!(LinkRefused("it is one of a cluster: use --store, not --world".into()))
        }
        _ => bail!("it sent no world info"),
    }
}

/// Passes messages both ways, until the link ends.
pub(crate) async fn relay(
    world_info: Box<WorldInfo>,
    mut reader: Reader,
    writer: Writer,
    to_gateway: impl Fn(FromWorld),
) -> Result<()> {
    let (queue, write) = Queue::writing_to(writer, ToWorld::Heartbeat);
    to_gateway(FromWorld::Attached(
        world_info.into(),
        Arc::new(move |request| queue.push(request)),
    ));
    let read = async {
        loop {
            to_gateway(match reader.next().await? {
                ToGateway::WorldUpdate(update) => FromWorld::WorldUpdate(update),
                ToGateway::Rooms(messages) => FromWorld::Rooms(messages),
                ToGateway::Http(number, response) => FromWorld::Http(number, response),
                ToGateway::Netcode(netcode) => FromWorld::Netcode(netcode),
                ToGateway::WorldInfo(_) => bail!("it sent its world info twice"),
                ToGateway::Node(_) | ToGateway::WorldRoles(_) => bail!("it is one of a cluster"),
            });
        }
    };
    tokio::select! {
        ended = write => ended,
        ended = read => ended,
    }
}
