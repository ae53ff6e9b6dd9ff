//! The referee: the server's own copy of a lockstep match, whose state and result overrule the clients'.

use std::collections::VecDeque;

use zonecast_protocol::room::recording::Flag;
use zonecast_protocol::room::{FrameEvent, FrameRun, KEPT_STATE_SECONDS, Seat};
use zonecast_protocol::{Raw, checksum};

use super::checksums::Checksums;
use crate::game::kind::{
    DynLockstep, FrameRules, InspectorOutput, RefereeRules, Validator, catch_panic,
};

const MAX_FLAGS_EACH: usize = 16;
/// For the states that it keeps in case a player turns out to differ.
const MAX_KEPT_BYTES: usize = 1 << 20;

pub(crate) struct RefereeState {
    game: Box<dyn DynLockstep>,
    pub(super) is_live: bool,
    pub(super) validate_input: Validator,
    /// The last frame that it has run.
    pub(super) frame: u32,
    /// How far it is to run, if it is not live.
    pub(super) goal: u32,
    pub(super) result: Option<Raw>,
    inspector: InspectorOutput,
    pub(super) flags: Vec<Flag>,
    kept: VecDeque<(u32, Raw)>,
    kept_bytes: usize,
}

impl RefereeState {
    pub fn new(logic: &RefereeRules, game: Box<dyn DynLockstep>, secret: [u32; 4]) -> RefereeState {
        RefereeState {
            result: game.result(),
            game,
            is_live: logic.referee == crate::Referee::Live,
            validate_input: logic.validate_input,
            frame: 0,
            goal: 0,
            inspector: InspectorOutput {
                random: secret.into(),
                planted: Vec::new(),
                flags: Vec::new(),
            },
            flags: Vec::new(),
            kept: VecDeque::new(),
            kept_bytes: 0,
        }
    }

    /// What the inspector has planted for the next frame.
    pub(super) fn take_planted(&mut self) -> Vec<Raw> {
        std::mem::take(&mut self.inspector.planted)
    }

    pub(super) fn is_behind(&self, run: &FrameRun) -> bool {
        self.result.is_none() && self.frame < run.frames && (self.is_live || self.frame < self.goal)
    }

    /// Runs the next frame. When it `is_alone`, there is nobody to check. Inputs that make the rules
    /// panic are taken out of the run, or a loser could void the match with one. It returns whose they
    /// were, and the panics' messages.
    pub(super) fn step(
        &mut self,
        run: &mut FrameRun,
        rules: &FrameRules,
        checks: &mut Checksums,
        is_alone: bool,
    ) -> Vec<(Seat, String)> {
        self.frame += 1;
        let frame = self.frame;
        let dropped = self.run_frame(run);
        self.result = self.game.result();
        for (seat, reason) in self.inspector.flags.drain(..) {
            if self.flags.iter().filter(|flag| flag.seat == seat).count() < MAX_FLAGS_EACH {
                tracing::warn!(frame, seat, reason, "the referee has flagged a player");
                self.flags.push(Flag { frame, seat, reason });
            }
        }
        if !is_alone && frame.is_multiple_of(rules.frames_per_check()) || self.result.is_some() {
            let state = self.game.save();
            let sum = checksum::of_packed(state.bytes());
            let sum = sum.unwrap_or_else(|error| panic!("the state has no checksum: {error}"));
            checks.agreed.insert(frame, sum);
            let oldest = frame.saturating_sub(KEPT_STATE_SECONDS * rules.frame_rate);
            while let Some((_, old)) =
                self.kept.pop_front_if(|(at, _)| *at < oldest || self.kept_bytes > MAX_KEPT_BYTES)
            {
                self.kept_bytes -= old.bytes().len();
            }
            self.kept_bytes += state.bytes().len();
            self.kept.push_back((frame, state));
        }
        dropped
    }

    fn run_frame(&mut self, run: &mut FrameRun) -> Vec<(Seat, String)> {
        let (frame, mut dropped) = (self.frame, Vec::new());
        let events = run.between(frame - 1, frame);
        let inputs =
            events.iter().take_while(|(_, event)| matches!(event, FrameEvent::Input(..))).count();
        if inputs > 0 {
            if let Ok(after) = self.attempt(events) {
                (self.game, self.inspector) = after;
                return dropped;
            }
            let (mut kept, (inputs, rest)) = (Vec::new(), events.split_at(inputs));
            for input in inputs {
                match (self.attempt(&[&kept, std::slice::from_ref(input), rest].concat()), input) {
                    (Err(cause), (_, FrameEvent::Input(seat, _))) => dropped.push((*seat, cause)),
                    _ => kept.push(input.clone()),
                }
            }
            let is_dropped = |(at, event): &(u32, FrameEvent)| match event {
                FrameEvent::Input(seat, _) => {
                    *at == frame && dropped.iter().any(|it| it.0 == *seat)
                }
                _ => false,
            };
            // If it panics without them too, they stay in the recording and the match fails.
            if self.attempt(&[&kept, rest].concat()).is_ok() {
                run.events.retain(|event| !is_dropped(event));
            }
        }
        self.game.step(frame, run.between(frame - 1, frame), Some(&mut self.inspector));
        dropped
    }

    /// Runs the frame on a copy.
    fn attempt(
        &self,
        events: &[(u32, FrameEvent)],
    ) -> Result<(Box<dyn DynLockstep>, InspectorOutput), String> {
        let (mut game, mut inspector) = (self.game.fork(), self.inspector.clone());
        catch_panic(|| {
            game.step(self.frame, events, Some(&mut inspector));
            game.result()
        })?;
        Ok((game, inspector))
    }

    pub(super) fn state_at(&self, frame: u32) -> Option<Raw> {
        let kept = self.kept.iter().find(|(at, _)| *at == frame).map(|(_, state)| state.clone());
        kept.or_else(|| (frame == self.frame).then(|| self.game.save()))
    }
}
