//! Building responses, and turning errors into them.

use std::borrow::Cow;
use std::fmt::Display;

use axum::body::Body;
use axum::http::header::{CACHE_CONTROL, CONTENT_TYPE, LOCATION, X_CONTENT_TYPE_OPTIONS};
use axum::http::{StatusCode, Uri};
use axum::response::{IntoResponse, Response};

/// A response that a browser must revalidate before it uses it again, and whose type it must not guess.
pub fn respond(status: StatusCode, media_type: &str, body: impl Into<Body>) -> Response {
    let needs_charset = media_type.starts_with("text/") && !media_type.contains("charset");
    let charset = if needs_charset { "; charset=utf-8" } else { "" };
    let media_type = [(CONTENT_TYPE, format!("{media_type}{charset}"))];
    let headers = [(CACHE_CONTROL, "no-cache"), (X_CONTENT_TYPE_OPTIONS, "nosniff")];
    (status, media_type, headers, body.into()).into_response()
}

/// A response of one line of text.
pub fn text(status: StatusCode, line: impl Display) -> Response {
    respond(status, "text/plain", format!("{line}\n"))
}

/// Redirects a request for `from` to `path`, and keeps its query.
pub fn redirect(status: StatusCode, path: &str, from: &Uri) -> Response {
    let query = from.query().map(|query| format!("?{query}")).unwrap_or_default();
    ([(LOCATION, format!("{path}{query}"))], respond(status, "text/plain", "")).into_response()
}

/// An error, or an error's context, that decides the status of the response.
#[derive(Debug, thiserror::Error)]
#[error("{1}")]
pub struct StatusError(pub StatusCode, pub Cow<'static, str>);

impl StatusError {
    /// `message` becomes the response's body.
    pub fn new(status: StatusCode, message: impl Into<Cow<'static, str>>) -> StatusError {
        StatusError(status, message.into())
    }
}

/// An error and its causes as a line of text. The status is that of its [`StatusError`], or else `default`.
pub fn error_response(error: &anyhow::Error, default: StatusCode) -> Response {
    let status = error.downcast_ref().map_or(default, |StatusError(status, _)| *status);
    text(status, format_args!("{error:#}"))
}
