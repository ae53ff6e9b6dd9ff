//! `netem`: a proxy that makes a bad network. It delays TCP and UDP alike. It can lose, repeat and
//! reorder only UDP, since it is past TCP's own retransmission.

mod path;
mod trace;
mod udp;

use std::sync::Arc;

use anyhow::{Context, Result};
use clap::Args;
use serde_json::json;
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::tcp::OwnedWriteHalf;
use tokio::net::{TcpStream, UdpSocket};
use tokio::sync::mpsc;
use tokio::time::{Instant, sleep_until};
use zonecast_http::next_connection;
use zonecast_maths::Random;
use zonecast_process::{CliOutput, Interrupts, listen_tcp_and_udp, say};
use zonecast_protocol::transport::UDP_PORT_HEADER;

use crate::path::{Conditions, IN_FLIGHT, Path, PathDirection};

/// The most bytes delayed as one piece: about one packet.
const PIECE_BYTES: usize = 1400;

/// The flags of `netem`.
#[derive(Args)]
pub struct Options {
    /// Where to listen
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:7780")]
    listen: String,
    /// Where to relay to
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:7777")]
    to: String,
    #[command(flatten)]
    conditions: Conditions,
    /// The seed of its chances
    #[arg(long, default_value_t = 1)]
    seed: u64,
}

/// Relays connections until it is interrupted.
pub async fn run(options: Options) -> Result<CliOutput> {
    let conditions = Arc::new(options.conditions.load()?);
    let mut interrupts = Interrupts::new()?;
    let (listener, udp_socket) = listen_tcp_and_udp(&options.listen, "--listen").await?;
    let udp_socket =
        udp_socket.with_context(|| format!("the UDP port of {} is taken", options.listen))?;
    udp_socket.set_nonblocking(true)?;
    let (shared, mut flows) = (conditions.clone(), u64::from(u32::MAX));
    tokio::spawn(udp::relay(UdpSocket::from_std(udp_socket)?, options.to.clone(), move || {
        flows += 1;
        paths(&shared, options.seed, flows)
    }));
    say(format_args!("Relaying to {} from {}", options.to, listener.local_addr()?));
    let mut connections = 0;
    loop {
        let (client, _) = tokio::select! {
            accepted = next_connection(&listener) => accepted,
            () = interrupts.next() => break,
        };
        connections += 1;
        let ([up, down], to) = (paths(&conditions, options.seed, connections), options.to.clone());
        tokio::spawn(async move {
            if let Err(error) = relay(client, &to, up, down).await {
                tracing::warn!(%error, to, "cannot relay a connection");
            }
        });
    }
    Ok(CliOutput {
        text: format!("Relayed {connections} connections"),
        json: json!({ "connections": connections }),
    })
}

/// The ways up and down of the connection with this number.
fn paths(conditions: &Arc<Conditions>, seed: u64, number: u64) -> [Path; 2] {
    [PathDirection::Up, PathDirection::Down].map(|direction| {
        Path::new(conditions.clone(), direction, Random::new(&[seed, number, direction as u64]))
    })
}

async fn relay(client: TcpStream, to: &str, up: Path, down: Path) -> std::io::Result<()> {
    let server = TcpStream::connect(to).await?;
    client.set_nodelay(true)?;
    server.set_nodelay(true)?;
    let port = client.local_addr()?.port();
    let (client, server, opened) = (client.into_split(), server.into_split(), Instant::now());
    let requests = async {
        let mut rest = BufReader::new(client.0);
        let start = announce_udp(&mut rest, port).await?;
        carry(start.as_slice().chain(rest), server.1, up, opened).await;
        Ok(())
    };
    tokio::join!(requests, carry(server.0, client.1, down, opened)).0
}

/// If a client starts with an HTTP request, reads its first line and adds a header that names `port`.
/// Otherwise a gateway would send a page on its own machine straight to its own UDP port.
async fn announce_udp(
    client: &mut BufReader<impl AsyncRead + Unpin>,
    port: u16,
) -> std::io::Result<Vec<u8>> {
    let start = client.fill_buf().await?;
    let end = start.iter().position(|&byte| byte == b'\n').filter(|_| start.starts_with(b"GET "));
    let Some(end) = end else { return Ok(Vec::new()) };
    let lines = [&start[..=end], format!("{UDP_PORT_HEADER}: {port}\r\n").as_bytes()].concat();
    client.consume(end + 1);
    Ok(lines)
}

/// Carries one direction until either end closes it.
async fn carry(
    mut from: impl AsyncRead + Unpin,
    mut to: OwnedWriteHalf,
    mut path: Path,
    opened: Instant,
) {
    let (sender, mut in_flight) = mpsc::channel(IN_FLIGHT);
    let read = async move {
        let mut buffer = [0; PIECE_BYTES];
        while let Ok(count @ 1..) = from.read(&mut buffer).await {
            let due = opened + path.arrival(opened.elapsed(), count);
            if sender.send((due, buffer[..count].to_vec())).await.is_err() {
                break;
            }
        }
    };
    let write = async move {
        while let Some((due, piece)) = in_flight.recv().await {
            if due > Instant::now() {
                sleep_until(due).await;
            }
            if to.write_all(&piece).await.is_err() {
                break;
            }
        }
    };
    tokio::join!(read, write);
}
