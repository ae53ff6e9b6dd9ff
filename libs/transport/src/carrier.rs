//! What a channel needs from the transport beneath it: a reliable stream and datagrams.

use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};
use std::task::{Context, Poll};
use std::time::Duration;

use zonecast_protocol::transport::Transport;

/// What a connection has carried. Only what was authentic counts as received, or a stranger could run
/// up somebody's bill.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[allow(missing_docs)]
pub struct Traffic {
    pub received_packets: u64,
    pub received_bytes: u64,
    pub sent_bytes: u64,
    pub key_rotations: u64,
    /// In whichever direction this end can tell.
    pub lost_packets: u64,
}

/// What has come through a tunnel, or through WebTransport.
#[derive(Debug, PartialEq, Eq)]
pub enum Received {
    /// A whole datagram.
    Datagram(bytes::Bytes),
    /// The stream's next bytes.
    Stream(Vec<u8>),
}

/// The error says how the connection was lost.
pub type ReceiveResult = Result<Received, String>;

/// A stream and datagrams. Time is measured from the connection's opening.
pub trait Carrier: Send + Sync {
    /// Which it is.
    fn transport(&self) -> Transport;
    /// The next thing that has come.
    fn poll_receive(&mut self, now: Duration, cx: &mut Context<'_>) -> Poll<ReceiveResult>;
    /// Queues a datagram, which may be lost.
    fn send_datagram(&mut self, datagram: Vec<u8>);
    /// It takes all that it is given.
    fn send_stream(&mut self, bytes: Vec<u8>);
    /// Sends what it can, and returns when it must be flushed again.
    fn flush(&mut self, now: Duration, cx: &mut Context<'_>) -> Option<Duration>;
    /// Whether the stream is keeping up.
    fn has_room(&self) -> bool;
    /// Whether it knows that the other end has the whole stream.
    fn is_delivered(&self) -> bool;
    /// What it has carried.
    fn traffic(&self) -> Traffic;
}

/// An address from which this machine can send to `server`.
pub fn any_address(server: SocketAddr) -> SocketAddr {
    match server {
        SocketAddr::V4(_) => (Ipv4Addr::UNSPECIFIED, 0).into(),
        SocketAddr::V6(_) => (Ipv6Addr::UNSPECIFIED, 0).into(),
    }
}
