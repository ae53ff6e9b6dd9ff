//! The JSON API of a world, which docs/operations/console.md describes.

use anyhow::Result;
use axum::Router;
use axum::body::{Body, to_bytes};
use axum::extract::{FromRequest, Request, State};
use axum::http::{Method, StatusCode};
use axum::middleware::{Next, from_fn_with_state};
use axum::response::Response;
use axum::routing::{get, post};
use serde_json::Value;
use tower_service::Service;
use zonecast_http::{error_response, respond};
use zonecast_protocol::Raw;

use super::peers::{self, PeerRequest};
use super::request::{AdminRequest, Forwarded};
use super::{actions, queries};
use crate::host::Host;

/// Makes an axum handler of an `async fn(&AdminRequest, &Host) -> Result<Value>`.
macro_rules! json {
    ($handler:path) => {
        |State(host): State<Host>, request: AdminRequest| async move {
            json_response($handler(&request, &host).await)
        }
    };
}

pub(super) fn router(host: Host) -> Router {
    Router::new()
        // Accounts, players and undelivered mail are kept by the world that has the global shard.
        .route("/players", get(json!(queries::players)))
        .route("/entities/{id}", get(json!(queries::entity)))
        .route("/entities/{id}/move", post(json!(actions::move_character)))
        .route("/entities/{id}/{action}", post(json!(actions::moderate_character)))
        .route("/accounts", get(json!(queries::accounts_by_name)))
        .route("/accounts/{id}", get(json!(queries::account_by_id)))
        .route("/accounts/{id}/{action}", post(json!(actions::moderate_account)))
        .route("/sanctions", get(json!(queries::sanctions)))
        .route("/announcements", post(json!(actions::announce)))
        .route("/rules", post(json!(actions::swap_rules)))
        .route("/mail", get(json!(queries::mail)))
        .route("/mail/{id}/discard", post(json!(actions::discard_mail)))
        .route("/mail/{id}/resend", post(json!(actions::resend_mail)))
        .route_layer(from_fn_with_state(host.clone(), run_on_global_shard))
        // Each world answers these itself.
        .route("/overview", get(json!(queries::overview)))
        .route("/cluster", get(json!(queries::cluster)))
        .route("/map", get(json!(queries::map)))
        .route("/settings", get(json!(queries::settings)).post(json!(actions::change_settings)))
        .route("/snapshots", post(json!(actions::take_snapshot)))
        .with_state(host)
}

pub(super) fn json_response(result: Result<Value>) -> Response {
    match result {
        Ok(value) => respond(StatusCode::OK, "application/json", format!("{value}\n")),
        Err(error) => error_response(&error, StatusCode::BAD_REQUEST),
    }
}

/// Lets a request through if this world has the global shard, and otherwise forwards it there.
async fn run_on_global_shard(State(host): State<Host>, request: Request, next: Next) -> Response {
    match peers::has_global_shard(&host).await {
        Ok(true) => next.run(request).await,
        Ok(false) => match AdminRequest::from_request(request, &()).await {
            Ok(request) => json_response(peers::forward_to_global_shard(&request, &host).await),
            Err(refusal) => refusal,
        },
        Err(error) => json_response(Err(error)),
    }
}

/// Answers a [`PeerRequest`] that has come over a link from another world.
pub(crate) async fn answer_peer(request: Raw, host: &Host) -> Result<Raw> {
    match request.decode()? {
        PeerRequest::Inspect(id) => Ok(Raw::of(&host.world.inspect(id).await?)),
        PeerRequest::Http { is_post, uri, body, from } => {
            let method = if is_post { Method::POST } else { Method::GET };
            let mut request = Request::builder().method(method).uri(uri).body(Body::from(body))?;
            request.extensions_mut().insert(Forwarded);
            from.map(|from| request.extensions_mut().insert(from));
            let (head, body) = router(host.clone()).call(request).await?.into_parts();
            let body = to_bytes(body, usize::MAX).await?;
            Ok(Raw::of(&(head.status.as_u16(), str::from_utf8(&body)?.trim_end())))
        }
    }
}
