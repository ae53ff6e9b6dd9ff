//! One zone's tick, as a state machine: [`Zone::begin`], then [`Zone::next_task`] and [`Zone::apply`]
//! until there is nothing left, then [`Zone::finish`]. Whoever drives it hosts the entities' cells.
//!
//! Entities are woken one at a time in order of id, so the result does not depend on the driver.

use std::collections::VecDeque;
use std::sync::Arc;

use glam::IVec2;
use zonecast_protocol::changes::{Batch, Change, Private};
use zonecast_protocol::link::{Action, Command};
use zonecast_protocol::recorded::{self, Fact};
use zonecast_protocol::saved::{Leg, Letter, Timer};
use zonecast_protocol::upstream::Delivery;
use zonecast_protocol::{EntityId, Random, Raw, Session, ZoneKey};

use crate::cell::{Cell, Done, Stimulus, Wake, Woken};
use crate::game::{Effect, Turn, Visibility};
use crate::history::{Pose, Scene};
use crate::limits::Quota;
use crate::pilot::{Admission, replaced};
use crate::post::bounce;
use crate::recording::Log;
use crate::resident::Resident;

/// Mail made in a tick is delivered in that tick for this many rounds. The rest waits for the next,
/// so two entities that answer each other for ever cannot hold the tick.
const ROUNDS: u32 = 8;

/// What enters one zone on one tick.
#[derive(Debug, Default)]
pub(crate) struct Intake {
    /// Entities from another zone or from the disk.
    pub arrivals: Vec<Resident>,
    /// Entities that are new, whose spawn hooks have yet to run.
    pub births: Vec<Resident>,
    pub actions: Vec<(EntityId, Session, Action)>,
    pub letters: Vec<Letter>,
}

/// The order to run one tick.
#[derive(Debug)]
pub(crate) struct Orders {
    pub zone: ZoneKey,
    pub scene: Arc<Scene>,
    pub intake: Intake,
    pub quota: Quota,
    /// Whether to save positions.
    pub checkpoint: bool,
    /// Whether there is a new observer, who needs every entity in full.
    pub announce: bool,
    /// Whether to report what happens, for the flight recorder.
    pub record: bool,
    /// Whether to report the residents as they are now.
    pub keyframe: bool,
}

/// What a zone tells the rest of the world after a tick.
#[derive(Debug)]
pub(crate) struct Report {
    pub zone: ZoneKey,
    /// Everyone who ended the tick here, or is on the way out.
    pub poses: Vec<Pose>,
    pub spawned: Vec<EntityId>,
    /// Despawned, or gone offline.
    pub removed: Vec<EntityId>,
    pub emigrants: Vec<(ZoneKey, Resident)>,
    pub outbox: Vec<Letter>,
    pub ids_used: u64,
    pub facts: Vec<(EntityId, Fact)>,
    /// Who was here before the tick, if a keyframe was ordered.
    pub before: Vec<Resident>,
}

impl Report {
    /// The entities whose cells this zone no longer needs.
    pub fn departed(&self) -> impl Iterator<Item = EntityId> {
        self.removed.iter().copied().chain(self.emigrants.iter().map(|(_, resident)| resident.id))
    }
}

/// What a zone needs its driver to do.
#[expect(clippy::large_enum_variant, reason = "it is consumed at once, and nearly always a wake")]
pub(crate) enum Task {
    /// Host this cell from now on.
    Host(EntityId, Cell),
    /// Run this on the entity's cell, and pass the result to [`Zone::apply`].
    Wake(EntityId, Wake),
}

/// Why an entity is woken.
#[derive(Debug)]
enum Cause {
    Spawn { depth: u8 },
    Timer(Timer),
    Letter(Letter),
    Command(Command),
}

impl Cause {
    fn recorded(&self) -> recorded::Cause {
        match self {
            Cause::Spawn { .. } => recorded::Cause::Spawn,
            Cause::Timer(timer) => recorded::Cause::Timer(timer.topic, timer.mail.clone()),
            Cause::Letter(Letter { from, leg: Leg::Returning, topic, mail, .. }) => {
                recorded::Cause::Returned(*from, *topic, mail.clone())
            }
            Cause::Letter(Letter { from, topic, mail, .. }) => {
                recorded::Cause::Mail(*from, *topic, mail.clone())
            }
            Cause::Command(Command { command, sight, .. }) => {
                recorded::Cause::Command { command: command.clone(), seen: sight.seen }
            }
        }
    }
}

/// What is owed when the running handler ends.
enum Owed {
    Nothing,
    Bounce(Letter),
    Verdict(Delivery),
}

/// The state of a tick in progress.
struct Work {
    scene: Arc<Scene>,
    quota: Quota,
    checkpoint: bool,
    unhosted: Vec<(EntityId, Cell)>,
    round: u32,
    queue: VecDeque<(EntityId, Cause)>,
    next_round: Vec<Letter>,
    running: Option<(EntityId, Owed)>,
    wakes: u64,
    spawned: Vec<EntityId>,
    outbox: Vec<Letter>,
    batch: Batch,
    log: Log,
    before: Vec<Resident>,
}

/// The entities of one zone, in order of id.
#[derive(Default)]
struct Residents(Vec<Resident>);

impl Residents {
    fn get(&mut self, id: EntityId) -> Option<&mut Resident> {
        let index = self.0.binary_search_by_key(&id, |resident| resident.id).ok()?;
        Some(&mut self.0[index]).filter(|resident| !resident.despawned)
    }

    fn insert(&mut self, mut resident: Resident, work: &mut Work) {
        resident.unannounced = true;
        work.log.arrived(&resident, work.batch.zone.space, work.batch.tick);
        work.unhosted.push((resident.id, Cell::new(resident.fields.clone())));
        self.0.insert(self.0.partition_point(|other| other.id < resident.id), resident);
    }
}

#[derive(Default)]
pub(crate) struct Zone {
    residents: Residents,
    work: Option<Work>,
}

impl Zone {
    /// A zone as a keyframe has it. Its driver has to host a cell for each resident.
    pub fn inhabited(residents: Vec<Resident>) -> Zone {
        Zone { residents: Residents(residents), work: None }
    }

    /// Takes in the tick's arrivals, inputs and mail, and works out who is to be woken.
    pub fn begin(&mut self, orders: Orders) {
        let Orders { zone, scene, intake, quota, checkpoint, announce, record, keyframe } = orders;
        let (now, rate) = (scene.tick, scene.rules.rate);
        let work = self.work.insert(Work {
            scene,
            quota,
            checkpoint,
            unhosted: Vec::new(),
            round: 1,
            queue: VecDeque::new(),
            next_round: Vec::new(),
            running: None,
            wakes: 0,
            spawned: Vec::new(),
            outbox: Vec::new(),
            batch: Batch::new(zone, now),
            log: Log::new(record),
            before: if keyframe { self.residents.0.clone() } else { Vec::new() },
        });
        work.queue.extend(intake.births.iter().map(|born| (born.id, Cause::Spawn { depth: 1 })));
        for resident in intake.arrivals.into_iter().chain(intake.births) {
            self.residents.insert(resident, work);
        }
        for (id, session, action) in intake.actions {
            let character =
                self.residents.get(id).expect("actions are routed to where the character is");
            act(character, session, action, work);
        }
        work.queue
            .extend(intake.letters.into_iter().map(|letter| (letter.to, Cause::Letter(letter))));
        for resident in &mut self.residents.0 {
            let id = resident.id;
            resident.unannounced |= announce;
            work.queue.extend(resident.ring(now).map(|timer| (id, Cause::Timer(timer))));
            if let Some(pilot) = &mut resident.pilot {
                pilot.steer(&mut resident.body, now, rate);
                let commands = std::iter::from_fn(|| pilot.next_command(now));
                work.queue.extend(commands.map(|command| (id, Cause::Command(command))));
            }
        }
        work.queue.make_contiguous().sort_by_key(|&(id, _)| id);
    }

    /// The next thing for the driver to do; `None` when the tick is ready to finish.
    pub fn next_task(&mut self) -> Option<Task> {
        let work = self.work.as_mut().expect("a tick has begun");
        if let Some((id, cell)) = work.unhosted.pop() {
            return Some(Task::Host(id, cell));
        }
        loop {
            let (id, cause) = work.next_cause()?;
            match (self.residents.get(id), cause) {
                (Some(resident), cause) => match work.prepare(resident, cause) {
                    Some(wake) => return Some(Task::Wake(id, wake)),
                    None => continue,
                },
                (None, Cause::Letter(letter)) => work.outbox.push(letter),
                (None, _) => {}
            }
        }
    }

    /// Applies the result of the last [`Task::Wake`].
    pub fn apply(&mut self, woken: Woken) {
        let work = self.work.as_mut().expect("a tick has begun");
        let (id, owed) = work.running.take().expect("an entity was woken");
        let resident = self.residents.get(id).expect("a woken entity is here");
        work.log.woken(resident, &woken);
        resident.unchecked = true;
        let (verdict, effects) = match woken {
            Ok(Done { turn, fields }) => {
                work.quota = turn.quota;
                resident.set_body(turn.body);
                if let Some(fields) = fields {
                    resident.set_fields(fields, &work.scene.rules, &mut work.batch);
                }
                (Ok(turn.reply), turn.effects)
            }
            Err(reason) => (Err(reason), Vec::new()),
        };
        match (owed, verdict) {
            (Owed::Verdict(delivery), verdict) => {
                resident.unsaved |= matches!(delivery, Delivery::Durable { .. });
                let verdict = verdict.map(|reply| reply.unwrap_or_else(Raw::nil));
                let pilot = resident.pilot.as_mut().expect("commands come through a pilot");
                if let Some(news) = pilot.conclude(delivery, verdict) {
                    resident.tell(news, &mut work.batch);
                }
            }
            (Owed::Bounce(letter), Err(reason)) => work.outbox.extend(bounce(letter, &reason)),
            _ => {}
        }
        let mut births = Vec::new();
        for effect in effects {
            match effect {
                Effect::Post(letter) => work.next_round.push(letter),
                Effect::Timer(timer) => resident.set_timer(timer),
                Effect::Emit(event) => work.batch.changes.push(Change::Event(event)),
                Effect::Mark(marks) => {
                    resident.pilot.as_mut().expect("only characters mark").marks.clone_from(&marks);
                    resident.tell(Private::Marks(marks), &mut work.batch);
                }
                Effect::Despawn => resident.despawned = true,
                Effect::Spawn { id, kind, fields, at } => {
                    let space = work.batch.zone.space;
                    births.push(Resident::new(&work.scene.rules, space, id, kind, fields, at));
                }
            }
        }
        // Spawn hooks run before anything else, so that no entity is saved or mailed before its own.
        for born in births.into_iter().rev() {
            work.queue.push_front((born.id, Cause::Spawn { depth: work.quota.spawn_depth + 1 }));
            work.spawned.push(born.id);
            self.residents.insert(born, work);
        }
    }

    /// Moves the bodies and ends the tick.
    pub fn finish(&mut self) -> (Batch, Report) {
        let Work { scene, quota, checkpoint, spawned, outbox, mut batch, mut log, before, .. } =
            self.work.take().expect("a tick has begun");
        let (rules, zone, now) = (&*scene.rules, batch.zone, batch.tick);
        let layout = rules.map(zone.space).terrain.layout();
        let home = |resident: &Resident| layout.zone_at(zone.space, resident.body.ground());
        let ends = |resident: &Resident| {
            resident.despawned || resident.pilot.as_ref().is_some_and(|pilot| pilot.is_offline(now))
        };
        let mut poses = Vec::with_capacity(self.residents.0.len());
        let leaving = self.residents.0.extract_if(.., |resident| {
            if ends(resident) {
                let record = (!resident.despawned).then(|| resident.record(rules, zone.space));
                batch.saves.push((resident.id, record));
                batch.changes.push(Change::Gone(resident.id));
                log.note(resident.id, || Fact::Gone);
                return true;
            }
            resident.advance(rules, &mut batch);
            log.advanced(resident, now, checkpoint);
            if resident.needs_saving(checkpoint) {
                batch.saves.push((resident.id, Some(resident.record(rules, zone.space))));
            }
            let stays = home(resident) == zone;
            poses.extend(stays.then(|| resident.pose()));
            !stays
        });
        let (removed, emigrants): (Vec<_>, Vec<_>) = leaving.partition(ends);
        let report = Report {
            zone,
            poses,
            spawned,
            removed: removed.iter().map(|resident| resident.id).collect(),
            emigrants: emigrants.into_iter().map(|resident| (home(&resident), resident)).collect(),
            outbox,
            ids_used: quota.ids_used,
            facts: log.into_facts(),
            before,
        };
        (batch, report)
    }
}

impl Work {
    fn next_cause(&mut self) -> Option<(EntityId, Cause)> {
        if self.queue.is_empty() && self.round < ROUNDS {
            self.round += 1;
            self.next_round.sort_by_key(|letter| letter.to);
            self.queue
                .extend(self.next_round.drain(..).map(|letter| (letter.to, Cause::Letter(letter))));
        }
        if self.queue.is_empty() {
            self.outbox.append(&mut self.next_round);
        }
        self.queue.pop_front()
    }

    /// Turns a cause into a wake, unless it is a command that must not run.
    fn prepare(&mut self, resident: &mut Resident, cause: Cause) -> Option<Wake> {
        let (mut sender, mut sight, mut quota) = (None, None, self.quota);
        quota.spawn_depth = 0;
        self.log.waking(|| cause.recorded());
        let (stimulus, owed) = match cause {
            Cause::Spawn { depth } => {
                quota.spawn_depth = depth;
                (Stimulus::Spawn, Owed::Nothing)
            }
            // A timer that fails has nobody to return to.
            Cause::Timer(Timer { topic, mail, .. }) => {
                let (from, to, stimulus) =
                    (resident.id, resident.id, Stimulus::mail(topic, mail.clone(), false));
                (stimulus, Owed::Bounce(Letter { from, to, leg: Leg::Returning, topic, mail }))
            }
            Cause::Letter(letter) => {
                sender = Some(letter.from);
                let returned = letter.leg == Leg::Returning;
                (Stimulus::mail(letter.topic, letter.mail.clone(), returned), Owed::Bounce(letter))
            }
            Cause::Command(command) => {
                match resident.pilot.as_mut()?.admit(command.delivery) {
                    Admission::Run => {}
                    Admission::Repeat(seq, verdict) => {
                        resident.tell(Private::Reply(seq, verdict), &mut self.batch);
                        return None;
                    }
                    Admission::Ignore => return None,
                }
                sight = Some(command.sight);
                (Stimulus::Command(command.command), Owed::Verdict(command.delivery))
            }
        };
        self.wakes += 1;
        self.running = Some((resident.id, owed));
        let turn = Turn {
            random: Random::new(&[self.scene.seed, self.scene.tick.0, resident.id.0, self.wakes]),
            scene: self.scene.clone(),
            id: resident.id,
            kind: resident.kind,
            space: self.batch.zone.space,
            is_character: resident.pilot.is_some(),
            body: resident.body,
            sender,
            sight,
            quota,
            timers: resident.timer_count(),
            effects: Vec::new(),
            reply: None,
        };
        Some(Wake { stimulus, turn })
    }
}

/// Carries out one request from a login. Only the login that holds the character is obeyed.
fn act(character: &mut Resident, session: Session, action: Action, work: &mut Work) {
    let (rules, now, batch) = (&work.scene.rules, work.scene.tick, &mut work.batch);
    let pilot = character.pilot.as_mut().expect("logins lead to characters");
    match action {
        Action::Join(login) => match pilot.attach(session, login.stream) {
            Ok(previous) => {
                batch
                    .private
                    .extend(previous.map(|previous| (previous, Private::Closed(replaced()))));
                let fields =
                    rules.kind(character.kind).visible(&character.fields, Visibility::Owner);
                let attached =
                    Private::Attached { id: character.id, stream: pilot.character.stream, fields };
                let marks = Private::Marks(pilot.marks.clone());
                character.body.intent.direction = IVec2::ZERO;
                character.unsaved = true;
                work.log.note(character.id, || Fact::Played(true));
                character.tell(attached, batch);
                character.tell(marks, batch);
            }
            Err(close) => batch.private.push((session, Private::Closed(close))),
        },
        _ if pilot.session != Some(session) => {}
        Action::Input(input) => pilot.queue_input(input, now, rules.rate),
        Action::Command(command) => pilot.queue_command(command),
        Action::Leave => {
            pilot.detach(now + rules.rate.ticks(rules.tuning.linger));
            work.log.note(character.id, || Fact::Played(false));
            character.body.intent.direction = IVec2::ZERO;
        }
    }
}
