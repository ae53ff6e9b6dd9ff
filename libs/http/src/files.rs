//! Serves files from memory, so that a browser neither fetches one twice nor keeps an outdated one.
//!
//! A gateway gets its page from its world, and another when that restarts. Crates that serve files cannot take
//! those: they want them on disk, or compiled into the program that serves them.

use std::collections::BTreeMap;
use std::hash::Hash;

use axum::body::Bytes;
use axum::http::header::{CACHE_CONTROL, ETAG, IF_NONE_MATCH};
use axum::http::{HeaderMap, HeaderValue, StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use percent_encoding::percent_decode_str;
use xxhash_rust::xxh3::{Xxh3, xxh3_64};

use crate::{redirect, respond, text};

const IMMUTABLE: HeaderValue = HeaderValue::from_static("max-age=31536000, immutable");

/// A web page's files.
pub struct StaticFiles {
    /// By path, each with its ETag.
    files: BTreeMap<String, (Bytes, String)>,
    /// A hash of them all.
    version: String,
}

impl StaticFiles {
    /// Copies these paths and contents.
    pub fn new<'a>(files: impl IntoIterator<Item = (&'a str, &'a [u8])>) -> StaticFiles {
        let tagged = |body| (Bytes::copy_from_slice(body), format!("\"{:016x}\"", xxh3_64(body)));
        let files: BTreeMap<_, _> =
            files.into_iter().map(|(path, body)| (path.into(), tagged(body))).collect();
        let mut all = Xxh3::new();
        files.iter().for_each(|(path, (_, tag))| (path, tag).hash(&mut all));
        StaticFiles { files, version: format!("{:016x}", all.digest()) }
    }

    /// Answers a request for a file, with 404 if there is none.
    ///
    /// At its own path a file is revalidated on each use, which costs a round trip. Every file is also under
    /// `/@VERSION/`, where it may be cached for ever. `/@latest/` redirects there.
    pub fn serve(&self, uri: &Uri, headers: &HeaderMap) -> Response {
        let path = uri.path().trim_start_matches('/');
        let versioned = path.strip_prefix('@').and_then(|it| it.split_once('/'));
        let found = match (self.get(path, headers), versioned) {
            (None, Some(("latest", path))) => {
                // Relative, since a proxy may have taken a prefix off.
                let up = "../".repeat(1 + path.matches('/').count());
                let to = format!("{up}@{}/{path}", self.version);
                Some(redirect(StatusCode::TEMPORARY_REDIRECT, &to, uri))
            }
            // A page from before an upgrade is given what there is now, but not to keep.
            (None, Some((version, path))) => self.get(path, headers).map(|mut response| {
                if version == self.version {
                    response.headers_mut().insert(CACHE_CONTROL, IMMUTABLE);
                }
                response
            }),
            (found, _) => found,
        };
        found.unwrap_or_else(|| text(StatusCode::NOT_FOUND, "no such file"))
    }

    /// The file at a URL's `path`, or 304 if `headers` say that the browser has it.
    pub fn get(&self, path: &str, headers: &HeaderMap) -> Option<Response> {
        let path = path.trim_start_matches('/');
        let index = if path.is_empty() || path.ends_with('/') { "index.html" } else { "" };
        let path = percent_decode_str(path).decode_utf8_lossy() + index;
        let (body, tag) = self.files.get(&*path)?;
        // A proxy that compresses puts `W/` before a tag.
        let cached = headers.get(IF_NONE_MATCH).and_then(|tags| tags.to_str().ok());
        let (status, body) = match cached.is_some_and(|tags| tags.contains(tag)) {
            true => (StatusCode::NOT_MODIFIED, Bytes::new()),
            false => (StatusCode::OK, body.clone()),
        };
        let media_type = mime_guess::from_path(&*path).first_raw();
        let response = respond(status, media_type.unwrap_or("application/octet-stream"), body);
        Some(([(ETAG, tag.as_str())], response).into_response())
    }
}

#[cfg(test)]
mod tests {
    use axum::http::header::LOCATION;

    use super::*;

    fn page(script: &str) -> StaticFiles {
        let files = [("index.html", "<p>"), ("a b/main.js", script), ("@latest/own.js", "")];
        StaticFiles::new(files.into_iter().map(|(path, body)| (path, body.as_bytes())))
    }

    fn get(page: &StaticFiles, target: &str, cached: Option<&str>) -> Response {
        let uri: Uri = target.parse().unwrap();
        let headers = cached.map(|tags| (IF_NONE_MATCH, tags.parse().unwrap()));
        page.serve(&uri, &headers.into_iter().collect())
    }

    #[test]
    fn a_file_is_sent_again_only_once_it_has_changed() {
        let (old, new, path) = (page("1"), page("2"), "/a%20b/main.js");
        let first = get(&old, path, None);
        assert_eq!(first.headers()[CACHE_CONTROL], "no-cache");
        let tag = first.headers()[ETAG].to_str().unwrap();
        for cached in [tag, &format!("\"other\", W/{tag}")] {
            assert_eq!(get(&old, path, Some(cached)).status(), StatusCode::NOT_MODIFIED);
            assert_eq!(get(&new, path, Some(cached)).status(), StatusCode::OK);
        }
    }

    #[test]
    fn only_the_current_version_is_cached_for_ever() {
        let (old, new) = (page("1"), page("2"));
        let pointer = get(&old, "/@latest/a%20b/main.js?x", None);
        assert_eq!(pointer.status(), StatusCode::TEMPORARY_REDIRECT);
        assert_eq!(pointer.headers()[CACHE_CONTROL], "no-cache");
        let to = pointer.headers()[LOCATION].to_str().unwrap().strip_prefix("../..").unwrap();
        assert!(to.starts_with("/@") && to.ends_with("/a%20b/main.js?x"), "{to}");

        assert_eq!(get(&old, to, None).headers()[CACHE_CONTROL], IMMUTABLE);
        let late = get(&new, to, None);
        assert_eq!(late.status(), StatusCode::OK);
        assert_eq!(late.headers()[CACHE_CONTROL], "no-cache");
        let missing = get(&old, &to.replace("main", "other"), None);
        assert_eq!(missing.status(), StatusCode::NOT_FOUND);
        assert_eq!(missing.headers()[CACHE_CONTROL], "no-cache");
    }

    #[test]
    fn a_game_may_have_a_folder_of_the_same_name() {
        assert_eq!(get(&page(""), "/@latest/own.js", None).status(), StatusCode::OK);
    }
}
