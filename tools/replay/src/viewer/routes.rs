//! The viewer's routes. The page is open to anyone, and all that is under `/api/` needs the token.

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::Result;
use bytes::Bytes;
use hyper::body::Incoming;
use hyper::{Method, Request, StatusCode};
use tokio::sync::Semaphore;
use zonecast_protocol::{EntityId, Tick};

use super::catalogue::Catalogue;
use super::query::{Query, Refusal};
use super::{clip, log, search};
use zonecast_http::{Reply, Token, file, reply, text};

/// Each reading holds a copy of the world, so further requests wait their turn.
const READERS: usize = 3;

pub(crate) struct Viewer {
    catalogue: Catalogue,
    token: Token,
    files: BTreeMap<String, Bytes>,
    readers: Arc<Semaphore>,
}

impl Viewer {
    pub fn new(catalogue: Catalogue, token: Token, sdk: &BTreeMap<String, Vec<u8>>) -> Viewer {
        let mut files = zonecast_http::files(zonecast_macros::files!("page"));
        files.extend(sdk.iter().map(|(path, body)| (path.clone(), Bytes::copy_from_slice(body))));
        Viewer { catalogue, token, files, readers: Arc::new(Semaphore::new(READERS)) }
    }

    pub async fn route(self: Arc<Self>, request: Request<Incoming>) -> Reply {
        let (path, query) = (request.uri().path(), request.uri().query().unwrap_or_default());
        match path.strip_prefix("/api/") {
            _ if request.method() != Method::GET => {
                text(StatusCode::METHOD_NOT_ALLOWED, "only GET is served here".into())
            }
            Some(route) if self.token.admits(&request) => {
                self.data(route.into(), query.into()).await
            }
            Some(_) => {
                let hint = "the token is wrong or missing: open the URL that `replay view` printed";
                text(StatusCode::UNAUTHORIZED, hint.into())
            }
            None => file(&self.files, path)
                .unwrap_or_else(|| text(StatusCode::NOT_FOUND, "no such file".into())),
        }
    }

    async fn data(self: Arc<Self>, route: String, query: String) -> Reply {
        let turn = self.readers.clone().acquire_owned().await.expect("it is never closed");
        let read = tokio::task::spawn_blocking(move || {
            let _turn = turn;
            self.read(&route, &Query(&query))
        });
        match read.await.unwrap_or_else(|panic| Err(panic.into())) {
            Ok(json) => reply(StatusCode::OK, "application/json", json),
            Err(error) => {
                let status = error.downcast_ref().map(Refusal::status);
                text(status.unwrap_or(StatusCode::INTERNAL_SERVER_ERROR), format!("{error:#}"))
            }
        }
    }

    fn read(&self, route: &str, query: &Query) -> Result<String> {
        let contents = self.catalogue.contents();
        let place = || {
            let (file, tick) = (query.number("file")?, Tick(query.number("tick")?));
            contents.locate(file, tick).map(|index| (index, tick))
        };
        Ok(match route {
            "contents" => serde_json::to_string(&self.catalogue.refresh()?)?,
            "clip" => {
                let (index, tick) = place()?;
                clip::cut(&contents.spans[index], tick)?
            }
            "log" => {
                let (id, (index, tick)) = (EntityId(query.number("id")?), place()?);
                let (spans, filter) = (&contents.spans, query.text("filter")?);
                let moment = log::Place { file: spans[index].file, tick };
                serde_json::to_string(&log::around(spans, moment, id, &filter)?)?
            }
            "find" => search::find(&contents.spans, &query.text("text")?, query.number("file")?)
                .to_string(),
            _ => return Err(Refusal::NoRoute.into()),
        })
    }
}
