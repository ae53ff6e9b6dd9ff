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
use zonecast_protocol::{EntityId, Random, Raw, Session};

use crate::cell::{Cell, Done, Stimulus, Wake, Woken};
use crate::game::{Effect, Turn, Visibility};
use crate::history::Scene;
use crate::limits::Quota;
use crate::orders::{Agenda, Orders, Report};
use crate::pilot::{Admission, replaced};
use crate::post::bounce;
use crate::recording::Log;
use crate::resident::Resident;
use crate::residents::Residents;

/// Mail made in a tick is delivered in that tick for this many rounds. The rest waits for the next,
/// so two entities that answer each other for ever cannot hold the tick.
const ROUNDS: u32 = 8;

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
    agenda: Agenda,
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
    before: Option<Arc<Vec<Resident>>>,
}

#[derive(Default)]
pub(crate) struct Zone {
    residents: Residents,
    work: Option<Work>,
}

impl Zone {
    /// A zone as a keyframe has it. Its driver has to host a cell for each resident.
    pub fn inhabited(residents: Arc<Vec<Resident>>) -> Zone {
        Zone { residents: Residents::new(residents), work: None }
    }

    /// Takes in the tick's arrivals, inputs and mail, and works out who is to be woken.
    pub fn begin(&mut self, orders: Orders) {
        let Orders { zone, scene, intake, quota, agenda } = orders;
        let (now, rate) = (scene.tick, scene.rules.rate);
        let work = self.work.insert(Work {
            scene,
            quota,
            agenda,
            unhosted: Vec::new(),
            round: 1,
            queue: VecDeque::new(),
            next_round: Vec::new(),
            running: None,
            wakes: 0,
            spawned: Vec::new(),
            outbox: Vec::new(),
            batch: Batch::new(zone, now),
            log: Log::new(agenda.record),
            before: agenda.keyframe.then(|| self.residents.all().clone()),
        });
        work.queue.extend(intake.births.iter().map(|born| (born.id, Cause::Spawn { depth: 1 })));
        for resident in intake.arrivals.into_iter().chain(intake.births) {
            self.residents.insert(work.admit(resident));
        }
        for (id, session, action) in intake.actions {
            let character =
                self.residents.get(id).expect("actions are routed to where the character is");
            act(character, session, action, work);
        }
        work.queue
            .extend(intake.letters.into_iter().map(|letter| (letter.to, Cause::Letter(letter))));
        if agenda.roll_call {
            self.residents.rouse_all();
        }
        for resident in self.residents.due(now) {
            let id = resident.id;
            resident.unannounced |= agenda.roll_call;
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
            self.residents.insert(work.admit(born));
        }
    }

    /// Moves the bodies and ends the tick.
    pub fn finish(&mut self) -> (Batch, Report) {
        let Work { scene, quota, agenda, spawned, outbox, mut batch, mut log, before, .. } =
            self.work.take().expect("a tick has begun");
        let (rules, zone, now) = (&*scene.rules, batch.zone, batch.tick);
        let layout = rules.map(zone.space).terrain.layout();
        let home = |resident: &Resident| layout.zone_at(zone.space, resident.body.ground());
        let ends = |resident: &Resident| {
            resident.despawned || resident.pilot.as_ref().is_some_and(|pilot| pilot.is_offline(now))
        };
        let Agenda { checkpoint, next_checkpoint, .. } = agenda;
        let leaving = self.residents.finish(now, |resident| {
            if ends(resident) {
                let record = (!resident.despawned).then(|| resident.record(rules, zone.space));
                batch.saves.push((resident.id, record));
                batch.changes.push(Change::Gone(resident.id));
                log.note(resident.id, || Fact::Gone);
                return None;
            }
            resident.advance(rules, &mut batch);
            log.advanced(resident, now, checkpoint);
            if resident.needs_saving(checkpoint) {
                batch.saves.push((resident.id, Some(resident.record(rules, zone.space))));
            }
            (home(resident) == zone).then(|| resident.next_due(now, next_checkpoint))
        });
        let (removed, emigrants): (Vec<_>, Vec<_>) = leaving.into_iter().partition(ends);
        let report = Report {
            zone,
            poses: self.residents.poses(),
            due: self.residents.next_due(),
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
    fn admit(&mut self, mut resident: Resident) -> Resident {
        resident.unannounced = true;
        self.log.arrived(&resident, self.batch.zone.space, self.batch.tick);
        self.unhosted.push((resident.id, Cell::new(resident.fields.clone())));
        resident
    }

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
