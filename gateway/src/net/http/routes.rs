//! The client port's routes: the game's page with the SDK, its own routes, the health checks and the WebSocket handshake.

use std::sync::Arc;

use axum::body::Body;
use axum::extract::{Request, State};
use axum::http::{HeaderMap, StatusCode, Uri, header};
use axum::middleware::{Next, from_fn_with_state};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use axum::{Extension, Router};
use hyper::upgrade::OnUpgrade;
use tokio_tungstenite::tungstenite::handshake::server::create_response_with_body;
use zonecast_http::{redirect, respond, text};

use super::guest_cookie;
use crate::net::metrics::ORIGIN;
use crate::net::permits::ConnectionPermit;
use crate::net::proxy::ClientInfo;
use crate::net::shared::SharedState;

const WEBSOCKET_PATH: &str = "/ws";
const STARTING: &str = "<!doctype html><meta http-equiv=refresh content=1><title>Starting</title>\
    <p>The world is not running yet. This page reloads by itself.";

/// An extension of the response that accepts a WebSocket. It tells the server to hand the connection over.
#[derive(Clone)]
pub(super) struct AcceptedUpgrade(pub OnUpgrade, pub ClientInfo);

/// Each request must have its connection's permit as an extension.
pub(crate) fn router(shared: Arc<SharedState>) -> Router {
    let wrong_method =
        async || text(StatusCode::METHOD_NOT_ALLOWED, "only GET and HEAD are served here");
    let guests = get(guest_cookie::handle).put(guest_cookie::handle);
    let routes = Router::new()
        .route(WEBSOCKET_PATH, get(accept_websocket))
        .route(guest_cookie::PATH, guests.clone())
        .route(&format!("{}{{*world}}", guest_cookie::PATH), guests)
        .route("/healthz", get(async || text(StatusCode::OK, "ok")))
        .route("/readyz", get(readiness))
        .method_not_allowed_fallback(wrong_method)
        .fallback(get(serve_file).fallback(wrong_method))
        .with_state(shared.clone());
    // Around the whole router, since it changes the path that is routed.
    Router::new().fallback_service(routes).layer(from_fn_with_state(shared, limit_and_strip_prefix))
}

async fn limit_and_strip_prefix(
    State(shared): State<Arc<SharedState>>,
    Extension(permit): Extension<Arc<ConnectionPermit>>,
    mut request: Request,
    next: Next,
) -> Response {
    let uri = request.uri().clone();
    let rest = uri.path_and_query().and_then(|it| shared.options.http.strip_prefix(it.as_str()));
    if let Some(stripped) = rest.filter(|it| it.starts_with('/')).and_then(|it| it.parse().ok()) {
        *request.uri_mut() = stripped;
    }
    // A WebSocket is refused only once it is open, because a page can read a close frame but not a status.
    if request.uri().path() != WEBSOCKET_PATH
        && let Err(close) = permit.admit_request()
    {
        shared.options.metrics.count_close(&close);
        return refuse(StatusCode::TOO_MANY_REQUESTS, &close.reason);
    }
    if rest.is_some_and(|it| !it.starts_with('/')) {
        // Without the slash, the page's relative addresses would lose the prefix.
        return redirect(StatusCode::PERMANENT_REDIRECT, &format!("{}/", uri.path()), &uri);
    }
    if shared.site().is_some_and(|site| site.routes.iter().any(|path| path == request.uri().path()))
    {
        let options = &shared.options;
        let client = options.http.client_info(
            permit.peer,
            request.headers(),
            shared.port,
            options.tls.is_some(),
        );
        if let Err(close) = permit.admit_forwarded(client.address) {
            options.metrics.count_close(&close);
            return refuse(StatusCode::TOO_MANY_REQUESTS, &close.reason);
        }
        return shared.game_routes.serve(request, client.address, options.limits.handshake).await;
    }
    next.run(request).await
}

async fn readiness(State(shared): State<Arc<SharedState>>) -> Response {
    match shared.why_not_ready() {
        Some(reason) => text(StatusCode::SERVICE_UNAVAILABLE, reason),
        None => text(StatusCode::OK, "ready"),
    }
}

async fn serve_file(
    State(shared): State<Arc<SharedState>>,
    uri: Uri,
    headers: HeaderMap,
) -> Response {
    match shared.site() {
        Some(site) => site.files.serve(&uri, &headers),
        None => respond(StatusCode::SERVICE_UNAVAILABLE, "text/html", STARTING),
    }
}

async fn accept_websocket(
    State(shared): State<Arc<SharedState>>,
    Extension(permit): Extension<Arc<ConnectionPermit>>,
    request: Request,
) -> Response {
    let (options, headers, peer) = (&shared.options, request.headers(), permit.peer);
    if let Err(close) = shared.check_open() {
        return refuse(StatusCode::SERVICE_UNAVAILABLE, &close.reason);
    }
    let client = options.http.client_info(peer, headers, shared.port, options.tls.is_some());
    if options.http.is_unlisted_proxy(peer, headers) {
        let advice = "is not in `http.proxies`, so all its players count as that one address";
        options.metrics.log.warn("proxy", format_args!("the proxy at {peer} {advice}"));
    }
    if !options.http.allows_origin(headers) {
        options.metrics.count_refusal(ORIGIN);
        let origin = headers.get(header::ORIGIN);
        tracing::debug!(client = %client.address, ?origin, "refused a page that is not in `http.origins`");
        return refuse(StatusCode::FORBIDDEN, "pages of this origin may not connect");
    }
    match create_response_with_body(&request, Body::empty) {
        Ok(accepted) => (Extension(AcceptedUpgrade(hyper::upgrade::on(request), client)), accepted)
            .into_response(),
        Err(error) => text(StatusCode::BAD_REQUEST, format!("this is a WebSocket: {error}")),
    }
}

/// A response after which the connection is closed.
fn refuse(status: StatusCode, reason: &str) -> Response {
    ([(header::CONNECTION, "close")], text(status, reason)).into_response()
}
