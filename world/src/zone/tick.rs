//! One zone's tick. Whoever drives it hosts the entities' states, and runs their handlers when asked to.
//!
//! Handlers run one at a time in order of entity id, so the result does not depend on the driver.

use std::sync::Arc;

use zonecast_maths::terrain::Solid;
use zonecast_protocol::changes::{Batch, Change};
use zonecast_protocol::saved::{Record, Returned};
use zonecast_protocol::{EntityId, Space, Tick};

use super::border_crossing::{cross_border, is_leaving_world, move_or_leave};
use super::effects::apply_result;
use super::entity_table::EntityTable;
use super::messages::{TickRequest, ZoneInbox, ZoneReport};
use super::prepare::{apply_message, may_be_noticed, prepare_entity};
use super::tiles::apply_tile_edit;
use super::work::{Queued, TickWork};
use crate::entity::{
    EntityHost, EntityInput, HandlerCall, HandlerResult, LiveEntity, watchers_near,
};
use crate::limits::CommandLoad;
use crate::mail::bounce;
use crate::rules::RuleTables;
use crate::space::PathBudget;

/// With more new obstacles than this, everyone in a zone is woken, which is quicker than finding who is near one.
const MANY_OBSTACLES: usize = 32;

#[derive(Default)]
pub(crate) struct Zone<H> {
    entities: EntityTable<H>,
}

impl<H: EntityHost> Zone<H> {
    /// A zone as a keyframe has it.
    pub fn with_entities(entities: Arc<Vec<LiveEntity>>) -> Zone<H> {
        Zone { entities: EntityTable::new(entities) }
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
        Some(self.entities.peek(id)?.inspect(rules, space, now))
    }

    /// Runs one tick. `run` has an entity's host run one handler.
    pub fn tick(
        &mut self,
        request: TickRequest,
        run: impl FnMut(&mut H, HandlerCall) -> HandlerResult,
    ) -> (Batch, ZoneReport) {
        let TickRequest { zone, view, handlers, inbox, quota, options } = request;
        let (now, inbox) = (view.tick, inbox.map(|inbox| *inbox).unwrap_or_default());
        self.entities.begin(now);
        let before = options.keyframe.then(|| self.entities.all().clone());
        let mut work = TickWork::new(zone, view, handlers, quota, options);
        if options.skipped > 0 {
            self.entities.resume(now.back(options.skipped));
        }
        let (publish_all, closing) = (options.publish_all || inbox.publish_all, inbox.closing);
        work.evacuate = inbox.evacuate;
        self.take_inbox(inbox, &mut work);
        if publish_all || closing || work.evacuate {
            self.entities.wake_all();
            self.entities.for_each_awake(|entity| {
                entity.needs_publishing |= publish_all;
                entity.despawned |= closing;
            });
        }
        self.queue_handlers(&mut work);
        self.run_handlers(&mut work, run);
        self.finish(work, before)
    }

    /// Takes in the tick's arrivals, inputs and mail.
    fn take_inbox(&mut self, inbox: ZoneInbox, work: &mut TickWork) {
        let (entities, zone) = (&mut self.entities, work.batch.zone);
        entities.wake_each(inbox.messages.iter().map(|&(id, ..)| id));
        entities.wake_each(inbox.envelopes.iter().map(|envelope| envelope.to));
        entities.prefetch();
        entities.reserve(inbox.arrivals.len() + inbox.spawns.len());
        for entity in &inbox.spawns {
            work.queue.push_back((entity.id, Queued::Input(EntityInput::Spawn { depth: 1 })));
        }
        let mut arrivals = inbox.arrivals;
        let edits =
            Vec::from_iter(arrivals.extract_if(.., |it| it.is_tiles && it.is_spawn_pending));
        for entity in arrivals.into_iter().chain(inbox.spawns) {
            entities.insert(work.admit(entity));
        }
        for mut carrier in edits {
            apply_tile_edit(&mut carrier, entities, work);
            entities.insert(work.admit(carrier));
        }
        if !inbox.new_obstacles.is_empty() {
            entities.wake_mobile(|it| may_meet(it, &inbox.new_obstacles));
        }
        for (id, fields) in inbox.fields {
            let Some(entity) = entities.get_hosted(id) else { continue };
            entity.0.set_fields(fields, &work.view.rules, &mut work.batch);
            // Its host has the state that these replace.
            (entity.0.unchecked, *entity.1) = (true, H::default());
        }
        for (id, to) in inbox.teleports {
            let entity = entities.get(id).expect("it is routed to where the entity is");
            let (mut body, terrain) = (entity.body.clone(), work.view.terrain(zone.space));
            body.teleport(body.place_for(to, &terrain.for_walker(id.0, &*entity.meta)));
            entity.set_body(body, &work.view.rules, &mut work.batch);
        }
        for (id, session, message) in inbox.messages {
            let character =
                entities.get(id).expect("messages are routed to where the character is");
            apply_message(character, session, message, work);
        }
        for (id, space, to) in inbox.moves {
            let entity = entities.get(id).expect("it is routed to where the entity is");
            let spot = work.view.rules.map(space).spot(to, entity.body.movement.radius);
            entity.destination = Some((space, spot));
        }
        work.batch.saves.extend(inbox.saves.into_iter().map(|record| (record.id, Some(record))));
        for (id, cost) in inbox.charges {
            let controller = entities.get(id).and_then(|it| it.controller.as_mut());
            controller.into_iter().for_each(|it| it.usage.charge(cost));
        }
        for id in inbox.deleted {
            match entities.get(id) {
                Some(character) => character.despawned = true,
                None => work.batch.saves.push((id, None)),
            }
        }
        work.batch.changes.extend(inbox.events.into_iter().map(Change::Event));
        work.queue.extend(inbox.envelopes.into_iter().map(Queued::mail));
    }

    /// Applies what is due for those who are awake, and works out which handlers are to run.
    fn queue_handlers(&mut self, work: &mut TickWork) {
        if self.entities.has_characters() {
            work.watchers = watchers_near(&work.view, work.batch.zone);
        }
        if !work.watchers.is_empty() {
            self.entities.wake_characters(|it| may_be_noticed(it, &work.watchers, work.view.tick));
        }
        let mut searches = [0; 2];
        self.entities.for_each_awake(|entity| {
            if entity.follower.as_ref().is_some_and(|follower| follower.is_searching()) {
                let is_heavy = entity.controller.as_ref().is_some_and(|it| it.usage.is_heavy());
                searches[usize::from(is_heavy)] += 1;
            }
        });
        [work.budget, work.heavy_budget] =
            searches.map(|it| PathBudget::among(it, work.view.rules.rate));
        work.reserve(self.entities.count_awake());
        self.entities.for_each_awake(|entity| prepare_entity(entity, work));
        work.queue.make_contiguous().sort_by_key(|&(id, _)| id);
    }

    fn run_handlers(
        &mut self,
        work: &mut TickWork,
        mut run: impl FnMut(&mut H, HandlerCall) -> HandlerResult,
    ) {
        while let Some((id, queued)) = work.next_queued() {
            match (self.entities.get_hosted(id), queued) {
                (Some((entity, _)), Queued::Input(EntityInput::Mail(envelope)))
                    if entity.is_spawn_pending =>
                {
                    work.outbox.extend(bounce(envelope, Returned::Gone));
                }
                (Some((entity, host)), queued) => {
                    let Some(call) = work.prepare(entity, queued) else { continue };
                    let input = call.input.clone();
                    let spawns = apply_result(entity, input, run(host, call), work);
                    self.add_spawns(spawns, work);
                }
                (None, Queued::Input(EntityInput::Mail(envelope))) => work.outbox.push(envelope),
                (None, _) => {}
            }
        }
    }

    /// Spawn hooks run before anything else, so that no entity is saved or mailed before its own.
    fn add_spawns(&mut self, spawns: Vec<(LiveEntity, bool)>, work: &mut TickWork) {
        let (edits, spawns): (Vec<_>, Vec<_>) = spawns.into_iter().partition(|(it, _)| it.is_tiles);
        for (mut carrier, _) in edits {
            if work.view.rules.zone_at(work.batch.zone.space, carrier.body.ground())
                == work.batch.zone
            {
                apply_tile_edit(&mut carrier, &mut self.entities, work);
            }
            if !carrier.despawned {
                work.spawned.push(carrier.id);
                self.entities.insert(work.admit(carrier));
            }
        }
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
    fn finish(
        &mut self,
        mut work: TickWork,
        before: Option<Arc<Vec<LiveEntity>>>,
    ) -> (Batch, ZoneReport) {
        let awake = self.entities.count_awake() as u64;
        let left = self.entities.finish(|entity| move_or_leave(entity, &mut work));
        if work.options.checkpoint {
            self.entities.checkpoint(|entity| work.save(entity));
        }
        let (mut removed, mut crossings) = (Vec::new(), Vec::new());
        for entity in left {
            match is_leaving_world(&entity, work.batch.tick) {
                true => removed.push(entity),
                false => crossings.push(cross_border(entity, &mut work)),
            }
        }
        let is_excessive = work.quota.is_crowded() && work.demand.commands > 0;
        let report = ZoneReport {
            zone: work.batch.zone,
            segments: work.segments,
            states: work.states,
            remote_tiles: work.remote_tiles,
            due: self.entities.next_due(work.options.next_checkpoint),
            spawned: work.spawned,
            removed,
            crossings,
            outbox: work.outbox,
            ids_used: work.quota.ids_used,
            entities: self.entities.all().len() as u64,
            awake,
            handlers: work.handler_count,
            demand: CommandLoad { is_excessive, ..work.demand },
            charges: work.charges,
            facts: work.log.into_facts(),
            before,
        };
        (work.batch, report)
    }
}

/// Whether an entity that has been left alone may touch any of these before it is next due.
fn may_meet(entity: &LiveEntity, obstacles: &[Solid]) -> bool {
    let Some((from, to)) = entity.segment.map(|it| it.bounds()) else { return true };
    let way = Solid {
        min: from,
        max: to,
        radius: entity.body.movement.radius * 2,
        blocks: true,
        passable_for: None,
    };
    obstacles.len() > MANY_OBSTACLES || obstacles.iter().any(|it| it.overlaps(&way))
}
