//! The viewer's routes. The page is open to anyone, and all that is under `/api/` needs the token.

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::Result;
use axum::Router;
use axum::extract::{Query, State};
use axum::http::{HeaderMap, StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use axum::routing::{MethodRouter, get};
use serde::Deserialize;
use serde::de::{DeserializeOwned, IgnoredAny};
use tokio::sync::Semaphore;
use zonecast_http::operator::SHARED_SCRIPTS;
use zonecast_http::{StaticFiles, StatusError, Token, error_response, respond, text};
use zonecast_protocol::{EntityId, Tick};

use super::index::RecordingIndex;
use super::log::{self, FileTick};
use super::{clip, search};

/// Each reading holds a copy of the world, so further requests wait their turn.
const MAX_READERS: usize = 3;

struct Viewer {
    index: RecordingIndex,
    token: Token,
    files: StaticFiles,
    readers: Arc<Semaphore>,
}

/// Reads recordings, which blocks, and returns JSON.
type Handler<Q> = fn(&RecordingIndex, Q) -> Result<String>;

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
        .route(
            "/api/contents",
            api(|index, IgnoredAny| Ok(serde_json::to_string(&index.refresh()?)?)),
        )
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

/// A route that checks the token, and then gives `handler` the query, on a thread that may block.
fn api<Q: DeserializeOwned + Send + 'static>(handler: Handler<Q>) -> MethodRouter<Arc<Viewer>> {
    get(move |State(viewer): State<Arc<Viewer>>, uri: Uri, headers: HeaderMap| async move {
        if !viewer.token.is_in(&headers) {
            let hint = "the token is wrong or missing: open the URL that `replay view` printed";
            return text(StatusCode::UNAUTHORIZED, hint);
        }
        let query = match Query::try_from_uri(&uri) {
            Ok(Query(query)) => query,
            Err(refusal) => return refusal.into_response(),
        };
        let permit = viewer.readers.clone().acquire_owned().await.expect("it is never closed");
        let read = tokio::task::spawn_blocking(move || {
            let _permit = permit;
            handler(&viewer.index, query)
        });
        match read.await.unwrap_or_else(|panic| Err(panic.into())) {
            Ok(json) => respond(StatusCode::OK, "application/json", json),
            Err(error) => error_response(&error, StatusCode::INTERNAL_SERVER_ERROR),
        }
    })
}

fn read_clip(index: &RecordingIndex, FileTick { file, tick }: FileTick) -> Result<String> {
    let listing = index.listing();
    clip::cut(&listing.spans[listing.locate(file, tick)?], tick)
}

#[derive(Deserialize)]
struct LogQuery {
    id: EntityId,
    file: u64,
    tick: Tick,
    filter: String,
}

fn read_log(index: &RecordingIndex, query: LogQuery) -> Result<String> {
    let (LogQuery { id, file, tick, filter }, listing) = (query, index.listing());
    listing.locate(file, tick)?;
    Ok(serde_json::to_string(&log::read_around(&listing, FileTick { file, tick }, id, &filter)?)?)
}

#[derive(Deserialize)]
struct FindQuery {
    text: String,
    file: u64,
}

fn find_entities(index: &RecordingIndex, FindQuery { text, file }: FindQuery) -> Result<String> {
    Ok(search::find(&index.listing(), &text, file).to_string())
}

fn no_route(_: &RecordingIndex, _: IgnoredAny) -> Result<String> {
    let routes = "the routes under /api/ are contents, clip, log and find";
    Err(StatusError::new(StatusCode::NOT_FOUND, routes).into())
}
