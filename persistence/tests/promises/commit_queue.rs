//! The commit queue's commits always end on a tick, and its loads are always current.

use std::collections::BTreeSet;

use zonecast_maths::Random;
use zonecast_persistence::{Commit, CommitQueue, Job, StoreError};
use zonecast_protocol::changes::{Batch, Feed};
use zonecast_protocol::saved::EnvelopeId;
use zonecast_protocol::{EntityId, Tick};

use crate::support::*;

fn feed(commits: &mut CommitQueue, feeds: impl IntoIterator<Item = Feed>) {
    for feed in feeds {
        assert_eq!(commits.observe(feed).unwrap(), []);
    }
}

fn next_commit(commits: &mut CommitQueue) -> Commit {
    commits.start_job().unwrap().commit.unwrap()
}

/// A world that plays at random, and a disk that takes a random time over each job.
struct Sim {
    seed: u64,
    random: Random,
    commits: CommitQueue,
    job: Option<Job>,
    disk: Model,
    /// The world at the end of each tick.
    history: Vec<Model>,
    /// The loads not answered yet, each with the tick that asked.
    asked: Vec<(EntityId, usize)>,
    wanted: Tick,
}

impl Sim {
    fn tick(&mut self) {
        let tick = self.history.len() as u64;
        let mut world = self.history.last().unwrap().clone();
        let mut changes = random_commit(&mut self.random, tick, 12, 3);
        // A world does not delete a character that it is waiting for.
        changes.entities.retain(|id, new| new.is_some() || !self.is_asked(*id));
        world.apply(&changes);

        let checkpoint = self.random.chance(10);
        let mut wanted = checkpoint;
        for save in changes.entities {
            let urgent = self.random.chance(10);
            wanted |= urgent;
            feed(&mut self.commits, [batch(tick, vec![save], urgent)]);
            self.maybe_run_disk();
        }
        if wanted {
            self.wanted = Tick(tick);
        }

        let id = EntityId(below(&mut self.random, 12) as u64);
        let load = (world.entities.contains_key(&id) && !self.is_asked(id)).then_some(id);
        self.asked.extend(load.map(|id| (id, tick as usize)));
        self.history.push(world);
        let end = end(tick, |end| {
            end.envelopes.extend(changes.envelopes);
            end.loads.extend(load);
            end.checkpoint = checkpoint;
        });
        for record in self.commits.observe(end).unwrap() {
            let tick = self.answer(record.id);
            assert_eq!(record, self.history[tick].entities[&record.id], "seed {}", self.seed);
        }
        self.maybe_run_disk();
    }

    fn maybe_run_disk(&mut self) {
        if self.random.chance(10) {
            self.finish_job();
        }
        if let Some(job) = self.commits.start_job() {
            assert_eq!(self.job.replace(job), None, "seed {}: two jobs at once", self.seed);
        }
    }

    fn finish_job(&mut self) {
        let Some(Job { loads, commit }) = self.job.take() else { return };
        for id in loads {
            let tick = self.answer(id);
            let expected = self.history[tick].entities.get(&id);
            assert_eq!(self.disk.entities.get(&id), expected, "seed {}", self.seed);
        }
        if let Some(commit) = commit {
            self.disk.apply(&commit);
            assert_eq!(self.disk, self.history[commit.meta.tick.0 as usize], "seed {}", self.seed);
        }
        self.commits.finish_job();
    }

    fn is_asked(&self, id: EntityId) -> bool {
        self.asked.iter().any(|(asked, _)| *asked == id)
    }

    fn answer(&mut self, id: EntityId) -> usize {
        self.asked.remove(self.asked.iter().position(|(asked, _)| *asked == id).unwrap()).1
    }
}

#[test]
fn on_a_slow_disk_every_commit_is_one_cut_and_no_load_is_stale() {
    for seed in 0..100 {
        let mut sim = Sim {
            seed,
            random: Random::new(&[seed]),
            commits: CommitQueue::default(),
            job: None,
            disk: Model::default(),
            history: vec![Model::default()],
            asked: Vec::new(),
            wanted: Tick(0),
        };
        (0..80).for_each(|_| sim.tick());
        sim.finish_job();
        sim.job = sim.commits.start_job();
        sim.finish_job();
        assert_eq!(sim.asked, [], "seed {seed}");
        assert!(sim.disk.meta.unwrap().tick >= sim.wanted, "seed {seed}");
    }
}

#[test]
fn nothing_is_committed_until_a_tick_that_wants_it_has_ended() {
    let mut commits = CommitQueue::default();
    feed(&mut commits, [save(1, record(1, 5), false), end(1, |_| {}), save(2, record(2, 5), true)]);
    assert_eq!(commits.start_job(), None);
    feed(&mut commits, [end(2, |_| {}), save(3, record(1, 6), true)]);
    assert_eq!(next_commit(&mut commits), saving(2, [record(1, 5), record(2, 5)]));
}

#[test]
fn a_stalled_disk_is_owed_one_record_an_entity_and_no_delivered_envelopes() {
    let mut commits = CommitQueue::default();
    feed(&mut commits, [end(0, |end| end.checkpoint = true)]);
    next_commit(&mut commits);
    for tick in 1..=500 {
        let envelopes =
            vec![(EnvelopeId(tick), Some(envelope(1, 1))), (EnvelopeId(tick - 1), None)];
        feed(
            &mut commits,
            [save(tick, record(1, tick), true), end(tick, |e| e.envelopes = envelopes)],
        );
        assert_eq!(commits.start_job(), None);
    }
    commits.finish_job();
    let envelopes = [(EnvelopeId(500), Some(envelope(1, 1)))].into();
    assert_eq!(next_commit(&mut commits), Commit { envelopes, ..saving(500, [record(1, 500)]) });
}

#[test]
fn a_saved_envelope_that_is_rewritten_and_then_delivered_leaves_the_disk() {
    let id = EnvelopeId(9);
    let mut commits = CommitQueue::new(BTreeSet::from([id]));
    feed(
        &mut commits,
        [end(1, |end| end.envelopes = vec![(id, Some(envelope(2, 1))), (id, None)])],
    );
    feed(&mut commits, [end(2, |end| end.checkpoint = true)]);
    assert_eq!(next_commit(&mut commits).envelopes, [(id, None)].into());
}

#[test]
fn a_deleted_character_is_not_loaded_from_the_disk_it_has_yet_to_leave() {
    let mut commits = CommitQueue::default();
    feed(&mut commits, [batch(1, vec![(EntityId(2), None)], false)]);
    let outcome = commits.observe(end(1, |end| end.loads.push(EntityId(2))));
    assert!(matches!(outcome, Err(StoreError::NoRecord(EntityId(2)))));
}

#[test]
fn a_delta_and_a_record_of_one_entity_come_to_whichever_is_later() {
    let moving = |tick, id| {
        let Feed::Zone(batch) = batch(tick, Vec::new(), true) else { unreachable!() };
        let deltas = vec![(EntityId(id), delta(tick))];
        Feed::Zone(Batch { deltas, ..(*batch).clone() }.into())
    };
    let mut commits = CommitQueue::default();
    feed(&mut commits, [moving(1, 1), save(1, record(2, 1), false), moving(1, 3), end(1, |_| {})]);
    feed(&mut commits, [save(2, record(1, 2), false), moving(2, 2), moving(2, 3), end(2, |_| {})]);
    let mut moved = record(2, 1);
    delta(2).apply(&mut moved);
    let deltas = [(EntityId(3), delta(2))].into_iter().collect();
    assert_eq!(next_commit(&mut commits), Commit { deltas, ..saving(2, [record(1, 2), moved]) });
}
