//! A lockstep match: puts players' inputs into numbered frames on time, and sends the frames out.

mod checksums;
mod consensus;
mod inputs;
mod referee;
mod states;

use std::time::Duration;

use zonecast_protocol::Raw;
use zonecast_protocol::room::recording::Recording;
use zonecast_protocol::room::{
    FrameEvent, FrameRun, FromRoom, MAX_INPUT_BYTES, MatchStart, Pace, Reason, Seat, ToRoom,
};

use self::consensus::{ClaimedResult, Consensus};
use self::inputs::InputQueue;
pub(super) use self::referee::RefereeState;
use super::mode::{MatchResult, Mode};
use super::roster::Roster;
use crate::game::kind::{FrameRules, RoomSpec};

/// The most frames that are made, or refereed, before other rooms get their turn.
const SLICE: usize = 64;
/// A clocked room that falls further behind gives that time up instead of racing through it.
const MAX_CATCH_UP: Duration = Duration::from_millis(250);
/// An input stamped further ahead runs sooner.
const MAX_LEAD: Duration = Duration::from_secs(2);
/// How far ahead of the clock a player who runs ahead may be.
const HEAD_START: Duration = Duration::from_secs(1);
/// A client that guesses empty frames anyway is told of them in runs of this length.
const QUIET: Duration = Duration::from_millis(250);
/// A client that has missed no more than this is sent the frames, and not a state.
const SHORT_GAP: Duration = Duration::from_secs(10);
/// How long a referee plays on once everyone has left, so that leaving does not escape a loss.
const PLAY_OUT: Duration = Duration::from_mins(1);

pub(super) struct LockstepMode {
    rules: FrameRules,
    patience: Duration,
    away_input: Option<Raw>,
    last_frame: u32,
    /// Every frame so far.
    run: FrameRun,
    /// When frame 0 was, as later frames are timed from it.
    origin: Duration,
    seed: [u32; 4],
    /// Whether the next frame waits for a player.
    is_held: bool,
    inputs: Vec<InputQueue>,
    consensus: Consensus,
    /// Whether there may be checksums to compare.
    needs_compare: bool,
    is_empty: bool,
}

impl LockstepMode {
    pub fn new(
        kind: &RoomSpec,
        rules: FrameRules,
        referee: Option<RefereeState>,
        (seed, seats): ([u32; 4], usize),
        now: Duration,
    ) -> LockstepMode {
        LockstepMode {
            rules,
            patience: kind.patience,
            // At any other pace, no frame goes by without the player.
            away_input: kind.away_input.clone().filter(|_| rules.pace == Pace::Clocked),
            last_frame: rules.frames(kind.longest),
            run: FrameRun::default(),
            origin: now + rules.countdown,
            seed,
            is_held: false,
            inputs: (0..seats).map(|_| InputQueue::default()).collect(),
            consensus: Consensus::new(kind, rules, referee, seats),
            needs_compare: false,
            is_empty: false,
        }
    }

    fn next_due(&self) -> Duration {
        let due = self.origin + self.rules.span(self.run.frames + 1);
        due.saturating_sub(if self.rules.pace == Pace::Ahead { HEAD_START } else { Duration::ZERO })
    }

    /// Whether it will have no more frames.
    fn is_over(&self) -> bool {
        self.run.frames >= self.last_frame
    }

    /// Whether the next frame waits for anyone. One who has used up the room's patience loses the seat.
    fn waits(&mut self, roster: &mut Roster, now: Duration) -> bool {
        self.is_held = false;
        for (inputs, seat) in self.inputs.iter_mut().zip(0..) {
            let is_holding = roster.seated[usize::from(seat)]
                && inputs.through <= self.run.frames
                && self.consensus.claims[usize::from(seat)].is_none();
            if inputs.hold(is_holding, now) < self.patience {
                self.is_held |= is_holding;
            } else if is_holding {
                roster.unseat(seat, Reason::TimedOut);
            }
        }
        self.is_held
    }

    /// Makes the next frame, if it is time to.
    fn make_frame(&mut self, roster: &mut Roster, now: Duration) -> bool {
        let due = if roster.is_empty() { now } else { self.next_due() };
        if now < due
            || self.is_over()
            || self.rules.pace != Pace::Clocked && self.waits(roster, now)
        {
            return false;
        }
        // Or one who let a frame through now and then could hold a match for days.
        self.inputs.iter_mut().for_each(|inputs| inputs.forgive(self.rules.span(2)));
        if roster.is_empty() && !roster.departed.is_empty() {
            let play_out =
                self.consensus.referee.as_ref().map_or(0, |_| self.rules.frames(PLAY_OUT));
            self.last_frame = self.last_frame.min(self.run.frames + 1 + play_out);
        }
        let catch_up = match self.rules.pace {
            Pace::Strict => self.rules.span(1),
            Pace::Ahead => self.patience,
            _ => MAX_CATCH_UP,
        };
        self.origin += (now - due).saturating_sub(catch_up);
        self.needs_compare |= !roster.departed.is_empty();

        self.release_absent(roster);
        let frame = self.run.frames + 1;
        let seated =
            self.inputs.iter_mut().zip(0..).filter(|(_, seat)| roster.seated[usize::from(*seat)]);
        let inputs =
            seated.filter_map(|(inputs, seat)| Some(FrameEvent::Input(seat, inputs.take(frame)?)));
        let planted = self.consensus.referee.iter_mut().flat_map(RefereeState::take_planted);
        let left = roster.departed.drain(..).map(FrameEvent::Left);
        self.run.push(inputs.chain(left).chain(planted.map(FrameEvent::Planted)));
        true
    }

    /// Enters the away input for players who are away, which releases the keys that they were holding.
    fn release_absent(&mut self, roster: &mut Roster) {
        let Some(input) = &self.away_input else { return };
        for member in roster.members.iter_mut().filter(|it| it.away_since.is_some()) {
            // Its client would take this input for one of its own, so it is sent no more frames
            // until it has had another start.
            let Some(seat) = member.seat else { continue };
            member.is_playing = false;
            self.inputs[usize::from(seat)].release_once(input);
        }
    }

    /// The error is why its sender loses the seat.
    fn accept(
        &mut self,
        seat: Seat,
        through: u32,
        seq: u32,
        sent: Vec<(u32, Raw)>,
    ) -> Result<(), String> {
        let inputs = &mut self.inputs[usize::from(seat)];
        let is_ahead = self.rules.pace == Pace::Ahead;
        let latest = self.run.frames
            + self.rules.frames(MAX_LEAD + if is_ahead { self.patience } else { Duration::ZERO });
        if is_ahead && through > latest {
            return Err("the match is being played faster than real time".into());
        }
        inputs.through = inputs.through.max(through);
        for (frame, input) in sent.into_iter().skip((inputs.expected() - seq) as usize) {
            let input = match &self.consensus.referee {
                Some(referee) => {
                    (referee.validate_input)(&input).map_err(|it| format!("bad input: {it}"))?
                }
                None => input,
            };
            if input == Raw::nil() || input.bytes().len() > MAX_INPUT_BYTES {
                return Err(format!("an input is not nil, and has up to {MAX_INPUT_BYTES} bytes"));
            }
            inputs.push(frame.min(latest), input)?;
        }
        Ok(())
    }

    /// The last frame that a seat can honestly have run.
    fn latest_frame(&self, seat: Seat) -> u32 {
        match self.rules.pace {
            Pace::Ahead => self.inputs[usize::from(seat)].through,
            _ => self.run.frames,
        }
    }
}

impl Mode for LockstepMode {
    fn start(&mut self, roster: &mut Roster, index: usize, have: Option<u32>, now: Duration) {
        let (newest, member) = (self.run.frames, &mut roster.members[index]);
        let refereed = self.consensus.referee.as_ref().map_or(0, |referee| referee.frame);
        let uploaded =
            self.consensus.states.snapshot.clone().filter(|(frame, _)| *frame > refereed);
        let agreed = uploaded.as_ref().map_or(refereed, |(frame, _)| *frame);
        let is_ahead = self.rules.pace == Pace::Ahead && member.seat.is_some();
        let oldest = agreed.min(newest.saturating_sub(self.rules.frames(SHORT_GAP)));
        let (frame, state) = match have.filter(|have| (oldest..=newest).contains(have) && !is_ahead)
        {
            Some(have) => (have, None),
            None if agreed == 0 => (0, None),
            None => {
                let state = uploaded.map(|(_, state)| state);
                (agreed, state.or_else(|| self.consensus.referee.as_ref()?.state_at(agreed)))
            }
        };
        let mut applied = 0;
        if let Some(seat) = member.seat {
            let inputs = &mut self.inputs[usize::from(seat)];
            inputs.restart();
            applied = inputs.applied;
            if is_ahead {
                inputs.through = newest;
                self.consensus.discard_reports(seat);
            }
        }
        member.sent = newest;
        let in_ms =
            if newest == 0 { self.origin.saturating_sub(now).as_millis() as u32 } else { 0 };
        let start =
            MatchStart { life: member.life, seed: self.seed, frame, state, newest, applied, in_ms };
        roster.send(index, &FromRoom::Start(start));
        if frame < newest {
            let frames = Raw::new(&self.run.message(frame));
            roster.effects.extend(roster.members[index].send_effect(frames));
        }
    }

    fn apply_message(&mut self, roster: &mut Roster, seat: Seat, message: ToRoom, now: Duration) {
        if let ToRoom::State { frame, total, offset, piece } = &message {
            return self.consensus.states.receive(seat, *frame, *total, *offset, piece);
        }
        let Some(index) = roster.at(seat) else { return };
        let (member, latest) = (&mut roster.members[index], self.latest_frame(seat));
        match message {
            // They were on their way at a start, and will be sent again.
            ToRoom::Inputs { seq, .. } if seq > self.inputs[usize::from(seat)].expected() => {}
            ToRoom::Inputs { through, seq, inputs } => {
                if let Err(cause) = self.accept(seat, through, seq, inputs) {
                    let player = member.id.0;
                    tracing::warn!(seat, player, cause, "a player has broken a room's limits");
                    roster.send(index, &FromRoom::Refused(cause));
                    roster.remove(index, Reason::Removed);
                }
            }
            ToRoom::Sums { life, first, sums } if life == member.life => {
                let every = self.rules.frames_per_check();
                if first > 0 && first.is_multiple_of(every) {
                    let frames = (first..=latest).step_by(every as usize);
                    frames
                        .zip(sums)
                        .for_each(|(frame, sum)| self.consensus.checks.report(seat, frame, sum));
                    self.needs_compare = true;
                }
            }
            ToRoom::Claim { life, frame, result } if life == member.life && frame <= latest => {
                let claim = ClaimedResult { frame, result, made_at: now };
                self.consensus.claims[usize::from(seat)].get_or_insert(claim);
            }
            _ => {}
        }
    }

    fn advance(&mut self, roster: &mut Roster, now: Duration) -> Option<MatchResult> {
        for _ in 0..SLICE {
            let has_new_frame = !self.consensus.is_decided() && self.make_frame(roster, now);
            let has_stepped = self.consensus.step_referee(roster, &mut self.run);
            self.needs_compare |= has_stepped;
            if !has_new_frame && !has_stepped {
                break;
            }
        }
        let tie = (std::mem::take(&mut self.needs_compare) && !self.consensus.is_decided())
            .then(|| self.consensus.compare(roster, self.run.frames));
        let is_over = self.is_over();
        let verdict =
            tie.flatten().or_else(|| self.consensus.conclude(roster, &mut self.run, is_over, now));
        self.is_empty = roster.is_empty();
        verdict
    }

    fn publish(&mut self, roster: &mut Roster, is_last: bool) {
        let (newest, pace) = (self.run.frames, self.rules.pace);
        let mut shared: Option<(u32, Raw)> = None;
        for member in roster.members.iter_mut().filter(|it| it.is_playing && it.sent < newest) {
            let can_wait = pace == Pace::Clocked
                && member.predicts
                && newest - member.sent < self.rules.frames(QUIET)
                && self.run.between(member.sent, newest).is_empty();
            if can_wait && !is_last || pace == Pace::Ahead && member.seat.is_some() {
                continue;
            }
            let sent = std::mem::replace(&mut member.sent, newest);
            let message = shared.take().filter(|(after, _)| *after == sent);
            let message = message.unwrap_or_else(|| (sent, Raw::new(&self.run.message(sent))));
            roster.effects.extend(member.send_effect(shared.insert(message).1.clone()));
        }
    }

    fn due(&self) -> Option<Duration> {
        let is_behind = self.consensus.referee.as_ref().is_some_and(|it| it.is_behind(&self.run));
        if is_behind || self.is_empty && !self.is_over() {
            return Some(Duration::ZERO);
        }
        (!self.is_held && !self.is_over()).then(|| self.next_due())
    }

    fn awaits_desync_states(&self) -> bool {
        self.consensus.states.awaits_desync_states()
    }

    fn record(&self, recording: &mut Recording) {
        recording.frames.clone_from(&self.run);
        self.consensus.record(recording);
    }
}
