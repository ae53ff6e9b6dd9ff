//! Accepting WebTransport sessions.
//!
//! The certificate is always the gateway's own making. Clients trust it by its hash, which they get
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
    let first = Some(certificate.config.clone());
    let endpoint = Endpoint::new_with_abstract_socket(config, first, socket, runtime)?;
    tokio::spawn(answer_calls(endpoint, certificate.config, crew));
    Ok(())
}

async fn answer_calls(endpoint: Endpoint, mut config: quinn::ServerConfig, crew: Crew) {
    let mut renewal = interval_at(Instant::now() + DAY, DAY);
    loop {
        let caller = tokio::select! {
            Some(caller) = endpoint.accept() => caller,
            _ = renewal.tick() => {
                let hash;
                Certificate { hash, config } = Certificate::new();
                endpoint.set_server_config(Some(config.clone()));
                crew.door.offer().0.webtransport.iter_mut().for_each(|entrance| entrance.key = hash);
                continue;
            }
        };
        if !caller.remote_address_validated() {
            _ = caller.retry();
        } else if let Some((worker, lease)) = crew.assign(caller.remote_address().ip(), false) {
            let lease = Arc::new(lease);
            worker
                .do_send(Call::Quic(Caller(caller, holding(&config, lease.clone())).into(), lease));
        }
    }
}

/// Settings that keep `lease` for as long as the connection that is given them exists. wtransport cannot
/// close one that stalls before it has a session, so that must go on counting against its address.
fn holding(
    config: &quinn::ServerConfig,
    lease: impl Send + Sync + 'static,
) -> Arc<quinn::ServerConfig> {
    struct Holder<T>(T);

    impl<T: Send + Sync> TimeSource for Holder<T> {
        fn now(&self) -> SystemTime {
            StdSystemTime.now()
        }
    }

    let mut config = config.clone();
    config.time_source(Arc::new(Holder(lease)));
    config.into()
}

/// Someone whose address is proven, and the settings to answer with.
pub(super) struct Caller(quinn::Incoming, Arc<quinn::ServerConfig>);

/// Does the handshakes, and waits for the client's stream.
pub(super) async fn accept(
    Caller(caller, config): Caller,
    options: &Options,
) -> Option<UdpConnection> {
    let (peer, mut accepted) = (caller.remote_address(), None);
    let opening = async {
        let connecting = caller.accept_with(config).map_err(|_| HANDSHAKE)?;
        let request =
            IncomingSessionFuture::with_quic_connecting(connecting).await.map_err(|_| HANDSHAKE)?;
        if !request.origin().is_none_or(|origin| options.front.is_listed(origin.as_bytes())) {
            request.forbidden().await;
            return Err(ORIGIN);
        }
        let session = request.accept().await.map_err(|_| HANDSHAKE)?;
        let stream = accepted.insert(session.clone()).accept_bi().await.map_err(|_| HANDSHAKE)?;
        Ok(connection(session, stream, options.key_rotation, channel(&options.limits)))
    };
    let opened = timeout(options.limits.handshake, AssertUnwindSafe(opening).catch_unwind()).await;
    let refuse = |&reason: &&'static str| {
        accepted.iter().for_each(close_session);
        options.meters.refused(reason);
        tracing::debug!(%peer, reason, "refused a WebTransport session");
    };
    opened.ok().and_then(Result::ok).unwrap_or(Err(HANDSHAKE)).inspect_err(refuse).ok()
}

#[cfg(test)]
mod tests {
    use tokio::sync::oneshot;
    use wtransport::ClientConfig;
    use wtransport::tls::Sha256Digest;

    use super::*;

    #[tokio::test]
    async fn a_lease_lasts_exactly_as_long_as_its_connection() {
        let (Certificate { hash, config }, any) = (Certificate::new(), ([127, 0, 0, 1], 0).into());
        let server = Endpoint::server(config.clone(), any).unwrap();
        let trust = ClientConfig::builder().with_bind_address(any);
        let trust = trust.with_server_certificate_hashes([Sha256Digest::new(hash)]).build();
        let client = Endpoint::client(any).unwrap();
        let calling = client.connect_with(
            trust.quic_config().clone(),
            server.local_addr().unwrap(),
            "zonecast",
        );
        let (lease, mut released) = oneshot::channel::<()>();
        let caller = server.accept().await.unwrap();
        let answering = caller.accept_with(holding(&config, lease)).unwrap();
        let (near, far) = tokio::try_join!(calling.unwrap(), answering).unwrap();
        assert_eq!(released.try_recv(), Err(oneshot::error::TryRecvError::Empty));
        drop((near, far));
        assert!(timeout(Duration::from_mins(1), released).await.unwrap().is_err());
    }
}
