//! What the server tells a client in QUIC's handshake.
//!
//! The certificate is always self-signed. Clients trust it by its hash, which they get
//! over the WebSocket, so it needs no set-up and works where a proxy holds the real one.

use std::sync::Arc;
use std::time::Duration;

use quinn_proto::coding::Codec;
use quinn_proto::crypto::{self, Keys, Session, UnsupportedVersion};
use quinn_proto::transport_parameters::TransportParameters;
use quinn_proto::{ConnectionId, ServerConfig, Side, VarInt};
use time::OffsetDateTime;
use wtransport::Identity;
use zonecast_transport::webtransport::quic_settings;

/// How long a QUIC acknowledgement may wait for a frame to share its packet. In the open, frames are at most
/// 150 ms apart.
pub(crate) const ACK_DELAY: Duration = Duration::from_millis(155);
/// What clients are told, with room for a late timer. They send probes if an acknowledgement takes longer.
const MAX_ACK_DELAY_MS: VarInt = VarInt::from_u32(ACK_DELAY.as_millis() as u32 + 15);
/// That parameter's number in RFC 9000.
const MAX_ACK_DELAY_ID: u8 = 0x0b;

pub(crate) struct Certificate {
    pub hash: [u8; 32],
    pub(super) config: Arc<ServerConfig>,
}

impl Certificate {
    /// Browsers take one that lasts at most 14 days. It starts early, for those whose clock is wrong.
    pub fn new() -> Certificate {
        let identity = Identity::self_signed_builder()
            .subject_alt_names(["zonecast"])
            .not_before(OffsetDateTime::now_utc() - time::Duration::days(3))
            .validity_days(13)
            .build()
            .expect("the name is valid");
        let hash = *identity.certificate_chain().as_slice()[0].hash().as_ref();
        let config = wtransport::ServerConfig::builder().with_bind_default(0);
        let config = config.with_custom_transport(identity, quic_settings()).build();
        let mut config = config.quic_config().clone();
        config.crypto = Arc::new(WithAckDelay(config.crypto));
        Certificate { hash, config: config.into() }
    }
}

/// Adds `max_ack_delay` to the transport parameters, since quinn has no setting for it.
struct WithAckDelay(Arc<dyn crypto::ServerConfig>);

impl crypto::ServerConfig for WithAckDelay {
    fn initial_keys(&self, version: u32, id: &ConnectionId) -> Result<Keys, UnsupportedVersion> {
        self.0.initial_keys(version, id)
    }

    fn retry_tag(&self, version: u32, id: &ConnectionId, packet: &[u8]) -> [u8; 16] {
        self.0.retry_tag(version, id, packet)
    }

    fn start_session(
        self: Arc<Self>,
        version: u32,
        parameters: &TransportParameters,
    ) -> Box<dyn Session> {
        let (mut bytes, mut value) = (Vec::new(), Vec::new());
        parameters.write(&mut bytes);
        MAX_ACK_DELAY_MS.encode(&mut value);
        bytes.extend([MAX_ACK_DELAY_ID, value.len() as u8].into_iter().chain(value));
        let parameters = TransportParameters::read(Side::Client, &mut &bytes[..])
            .expect("quinn leaves that parameter out");
        self.0.clone().start_session(version, &parameters)
    }
}
