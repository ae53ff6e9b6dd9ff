//! Opens a link to a world, and paces the retries when that fails.

use std::time::Duration;

use anyhow::{Context, Error, Result, ensure};
use tokio::net::{TcpStream, lookup_host};
use tokio::time::{sleep, timeout};
use zonecast_protocol::cluster::ClusterNodeId;
use zonecast_protocol::link::{Caller, ToGateway};

use super::framing::{Reader, TIMEOUT, Writer};
use super::handshake::{self, LinkRefused};
use super::secret::check_exposure;

const RETRY: Duration = Duration::from_millis(200);
/// The world logs each refusal.
const RETRY_REFUSED: Duration = Duration::from_secs(5);
/// A call that is lost while a world is cut off should not keep it from the others for long afterwards.
const NODE_CONNECT_TIMEOUT: Duration = Duration::from_secs(3);

/// Connects to the world at one address.
pub(crate) struct Dialler {
    pub address: String,
    secret: Option<String>,
    /// The same one is logged once, however often it is tried.
    last_error: String,
}

impl Dialler {
    pub fn new(address: &str, secret: Option<&str>) -> Dialler {
        let (address, secret) = (address.into(), secret.map(String::from));
        Dialler { address, secret, last_error: String::new() }
    }

    /// Opens a link to whichever world listens there.
    pub async fn connect(&self, caller: &str) -> Result<(Reader, Writer)> {
        let secret = self.secret.as_deref();
        let addresses: Vec<_> = lookup_host(&self.address).await?.collect();
        for &address in &addresses {
            check_exposure(address, secret).map_err(|error| LinkRefused(error.to_string()))?;
        }
        let stream = timeout(TIMEOUT, TcpStream::connect(&addresses[..]))
            .await
            .context("it does not answer")??;
        handshake::connect(stream, secret, caller).await
    }

    /// Opens a link to one node of a cluster.
    pub async fn connect_to_node(
        &self,
        node: ClusterNodeId,
        caller: Caller,
    ) -> Result<(Reader, Writer)> {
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
        timeout(NODE_CONNECT_TIMEOUT, open).await.context("it does not answer")?
    }

    /// The link is in use, so its end is logged whatever the cause.
    pub fn note_success(&mut self) {
        self.last_error.clear();
    }

    /// Says why there is no link, and waits until it is time to try again.
    pub async fn back_off(&mut self, error: &Error) {
        let message = format!("{error:#}");
        if message != self.last_error {
            tracing::warn!(world = self.address, "waiting for the world: {message}");
            self.last_error = message;
        }
        sleep(if error.is::<LinkRefused>() { RETRY_REFUSED } else { RETRY }).await;
    }
}
