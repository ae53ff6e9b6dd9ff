//! What the listeners for operators share: a token, a guarded page, plain replies, and the loop that serves them.

use std::collections::BTreeMap;
use std::convert::Infallible;
use std::net::SocketAddr;
use std::sync::Arc;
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
use ipnet::IpNet;
use subtle::ConstantTimeEq;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpListener;
use zonecast_gateway::net::{is_public, next_connection};

/// A response.
pub type Reply = Response<BoxBody<Bytes, io::Error>>;

const POLICY: &str = "default-src 'self'; img-src data:; frame-ancestors 'none'";
const EXPOSED: &str = "this listener has no TLS, so it does not serve public addresses. Reach it through \
    `ssh -L PORT:127.0.0.1:PORT HOST`, over a private network, or through a proxy that has TLS. For the \
    admin listener, name a proxy on a public address in `http.proxies`. Replace any token that has been \
    sent this way";

/// The secret that a listener asks for.
#[derive(Clone)]
pub struct Token(String);

impl Token {
    /// The one that was chosen, or else a random one.
    pub fn new(chosen: Option<String>) -> Result<Token> {
        chosen.map(Token).map_or_else(Token::random, Ok)
    }

    /// A token that nobody can guess.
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

/// Answers each request with `route`, until the future is dropped. Its peer's address is an extension. There
/// is no TLS, so a public address is refused unless it is one of the operator's `proxies`.
pub async fn serve<F: Future<Output = Reply> + Send + 'static>(
    listener: TcpListener,
    proxies: Vec<IpNet>,
    route: impl Fn(Request<Incoming>) -> F + Clone + Send + Sync + 'static,
) {
    let proxies: Arc<[IpNet]> = proxies.into();
    loop {
        let (stream, peer) = next_connection(&listener).await;
        tokio::spawn(serve_connection(stream, peer, proxies.clone(), route.clone()));
    }
}

async fn serve_connection<F: Future<Output = Reply>>(
    stream: impl AsyncRead + AsyncWrite + Unpin,
    peer: SocketAddr,
    proxies: Arc<[IpNet]>,
    route: impl Fn(Request<Incoming>) -> F,
) {
    let from = peer.ip().to_canonical();
    let is_exposed = is_public(from) && !proxies.iter().any(|network| network.contains(&from));
    let service = service_fn(|mut request: Request<Incoming>| async {
        // The page is refused too, so that nobody types the token into it.
        if is_exposed && request.uri().path() != "/healthz" {
            return Ok(guard(text(StatusCode::FORBIDDEN, EXPOSED.into())));
        }
        request.extensions_mut().insert(peer);
        Ok::<_, Infallible>(guard(route(request).await))
    });
    let served = http1::Builder::new()
        .timer(TokioTimer::new())
        .serve_connection(TokioIo::new(stream), service);
    if let Err(error) = served.await {
        tracing::debug!(%error, "an operator's connection failed");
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

/// Embedded files, by path.
pub fn files(embedded: &'static [(&str, &[u8])]) -> BTreeMap<String, Bytes> {
    embedded.iter().map(|&(path, body)| (path.into(), Bytes::from_static(body))).collect()
}

/// The file of a page that has this path.
pub fn file(files: &BTreeMap<String, Bytes>, path: &str) -> Option<Reply> {
    let path = path.trim_start_matches('/');
    let body = files.get(if path.is_empty() { "index.html" } else { path })?;
    let media_type = match path.rsplit('.').next() {
        Some("js") => "text/javascript; charset=utf-8",
        Some("css") => "text/css; charset=utf-8",
        _ => "text/html; charset=utf-8",
    };
    Some(reply(StatusCode::OK, media_type, body.clone()))
}

/// A response with a body of this type.
pub fn reply(status: StatusCode, media_type: &'static str, body: impl Into<Bytes>) -> Reply {
    let body = Full::new(body.into()).map_err(|never| match never {}).boxed();
    let response = Response::builder().status(status).header(header::CONTENT_TYPE, media_type);
    response.body(body).expect("the headers are valid")
}

/// A response of one line of text.
pub fn text(status: StatusCode, message: String) -> Reply {
    reply(status, "text/plain; charset=utf-8", message + "\n")
}

#[cfg(test)]
mod tests {
    use tokio::io::{AsyncReadExt, AsyncWriteExt, duplex};

    use super::*;

    /// What a request with the right token is answered, over a pipe that stands for a connection from `peer`.
    async fn answer(peer: &str, path: &str) -> String {
        let ((mut near, far), peer) = (duplex(4096), SocketAddr::new(peer.parse().unwrap(), 1));
        let proxies = ["198.51.100.0/24".parse().unwrap()].into();
        let route = |request: Request<Incoming>| async move {
            text(StatusCode::OK, Token("secret".into()).admits(&request).to_string())
        };
        let request = format!("GET {path} HTTP/1.0\r\nAuthorization: Bearer secret\r\n\r\n");
        near.write_all(request.as_bytes()).await.unwrap();
        serve_connection(far, peer, proxies, route).await;
        let mut answer = String::new();
        near.read_to_string(&mut answer).await.unwrap();
        answer
    }

    #[tokio::test]
    async fn a_token_from_a_public_address_is_refused_unless_a_named_proxy_brings_it() {
        for peer in ["203.0.113.9", "::ffff:203.0.113.9", "2001:db8::1"] {
            for path in ["/", "/overview", "/api/contents"] {
                let refusal = answer(peer, path).await;
                assert!(refusal.contains(" 403 ") && refusal.contains("ssh -L"), "{refusal}");
            }
            assert!(answer(peer, "/healthz").await.contains(" 200 "));
        }
        for peer in ["127.0.0.1", "::1", "::ffff:10.0.0.2", "100.64.0.1", "fd00::1", "198.51.100.7"]
        {
            assert!(answer(peer, "/overview").await.ends_with("true\n"), "{peer}");
        }
    }
}
