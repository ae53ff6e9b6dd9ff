//! An operator's request as handlers see it, and the errors that they answer with. Any other error is a 400.

use std::borrow::Cow;
use std::collections::HashMap;
use std::fmt::Display;
use std::net::SocketAddr;

use anyhow::{Context, Error, Result, anyhow};
use axum::RequestPartsExt;
use axum::body::{Bytes, to_bytes};
use axum::extract::{FromRequest, Path, Query, Request};
use axum::http::StatusCode;
use axum::http::request::Parts;
use axum::response::Response;
use serde::de::DeserializeOwned;
use serde_json::Value;
use zonecast_http::{StatusError, text};
use zonecast_world::World;

use crate::host::Host;

const MAX_BODY_BYTES: usize = 16 * 1024;
/// For a game's rules, with the packages that they import.
const MAX_RULES_BYTES: usize = 16 << 20;

/// The context of an error that is the server's, and not the caller's.
pub(super) const UNAVAILABLE: StatusError =
    StatusError(StatusCode::SERVICE_UNAVAILABLE, Cow::Borrowed("the server cannot do this now"));

pub(super) fn not_found(what: impl Display) -> Error {
    StatusError::new(StatusCode::NOT_FOUND, format!("there is no {what}")).into()
}

pub(super) fn no_route() -> Error {
    not_found("such route with this method on this process; docs/operations/console.md lists them")
}

pub(super) fn number(text: &str) -> Result<u64> {
    text.parse().map_err(|_| anyhow!("{text:?} is not a whole number"))
}

/// Runs `read` on the world's thread.
pub(super) async fn read_world<T: Send + 'static>(
    host: &Host,
    read: impl FnOnce(&World) -> T + Send + 'static,
) -> Result<T> {
    host.world.read(read).await.context(UNAVAILABLE)
}

/// The extension of a request that another world has forwarded.
#[derive(Clone)]
pub(super) struct Forwarded;

pub(super) struct AdminRequest {
    pub head: Parts,
    pub body: Bytes,
    path: HashMap<String, String>,
    query: HashMap<String, String>,
}

impl<S: Sync> FromRequest<S> for AdminRequest {
    type Rejection = Response;

    async fn from_request(request: Request, _: &S) -> Result<AdminRequest, Response> {
        let (mut head, body) = request.into_parts();
        let path = head.extract().await.map(|Path(path)| path).unwrap_or_default();
        let query = head.extract().await.map(|Query(query)| query).unwrap_or_default();
        let most = if head.uri.path() == "/rules" { MAX_RULES_BYTES } else { MAX_BODY_BYTES };
        let body = to_bytes(body, most).await.map_err(|_| {
            let problem = format!("the body is cut short, or over {most} bytes");
            text(StatusCode::BAD_REQUEST, problem)
        })?;
        Ok(AdminRequest { head, body, path, query })
    }
}

impl AdminRequest {
    /// What stands for `{name}` in the route's path.
    pub fn segment(&self, name: &str) -> &str {
        self.path.get(name).map_or("", String::as_str)
    }

    pub fn id(&self) -> Result<u64> {
        number(self.segment("id"))
    }

    pub fn query(&self, key: &str) -> Option<String> {
        self.query.get(key).cloned()
    }

    /// No body counts as an empty object.
    pub fn json<T: DeserializeOwned>(&self) -> Result<T> {
        let body = if self.body.trim_ascii().is_empty() { &b"{}"[..] } else { &self.body };
        serde_json::from_slice(body).context("the body is not the JSON that this route takes")
    }

    pub fn is_forwarded(&self) -> bool {
        self.head.extensions.get::<Forwarded>().is_some()
    }

    /// Logs what the operator did. JSON keeps anything that a player wrote on its line.
    pub fn audit(&self, what: &str, details: Value) {
        let from = self.head.extensions.get::<SocketAddr>().map(|from| from.ip().to_string());
        let (route, details) = (self.head.uri.path(), (!details.is_null()).then_some(details));
        let details = details.as_ref().map(tracing::field::display);
        tracing::info!(target: "audit", audit = true, from, route, details, "an operator {what}");
    }
}
