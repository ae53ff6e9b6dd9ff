//! Accepting WebTransport sessions.
//!
//! The certificate is always the gateway's own making. Clients trust it by its hash, which they get
//! over the WebSocket, so it needs no set-up and works where a proxy holds the real one.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use time::OffsetDateTime;
use wtransport::endpoint::IncomingSessionFuture;
use wtransport::quinn::{self, AsyncUdpSocket, Endpoint, EndpointConfig, TokioRuntime};
use wtransport::{Identity, ServerConfig};
use zonecast_transport::Line;
use zonecast_transport::webtransport::{line, quic_settings};

use super::Options;
use super::datagrams::channel;
use super::handle::Crew;
use super::meters::{HANDSHAKE, ORIGIN};
use super::worker::Call;

const DAY: Duration = Duration::from_hours(24);
/// How many handshakes may wait for the port's thread.
const MAX_CALLERS: usize = 1024;

pub(super) struct Certificate {
    pub hash: [u8; 32],
    config: quinn::ServerConfig,
}

impl Certificate {
    /// Browsers take one that lasts at most 14 days. It starts early, for those whose clock is wrong.
    pub fn new() -> Certificate {
        let identity = Identity::self_signed_builder()
            .subject_alt_names(["zonecast"])
            .not_before(OffsetDateTime::now_utc() - 3 * DAY)
            .validity_days(13)
            .build()
            .expect("the name is valid");
        let hash = *identity.certificate_chain().as_slice()[0].hash().as_ref();
        let config = ServerConfig::builder().with_bind_default(0);
        let config = config.with_custom_transport(identity, quic_settings()).build();
        let mut config = config.quic_config().clone();
        config.max_incoming(MAX_CALLERS).incoming_buffer_size(16 * 1024);
        Certificate { hash, config }
    }
}

pub(super) fn listen(
    socket: Arc<dyn AsyncUdpSocket>,
    certificate: Certificate,
    crew: Crew,
) -> io::Result<()> {
    let mut config = EndpointConfig::default();
    // That bit tells QUIC's packets from a tunnel's.
    config.grease_quic_bit(false);
    let runtime = Arc::new(TokioRuntime);
    let endpoint =
        Endpoint::new_with_abstract_socket(config, Some(certificate.config), socket, runtime)?;
    tokio::spawn(renew(endpoint.clone(), crew.clone()));
    tokio::spawn(async move {
        while let Some(caller) = endpoint.accept().await {
            if !caller.remote_address_validated() {
                _ = caller.retry();
            } else if let Some((worker, lease)) = crew.assign(caller.remote_address().ip(), false) {
                worker.do_send(Call::Quic(caller.into(), lease));
            }
        }
    });
    Ok(())
}

async fn renew(endpoint: Endpoint, crew: Crew) {
    loop {
        tokio::time::sleep(DAY).await;
        let Certificate { hash, config } = Certificate::new();
        endpoint.set_server_config(Some(config));
        crew.door.offer().0.webtransport.iter_mut().for_each(|entrance| entrance.key = hash);
    }
}

/// Does the handshakes, and waits for the client's stream.
pub(super) async fn accept(caller: quinn::Incoming, options: &Options) -> Option<Line> {
    let peer = caller.remote_address();
    let opening = async {
        let request =
            IncomingSessionFuture::with_quic_incoming(caller).await.map_err(|_| HANDSHAKE)?;
        if !request.origin().is_none_or(|origin| options.front.is_listed(origin.as_bytes())) {
            request.forbidden().await;
            return Err(ORIGIN);
        }
        let session = request.accept().await.map_err(|_| HANDSHAKE)?;
        let stream = session.accept_bi().await.map_err(|_| HANDSHAKE)?;
        Ok(line(session, stream, options.key_rotation, channel(&options.limits)))
    };
    let opened = tokio::time::timeout(options.limits.handshake, opening).await;
    let refuse = |&reason: &&'static str| {
        options.meters.refused(reason);
        tracing::debug!(%peer, reason, "refused a WebTransport session");
    };
    opened.unwrap_or(Err(HANDSHAKE)).inspect_err(refuse).ok()
}
