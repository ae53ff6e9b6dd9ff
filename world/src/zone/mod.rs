//! One zone's tick, as a state machine: [`Zone::begin`], then [`Zone::next_task`] and [`Zone::apply`]
//! until there is nothing left, then [`Zone::finish`]. Whoever drives it hosts the entities' cells.
//!
//! Entities are woken one at a time in order of id, so the result does not depend on the driver.

mod steering;
mod work;

use std::sync::Arc;

use glam::IVec2;
use zonecast_protocol::ZoneKey;
use zonecast_protocol::changes::{Batch, Change, Private};
use zonecast_protocol::recorded::Fact;
use zonecast_protocol::saved::Record;
use zonecast_protocol::upstream::Delivery;
use zonecast_protocol::{EntityId, Raw, Space, Tick};

use self::steering::{act, attend};
use self::work::{Cause, Owed, Work};
use crate::cell::{Cell, Done, Undone, Wake, Woken};
use crate::errand::Budget;
use crate::game::Effect;
use crate::orders::{Agenda, Orders, Report};
use crate::post::bounce;
use crate::resident::Resident;
use crate::residents::Residents;
use crate::rules::Rules;
use crate::throttle::{Demand, cost};

/// What a zone needs its driver to do.
#[expect(clippy::large_enum_variant, reason = "it is consumed at once, and nearly always a wake")]
pub(crate) enum Task {
    /// Host this cell from now on.
    Host(EntityId, Cell),
    /// Run this on the entity's cell, and pass the result to [`Zone::apply`].
    Wake(EntityId, Wake),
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

    pub fn residents(&self) -> &[Resident] {
        self.residents.all()
    }

    /// An entity as it would be saved now, with its unsaved fields too.
    pub fn inspect(&self, id: EntityId, rules: &Rules, space: Space, now: Tick) -> Option<Record> {
        let all = self.residents.all();
        Some(all[all.binary_search_by_key(&id, |it| it.id).ok()?].inspect(rules, space, now))
    }

    /// Takes in the tick's arrivals, inputs and mail, and works out who is to be woken.
    pub fn begin(&mut self, orders: Orders) {
        let Orders { zone, scene, intake, quota, agenda } = orders;
        let now = scene.tick;
        self.residents.begin(now);
        let work = self.work.insert(Work::new(zone, scene, quota, agenda));
        work.before = agenda.keyframe.then(|| self.residents.all().clone());
        work.evacuate = intake.evacuate;
        if agenda.skipped > 0 {
            self.residents.resume(now.back(agenda.skipped));
        }
        work.queue.extend(intake.births.iter().map(|born| (born.id, Cause::Spawn { depth: 1 })));
        for resident in intake.arrivals.into_iter().chain(intake.births) {
            self.residents.insert(work.admit(resident));
        }
        for (id, to) in intake.teleports {
            let resident = self.residents.get(id).expect("it is routed to where the entity is");
            let (mut body, map) = (resident.body, work.scene.rules.map(zone.space));
            body.teleport(map.spot(to, body.movement.radius));
            resident.set_body(body, &work.scene.rules, &mut work.batch);
        }
        for (id, session, action) in intake.actions {
            let character =
                self.residents.get(id).expect("actions are routed to where the character is");
            act(character, session, action, work);
        }
        for (id, space, to) in intake.moves {
            let resident = self.residents.get(id).expect("it is routed to where the entity is");
            let spot = work.scene.rules.map(space).spot(to, resident.body.movement.radius);
            resident.destination = Some((space, spot));
        }
        work.batch.saves.extend(intake.saves.into_iter().map(|record| (record.id, Some(record))));
        for (id, cost) in intake.charges {
            let pilot = self.residents.get(id).and_then(|it| it.pilot.as_mut());
            pilot.into_iter().for_each(|pilot| pilot.usage.charge(cost));
        }
        for id in intake.erased {
            match self.residents.get(id) {
                Some(character) => character.despawned = true,
                None => work.batch.saves.push((id, None)),
            }
        }
        work.batch.changes.extend(intake.events.into_iter().map(Change::Event));
        work.queue.extend(
            intake.envelopes.into_iter().map(|envelope| (envelope.to, Cause::Envelope(envelope))),
        );
        let roll_call = agenda.roll_call || intake.roll_call;
        if roll_call || intake.closing || intake.evacuate {
            self.residents.rouse_all();
        }
        let mut searches = [0; 2];
        for resident in self.residents.due() {
            let is_heavy = resident.pilot.as_ref().is_some_and(|pilot| pilot.usage.is_heavy());
            let is_searching = resident.errand.as_ref().is_some_and(|errand| errand.is_searching());
            searches[usize::from(is_heavy)] += usize::from(is_searching);
        }
        [work.budget, work.heavy_budget] = searches.map(Budget::among);
        for resident in self.residents.due() {
            resident.unannounced |= roll_call;
            resident.despawned |= intake.closing;
            attend(resident, work);
        }
        work.queue.make_contiguous().sort_by_key(|&(id, _)| id);
    }

    /// Those who are in line to be woken.
    pub fn queued(&self) -> impl Iterator<Item = EntityId> {
        self.work.iter().flat_map(|work| &work.queue).map(|&(id, _)| id)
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
                (Some(resident), Cause::Envelope(envelope)) if resident.unborn => {
                    work.outbox.extend(bounce(envelope, "the entity is yet to be spawned"));
                }
                (Some(resident), cause) => match work.prepare(resident, cause) {
                    Some(wake) => return Some(Task::Wake(id, wake)),
                    None => continue,
                },
                (None, Cause::Envelope(envelope)) => work.outbox.push(envelope),
                (None, _) => {}
            }
        }
    }

    /// Applies the result of the last [`Task::Wake`].
    pub fn apply(&mut self, woken: Woken) {
        let work = self.work.as_mut().expect("a tick has begun");
        let (id, owed) = work.running.take().expect("an entity was woken");
        let payer = owed.payer();
        let resident = self.residents.get(id).expect("a woken entity is here");
        work.log.woken(resident, &woken);
        resident.unchecked = true;
        let (verdict, effects, spent) = match woken {
            Ok(Done { turn, fields }) => {
                work.quota = turn.quota;
                let extra_envelopes = turn.quota.handler.extra_envelopes.filter(|&count| count > 0);
                work.extra_envelopes.extend(payer.zip(extra_envelopes));
                resident.set_body(turn.body, &work.scene.rules, &mut work.batch);
                resident.set_entity_meta(turn.entity_meta, &mut work.batch);
                if let Some((pilot, persona)) = resident.pilot.as_mut().zip(turn.persona) {
                    pilot.persona = persona;
                }
                if let Some(fields) = fields {
                    resident.set_fields(fields, &work.scene.rules, &mut work.batch);
                }
                (Ok(turn.reply), turn.effects, turn.cost.get())
            }
            Err(Undone { reason, cost, .. }) => (Err(reason), Vec::new(), cost),
        };
        let spent = effects.iter().map(Effect::cost).fold(spent, u32::saturating_add);
        let excess = Some(spent.saturating_sub(cost::ENVELOPE)).filter(|&it| it > cost::ENVELOPE);
        work.charges.extend(payer.zip(excess));
        match (owed, verdict) {
            (Owed::Verdict(delivery), verdict) => {
                let saving = matches!(delivery, Delivery::Durable { .. }).then_some(cost::SAVE);
                let usage =
                    &mut resident.pilot.as_mut().expect("commands come through a pilot").usage;
                usage.charge(spent.saturating_add(saving.unwrap_or(0)));
                let verdict = verdict.map(|reply| reply.unwrap_or_else(Raw::nil));
                resident.conclude(delivery, verdict, &mut work.batch);
            }
            (Owed::Bounce(envelope), Err(reason)) => work.outbox.extend(bounce(envelope, &reason)),
            _ => {}
        }
        let (mut births, is_placed) = (Vec::new(), resident.entity_meta.is_placed == Some(true));
        for effect in effects {
            match effect {
                Effect::Post(envelope) => work.next_round.push(envelope),
                Effect::Timer(timer) => resident.set_timer(timer),
                Effect::Emit(event) => work.batch.changes.push(Change::Event(event)),
                Effect::Mark(marks) => {
                    resident.pilot.as_mut().expect("only characters mark").marks.clone_from(&marks);
                    resident.tell(Private::Marks(marks), &mut work.batch);
                }
                Effect::Despawn => resident.despawned = true,
                Effect::Travel(space, at) => resident.destination = Some((space, at)),
                Effect::Spawn { id, kind, fields, at, born, is_successor } => {
                    let (rules, space) = (&work.scene.rules, work.batch.zone.space);
                    let mut resident = Resident::new(rules, space, id, kind, fields, at);
                    Arc::make_mut(&mut resident.entity_meta).is_placed =
                        Some(is_placed && is_successor);
                    if !rules.kind(kind).body.is_solid && space != rules.nowhere() {
                        resident.destination = Some((rules.nowhere(), IVec2::ZERO));
                    }
                    let is_born = born <= work.scene.tick;
                    if !is_born {
                        resident.hold_until(born);
                    }
                    births.push((resident, is_born));
                }
            }
        }
        // Spawn hooks run before anything else, so that no entity is saved or mailed before its own.
        for (born, is_born) in births.into_iter().rev() {
            if is_born {
                work.queue.push_front((
                    born.id,
                    Cause::Spawn { depth: work.quota.handler.spawn_depth + 1 },
                ));
            }
            work.spawned.push(born.id);
            self.residents.insert(work.admit(born));
        }
    }

    /// Moves the bodies and ends the tick.
    pub fn finish(&mut self) -> (Batch, Report) {
        let work = self.work.take().expect("a tick has begun");
        let Work { scene, quota, agenda, spawned, mut outbox, mut batch, mut log, before, .. } =
            work;
        let (rules, zone, now) = (&*scene.rules, batch.zone, batch.tick);
        let home = |space, resident: &Resident| {
            ZoneKey::at(rules.map(space).terrain.layout(), space, resident.body.ground())
        };
        let ends = |resident: &Resident| {
            resident.despawned || resident.pilot.as_ref().is_some_and(|pilot| pilot.is_offline(now))
        };
        let Agenda { checkpoint, next_checkpoint, .. } = agenda;
        let leaving = self.residents.finish(|resident| {
            let id = resident.id;
            let is_its_login =
                |(_, news): &_| matches!(news, Private::Attached { id: it, .. } if *it == id);
            // A login is welcomed only with its character's place, even if that travels at once.
            if resident.destination.is_some() && batch.private.iter().any(is_its_login) {
                resident.advance(rules, &mut batch);
            }
            let space = resident.destination.map_or(zone.space, |(space, at)| {
                resident.arrive(at, now);
                if let Some(pilot) = resident.pilot.as_mut().filter(|_| space != zone.space) {
                    pilot.leave_map(zone.space, space);
                }
                space
            });
            if ends(resident) {
                let record = (!resident.despawned).then(|| resident.record(rules, space));
                batch.saves.push((resident.id, record));
                batch.changes.push(Change::Gone(resident.id));
                log.note(resident.id, || Fact::Gone);
                if let Some(pilot) = &mut resident.pilot {
                    pilot.traces.pass(resident.id, IVec2::ZERO, &[], &mut outbox);
                }
                return None;
            }
            if resident.destination.is_some() {
                batch.saves.push((resident.id, Some(resident.record(rules, space))));
                return None;
            }
            resident.advance(rules, &mut batch);
            log.advanced(resident, now, checkpoint);
            resident.save(rules, checkpoint, &mut batch);
            let terrain = &rules.map(zone.space).terrain;
            (home(zone.space, resident) == zone && !work.evacuate)
                .then(|| resident.look_ahead(terrain, now, next_checkpoint))
        });
        let (removed, emigrants): (Vec<_>, Vec<_>) = leaving.into_iter().partition(ends);
        let emigrants = emigrants.into_iter().map(|mut resident| {
            let space = resident.destination.take().map_or(zone.space, |(space, _)| space);
            let to = home(space, &resident);
            batch.changes.extend(agenda.is_shared.then_some(Change::Left(resident.id, to)));
            (to, resident)
        });
        let report = Report {
            zone,
            poses: self.residents.poses(),
            due: self.residents.next_due(),
            spawned,
            removed,
            emigrants: emigrants.collect(),
            outbox,
            ids_used: quota.ids_used,
            demand: Demand {
                is_excessive: quota.is_crowded() && work.demand.commands > 0,
                ..work.demand
            },
            charges: work.charges,
            facts: log.into_facts(),
            before,
        };
        (batch, report)
    }
}
