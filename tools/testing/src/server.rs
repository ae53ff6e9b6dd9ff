//! The world's half of a `TestWorld`: an [`InlineNode`] on a disk in memory, which commits at once.

use std::sync::Arc;
use std::time::Duration;

use zonecast_maths::Random;
use zonecast_persistence::Image;

use zonecast_protocol::changes::Timing;
use zonecast_protocol::link::{Netcode, WorldInfo};
use zonecast_rooms::{LobbyConfig, RoomKind};
use zonecast_server::node::LinkId;
use zonecast_world::Rules;

use crate::inline::{InlineNode, Recordings, open_world};

/// Tests get the same random numbers on every run.
const SEED: u64 = 1;
/// Often, because state that a field does not save shows only when a replay starts from a keyframe.
const KEYFRAME_TICKS: u64 = 50;

pub(super) struct TestServer {
    pub inline: InlineNode,
    /// To its one gateway.
    pub link: LinkId,
    pub world_info: WorldInfo,
    pub recordings: Recordings,
    pub rules: Arc<Rules>,
    rooms: Vec<RoomKind>,
    disk: Image,
}

impl TestServer {
    pub fn new(rules: Rules, rooms: Vec<RoomKind>) -> TestServer {
        TestServer::open(Arc::new(rules), rooms, Image::default(), Recordings::default())
    }

    /// Starts again from the last commit.
    pub fn crash(&mut self) {
        let (disk, recordings) =
            (std::mem::take(&mut self.disk), std::mem::take(&mut self.recordings));
        *self = TestServer::open(self.rules.clone(), self.rooms.clone(), disk, recordings);
    }

    fn open(
        rules: Arc<Rules>,
        rooms: Vec<RoomKind>,
        mut disk: Image,
        mut recordings: Recordings,
    ) -> TestServer {
        let opened = open_world(rules.clone(), SEED, Default::default(), &disk);
        let mut opened = opened.unwrap_or_else(|error| panic!("{error}"));
        let world = &mut opened.world;
        recordings.start(&rules, world, KEYFRAME_TICKS);
        let (game, epoch) = (world.meta().game.to_string(), world.meta().epoch);
        let mut random = Random::new(&[SEED, epoch]);
        let entropy = Box::new(move || [(); 4].map(|()| random.range(0..=i32::MAX) as u32));
        let lobby =
            LobbyConfig { game, build: String::new(), epoch, rooms: rooms.clone(), entropy };
        let mut inline = InlineNode::alone(opened, lobby, &mut disk);
        let link = inline.dispatch(Duration::ZERO, |node| node.attach(None)).id;
        let world_info = rules.world_info(epoch, Netcode::default(), Arc::default());
        TestServer { inline, link, world_info, recordings, rules, rooms, disk }
    }

    pub fn tick(&mut self, now: Duration) {
        self.inline.tick(Timing::default(), now);
        self.recordings.add_tick(self.inline.world.world_mut());
        if let Some(job) = self.inline.commits.start_job() {
            self.inline.finish_job(job, &mut self.disk, now);
        }
    }

    /// The first panic of the game's code since the last call.
    pub fn take_fault(&mut self) -> Option<String> {
        let room = self.inline.outbox.room_panics.drain(..).next();
        let room = room.map(|cause| format!("a room's rules panicked: {cause}"));
        self.inline.world.take_fault().or(room)
    }
}
