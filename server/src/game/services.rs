//! Calls a game's outside services for `Context::ask`, once each request is on disk, and gives the world
//! their answers.

use std::collections::{BTreeMap, VecDeque};
use std::panic::AssertUnwindSafe;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use actix::Arbiter;
use futures_util::FutureExt;
use futures_util::future::LocalBoxFuture;
use serde::Serialize;
use serde::de::DeserializeOwned;
use tokio::sync::{Semaphore, mpsc};
use zonecast_protocol::Raw;
use zonecast_protocol::changes::Feed;
use zonecast_protocol::pack::PackError;
use zonecast_protocol::saved::{Envelope, EnvelopeId, ServiceRequest, Topic};
use zonecast_world::actors::{Inbox, Observer};
use zonecast_world::{MailInput, World, WorldInput};

/// For each service, so that one which hangs holds up no other.
const MAX_CONCURRENT_CALLS: usize = 256;
const RETRY: Duration = Duration::from_secs(30);

type ServiceFn =
    dyn Fn(&ServiceRequest) -> Result<LocalBoxFuture<'static, Raw>, PackError> + Send + Sync;

/// A game's services, by name.
#[derive(Default)]
pub struct Services(BTreeMap<String, (Box<ServiceFn>, Semaphore)>);

impl Services {
    /// Adds a service. `call` is given a request, and a key that is the same each time it is retried.
    pub fn add<Q: DeserializeOwned, M: Serialize, A: Future<Output = M> + 'static>(
        &mut self,
        name: &str,
        call: impl Fn(Q, String) -> A + Send + Sync + 'static,
    ) {
        let call = move |ServiceRequest { request, key, .. }: &ServiceRequest| {
            Ok(call(request.decode()?, key.clone()).map(|mail| Raw::of(&mail)).boxed_local())
        };
        self.0.insert(name.into(), (Box::new(call), Semaphore::new(MAX_CONCURRENT_CALLS)));
    }

    /// Makes the requests that `world` opened with, and returns the observer that makes later ones once
    /// they are on disk; `None` if the game has no service. The world bounds how many there are.
    pub fn start(self: Arc<Self>, world: &World, inbox: Inbox) -> Option<Observer> {
        if self.0.is_empty() {
            return None;
        }
        let saved: Vec<_> = world.requests().map(|(id, envelope)| (id, envelope.clone())).collect();
        let (sender, mut feed) = mpsc::unbounded_channel();
        Arbiter::new().spawn_fn(move || {
            let runner = Rc::new(ServiceRunner { services: self, inbox });
            saved.into_iter().for_each(|(id, envelope)| runner.spawn(id, &envelope));
            actix::spawn(async move {
                let mut unsaved = VecDeque::new();
                while let Some(feed) = feed.recv().await {
                    match feed {
                        Feed::End(end) => unsaved.push_back(end),
                        Feed::Durable(tick) => {
                            while let Some(end) = unsaved.pop_front_if(|end| end.meta.tick <= tick)
                            {
                                requests(&end.envelopes).for_each(|(id, it)| runner.spawn(id, it));
                            }
                        }
                        Feed::Zone(_) => {}
                    }
                }
                // Whichever world has the requests next makes them again.
                Arbiter::current().stop();
            });
        });
        Some(Arc::new(move |feed| match &feed {
            Feed::End(end) if requests(&end.envelopes).next().is_none() => {}
            Feed::Zone(_) => {}
            _ => _ = sender.send(feed),
        }))
    }
}

fn requests(
    changes: &[(EnvelopeId, Option<Envelope>)],
) -> impl Iterator<Item = (EnvelopeId, &Envelope)> {
    let added = changes.iter().filter_map(|(id, envelope)| Some((*id, envelope.as_ref()?)));
    added.filter(|(_, envelope)| envelope.topic == Topic::Service)
}

struct ServiceRunner {
    services: Arc<Services>,
    inbox: Inbox,
}

impl ServiceRunner {
    fn spawn(self: &Rc<Self>, id: EnvelopeId, envelope: &Envelope) {
        let request: ServiceRequest =
            envelope.mail.decode().expect("the world wrote or checked it");
        let runner = self.clone();
        actix::spawn(async move {
            loop {
                let (service, key) = (&request.service, &request.key);
                match AssertUnwindSafe(runner.call(&request)).catch_unwind().await {
                    Ok(Ok(mail)) => {
                        return runner.inbox.deliver(WorldInput::Mail(MailInput::Answer(id, mail)));
                    }
                    Ok(Err(error)) => {
                        let cause = error.to_string();
                        return tracing::error!(
                            service,
                            key,
                            cause,
                            "a request is not of its service's type, and stays saved"
                        );
                    }
                    Err(_) => tracing::error!(
                        service,
                        key,
                        "a service panicked; trying again in {RETRY:?}"
                    ),
                }
                tokio::time::sleep(RETRY).await;
            }
        });
    }

    async fn call(&self, request: &ServiceRequest) -> Result<Raw, PackError> {
        let (call, permits) = &self.services.0[&request.service];
        let _permit = permits.acquire().await;
        Ok(call(request)?.await)
    }
}
