//! The game's page, served so that a browser neither fetches a file twice nor keeps an outdated one.
//!
//! At its own path a file is checked on each use, which costs a round trip. Every file is also in a folder
//! that is named after the contents of them all, where it can be kept for good. `@latest` leads there.

use std::collections::BTreeMap;
use std::hash::Hash;

use bytes::Bytes;
use hyper::header::{CACHE_CONTROL, ETAG, HeaderMap, HeaderValue, IF_NONE_MATCH};
use hyper::{StatusCode, Uri};
use percent_encoding::percent_decode_str;
use xxhash_rust::xxh3::{Xxh3, xxh3_64};

use super::reply::{Reply, redirect, reply, text};

const LATEST: &str = "latest";
const FOR_GOOD: HeaderValue = HeaderValue::from_static("max-age=31536000, immutable");

pub(super) struct Page {
    /// By path, each with its entity tag.
    files: BTreeMap<String, (Bytes, String)>,
    edition: String,
}

impl Page {
    pub fn new<'a>(files: impl Iterator<Item = (&'a str, &'a [u8])>) -> Page {
        let tagged = |body| (Bytes::copy_from_slice(body), format!("\"{:016x}\"", xxh3_64(body)));
        let files: BTreeMap<_, _> = files.map(|(path, body)| (path.into(), tagged(body))).collect();
        let mut all = Xxh3::new();
        files.iter().for_each(|(path, (_, tag))| (path, tag).hash(&mut all));
        Page { files, edition: format!("{:016x}", all.digest()) }
    }

    /// `path` is what follows the prefix in `uri`.
    pub fn answer(&self, path: &str, uri: &Uri, headers: &HeaderMap) -> Reply {
        let path = path.trim_start_matches('/');
        let in_edition = path.strip_prefix('@').and_then(|it| it.split_once('/'));
        let found = match (self.file(path, headers), in_edition) {
            (None, Some((LATEST, path))) => {
                // Relative, since a proxy may have taken a prefix off.
                let up = "../".repeat(1 + path.matches('/').count());
                let to = format!("{up}@{}/{path}", self.edition);
                Some(redirect(StatusCode::TEMPORARY_REDIRECT, &to, uri))
            }
            // A page from before an upgrade is given what there is now, but not to keep.
            (None, Some((edition, path))) => self.file(path, headers).map(|mut reply| {
                if edition == self.edition {
                    reply.headers_mut().insert(CACHE_CONTROL, FOR_GOOD);
                }
                reply
            }),
            (found, _) => found,
        };
        found.unwrap_or_else(|| text(StatusCode::NOT_FOUND, "no such file\n"))
    }

    fn file(&self, path: &str, headers: &HeaderMap) -> Option<Reply> {
        let index = if path.is_empty() || path.ends_with('/') { "index.html" } else { "" };
        let path = percent_decode_str(path).decode_utf8_lossy() + index;
        let (body, tag) = self.files.get(&*path)?;
        // A proxy that compresses puts `W/` before a tag.
        let kept = headers.get(IF_NONE_MATCH).and_then(|tags| tags.to_str().ok());
        let (status, body) = match kept.is_some_and(|tags| tags.contains(tag)) {
            true => (StatusCode::NOT_MODIFIED, Bytes::new()),
            false => (StatusCode::OK, body.clone()),
        };
        let media_type = mime_guess::from_path(&*path).first_raw();
        let mut reply = reply(status, media_type.unwrap_or("application/octet-stream"), body);
        reply.headers_mut().insert(ETAG, tag.parse().expect("it is hexadecimal"));
        Some(reply)
    }
}

#[cfg(test)]
mod tests {
    use hyper::header::LOCATION;

    use super::*;

    fn page(script: &str) -> Page {
        let files = [("index.html", "<p>"), ("a b/main.js", script), ("@latest/own.js", "")];
        Page::new(files.into_iter().map(|(path, body)| (path, body.as_bytes())))
    }

    fn ask(page: &Page, target: &str, kept: Option<&str>) -> Reply {
        let uri: Uri = target.parse().unwrap();
        let headers = kept.map(|tags| (IF_NONE_MATCH, tags.parse().unwrap()));
        page.answer(uri.path(), &uri, &headers.into_iter().collect())
    }

    #[test]
    fn a_file_is_sent_again_only_once_it_has_changed() {
        let (old, new, path) = (page("1"), page("2"), "/a%20b/main.js");
        let first = ask(&old, path, None);
        assert_eq!(first.headers()[CACHE_CONTROL], "no-cache");
        let tag = first.headers()[ETAG].to_str().unwrap();
        for kept in [tag, &format!("\"other\", W/{tag}")] {
            assert_eq!(ask(&old, path, Some(kept)).status(), StatusCode::NOT_MODIFIED);
            assert_eq!(ask(&new, path, Some(kept)).status(), StatusCode::OK);
        }
    }

    #[test]
    fn only_the_present_edition_is_kept_for_good() {
        let (old, new) = (page("1"), page("2"));
        let pointer = ask(&old, "/@latest/a%20b/main.js?x", None);
        assert_eq!(pointer.status(), StatusCode::TEMPORARY_REDIRECT);
        assert_eq!(pointer.headers()[CACHE_CONTROL], "no-cache");
        let to = pointer.headers()[LOCATION].to_str().unwrap().strip_prefix("../..").unwrap();
        assert!(to.starts_with("/@") && to.ends_with("/a%20b/main.js?x"), "{to}");

        assert_eq!(ask(&old, to, None).headers()[CACHE_CONTROL], FOR_GOOD);
        let late = ask(&new, to, None);
        assert_eq!(late.status(), StatusCode::OK);
        assert_eq!(late.headers()[CACHE_CONTROL], "no-cache");
        let missing = ask(&old, &to.replace("main", "other"), None);
        assert_eq!(missing.status(), StatusCode::NOT_FOUND);
        assert_eq!(missing.headers()[CACHE_CONTROL], "no-cache");
    }

    #[test]
    fn a_game_may_have_a_folder_of_the_same_name() {
        assert_eq!(ask(&page(""), "/@latest/own.js", None).status(), StatusCode::OK);
    }
}
