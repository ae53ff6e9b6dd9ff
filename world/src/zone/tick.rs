//! One zone's tick, as a state machine: [`Zone::begin`], then [`Zone::next_task`] and [`Zone::apply`]
//! until there is nothing left, then [`Zone::finish`]. Whoever drives it hosts the entities' states.
//!
//! Handlers run one at a time in order of entity id, so the result does not depend on the driver.

use std::sync::Arc;

use glam::IVec2;
use zonecast_protocol::changes::{Batch, Change, Private};
use zonecast_protocol::saved::{Envelope, MailStage, Record, Timer, Topic};
use zonecast_protocol::upstream::Delivery;
use zonecast_protocol::{EntityId, Raw, Space, Tick};

use super::border_crossing::{cross_border, is_leaving_world, move_or_leave};
use super::entity_table::EntityTable;
use super::messages::{TickRequest, ZoneReport};
use super::prepare::{apply_message, prepare_entity};
use super::work::{Queued, TickWork};
use crate::entity::{
    EntityInput, EntityState, HandlerCall, HandlerFailure, HandlerOutput, HandlerResult, LiveEntity,
};
use crate::handler::HandlerEffect;
use crate::limits::{CommandLoad, cost};
use crate::mail::bounce;
use crate::rules::RuleTables;
use crate::space::PathBudget;

/// What a zone needs its driver to do.
#[expect(clippy::large_enum_variant, reason = "it is consumed at once, and nearly always a call")]
pub(crate) enum Task {
    /// Host this state from now on.
    Host(EntityId, EntityState),
    /// Run this on the entity's state, and pass the result to [`Zone::apply`].
    Call(EntityId, HandlerCall),
}

#[derive(Default)]
pub(crate) struct Zone {
    entities: EntityTable,
    work: Option<TickWork>,
}

impl Zone {
    /// A zone as a keyframe has it. Its driver has to host a state for each entity.
    pub fn with_entities(entities: Arc<Vec<LiveEntity>>) -> Zone {
        Zone { entities: EntityTable::new(entities), work: None }
    }

    pub fn entities(&self) -> &[LiveEntity] {
        self.entities.all()
    }

    /// An entity as it would be saved now, with its unsaved fields too.
    pub fn inspect(
        &self,
        id: EntityId,
        rules: &RuleTables,
        space: Space,
        now: Tick,
    ) -> Option<Record> {
        let all = self.entities.all();
        Some(all[all.binary_search_by_key(&id, |it| it.id).ok()?].inspect(rules, space, now))
    }

    /// Takes in the tick's arrivals, inputs and mail, and works out which handlers are to run.
    pub fn begin(&mut self, request: TickRequest) {
        let TickRequest { zone, view, handlers, inbox, quota, options } = request;
        let now = view.tick;
        self.entities.begin(now);
        let work = self.work.insert(TickWork::new(zone, view, handlers, quota, options));
        work.before = options.keyframe.then(|| self.entities.all().clone());
        work.evacuate = inbox.evacuate;
        if options.skipped > 0 {
            self.entities.resume(now.back(options.skipped));
        }
        for entity in &inbox.spawns {
            work.queue.push_back((entity.id, Queued::Input(EntityInput::Spawn { depth: 1 })));
        }
        for entity in inbox.arrivals.into_iter().chain(inbox.spawns) {
            self.entities.insert(work.admit(entity));
        }
        for (id, to) in inbox.teleports {
            let entity = self.entities.get(id).expect("it is routed to where the entity is");
            let (mut body, map) = (entity.body, work.view.rules.map(zone.space));
            body.teleport(map.spot(to, body.movement.radius));
            entity.set_body(body, &work.view.rules, &mut work.batch);
        }
        for (id, session, message) in inbox.messages {
            let character =
                self.entities.get(id).expect("messages are routed to where the character is");
            apply_message(character, session, message, work);
        }
        for (id, space, to) in inbox.moves {
            let entity = self.entities.get(id).expect("it is routed to where the entity is");
            let spot = work.view.rules.map(space).spot(to, entity.body.movement.radius);
            entity.destination = Some((space, spot));
        }
        work.batch.saves.extend(inbox.saves.into_iter().map(|record| (record.id, Some(record))));
        for (id, cost) in inbox.charges {
            let controller = self.entities.get(id).and_then(|it| it.controller.as_mut());
            controller.into_iter().for_each(|it| it.usage.charge(cost));
        }
        for id in inbox.deleted {
            match self.entities.get(id) {
                Some(character) => character.despawned = true,
                None => work.batch.saves.push((id, None)),
            }
        }
        work.batch.changes.extend(inbox.events.into_iter().map(Change::Event));
        work.queue.extend(inbox.envelopes.into_iter().map(Queued::mail));
        let publish_all = options.publish_all || inbox.publish_all;
        if publish_all || inbox.closing || inbox.evacuate {
            self.entities.mark_all_due();
        }
        let mut searches = [0; 2];
        for entity in self.entities.due() {
            let is_heavy = entity.controller.as_ref().is_some_and(|it| it.usage.is_heavy());
            let is_searching =
                entity.follower.as_ref().is_some_and(|follower| follower.is_searching());
            searches[usize::from(is_heavy)] += usize::from(is_searching);
        }
        [work.budget, work.heavy_budget] = searches.map(PathBudget::among);
        for entity in self.entities.due() {
            entity.needs_publishing |= publish_all;
            entity.despawned |= inbox.closing;
            prepare_entity(entity, work);
        }
        work.queue.make_contiguous().sort_by_key(|&(id, _)| id);
    }

    /// The entities that have a handler queued.
    pub fn queued(&self) -> impl Iterator<Item = EntityId> {
        self.work.iter().flat_map(|work| &work.queue).map(|&(id, _)| id)
    }

    /// The next thing for the driver to do; `None` when the tick is ready to finish.
    pub fn next_task(&mut self) -> Option<Task> {
        let work = self.work.as_mut().expect("a tick has begun");
        if let Some((id, state)) = work.unhosted.pop() {
            return Some(Task::Host(id, state));
        }
        loop {
            let (id, queued) = work.next_queued()?;
            match (self.entities.get(id), queued) {
                (Some(entity), Queued::Input(EntityInput::Mail(envelope)))
                    if entity.is_spawn_pending =>
                {
                    work.outbox.extend(bounce(envelope, "the entity is yet to be spawned"));
                }
                (Some(entity), queued) => match work.prepare(entity, queued) {
                    Some(call) => return Some(Task::Call(id, call)),
                    None => continue,
                },
                (None, Queued::Input(EntityInput::Mail(envelope))) => work.outbox.push(envelope),
                (None, _) => {}
            }
        }
    }

    /// Applies the result of the last [`Task::Call`].
    pub fn apply(&mut self, result: HandlerResult) {
        let work = self.work.as_mut().expect("a tick has begun");
        let (id, input) = work.running.take().expect("a handler has run");
        let payer = input.payer();
        let entity = self.entities.get(id).expect("its entity is here");
        work.log.note_result(entity, &result);
        entity.unchecked = true;
        let (verdict, effects, spent) = match result {
            Ok(HandlerOutput { run, fields }) => {
                work.quota = run.quota;
                let extra_envelopes = run.quota.handler.extra_envelopes.filter(|&count| count > 0);
                work.extra_envelopes.extend(payer.zip(extra_envelopes));
                entity.set_body(run.body, &work.view.rules, &mut work.batch);
                entity.set_meta(run.meta, &mut work.batch);
                if let Some((controller, player_info)) =
                    entity.controller.as_mut().zip(run.player_info)
                {
                    controller.player_info = player_info;
                }
                if let Some(fields) = fields {
                    entity.set_fields(fields, &work.view.rules, &mut work.batch);
                }
                (Ok(run.reply), run.effects, run.cost.get())
            }
            Err(HandlerFailure { reason, cost, .. }) => (Err(reason), Vec::new(), cost),
        };
        let spent = effects.iter().map(HandlerEffect::cost).fold(spent, u32::saturating_add);
        let excess = Some(spent.saturating_sub(cost::ENVELOPE)).filter(|&it| it > cost::ENVELOPE);
        work.charges.extend(payer.zip(excess));
        match (input, verdict) {
            (EntityInput::Command(delivery, _), verdict) => {
                let saving = matches!(delivery, Delivery::Durable { .. }).then_some(cost::SAVE);
                entity.controller_mut().usage.charge(spent.saturating_add(saving.unwrap_or(0)));
                let verdict = verdict.map(|reply| reply.unwrap_or_else(Raw::nil));
                entity.finish_command(delivery, verdict, &mut work.batch);
            }
            (EntityInput::Mail(envelope), Err(reason)) => {
                work.outbox.extend(bounce(envelope, &reason))
            }
            // A timer that fails has nobody to return to.
            (EntityInput::Timer(Timer { topic, mail, .. }), Err(reason))
                if topic != Topic::Spawn =>
            {
                let envelope =
                    Envelope { from: id, to: id, stage: MailStage::Returning, topic, mail };
                work.outbox.extend(bounce(envelope, &reason));
            }
            _ => {}
        }
        let (mut spawns, is_placed) = (Vec::new(), entity.meta.is_placed == Some(true));
        for effect in effects {
            match effect {
                HandlerEffect::Mail(envelope) => work.next_round.push(envelope),
                HandlerEffect::Timer(timer) => entity.set_timer(timer),
                HandlerEffect::Emit(event) => work.batch.changes.push(Change::Event(event)),
                HandlerEffect::Mark(marks) => {
                    entity.controller_mut().marks.clone_from(&marks);
                    entity.send_private(Private::Marks(marks), &mut work.batch);
                }
                HandlerEffect::Despawn => entity.despawned = true,
                HandlerEffect::Travel(space, at) => entity.destination = Some((space, at)),
                HandlerEffect::Spawn { id, kind, fields, at, due, is_successor } => {
                    let (rules, space) = (&work.view.rules, work.batch.zone.space);
                    let mut entity = LiveEntity::new(rules, space, id, kind, fields, at);
                    Arc::make_mut(&mut entity.meta).is_placed = Some(is_placed && is_successor);
                    if !rules.kind(kind).body.is_solid && space != rules.nowhere() {
                        entity.destination = Some((rules.nowhere(), IVec2::ZERO));
                    }
                    let is_due = due <= work.view.tick;
                    if !is_due {
                        entity.delay_spawn(due);
                    }
                    spawns.push((entity, is_due));
                }
            }
        }
        // Spawn hooks run before anything else, so that no entity is saved or mailed before its own.
        for (spawned, is_due) in spawns.into_iter().rev() {
            if is_due {
                let depth = work.quota.handler.spawn_depth + 1;
                work.queue.push_front((spawned.id, Queued::Input(EntityInput::Spawn { depth })));
            }
            work.spawned.push(spawned.id);
            self.entities.insert(work.admit(spawned));
        }
    }

    /// Moves the bodies and ends the tick.
    pub fn finish(&mut self) -> (Batch, ZoneReport) {
        let mut work = self.work.take().expect("a tick has begun");
        let left = self.entities.finish(|entity| move_or_leave(entity, &mut work));
        let (removed, crossed): (Vec<_>, Vec<_>) =
            left.into_iter().partition(|it| is_leaving_world(it, work.batch.tick));
        let crossings = crossed.into_iter().map(|it| cross_border(it, &mut work)).collect();
        let is_excessive = work.quota.is_crowded() && work.demand.commands > 0;
        let report = ZoneReport {
            zone: work.batch.zone,
            poses: self.entities.poses(),
            due: self.entities.next_due(),
            spawned: work.spawned,
            removed,
            crossings,
            outbox: work.outbox,
            ids_used: work.quota.ids_used,
            demand: CommandLoad { is_excessive, ..work.demand },
            charges: work.charges,
            facts: work.log.into_facts(),
            before: work.before,
        };
        (work.batch, report)
    }
}
