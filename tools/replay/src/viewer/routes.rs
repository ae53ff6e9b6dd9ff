//! The viewer's routes. The page is open to anyone, and all that is under `/api/` needs the token.

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::Result;
use axum::Router;
use axum::extract::State;
use axum::http::{HeaderMap, StatusCode, Uri};
use axum::response::Response;
use axum::routing::{MethodRouter, get};
use tokio::sync::Semaphore;
use zonecast_http::operator::SHARED_SCRIPTS;
use zonecast_http::{Query, StaticFiles, StatusError, Token, error_response, respond, text};
use zonecast_protocol::{EntityId, Tick};

use super::index::RecordingIndex;
use super::{clip, log, search};

/// Each reading holds a copy of the world, so further requests wait their turn.
const MAX_READERS: usize = 3;

struct Viewer {
    index: RecordingIndex,
    token: Token,
    files: StaticFiles,
    readers: Arc<Semaphore>,
}

/// Reads recordings, which blocks, and returns JSON.
type Handler = fn(&RecordingIndex, Query) -> Result<String>;

pub(super) fn router(
    index: RecordingIndex,
    token: Token,
    sdk: &BTreeMap<String, Vec<u8>>,
) -> Router {
    let page: &[(&str, &[u8])] = zonecast_macros::files!("page");
    let sdk = sdk.iter().map(|(path, body)| (&path[..], &body[..]));
    let files = StaticFiles::new(page.iter().chain(SHARED_SCRIPTS).copied().chain(sdk));
    let readers = Arc::new(Semaphore::new(MAX_READERS));
    let wrong_method = async || text(StatusCode::METHOD_NOT_ALLOWED, "only GET is served here");
    Router::new()
        .route("/api/contents", api(|index, _| Ok(serde_json::to_string(&index.refresh()?)?)))
        .route("/api/clip", api(read_clip))
        .route("/api/log", api(read_log))
        .route("/api/find", api(find_entities))
        .route("/api/{*unknown}", api(no_route))
        .method_not_allowed_fallback(wrong_method)
        .fallback(get(serve_file).fallback(wrong_method))
        .with_state(Arc::new(Viewer { index, token, files, readers }))
}

async fn serve_file(State(viewer): State<Arc<Viewer>>, uri: Uri, headers: HeaderMap) -> Response {
    viewer.files.serve(&uri, &headers)
}

/// A route that checks the token, and then runs `handler` on a thread that may block.
fn api(handler: Handler) -> MethodRouter<Arc<Viewer>> {
    get(move |State(viewer): State<Arc<Viewer>>, uri: Uri, headers: HeaderMap| async move {
        if !viewer.token.is_in(&headers) {
            let hint = "the token is wrong or missing: open the URL that `replay view` printed";
            return text(StatusCode::UNAUTHORIZED, hint);
        }
        let permit = viewer.readers.clone().acquire_owned().await.expect("it is never closed");
        let read = tokio::task::spawn_blocking(move || {
            let _permit = permit;
            handler(&viewer.index, Query::of(&uri))
        });
        match read.await.unwrap_or_else(|panic| Err(panic.into())) {
            Ok(json) => respond(StatusCode::OK, "application/json", json),
            Err(error) => error_response(&error, StatusCode::INTERNAL_SERVER_ERROR),
        }
    })
}

fn read_clip(index: &RecordingIndex, query: Query) -> Result<String> {
    let (file, tick, listing) =
        (query.number("file")?, Tick(query.number("tick")?), index.listing());
    clip::cut(&listing.spans[listing.locate(file, tick)?], tick)
}

fn read_log(index: &RecordingIndex, query: Query) -> Result<String> {
    let (id, listing) = (EntityId(query.number("id")?), index.listing());
    let at = log::FileTick { file: query.number("file")?, tick: Tick(query.number("tick")?) };
    listing.locate(at.file, at.tick)?;
    let log = log::read_around(&listing, at, id, &hex_text(&query, "filter")?)?;
    Ok(serde_json::to_string(&log)?)
}

fn find_entities(index: &RecordingIndex, query: Query) -> Result<String> {
    let (text, near_file) = (hex_text(&query, "text")?, query.number("file")?);
    Ok(search::find(&index.listing(), &text, near_file).to_string())
}

fn no_route(_: &RecordingIndex, _: Query) -> Result<String> {
    let routes = "the routes under /api/ are contents, clip, log and find";
    Err(StatusError::new(StatusCode::NOT_FOUND, routes).into())
}

fn hex_text(query: &Query, key: &str) -> Result<String, StatusError> {
    query.require(key, "UTF-8 in hexadecimal", |it| String::from_utf8(hex::decode(it).ok()?).ok())
}
