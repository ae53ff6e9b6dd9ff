//! What a route is given, and what it returns.

use std::net::IpAddr;

use serde::Serialize;
use serde::de::DeserializeOwned;
use zonecast_protocol::http::{HttpRequest, HttpResponse};

/// An HTTP request to one of a game's routes. Anyone can send one, so check who has before acting on it.
///
/// ```
/// # use zonecast::web::*;
/// # #[derive(serde::Deserialize)] struct Payment { id: String }
/// fn read_payment(request: &Request, secret: &str) -> Result<Payment, Response> {
///     if request.method() != "POST" || !request.has_secret("x-shop-secret", secret) {
///         return Err(Response::text(403, "who are you?"));
///     }
///     request.json()
/// }
/// ```
#[derive(Clone, Debug)]
pub struct Request(pub(crate) HttpRequest);

impl Request {
    /// Such as `GET`.
    pub fn method(&self) -> &str {
        &self.0.method
    }

    /// The first value of a header, in whatever letter case its name is.
    pub fn header(&self, name: &str) -> Option<&str> {
        self.0
            .headers
            .iter()
            .find(|(known, _)| known.eq_ignore_ascii_case(name))
            .map(|(_, value)| &**value)
    }

    /// Whether a header is exactly `secret`, which is not empty. How long that takes gives nothing away.
    pub fn has_secret(&self, header: &str, secret: &str) -> bool {
        use subtle::ConstantTimeEq;
        !secret.is_empty()
            && self.header(header).is_some_and(|it| it.as_bytes().ct_eq(secret.as_bytes()).into())
    }

    /// What follows the `?`, as a struct with a field for each parameter. The error has status 400.
    pub fn query<T: DeserializeOwned>(&self) -> Result<T, Response> {
        serde_urlencoded::from_str(&self.0.query)
            .map_err(|error| Response::text(400, format!("bad query: {error}")))
    }

    /// Its body as it came, which is what a signature is of.
    pub fn body(&self) -> &[u8] {
        &self.0.body
    }

    /// Its body as JSON. The error has status 400.
    pub fn json<T: DeserializeOwned>(&self) -> Result<T, Response> {
        serde_json::from_slice(&self.0.body)
            .map_err(|error| Response::text(400, format!("bad body: {error}")))
    }

    /// Whom it came from, as the gateway and the proxies that it trusts see it.
    pub fn address(&self) -> Option<IpAddr> {
        self.0.address
    }
}

/// A route's response. A route returns one as its error too, so that `?` ends it early.
///
/// ```
/// # use zonecast::web::*;
/// let found = Response::json(&["Ada", "Bo"]).with_header("cache-control", "max-age=10");
/// assert_eq!((found.status(), found.body()), (200, &br#"["Ada","Bo"]"#[..]));
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
#[must_use]
pub struct Response(#[doc(hidden)] pub HttpResponse);

impl Response {
    /// Plain text.
    pub fn text(status: u16, text: impl Into<String>) -> Response {
        Response(HttpResponse::text(status, text))
    }

    /// JSON, with status 200.
    ///
    /// # Panics
    /// If JSON cannot hold the value, such as a map whose keys are lists.
    pub fn json(value: &impl Serialize) -> Response {
        Response::new(
            200,
            "application/json",
            serde_json::to_vec(value).expect("JSON cannot hold this"),
        )
    }

    /// Anything, of up to 1 MiB.
    pub fn new(status: u16, media_type: &str, body: impl Into<Vec<u8>>) -> Response {
        Response(HttpResponse {
            status,
            headers: vec![("content-type".into(), media_type.into())],
            body: body.into(),
        })
    }

    /// The same, with one more header.
    pub fn with_header(mut self, name: &str, value: &str) -> Response {
        self.0.headers.push((name.into(), value.into()));
        self
    }

    /// Its status.
    pub fn status(&self) -> u16 {
        self.0.status
    }

    /// Its body.
    pub fn body(&self) -> &[u8] {
        &self.0.body
    }
}
