//! What lies between the zones of one process: who is where, the mail and entities in transit, and
//! the ticks that all zones run together.

use std::collections::{BTreeMap, VecDeque};
use std::panic::catch_unwind;
use std::sync::Arc;
use std::time::Duration;

use glam::IVec2;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use zonecast_protocol::changes::{TickEnd, Timing};
use zonecast_protocol::close::Close;
use zonecast_protocol::link::{Action, Login, Netcode, Request};
use zonecast_protocol::recorded::Tape;
use zonecast_protocol::saved::{Character, Meta, Record, TokenHash};
use zonecast_protocol::{EntityId, GatewayId, Random, Session, Space, Tick, ZoneKey};

use crate::cell::describe;
use crate::history::{Census, Scene};
use crate::limits::Quota;
use crate::orders::{Agenda, Intake, Orders, Report};
use crate::pilot::Pilot;
use crate::post::{Post, Whereabouts};
use crate::recording::{Freeze, Frozen, Recording, Zones};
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

/// One of the things that enter a world. They take effect, in order, on the next tick.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Inbound {
    /// There is a new observer, who needs every entity in full.
    Announce,
    /// A gateway has gone, and its logins with it.
    GatewayLost(GatewayId),
    /// A login wants something.
    Request(GatewayId, Request),
    /// The store's answer to one of [`TickEnd::loads`].
    Loaded(Box<Record>),
    /// The next tick is the last.
    Stop,
}

/// A world, apart from what is inside its zones.
#[derive(Debug)]
pub struct Realm {
    rules: Arc<Rules>,
    meta: Meta,
    next_id: u64,
    directory: FxHashMap<EntityId, ZoneKey>,
    roster: Roster,
    logins: Logins,
    post: Post,
    past: VecDeque<Arc<Census>>,
    /// What enters each zone on the next tick.
    intakes: BTreeMap<ZoneKey, Intake>,
    /// The zones that have someone in them, and when each has to run even if nothing enters it.
    alarms: BTreeMap<ZoneKey, Tick>,
    /// How many zones share out this tick's ids.
    id_stride: u64,
    closed: Vec<(Session, Close)>,
    loads: Vec<EntityId>,
    stopping: bool,
    recording: Option<Recording>,
}

impl Realm {
    pub(crate) fn new(
        rules: Arc<Rules>,
        saved: Meta,
        roster: Roster,
        post: Post,
        residents: Vec<(Space, Resident)>,
    ) -> Realm {
        let meta = Meta { epoch: saved.epoch + 1, id_limit: saved.id_limit + ID_RESERVE, ..saved };
        let mut realm = Realm { roster, post, ..Realm::empty(rules, meta, saved.id_limit) };
        for (space, resident) in residents {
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
            logins: Logins::default(),
            post: Post::default(),
            past: VecDeque::new(),
            intakes: BTreeMap::new(),
            alarms: BTreeMap::new(),
            id_stride: 0,
            closed: Vec::new(),
            loads: Vec::new(),
            stopping: false,
            recording: None,
        }
    }

    /// The world as a keyframe has it, with `residents` already in their zones.
    pub(crate) fn thaw(
        rules: Arc<Rules>,
        frozen: Frozen,
        past: VecDeque<Arc<Census>>,
        residents: &Zones,
    ) -> Realm {
        let Frozen { meta, next_id, logins, post, alarms, arriving, .. } = frozen;
        let mut realm = Realm { logins, post, alarms, past, ..Realm::empty(rules, meta, next_id) };
        for (zone, residents) in residents.iter().chain(&arriving) {
            realm.directory.extend(residents.iter().map(|resident| (resident.id, *zone)));
        }
        let intake = |(zone, arrivals)| {
            (zone, Intake { arrivals: Arc::unwrap_or_clone(arrivals), ..Intake::default() })
        };
        realm.intakes = arriving.into_iter().map(intake).collect();
        realm
    }

    /// All but the residents, which their zones add. Between ticks, an intake has only arrivals.
    fn freeze(&self) -> Freeze {
        let frozen = Frozen {
            meta: self.meta.clone(),
            next_id: self.next_id,
            logins: self.logins.clone(),
            post: self.post.clone(),
            alarms: self.alarms.clone(),
            arriving: self
                .intakes
                .iter()
                .map(|(&zone, i)| (zone, Arc::new(i.arrivals.clone())))
                .collect(),
            residents: Vec::new(),
        };
        Freeze { rules: self.rules.clone(), frozen, past: self.past.clone() }
    }

    /// Makes a [`Tape`] of each tick from the next on, which changes nothing in the world. With
    /// `keyframe`, the next one starts with a keyframe.
    pub fn record(&mut self, keyframe: bool) {
        self.recording.get_or_insert_default().wants_keyframe |= keyframe;
    }

    /// The tape of the last tick.
    pub fn take_tape(&mut self) -> Option<Tape> {
        self.recording.as_mut()?.tape.take()
    }

    pub(crate) fn enrol(&mut self, id: EntityId, token: Option<TokenHash>) {
        self.roster.enrol(id, token);
    }

    /// The world as of its last tick.
    pub fn meta(&self) -> &Meta {
        &self.meta
    }

    pub(crate) fn rules(&self) -> &Rules {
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
        self.intakes.entry(zone).or_default()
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
        let (record, first_new_id) = (self.recording.is_some(), EntityId(self.next_id));
        let keyframe = self.recording.as_ref().is_some_and(|recording| recording.wants_keyframe);
        let freeze = keyframe.then(|| self.freeze());
        if let Some(recording) = &mut self.recording {
            recording.begin_tick(freeze, &inbound);
        }

        self.meta.tick = self.meta.tick + 1;
        self.populate();
        let mut announce = false;
        for item in inbound {
            match item {
                Inbound::Announce => announce = true,
                Inbound::GatewayLost(gateway) => {
                    for session in self.logins.sessions_at(gateway) {
                        self.request(session, Action::Leave);
                    }
                }
                Inbound::Request(gateway, Request { session, action }) => {
                    self.request(Session { gateway, id: session }, action);
                }
                Inbound::Loaded(record) => self.loaded(*record),
                Inbound::Stop => self.stopping = true,
            }
        }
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
            past: self.past.clone(),
        });
        let (checkpoint, roll_call) = (self.is_checkpoint(), announce || self.stopping);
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
        if let Some(recording) = &mut self.recording {
            recording.end_tick(self.meta.tick, &mut reports);
        }
        let most_ids = reports.iter().map(|report| report.ids_used).max().unwrap_or(0);
        self.next_id += most_ids * self.id_stride;
        self.meta.id_limit = self.next_id + if self.stopping { 0 } else { ID_RESERVE };

        let mut poses = self.past.front().map(|last| Census::clone(last)).unwrap_or_default();
        let mut emigrants = Vec::new();
        for report in reports {
            self.directory.extend(report.spawned.iter().map(|&id| (id, report.zone)));
            report.removed.iter().for_each(|id| _ = self.directory.remove(id));
            report.outbox.into_iter().for_each(|letter| self.post.accept(letter));
            emigrants.extend(report.emigrants);
            if let Some(due) = report.due {
                self.alarms.insert(report.zone, due);
                poses.insert(report.zone, report.poses);
            } else {
                self.alarms.remove(&report.zone);
                poses.remove(&report.zone);
            }
        }
        for (zone, resident) in emigrants {
            let there = Arc::make_mut(poses.entry(zone).or_default());
            there.insert(there.partition_point(|pose| pose.id < resident.id), resident.pose());
            self.house(zone.space, &resident).arrivals.push(resident);
        }
        self.past.push_front(Arc::new(poses));
        self.past.truncate(
            (self.rules.rate.ticks(self.rules.tuning.max_rewind) + HISTORY_SLACK) as usize,
        );

        TickEnd {
            meta: self.meta.clone(),
            timing,
            closed: std::mem::take(&mut self.closed),
            letters: self.post.take_changes(),
            loads: std::mem::take(&mut self.loads),
            checkpoint: self.is_checkpoint(),
        }
    }

    /// Places the entities of any map that this world has not run before. The note that it has
    /// reaches the disk in the same cut as they do.
    fn populate(&mut self) {
        let rules = self.rules.clone();
        for (index, map) in rules.maps.iter().enumerate() {
            if self.meta.populated.iter().any(|name| **name == *map.name) {
                continue;
            }
            self.meta.populated =
                [&self.meta.populated[..], &[map.name.to_string()]].concat().into();
            let space = Space { map: index as u16, instance: 0 };
            for (kind, fields, at) in &map.placements {
                let resident =
                    Resident::new(&rules, space, self.new_id(), *kind, fields.clone(), *at);
                self.house(space, &resident).births.push(resident);
            }
        }
    }

    fn request(&mut self, session: Session, action: Action) {
        let id = match &action {
            Action::Join(login) => match self.identify(login) {
                Ok(id) => {
                    self.logins.bind(session, id);
                    Some(id)
                }
                Err(close) => return self.closed.push((session, close)),
            },
            Action::Leave => self.logins.unbind(session),
            _ => self.logins.played_by(session),
        };
        if let Some(id) = id {
            self.route(id, session, action);
        }
    }

    fn route(&mut self, id: EntityId, session: Session, action: Action) {
        if let Some(&zone) = self.directory.get(&id) {
            self.intakes.entry(zone).or_default().actions.push((id, session, action));
        } else if self.logins.defer(id, session, action) {
            self.loads.push(id);
        }
    }

    /// The character that a login leads to, which is made if it is a new guest's.
    fn identify(&mut self, login: &Login) -> Result<EntityId, Close> {
        if let Some(id) = self.roster.character_of(&login.token) {
            return Ok(id);
        }
        let unknown =
            || Close::new(Close::UNKNOWN_TOKEN, "this world has no character with this token");
        let name = login.new_guest.as_deref().ok_or_else(unknown)?;
        let (rules, space) = (self.rules.clone(), Space::default());
        let (kind, create) = rules.character;
        let fields = catch_unwind(|| create(name)).map_err(|panic| {
            tracing::error!(?name, cause = ?describe(&*panic), "making a character panicked");
            Close::new(Close::BAD_NAME, "the game could not make a character of this name")
        })?;
        let id = self.new_id();
        let at = self.start_point(id, rules.movement(kind).radius);
        let mut resident = Resident::new(&rules, space, id, kind, fields, at);
        let character =
            Character { token: login.token, stream: 0, last_call: 0, replies: Vec::new() };
        resident.pilot = Some(Box::new(Pilot::new(character)));
        self.roster.enrol(id, Some(login.token));
        self.house(space, &resident).births.push(resident);
        Ok(id)
    }

    fn start_point(&self, id: EntityId, radius: i32) -> IVec2 {
        let mut random = Random::new(&[self.meta.seed, self.meta.epoch, id.0]);
        self.rules.map(Space::default()).start(radius, &mut random)
    }

    fn loaded(&mut self, mut record: Record) {
        let id = record.id;
        let requests = self.logins.loaded(id).expect("only records that were asked for are loaded");
        let space = match self.rules.map_named(&record.map) {
            Some(map) => Space { map, instance: record.instance },
            None => {
                record.position = self.start_point(id, 0).extend(0);
                Space::default()
            }
        };
        let resident = Resident::load(&self.rules, space, record)
            .expect("state is checked on opening, and whenever it changes");
        self.house(space, &resident).arrivals.push(resident);
        self.post.release(id);
        for (session, action) in requests {
            self.route(id, session, action);
        }
    }
}
