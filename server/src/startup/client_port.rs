//! Binds the port that players connect to, and starts a gateway on it.

use std::net::SocketAddr;
use std::time::Duration;

use anyhow::{Error, Result, anyhow};
use prometheus_client::registry::Registry;
use tokio::net::TcpListener;
use zonecast_gateway::net::{self, GatewayHandle};
use zonecast_process::{listen_tcp_and_udp, reachable};

use super::process::Process;

/// A gateway that is ready to start. Whatever could be wrong with its settings has been found.
pub(crate) struct ClientPort {
    pub address: SocketAddr,
    listener: TcpListener,
    udp: Option<net::UdpConfig>,
    options: net::Options,
}

impl ClientPort {
    pub async fn bind(address: &str, process: &Process, registry: &mut Registry) -> Result<Self> {
        let settings = &process.settings;
        let options = net::Options {
            workers: settings.workers(),
            limits: settings.limits,
            http: settings.http.clone(),
            tls: settings.tls()?,
            key_rotation: settings.key_rotation,
            metrics: net::Metrics::new(registry),
        };
        let (listener, udp) = listen_tcp_and_udp(address, &process.option_name("listen")).await?;
        let address = listener.local_addr()?;
        Ok(ClientPort { address, listener, udp: settings.udp.bind(address, udp)?, options })
    }

    /// The address of the game's page.
    pub fn url(&self) -> String {
        let scheme = if self.options.tls.is_some() { "https" } else { "http" };
        format!("{scheme}://{}{}/", reachable(self.address), self.options.http.prefix)
    }

    pub fn udp_address(&self) -> Option<SocketAddr> {
        self.udp.as_ref()?.socket.local_addr().ok()
    }

    #[cfg_attr(not(unix), expect(unused_mut))]
    pub fn start_gateway(mut self, process: &Process) -> Result<GatewayHandle> {
        #[cfg(unix)]
        limit_sockets(&mut self.options, process)?;
        if let Some((udp, address)) = self.udp.as_ref().zip(self.udp_address()) {
            let names: Vec<_> = udp.transports.iter().map(|it| it.name()).collect();
            process.report(format_args!("Offering {} on UDP {address}", names.join(" and ")));
        }
        Ok(GatewayHandle::start(self.listener.into_std()?, self.udp, self.options))
    }
}

/// Leaves clients the file descriptors that the rest of the process can do without.
#[cfg(unix)]
fn limit_sockets(
    net::Options { limits, workers, .. }: &mut net::Options,
    process: &Process,
) -> Result<()> {
    /// For snapshots, recordings, links, the store and the admin listener.
    const SPARE: usize = 64;
    /// For each thread's event loop and io_uring.
    const PER_THREAD: usize = 5;
    let most = rlimit::Resource::NOFILE.get_soft()?.try_into().unwrap_or(usize::MAX);
    let open = std::fs::read_dir("/dev/fd").map_or(SPARE, Iterator::count);
    let kept = open + SPARE + PER_THREAD * (*workers + 1);
    limits.sockets = limits.sockets.min(most.saturating_sub(kept));
    let room = limits.websockets();
    anyhow::ensure!(
        room > 0,
        "a limit of {most} open files leaves no room for a player: raise `ulimit -n`"
    );
    if room < limits.players {
        process.report(format_args!(
            "A limit of {most} open files allows {room} WebSockets: raise `ulimit -n` for more"
        ));
    }
    Ok(())
}

/// Resolves if one of the gateway's workers dies, which only a bug can cause.
pub(crate) async fn wait_for_failure(gateway: &GatewayHandle) -> Error {
    while gateway.is_running() {
        tokio::time::sleep(Duration::from_millis(500)).await;
    }
    anyhow!("the gateway failed, as the log shows")
}
