//! What lies between the zones of one process: who is where, the mail and entities in transit, and
//! the ticks that all zones run together.

mod admission;
mod freezing;
mod inbound;
mod inspection;
mod moving;
mod places;
mod sharing;

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;
use std::time::Duration;

use rustc_hash::FxHashMap;
use zonecast_protocol::changes::{Private, TickEnd, Timing};
use zonecast_protocol::link::Netcode;
use zonecast_protocol::saved::{Envelope, EnvelopeId, Meta, Topic};
use zonecast_protocol::schema::KindId;
use zonecast_protocol::{EntityId, Session, Space, Tick, ZoneKey};

pub use self::admission::Admission;

pub use self::inspection::BodyPosition;
pub use self::moving::Destination;
pub(crate) use self::places::Instances;
pub use self::sharing::PeerUpdate;
pub(crate) use self::sharing::Share;
use crate::accounts::Accounts;
use crate::history::{Census, Scene, add_pose};
use crate::input::{TickInput, WorldInput};
use crate::limits::Quota;
use crate::names::Names;
use crate::orders::{Agenda, Intake, Orders, Report};
use crate::post::Post;
use crate::recording::Recording;
use crate::resident::Resident;
use crate::roster::{Logins, Roster};
use crate::rules::Rules;
use crate::throttle::{Demand, Throttle};

/// Positions are saved this often, which leaves a commit another second to keep them under 2 s old.
const CHECKPOINT: Duration = Duration::from_secs(1);
/// Each commit reserves this many ids beyond those in use. A crash skips them.
const ID_RESERVE: u64 = 1 << 28;
/// History is kept this many ticks past the rewind limit, for low frame rates and for commands that
/// were delayed on the way.
const HISTORY_SLACK: u64 = Netcode::MAX_EXTRA_REWIND_TICKS + 4;
/// Leaving ticks out breaks a recording, and a keyframe for each break would add to the overload that
/// caused it. So the next waits for this long without one.
const CALM: Duration = Duration::from_secs(10);

/// A world, apart from what is inside its zones.
#[derive(Debug)]
pub struct World {
    rules: Arc<Rules>,
    meta: Meta,
    next_id: u64,
    /// The first that was given out on this tick.
    first_new_id: u64,
    /// `None` unless it is one of a cluster.
    share: Option<Box<Share>>,
    /// How many ticks were left out before this one.
    skipped: u64,
    calm_at: Tick,
    directory: FxHashMap<EntityId, ZoneKey>,
    roster: Roster,
    names: Arc<Names>,
    accounts: Accounts,
    muted: Arc<BTreeMap<EntityId, u64>>,
    logins: Logins,
    post: Post,
    singletons: Arc<BTreeMap<KindId, EntityId>>,
    instances: Instances,
    unix_time: u64,
    throttle: Throttle,
    /// Whether it has been told that its last tick took too long.
    was_slow: bool,
    /// What the last tick's messages have cost beyond their price, by sender.
    charges: Vec<(EntityId, u32)>,
    past: VecDeque<Arc<Census>>,
    /// What enters each zone on the next tick.
    intakes: BTreeMap<ZoneKey, Intake>,
    /// The zones that have someone in them, and when each has to run even if nothing enters it.
    alarms: BTreeMap<ZoneKey, Tick>,
    /// How many zones share out this tick's ids.
    id_stride: u64,
    private: Vec<(Session, Private)>,
    loads: Vec<EntityId>,
    wants_roll_call: bool,
    wants_commit: bool,
    stopping: bool,
    recording: Option<Recording>,
}

impl World {
    pub(crate) fn new(
        rules: Arc<Rules>,
        saved: Meta,
        (roster, names, accounts): (Roster, Names, Accounts),
        post: Post,
        residents: Vec<(Space, Resident)>,
        offline_in_copies: Vec<(EntityId, Space)>,
    ) -> World {
        let meta = Meta { epoch: saved.epoch + 1, id_limit: saved.id_limit + ID_RESERVE, ..saved };
        let mut realm = World {
            roster,
            accounts,
            post,
            names: Arc::new(names),
            ..World::empty(rules, meta, saved.id_limit)
        };
        realm.accounts.begin_epoch(realm.meta.account_base());
        realm.instances = Instances::saved(&realm.rules, &realm.meta);
        for (id, space) in offline_in_copies {
            realm.instances.keep_for(id, space, realm.meta.tick);
        }
        for (space, resident) in residents {
            if realm.rules.kind(resident.kind).is_singleton {
                Arc::make_mut(&mut realm.singletons).entry(resident.kind).or_insert(resident.id);
            }
            realm.house(realm.zone_of(space, &resident), &resident).arrivals.push(resident);
        }
        realm
    }

    fn empty(rules: Arc<Rules>, meta: Meta, next_id: u64) -> World {
        World {
            rules,
            meta,
            next_id,
            first_new_id: next_id,
            share: None,
            skipped: 0,
            calm_at: Tick(0),
            directory: FxHashMap::default(),
            roster: Roster::default(),
            names: Arc::default(),
            accounts: Accounts::default(),
            muted: Arc::default(),
            logins: Logins::default(),
            singletons: Arc::default(),
            instances: Instances::default(),
            unix_time: 0,
            throttle: Throttle::default(),
            was_slow: false,
            charges: Vec::new(),
            post: Post::default(),
            past: VecDeque::new(),
            intakes: BTreeMap::new(),
            alarms: BTreeMap::new(),
            id_stride: 0,
            private: Vec::new(),
            loads: Vec::new(),
            wants_roll_call: false,
            wants_commit: false,
            stopping: false,
            recording: None,
        }
    }

    /// The world as of its last tick.
    pub fn meta(&self) -> &Meta {
        &self.meta
    }

    /// The messages that hold requests which outside services have yet to answer.
    pub fn requests(&self) -> impl Iterator<Item = (EnvelopeId, &Envelope)> {
        let requests = self.post.requests.iter().filter(|(_, it)| it.topic == Topic::Service);
        requests.map(|(&id, envelope)| (id, envelope))
    }

    /// Those who are between two zones.
    pub(crate) fn arriving(&self) -> impl Iterator<Item = (ZoneKey, &[Resident])> {
        self.intakes.iter().map(|(&zone, intake)| (zone, &intake.arrivals[..]))
    }

    pub(crate) fn rules(&self) -> &Arc<Rules> {
        &self.rules
    }

    /// Whether a tick can run without using ids beyond `id_limit`, the limit that is on disk. A cluster's
    /// store reserves them before the world hears of them.
    pub(crate) fn has_ids_below(&self, id_limit: u64) -> bool {
        match self.share {
            Some(_) => self.next_id + ID_RESERVE / 8 <= self.meta.id_limit,
            None => self.next_id + ID_RESERVE / 2 <= id_limit,
        }
    }

    fn zone_of(&self, space: Space, resident: &Resident) -> ZoneKey {
        ZoneKey::at(self.rules.map(space).terrain.layout(), space, resident.body.ground())
    }

    /// Notes that a resident is about to enter one of this world's zones, and returns that zone's intake.
    fn house(&mut self, zone: ZoneKey, resident: &Resident) -> &mut Intake {
        self.directory.insert(resident.id, zone);
        self.place(resident.id, zone);
        if resident.pilot.is_some() {
            self.instances.locate(resident.id, Some(zone.space));
        }
        self.intakes.entry(zone).or_default()
    }

    /// Brings a resident into play on this tick. If it `is_new`, its spawn hook has yet to run.
    fn introduce(&mut self, space: Space, mut resident: Resident, is_new: bool) {
        let (zone, now) = (self.zone_of(space, &resident), self.meta.tick);
        self.await_login(&mut resident);
        match (self.is_abroad(zone), is_new) {
            (false, true) => self.house(zone, &resident).births.push(resident),
            (false, false) => self.house(zone, &resident).arrivals.push(resident),
            (true, _) => {
                // A timer is saved, so the hook runs even if the handoff state is lost.
                is_new.then(|| resident.hold_until(now));
                self.send_abroad(zone, resident, now.back(1));
            }
        }
    }

    /// The intake of the zone for what has no place.
    fn nowhere(&mut self) -> &mut Intake {
        self.intakes.entry(ZoneKey { space: self.rules.nowhere(), x: 0, y: 0 }).or_default()
    }

    fn new_id(&mut self) -> EntityId {
        self.next_id += 1;
        EntityId(self.next_id - 1)
    }

    fn is_checkpoint(&self) -> bool {
        let every = self.rules.rate.ticks(CHECKPOINT);
        self.stopping || self.meta.tick.0 % every <= self.skipped
    }

    /// Starts the next tick. Run each of the orders on its zone, then call [`World::end_tick`].
    pub(crate) fn begin_tick(&mut self, inbound: Vec<WorldInput>) -> Vec<Orders> {
        let inbound = self.screen(inbound);
        let record = self.recording.is_some();
        let wants_keyframe = self.recording.as_ref().is_some_and(|it| it.wants_keyframe);
        let keyframe = wants_keyframe && self.meta.tick >= self.calm_at;
        let freeze = keyframe.then(|| self.freeze());
        if let Some(recording) = &mut self.recording {
            recording.begin_tick(freeze, &inbound);
        }

        (self.meta.tick, self.first_new_id, self.skipped) = (self.meta.tick + 1, self.next_id, 0);
        if let Some(&WorldInput::Tick(TickInput::Skip(ticks))) = inbound.first() {
            self.skip(ticks);
        }
        if self.has_global_shard() {
            self.populate();
        }
        inbound.into_iter().for_each(|item| self.take_in(item));
        self.throttle.adjust(std::mem::take(&mut self.was_slow));
        self.close_instances();
        self.read_peer_updates();
        self.serve_summonses();
        let mut post = std::mem::take(&mut self.post);
        for (zone, envelope) in post.sort(|id| self.whereabouts(id)) {
            self.intakes.entry(zone).or_default().envelopes.push(envelope);
        }
        self.post = post;
        for (id, cost) in std::mem::take(&mut self.charges) {
            // A zone that has a character runs on every tick. Any other need not be woken for this.
            let is_busy =
                |zone: &&ZoneKey| self.alarms.get(zone).is_some_and(|&due| due <= self.meta.tick);
            if let Some(&zone) = self.directory.get(&id).filter(is_busy) {
                self.intakes.entry(zone).or_default().charges.push((id, cost));
            }
        }
        self.evacuate();

        let scene = Arc::new(Scene {
            rules: self.rules.clone(),
            tick: self.meta.tick,
            seed: self.meta.seed ^ self.meta.epoch.rotate_right(16),
            epoch: self.meta.epoch,
            unix_time: self.unix_time,
            names: self.names.clone(),
            muted: self.muted.clone(),
            singletons: self.singletons.clone(),
            instances: self.meta.instances.clone(),
            heavy_askers: self.heavy_askers(),
            throttle: self.throttle,
            past: self.past.clone(),
        });
        let (checkpoint, roll_call) =
            (self.is_checkpoint(), std::mem::take(&mut self.wants_roll_call) || self.stopping);
        let every = self.rules.rate.ticks(CHECKPOINT);
        let next_checkpoint = Tick((self.meta.tick.0 / every + 1) * every);
        let (skipped, is_shared) = (self.skipped, self.share.is_some());
        let agenda =
            Agenda { checkpoint, next_checkpoint, roll_call, record, keyframe, skipped, is_shared };
        self.orders(&scene, agenda)
    }

    fn skip(&mut self, ticks: u64) {
        if self.meta.tick >= self.calm_at {
            tracing::warn!(ticks, "the world has fallen behind its cluster, and leaves ticks out");
        }
        (self.meta.tick, self.skipped, self.wants_roll_call) =
            (self.meta.tick + ticks, ticks, true);
        self.calm_at = self.meta.tick + self.rules.rate.ticks(CALM);
        let last = self.past.front().cloned().unwrap_or_default();
        (0..ticks.min(self.memory())).for_each(|_| self.past.push_front(last.clone()));
    }

    /// How many ticks of history are kept.
    fn memory(&self) -> u64 {
        self.rules.rate.ticks(self.rules.tuning.max_rewind) + HISTORY_SLACK
    }

    /// A zone in which nothing would happen is not run, unless it is for a keyframe. It then has no
    /// share in the ids, which would otherwise depend on when keyframes are taken.
    fn orders(&mut self, scene: &Arc<Scene>, agenda: Agenda) -> Vec<Orders> {
        let (mut busy, mut idle) = (std::mem::take(&mut self.intakes), Vec::new());
        for (&zone, &due) in &self.alarms {
            if due <= scene.tick || agenda.roll_call {
                busy.entry(zone).or_default();
            } else if agenda.keyframe && !busy.contains_key(&zone) {
                idle.push((zone, Intake::default()));
            }
        }
        self.id_stride = busy.len() as u64;
        let order = |((zone, intake), first)| {
            let (scene, quota) = (scene.clone(), Quota::new(first, self.id_stride));
            Orders { zone, scene, intake, quota, agenda }
        };
        busy.into_iter().chain(idle).zip(self.next_id..).map(order).collect()
    }

    /// Ends the tick, given the zones' reports in the order of their orders.
    pub(crate) fn end_tick(&mut self, mut reports: Vec<Report>, timing: Timing) -> TickEnd {
        self.recording.iter_mut().for_each(|recording| recording.take_facts(&mut reports));
        let most_ids = reports.iter().map(|report| report.ids_used).max().unwrap_or(0);
        self.next_id += most_ids * self.id_stride;
        self.throttle.demand =
            reports.iter().map(|it| it.demand).fold(Demand::default(), Demand::and);

        let (mut poses, mut emigrants, nowhere) =
            (self.last_poses(), Vec::new(), self.rules.nowhere());
        for report in reports {
            for &id in &report.spawned {
                self.directory.insert(id, report.zone);
                self.place(id, report.zone);
            }
            report.removed.iter().for_each(|resident| self.remove(resident, report.zone.space));
            self.charges.extend(report.charges);
            report.outbox.into_iter().for_each(|envelope| self.post.accept(envelope));
            emigrants.extend(report.emigrants.into_iter().map(|it| (report.zone, it)));
            if let Some(due) = report.due {
                self.alarms.insert(report.zone, due);
                // Nothing finds an entity that has no body.
                poses.extend((report.zone.space != nowhere).then_some((report.zone, report.poses)));
            } else {
                self.alarms.remove(&report.zone);
                poses.remove(&report.zone);
            }
        }
        if self.share.is_some() {
            self.begin_cluster_changes();
        }
        for (from, (zone, resident)) in emigrants {
            if self.is_abroad(zone) {
                (from != zone).then(|| self.leave_ghost(zone, &resident));
                self.send_abroad(zone, resident, self.meta.tick);
                continue;
            }
            if zone.space != nowhere {
                add_pose(poses.entry(zone).or_default(), resident.pose());
            }
            self.instances.need(zone.space);
            self.relocate(&resident, zone);
            self.house(zone, &resident).arrivals.push(resident);
        }
        self.complete_poses(&mut poses);
        self.past.push_front(Arc::new(poses));
        self.past.truncate(self.memory() as usize);

        let cluster_changes = self.share.is_some().then(|| self.end_cluster_changes());
        if cluster_changes.is_none() {
            self.meta.id_limit = self.next_id + if self.stopping { 0 } else { ID_RESERVE };
        }
        let found = self.roster.take_found(self.first_new_id..self.next_id);
        let answers = self.names.swap_answers(BTreeMap::new());
        if let Some(recording) = &mut self.recording {
            recording.end_tick(self.meta.tick, &found, &answers);
        }
        let envelopes = self.post.take_changes();
        let asks = envelopes
            .iter()
            .flat_map(|(_, envelope)| envelope)
            .any(|it| matches!(it.topic, Topic::Service | Topic::Room));
        let (accounts, private) = (self.accounts.take_changes(), std::mem::take(&mut self.private));
        let is_awaited = std::mem::take(&mut self.wants_commit)
            || private.iter().any(|(_, news)| news.waits_for_disk());
        TickEnd {
            meta: self.meta.clone(),
            timing,
            private,
            accounts,
            envelopes,
            loads: std::mem::take(&mut self.loads),
            checkpoint: self.is_checkpoint() || asks || is_awaited,
            cluster_changes,
        }
    }

    /// An entity has been despawned, or has gone offline.
    fn remove(&mut self, resident: &Resident, space: Space) {
        self.directory.remove(&resident.id);
        if let Some(pilot) = &resident.pilot {
            self.instances.locate(resident.id, None);
            if !resident.despawned {
                let space = resident.destination.map_or(space, |(space, _)| space);
                self.instances.keep_for(resident.id, space, self.meta.tick);
                self.names.note(&pilot.character.name, resident.id, false);
                self.send_home(resident.id);
            }
        }
    }
}
