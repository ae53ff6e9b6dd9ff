//! The client's state of the world, which lasts from one welcome to the next, and the decoding of
//! frames into it.

use std::cell::RefCell;
use std::sync::{Arc, Weak};
use std::time::Duration;

use glam::IVec2;
use zonecast_maths::controller::{MAX_RADIUS, MAX_SPEED, MIN_RADIUS};
use zonecast_maths::effects::{Effects, MAX_PERCENT};
use zonecast_maths::map::Layout;
use zonecast_maths::terrain::Terrain;
use zonecast_protocol::chunks::ChunkMessage;
use zonecast_protocol::crowd::CrowdEntry;
use zonecast_protocol::downstream::{
    ClientFrame, Emitter, EventNotice, Own, PATH_EVENT, REFUSAL_EVENT, Reliable, Welcome,
};
use zonecast_protocol::motion_record::{Handle, Leave, MotionRecord};
use zonecast_protocol::pack::{self, PackError};
use zonecast_protocol::schema::{AbilitySchema, KindSchema};
use zonecast_protocol::upstream::{Claim, Input};
use zonecast_protocol::{Tick, TickRate};

use crate::outgoing::commands::Commands;
use crate::time::timeline::Timeline;
use crate::types::event::PendingEvents;
use crate::world::chunks::{Chunks, kind};
use crate::world::prediction::{Controls, Prediction};
use crate::world::scene::Scene;
use crate::{Entity, Event, GameEvent, Stats};

const OWN_HANDLE: Handle = 0;
/// Within this many millimetres of a zone's border, the character may soon pass to another world of a cluster.
const NEAR_BORDER: i32 = 10_000;
/// A reliable message that is still incomplete at this size is taken for a broken stream.
const MAX_RELIABLE_BYTES: usize = 16 << 20;

#[derive(Debug)]
pub(crate) struct WorldState {
    pub epoch: u64,
    pub rate: TickRate,
    pub view_radius: i32,
    pub chunks: Chunks,
    pub timeline: Timeline,
    pub scene: Scene,
    /// What the last update drew.
    pub claim: Option<Claim>,
    pub abilities: Arc<[AbilitySchema]>,
    /// The count in the newest `own`.
    late_inputs: Option<u8>,
    handoff: Duration,
    unit: i32,
    kinds: Vec<Arc<KindSchema>>,
    me: Entity,
    pub prediction: Option<Prediction>,
    /// The position in the newest `own`, which motion records are read against.
    anchor: IVec2,
    /// For each reliable lane, the start of a message whose end is still to come.
    partial: [Vec<u8>; 3],
}

impl WorldState {
    pub fn new(welcome: Welcome, first_ping: u32, now: Duration) -> Result<WorldState, PackError> {
        let timeline = Timeline::new(&welcome, first_ping, now);
        let Welcome { epoch, rate, unit, view_radius, map, .. } = welcome;
        if unit <= 0 || map.min.cmpge(map.max).any() {
            return Err(PackError::Shape("unit and the map's size must be above 0".into()));
        }
        map.surfaces
            .iter()
            .try_for_each(|it| it.surface.check())
            .map_err(|it| PackError::Shape(it.into()))?;
        map.tiles.iter().try_for_each(|it| it.check()).map_err(|it| PackError::Shape(it.into()))?;
        if !welcome.kinds.iter().filter_map(|it| it.solid).all(|it| it.is_in_range()) {
            return Err(PackError::Shape("a solid's shape is out of range".into()));
        }
        if !welcome.abilities.iter().all(|it| it.motion.is_in_range()) {
            return Err(PackError::Shape("an ability's move is out of range".into()));
        }
        let kinds: Vec<_> = welcome.kinds.into_iter().map(Arc::new).collect();
        Ok(WorldState {
            epoch,
            rate,
            view_radius,
            chunks: Chunks::new(shared_terrain(map)),
            timeline,
            scene: Scene::default(),
            claim: None,
            abilities: welcome.abilities.into(),
            late_inputs: None,
            handoff: Duration::from_millis(welcome.handoff_ms.into()),
            unit,
            me: Entity::new(welcome.id, kind(&kinds, welcome.kind)?, welcome.state),
            kinds,
            prediction: None,
            anchor: IVec2::ZERO,
            partial: Default::default(),
        })
    }

    pub fn me(&self) -> Option<&Entity> {
        self.prediction.as_ref().map(|_| &self.me)
    }

    pub fn is_ready(&self) -> bool {
        self.prediction.is_some() && self.timeline.has_time()
    }

    /// Draws everything as of `now`, and returns an input to send, if it `may_send` one.
    pub fn update(
        &mut self,
        now: Duration,
        controls: &mut Controls,
        may_send: bool,
        events: &mut PendingEvents,
    ) -> Option<Input> {
        let prediction = self.prediction.as_mut()?;
        let may_cross =
            self.chunks.terrain.layout().is_near_border(self.me.position.truncate(), NEAR_BORDER);
        self.timeline.extra_lead = self.handoff * u32::from(may_cross);
        self.timeline.advance(now);
        let Timeline { own, view, newest, .. } = self.timeline;
        let input = prediction.advance(own, controls, may_send, self.chunks.view());
        prediction.draw(own, &mut self.me);
        self.scene.draw(view, self.rate, events);
        self.claim = Some(Claim { at: own, seen: view, frame: newest });
        input
    }

    pub fn read_frame(
        &mut self,
        frame: ClientFrame<'_>,
        now: Duration,
        commands: &mut Commands,
        events: &mut PendingEvents,
        stats: &mut Stats,
    ) -> Result<(), PackError> {
        self.timeline.frame(frame.advance, now);
        let (tick, horizon) = (self.timeline.newest, self.timeline.horizon());
        stats.frames += 1;
        if let Some(prediction) = self.prediction.as_mut().filter(|_| !frame.chunks.is_empty()) {
            let oldest = prediction.settle(tick, self.chunks.view());
            self.chunks.forget_before(oldest);
        }
        for message in complete(&mut self.partial[2], frame.chunks, ChunkMessage::decode)? {
            self.chunks.apply(message, tick, &self.kinds, &mut self.scene)?;
        }
        let changed = std::mem::take(&mut self.chunks.changed);
        if let Some(prediction) = self.prediction.as_mut().filter(|_| frame.own.is_empty()) {
            stats.corrections += u64::from(prediction.revise(&changed, self.chunks.view()));
        }
        if !frame.own.is_empty() {
            stats.corrections += u64::from(self.read_own(&Own::decode(frame.own, tick)?)?);
        }
        let (mut notices, mut forgotten, mut left_crowd) = (Vec::new(), Vec::new(), Vec::new());
        let mut lane = frame.crowd;
        while !lane.is_empty() {
            match CrowdEntry::read(&mut lane, tick, self.unit, self.anchor)? {
                Some(CrowdEntry::Clear) => forgotten.extend(self.scene.take_bindings()),
                // The lane is the same for all, so it has this player too.
                Some(CrowdEntry::Message(Reliable::Meet { handle, id, .. }))
                    if id == self.me.id() =>
                {
                    self.scene.unbind(tick, handle);
                }
                Some(CrowdEntry::Message(message)) => {
                    notices.extend(self.take_reliable(message, tick, commands, events)?);
                }
                Some(CrowdEntry::Motion(handle, motion)) => {
                    self.scene.record_in_crowd(tick, handle, motion, horizon)
                }
                Some(CrowdEntry::Turn(handle, turn)) => {
                    if let Some(held) = self.scene.crowd_motion(handle) {
                        self.scene.record_in_crowd(
                            tick,
                            handle,
                            turn.resolve(held, self.unit),
                            horizon,
                        );
                    }
                }
                Some(CrowdEntry::Leave(handle)) => left_crowd.push(handle),
                None => {}
            }
        }
        for (lane, piece) in [frame.reliable, frame.personal].into_iter().enumerate() {
            for message in complete(&mut self.partial[lane], piece, Reliable::decode)? {
                notices.extend(self.take_reliable(message, tick, commands, events)?);
            }
        }
        let (mut lane, mut leaves) = (frame.motion, Vec::new());
        while !lane.is_empty() {
            match Leave::read(&mut lane) {
                Some(leave) => leaves.push(leave),
                None => {
                    let record = MotionRecord::read(&mut lane, tick, self.unit, self.anchor)?;
                    self.scene.record(tick, record, horizon);
                }
            }
        }
        // An entity is on screen for its first event and for its last.
        let expiring =
            frame.expiring.iter().map(|notice| EventNotice::decode_expiring(notice, tick));
        for notice in notices.into_iter().map(Ok).chain(expiring) {
            self.scene.queue_event(tick, self.game_event(notice?));
        }
        self.scene.end_frame();
        leaves.into_iter().for_each(|leave| self.scene.leave(tick, leave));
        left_crowd.into_iter().for_each(|handle| self.scene.hide(tick, handle));
        forgotten.into_iter().for_each(|binding| self.scene.release(tick, binding));
        // This is what bounds the scene of a client that never updates.
        self.scene.apply_until(horizon, events);
        Ok(())
    }

    /// Returns whether the prediction was wrong.
    fn read_own(&mut self, own: &Own) -> Result<bool, PackError> {
        let radius = own.movement.radius;
        if !(MIN_RADIUS..=MAX_RADIUS).contains(&radius) {
            let rule = format!("radius {radius} is not from {MIN_RADIUS} to {MAX_RADIUS}");
            return Err(PackError::Shape(rule));
        }
        let Effects { dash, speeds } = &own.effects;
        if dash.is_some_and(|it| it.0.chebyshev_distance(IVec2::ZERO) > MAX_SPEED as u32)
            || speeds.iter().any(|it| !(0..=MAX_PERCENT).contains(&it.percent))
        {
            return Err(PackError::Shape("an effect is out of range".into()));
        }
        self.anchor = own.kinetics.position.truncate();
        if self.late_inputs.replace(own.late_inputs).is_some_and(|it| it != own.late_inputs) {
            self.timeline.note_late_input();
        }
        let first = || Prediction::new(own, self.rate, self.abilities.clone());
        let prediction = self.prediction.get_or_insert_with(first);
        let corrected = prediction.reconcile(own, self.chunks.view());
        prediction.draw(self.timeline.own, &mut self.me);
        Ok(corrected)
    }

    /// Returns the message if it is an event, which has to wait for the motion lane.
    fn take_reliable(
        &mut self,
        message: Reliable,
        tick: Tick,
        commands: &mut Commands,
        events: &mut PendingEvents,
    ) -> Result<Option<EventNotice>, PackError> {
        match message {
            Reliable::Meet { handle, id, kind: index, values } => {
                self.scene.meet(tick, handle, Entity::new(id, kind(&self.kinds, index)?, values));
            }
            Reliable::Change { handle: OWN_HANDLE, fields } => {
                for (field, update) in fields {
                    if let Some(old) = self.me.fields.get(usize::from(field))
                        && let Some(changed) = self.me.set(field, update.resolve(old)?)
                    {
                        events.push(changed);
                    }
                }
            }
            Reliable::Change { handle, fields } => fields
                .into_iter()
                .try_for_each(|(field, update)| self.scene.change(tick, handle, field, update))?,
            Reliable::Radius { handle, radius } => self.scene.resize(tick, handle, radius),
            Reliable::Reply { seq, verdict } => commands.reply(seq, verdict, events),
            Reliable::Answer { reference, verdict } => commands.answer(reference, verdict, events),
            Reliable::Event(notice) if notice.event.name == PATH_EVENT => {
                if let Some(prediction) = &mut self.prediction {
                    let (snaps, corners) = notice.event.data.decode()?;
                    prediction.follow(corners, snaps);
                }
            }
            Reliable::Event(notice) if notice.event.name == REFUSAL_EVENT => {
                let (ability, reason) = notice.event.data.decode()?;
                events.push(Event::Refused { ability, reason });
            }
            Reliable::Event(notice) => return Ok(Some(notice)),
            Reliable::Gap { events: count } => events.push(Event::Missed(Some(count))),
        }
        Ok(None)
    }

    fn game_event(&self, notice: EventNotice) -> GameEvent {
        let from = notice.from.and_then(|from| match from {
            Emitter::Handle(OWN_HANDLE) => Some(self.me.id()),
            Emitter::Handle(other) => self.scene.id_of(other),
            Emitter::Id(id) => Some(id),
        });
        GameEvent { from, tick: notice.tick, named: notice.event }
    }
}

/// Adds a piece to a reliable lane, and takes the messages that it completes.
fn complete<M>(
    stream: &mut Vec<u8>,
    piece: &[u8],
    decode: fn(&[u8]) -> Result<Option<M>, PackError>,
) -> Result<Vec<M>, PackError> {
    stream.extend_from_slice(piece);
    let (mut messages, mut rest) = (Vec::new(), &stream[..]);
    while !piece.is_empty() {
        let message;
        (message, rest) = match pack::value_length(rest) {
            Err(PackError::Truncated) if rest.len() <= MAX_RELIABLE_BYTES => break,
            length => rest.split_at(length?),
        };
        messages.extend(decode(message)?);
    }
    stream.drain(..stream.len() - rest.len());
    Ok(messages)
}

/// The map is the largest thing in a session, so the bots on one thread share it.
fn shared_terrain(layout: Layout) -> Arc<Terrain> {
    thread_local!(static LATEST: RefCell<Weak<Terrain>> = const { RefCell::new(Weak::new()) });
    LATEST.with_borrow_mut(|latest| {
        let same = latest.upgrade().filter(|terrain| *terrain.layout() == layout);
        let terrain = same.unwrap_or_else(|| Arc::new(Terrain::new(layout)));
        *latest = Arc::downgrade(&terrain);
        terrain
    })
}
