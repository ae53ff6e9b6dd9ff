//! Wires a world's rooms to its inbox, its gateways, its disk and its metrics.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard};

use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::registry::Registry;
use tokio::sync::oneshot;
use zonecast_persistence::matches::Archive;
use zonecast_process::build_name;
use zonecast_protocol::{GatewayId, Raw, SessionId};
use zonecast_rooms::{LobbyConfig, LobbyInput, Output, RoomHost, RoomKind};
use zonecast_world::actors::{Inbox, Observer};
use zonecast_world::{MailInput, WorldInput};

/// Takes rooms' messages for one gateway's logins.
pub(super) type Relay = Box<dyn Fn(Vec<(SessionId, Raw)>) + Send>;

type Relays = Mutex<BTreeMap<GatewayId, Relay>>;

fn lock(relays: &Relays) -> MutexGuard<'_, BTreeMap<GatewayId, Relay>> {
    relays.lock().expect("nothing panics while holding it")
}

/// What all of a process's rooms share, whichever stay they are of.
pub(super) struct Venue {
    game: String,
    kinds: Vec<RoomKind>,
    archive: Option<(Archive, oneshot::Receiver<()>)>,
    meters: Meters,
}

#[derive(Clone, Default)]
struct Meters {
    open: Gauge,
    ended: Family<[(&'static str, String); 1], Counter>,
    desyncs: Counter,
    flags: Counter,
}

#[derive(Clone)]
pub(super) struct Rooms {
    pub room_host: RoomHost,
    relays: Arc<Relays>,
}

impl Venue {
    /// It keeps matches in `data`, if there is a limit for them.
    pub fn new(
        game: String,
        kinds: Vec<RoomKind>,
        (data, limit_bytes): (&Path, Option<u64>),
        registry: &mut Registry,
    ) -> Venue {
        let meters = Meters::default();
        let Meters { open, ended, desyncs, flags } = meters.clone();
        registry.register("rooms", "Matches that are loading or being played", open);
        registry.register("matches", "Matches that have been played, by how they ended", ended);
        registry.register("desyncs", "Players whose state differed in a match", desyncs);
        registry.register("flags", "Times that a referee has flagged a player", flags);
        let archive = limit_bytes
            .map(|limit| Archive::start(zonecast_persistence::matches::dir(data), limit));
        Venue { game, kinds, archive, meters }
    }

    /// Returns what tells when the last match is on disk.
    pub fn finish(self) -> Option<oneshot::Receiver<()>> {
        let (archive, finished) = self.archive?;
        archive.finish();
        Some(finished)
    }

    pub fn open(&self, epoch: u64, inbox: Inbox) -> Rooms {
        let entropy = || {
            [(); 4].map(|()| getrandom::u32().expect("the operating system supplies random bytes"))
        };
        let (game, rooms) = (self.game.clone(), self.kinds.clone());
        let config =
            LobbyConfig { game, build: build_name(), epoch, rooms, entropy: Box::new(entropy) };
        let Meters { open, ended, desyncs, flags } = self.meters.clone();
        open.set(0);
        let own_archive = self.archive.as_ref().map(|(archive, _)| archive.clone());
        let relays = Arc::<Relays>::default();
        let own_relays = relays.clone();
        let room_host = RoomHost::start(config, move |outputs| {
            let mut messages = BTreeMap::<_, Vec<_>>::new();
            for output in outputs {
                match output {
                    Output::Send(to, message) => {
                        messages.entry(to.gateway).or_default().push((to.id, message))
                    }
                    Output::Results(results) => {
                        inbox.deliver(WorldInput::Mail(MailInput::Results(results)))
                    }
                    Output::Signal(to, mail) => {
                        inbox.deliver(WorldInput::Mail(MailInput::Signal(to, mail)))
                    }
                    Output::Open(count) => _ = open.set(count as i64),
                    Output::Panicked(_) => {}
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
        Rooms { room_host, relays }
    }
}

impl Rooms {
    pub fn observer(&self) -> Observer {
        let room_host = self.room_host.clone();
        Arc::new(move |feed| room_host.send_input(LobbyInput::Feed(feed)))
    }

    pub fn attach(&self, gateway: GatewayId, relay: Relay) {
        lock(&self.relays).insert(gateway, relay);
    }

    pub fn detach(&self, gateway: GatewayId) {
        lock(&self.relays).remove(&gateway);
        self.room_host.send_input(LobbyInput::GatewayLost(gateway));
    }
}
