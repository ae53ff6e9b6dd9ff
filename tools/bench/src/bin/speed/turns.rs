//! Whether a near neighbour's turn reaches a client on the tick on which it happens. A real client hides
//! which frame brought what, so this decodes the frames' lanes itself.

use std::collections::{BTreeMap, VecDeque};
use std::ops::Range;

use anyhow::Result;
use tokio::time::Instant;
use zonecast::{EntityId, IVec2, Tick};
use zonecast_bench::screen::NEAR_MM;
use zonecast_protocol::crowd::CrowdEntry;
use zonecast_protocol::downstream::{ClientFrame, Reliable, Welcome};
use zonecast_protocol::motion_record::{Handle, Leave, MotionRecord};
use zonecast_protocol::{Moment, pack};

use crate::figures::{Figures, named, percent};
use crate::truth::Truth;

/// How many pongs the world's time is estimated from.
const PONGS: usize = 4;

/// For each viewer, each other entity and each tick whose frame had a motion record of it: whether that
/// frame arrived before the next tick was due.
pub type Arrivals = BTreeMap<EntityId, BTreeMap<(EntityId, Tick), bool>>;

/// Reads one client's frames.
#[derive(Default)]
pub struct MotionReader {
    ids: BTreeMap<Handle, EntityId>,
    /// The start of a reliable message whose end is still to come.
    partial: Vec<u8>,
    pongs: VecDeque<(Moment, Instant)>,
}

impl MotionReader {
    pub fn note_pong(&mut self, time: Moment) {
        self.pongs.truncate(PONGS - 1);
        self.pongs.push_front((time, Instant::now()));
    }

    pub fn read(
        &mut self,
        frame: &ClientFrame<'_>,
        tick: Tick,
        welcome: &Welcome,
        arrivals: &mut Arrivals,
    ) -> Result<()> {
        // Only who moved matters, and not where to, so any anchor will do.
        let (mut messages, mut moved, anchor) = (Vec::new(), Vec::new(), IVec2::ZERO);
        let mut lane = frame.crowd;
        while !lane.is_empty() {
            match CrowdEntry::read(&mut lane, tick, welcome.unit, anchor)? {
                Some(CrowdEntry::Message(message)) => messages.push(message),
                Some(CrowdEntry::Motion(handle, _) | CrowdEntry::Turn(handle, _)) => {
                    moved.push(handle)
                }
                _ => {}
            }
        }
        let mut lane = frame.motion;
        while !lane.is_empty() {
            if Leave::read(&mut lane).is_none() {
                moved.push(MotionRecord::read(&mut lane, tick, welcome.unit, anchor)?.handle);
            }
        }
        self.partial.extend_from_slice(frame.reliable);
        while let Ok(length) = pack::value_length(&self.partial) {
            messages.extend(Reliable::decode(self.partial.drain(..length).as_slice())?);
        }
        for message in messages {
            if let Reliable::Meet { handle, id, .. } = message {
                self.ids.insert(handle, id);
            }
        }
        // The quickest pong gives the latest time, which is the truest.
        let times = self.pongs.iter().map(|(time, at)| time.0 + welcome.rate.moments(at.elapsed()));
        let is_on_time = times.max().is_some_and(|now| Moment(now).floor() <= tick);
        let ids = moved.iter().filter_map(|handle| self.ids.get(handle));
        arrivals.entry(welcome.id).or_default().extend(ids.map(|&id| ((id, tick), is_on_time)));
        Ok(())
    }
}

/// Judges every turn during `ticks` that was near one of the viewers.
pub fn judge(arrivals: &Arrivals, truth: &Truth, ticks: &Range<Tick>) -> Figures {
    let place = |id, tick: Tick| Some(truth.bodies.get(&id)?.position_at(tick.into())?.as_vec3());
    let mut outcomes = Vec::new();
    for &(id, tick) in truth.turns.iter().filter(|(_, tick)| ticks.contains(tick)) {
        let there = place(id, tick);
        for (&viewer, arrivals) in arrivals.iter().filter(|&(&viewer, _)| viewer != id) {
            if place(viewer, tick).zip(there).is_some_and(|(a, b)| a.distance(b) <= NEAR_MM) {
                outcomes.push(arrivals.get(&(id, tick)).copied());
            }
        }
    }
    named([
        ("near_turns", outcomes.len() as f64),
        ("near_turns_in_their_frame_percent", percent(outcomes.iter().map(Option::is_some))),
        ("near_turns_on_their_tick_percent", percent(outcomes.iter().map(|&it| it == Some(true)))),
    ])
}
