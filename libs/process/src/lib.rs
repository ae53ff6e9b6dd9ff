//! What commands need from the operating system: standard output, the log, listeners and signals.

mod command;
pub mod logging;

use std::fmt::Display;
use std::fs::File;
use std::io::{Read, Write};
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr, UdpSocket};

use anyhow::{Context, Result, anyhow};
use tokio::net::{TcpListener, TcpSocket};

pub use crate::command::{CliOutput, DataDir, block_on};

/// Prints a line, in which nothing steers a terminal. Nobody reading it is no reason to stop.
pub fn say(line: impl Display) {
    _ = writeln!(std::io::stdout(), "{}", logging::escape(&line.to_string()));
}

/// Tells this executable from others, without reading all of it; 0 if it cannot be read.
pub fn build() -> u64 {
    let hash = || {
        let (file, mut start) = (File::open(std::env::current_exe()?)?, Vec::new());
        // The linker's build id is within this.
        (&file).take(64 * 1024).read_to_end(&mut start)?;
        std::io::Result::Ok(xxhash_rust::xxh3::xxh3_64_with_seed(&start, file.metadata()?.len()))
    };
    hash().unwrap_or_default()
}

/// [`build`], as recorded matches name it.
pub fn build_name() -> String {
    format!("{:016x}", build())
}

/// Listens on `address`, which was given as `flag`.
pub async fn listen(address: &str, flag: &str) -> Result<TcpListener> {
    let listen = async {
        let address = tokio::net::lookup_host(address)
            .await?
            .next()
            .ok_or_else(|| anyhow!("it has no address"))?;
        let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
        socket.set_reuseaddr(cfg!(unix))?;
        socket.bind(address)?;
        // After a restart, every player comes back within the same second.
        anyhow::Ok(socket.listen(4096)?)
    };
    listen.await.with_context(|| {
        format!("cannot listen on {address} (choose another HOST:PORT with {flag})")
    })
}

/// As [`listen`], and also takes the UDP port of the same number, if that is free.
pub async fn listen_tcp_and_udp(
    address: &str,
    flag: &str,
) -> Result<(TcpListener, Option<UdpSocket>)> {
    let mut tries_left = if address.ends_with(":0") { 8 } else { 0 };
    loop {
        let listener = listen(address, flag).await?;
        let udp = UdpSocket::bind(listener.local_addr()?).ok();
        if udp.is_some() || tries_left == 0 {
            return Ok((listener, udp));
        }
        tries_left -= 1;
    }
}

/// An address at which a listener can be reached from this machine.
pub fn reachable(mut address: SocketAddr) -> SocketAddr {
    if address.ip().is_unspecified() {
        address.set_ip(if address.is_ipv4() {
            Ipv4Addr::LOCALHOST.into()
        } else {
            Ipv6Addr::LOCALHOST.into()
        });
    }
    address
}

/// Ctrl-C, SIGTERM and the loss of the terminal. They are caught from the moment this is made.
pub struct Interrupts {
    #[cfg(unix)]
    signals: [tokio::signal::unix::Signal; 3],
    #[cfg(unix)]
    has_terminal: bool,
}

impl Interrupts {
    /// Takes over the signals.
    #[cfg(unix)]
    pub fn new() -> Result<Interrupts> {
        use tokio::signal::unix::{SignalKind, signal};
        let [interrupt, terminate, hang_up] =
            [SignalKind::interrupt(), SignalKind::terminate(), SignalKind::hangup()].map(signal);
        let has_terminal = std::io::IsTerminal::is_terminal(&std::io::stdout());
        Ok(Interrupts { signals: [interrupt?, terminate?, hang_up?], has_terminal })
    }

    /// Waits for the next request to stop.
    #[cfg(unix)]
    pub async fn next(&mut self) {
        let [interrupt, terminate, hang_up] = &mut self.signals;
        loop {
            tokio::select! {
                _ = interrupt.recv() => return,
                _ = terminate.recv() => return,
                _ = hang_up.recv() => {}
            }
            if self.has_terminal {
                return;
            }
            tracing::info!("ignoring SIGHUP: certificates reload by themselves");
        }
    }

    #[cfg(not(unix))]
    pub fn new() -> Result<Interrupts> {
        Ok(Interrupts {})
    }

    #[cfg(not(unix))]
    pub async fn next(&mut self) {
        _ = tokio::signal::ctrl_c().await;
    }
}
