//! A second place for a browser to keep its guests' tokens: a cookie. Unlike `localStorage`, it is shared
//! between http and https, and Safari does not clear one that a server has set.
//!
//! The cookie's path ends in the world's id, so a browser sends it with no request for a page, a socket
//! or another world. The gateway only hands its value back, and never takes it for a login.

use std::sync::Arc;

use axum::extract::State;
use axum::http::{HeaderMap, Method, StatusCode, Uri, header};
use axum::response::{IntoResponse, Response};
use zonecast_http::{redirect, respond, text};

use crate::net::shared::SharedState;

/// The world's id follows this, and then a slash.
pub(super) const PATH: &str = "/ws/guests/";
/// The tokens to keep. Another site's page cannot send a header of its own without asking first.
const TOKENS: &str = "zonecast-guests";
/// Present on an https page. The gateway cannot tell, if a proxy has ended the TLS.
const SECURE: &str = "zonecast-secure";
const COOKIE: &str = "zonecast-guests=";
/// The longest that browsers allow.
const MAX_AGE_SECONDS: u32 = 400 * 24 * 3_600;
/// Browsers drop a cookie of over 4,096 bytes.
const MAX_BYTES: usize = 4_000;

/// Tokens are hexadecimal, with dots between them.
fn is_list(tokens: &&str) -> bool {
    tokens.len() <= MAX_BYTES && tokens.bytes().all(|it| it.is_ascii_hexdigit() || it == b'.')
}

/// `GET` returns the cookie's value, and `PUT` sets it.
pub(super) async fn handle(
    State(shared): State<Arc<SharedState>>,
    method: Method,
    uri: Uri,
    headers: HeaderMap,
) -> Response {
    let rest = uri.path().strip_prefix(PATH).unwrap_or_default();
    let response = match shared.site().map(|site| format!("{:016x}", site.world_id)) {
        None => text(StatusCode::SERVICE_UNAVAILABLE, "the world is not running yet"),
        // Relative, since a proxy may have taken a prefix off.
        Some(world) if rest.is_empty() => {
            redirect(StatusCode::TEMPORARY_REDIRECT, &format!("{world}/"), &uri)
        }
        Some(world) if rest.strip_suffix('/') != Some(&world) => {
            text(StatusCode::NOT_FOUND, "this is another world")
        }
        Some(_) if method == Method::PUT => write(&headers),
        Some(world) => read(&headers, &world),
    };
    // Another site's page learns only the id: a browser lets it read no answer to a request with cookies.
    let any_site = (header::ACCESS_CONTROL_ALLOW_ORIGIN, "*");
    ([(header::CACHE_CONTROL, "no-store"), any_site], response).into_response()
}

fn read(headers: &HeaderMap, world: &str) -> Response {
    let lines = headers.get_all(header::COOKIE).iter();
    let cookies = lines.flat_map(|line| line.as_bytes().split(|&byte| byte == b';'));
    let mut cookies = cookies.filter_map(|cookie| str::from_utf8(cookie).ok());
    let tokens = cookies.find_map(|cookie| cookie.trim().strip_prefix(COOKIE)).filter(is_list);
    let body = format!(r#"{{"world":"{world}","guests":"{}"}}"#, tokens.unwrap_or_default());
    respond(StatusCode::OK, "application/json", body)
}

fn write(headers: &HeaderMap) -> Response {
    let tokens = headers.get(TOKENS).and_then(|tokens| tokens.to_str().ok());
    let Some(tokens) = tokens.filter(is_list) else {
        return text(StatusCode::BAD_REQUEST, format!("{TOKENS} must list tokens"));
    };
    let life = if tokens.is_empty() { 0 } else { MAX_AGE_SECONDS };
    let secure = if headers.contains_key(SECURE) { "; Secure" } else { "" };
    // With no `Path`, it gets the one that the browser asked for, whatever a proxy has made of that.
    let cookie = format!("{COOKIE}{tokens}; Max-Age={life}; HttpOnly; SameSite=Strict{secure}");
    ([(header::SET_COOKIE, cookie)], respond(StatusCode::OK, "text/plain", "")).into_response()
}
