//! Accepting WebTransport sessions.
//!
//! The certificate is always self-signed. Clients trust it by its hash, which they get
//! over the WebSocket, so it needs no set-up and works where a proxy holds the real one.

use std::io;
use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use futures_util::FutureExt;
use time::OffsetDateTime;
use tokio::time::{Instant, interval_at, timeout};
use wtransport::endpoint::IncomingSessionFuture;
use wtransport::quinn::{
    self, AsyncUdpSocket, Endpoint, EndpointConfig, StdSystemTime, TimeSource, TokioRuntime,
};
use wtransport::{Identity, ServerConfig};
use zonecast_transport::UdpConnection;
use zonecast_transport::webtransport::{close_session, connection, quic_settings};

use super::connection::channel;
use crate::net::metrics::{HANDSHAKE, ORIGIN};
use crate::net::permits::ConnectionPermit;
use crate::net::shared::{Options, SharedState};

const DAY: Duration = Duration::from_hours(24);
/// How many handshakes may wait for the port's thread.
const MAX_PENDING_HANDSHAKES: usize = 1024;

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
        config.max_incoming(MAX_PENDING_HANDSHAKES).incoming_buffer_size(16 * 1024);
        Certificate { hash, config }
    }
}

pub(super) fn bind(
    socket: Arc<dyn AsyncUdpSocket>,
    certificate: &Certificate,
) -> io::Result<Endpoint> {
    let mut config = EndpointConfig::default();
    // That bit tells QUIC's packets from a tunnel's.
    config.grease_quic_bit(false);
    let runtime = Arc::new(TokioRuntime);
    let first = Some(certificate.config.clone());
    Endpoint::new_with_abstract_socket(config, first, socket, runtime)
}

/// Gives each client that proves its address to `on_session`, and renews the certificate daily.
pub(super) async fn accept_sessions(
    endpoint: Endpoint,
    mut certificate: Certificate,
    shared: Arc<SharedState>,
    on_session: impl Fn(PendingSession, Arc<ConnectionPermit>),
) {
    let mut renewal = interval_at(Instant::now() + DAY, DAY);
    loop {
        let incoming = tokio::select! {
            Some(incoming) = endpoint.accept() => incoming,
            _ = renewal.tick() => {
                certificate = Certificate::new();
                endpoint.set_server_config(Some(certificate.config.clone()));
                shared.udp_offer().offer.webtransport.iter_mut().for_each(|it| it.key = certificate.hash);
                continue;
            }
        };
        if !incoming.remote_address_validated() {
            _ = incoming.retry();
        } else if let Some(permit) = shared.admit_connection(incoming.remote_address().ip(), false)
        {
            let permit = Arc::new(permit);
            let config = config_holding(&certificate.config, permit.clone());
            on_session(PendingSession { incoming, config }, permit);
        }
    }
}

/// Settings that keep `permit` for as long as the connection that is given them exists. wtransport cannot
/// close one that stalls before it has a session, so that must go on counting against its address.
fn config_holding(
    config: &quinn::ServerConfig,
    permit: impl Send + Sync + 'static,
) -> Arc<quinn::ServerConfig> {
    struct Holder<T>(T);

    impl<T: Send + Sync> TimeSource for Holder<T> {
        fn now(&self) -> SystemTime {
            StdSystemTime.now()
        }
    }

    let mut config = config.clone();
    config.time_source(Arc::new(Holder(permit)));
    config.into()
}

/// A client that has proved its address, and the settings to accept it with.
pub(super) struct PendingSession {
    incoming: quinn::Incoming,
    config: Arc<quinn::ServerConfig>,
}

impl PendingSession {
    /// Does the handshakes, and waits for the client's stream.
    pub async fn accept(self, options: &Options) -> Option<UdpConnection> {
        let PendingSession { incoming, config } = self;
        let (peer, mut accepted) = (incoming.remote_address(), None);
        let opening = async {
            let connecting = incoming.accept_with(config).map_err(|_| HANDSHAKE)?;
            let request = IncomingSessionFuture::with_quic_connecting(connecting)
                .await
                .map_err(|_| HANDSHAKE)?;
            if !request
                .origin()
                .is_none_or(|origin| options.http.is_allowed_origin(origin.as_bytes()))
            {
                request.forbidden().await;
                return Err(ORIGIN);
            }
            let session = request.accept().await.map_err(|_| HANDSHAKE)?;
            let stream =
                accepted.insert(session.clone()).accept_bi().await.map_err(|_| HANDSHAKE)?;
            Ok(connection(session, stream, options.key_rotation, channel(&options.limits)))
        };
        let opened =
            timeout(options.limits.handshake, AssertUnwindSafe(opening).catch_unwind()).await;
        let refuse = |&reason: &&'static str| {
            accepted.iter().for_each(close_session);
            options.metrics.count_refusal(reason);
            tracing::debug!(%peer, reason, "refused a WebTransport session");
        };
        opened.ok().and_then(Result::ok).unwrap_or(Err(HANDSHAKE)).inspect_err(refuse).ok()
    }
}

#[cfg(test)]
mod tests {
    use tokio::sync::oneshot;
    use wtransport::ClientConfig;
    use wtransport::tls::Sha256Digest;

    use super::*;

    #[tokio::test]
    async fn a_permit_lasts_exactly_as_long_as_its_connection() {
        let (Certificate { hash, config }, any) = (Certificate::new(), ([127, 0, 0, 1], 0).into());
        let server = Endpoint::server(config.clone(), any).unwrap();
        let trust = ClientConfig::builder().with_bind_address(any);
        let trust = trust.with_server_certificate_hashes([Sha256Digest::new(hash)]).build();
        let client = Endpoint::client(any).unwrap();
        let connecting = client.connect_with(
            trust.quic_config().clone(),
            server.local_addr().unwrap(),
            "zonecast",
        );
        let (permit, mut released) = oneshot::channel::<()>();
        let incoming = server.accept().await.unwrap();
        let accepting = incoming.accept_with(config_holding(&config, permit)).unwrap();
        let (near, far) = tokio::try_join!(connecting.unwrap(), accepting).unwrap();
        assert_eq!(released.try_recv(), Err(oneshot::error::TryRecvError::Empty));
        drop((near, far));
        assert!(timeout(Duration::from_mins(1), released).await.unwrap().is_err());
    }
}
