//! The client port: the game's page, the SDK, the health checks and the WebSocket handshake.

use std::cell::Cell;
use std::convert::Infallible;
use std::net::SocketAddr;
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use bytes::Bytes;
use http_body_util::Full;
use hyper::body::Incoming;
use hyper::header::{self, HeaderValue};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper::upgrade::Upgraded;
use hyper::{Method, Request, StatusCode};
use hyper_util::rt::{TokioIo, TokioTimer};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpListener, TcpStream};
use tokio::time::{sleep, timeout};
use tokio_rustls::server::TlsStream;
use tokio_tungstenite::tungstenite::handshake::server::create_response_with_body;

use super::connection::Connection;
use super::door::Door;
use super::guests;
use super::meters::{HANDSHAKE, ORIGIN};
use super::pipe::Pipe;
use super::registry::Lease;
use super::reply::{Reply, redirect, reply, text};
use super::socket::Socket;
use super::worker::Worker;

/// The most that a request's headers may take up.
const MAX_HEADER_BYTES: usize = 32 * 1024;
/// A connection that has not become a WebSocket is asked to end after this long, and made to after as
/// long again. Otherwise one that never reads its answer would stay for good.
const HTTP_LIFE: Duration = Duration::from_mins(5);

/// One that is this old gives way when there is no file descriptor for the next.
const CROWDED_LIFE: Duration = Duration::from_secs(1);
/// A client may leave an answer unread for this many times as long as a handshake may take.
const UNREAD_HANDSHAKES: u32 = 3;

const STARTING: &str = "<!doctype html><meta http-equiv=refresh content=1><title>Starting</title>\
    <p>The world is not running yet. This page reloads by itself.";

/// Waits for a connection, riding out failures to accept one.
pub async fn next_connection(listener: &TcpListener) -> (TcpStream, SocketAddr) {
    loop {
        match listener.accept().await {
            Ok(connection) => return connection,
            Err(error) => {
                // Most likely there are no file descriptors left, and retrying at once would spin.
                tracing::warn!(%error, "could not accept a connection");
                tokio::time::sleep(Duration::from_millis(250)).await;
            }
        }
    }
}

/// Has the kernel hold little for a client that does not read, and end its connection after `patience`.
/// That also frees what is left when this process has already closed it. `None` lifts both bounds.
#[cfg(target_os = "linux")]
fn bound_unread(stream: &TcpStream, patience: Option<Duration>) {
    let socket = socket2::SockRef::from(stream);
    _ = socket.set_tcp_user_timeout(patience);
    _ = socket.set_tcp_notsent_lowat(patience.map_or(0, |_| 128 * 1024));
}

/// Other systems lack those options, and leave it to [`HTTP_LIFE`].
#[cfg(not(target_os = "linux"))]
fn bound_unread(_: &TcpStream, _: Option<Duration>) {}

pub(super) async fn converse(stream: TcpStream, lease: Lease, worker: Rc<Worker>) {
    let door = worker.door.clone();
    // A frame is small and must not wait for the next.
    _ = stream.set_nodelay(true);
    bound_unread(&stream, Some(door.options.limits.handshake * UNREAD_HANDSHAKES));
    let crowded_out = async {
        sleep(CROWDED_LIFE).await;
        door.crowded.notified().await;
    };
    tokio::select! {
        () = secure_and_serve(stream, lease, worker) => {}
        () = crowded_out => {}
    }
}

async fn secure_and_serve(stream: TcpStream, lease: Lease, worker: Rc<Worker>) {
    let options = &worker.door.options;
    let Some(tls) = &options.tls else { return serve(stream, lease, &worker).await };
    match timeout(options.limits.handshake, tls.acceptor().accept(stream)).await {
        Ok(Ok(stream)) => serve(stream, lease, &worker).await,
        failure => {
            options.meters.refused(HANDSHAKE);
            let error = failure.map(Result::err);
            tracing::debug!(peer = %lease.peer, ?error, "a TLS handshake failed");
        }
    }
}

async fn serve(
    stream: impl AsyncRead + AsyncWrite + Send + Unpin + 'static,
    lease: Lease,
    worker: &Rc<Worker>,
) {
    let (lease, options, is_used) = (Arc::new(lease), &worker.door.options, Cell::new(false));
    let answer = |request| {
        is_used.set(true);
        std::future::ready(Ok::<_, Infallible>(route(request, &lease, worker)))
    };
    let served = http1::Builder::new()
        .timer(TokioTimer::new())
        .header_read_timeout(options.limits.handshake)
        .max_buf_size(MAX_HEADER_BYTES)
        .serve_connection(TokioIo::new(stream), service_fn(answer));
    let mut served = Box::pin(served.with_upgrades());
    let mut outcome = timeout(HTTP_LIFE, &mut served).await;
    if outcome.is_err() {
        served.as_mut().graceful_shutdown();
        outcome = timeout(HTTP_LIFE, served).await;
    }
    // A browser keeps a connection that it has used until it times out, which is no fault.
    if let Some(error) = outcome.ok().and_then(Result::err).filter(|_| !is_used.get()) {
        options.meters.refused(HANDSHAKE);
        tracing::debug!(peer = %lease.peer, %error, "an HTTP connection failed");
    }
}

fn route(request: Request<Incoming>, lease: &Arc<Lease>, worker: &Rc<Worker>) -> Reply {
    let door = &*worker.door;
    let (uri, headers) = (request.uri(), request.headers());
    let path = door.options.front.strip(uri.path());
    let in_guests = path.strip_prefix(guests::ROUTE);
    let is_write = in_guests.is_some() && request.method() == Method::PUT;
    if ![Method::GET, Method::HEAD].contains(request.method()) && !is_write {
        return text(StatusCode::METHOD_NOT_ALLOWED, "only GET and HEAD are served here\n");
    }
    if path == "/ws" {
        return upgrade(request, lease.clone(), worker.clone());
    }
    if let Err(close) = lease.admit_request() {
        door.options.meters.closed(&close);
        return last(text(StatusCode::TOO_MANY_REQUESTS, close.reason + "\n"));
    }
    if let Some(rest) = in_guests {
        let world = *door.world.read().expect("nothing panics while holding it");
        return guests::answer(&request, rest, world);
    }
    match path {
        // Without the slash, the page's relative addresses would lose the prefix.
        "" => redirect(StatusCode::PERMANENT_REDIRECT, &format!("{}/", uri.path()), uri),
        "/healthz" => text(StatusCode::OK, "ok\n"),
        "/readyz" => match door.unreadiness() {
            Some(reason) => text(StatusCode::SERVICE_UNAVAILABLE, format!("{reason}\n")),
            None => text(StatusCode::OK, "ready\n"),
        },
        path => match door.page() {
            Some(page) => page.answer(path, uri, headers),
            None => reply(StatusCode::SERVICE_UNAVAILABLE, "text/html", STARTING),
        },
    }
}

fn upgrade(request: Request<Incoming>, lease: Arc<Lease>, worker: Rc<Worker>) -> Reply {
    let Door { options, is_draining, .. } = &*worker.door;
    if is_draining.load(Relaxed) {
        return last(text(StatusCode::SERVICE_UNAVAILABLE, "this gateway is draining\n"));
    }
    let (front, has_tls) = (&options.front, options.tls.is_some());
    let route = front.route(lease.peer, request.headers(), worker.door.port, has_tls);
    if front.is_unnamed_proxy(lease.peer, request.headers()) {
        let advice = "is not in `http.proxies`, so all its players count as that one address";
        options.meters.log.warn("proxy", format_args!("the proxy at {} {advice}", lease.peer));
    }
    if !options.front.allows_origin(request.headers()) {
        options.meters.refused(ORIGIN);
        let origin = request.headers().get(header::ORIGIN);
        tracing::debug!(client = %route.client, ?origin, "refused a page that is not in `http.origins`");
        return last(text(StatusCode::FORBIDDEN, "pages of this origin may not connect\n"));
    }
    let response = match create_response_with_body(&request, Full::default) {
        Ok(response) => response,
        Err(error) => {
            return text(StatusCode::BAD_REQUEST, format!("this is a WebSocket: {error}\n"));
        }
    };
    actix::spawn(async move {
        let Ok(upgraded) = hyper::upgrade::on(request).await else { return };
        let (pipe, read) = take_over(upgraded);
        bound_unread(&pipe.wire.stream, None);
        let open =
            move |limits: &_, now| Connection::Socket(Socket::new(pipe, read.into(), limits, now));
        worker.spawn(worker.clone().serve(open, lease, route));
    });
    response
}

/// The connection, and what arrived behind its handshake.
fn take_over(upgraded: Upgraded) -> (Pipe, Bytes) {
    match upgraded.downcast::<TokioIo<TcpStream>>() {
        Ok(parts) => (Pipe::new(parts.io.into_inner(), None), parts.read_buf),
        Err(upgraded) => {
            let parts = upgraded.downcast::<TokioIo<TlsStream<TcpStream>>>();
            let parts = parts.expect("the port serves TCP or TLS");
            let (stream, tls) = parts.io.into_inner().into_inner();
            (Pipe::new(stream, Some(tls)), parts.read_buf)
        }
    }
}

/// Ends the connection after this reply.
fn last(mut reply: Reply) -> Reply {
    reply.headers_mut().insert(header::CONNECTION, HeaderValue::from_static("close"));
    reply
}
