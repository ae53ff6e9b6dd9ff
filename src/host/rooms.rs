//! Wires a world's rooms to its inbox, its gateways, its disk and its metrics.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard};

use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::registry::Registry;
use zonecast_persistence::matches::Archive;
use zonecast_protocol::{GatewayId, Raw, SessionId};
use zonecast_rooms::{Charter, Errand, Hall, Output, RoomKind};
use zonecast_world::Inbound;
use zonecast_world::actors::{Inbox, Observer};

use crate::process;

/// Takes rooms' messages for one gateway's logins.
pub(super) type Relay = Box<dyn Fn(Vec<(SessionId, Raw)>) + Send>;

type Relays = Mutex<BTreeMap<GatewayId, Relay>>;

fn lock(relays: &Relays) -> MutexGuard<'_, BTreeMap<GatewayId, Relay>> {
    relays.lock().expect("nothing panics while holding it")
}

pub(crate) fn build_name() -> String {
    format!("{:016x}", process::build())
}

#[derive(Clone)]
pub(super) struct Rooms {
    pub hall: Hall,
    relays: Arc<Relays>,
    pub archive: Option<Archive>,
}

impl Rooms {
    pub fn start(
        (game, epoch, rooms): (String, u64, Vec<RoomKind>),
        inbox: Inbox,
        archive: Option<Archive>,
        registry: &mut Registry,
    ) -> Rooms {
        let (open, desyncs, flags): (Gauge, Counter, Counter) = Default::default();
        let ended = Family::<[(&str, String); 1], Counter>::default();
        registry.register("rooms", "Matches that are loading or being played", open.clone());
        registry.register(
            "matches",
            "Matches that have been played, by how they ended",
            ended.clone(),
        );
        registry.register("desyncs", "Players whose state differed in a match", desyncs.clone());
        registry.register("flags", "Times that a referee has flagged a player", flags.clone());

        let entropy = || {
            [(); 4].map(|()| getrandom::u32().expect("the operating system supplies random bytes"))
        };
        let charter =
            Charter { game, build: build_name(), epoch, rooms, entropy: Box::new(entropy) };
        let (relays, own_archive) = (Arc::<Relays>::default(), archive.clone());
        let own_relays = relays.clone();
        let hall = Hall::start(charter, move |outputs| {
            let mut messages = BTreeMap::<_, Vec<_>>::new();
            for output in outputs {
                match output {
                    Output::Send(to, message) => {
                        messages.entry(to.gateway).or_default().push((to.id, message))
                    }
                    Output::Results(results) => inbox.deliver(Inbound::Results(results)),
                    Output::Signal(to, mail) => inbox.deliver(Inbound::Signal(to, mail)),
                    Output::Open(count) => _ = open.set(count as i64),
                    Output::Recorded(recording) => {
                        ended.get_or_create(&[("reason", recording.reason.to_string())]).inc();
                        desyncs.inc_by(recording.desyncs.len() as u64);
                        flags.inc_by(recording.flags.len() as u64);
                        own_archive
                            .iter()
                            .zip([recording])
                            .for_each(|(it, recording)| it.keep(recording));
                    }
                }
            }
            let relays = lock(&own_relays);
            for (gateway, messages) in messages {
                if let Some(relay) = relays.get(&gateway) {
                    relay(messages);
                }
            }
        });
        Rooms { hall, relays, archive }
    }

    pub fn observer(&self) -> Observer {
        let hall = self.hall.clone();
        Arc::new(move |feed| hall.tell(Errand::Feed(feed)))
    }

    pub fn attach(&self, gateway: GatewayId, relay: Relay) {
        lock(&self.relays).insert(gateway, relay);
    }

    pub fn detach(&self, gateway: GatewayId) {
        lock(&self.relays).remove(&gateway);
        self.hall.tell(Errand::GatewayLost(gateway));
    }
}
