//! A gateway's end of its link. It keeps trying, so either side may start first or be restarted.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Error, Result, anyhow, bail, ensure};
use tokio::net::{TcpStream, lookup_host};
use tokio::sync::mpsc;
use tokio::time::{sleep, timeout};
use zonecast_gateway::net::{FromWorld, GatewayHandle};
use zonecast_protocol::cluster::NodeId;
use zonecast_protocol::link::{Briefing, Caller, ToGateway, ToWorld};

use super::handshake::{self, Refusal};
use super::queue::Queue;
use super::{PATIENCE, Reader, Writer, check_exposure};

const RETRY: Duration = Duration::from_millis(200);
/// The world logs each refusal.
const RETRY_REFUSED: Duration = Duration::from_secs(5);
/// A call that is lost while a world is cut off should not keep it from the others for long afterwards.
const CALL_PATIENCE: Duration = Duration::from_secs(3);
pub(super) const HEARTBEAT: Duration = Duration::from_secs(2);

/// Keeps `gateway` attached to the world at `address`. It gives up only if its settings are wrong
/// from the start: later, it has players who are better off waiting.
pub(crate) async fn keep_attached(
    address: &str,
    secret: Option<&str>,
    gateway: &GatewayHandle,
) -> Error {
    let (mut has_served, mut last_complaint) = (false, String::new());
    loop {
        let error = match attach(address, secret).await {
            Ok((briefing, reader, writer)) => {
                tracing::info!(world = address, "attached to the world");
                (has_served, last_complaint) = (true, String::new());
                let ended = relay(briefing, reader, writer, gateway).await;
                gateway.tell(FromWorld::Detached);
                ended.err().unwrap_or_else(|| anyhow!("the link has ended"))
            }
            Err(error) if !has_served && error.is::<Refusal>() => {
                return error.context(format!("cannot attach to the world at {address}"));
            }
            Err(error) => error,
        };
        back_off(address, &error, &mut last_complaint).await;
    }
}

/// Says why there is no link, unless it has just said so, and waits until it is time to try again.
pub(super) async fn back_off(address: &str, error: &Error, last_complaint: &mut String) {
    let complaint = format!("{error:#}");
    if complaint != *last_complaint {
        tracing::warn!(world = address, "waiting for the world: {complaint}");
        *last_complaint = complaint;
    }
    sleep(if error.is::<Refusal>() { RETRY_REFUSED } else { RETRY }).await;
}

async fn connect(address: &str, secret: Option<&str>) -> Result<(Reader, Writer)> {
    let addresses: Vec<_> = lookup_host(address).await?.collect();
    for &address in &addresses {
        check_exposure(address, secret).map_err(|error| Refusal(error.to_string()))?;
    }
    let stream = timeout(PATIENCE, TcpStream::connect(&addresses[..]))
        .await
        .context("it does not answer")??;
    handshake::as_gateway(stream, secret).await
}

async fn attach(address: &str, secret: Option<&str>) -> Result<(Box<Briefing>, Reader, Writer)> {
    let (mut reader, writer) = connect(address, secret).await?;
    match reader.next().await? {
        ToGateway::Briefing(briefing) => Ok((briefing, reader, writer)),
        ToGateway::Node(_) => {
            bail!(Refusal("it is one of a cluster: use --store, not --world".into()))
        }
        _ => bail!("it sent no briefing"),
    }
}

/// Opens a link to one node of a cluster.
pub(super) async fn call(
    (node, address): (NodeId, &str),
    secret: Option<&str>,
    caller: Caller,
) -> Result<(Reader, Writer)> {
    let open = async {
        let (mut reader, mut writer) = connect(address, secret).await?;
        ensure!(
            reader.next::<ToGateway>().await? == ToGateway::Node(node),
            "it is not node {node}"
        );
        writer.write(&caller, true).await?;
        Ok((reader, writer))
    };
    timeout(CALL_PATIENCE, open).await.context("it does not answer")?
}

/// Writes what is queued, and a heartbeat when nothing has been for a while.
pub(super) async fn write_requests(
    mut writer: Writer,
    mut requests: mpsc::Receiver<ToWorld>,
) -> Result<()> {
    loop {
        let message = match timeout(HEARTBEAT, requests.recv()).await {
            Ok(request) => request.context("the gateway has no more use for it")?,
            Err(_) => ToWorld::Heartbeat,
        };
        writer.write(&message, requests.is_empty()).await?;
    }
}

async fn relay(
    briefing: Box<Briefing>,
    mut reader: Reader,
    writer: Writer,
    gateway: &GatewayHandle,
) -> Result<()> {
    let (queue, requests, overflow) = Queue::new();
    gateway
        .tell(FromWorld::Attached(briefing.into(), Arc::new(move |request| queue.push(request))));
    let read = async {
        loop {
            gateway.tell(match reader.next().await? {
                ToGateway::News(news) => FromWorld::News(news),
                ToGateway::Rooms(messages) => FromWorld::Rooms(messages),
                ToGateway::Netcode(netcode) => FromWorld::Netcode(netcode),
                ToGateway::Briefing(_) => bail!("it sent a second briefing"),
                ToGateway::Node(_) | ToGateway::Offices(_) => bail!("it is one of a cluster"),
            });
        }
    };
    tokio::select! {
        ended = write_requests(writer, requests) => ended,
        ended = read => ended,
        ended = overflow => ended,
    }
}
