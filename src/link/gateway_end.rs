//! A gateway's end of its link. It keeps trying, so either side may start first or be restarted.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Error, Result, anyhow, bail};
use tokio::net::{TcpStream, lookup_host};
use tokio::time::{sleep, timeout};
use zonecast_gateway::net::{FromWorld, GatewayHandle};
use zonecast_protocol::link::{ToGateway, ToWorld};

use super::handshake::{self, Refusal};
use super::queue::Queue;
use super::{PATIENCE, Reader, Writer, check_exposure};

const RETRY: Duration = Duration::from_millis(200);
/// The world logs each refusal.
const RETRY_REFUSED: Duration = Duration::from_secs(5);
const HEARTBEAT: Duration = Duration::from_secs(2);

/// Keeps `gateway` attached to the world at `address`. It gives up only if its settings are wrong
/// from the start: later, it has players who are better off waiting.
pub(crate) async fn keep_attached(
    address: &str,
    secret: Option<&str>,
    gateway: &GatewayHandle,
) -> Error {
    let (mut has_served, mut last_complaint) = (false, String::new());
    loop {
        let error = match connect(address, secret).await {
            Ok((reader, writer)) => {
                tracing::info!(world = address, "attached to the world");
                (has_served, last_complaint) = (true, String::new());
                let ended = relay(reader, writer, gateway).await;
                gateway.tell(FromWorld::Detached);
                ended.err().unwrap_or_else(|| anyhow!("the link has ended"))
            }
            Err(error) if !has_served && error.is::<Refusal>() => {
                return error.context(format!("cannot attach to the world at {address}"));
            }
            Err(error) => error,
        };
        let complaint = format!("{error:#}");
        if complaint != last_complaint {
            tracing::warn!(world = address, "waiting for the world: {complaint}");
            last_complaint = complaint;
        }
        sleep(if error.is::<Refusal>() { RETRY_REFUSED } else { RETRY }).await;
    }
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

async fn relay(mut reader: Reader, mut writer: Writer, gateway: &GatewayHandle) -> Result<()> {
    let ToGateway::Briefing(briefing) = reader.next().await? else { bail!("it sent no briefing") };
    let (queue, mut requests, overflow) = Queue::new();
    gateway
        .tell(FromWorld::Attached(briefing.into(), Arc::new(move |request| queue.push(request))));
    let write = async {
        loop {
            let message = match timeout(HEARTBEAT, requests.recv()).await {
                Ok(request) => request.context("the gateway has stopped")?,
                Err(_) => ToWorld::Heartbeat,
            };
            writer.write(&message, requests.is_empty()).await?;
        }
    };
    let read = async {
        loop {
            gateway.tell(match reader.next().await? {
                ToGateway::News(news) => FromWorld::News(news),
                ToGateway::Rooms(messages) => FromWorld::Rooms(messages),
                ToGateway::Netcode(netcode) => FromWorld::Netcode(netcode),
                ToGateway::Briefing(_) => bail!("it sent a second briefing"),
                ToGateway::Offices(_) => bail!("it is one of a cluster"),
            });
        }
    };
    tokio::select! {
        ended = write => ended,
        ended = read => ended,
        ended = overflow => ended,
    }
}
