//! The server's own copy of a match.

use std::collections::VecDeque;

use zonecast_protocol::room::recording::Flag;
use zonecast_protocol::room::{FrameEvent, KEPT_STATE_SECONDS, Run, Seat};
use zonecast_protocol::{Raw, checksum};

use super::checks::Checks;
use crate::kind::{Calls, FrameRules, Judge, Logic, Vet, guard};

const MAX_FLAGS_EACH: usize = 16;
/// For the states that it keeps in case a player turns out to differ.
const MAX_KEPT_BYTES: usize = 1 << 20;

pub(in crate::room) struct Referee {
    judge: Box<dyn Judge>,
    pub(super) is_live: bool,
    pub(super) vet_input: Vet,
    /// The last frame that it has run.
    pub(super) frame: u32,
    /// How far it is to run, if it is not live.
    pub(super) goal: u32,
    pub(super) result: Option<Raw>,
    pub(super) calls: Calls,
    pub(super) flags: Vec<Flag>,
    kept: VecDeque<(u32, Raw)>,
    kept_bytes: usize,
}

impl Referee {
    pub fn new(logic: &Logic, judge: Box<dyn Judge>, secret: [u32; 4]) -> Referee {
        Referee {
            result: judge.result(),
            judge,
            is_live: logic.referee == crate::Referee::Live,
            vet_input: logic.vet_input,
            frame: 0,
            goal: 0,
            calls: Calls { random: secret.into(), planted: Vec::new(), flags: Vec::new() },
            flags: Vec::new(),
            kept: VecDeque::new(),
            kept_bytes: 0,
        }
    }

    pub(super) fn is_behind(&self, run: &Run) -> bool {
        self.result.is_none() && self.frame < run.frames && (self.is_live || self.frame < self.goal)
    }

    /// Runs the next frame. When it `is_alone`, there is nobody to check. Inputs that make the rules
    /// panic are taken out of the run, or a loser could void the match with one. It returns whose they
    /// were, and the panics' messages.
    pub(super) fn step(
        &mut self,
        run: &mut Run,
        rules: &FrameRules,
        checks: &mut Checks,
        is_alone: bool,
    ) -> Vec<(Seat, String)> {
        self.frame += 1;
        let frame = self.frame;
        let dropped = self.run_frame(run);
        self.result = self.judge.result();
        for (seat, reason) in self.calls.flags.drain(..) {
            if self.flags.iter().filter(|flag| flag.seat == seat).count() < MAX_FLAGS_EACH {
                tracing::warn!(frame, seat, reason, "the referee has flagged a player");
                self.flags.push(Flag { frame, seat, reason });
            }
        }
        if !is_alone && frame.is_multiple_of(rules.frames_per_check()) || self.result.is_some() {
            let state = self.judge.save();
            let sum = checksum::of_packed(state.bytes());
            checks.rule(
                frame,
                sum.unwrap_or_else(|error| panic!("the state has no checksum: {error}")),
            );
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

    fn run_frame(&mut self, run: &mut Run) -> Vec<(Seat, String)> {
        let (frame, mut dropped) = (self.frame, Vec::new());
        let events = run.between(frame - 1, frame);
        let inputs =
            events.iter().take_while(|(_, event)| matches!(event, FrameEvent::Input(..))).count();
        if inputs > 0 {
            if let Ok(after) = self.attempt(events) {
                (self.judge, self.calls) = after;
                return dropped;
            }
            let (mut kept, (inputs, rest)) = (Vec::new(), events.split_at(inputs));
            for input in inputs {
                match (self.attempt(&[&kept, std::slice::from_ref(input), rest].concat()), input) {
                    (Err(cause), (_, FrameEvent::Input(seat, _))) => dropped.push((*seat, cause)),
                    _ => kept.push(input.clone()),
                }
            }
            let is_dropped = |seat: &Seat| dropped.iter().any(|(culprit, _)| culprit == seat);
            // If it panics without them too, they stay in the recording and the match fails.
            if self.attempt(&[&kept, rest].concat()).is_ok() {
                run.events.retain(|it| !matches!(it, (at, FrameEvent::Input(seat, _)) if *at == frame && is_dropped(seat)));
            }
        }
        self.judge.step(frame, run.between(frame - 1, frame), Some(&mut self.calls));
        dropped
    }

    /// Runs the frame on a copy.
    fn attempt(&self, events: &[(u32, FrameEvent)]) -> Result<(Box<dyn Judge>, Calls), String> {
        let (mut judge, mut calls) = (self.judge.fork(), self.calls.clone());
        guard(|| {
            judge.step(self.frame, events, Some(&mut calls));
            judge.result()
        })?;
        Ok((judge, calls))
    }

    pub(super) fn state_at(&self, frame: u32) -> Option<Raw> {
        let kept = self.kept.iter().find(|(at, _)| *at == frame).map(|(_, state)| state.clone());
        kept.or_else(|| (frame == self.frame).then(|| self.judge.save()))
    }
}
