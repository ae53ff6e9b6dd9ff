//! A game's own HTTP routes. A gateway passes their requests to the world's process, where each runs as a task that
//! can ask the world things.

mod messages;
mod questions;
mod runner;
mod world_client;

use std::collections::BTreeMap;
use std::panic::AssertUnwindSafe;
use std::sync::Arc;

use anyhow::{Result, ensure};
use futures_util::FutureExt;
use futures_util::future::LocalBoxFuture;
use zonecast_protocol::http::{HttpRequest, HttpResponse, MAX_RESPONSE_BYTES};

pub use self::messages::{Request, Response};
pub use self::questions::Questions;
pub(crate) use self::runner::RouteRunner;
pub use self::world_client::{WorldClient, WorldQuery};

/// A gateway serves these itself, with all that is under them.
const TAKEN: [&str; 3] = ["ws", "healthz", "readyz"];

type RouteFn = dyn Fn(Request, WorldClient) -> LocalBoxFuture<'static, Result<Response, Response>>
    + Send
    + Sync;

/// A game's routes, by path.
#[derive(Clone, Default)]
pub struct Routes(BTreeMap<String, Arc<RouteFn>>);

impl Routes {
    /// Adds a route, in place of any other with this path.
    pub fn add<A: Future<Output = Result<Response, Response>> + 'static>(
        &mut self,
        path: &str,
        handle: impl Fn(Request, WorldClient) -> A + Send + Sync + 'static,
    ) {
        self.0.insert(
            path.into(),
            Arc::new(move |request, world| handle(request, world).boxed_local()),
        );
    }

    /// Their paths, if a gateway can serve them all.
    pub(crate) fn paths(&self) -> Result<Vec<String>> {
        for path in self.0.keys() {
            let is_plain =
                path.chars().all(|it| it.is_ascii_alphanumeric() || "/-_.~".contains(it));
            ensure!(
                path.starts_with('/') && is_plain,
                "the route {path:?} has to be a plain path, such as \"/top\""
            );
            let first = path[1..].split('/').next().unwrap_or_default();
            ensure!(!TAKEN.contains(&first), "the route {path:?} is one of the server's own");
        }
        Ok(self.0.keys().cloned().collect())
    }

    /// Runs the route that a request is for. One that panics gives status 500.
    pub fn respond(
        &self,
        request: HttpRequest,
        world: WorldClient,
    ) -> impl Future<Output = HttpResponse> + use<> {
        let (route, path) = (self.0.get(&request.path).cloned(), request.path.clone());
        async move {
            let Some(route) = route else {
                return HttpResponse::text(404, "there is no such route");
            };
            let handled = AssertUnwindSafe(async { route(Request(request), world).await })
                .catch_unwind()
                .await;
            match handled {
                Ok(Ok(Response(it)) | Err(Response(it))) if it.body.len() <= MAX_RESPONSE_BYTES => {
                    return it;
                }
                Ok(_) => {
                    tracing::error!(path, "a route's response is over {MAX_RESPONSE_BYTES} bytes")
                }
                // That has been logged.
                Err(_) => {}
            }
            HttpResponse::text(500, "the game failed to handle this")
        }
    }
}
