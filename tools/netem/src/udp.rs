//! Relaying UDP. Each client gets a socket of its own towards the server, as behind a router.

use std::collections::{BTreeMap, HashMap};
use std::io;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use tokio::net::{UdpSocket, lookup_host};
use tokio::sync::mpsc;
use tokio::time::{Instant, sleep_until};
use zonecast_transport::any_address;

use super::path::{IN_FLIGHT, Path, PathDirection};

/// A client that has been this quiet both ways is forgotten.
const IDLE: Duration = Duration::from_mins(2);
const MAX_PACKET_BYTES: usize = 2048;

/// `paths` makes the ways up and down for each new client.
pub(crate) async fn relay(socket: UdpSocket, to: String, mut paths: impl FnMut() -> [Path; 2]) {
    let (socket, mut buffer) = (Arc::new(socket), [0; MAX_PACKET_BYTES]);
    let mut flows = HashMap::<SocketAddr, mpsc::Sender<Vec<u8>>>::new();
    loop {
        let Ok((length, client)) = socket.recv_from(&mut buffer).await else { continue };
        if flows.get(&client).is_none_or(mpsc::Sender::is_closed) {
            flows.retain(|_, flow| !flow.is_closed());
            let (flow, packets) = mpsc::channel(IN_FLIGHT);
            flows.insert(client, flow);
            let (socket, to, paths) = (socket.clone(), to.clone(), paths());
            tokio::spawn(async move {
                if let Err(error) = carry(&socket, client, packets, &to, paths).await {
                    tracing::warn!(%error, to, "cannot relay a client's packets");
                }
            });
        }
        _ = flows[&client].try_send(buffer[..length].into());
    }
}

async fn carry(
    front: &UdpSocket,
    client: SocketAddr,
    mut packets: mpsc::Receiver<Vec<u8>>,
    to: &str,
    mut paths: [Path; 2],
) -> io::Result<()> {
    let server = lookup_host(to).await?.next().ok_or(io::ErrorKind::NotFound)?;
    let back = UdpSocket::bind(any_address(server)).await?;
    let (opened, mut buffer) = (Instant::now(), [0; MAX_PACKET_BYTES]);
    // By when each is due, and then by its place in the order of sending.
    let (mut in_flight, mut count) =
        (BTreeMap::<(Instant, u64), (PathDirection, Vec<u8>)>::new(), 0);
    loop {
        let next = in_flight.keys().next().map_or(Instant::now() + IDLE, |&(due, _)| due);
        let (direction, packet) = tokio::select! {
            Some(packet) = packets.recv() => (PathDirection::Up, packet),
            Ok((length, _)) = back.recv_from(&mut buffer) => (PathDirection::Down, buffer[..length].into()),
            () = sleep_until(next) => {
                _ = match in_flight.pop_first() {
                    Some((_, (PathDirection::Up, packet))) => back.send_to(&packet, server).await,
                    Some((_, (PathDirection::Down, packet))) => front.send_to(&packet, client).await,
                    None => return Ok(()),
                };
                continue;
            }
        };
        if in_flight.len() < 2 * IN_FLIGHT {
            for arrival in paths[direction as usize].arrivals(opened.elapsed(), packet.len()) {
                count += 1;
                in_flight.insert((opened + arrival, count), (direction, packet.clone()));
            }
        }
    }
}
