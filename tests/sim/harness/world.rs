//! A simulated world process that runs alone: the real `Node`, with a simulated clock and disk.

use std::sync::Arc;
use std::time::Duration;

use zonecast_persistence::{Job, StoreReport};
use zonecast_protocol::link::WorldInfo;
use zonecast_rooms::LobbyConfig;
use zonecast_testing::inline::{InlineNode, OpenedWorld, Recordings, open_world};
use zonecast_world::{OpenError, Rules, Schedule, SessionInput, WorldInput};

use super::disk::Disk;
use super::setup::{Sabotage, Setup};

pub fn open(setup: &Setup, disk: &Disk) -> Result<(Arc<Rules>, OpenedWorld), OpenError> {
    let maps = [&setup.map].into_iter().chain(&setup.other_maps).cloned().collect();
    let mut kinds = (setup.kinds)();
    setup.rooms.iter().for_each(|room| kinds.add_room(room.name(), room.mail_types()));
    let rules = Arc::new(Rules::new("test", kinds, maps, setup.tuning).unwrap());
    Ok((rules.clone(), open_world(rules, setup.seed, setup.account_policy, disk)?))
}

pub fn lobby_config(setup: &Setup, epoch: u64) -> LobbyConfig {
    let (mut random, rooms) = (zonecast::Random::new(&[setup.seed, epoch]), setup.rooms.clone());
    let entropy = Box::new(move || [(); 4].map(|()| random.next_u32()));
    LobbyConfig { game: "test".into(), build: "1".into(), epoch, rooms, entropy }
}

/// Applies [`Sabotage::ForgetCalls`] to the inputs of the next tick.
pub fn sabotage_inputs(inline: &mut InlineNode, setup: &Setup) {
    for input in inline.inputs.iter_mut().filter(|_| setup.sabotage == Some(Sabotage::ForgetCalls))
    {
        if let WorldInput::Session(SessionInput::Loaded(record)) = input
            && let Some(character) = &mut record.character
        {
            (character.last_call, character.replies) = (0, Vec::new());
        }
    }
}

/// Takes the commit queue's next job, and applies [`Sabotage::AcknowledgeBeforeSync`] to it.
pub fn start_job(inline: &mut InlineNode, setup: &Setup, now: Duration) -> Option<Job> {
    let job = inline.commits.start_job()?;
    if let (Some(commit), Some(Sabotage::AcknowledgeBeforeSync)) = (&job.commit, setup.sabotage) {
        inline.report(StoreReport::Durable(commit.meta.tick), now);
    }
    Some(job)
}

pub struct WorldProcess {
    pub inline: InlineNode,
    pub schedule: Schedule,
    /// What the disk is doing, and when it will have finished.
    job: Option<(Duration, Job)>,
    pub world_info: WorldInfo,
    pub paused_until: Duration,
}

impl WorldProcess {
    pub fn start(
        setup: &Setup,
        disk: &mut Disk,
        recordings: &mut Recordings,
        now: Duration,
    ) -> Result<WorldProcess, OpenError> {
        let (rules, mut opened) = open(setup, disk)?;
        let epoch = opened.world.meta().epoch;
        setup.keyframe_ticks.inspect(|&ticks| recordings.start(&rules, &mut opened.world, ticks));
        Ok(WorldProcess {
            inline: InlineNode::alone(opened, lobby_config(setup, epoch), disk),
            world_info: rules.world_info(epoch, setup.netcode, Arc::default()),
            schedule: Schedule::new(rules.rate(), now),
            job: None,
            paused_until: Duration::ZERO,
        })
    }

    /// Does what is due, and leaves the results in the outbox.
    pub fn step(
        &mut self,
        now: Duration,
        disk: &mut Disk,
        recordings: &mut Recordings,
        setup: &Setup,
    ) {
        while now >= self.schedule.due().max(self.paused_until) {
            self.schedule.begin(now);
            sabotage_inputs(&mut self.inline, setup);
            self.inline.tick(self.schedule.end(now), now);
            recordings.add_tick(self.inline.world.world_mut());
        }
        if let Some((_, job)) = self.job.take_if(|(done, _)| now >= *done) {
            self.inline.finish_job(job, disk, now);
        }
        if let Some(job) = start_job(&mut self.inline, setup, now) {
            self.job = Some((now + setup.disk_delay, job));
        }
        self.inline.run_rooms(now);
    }

    /// Dies. The commit under way, which nobody has been told of, reaches the disk or does not.
    pub fn crash(self, disk: &mut Disk, commit_survives: bool) {
        if let Some(commit) = self.job.and_then(|(_, job)| job.commit).filter(|_| commit_survives) {
            disk.apply(commit);
        }
    }
}
