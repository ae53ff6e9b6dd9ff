//! The server loop of the listeners that only operators use: the admin listener and the replay viewer.
//! They have no TLS, so they refuse public addresses, where their token could be overheard.

use std::net::SocketAddr;

use axum::Router;
use axum::http::{HeaderValue, Request, StatusCode, header};
use axum::response::Response;
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::{Service, service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use ipnet::IpNet;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpListener;

use crate::{is_public, next_connection, text};

const POLICY: &str = "default-src 'self'; img-src data:; frame-ancestors 'none'";
const EXPOSED: &str = "this listener has no TLS, so it does not serve public addresses. Reach it through \
    `ssh -L PORT:127.0.0.1:PORT HOST`, over a private network, or through a proxy that has TLS. For the \
    admin listener, name a proxy on a public address in `http.proxies`. Replace any token that has been \
    sent this way";

/// The scripts that the console's page and the viewer's both import, by path.
pub const SHARED_SCRIPTS: &[(&str, &[u8])] = zonecast_macros::files!("page");

/// Serves `router` until the future is dropped. Each request has its peer's [`SocketAddr`] as an extension.
/// A public address is refused unless it is one of the operator's `proxies`.
pub async fn serve(listener: TcpListener, proxies: Vec<IpNet>, router: Router) {
    loop {
        let (stream, peer) = next_connection(&listener).await;
        tokio::spawn(serve_connection(stream, peer, proxies.clone(), router.clone()));
    }
}

async fn serve_connection(
    stream: impl AsyncRead + AsyncWrite + Unpin,
    peer: SocketAddr,
    proxies: Vec<IpNet>,
    router: Router,
) {
    let (from, router) = (peer.ip().to_canonical(), TowerToHyperService::new(router));
    let is_exposed = is_public(from) && !proxies.iter().any(|network| network.contains(&from));
    let service = service_fn(|mut request: Request<Incoming>| async {
        // The page is refused too, so that nobody types the token into it.
        if is_exposed && request.uri().path() != "/healthz" {
            return Ok(add_security_headers(text(StatusCode::FORBIDDEN, EXPOSED)));
        }
        request.extensions_mut().insert(peer);
        router.call(request).await.map(add_security_headers)
    });
    let served = http1::Builder::new()
        .timer(TokioTimer::new())
        .serve_connection(TokioIo::new(stream), service);
    if let Err(error) = served.await {
        tracing::debug!(%error, "an operator's connection failed");
    }
}

/// Keeps a response out of caches and of other sites' frames, and its page from running anything but its own.
fn add_security_headers(mut response: Response) -> Response {
    for (name, value) in [
        (header::CACHE_CONTROL, "no-store"),
        (header::CONTENT_SECURITY_POLICY, POLICY),
        (header::REFERRER_POLICY, "no-referrer"),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
    ] {
        response.headers_mut().insert(name, HeaderValue::from_static(value));
    }
    response
}

#[cfg(test)]
mod tests {
    use axum::http::HeaderMap;
    use tokio::io::{AsyncReadExt, AsyncWriteExt, duplex};

    use super::*;
    use crate::Token;

    /// What a request with the right token is answered, over a pipe that stands for a connection from `peer`.
    async fn answer(peer: &str, path: &str) -> String {
        let ((mut near, far), peer) = (duplex(4096), SocketAddr::new(peer.parse().unwrap(), 1));
        let proxies = vec!["198.51.100.0/24".parse().unwrap()];
        let router = Router::new().fallback(|headers: HeaderMap| async move {
            text(StatusCode::OK, Token::new(Some("secret".into())).unwrap().is_in(&headers))
        });
        let request = format!("GET {path} HTTP/1.0\r\nAuthorization: Bearer secret\r\n\r\n");
        near.write_all(request.as_bytes()).await.unwrap();
        serve_connection(far, peer, proxies, router).await;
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
