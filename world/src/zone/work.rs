//! A tick in progress: who is to be woken, in what order, and what each handler is given.

use std::collections::VecDeque;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use zonecast_maths::Random;
use zonecast_protocol::changes::{Batch, Private, THROTTLED};
use zonecast_protocol::link::Command;
use zonecast_protocol::saved::{Envelope, MailStage, Timer, Topic};
use zonecast_protocol::upstream::Delivery;
use zonecast_protocol::{EntityId, Raw, ZoneKey, recorded};

use crate::atlas::MapRules;
use crate::cell::{Cell, Hook, Stimulus, Wake};
use crate::errand::Budget;
use crate::game::{Area, Turn};
use crate::history::Scene;
use crate::limits::{HandlerQuota, Quota};
use crate::orders::Agenda;
use crate::pilot::Admission;
use crate::post::OUTSIDE;
use crate::recording::Log;
use crate::resident::Resident;
use crate::senses::{self, Watcher};
use crate::throttle::{Demand, cost};

/// Mail made in a tick is delivered in that tick for this many rounds. The rest waits for the next,
/// so two entities that answer each other for ever cannot hold the tick.
const ROUNDS: u32 = 8;

/// Why an entity is woken.
#[derive(Debug)]
pub(super) enum Cause {
    Spawn {
        depth: u8,
    },
    Timer(Timer),
    Envelope(Envelope),
    Command(Command),
    Hook(Hook),
    /// Stands for as many of a character's commands as are due, and it has the share for.
    Commands,
    /// Stands for leaving each of its areas, if it is about to go offline.
    ExitAreas,
}

impl Cause {
    fn recorded(&self, map: &MapRules) -> recorded::Cause {
        match self {
            Cause::Spawn { .. } => recorded::Cause::Spawn,
            Cause::Timer(timer) => recorded::Cause::Timer(timer.topic, timer.mail.clone()),
            Cause::Envelope(Envelope { from, leg: MailStage::Returning, topic, mail, .. }) => {
                recorded::Cause::Returned(*from, *topic, mail.clone())
            }
            Cause::Envelope(Envelope { from, topic, mail, .. }) => {
                recorded::Cause::Mail(*from, *topic, mail.clone())
            }
            Cause::Hook(hook) => {
                let describe = |area: &Area| Raw::of(&[&area.tag, &area.name]);
                let with = match hook {
                    Hook::Join | Hook::Leave => Raw::nil(),
                    Hook::Enter(area) => describe(&map.sites.areas[*area as usize]),
                    Hook::Exit(area) => describe(area),
                    Hook::Walked(how) => Raw::of(how),
                };
                recorded::Cause::Hook(hook.name().into(), with)
            }
            Cause::Command(Command { command, client_view, .. }) => {
                recorded::Cause::Command { command: command.clone(), seen: client_view.seen }
            }
            Cause::Commands | Cause::ExitAreas => unreachable!("these run no handler"),
        }
    }
}

/// What is owed when the running handler ends.
pub(super) enum Owed {
    Nothing,
    Bounce(Envelope),
    Verdict(Delivery),
}

impl Owed {
    /// Who has sent the message that is being handled, and so answers for what that costs.
    pub fn payer(&self) -> Option<EntityId> {
        match self {
            Owed::Bounce(envelope)
                if envelope.leg != MailStage::Returning && envelope.topic != Topic::Notice =>
            {
                Some(envelope.from)
            }
            Owed::Bounce(envelope)
                if envelope.from != envelope.to && envelope.leg == MailStage::Returning =>
            {
                Some(envelope.to)
            }
            _ => None,
        }
    }
}

/// The state of a tick in progress.
pub(super) struct Work {
    pub scene: Arc<Scene>,
    pub quota: Quota,
    pub agenda: Agenda,
    pub unhosted: Vec<(EntityId, Cell)>,
    pub round: u32,
    pub queue: VecDeque<(EntityId, Cause)>,
    pub next_round: Vec<Envelope>,
    pub running: Option<(EntityId, Owed)>,
    pub wakes: u64,
    pub spawned: Vec<EntityId>,
    pub outbox: Vec<Envelope>,
    pub batch: Batch,
    pub log: Log,
    pub before: Option<Arc<Vec<Resident>>>,
    /// Found when a character first needs them.
    pub watchers: Option<Vec<Watcher>>,
    pub budget: Budget,
    /// The same for characters who give many commands, so that they hold up only each other.
    pub heavy_budget: Budget,
    /// How many extra messages have been made in answer to each sender's, if any.
    pub extra_envelopes: FxHashMap<EntityId, u32>,
    pub demand: Demand,
    /// What messages have cost beyond their price, by sender.
    pub charges: Vec<(EntityId, u32)>,
    pub evacuate: bool,
}

impl Work {
    pub fn new(zone: ZoneKey, scene: Arc<Scene>, quota: Quota, agenda: Agenda) -> Work {
        Work {
            batch: Batch::new(zone, scene.tick),
            log: Log::new(agenda.record),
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
            before: None,
            watchers: None,
            budget: Budget::among(0),
            heavy_budget: Budget::among(0),
            extra_envelopes: FxHashMap::default(),
            demand: Demand::default(),
            charges: Vec::new(),
            evacuate: false,
        }
    }

    pub fn admit(&mut self, mut resident: Resident) -> Resident {
        resident.unannounced = true;
        self.log.arrived(&resident, self.batch.zone.space, self.batch.tick);
        self.unhosted.push((resident.id, Cell::new(resident.fields.clone())));
        resident
    }

    pub fn next_cause(&mut self) -> Option<(EntityId, Cause)> {
        if self.queue.is_empty() && self.round < ROUNDS {
            self.round += 1;
            self.next_round.sort_by_key(|envelope| envelope.to);
            self.queue.extend(
                self.next_round.drain(..).map(|envelope| (envelope.to, Cause::Envelope(envelope))),
            );
        }
        if self.queue.is_empty() {
            self.outbox.append(&mut self.next_round);
        }
        self.queue.pop_front()
    }

    /// A character's next command, if it may run now. One that can neither run nor wait is refused.
    fn next_command(&mut self, resident: &mut Resident) -> Option<Command> {
        let (now, rate, throttle) = (self.scene.tick, self.scene.rules.rate, self.scene.throttle);
        let pilot = resident.pilot.as_mut().filter(|pilot| pilot.has_command_due(now))?;
        let may_run = throttle.allows(pilot.usage) && !self.quota.is_crowded();
        self.demand.has_waiting |= !may_run;
        let next = if may_run { pilot.next_command(now) } else { pilot.next_to_refuse(now, rate) };
        let Some(command) = next else {
            let news = throttle.is_wary().then(|| pilot.back_off(now, rate))??;
            resident.tell(news, &mut self.batch);
            return None;
        };
        self.queue.push_front((resident.id, Cause::Commands));
        match pilot.admit(command.delivery) {
            Admission::Run if pilot.is_stale(&command) => {
                let verdict = Err("it was meant for another map".into());
                resident.conclude(command.delivery, verdict, &mut self.batch);
            }
            Admission::Run if may_run => {
                self.demand.commands += 1;
                pilot.usage.charge(cost::of_size(command.command.data.bytes().len()));
                return Some(command);
            }
            Admission::Run => {
                resident.conclude(command.delivery, Err(THROTTLED.into()), &mut self.batch)
            }
            Admission::Repeat(seq, verdict) => {
                resident.tell(Private::Reply(seq, verdict), &mut self.batch);
            }
            Admission::Ignore => {}
        }
        None
    }

    /// Turns a cause into one that runs a handler now, if it leads to any.
    fn resolve(&mut self, resident: &mut Resident, cause: Cause) -> Option<Cause> {
        let is_leaving = resident.pilot.as_ref().is_some_and(|it| it.is_offline(self.scene.tick));
        match cause {
            Cause::Commands => self.next_command(resident).map(Cause::Command),
            Cause::Hook(Hook::Leave) | Cause::ExitAreas if !is_leaving => None,
            Cause::ExitAreas => {
                resident.pilot.as_mut()?.traces.forget_areas();
                let area = resident.entity_meta.areas.first()?.clone();
                self.queue.push_front((resident.id, Cause::ExitAreas));
                self.resolve(resident, Cause::Hook(senses::exit(area)))
            }
            Cause::Hook(Hook::Exit(ref area)) => resident.exit(area).then_some(cause),
            Cause::Envelope(envelope) if self.quota.is_crowded() => {
                self.outbox.push(envelope);
                None
            }
            Cause::Envelope(Envelope { topic: Topic::Notice, from, ref mail, .. }) => {
                resident.notice(from, mail.decode() == Ok(true)).then_some(cause)
            }
            cause => Some(cause),
        }
    }

    /// Turns a cause into a wake, if it leads to one now.
    pub fn prepare(&mut self, resident: &mut Resident, cause: Cause) -> Option<Wake> {
        let cause = self.resolve(resident, cause)?;
        let (mut sender, mut client_view, mut quota) = (None, None, self.quota);
        quota.handler = HandlerQuota::default();
        self.log.waking(|| cause.recorded(self.scene.rules.map(self.batch.zone.space)));
        let (stimulus, owed) = match cause {
            Cause::Spawn { depth } => {
                quota.handler.spawn_depth = depth;
                (Stimulus::Spawn, Owed::Nothing)
            }
            Cause::Hook(hook) => (Stimulus::Hook(hook), Owed::Nothing),
            Cause::Timer(Timer { topic: Topic::Birth, .. }) => (Stimulus::Birth, Owed::Nothing),
            // A timer that fails has nobody to return to.
            Cause::Timer(Timer { topic, mail, .. }) => {
                let (from, to, stimulus) =
                    (resident.id, resident.id, Stimulus::mail(topic, mail.clone(), false));
                (
                    stimulus,
                    Owed::Bounce(Envelope { from, to, leg: MailStage::Returning, topic, mail }),
                )
            }
            Cause::Envelope(envelope) => {
                sender = Some(envelope.from).filter(|&from| from != OUTSIDE);

                let returned = envelope.leg == MailStage::Returning;
                (
                    Stimulus::mail(envelope.topic, envelope.mail.clone(), returned),
                    Owed::Bounce(envelope),
                )
            }
            Cause::Command(command) => {
                client_view = Some(command.client_view);
                (Stimulus::Command(command.command), Owed::Verdict(command.delivery))
            }
            Cause::Commands | Cause::ExitAreas => unreachable!("it has been resolved"),
        };
        let made = |payer| self.extra_envelopes.get(&payer).copied().unwrap_or(0);
        quota.handler.extra_envelopes = owed.payer().map(made);
        quota.handler.can_wait = quota.handler.extra_envelopes.is_some() || client_view.is_some();
        self.wakes += 1;
        self.running = Some((resident.id, owed));
        let turn = Turn {
            random: Random::new(&[self.scene.seed, self.scene.tick.0, resident.id.0, self.wakes]),
            scene: self.scene.clone(),
            id: resident.id,
            kind: resident.kind,
            space: self.batch.zone.space,
            wake: self.wakes,
            persona: resident.pilot.as_ref().map(|pilot| pilot.persona.clone()),
            entity_meta: resident.entity_meta.clone(),
            body: resident.body,
            sender,
            client_view,
            quota,
            timers: resident.timer_count(),
            effects: Vec::new(),
            reply: None,
            cost: 0.into(),
        };
        Some(Wake { stimulus, turn })
    }
}
