//! A zone's tick in progress: which handlers are to run, in what order, and what each is given.

use std::collections::VecDeque;
use std::sync::Arc;

use glam::IVec2;
use rustc_hash::FxHashMap;
use zonecast_maths::Random;
use zonecast_protocol::changes::{Batch, Private, THROTTLED};
use zonecast_protocol::link::PlayerCommand;
use zonecast_protocol::saved::{Envelope, Topic};
use zonecast_protocol::{EntityId, KindId, ZoneKey};

use super::fact_log::FactLog;
use super::messages::TickOptions;
use crate::entity::{
    CommandStatus, EntityInput, HandlerCall, Hook, KindHandlers, LiveEntity, Watcher,
};
use crate::handler::{Claims, HandlerRun, OUTSIDE, WorldView};
use crate::limits::{CommandLoad, HandlerQuota, Quota, cost};
use crate::space::{PathBudget, PublicState, Segment};

/// Mail made in a tick is delivered in that tick for this many rounds. The rest waits for the next,
/// so two entities that answer each other for ever cannot hold the tick.
const ROUNDS: u32 = 8;

/// What waits in the queue for an entity.
#[derive(Debug)]
pub(super) enum Queued {
    Input(EntityInput),
    /// Stands for as many of a character's commands as are due, and it has the share for.
    Commands,
    /// Stands for leaving each of its areas, if it is about to go offline.
    ExitAreas,
}

impl Queued {
    pub fn hook(hook: Hook) -> Queued {
        Queued::Input(EntityInput::Hook(hook))
    }

    pub fn mail(envelope: Envelope) -> (EntityId, Queued) {
        (envelope.to, Queued::Input(EntityInput::Mail(envelope)))
    }
}

pub(super) struct TickWork {
    pub view: Arc<WorldView>,
    handlers: Arc<[KindHandlers]>,
    pub quota: Quota,
    pub options: TickOptions,

    pub round: u32,
    pub queue: VecDeque<(EntityId, Queued)>,
    pub next_round: Vec<Envelope>,

    pub handler_count: u64,
    /// The kinds of which a timer's handler has run away. That takes a good part of a tick, and the next would likely do the
    /// same, so their other timers are put off.
    pub runaway_kinds: Vec<KindId>,
    pub spawned: Vec<EntityId>,
    pub outbox: Vec<Envelope>,
    pub batch: Batch,
    pub log: FactLog,
    pub segments: Vec<Segment>,
    /// These three are as in a `ZoneReport`.
    pub states: Vec<(EntityId, PublicState)>,
    pub remote_tiles: Vec<(IVec2, u8)>,
    pub claims: Option<Arc<Claims>>,
    /// Those who could notice a character here, if there is one.
    pub watchers: Vec<Watcher>,
    pub budget: PathBudget,
    /// The same for characters who give many commands, so that they hold up only each other.
    pub heavy_budget: PathBudget,
    /// How many extra messages have been made in answer to each sender's, if any.
    pub extra_envelopes: FxHashMap<EntityId, u32>,
    pub demand: CommandLoad,
    /// What messages have cost beyond their price, by sender.
    pub charges: Vec<(EntityId, u32)>,
    pub evacuate: bool,
}

impl TickWork {
    pub fn new(
        zone: ZoneKey,
        view: Arc<WorldView>,
        handlers: Arc<[KindHandlers]>,
        quota: Quota,
        options: TickOptions,
    ) -> TickWork {
        let rate = view.rules.rate;
        TickWork {
            batch: Batch::new(zone, view.tick),
            log: FactLog::new(options.record),
            view,
            handlers,
            quota,
            options,

            round: 1,
            queue: VecDeque::new(),
            next_round: Vec::new(),

            handler_count: 0,
            runaway_kinds: Vec::new(),
            spawned: Vec::new(),
            outbox: Vec::new(),
            segments: Vec::new(),
            states: Vec::new(),
            remote_tiles: Vec::new(),
            claims: None,
            watchers: Vec::new(),
            budget: PathBudget::among(0, rate),
            heavy_budget: PathBudget::among(0, rate),
            extra_envelopes: FxHashMap::default(),
            demand: CommandLoad::default(),
            charges: Vec::new(),
            evacuate: false,
        }
    }

    /// Makes room for what so many entities usually lead to.
    pub fn reserve(&mut self, count: usize) {
        self.queue.reserve(count);
        self.batch.changes.reserve(count);
        self.segments.reserve(count);
        self.log.reserve(count);
    }

    /// Saves and checksums an entity that has ended the tick, as far as either is due.
    pub fn save(&mut self, entity: &mut LiveEntity) {
        let TickOptions { checkpoint, rewrite_turn: (turns, turn), .. } = self.options;
        if checkpoint {
            self.log.note_checksum(entity);
            entity.unsaved |= entity.is_outdated && entity.id.0 % turns == turn;
        }
        entity.save(&self.view.rules, checkpoint, &mut self.batch);
    }

    pub fn admit(&mut self, mut entity: LiveEntity) -> LiveEntity {
        entity.needs_publishing = true;
        if entity.destination.is_none() {
            entity.find_spot(self.view.terrain(self.batch.zone.space));
        }
        self.log.note_arrival(&entity, self.batch.zone.space, self.batch.tick);

        entity
    }

    pub fn next_queued(&mut self) -> Option<(EntityId, Queued)> {
        if self.queue.is_empty() && !self.next_round.is_empty() && self.round < ROUNDS {
            self.round += 1;
            self.next_round.sort_by_key(|envelope| envelope.to);
            self.queue.extend(self.next_round.drain(..).map(Queued::mail));
        }
        if self.queue.is_empty() {
            self.outbox.append(&mut self.next_round);
        }
        self.queue.pop_front()
    }

    /// A character's next command, if it may run now. One that can neither run nor wait is refused.
    fn next_command(&mut self, entity: &mut LiveEntity) -> Option<PlayerCommand> {
        let (now, rate, throttle) = (self.view.tick, self.view.rules.rate, self.view.throttle);
        let controller = entity.controller.as_mut().filter(|it| it.has_command_due(now))?;
        let may_run = throttle.allows(controller.usage) && !self.quota.is_crowded();
        self.demand.has_waiting |= !may_run;
        let next = if may_run {
            controller.next_command(now)
        } else {
            controller.next_to_refuse(now, rate)
        };
        let Some(command) = next else {
            let private = throttle.is_wary().then(|| controller.back_off(now, rate))??;
            entity.send_private(private, &mut self.batch);
            return None;
        };
        self.queue.push_front((entity.id, Queued::Commands));
        match controller.check_command(command.delivery) {
            CommandStatus::Run if controller.is_stale(&command) => {
                let verdict = Err("it was meant for another map".into());
                entity.finish_command(command.delivery, verdict, &mut self.batch);
            }
            CommandStatus::Run if may_run => {
                self.demand.commands += 1;
                controller.usage.charge(cost::of_size(command.command.data.bytes().len()));
                return Some(command);
            }
            CommandStatus::Run => {
                entity.finish_command(command.delivery, Err(THROTTLED.into()), &mut self.batch)
            }
            CommandStatus::Repeat(seq, verdict) => {
                entity.send_private(Private::Reply(seq, verdict), &mut self.batch);
            }
            CommandStatus::Ignore => {}
        }
        None
    }

    /// An input, unless it leads to no handler now.
    fn filter_input(&mut self, entity: &mut LiveEntity, input: EntityInput) -> Option<EntityInput> {
        match input {
            EntityInput::Hook(Hook::Leave) => {
                entity.is_going_offline(self.view.tick).then_some(input)
            }
            EntityInput::Hook(Hook::Exit(ref area)) => entity.exit_area(area).then_some(input),
            EntityInput::Mail(envelope) if self.quota.is_crowded() => {
                self.outbox.push(envelope);
                None
            }
            EntityInput::Timer(timer)
                if timer.topic == Topic::Game && self.runaway_kinds.contains(&entity.kind) =>
            {
                entity.put_off(timer, self.view.tick, self.view.rules.rate);
                None
            }
            EntityInput::Timer(ref timer) => {
                entity.ring(timer, self.view.tick, self.view.rules.rate).then_some(input)
            }
            EntityInput::Mail(Envelope { topic: Topic::Answer, mail, .. }) => {
                let (reply_to, verdict) = mail.decode().ok()?;
                entity.take_answer(reply_to, verdict, &mut self.batch);
                None
            }
            EntityInput::Mail(Envelope { topic: Topic::Proximity, from, ref mail, .. }) => {
                entity.note_proximity(from, mail.decode() == Ok(true)).then_some(input)
            }
            input => Some(input),
        }
    }

    /// The handler call that an item of the queue leads to now, if any.
    pub fn prepare(&mut self, entity: &mut LiveEntity, queued: Queued) -> Option<HandlerCall> {
        let (input, client_view) = match queued {
            Queued::Input(input) => (self.filter_input(entity, input)?, None),
            Queued::Commands => {
                let PlayerCommand { delivery, command, client_view } = self.next_command(entity)?;
                (EntityInput::Command(delivery, command), Some(client_view))
            }
            Queued::ExitAreas if entity.is_going_offline(self.view.tick) => {
                entity.controller.as_mut()?.triggers.forget_areas();
                let exit = Hook::exit(entity.meta.areas.first()?.clone());
                self.queue.push_front((entity.id, Queued::ExitAreas));
                (self.filter_input(entity, EntityInput::Hook(exit))?, None)
            }
            Queued::ExitAreas => return None,
        };
        let (view, space) = (&self.view, self.batch.zone.space);
        self.log.note_input(&input, client_view.as_deref(), (&view.rules, space));
        let (mut sender, mut quota) = (None, self.quota);
        quota.handler = HandlerQuota::default();
        match input {
            EntityInput::Spawn { depth } => quota.handler.spawn_depth = depth,
            EntityInput::Mail(Envelope { from, .. }) if from != OUTSIDE => sender = Some(from),
            _ => {}
        }
        let (reply_to, refunds, returned) = match &input {
            EntityInput::Command(delivery, _) => {
                (entity.controller.as_ref()?.reply_to(entity.id, *delivery), Vec::new(), None)
            }
            EntityInput::Mail(it) => (
                it.reply_to(),
                it.refunds(),
                it.details.as_ref().and_then(|it| it.returned.clone()),
            ),
            _ => Default::default(),
        };
        let made = |payer| self.extra_envelopes.get(&payer).copied().unwrap_or(0);
        quota.handler.extra_envelopes = input.payer().map(made);
        quota.handler.can_wait = quota.handler.extra_envelopes.is_some() || client_view.is_some();
        self.handler_count += 1;

        let run = HandlerRun {
            random: Random::new(&[view.seed, view.tick.0, entity.id.0, self.handler_count]),
            view: view.clone(),
            id: entity.id,
            kind: entity.kind,
            space,
            number: self.handler_count,
            player_info: entity.controller.as_ref().map(|it| it.player_info.clone()),
            meta: entity.meta.clone(),
            body: entity.body.clone(),
            sender,
            returned,
            reply_to,
            refunds,
            claims: self.claims.clone(),
            client_view,
            quota,
            timers: entity.timers.len(),
            effects: Vec::new(),
            reply: None,
            cost: 0.into(),
        };
        let (handlers, fields) = (self.handlers[usize::from(entity.kind)], entity.fields.clone());
        Some(HandlerCall { input, handlers, fields, run })
    }
}
