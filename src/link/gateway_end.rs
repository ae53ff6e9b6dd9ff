//! A gateway's end of its link. It keeps trying, so either side may start first or be restarted.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Error, Result, anyhow, bail};
use tokio::net::{TcpStream, lookup_host};
use tokio::sync::mpsc;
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

pub(super) async fn connect(address: &str, secret: Option<&str>) -> Result<(Reader, Writer)> {
    let addresses: Vec<_> = lookup_host(address).await?.collect();
    for &address in &addresses {
        check_exposure(address, secret).map_err(|error| Refusal(error.to_string()))?;
    }
    let stream = timeout(PATIENCE, TcpStream::connect(&addresses[..]))
        .await
        .context("it does not answer")??;
    handshake::as_gateway(stream, secret).await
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

async fn relay(mut reader: Reader, writer: Writer, gateway: &GatewayHandle) -> Result<()> {
    let ToGateway::Briefing(briefing) = reader.next().await? else { bail!("it sent no briefing") };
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
                ToGateway::Offices(_) => bail!("it is one of a cluster"),
            });
        }
    };
    tokio::select! {
        ended = write_requests(writer, requests) => ended,
        ended = read => ended,
        ended = overflow => ended,
    }
}
