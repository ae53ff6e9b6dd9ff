//! What the listeners for operators share: a token, a guarded page, plain replies, and the loop that serves them.

use std::collections::BTreeMap;
use std::convert::Infallible;
use std::{fmt, io};

use anyhow::Result;
use bytes::Bytes;
use http_body_util::combinators::BoxBody;
use http_body_util::{BodyExt, Full};
use hyper::body::Incoming;
use hyper::header::HeaderValue;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper::{Request, Response, StatusCode, header};
use hyper_util::rt::{TokioIo, TokioTimer};
use subtle::ConstantTimeEq;
use tokio::net::TcpListener;

pub(crate) type Reply = Response<BoxBody<Bytes, io::Error>>;

const POLICY: &str = "default-src 'self'; img-src data:; frame-ancestors 'none'";

/// The secret that a listener asks for.
#[derive(Clone)]
pub(crate) struct Token(String);

impl Token {
    /// The one that was chosen, or else a random one.
    pub fn new(chosen: Option<String>) -> Result<Token> {
        chosen.map(Token).map_or_else(Token::random, Ok)
    }

    pub fn random() -> Result<Token> {
        let mut bytes = [0; 16];
        getrandom::fill(&mut bytes)?;
        Ok(Token(hex::encode(bytes)))
    }

    /// Whether the request has `Authorization: Bearer` and this token.
    pub fn admits(&self, request: &Request<Incoming>) -> bool {
        let given = request.headers().get(header::AUTHORIZATION);
        let given = given.and_then(|value| value.as_bytes().strip_prefix(b"Bearer "));
        given.is_some_and(|given| given.ct_eq(self.0.as_bytes()).into())
    }
}

impl fmt::Display for Token {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// Answers each request with `route`, until the future is dropped. Its peer's address is an extension.
pub(crate) async fn serve<F: Future<Output = Reply> + Send>(
    listener: TcpListener,
    route: impl Fn(Request<Incoming>) -> F + Clone + Send + Sync + 'static,
) {
    loop {
        let (stream, peer) = zonecast_gateway::net::next_connection(&listener).await;
        let route = route.clone();
        tokio::spawn(async move {
            let service = service_fn(|mut request: Request<Incoming>| async {
                request.extensions_mut().insert(peer);
                Ok::<_, Infallible>(guard(route(request).await))
            });
            let served = http1::Builder::new()
                .timer(TokioTimer::new())
                .serve_connection(TokioIo::new(stream), service);
            if let Err(error) = served.await {
                tracing::debug!(%error, "an operator's connection failed");
            }
        });
    }
}

/// Keeps a reply out of caches and of other sites' frames, and its page from running anything but its own.
fn guard(mut reply: Reply) -> Reply {
    for (name, value) in [
        (header::CACHE_CONTROL, "no-store"),
        (header::CONTENT_SECURITY_POLICY, POLICY),
        (header::REFERRER_POLICY, "no-referrer"),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
    ] {
        reply.headers_mut().insert(name, HeaderValue::from_static(value));
    }
    reply
}

/// The file of a page that has this path.
pub(crate) fn file(files: &BTreeMap<String, Bytes>, path: &str) -> Option<Reply> {
    let path = path.trim_start_matches('/');
    let body = files.get(if path.is_empty() { "index.html" } else { path })?;
    let media_type = match path.rsplit('.').next() {
        Some("js") => "text/javascript; charset=utf-8",
        Some("css") => "text/css; charset=utf-8",
        _ => "text/html; charset=utf-8",
    };
    Some(reply(StatusCode::OK, media_type, body.clone()))
}

pub(crate) fn reply(status: StatusCode, media_type: &'static str, body: impl Into<Bytes>) -> Reply {
    let body = Full::new(body.into()).map_err(|never| match never {}).boxed();
    let response = Response::builder().status(status).header(header::CONTENT_TYPE, media_type);
    response.body(body).expect("the headers are valid")
}

pub(crate) fn text(status: StatusCode, message: String) -> Reply {
    reply(status, "text/plain; charset=utf-8", message + "\n")
}
