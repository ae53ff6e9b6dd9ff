//! A world, its journal and a disk in memory, which commits at once.

use std::sync::Arc;

use zonecast_maths::Random;
use zonecast_persistence::{Image, Job, Journal};
use zonecast_protocol::changes::{Feed, Timing};
use zonecast_protocol::link::{Netcode, WorldInfo};
use zonecast_protocol::recorded::{Frame, Header, Keyframe, RecordedTick};
use zonecast_rooms::{InlineRoomHost, LobbyConfig, RoomKind};
use zonecast_world::{
    InlineWorld, Rules, SessionInput, WorldInput, WorldLoader, ZoneInput, recording,
};

/// Tests get the same random numbers on every run.
const SEED: u64 = 1;
/// Often, because state that a field does not save shows only when a replay starts from one.
const KEYFRAME_TICKS: u64 = 50;

pub(super) struct Server {
    rules: Arc<Rules>,
    disk: Image,
    journal: Journal,
    pub world: InlineWorld,
    pub world_info: WorldInfo,
    pub inbound: Vec<WorldInput>,
    rooms: Vec<RoomKind>,
    pub room_host: InlineRoomHost,
    pub reels: Vec<(Header, Keyframe, Vec<Frame>)>,
    /// The first panic of the game's code that the test has yet to hear of.
    pub fault: Option<String>,
}

impl Server {
    pub fn new(rules: Rules, rooms: Vec<RoomKind>) -> Server {
        Server::open(Arc::new(rules), rooms, Image::default())
    }

    /// Starts again from the last commit.
    pub fn crash(&mut self) {
        let (disk, reels) = (std::mem::take(&mut self.disk), std::mem::take(&mut self.reels));
        *self = Server { reels, ..Server::open(self.rules.clone(), self.rooms.clone(), disk) };
    }

    fn open(rules: Arc<Rules>, rooms: Vec<RoomKind>, mut disk: Image) -> Server {
        let mut opening = WorldLoader::new(rules.clone(), SEED);
        for entry in disk.entries() {
            opening.add(entry).unwrap_or_else(|error| panic!("{error}"));
        }
        let mut realm = opening.finish();
        realm.record(true);
        disk.meta = Some(realm.meta().clone());
        let (game, epoch) = (realm.meta().game.to_string(), realm.meta().epoch);
        let mut random = Random::new(&[SEED, epoch]);
        let entropy = Box::new(move || [(); 4].map(|()| random.range(0..=i32::MAX) as u32));
        let config =
            LobbyConfig { game, build: String::new(), epoch, rooms: rooms.clone(), entropy };
        Server {
            room_host: InlineRoomHost::new(config),
            rooms,
            world_info: rules.world_info(realm.meta().epoch, Netcode::default(), Arc::default()),
            journal: Journal::new(disk.envelopes.keys().copied().collect()),
            world: InlineWorld::new(realm),
            inbound: vec![WorldInput::Zone(ZoneInput::PublishAll)],
            reels: Vec::new(),
            fault: None,
            rules,
            disk,
        }
    }

    fn record(&mut self) {
        let realm = self.world.world_mut();
        let RecordedTick { keyframe, frame } = realm.take_recorded_tick().expect("it is recorded");
        realm.record(frame.tick.0.is_multiple_of(KEYFRAME_TICKS));
        let header = || recording::header(&self.rules, self.world_info.epoch, 0);
        self.reels.extend(keyframe.map(|encode| (header(), encode(), Vec::new())));
        self.reels.last_mut().expect("the first tape has a keyframe").2.push(frame);
    }

    pub fn tick(&mut self) -> Vec<Feed> {
        let mut feed = self.world.tick(self.inbound.drain(..), Timing::default());
        self.record();
        self.fault = self.fault.take().or(self.world.take_fault());
        let pending = feed.iter().map(|item| self.journal.observe(item.clone()));
        let mut loaded: Vec<_> =
            pending.flat_map(|it| it.expect("it asks only for what it saved")).collect();
        if let Some(Job { loads, commit }) = self.journal.start_job() {
            loaded.extend(loads.iter().map(|id| self.disk.entities[id].clone()));
            if let Some(commit) = commit {
                feed.push(Feed::Durable(commit.meta.tick));
                self.disk.apply(commit);
            }
            self.journal.finish_job();
        }
        self.inbound.extend(
            loaded
                .into_iter()
                .map(|record| WorldInput::Session(SessionInput::Loaded(Box::new(record)))),
        );
        feed
    }
}
