//! A second place for a browser to keep its guests' tokens: a cookie. Unlike `localStorage`, it is shared
//! between http and https, and Safari does not clear one that a server has set.
//!
//! The cookie's path ends in the world's id, so a browser sends it with no request for a page, a socket
//! or another world. The gateway only hands its value back, and never takes it for a login.

use hyper::header::{self, HeaderValue};
use hyper::{Method, Request, StatusCode};

use super::reply::{Reply, redirect, reply, text};

pub(super) const ROUTE: &str = "/ws/guests/";
/// The tokens to keep. Another site's page cannot send a header of its own without asking first.
const TOKENS: &str = "zonecast-guests";
/// Present on an https page. The gateway cannot tell, if a proxy has ended the TLS.
const SECURE: &str = "zonecast-secure";
const COOKIE: &str = "zonecast-guests=";
/// The longest that browsers allow.
const LIFE_SECONDS: u32 = 400 * 24 * 3_600;
/// Browsers drop a cookie of over 4,096 bytes.
const MAX_BYTES: usize = 4_000;

/// Tokens are hexadecimal, with dots between them.
fn is_list(tokens: &&str) -> bool {
    tokens.len() <= MAX_BYTES && tokens.bytes().all(|it| it.is_ascii_hexdigit() || it == b'.')
}

/// Answers a request for `rest`, which is what follows [`ROUTE`] in its path.
pub(super) fn answer<B>(request: &Request<B>, rest: &str, world: Option<u64>) -> Reply {
    let mut reply = match world.map(|world| format!("{world:016x}")) {
        None => text(StatusCode::SERVICE_UNAVAILABLE, "the world is not running yet\n"),
        // Relative, since a proxy may have taken a prefix off.
        Some(world) if rest.is_empty() => {
            redirect(StatusCode::TEMPORARY_REDIRECT, &format!("{world}/"), request.uri())
        }
        Some(world) if rest.strip_suffix('/') != Some(&world) => {
            text(StatusCode::NOT_FOUND, "this is another world\n")
        }
        Some(_) if request.method() == Method::PUT => write(request),
        Some(world) => read(request, &world),
    };
    let headers = reply.headers_mut();
    headers.insert(header::CACHE_CONTROL, HeaderValue::from_static("no-store"));
    // Another site's page learns only the id: a browser lets it read no answer to a request with cookies.
    headers.insert(header::ACCESS_CONTROL_ALLOW_ORIGIN, HeaderValue::from_static("*"));
    reply
}

fn read<B>(request: &Request<B>, world: &str) -> Reply {
    let lines = request.headers().get_all(header::COOKIE).iter();
    let cookies = lines.flat_map(|line| line.as_bytes().split(|&byte| byte == b';'));
    let mut cookies = cookies.filter_map(|cookie| str::from_utf8(cookie).ok());
    let tokens = cookies.find_map(|cookie| cookie.trim().strip_prefix(COOKIE)).filter(is_list);
    let body = format!(r#"{{"world":"{world}","guests":"{}"}}"#, tokens.unwrap_or_default());
    reply(StatusCode::OK, "application/json", body)
}

fn write<B>(request: &Request<B>) -> Reply {
    let tokens = request.headers().get(TOKENS).and_then(|tokens| tokens.to_str().ok());
    let Some(tokens) = tokens.filter(is_list) else {
        return text(StatusCode::BAD_REQUEST, format!("{TOKENS} must list tokens\n"));
    };
    let life = if tokens.is_empty() { 0 } else { LIFE_SECONDS };
    let secure = if request.headers().contains_key(SECURE) { "; Secure" } else { "" };
    // With no `Path`, it gets the one that the browser asked for, whatever a proxy has made of that.
    let cookie = format!("{COOKIE}{tokens}; Max-Age={life}; HttpOnly; SameSite=Strict{secure}");
    let mut reply = text(StatusCode::OK, "");
    reply.headers_mut().insert(header::SET_COOKIE, cookie.parse().expect("it has been checked"));
    reply
}
