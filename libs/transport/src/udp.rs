//! Connections over KCP: a [tunnel](crate::tunnel) on a UDP socket.

use std::io::{self, ErrorKind};
use std::net::SocketAddr;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use tokio::io::ReadBuf;
use tokio::net::UdpSocket;
use tokio::time::{Instant, timeout_at};
use zonecast_protocol::transport::Transport;

use crate::UdpConnection;
use crate::carrier::{Carrier, ReceiveResult, Traffic, any_address};
use crate::channel::ReliableChannel;
use crate::tunnel::{Connector, HandshakeProgress, MAX_PACKET_BYTES, Tunnel};

const CONNECT_INTERVAL: Duration = Duration::from_millis(200);

/// A way to one address. An error means that nobody is there any more.
pub trait Port: Send + Sync + 'static {
    /// A packet that cannot go at once is lost.
    fn send(&self, packet: &[u8]) -> io::Result<()>;

    /// The next packet from there.
    fn poll_receive(&mut self, cx: &mut Context<'_>) -> Poll<io::Result<Vec<u8>>>;
}

/// Whether the other machine has said that nothing listens at the port. Other errors may pass.
fn is_refusal(error: &io::Error) -> bool {
    matches!(error.kind(), ErrorKind::ConnectionRefused | ErrorKind::ConnectionReset)
}

/// A connected one.
impl Port for UdpSocket {
    fn send(&self, packet: &[u8]) -> io::Result<()> {
        self.try_send(packet).err().filter(is_refusal).map_or(Ok(()), Err)
    }

    fn poll_receive(&mut self, cx: &mut Context<'_>) -> Poll<io::Result<Vec<u8>>> {
        let mut buffer = [0; MAX_PACKET_BYTES];
        let mut packet = ReadBuf::new(&mut buffer);
        let refusal = ready!(self.poll_recv(cx, &mut packet)).err().filter(is_refusal);
        Poll::Ready(refusal.map_or(Ok(packet.filled().into()), Err))
    }
}

/// Opens a connection to the server that has `key`. It tries until it is refused, or dropped.
pub async fn dial(
    server: SocketAddr,
    key: [u8; 32],
    channel: ReliableChannel,
) -> io::Result<UdpConnection> {
    let mut connector =
        Connector::new(key).ok_or_else(|| io::Error::other("that is no Noise key"))?;
    let socket = UdpSocket::bind(any_address(server)).await?;
    socket.connect(server).await?;
    let mut buffer = [0; MAX_PACKET_BYTES];
    loop {
        socket.send(&connector.request()).await?;
        let again = Instant::now() + CONNECT_INTERVAL;
        while let Ok(length) = timeout_at(again, socket.recv(&mut buffer)).await {
            match connector.receive(&buffer[..length?]) {
                Some(HandshakeProgress::Open(tunnel)) => {
                    return Ok(connection(*tunnel, socket, channel));
                }
                Some(HandshakeProgress::Again) => break,
                None => {}
            }
        }
    }
}

/// A connection through a tunnel that has just been made.
pub fn connection(tunnel: Tunnel, port: impl Port, channel: ReliableChannel) -> UdpConnection {
    UdpConnection::new(channel, TunnelCarrier { tunnel, port, failure: None })
}

struct TunnelCarrier<P> {
    tunnel: Tunnel,
    port: P,
    failure: Option<String>,
}

impl<P: Port> Carrier for TunnelCarrier<P> {
    fn transport(&self) -> Transport {
        Transport::Kcp
    }

    fn poll_receive(&mut self, now: Duration, cx: &mut Context<'_>) -> Poll<ReceiveResult> {
        // What has arrived is read first, since it may say why the other end has gone.
        while let Poll::Ready(packet) = self.port.poll_receive(cx) {
            match packet.map(|packet| self.tunnel.receive(&packet, now)) {
                Ok(Some(received)) => return Poll::Ready(Ok(received)),
                Ok(None) => {}
                Err(error) if self.failure.replace(error.to_string()).is_some() => break,
                Err(_) => {}
            }
        }
        self.failure.clone().map_or(Poll::Pending, |failure| Poll::Ready(Err(failure)))
    }

    fn send_datagram(&mut self, datagram: Vec<u8>) {
        self.tunnel.send_datagram(&datagram);
    }

    fn send_stream(&mut self, bytes: Vec<u8>) {
        self.tunnel.stream.send(&bytes);
    }

    fn flush(&mut self, now: Duration, cx: &mut Context<'_>) -> Option<Duration> {
        let mut failure = None;
        while let Some(packet) = self.tunnel.take_packet(now) {
            failure = failure.or(self.port.send(&packet).err().map(|error| error.to_string()));
        }
        let failure = failure.or(self.tunnel.is_expired.then(|| "the tunnel is too old".into()));
        if failure.is_some() && self.failure.is_none() {
            self.failure = failure;
            cx.waker().wake_by_ref();
        }
        self.tunnel.wake_at()
    }

    fn has_room(&self) -> bool {
        self.tunnel.stream.has_room()
    }

    fn is_delivered(&self) -> bool {
        self.tunnel.stream.is_delivered()
    }

    fn traffic(&self) -> Traffic {
        self.tunnel.traffic()
    }
}
