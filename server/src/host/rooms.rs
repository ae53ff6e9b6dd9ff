//! Starts a world's rooms, counts their matches, and keeps those on disk.

use std::path::Path;

use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::registry::Registry;
use tokio::sync::oneshot;
use zonecast_persistence::matches::{self, Archive};
use zonecast_process::build_name;
use zonecast_protocol::room::recording::Recording;
use zonecast_rooms::{LobbyConfig, Output, RoomHost, RoomKind};

/// What the rooms of every run of the world share.
pub(super) struct RoomResources {
    game: String,
    kinds: Vec<RoomKind>,
    archive: Option<(Archive, oneshot::Receiver<()>)>,
    meters: RoomMeters,
}

#[derive(Clone, Default)]
struct RoomMeters {
    open: Gauge,
    ended: Family<[(&'static str, String); 1], Counter>,
    desyncs: Counter,
    flags: Counter,
}

/// The rooms of one run of the world.
pub(super) struct Rooms {
    pub host: RoomHost,
    archive: Option<Archive>,
    meters: RoomMeters,
}

impl RoomResources {
    /// Matches are kept in `data`, if there is a limit for them.
    pub fn new(
        game: String,
        kinds: Vec<RoomKind>,
        data: &Path,
        limit_bytes: Option<u64>,
        registry: &mut Registry,
    ) -> RoomResources {
        let meters = RoomMeters::default();
        let RoomMeters { open, ended, desyncs, flags } = meters.clone();
        registry.register("rooms", "Matches that are loading or being played", open);
        registry.register("matches", "Matches that have been played, by how they ended", ended);
        registry.register("desyncs", "Players whose state differed in a match", desyncs);
        registry.register("flags", "Times that a referee has flagged a player", flags);
        let archive = limit_bytes.map(|limit| Archive::start(matches::dir(data), limit));
        RoomResources { game, kinds, archive, meters }
    }

    /// The receiver resolves when the last match is on disk.
    pub fn finish(self) -> Option<oneshot::Receiver<()>> {
        let (archive, finished) = self.archive?;
        archive.finish();
        Some(finished)
    }

    /// `on_outputs` is called on the rooms' thread.
    pub fn start(&self, epoch: u64, on_outputs: impl FnMut(Vec<Output>) + Send + 'static) -> Rooms {
        let random = |()| getrandom::u32().expect("the operating system supplies random bytes");
        let (game, rooms) = (self.game.clone(), self.kinds.clone());
        let entropy = Box::new(move || [(); 4].map(random));
        let config = LobbyConfig { game, build: build_name(), epoch, rooms, entropy };
        self.meters.open.set(0);
        Rooms {
            host: RoomHost::start(config, on_outputs),
            archive: self.archive.as_ref().map(|(archive, _)| archive.clone()),
            meters: self.meters.clone(),
        }
    }
}

impl Rooms {
    pub fn set_open_count(&self, count: usize) {
        self.meters.open.set(count as i64);
    }

    pub fn record_match(&self, recording: Box<Recording>) {
        let RoomMeters { ended, desyncs, flags, .. } = &self.meters;
        ended.get_or_create(&[("reason", recording.reason.to_string())]).inc();
        desyncs.inc_by(recording.desyncs.len() as u64);
        flags.inc_by(recording.flags.len() as u64);
        if let Some(archive) = &self.archive {
            archive.keep(recording);
        }
    }
}
