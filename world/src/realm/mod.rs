//! What lies between the zones of one process: who is where, the mail and entities in transit, and
//! the ticks that all zones run together.

mod admission;
mod freezing;
mod inbound;
mod inspection;
mod places;

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;
use std::time::Duration;

use rustc_hash::FxHashMap;
use zonecast_protocol::changes::{Private, TickEnd, Timing};
use zonecast_protocol::link::Netcode;
use zonecast_protocol::saved::{Letter, LetterId, Meta, Topic};
use zonecast_protocol::schema::KindId;
use zonecast_protocol::{EntityId, Session, Space, Tick, ZoneKey};

pub use self::admission::Admission;
pub use self::inbound::Inbound;
pub use self::inspection::Dot;
pub(crate) use self::places::Instances;
use crate::accounts::Accounts;
use crate::history::{Census, Scene, add_pose};
use crate::limits::Quota;
use crate::names::Names;
use crate::orders::{Agenda, Intake, Orders, Report};
use crate::post::{Post, Whereabouts};
use crate::recording::Recording;
use crate::resident::Resident;
use crate::roster::{Logins, Roster};
use crate::rules::Rules;

/// Positions are saved this often, which leaves a commit another second to keep them under 2 s old.
const CHECKPOINT: Duration = Duration::from_secs(1);
/// Each commit reserves this many ids beyond those in use. A crash skips them.
const ID_RESERVE: u64 = 1 << 28;
/// History is kept this many ticks past the rewind limit, for low frame rates and for commands that
/// were delayed on the way.
const HISTORY_SLACK: u64 = Netcode::MAX_EXTRA_REWIND_TICKS + 4;

/// A world, apart from what is inside its zones.
#[derive(Debug)]
pub struct Realm {
    rules: Arc<Rules>,
    meta: Meta,
    next_id: u64,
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

impl Realm {
    pub(crate) fn new(
        rules: Arc<Rules>,
        saved: Meta,
        (roster, names, accounts): (Roster, Names, Accounts),
        post: Post,
        residents: Vec<(Space, Resident)>,
    ) -> Realm {
        let meta = Meta { epoch: saved.epoch + 1, id_limit: saved.id_limit + ID_RESERVE, ..saved };
        let mut realm = Realm {
            roster,
            accounts,
            post,
            names: Arc::new(names),
            ..Realm::empty(rules, meta, saved.id_limit)
        };
        realm.accounts.begin_epoch(realm.meta.epoch);
        realm.instances = Instances::saved(&realm.rules, &realm.meta);
        for (space, resident) in residents {
            if realm.rules.kind(resident.kind).is_singleton {
                Arc::make_mut(&mut realm.singletons).entry(resident.kind).or_insert(resident.id);
            }
            realm.house(space, &resident).arrivals.push(resident);
        }
        realm
    }

    fn empty(rules: Arc<Rules>, meta: Meta, next_id: u64) -> Realm {
        Realm {
            rules,
            meta,
            next_id,
            directory: FxHashMap::default(),
            roster: Roster::default(),
            names: Arc::default(),
            accounts: Accounts::default(),
            muted: Arc::default(),
            logins: Logins::default(),
            singletons: Arc::default(),
            instances: Instances::default(),
            unix_time: 0,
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

    /// The letters that hold requests which outside services have yet to answer.
    pub fn requests(&self) -> impl Iterator<Item = (LetterId, &Letter)> {
        let requests = self.post.requests.iter().filter(|(_, it)| it.topic == Topic::Service);
        requests.map(|(&id, letter)| (id, letter))
    }

    /// Those who are between two zones.
    pub(crate) fn arriving(&self) -> impl Iterator<Item = (ZoneKey, &[Resident])> {
        self.intakes.iter().map(|(&zone, intake)| (zone, &intake.arrivals[..]))
    }

    pub(crate) fn rules(&self) -> &Arc<Rules> {
        &self.rules
    }

    /// Whether a tick can run without using ids beyond `id_limit`, the limit that is on disk.
    pub(crate) fn has_ids_below(&self, id_limit: u64) -> bool {
        self.next_id + ID_RESERVE / 2 <= id_limit
    }

    /// Notes which zone a resident is about to enter, and returns that zone's intake.
    fn house(&mut self, space: Space, resident: &Resident) -> &mut Intake {
        let zone = self.rules.map(space).terrain.layout().zone_at(space, resident.body.ground());
        self.directory.insert(resident.id, zone);
        if resident.pilot.is_some() {
            self.instances.locate(resident.id, Some(space));
        }
        self.intakes.entry(zone).or_default()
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
        self.stopping || self.meta.tick.0.is_multiple_of(self.rules.rate.ticks(CHECKPOINT))
    }

    /// Starts the next tick. Run each of the orders on its zone, then call [`Realm::end_tick`].
    pub(crate) fn begin_tick(&mut self, inbound: Vec<Inbound>) -> Vec<Orders> {
        let inbound = self.screen(inbound);
        let (record, first_new_id) = (self.recording.is_some(), EntityId(self.next_id));
        let keyframe = self.recording.as_ref().is_some_and(|recording| recording.wants_keyframe);
        let freeze = keyframe.then(|| self.freeze());
        if let Some(recording) = &mut self.recording {
            recording.begin_tick(freeze, &inbound);
        }

        self.meta.tick = self.meta.tick + 1;
        self.populate();
        inbound.into_iter().for_each(|item| self.take_in(item));
        self.close_instances();
        let locate = |id| match self.directory.get(&id) {
            Some(&zone) => Whereabouts::Live(zone),
            None if self.roster.keeps(id) => Whereabouts::Away,
            None => Whereabouts::Gone,
        };
        for (zone, letter) in self.post.sort(locate) {
            self.intakes.entry(zone).or_default().letters.push(letter);
        }
        let found = self.roster.take_found(first_new_id);
        if let Some(recording) = &mut self.recording {
            recording.looked_up(&found);
        }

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
            requests: self.post.requests.len(),
            past: self.past.clone(),
        });
        let (checkpoint, roll_call) =
            (self.is_checkpoint(), std::mem::take(&mut self.wants_roll_call) || self.stopping);
        let every = self.rules.rate.ticks(CHECKPOINT);
        let next_checkpoint = Tick((self.meta.tick.0 / every + 1) * every);
        self.orders(&scene, Agenda { checkpoint, next_checkpoint, roll_call, record, keyframe })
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
        let answers = self.names.swap_answers(BTreeMap::new());
        if let Some(recording) = &mut self.recording {
            recording.end_tick(self.meta.tick, &answers, &mut reports);
        }
        let most_ids = reports.iter().map(|report| report.ids_used).max().unwrap_or(0);
        self.next_id += most_ids * self.id_stride;

        let mut poses = self.past.front().map(|last| Census::clone(last)).unwrap_or_default();
        let (mut emigrants, nowhere) = (Vec::new(), self.rules.nowhere());
        for report in reports {
            self.directory.extend(report.spawned.iter().map(|&id| (id, report.zone)));
            report.removed.iter().for_each(|resident| self.remove(resident));
            report.outbox.into_iter().for_each(|letter| self.post.accept(letter));
            emigrants.extend(report.emigrants);
            if let Some(due) = report.due {
                self.alarms.insert(report.zone, due);
                // Nothing finds an entity that has no body.
                poses.extend((report.zone.space != nowhere).then_some((report.zone, report.poses)));
            } else {
                self.alarms.remove(&report.zone);
                poses.remove(&report.zone);
            }
        }
        for (zone, resident) in emigrants {
            if zone.space != nowhere {
                add_pose(poses.entry(zone).or_default(), resident.pose());
            }
            self.instances.need(zone.space);
            self.house(zone.space, &resident).arrivals.push(resident);
        }
        self.past.push_front(Arc::new(poses));
        self.past.truncate(
            (self.rules.rate.ticks(self.rules.tuning.max_rewind) + HISTORY_SLACK) as usize,
        );

        self.meta.id_limit = self.next_id + if self.stopping { 0 } else { ID_RESERVE };
        let letters = self.post.take_changes();
        let asks = letters
            .iter()
            .flat_map(|(_, letter)| letter)
            .any(|it| matches!(it.topic, Topic::Service | Topic::Room));
        let (accounts, private) = (self.accounts.take_changes(), std::mem::take(&mut self.private));
        let is_awaited = std::mem::take(&mut self.wants_commit)
            || private.iter().any(|(_, news)| news.waits_for_disk());
        TickEnd {
            meta: self.meta.clone(),
            timing,
            private,
            accounts,
            letters,
            loads: std::mem::take(&mut self.loads),
            checkpoint: self.is_checkpoint() || asks || is_awaited,
            crossings: None,
        }
    }

    /// An entity has been despawned, or has gone offline.
    fn remove(&mut self, resident: &Resident) {
        self.directory.remove(&resident.id);
        if let Some(pilot) = &resident.pilot {
            if !resident.despawned {
                self.names.note(&pilot.character.name, resident.id, false);
            }
            self.instances.locate(resident.id, None);
        }
    }
}
