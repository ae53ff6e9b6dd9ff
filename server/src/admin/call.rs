//! One request from an operator, and the ways in which it can fail besides being wrong.

use std::fmt;
use std::net::SocketAddr;

use anyhow::{Context, Error, Result, anyhow};
use bytes::Bytes;
use http_body_util::{BodyExt, Limited};
use hyper::body::Incoming;
use hyper::http::request::Parts;
use hyper::{Request, StatusCode};
use percent_encoding::percent_decode_str;
use serde::de::DeserializeOwned;
use serde_json::Value;

const MAX_BODY_BYTES: usize = 16 * 1024;

#[derive(Debug)]
pub(super) struct NotFound(String);

impl NotFound {
    pub fn error(what: impl fmt::Display) -> Error {
        Error::msg(NotFound(what.to_string()))
    }

    pub fn route() -> Error {
        NotFound::error(
            "such route with this method on this process; docs/operations/console.md lists them",
        )
    }
}

impl fmt::Display for NotFound {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "there is no {}", self.0)
    }
}

/// The context of an error that is the server's, and not the caller's.
#[derive(Debug)]
pub(super) struct Unavailable;

impl fmt::Display for Unavailable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("the server cannot do this now")
    }
}

/// What another world answered.
#[derive(Debug)]
pub(super) struct Referred(pub StatusCode, pub String);

impl fmt::Display for Referred {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.1)
    }
}

pub(super) fn status_of(error: &Error) -> StatusCode {
    match error.downcast_ref() {
        Some(Referred(status, _)) => *status,
        None if error.is::<NotFound>() => StatusCode::NOT_FOUND,
        None if error.is::<Unavailable>() => StatusCode::SERVICE_UNAVAILABLE,
        None => StatusCode::BAD_REQUEST,
    }
}

pub(super) fn number(text: &str) -> Result<u64> {
    text.parse().map_err(|_| anyhow!("{text:?} is not a whole number"))
}

pub(super) struct Call {
    pub head: Parts,
    pub body: Bytes,
    /// Whether another world has passed it on.
    pub is_referred: bool,
}

impl Call {
    pub async fn read(request: Request<Incoming>) -> Result<Call> {
        let (head, body) = request.into_parts();
        let body = Limited::new(body, MAX_BODY_BYTES).collect().await;
        let body =
            body.map_err(|_| anyhow!("the body is cut short, or over {MAX_BODY_BYTES} bytes"))?;
        Ok(Call { head, body: body.to_bytes(), is_referred: false })
    }

    pub fn path(&self) -> Vec<&str> {
        self.head.uri.path().trim_matches('/').split('/').collect()
    }

    pub fn parameter(&self, key: &str) -> Option<String> {
        let mut pairs = self.head.uri.query()?.split('&');
        let value = pairs.find_map(|pair| pair.strip_prefix(key)?.strip_prefix('='))?;
        Some(percent_decode_str(&value.replace('+', " ")).decode_utf8_lossy().into())
    }

    /// No body counts as an empty object.
    pub fn json<T: DeserializeOwned>(&self) -> Result<T> {
        let body = if self.body.trim_ascii().is_empty() { &b"{}"[..] } else { &self.body };
        serde_json::from_slice(body).context("the body is not the JSON that this route takes")
    }

    /// Logs what the operator did. JSON keeps anything that a player wrote on its line.
    pub fn audit(&self, what: &str, details: Value) {
        let from = self.head.extensions.get::<SocketAddr>().map(|from| from.ip().to_string());
        let (route, details) = (self.head.uri.path(), (!details.is_null()).then_some(details));
        let details = details.as_ref().map(tracing::field::display);
        tracing::info!(target: "audit", audit = true, from, route, details, "an operator {what}");
    }
}
