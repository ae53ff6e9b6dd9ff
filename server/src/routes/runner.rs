//! Runs a game's routes on a thread of their own, for one run of a world.

use std::sync::{Arc, Mutex, PoisonError};

use actix::{Addr, Arbiter};
use tokio::sync::Semaphore;
use zonecast_protocol::changes::Feed;
use zonecast_protocol::http::{HttpRequest, HttpResponse, MAX_OPEN_REQUESTS, ROUTE_TIMEOUT};
use zonecast_world::actors::{Inbox, Observer, WorldActor, WorldCommand};

use super::{Questions, Routes, WorldClient, WorldQuery};

pub(crate) struct RouteRunner {
    routes: Routes,
    thread: Arbiter,
    client: WorldClient,
    questions: Arc<Mutex<Questions>>,
    permits: Arc<Semaphore>,
}

impl RouteRunner {
    /// `None` if the game has no routes.
    pub fn start(routes: &Routes, world: Addr<WorldActor>, inbox: Inbox) -> Option<RouteRunner> {
        let questions = Arc::<Mutex<Questions>>::default();
        let asked = questions.clone();
        let client = WorldClient(Arc::new(move |query| match query {
            WorldQuery::Read(read) => world.do_send(WorldCommand::Query(read)),
            WorldQuery::Ask(to, mail, answer) => inbox.deliver(
                asked.lock().unwrap_or_else(PoisonError::into_inner).ask(to, mail, answer),
            ),
        }));
        let permits = Semaphore::new(MAX_OPEN_REQUESTS).into();
        (!routes.0.is_empty()).then(|| RouteRunner {
            routes: routes.clone(),
            thread: Arbiter::new(),
            client,
            questions,
            permits,
        })
    }

    /// What has to be given the world's feed, for routes to get their answers.
    pub fn observer(&self) -> Observer {
        let questions = self.questions.clone();
        Arc::new(move |feed| {
            if !matches!(feed, Feed::Zone(_)) {
                questions.lock().unwrap_or_else(PoisonError::into_inner).observe(&feed);
            }
        })
    }

    /// Calls `done` later, on the routes' thread.
    pub fn respond(&self, request: HttpRequest, done: impl FnOnce(HttpResponse) + Send + 'static) {
        let (routes, client, permit) =
            (self.routes.clone(), self.client.clone(), self.permits.clone().try_acquire_owned());
        self.thread.spawn_fn(move || {
            actix::spawn(async move {
                let Ok(_permit) = permit else {
                    return done(HttpResponse::text(
                        503,
                        "too many requests are in progress; try again later",
                    ));
                };
                let late = |_| {
                    HttpResponse::text(
                        504,
                        "the game took too long, and may or may not have done this",
                    )
                };
                done(
                    tokio::time::timeout(ROUTE_TIMEOUT, routes.respond(request, client))
                        .await
                        .unwrap_or_else(late),
                );
            });
        });
    }
}

impl Drop for RouteRunner {
    fn drop(&mut self) {
        self.thread.stop();
    }
}
