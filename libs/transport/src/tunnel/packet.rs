//! The packets of a tunnel. Their first byte is below 64, where no QUIC packet's is, so the two can
//! share a port.

/// A Noise handshake message with no payload: an ephemeral key and a tag.
pub(super) const REQUEST_BYTES: usize = 48;
/// The answer carries the seconds between changes of keys.
pub(super) const RESPONSE_BYTES: usize = REQUEST_BYTES + 4;
/// The most in one packet. It passes wherever QUIC does.
pub const MAX_PACKET_BYTES: usize = 1200;

pub(super) type HandshakeRequest = [u8; REQUEST_BYTES];
pub(super) type Response = [u8; RESPONSE_BYTES];
pub(super) type Cookie = [u8; 16];

const CONNECT: u8 = 1;
const RETRY: u8 = 2;
const ACCEPT: u8 = 3;
/// Plus the phase, which counts changes of keys.
const SEALED: u8 = 4;
pub(super) const PHASES: u8 = 4;

pub(super) enum Packet<'a> {
    /// Asks for a tunnel. The cookie is zeros until the server has sent one.
    Connect {
        cookie: &'a Cookie,
        request: &'a HandshakeRequest,
    },
    /// Asks for the connect request again, with this cookie. `echo` is how its handshake request began.
    Retry {
        echo: &'a [u8; 8],
        cookie: &'a Cookie,
    },
    Accept(&'a Response),
    Sealed {
        phase: u8,
        counter: u32,
        ciphertext: &'a [u8],
    },
}

/// Whether a UDP packet is a tunnel's, if it is either that or QUIC.
pub fn is_tunnel_packet(packet: &[u8]) -> bool {
    packet.first().is_none_or(|&first| first < 64)
}

impl<'a> Packet<'a> {
    pub fn decode(bytes: &'a [u8]) -> Option<Packet<'a>> {
        let (&kind, rest) = bytes.split_first().filter(|_| bytes.len() <= MAX_PACKET_BYTES)?;
        Some(match kind {
            CONNECT => {
                let (cookie, request) = rest.split_first_chunk()?;
                Packet::Connect { cookie, request: request.try_into().ok()? }
            }
            RETRY => {
                let (echo, cookie) = rest.split_first_chunk()?;
                Packet::Retry { echo, cookie: cookie.try_into().ok()? }
            }
            ACCEPT => Packet::Accept(rest.try_into().ok()?),
            _ => {
                let phase = kind.checked_sub(SEALED).filter(|&phase| phase < PHASES)?;
                let (counter, ciphertext) = rest.split_first_chunk()?;
                Packet::Sealed { phase, counter: u32::from_be_bytes(*counter), ciphertext }
            }
        })
    }

    pub fn encode(&self) -> Vec<u8> {
        match *self {
            Packet::Connect { cookie, request } => [&[CONNECT][..], cookie, request].concat(),
            Packet::Retry { echo, cookie } => [&[RETRY][..], echo, cookie].concat(),
            Packet::Accept(response) => [&[ACCEPT][..], response].concat(),
            Packet::Sealed { phase, counter, ciphertext } => {
                [&[SEALED + phase][..], &counter.to_be_bytes(), ciphertext].concat()
            }
        }
    }
}
