//! `World`, and the order of its tick. The zones run between `begin_tick` and `end_tick`, on whichever
//! threads the driver likes. The order of the steps here is part of what a recording replays.

mod border_crossing;
mod input_filter;
mod queries;

use std::collections::{BTreeMap, BTreeSet};
use std::mem;
use std::sync::Arc;

use zonecast_protocol::Tick;
use zonecast_protocol::changes::{TickEnd, Timing};
use zonecast_protocol::cluster::{ID_BLOCK, Membership};
use zonecast_protocol::index::SavedIndex;
use zonecast_protocol::recorded::RecordedTick;

use self::border_crossing::move_to_next_zones;
use self::input_filter::{filter_inputs, new_leaders};
pub use self::queries::BodyPosition;
use crate::accounts::{AccountPolicy, Accounts};
use crate::characters::{CharacterRoster, Lookups};
use crate::cluster::Cluster;
use crate::handler::WorldView;
use crate::input::WorldInput;
use crate::mail::MailQueue;
use crate::recording::TickRecorder;
use crate::rules::RunningScript;
use crate::sessions::Sessions;
use crate::setup::Rules;
use crate::simulation::Simulation;

use crate::zone::{TickOptions, TickRequest, ZoneReport};

/// Each commit reserves this many ids beyond those in use. A crash skips them.
pub(crate) const ID_RESERVE: u64 = 1 << 28;

/// A world, apart from what is inside its zones.
#[derive(Debug)]
pub struct World {
    pub(crate) accounts: Accounts,
    /// Whether to read the first places of the rankings again.
    pub(crate) are_leaders_due: bool,
    pub(crate) sessions: Sessions,
    pub(crate) sim: Simulation,
    /// `None` for a world that runs alone.
    pub(crate) cluster: Option<Box<Cluster>>,
    pub(crate) recorder: Option<TickRecorder>,
}

impl World {
    pub(crate) fn new(sim: Simulation, accounts: Accounts) -> World {
        World {
            accounts,
            are_leaders_due: true,
            sessions: Sessions::default(),
            sim,
            cluster: None,
            recorder: None,
        }
    }

    /// A world that has just joined a cluster, and has nothing yet.
    pub fn join_cluster(
        rules: Arc<Rules>,
        membership: &Membership,
        policy: AccountPolicy,
        saved: Arc<dyn SavedIndex>,
    ) -> World {
        let mut sim =
            Simulation::new(rules, membership.meta.clone(), membership.meta.id_limit - ID_BLOCK);
        (sim.directory.leases, sim.mail) =
            (Some(BTreeSet::new()), MailQueue::in_slot(membership.slot));
        membership.last_envelope.into_iter().for_each(|last| sim.mail.skip_ids_to(last));
        let saved = Arc::new(Lookups::new(saved));
        sim.directory.roster = CharacterRoster::new(saved.clone());
        sim.directory.roster.reset(false);
        World { cluster: Some(Box::default()), ..World::new(sim, Accounts::new(policy, saved)) }
    }

    /// The store has everything up to the end of this tick, so the world can forget what it can look up there.
    pub fn on_durable(&mut self, tick: Tick) {
        let (roster, commits) = (&mut self.sim.directory.roster, &mut self.sim.commits);
        roster.saved.forget_answers();
        roster.on_durable(tick);
        self.accounts.on_durable(tick);
        self.are_leaders_due |= commits.has_saved_checkpoint(tick);
    }

    /// The script that it runs, if the game has one.
    pub fn script(&self) -> Option<&RunningScript> {
        self.sim.script.as_ref()
    }

    /// For a world that has yet to tick: goes on with the script that an earlier run of this process had.
    pub fn resume_script(&mut self, script: RunningScript) {
        self.sim.script = Some(script);
    }

    /// Makes a [`RecordedTick`] of each tick from the next on, which changes nothing in the world. With
    /// `keyframe`, the next one starts with a keyframe.
    pub fn record(&mut self, keyframe: bool) {
        self.recorder.get_or_insert_default().wants_keyframe |= keyframe;
    }

    /// The recording of the last tick.
    pub fn take_recorded_tick(&mut self) -> Option<RecordedTick> {
        self.recorder.as_mut()?.recorded.take()
    }

    /// Whether a tick can run without using ids beyond `id_limit`, the limit that is on disk. A cluster's
    /// store reserves them before the world is told of them.
    pub(crate) fn has_ids_below(&self, id_limit: u64) -> bool {
        let next_id = self.sim.directory.next_id;
        match self.cluster {
            Some(_) => next_id + ID_RESERVE / 8 <= self.sim.commits.meta.id_limit,
            None => next_id + ID_RESERVE / 2 <= id_limit,
        }
    }

    /// Starts the next tick. Run each of the requests on its zone, then call [`World::end_tick`].
    pub(crate) fn begin_tick(&mut self, inputs: Vec<WorldInput>) -> Vec<TickRequest> {
        let World { accounts, are_leaders_due, sessions, sim, cluster, recorder } = self;
        sim.directory.roster.saved.forget_answers();
        let mut inputs = filter_inputs(inputs, accounts, &sessions.table, sim);
        if mem::take(are_leaders_due) {
            inputs.extend(new_leaders(&sessions.leaders, sim));
        }
        if let Some(recorder) = recorder {
            recorder.begin_tick(&inputs, sessions, cluster.as_deref(), sim);
        }
        sim.begin_tick(inputs.first());
        if sim.directory.has_global_shard() {
            sim.populate_maps();
        }
        sim.open_instances();
        for input in inputs {
            match input {
                WorldInput::Message(session, message) => {
                    sessions.table.route(session, message, sim)
                }
                WorldInput::Session(input) => sessions.apply(input, accounts, sim),
                WorldInput::Mail(input) => {
                    sim.commits.is_awaited |= sim.mail.apply(input, sim.commits.meta.epoch)
                }
                WorldInput::Zone(input) => sim.apply_zone_input(input),
                WorldInput::Tick(input) => sim.apply_tick_input(input),
                WorldInput::Cluster(input) => {
                    let Some(cluster) = cluster else { continue };
                    cluster.apply(input, &mut sessions.table, sim);
                }
                WorldInput::Swap(script) => {
                    _ = sim.script.as_mut().map(|it| it.swap(script, sim.commits.meta.tick))
                }
                WorldInput::Account(_) => unreachable!("it has been filtered out"),
            }
        }
        if sim.commits.is_checkpoint() {
            let shards = sim.directory.count_shards();
            sim.maps.close_unused(&sim.rules, shards, &mut sim.commits.meta, &mut sim.zones);
        }
        cluster.iter_mut().for_each(|cluster| cluster.apply_peer_updates(sessions, sim));
        sessions.run_commands(sim);
        sim.directory.prefetch_recipients(&sim.mail.pending);
        for (zone, envelope) in sim.mail.route(|id| sim.directory.locate(id)) {
            sim.zones.inbox(zone).envelopes.push(envelope);
        }
        sim.zones.throttle_players(sim.commits.meta.tick, sim.rules.rate, &sim.directory.live);
        cluster.iter_mut().for_each(|cluster| cluster.evacuate_zones(sim));
        sim.announce_obstacles();
        self.make_requests()
    }

    fn make_requests(&mut self) -> Vec<TickRequest> {
        let mut global = self.sessions.global_state(&self.sim);
        global.heavy_askers.extend(self.cluster.iter().flat_map(|cluster| cluster.heavy_askers()));
        let Simulation {
            rules, script, directory, zones, commits, history, public, unix_time, ..
        } = &mut self.sim;
        let view = Arc::new(WorldView {
            rules: rules.tables.clone(),
            script: script.as_ref().map(|it| it.script.clone()),
            tick: commits.meta.tick,
            seed: commits.meta.seed ^ commits.meta.epoch.rotate_right(16),
            epoch: commits.meta.epoch,
            unix_time: *unix_time,
            names: directory.roster.names.clone(),
            global,
            instances: commits.meta.instances.clone(),
            throttle: zones.throttle,
            history: history.clone(),
            public: public.clone(),
        });
        let options = TickOptions {
            checkpoint: commits.is_checkpoint(),
            next_checkpoint: commits.next_checkpoint(),
            rewrite_turn: commits.rewrite_turn(directory.live.len()),
            publish_all: mem::take(&mut zones.publish_all) || commits.is_last,
            record: self.recorder.is_some(),
            keyframe: self.recorder.as_ref().is_some_and(TickRecorder::is_taking_keyframe),
            skipped: commits.skipped,
            is_clustered: self.cluster.is_some(),
        };
        zones.make_requests(&view, &rules.handlers, options, directory.next_id)
    }

    /// Ends the tick, given the zones' reports in the order of their requests.
    pub(crate) fn end_tick(&mut self, mut reports: Vec<ZoneReport>, timing: Timing) -> TickEnd {
        let World { accounts, sessions, sim, cluster, recorder, .. } = self;
        recorder.iter_mut().for_each(|recorder| recorder.take_facts(&mut reports, sim));
        sim.directory.next_id += sim.zones.apply_reports(&reports);
        Arc::make_mut(&mut sim.public).new_obstacles.clear();
        reports.iter_mut().for_each(|report| sim.apply_report(report));
        reports.iter().for_each(|report| sim.apply_remote_tiles(report));
        if sim.directory.has_global_shard() {
            sim.commits.answers = sim.mail.take_answers(sim.commits.meta.epoch);
        }

        sessions.table.report_joined(sim);
        if let Some(cluster) = cluster {
            cluster.count_costs(&reports, &sessions.table, sim);
            cluster.release_leases(sim);
        }
        for report in reports {
            let cluster = cluster.as_deref_mut();
            move_to_next_zones(report, cluster, &mut sessions.table, sim);
        }
        cluster.iter_mut().for_each(|it| it.borders.end_tick(sim));
        sim.end_history_at(sim.now());

        let cluster_changes = cluster.as_mut().map(|cluster| cluster.end_tick(sessions, sim));
        let Simulation { script, directory, commits, mail, log, .. } = sim;
        script.iter_mut().for_each(|it| it.is_news = false);
        if cluster.is_none() {
            commits.meta.id_limit =
                directory.next_id + if commits.is_last { 0 } else { ID_RESERVE };
        }
        let found = directory.roster.take_found(directory.first_new_id..directory.next_id);
        let searches = directory.roster.names.swap_searches(BTreeMap::new());
        recorder.iter_mut().for_each(|it| it.end_tick(commits.meta.tick, log, &found, &searches));
        let accounts = accounts.take_changes(commits.meta.tick);
        commits.end_tick(timing, accounts, mail.take_changes(), cluster_changes)
    }
}
