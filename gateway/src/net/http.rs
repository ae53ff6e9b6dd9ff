//! The client port: the game's page, the SDK, the health check and the WebSocket handshake.

use std::collections::BTreeMap;
use std::convert::Infallible;
use std::net::SocketAddr;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use http_body_util::Full;
use hyper::body::Incoming;
use hyper::header::{self, HeaderValue};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper::{Method, Request, Response, StatusCode};
use hyper_util::rt::{TokioIo, TokioTimer};
use percent_encoding::percent_decode_str;
use tokio::net::{TcpListener, TcpStream};
use tokio_tungstenite::tungstenite::handshake::server::create_response_with_body;

use super::registry::Lease;
use super::worker::Worker;

/// How long a client may take over a request's headers.
const HEADERS_WITHIN: Duration = Duration::from_secs(10);
/// The most that a request's headers may take up.
const MAX_HEADER_BYTES: usize = 32 * 1024;

const STARTING: &str = "<!doctype html><meta http-equiv=refresh content=1><title>Starting</title>\
    <p>The world is not running yet. This page reloads by itself.";

type Reply = Response<Full<Bytes>>;

/// The game's page, once a world has supplied it.
pub(super) type Files = Option<Arc<BTreeMap<String, Bytes>>>;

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

pub(super) async fn converse(stream: TcpStream, lease: Lease, worker: Rc<Worker>) {
    // A frame is small and must not wait for the next.
    _ = stream.set_nodelay(true);
    let lease = Rc::new(lease);
    let answer = |request| std::future::ready(Ok::<_, Infallible>(route(request, &lease, &worker)));
    let service = service_fn(answer);
    let served = http1::Builder::new()
        .timer(TokioTimer::new())
        .header_read_timeout(HEADERS_WITHIN)
        .max_buf_size(MAX_HEADER_BYTES)
        .serve_connection(TokioIo::new(stream), service)
        .with_upgrades();
    if let Err(error) = served.await {
        tracing::debug!(%error, "an HTTP connection failed");
    }
}

fn route(request: Request<Incoming>, lease: &Rc<Lease>, worker: &Rc<Worker>) -> Reply {
    if ![Method::GET, Method::HEAD].contains(request.method()) {
        return text(StatusCode::METHOD_NOT_ALLOWED, "only GET and HEAD are served here\n");
    }
    match request.uri().path() {
        "/ws" => upgrade(request, lease.clone(), worker.clone()),
        "/healthz" => text(StatusCode::OK, "ok\n"),
        path => file(&percent_decode_str(path.trim_start_matches('/')).decode_utf8_lossy(), worker),
    }
}

fn upgrade(request: Request<Incoming>, lease: Rc<Lease>, worker: Rc<Worker>) -> Reply {
    let response = match create_response_with_body(&request, Full::default) {
        Ok(response) => response,
        Err(error) => {
            return text(StatusCode::BAD_REQUEST, format!("this is a WebSocket: {error}\n"));
        }
    };
    actix::spawn(async move {
        let Ok(upgraded) = hyper::upgrade::on(request).await else { return };
        let parts = upgraded.downcast::<TokioIo<TcpStream>>().expect("the port serves plain TCP");
        let (stream, read) = (parts.io.into_inner(), parts.read_buf.to_vec());
        worker.spawn(worker.clone().serve(stream, read, lease));
    });
    response
}

fn file(path: &str, worker: &Worker) -> Reply {
    let Some(files) = worker.files.borrow().clone() else {
        return reply(StatusCode::SERVICE_UNAVAILABLE, "text/html", STARTING);
    };
    let index = if path.is_empty() || path.ends_with('/') { "index.html" } else { "" };
    match files.get_key_value(&format!("{path}{index}")) {
        Some((path, body)) => {
            let media_type = mime_guess::from_path(path).first_raw();
            reply(StatusCode::OK, media_type.unwrap_or("application/octet-stream"), body.clone())
        }
        None => text(StatusCode::NOT_FOUND, "no such file\n"),
    }
}

fn text(status: StatusCode, body: impl Into<Bytes>) -> Reply {
    reply(status, "text/plain", body)
}

fn reply(status: StatusCode, media_type: &str, body: impl Into<Bytes>) -> Reply {
    let charset = if media_type.starts_with("text/") { "; charset=utf-8" } else { "" };
    Response::builder()
        .status(status)
        .header(header::CONTENT_TYPE, format!("{media_type}{charset}"))
        .header(header::CACHE_CONTROL, HeaderValue::from_static("no-cache"))
        .header(header::X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"))
        .body(Full::new(body.into()))
        .expect("the headers are valid")
}
