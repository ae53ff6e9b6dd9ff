//! `netem`: a proxy that makes a bad network. It delays TCP and UDP alike. It can lose, repeat and
//! reorder only UDP, since it is past TCP's own retransmission.

mod path;
mod trace;
mod udp;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use clap::Args;
use serde_json::json;
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::tcp::OwnedWriteHalf;
use tokio::net::{TcpStream, UdpSocket};
use tokio::sync::mpsc;
use tokio::time::{Instant, sleep_until};
use zonecast_maths::Random;
use zonecast_process::{Interrupts, Summary, listen_tcp_and_udp, say};
use zonecast_protocol::transport::UDP_PORT_HEADER;

use crate::path::{Conditions, Direction, IN_FLIGHT, Path};
use crate::trace::Trace;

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
    /// Add this round trip, half each way
    #[arg(long, value_name = "N", default_value_t = 0)]
    rtt_ms: u16,
    /// Add up to this much more to the round trip, uniformly and half each way
    #[arg(long, value_name = "N", default_value_t = 0)]
    jitter_ms: u16,
    /// Carry at most this many bytes a second, each way on each connection
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    bytes_per_second: Option<u32>,
    /// Deliver nothing for this long at the end of each period
    #[arg(long, value_name = "N", requires = "stall_every_ms")]
    stall_ms: Option<u32>,
    /// The period of the stalls
    #[arg(long, value_name = "N", requires = "stall_ms")]
    stall_every_ms: Option<u32>,
    /// Replay recorded round trips in a loop: lines that start with sent, received and round trip, in ms
    #[arg(long, value_name = "FILE")]
    trace: Option<PathBuf>,
    /// Lose this percentage of UDP packets, each way
    #[arg(long, value_name = "PERCENT", default_value_t = 0, value_parser = clap::value_parser!(u8).range(..=100))]
    loss: u8,
    /// Deliver this percentage of UDP packets twice
    #[arg(long, value_name = "PERCENT", default_value_t = 0, value_parser = clap::value_parser!(u8).range(..=100))]
    duplicate: u8,
    /// Hold this percentage of UDP packets back by up to 100 ms, so that others overtake them
    #[arg(long, value_name = "PERCENT", default_value_t = 0, value_parser = clap::value_parser!(u8).range(..=100))]
    reorder: u8,
    /// The seed of its chances
    #[arg(long, default_value_t = 1)]
    seed: u64,
}

/// Relays connections until it is interrupted.
pub async fn run(options: Options) -> Result<Summary> {
    let millis = |ms: u32| Duration::from_millis(ms.into());
    let stalls = options.stall_ms.zip(options.stall_every_ms);
    ensure!(
        stalls.is_none_or(|(stall, every)| stall < every),
        "--stall-ms must be less than --stall-every-ms"
    );
    let conditions = Arc::new(Conditions {
        round_trip: millis(options.rtt_ms.into()),
        jitter: millis(options.jitter_ms.into()),
        bytes_per_second: options.bytes_per_second,
        stalls: stalls.map(|(stall, every)| (millis(stall), millis(every))),
        trace: options.trace.as_deref().map(Trace::read).transpose()?,
        loss: options.loss,
        duplicate: options.duplicate,
        reorder: options.reorder,
    });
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
        let accepted = tokio::select! {
            accepted = listener.accept() => accepted,
            () = interrupts.next() => break,
        };
        let accepted =
            accepted.inspect_err(|error| tracing::warn!(%error, "could not accept a connection"));
        let Ok((client, _)) = accepted else {
            // Most likely there are no file descriptors left, and retrying at once would spin.
            tokio::time::sleep(Duration::from_millis(250)).await;
            continue;
        };
        connections += 1;
        let ([up, down], to) = (paths(&conditions, options.seed, connections), options.to.clone());
        tokio::spawn(async move {
            if let Err(error) = relay(client, &to, up, down).await {
                tracing::warn!(%error, to, "cannot relay a connection");
            }
        });
    }
    Ok(Summary {
        text: format!("Relayed {connections} connections"),
        json: json!({ "connections": connections }),
    })
}

/// The ways up and down of the connection with this number.
fn paths(conditions: &Arc<Conditions>, seed: u64, number: u64) -> [Path; 2] {
    [Direction::Up, Direction::Down].map(|direction| {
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
