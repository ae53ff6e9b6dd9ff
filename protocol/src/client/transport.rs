//! The ways to reach a gateway, and how a client finds them.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::pack::{self, Elements};

const MARK: &str = "transports";

/// With this header, a relay on the gateway's machine says on which port it relays UDP too.
pub const UDP_PORT_HEADER: &str = "zonecast-udp-port";

/// What carries a connection. The messages are the same on all of them.
///
/// ```
/// # use zonecast_protocol::transport::Transport;
/// assert_eq!("kcp".parse(), Ok(Transport::Kcp));
/// assert_eq!(Transport::default().to_string(), "websocket");
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Transport {
    /// TCP. It gets through everywhere, but a lost packet holds up all that follow.
    #[default]
    WebSocket,
    /// QUIC, which browsers have too.
    WebTransport,
    /// Encrypted UDP, with KCP as its stream.
    Kcp,
}

impl Transport {
    /// Each of them.
    pub const ALL: &[Transport] = &[Transport::WebSocket, Transport::WebTransport, Transport::Kcp];

    /// What settings, flags and metrics call it.
    pub fn name(self) -> &'static str {
        match self {
            Transport::WebSocket => "websocket",
            Transport::WebTransport => "webtransport",
            Transport::Kcp => "kcp",
        }
    }
}

impl fmt::Display for Transport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

impl FromStr for Transport {
    type Err = String;

    fn from_str(text: &str) -> Result<Transport, String> {
        let found = Transport::ALL.iter().find(|it| it.name().eq_ignore_ascii_case(text));
        found.copied().ok_or_else(|| format!("{text:?} is not websocket, webtransport or kcp"))
    }
}

/// Where a transport over UDP is to be found.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct UdpEndpoint {
    /// `None` is the WebSocket's own.
    pub host: Option<String>,
    /// Likewise.
    pub port: Option<u16>,
    /// What the server will prove that it has: its certificate's SHA-256, or its Noise key.
    #[serde(with = "serde_bytes")]
    pub key: [u8; 32],
}

/// A gateway's answer to a WebSocket that asks what else it has.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[allow(missing_docs)]
pub struct TransportOffer {
    pub webtransport: Option<UdpEndpoint>,
    pub kcp: Option<UdpEndpoint>,
}

impl TransportOffer {
    /// The message that asks for one.
    pub fn request() -> Vec<u8> {
        pack::encode(&(MARK,))
    }

    /// Whether this is that message.
    pub fn is_request(message: &[u8]) -> bool {
        Elements::of_array(message).and_then(|mut parts| parts.take("type")) == Ok(MARK)
    }

    /// The message's bytes.
    pub fn encode(&self) -> Vec<u8> {
        pack::encode(&(MARK, self))
    }

    /// `None` for any other message.
    pub fn decode(message: &[u8]) -> Option<TransportOffer> {
        let mut parts = Elements::of_array(message).ok()?;
        (parts.take("type") == Ok(MARK)).then(|| parts.take("offer").ok())?
    }

    /// Where a transport is, if it is offered.
    pub fn take(self, transport: Transport) -> Option<UdpEndpoint> {
        match transport {
            Transport::WebSocket => None,
            Transport::WebTransport => self.webtransport,
            Transport::Kcp => self.kcp,
        }
    }
}
