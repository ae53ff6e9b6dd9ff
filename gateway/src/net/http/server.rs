//! Serves HTTP on one TCP connection, with the timeouts that keep slow clients from holding it, until it ends
//! or becomes a WebSocket.

use std::cell::Cell;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use bytes::Bytes;
use futures_util::TryFutureExt;
use hyper::Request;
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::{Service, service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpStream;
use tokio::time::{sleep, timeout};

use super::routes::AcceptedUpgrade;
use crate::net::metrics::HANDSHAKE;
use crate::net::permits::ConnectionPermit;
use crate::net::proxy::ClientInfo;
use crate::net::shared::{Options, SharedState};
use crate::net::tls::TlsSession;
use crate::net::websocket::ClientStream;

/// The most that a request's headers may take up.
const MAX_HEADER_BYTES: usize = 32 * 1024;
/// A connection that has not become a WebSocket is asked to end after this long, and made to after as
/// long again. Otherwise one that never reads its answer would stay for ever.
const MAX_HTTP_AGE: Duration = Duration::from_mins(5);

/// A connection that is this old is closed when there is no file descriptor for the next.
const EVICTABLE_AGE: Duration = Duration::from_secs(1);
/// A client may leave an answer unread for this many times as long as a handshake may take.
const UNREAD_HANDSHAKES: u32 = 3;

/// A connection whose WebSocket handshake is done.
pub(crate) struct UpgradedStream {
    pub stream: ClientStream,
    /// What arrived behind the handshake.
    pub read: Bytes,
    pub client: ClientInfo,
}

/// Has the kernel hold little for a client that does not read, and end its connection after `limit`.
/// That also frees what is left when this process has already closed it. `None` lifts both bounds.
/// Where the system cannot, [`MAX_HTTP_AGE`] ends it.
fn limit_unread(stream: &TcpStream, limit: Option<Duration>) {
    let socket = socket2::SockRef::from(stream);
    _ = zonecast_linux::limit_unacknowledged(&socket, limit);
    _ = zonecast_linux::limit_unsent(&socket, limit.map_or(0, |_| 128 * 1024));
}

/// Returns the connection if it becomes a WebSocket.
pub(crate) async fn serve(
    stream: TcpStream,
    permit: &Arc<ConnectionPermit>,
    router: &Router,
    shared: &SharedState,
) -> Option<UpgradedStream> {
    // A frame is small and must not wait for the next.
    _ = stream.set_nodelay(true);
    limit_unread(&stream, Some(shared.options.limits.handshake * UNREAD_HANDSHAKES));
    let evicted = async {
        sleep(EVICTABLE_AGE).await;
        shared.out_of_descriptors.notified().await;
    };
    let upgraded = tokio::select! {
        upgraded = serve_plain_or_tls(stream, permit, router, &shared.options) => upgraded?,
        () = evicted => return None,
    };
    limit_unread(upgraded.stream.tcp(), None);
    Some(upgraded)
}

async fn serve_plain_or_tls(
    stream: TcpStream,
    permit: &Arc<ConnectionPermit>,
    router: &Router,
    options: &Options,
) -> Option<UpgradedStream> {
    let Some(tls) = &options.tls else {
        let (stream, read, client) = serve_requests(stream, permit, router, options).await?;
        return Some(UpgradedStream { stream: ClientStream::new(stream, None), read, client });
    };
    match timeout(options.limits.handshake, tls.accept(stream)).await {
        Ok(Ok(stream)) => {
            let (stream, read, client) = serve_requests(stream, permit, router, options).await?;
            let (stream, session) = TlsSession::split(stream);
            Some(UpgradedStream { stream: ClientStream::new(stream, Some(session)), read, client })
        }
        failure => {
            options.metrics.count_refusal(HANDSHAKE);
            let error = failure.map(Result::err);
            tracing::debug!(peer = %permit.peer, ?error, "a TLS handshake failed");
            None
        }
    }
}

async fn serve_requests<S: AsyncRead + AsyncWrite + Send + Unpin + 'static>(
    stream: S,
    permit: &Arc<ConnectionPermit>,
    router: &Router,
    options: &Options,
) -> Option<(S, Bytes, ClientInfo)> {
    let router = TowerToHyperService::new(router.clone());
    let (is_used, upgrade) = (Cell::new(false), &Cell::new(None));
    let service = service_fn(|mut request: Request<Incoming>| {
        is_used.set(true);
        request.extensions_mut().insert(permit.clone());
        router.call(request).inspect_ok(move |it| upgrade.set(it.extensions().get().cloned()))
    });
    let served = http1::Builder::new()
        .timer(TokioTimer::new())
        .header_read_timeout(options.limits.handshake)
        .max_buf_size(MAX_HEADER_BYTES)
        .serve_connection(TokioIo::new(stream), service);
    let mut served = Box::pin(served.with_upgrades());
    let mut outcome = timeout(MAX_HTTP_AGE, &mut served).await;
    if outcome.is_err() {
        served.as_mut().graceful_shutdown();
        outcome = timeout(MAX_HTTP_AGE, &mut served).await;
    }
    // If it failed half way through an upgrade, this is what ends the wait below.
    drop(served);
    // A browser keeps a connection that it has used until it times out, which is no fault.
    if let Some(error) = outcome.ok().and_then(Result::err).filter(|_| !is_used.get()) {
        options.metrics.count_refusal(HANDSHAKE);
        tracing::debug!(peer = %permit.peer, %error, "an HTTP connection failed");
    }
    let AcceptedUpgrade(upgraded, client) = upgrade.take()?;
    let parts = upgraded.await.ok()?.downcast::<TokioIo<S>>().expect("it is the same stream");
    Some((parts.io.into_inner(), parts.read_buf, client))
}
