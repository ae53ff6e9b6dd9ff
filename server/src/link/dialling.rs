//! Calling a world, and calling again whenever the link ends.

use std::time::Duration;

use anyhow::{Context, Error, Result, ensure};
use tokio::net::{TcpStream, lookup_host};
use tokio::time::{sleep, timeout};
use zonecast_protocol::cluster::NodeId;
use zonecast_protocol::link::{Caller, ToGateway};

use super::handshake::{self, Refusal};
use super::{PATIENCE, Reader, Writer, check_exposure};

const RETRY: Duration = Duration::from_millis(200);
/// The world logs each refusal.
const RETRY_REFUSED: Duration = Duration::from_secs(5);
/// A call that is lost while a world is cut off should not keep it from the others for long afterwards.
const CALL_PATIENCE: Duration = Duration::from_secs(3);

/// The way to the world at one address.
pub(super) struct Dialler {
    pub address: String,
    secret: Option<String>,
    /// The same one is logged once, however often it is tried.
    last_complaint: String,
}

impl Dialler {
    pub fn new(address: &str, secret: Option<&str>) -> Dialler {
        let (address, secret) = (address.into(), secret.map(String::from));
        Dialler { address, secret, last_complaint: String::new() }
    }

    /// Opens a link to whichever world listens there.
    pub async fn connect(&self, caller: &str) -> Result<(Reader, Writer)> {
        let secret = self.secret.as_deref();
        let addresses: Vec<_> = lookup_host(&self.address).await?.collect();
        for &address in &addresses {
            check_exposure(address, secret).map_err(|error| Refusal(error.to_string()))?;
        }
        let stream = timeout(PATIENCE, TcpStream::connect(&addresses[..]))
            .await
            .context("it does not answer")??;
        handshake::as_gateway(stream, secret, caller).await
    }

    /// Opens a link to one node of a cluster.
    pub async fn call(&self, node: NodeId, caller: Caller) -> Result<(Reader, Writer)> {
        let open = async {
            let name = match &caller {
                Caller::World(from) => &format!("world-{from}.zonecast"),
                Caller::Gateway(_) => "gateway",
                Caller::Console => "console",
            };
            let (mut reader, mut writer) = self.connect(name).await?;
            let answer: ToGateway = reader.next().await?;
            ensure!(answer == ToGateway::Node(node), "it is not node {node}");
            writer.write(&caller, true).await?;
            Ok((reader, writer))
        };
        timeout(CALL_PATIENCE, open).await.context("it does not answer")?
    }

    /// The link is in use, so its end is news whatever the cause.
    pub fn note_success(&mut self) {
        self.last_complaint.clear();
    }

    /// Says why there is no link, and waits until it is time to try again.
    pub async fn back_off(&mut self, error: &Error) {
        let complaint = format!("{error:#}");
        if complaint != self.last_complaint {
            tracing::warn!(world = self.address, "waiting for the world: {complaint}");
            self.last_complaint = complaint;
        }
        sleep(if error.is::<Refusal>() { RETRY_REFUSED } else { RETRY }).await;
    }
}
