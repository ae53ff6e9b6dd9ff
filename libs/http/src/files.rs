//! Serves files from memory, so that a browser neither fetches one twice nor keeps an outdated one.
//! tower-http finds a file, gives its type and compares ETags. This adds the paths under `/@VERSION/`.

use std::collections::BTreeMap;
use std::hash::Hash;

use axum::body::Body;
use axum::http::header::{ACCEPT_RANGES, CACHE_CONTROL, IF_NONE_MATCH, LAST_MODIFIED};
use axum::http::{HeaderMap, HeaderValue, Request, StatusCode, Uri};
use axum::response::Response;
use tower_http::services::ServeDir;
use xxhash_rust::xxh3::Xxh3;

use crate::memory_folder::MemoryFolder;
use crate::response::{redirect, text, with_common_headers};

const IMMUTABLE: HeaderValue = HeaderValue::from_static("max-age=31536000, immutable");

/// A web page's files.
pub struct StaticFiles {
    folder: MemoryFolder,
    /// A hash of them all.
    version: String,
}

impl StaticFiles {
    /// Copies these paths and contents.
    pub fn new<'a>(files: impl IntoIterator<Item = (&'a str, &'a [u8])>) -> StaticFiles {
        let files = BTreeMap::from_iter(files);
        let mut hasher = Xxh3::new();
        files.hash(&mut hasher);
        let version = format!("{:016x}", hasher.digest());
        StaticFiles { folder: MemoryFolder::new(&files), version }
    }

    /// Answers a request for a file, with 404 if there is none.
    ///
    /// At its own path a file is revalidated on each use, which costs a round trip. Every file is also under
    /// `/@VERSION/`, where it may be cached for ever. `/@latest/` redirects there.
    pub async fn serve(&self, uri: &Uri, headers: &HeaderMap) -> Response {
        let found = match self.get(uri.path(), headers).await {
            None => self.get_versioned(uri, headers).await,
            found => found,
        };
        found.unwrap_or_else(|| text(StatusCode::NOT_FOUND, "no such file"))
    }

    async fn get_versioned(&self, uri: &Uri, headers: &HeaderMap) -> Option<Response> {
        let (version, path) =
            uri.path().trim_start_matches('/').strip_prefix('@')?.split_once('/')?;
        if version == "latest" {
            // Relative, since a proxy may have taken a prefix off.
            let up = "../".repeat(1 + path.matches('/').count());
            let to = format!("{up}@{}/{path}", self.version);
            return Some(redirect(StatusCode::TEMPORARY_REDIRECT, &to, uri));
        }
        let mut response = self.get(&format!("/{path}"), headers).await?;
        // A page from before an upgrade is given what there is now, but not to keep.
        if version == self.version {
            response.headers_mut().insert(CACHE_CONTROL, IMMUTABLE);
        }
        Some(response)
    }

    /// The file at a URL's `path`, or 304 if `headers` say that the browser has it.
    pub async fn get(&self, path: &str, headers: &HeaderMap) -> Option<Response> {
        // These files have no real dates, and are sent whole, so only the ETag may decide the answer.
        let mut request = Request::get(path).body(()).ok()?;
        request
            .headers_mut()
            .extend(headers.get(IF_NONE_MATCH).map(|it| (IF_NONE_MATCH, it.clone())));
        let served = ServeDir::with_backend("", self.folder.clone()).try_call(request);
        let mut response = served.await.ok()?;
        response.headers_mut().remove(LAST_MODIFIED);
        response.headers_mut().remove(ACCEPT_RANGES);
        let is_found = matches!(response.status(), StatusCode::OK | StatusCode::NOT_MODIFIED);
        is_found.then(|| with_common_headers(response.map(Body::new)))
    }
}

#[cfg(test)]
mod tests {
    use axum::http::header::{CONTENT_TYPE, ETAG, LOCATION};

    use super::*;

    fn page(script: &str) -> StaticFiles {
        let files = [("index.html", "<p>"), ("a b/main.js", script), ("@latest/own.js", "")];
        StaticFiles::new(files.into_iter().map(|(path, body)| (path, body.as_bytes())))
    }

    async fn get(page: &StaticFiles, target: &str, cached: Option<&str>) -> Response {
        let uri: Uri = target.parse().unwrap();
        let headers = cached.map(|tags| (IF_NONE_MATCH, tags.parse().unwrap()));
        page.serve(&uri, &headers.into_iter().collect()).await
    }

    #[tokio::test]
    async fn a_file_is_sent_again_only_once_it_has_changed() {
        let (old, new, path) = (page("1"), page("2"), "/a%20b/main.js");
        let first = get(&old, path, None).await;
        assert_eq!(first.headers()[CACHE_CONTROL], "no-cache");
        let tag = first.headers()[ETAG].to_str().unwrap();
        for cached in [tag, &format!("\"other\", W/{tag}")] {
            assert_eq!(get(&old, path, Some(cached)).await.status(), StatusCode::NOT_MODIFIED);
            assert_eq!(get(&new, path, Some(cached)).await.status(), StatusCode::OK);
        }
    }

    #[tokio::test]
    async fn only_the_current_version_is_cached_for_ever() {
        let (old, new) = (page("1"), page("2"));
        let pointer = get(&old, "/@latest/a%20b/main.js?x", None).await;
        assert_eq!(pointer.status(), StatusCode::TEMPORARY_REDIRECT);
        assert_eq!(pointer.headers()[CACHE_CONTROL], "no-cache");
        let to = pointer.headers()[LOCATION].to_str().unwrap().strip_prefix("../..").unwrap();
        assert!(to.starts_with("/@") && to.ends_with("/a%20b/main.js?x"), "{to}");

        assert_eq!(get(&old, to, None).await.headers()[CACHE_CONTROL], IMMUTABLE);
        let late = get(&new, to, None).await;
        assert_eq!(late.status(), StatusCode::OK);
        assert_eq!(late.headers()[CACHE_CONTROL], "no-cache");
        let missing = get(&old, &to.replace("main", "other"), None).await;
        assert_eq!(missing.status(), StatusCode::NOT_FOUND);
        assert_eq!(missing.headers()[CACHE_CONTROL], "no-cache");
    }

    #[tokio::test]
    async fn a_game_may_have_a_folder_of_the_same_name() {
        assert_eq!(get(&page(""), "/@latest/own.js", None).await.status(), StatusCode::OK);
    }

    #[tokio::test]
    async fn a_folder_is_its_index_and_only_what_is_there_is_served() {
        let page = page("1");
        for target in ["/", "/index.html", "/@old/"] {
            let response = get(&page, target, None).await;
            assert_eq!(response.headers()[CONTENT_TYPE], "text/html; charset=utf-8", "{target}");
            assert!(!response.headers().contains_key(LAST_MODIFIED));
            assert_eq!(axum::body::to_bytes(response.into_body(), 16).await.unwrap(), "<p>");
        }
        for target in ["/a%20b", "/a%20b/", "/a%20b/../index.html", "/index.html/", "/%ff"] {
            assert_eq!(get(&page, target, None).await.status(), StatusCode::NOT_FOUND, "{target}");
        }
    }
}
