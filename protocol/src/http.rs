//! A request to one of a game's own HTTP routes, and its response, as they pass between a gateway and a world.

use std::net::IpAddr;
use std::time::Duration;

use serde::{Deserialize, Serialize};

/// The largest body of a request.
pub const MAX_REQUEST_BYTES: usize = 64 * 1024;
/// The largest body of a response.
pub const MAX_RESPONSE_BYTES: usize = 1024 * 1024;
/// How long a route may take to answer.
pub const ROUTE_TIMEOUT: Duration = Duration::from_secs(10);
/// The most requests that are in progress at one gateway, and at the world.
pub const MAX_OPEN_REQUESTS: usize = 256;

/// What a client has asked.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct HttpRequest {
    /// In capitals.
    pub method: String,
    /// From its first slash, without the gateway's prefix.
    pub path: String,
    /// What follows the `?`.
    pub query: String,
    /// Names are in lower case.
    pub headers: Vec<(String, String)>,
    /// Its body.
    #[serde(with = "serde_bytes")]
    pub body: Vec<u8>,
    /// Whom it came from, as the gateway and its proxies see it.
    pub address: Option<IpAddr>,
}

/// What the game has answered.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct HttpResponse {
    /// Its status.
    pub status: u16,
    /// Its headers.
    pub headers: Vec<(String, String)>,
    /// Its body.
    #[serde(with = "serde_bytes")]
    pub body: Vec<u8>,
}

impl HttpResponse {
    /// Plain text.
    pub fn text(status: u16, text: impl Into<String>) -> HttpResponse {
        let headers = vec![("content-type".into(), "text/plain; charset=utf-8".into())];
        HttpResponse { status, headers, body: text.into().into() }
    }
}
