//! A simulated world process: the world and its journal, wired as the real host wires their actors.

use std::sync::Arc;
use std::time::Duration;

use zonecast_persistence::{Commit, Job, Journal};
use zonecast_protocol::changes::Feed;
use zonecast_protocol::link::WorldInfo;
use zonecast_protocol::saved::Record;
use zonecast_rooms::{InlineRoomHost, LobbyConfig};
use zonecast_world::{
    InlineWorld, OpenError, Rules, Schedule, SessionInput, World, WorldInput, WorldLoader,
    recording,
};

use super::{Disk, Setup, Tapes};

pub fn open(setup: &Setup, disk: &Disk) -> Result<(Arc<Rules>, World), OpenError> {
    let maps = [&setup.map].into_iter().chain(&setup.other_maps).cloned().collect();
    let mut kinds = (setup.kinds)();
    setup.rooms.iter().for_each(|room| kinds.add_room(room.name(), room.mail_types()));
    let rules = Arc::new(Rules::new("test", kinds, maps, setup.tuning).unwrap());
    let mut opening = WorldLoader::new(rules.clone(), setup.seed);
    disk.entries().try_for_each(|entry| opening.add(entry))?;
    Ok((rules, opening.finish()))
}

pub fn room_host(setup: &Setup, epoch: u64) -> InlineRoomHost {
    let (mut random, rooms) = (zonecast::Random::new(&[setup.seed, epoch]), setup.rooms.clone());
    let entropy = Box::new(move || [(); 4].map(|()| random.next_u32()));
    InlineRoomHost::new(LobbyConfig {
        game: "test".into(),
        build: "1".into(),
        epoch,
        rooms,
        entropy,
    })
}

/// What a world is given for records that it asked the store for.
pub fn loaded(mut records: Vec<Record>, setup: &Setup) -> impl Iterator<Item = WorldInput> + use<> {
    if setup.sabotage == Some(Sabotage::ForgetCalls) {
        for character in records.iter_mut().flat_map(|record| &mut record.character) {
            (character.last_call, character.replies) = (0, Vec::new());
        }
    }
    records.into_iter().map(|record| WorldInput::Session(SessionInput::Loaded(Box::new(record))))
}

/// A fault put in on purpose, to show that the tests would notice it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sabotage {
    AcknowledgeBeforeSync,
    /// A character comes back from disk without the numbers of the calls it has run.
    ForgetCalls,
}

pub struct WorldProcess {
    world: InlineWorld,
    pub schedule: Schedule,
    journal: Journal,
    /// What the disk is doing, and when it will have finished.
    job: Option<(Duration, Job)>,
    pub inbound: Vec<WorldInput>,
    pub room_host: InlineRoomHost,
    pub world_info: WorldInfo,
    pub paused_until: Duration,
}

impl WorldProcess {
    pub fn start(
        setup: &Setup,
        disk: &mut Disk,
        tapes: &mut Tapes,
        now: Duration,
    ) -> Result<WorldProcess, OpenError> {
        let (rules, mut realm) = open(setup, disk)?;
        if setup.keyframe_ticks.is_some() {
            tapes.header = Some(recording::header(&rules, realm.meta().epoch, 0));
            realm.record(true);
        }
        disk.apply(Commit::new(realm.meta().clone()));
        Ok(WorldProcess {
            room_host: room_host(setup, realm.meta().epoch),
            world_info: rules.world_info(realm.meta().epoch, setup.netcode, Arc::default()),
            world: InlineWorld::new(realm),
            schedule: Schedule::new(rules.rate(), now),
            journal: Journal::new(disk.envelopes.keys().copied().collect()),
            job: None,
            inbound: Vec::new(),
            paused_until: Duration::ZERO,
        })
    }

    /// Does what is due, and returns what observers are told.
    pub fn step(
        &mut self,
        now: Duration,
        disk: &mut Disk,
        tapes: &mut Tapes,
        setup: &Setup,
    ) -> Vec<Feed> {
        let (mut feed, mut records) = (Vec::new(), Vec::new());
        while now >= self.schedule.due().max(self.paused_until) {
            self.schedule.begin(now);
            feed.extend(self.world.tick(self.inbound.drain(..), self.schedule.end(now)));
            let realm = self.world.world_mut();
            if let Some((tape, every)) = realm.take_recorded_tick().zip(setup.keyframe_ticks) {
                realm.record(tape.frame.tick.0.is_multiple_of(every));
                tapes.add(tape);
            }
        }
        for item in &feed {
            records.extend(self.journal.observe(item.clone()).unwrap());
        }
        if let Some((_, Job { loads, commit })) = self.job.take_if(|(done, _)| now >= *done) {
            records.extend(loads.iter().map(|id| disk.entities[id].clone()));
            if let Some(commit) = commit {
                feed.push(Feed::Durable(commit.meta.tick));
                disk.apply(commit);
            }
            self.journal.finish_job();
        }
        if let Some(job) = self.journal.start_job() {
            let early = job
                .commit
                .iter()
                .filter(|_| setup.sabotage == Some(Sabotage::AcknowledgeBeforeSync));
            feed.extend(early.map(|commit| Feed::Durable(commit.meta.tick)));
            self.job = Some((now + setup.disk_delay, job));
        }
        self.inbound.extend(loaded(records, setup));
        feed
    }

    /// Dies. The commit under way, which nobody has been told of, reaches the disk or does not.
    pub fn crash(self, disk: &mut Disk, commit_survives: bool) {
        if let Some(commit) = self.job.and_then(|(_, job)| job.commit).filter(|_| commit_survives) {
            disk.apply(commit);
        }
    }
}
