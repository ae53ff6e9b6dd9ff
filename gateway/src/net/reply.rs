//! Answers to HTTP requests.

use bytes::Bytes;
use http_body_util::Full;
use hyper::header::{self, HeaderValue};
use hyper::{Response, StatusCode, Uri};

pub(super) type Reply = Response<Full<Bytes>>;

pub(super) fn text(status: StatusCode, body: impl Into<Bytes>) -> Reply {
    reply(status, "text/plain", body)
}

pub(super) fn reply(status: StatusCode, media_type: &str, body: impl Into<Bytes>) -> Reply {
    let charset = if media_type.starts_with("text/") { "; charset=utf-8" } else { "" };
    Response::builder()
        .status(status)
        .header(header::CONTENT_TYPE, format!("{media_type}{charset}"))
        .header(header::CACHE_CONTROL, HeaderValue::from_static("no-cache"))
        .header(header::X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"))
        .body(Full::new(body.into()))
        .expect("the headers are valid")
}

/// Sends a request for `from` on to `path`, with its query.
pub(super) fn redirect(status: StatusCode, path: &str, from: &Uri) -> Reply {
    let query = from.query().map(|query| format!("?{query}")).unwrap_or_default();
    let (mut reply, location) = (text(status, ""), HeaderValue::try_from(format!("{path}{query}")));
    reply.headers_mut().extend(location.ok().map(|location| (header::LOCATION, location)));
    reply
}
