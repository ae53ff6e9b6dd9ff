//! A reliable stream of bytes, by KCP in its stream mode.

use std::io::{self, Write};
use std::sync::Mutex;
use std::sync::mpsc::{Receiver, Sender, channel};
use std::time::Duration;

use kcp::{KCP_OVERHEAD, Kcp};

/// Every tunnel has its own keys, so they need no telling apart.
pub const CONVERSATION: u32 = 1;
/// With a tunnel's headers, it fits a packet.
const MTU: usize = 1170;
/// In segments. KCP's own congestion control stalls on random loss, so this is the only brake.
const WINDOW: u16 = 32;
/// How often segments that are on their way are looked at.
const INTERVAL: Duration = Duration::from_millis(20);
/// KCP's sums overflow on a round trip that is claimed to be much longer.
const LONGEST_ROUND_TRIP_MS: u32 = 600_000;
/// KCP takes at most 127 segments at once.
const PIECE_BYTES: usize = 64 * 1024;
const ACK: u8 = 82;

struct PacketSink(Sender<Vec<u8>>);

impl Write for PacketSink {
    fn write(&mut self, packet: &[u8]) -> io::Result<usize> {
        self.0.send(packet.into()).map(|()| packet.len()).map_err(io::Error::other)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// One end of a KCP conversation. Time is measured from its making, and stays below 2^31 ms.
pub struct KcpStream {
    kcp: Kcp<PacketSink>,
    /// Only so that it can be shared between threads: it is never locked.
    packets: Mutex<Receiver<Vec<u8>>>,
    /// Whether there may be any. Most of the time it saves a look at memory that has left the cache.
    has_packets: bool,
    flush_at: Option<Duration>,
}

const WRITES: &str = "its packet sink is open";

impl Default for KcpStream {
    fn default() -> KcpStream {
        let (sink, packets) = channel();
        let mut kcp = Kcp::new_stream(CONVERSATION, PacketSink(sink));
        kcp.set_mtu(MTU).expect("it is large enough");
        kcp.set_nodelay(true, INTERVAL.as_millis() as i32, 2, true);
        kcp.set_wndsize(WINDOW, 4 * WINDOW);
        KcpStream { kcp, packets: packets.into(), has_packets: false, flush_at: None }
    }
}

/// Whether KCP can take every segment of a packet. It trusts their numbers, and its sums overflow on
/// some.
fn is_valid(mut packet: &[u8], now_ms: u32) -> bool {
    while let Some((header, rest)) = packet.split_first_chunk::<KCP_OVERHEAD>() {
        let word = |at: usize| u32::from_le_bytes(std::array::from_fn(|index| header[at + index]));
        let (command, fragment) = (header[4], header[5]);
        let [conversation, time, number, unacknowledged, length] = [0, 8, 12, 16, 20].map(word);
        let is_timely = now_ms.checked_sub(time).is_some_and(|it| it <= LONGEST_ROUND_TRIP_MS);
        let is_valid = conversation == CONVERSATION
            && (81..=84).contains(&command)
            && fragment == 0
            && number.max(unacknowledged) < 1 << 31
            && (command != ACK || is_timely);
        match rest.get(length as usize..) {
            Some(rest) if is_valid => packet = rest,
            _ => return false,
        }
    }
    packet.is_empty()
}

impl KcpStream {
    /// Queues bytes.
    pub fn send(&mut self, bytes: &[u8]) {
        for piece in bytes.chunks(PIECE_BYTES) {
            self.kcp.send(piece).expect("it is short enough");
            self.flush_at = Some(Duration::ZERO);
        }
    }

    /// Takes a packet, and returns the bytes that it has made readable. An invalid one does nothing.
    pub fn receive(&mut self, packet: &[u8], now: Duration) -> Vec<u8> {
        let (now_ms, mut bytes) = (now.as_millis() as u32, Vec::new());
        if !is_valid(packet, now_ms) {
            return bytes;
        }
        self.kcp.update(now_ms).expect(WRITES);
        _ = self.kcp.input(packet);
        self.flush_at = Some(Duration::ZERO);
        while let Ok(size) = self.kcp.peeksize() {
            let start = bytes.len();
            bytes.resize(start + size, 0);
            self.kcp.recv(&mut bytes[start..]).expect("there is room for it");
        }
        bytes
    }

    /// The next packet to send.
    pub fn take_packet(&mut self, now: Duration) -> Option<Vec<u8>> {
        if self.flush_at.is_some_and(|at| at <= now) {
            self.kcp.update(now.as_millis() as u32).and_then(|()| self.kcp.flush()).expect(WRITES);
            self.flush_at = (!self.is_delivered()).then_some(now + INTERVAL);
            self.has_packets = true;
        }
        let packets = self.packets.get_mut().expect("it is never locked");
        let packet = self.has_packets.then(|| packets.try_recv().ok()).flatten();
        self.has_packets = packet.is_some();
        packet
    }

    /// When to take packets again.
    pub fn wake_at(&self) -> Option<Duration> {
        self.flush_at
    }

    /// Whether the other end has all that was sent.
    pub fn is_delivered(&self) -> bool {
        self.kcp.wait_snd() == 0
    }

    /// Whether less than a window waits behind what is on its way.
    pub fn has_room(&self) -> bool {
        self.kcp.wait_snd() < 2 * usize::from(WINDOW)
    }
}
