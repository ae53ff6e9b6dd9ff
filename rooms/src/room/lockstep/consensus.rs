//! Decides whose state and which result count, by the referee or else by majority. A player whose state
//! differs is sent the agreed one, or removed.

use std::time::Duration;

use zonecast_protocol::room::recording::{Desync, Recording};
use zonecast_protocol::room::{FrameRun, FromRoom, Reason, Seat};
use zonecast_protocol::{Raw, pack};

use super::checksums::{Checksums, Disagreement, VoteResult, count_votes};
use super::referee::RefereeState;
use super::states::StateUploads;
use crate::game::kind::{FrameRules, RoomSpec, ValueCheck};
use crate::room::mode::MatchResult;
use crate::room::roster::Roster;

/// How often clients are asked for the agreed state, where the server does not have it.
const SNAPSHOT_EVERY: Duration = Duration::from_secs(20);
/// How long a checksum waits for enough others.
const OPEN_CHECKS: Duration = Duration::from_secs(30);

/// A player's report that the match is over.
#[derive(Clone, Debug)]
pub(super) struct ClaimedResult {
    pub frame: u32,
    pub result: Raw,
    pub made_at: Duration,
}

pub(super) struct Consensus {
    rules: FrameRules,
    patience: Duration,
    check_result: ValueCheck,
    pub referee: Option<RefereeState>,
    pub checks: Checksums,
    pub states: StateUploads,
    /// By seat.
    pub claims: Vec<Option<ClaimedResult>>,
    /// By seat, how often its state has differed.
    desyncs: Vec<u16>,
}

impl Consensus {
    pub fn new(
        kind: &RoomSpec,
        rules: FrameRules,
        referee: Option<RefereeState>,
        seats: usize,
    ) -> Consensus {
        Consensus {
            rules,
            patience: kind.patience,
            check_result: kind.check_result.clone(),
            referee,
            checks: Checksums::new(seats),
            states: StateUploads::default(),
            claims: vec![None; seats],
            desyncs: vec![0; seats],
        }
    }

    /// Whether the referee has reached a result.
    pub fn is_decided(&self) -> bool {
        self.referee.as_ref().is_some_and(|referee| referee.result.is_some())
    }

    /// Forgets a seat's checksums and its claim.
    pub fn discard_reports(&mut self, seat: Seat) {
        self.checks.discard(seat);
        self.claims[usize::from(seat)] = None;
    }

    /// Has the referee run one more frame, and returns whether it had one to run.
    pub fn step_referee(&mut self, roster: &mut Roster, run: &mut FrameRun) -> bool {
        let Some(referee) = self.referee.as_mut().filter(|it| it.is_behind(run)) else {
            return false;
        };
        let last_checked = self.checks.agreed.keys().next_back();
        let is_alone = roster.is_empty() && last_checked.is_none_or(|&last| last <= referee.frame);
        for (seat, cause) in referee.step(run, &self.rules, &mut self.checks, is_alone) {
            self.states.snapshot = None;
            roster.record_panic(seat, &cause);
            // Or its client would wait for that input for ever.
            if let Some(index) = roster.at(seat).filter(|_| roster.is_playing(seat)) {
                roster.members[index].restart(None);
            }
        }
        true
    }

    /// Adds its checksums, desyncs and flags to a recording that has its frames.
    pub fn record(&self, recording: &mut Recording) {
        // Past the point that a referee reached, they are only what clients have said.
        let certain = self.referee.as_ref().map_or(recording.frames.frames, |it| it.frame);
        let (sums, mut next) = (&mut recording.sums, 0);
        sums.clear();
        for (&frame, &sum) in self.checks.agreed.range(..=certain) {
            if frame >= next || frame == certain {
                sums.push((frame, sum));
                next = frame + self.rules.frame_rate;
            }
        }
        recording.desyncs.clone_from(&self.states.desyncs);
        recording.flags = self.referee.iter().flat_map(|referee| referee.flags.clone()).collect();
    }

    /// Acts on the checksums that have come.
    pub fn compare(&mut self, roster: &mut Roster, newest: u32) -> Option<MatchResult> {
        let refereed = self.referee.as_ref().map(|it| it.frame);
        while let Some(mismatch) = self.checks.next_mismatch(&roster.seated, newest, refereed) {
            match mismatch {
                Disagreement::Desynced(frame, seats) => self.resync(roster, frame, &seats),
                Disagreement::Dispute(frame) => {
                    self.referee.iter_mut().for_each(|it| it.goal = it.goal.max(frame));
                    return None;
                }
                Disagreement::Tie(frame, [witness, seat]) => {
                    tracing::warn!(frame, "the players' states differ, and none has a majority");
                    let tied_with = Some(witness);
                    let desync = Desync { frame, seat, tied_with, agreed: None, theirs: None };
                    self.states.record_desync(roster, desync, tied_with);
                    return Some(Err(Reason::Tie));
                }
            }
        }
        self.checks.expire(newest.saturating_sub(self.rules.frames(OPEN_CHECKS)));
        self.keep_a_state(roster);
        None
    }

    /// Names those who differ, and sends each the agreed state or removes it.
    fn resync(&mut self, roster: &mut Roster, frame: u32, desynced: &[Seat]) {
        let witness = self.witnesses(roster, frame).find(|seat| !desynced.contains(seat));
        for &seat in desynced {
            let index = usize::from(seat);
            self.discard_reports(seat);
            let Some(member) = roster.at(seat) else { continue };
            let player = roster.members[member].id.0;
            tracing::warn!(frame, seat, player, "a player's state differs from the agreed one");
            roster.broadcast(|_| FromRoom::Desync(frame, seat));
            let agreed = self.referee.as_ref().and_then(|referee| referee.state_at(frame));
            let desync = Desync { frame, seat, tied_with: None, agreed, theirs: None };
            self.states.record_desync(roster, desync, witness);
            self.desyncs[index] += 1;
            roster.members[member].is_desynced = true;
            if self.desyncs[index] > self.rules.resyncs.into() {
                roster.remove(member, Reason::Removed);
            } else if roster.members[member].away_since.is_none() {
                roster.members[member].restart(None);
            }
        }
    }

    /// The seats that can be asked for their state at a frame.
    fn witnesses(&self, roster: &Roster, frame: u32) -> impl Iterator<Item = Seat> {
        let can_tell = move |&seat: &Seat| {
            roster.is_playing(seat) && self.checks.reached[usize::from(seat)] >= frame
        };
        roster.seats().filter(can_tell)
    }

    fn keep_a_state(&mut self, roster: &mut Roster) {
        let Some((&frame, &sum)) = self.checks.agreed.last_key_value() else { return };
        let every = self.rules.frames(SNAPSHOT_EVERY);
        if frame < self.states.last_asked() + every
            || self.referee.as_ref().is_some_and(|it| it.is_live)
        {
            return;
        }
        let (mut seats, needed): (Vec<_>, _) =
            (self.witnesses(roster, frame).collect(), roster.seats().count().clamp(1, 2));
        if seats.len() >= needed {
            // They take turns. One who never answers makes rejoining slower, and no less right.
            let turn = (frame / every) as usize % seats.len();
            seats.rotate_left(turn);
            self.states.ask_snapshot(roster, &seats[..needed], frame, sum);
        }
    }

    /// The verdict, if there is one yet.
    pub fn conclude(
        &mut self,
        roster: &mut Roster,
        run: &mut FrameRun,
        is_over: bool,
        now: Duration,
    ) -> Option<MatchResult> {
        let earliest = self.claims.iter().flatten().min_by_key(|claim| claim.frame).cloned();
        let Some(referee) = &mut self.referee else {
            return match earliest {
                Some(claim) => self.count_claims(roster, run, &claim, now),
                None => is_over.then_some(Err(Reason::Abandoned)),
            };
        };
        if let Some(result) = &referee.result {
            run.truncate(referee.frame);
            return Some(Ok(result.clone()));
        }
        let goal = if is_over { run.frames } else { earliest.as_ref()?.frame };
        referee.goal = referee.goal.max(goal);
        if referee.frame < goal {
            return None;
        }
        if is_over {
            return Some(Err(Reason::Abandoned));
        }
        self.resync(roster, goal, &self.claimants(goal));
        None
    }

    fn claimants(&self, frame: u32) -> Vec<Seat> {
        let claims = (0..).zip(&self.claims);
        claims
            .filter(|(_, it)| it.as_ref().is_some_and(|it| it.frame == frame))
            .map(|it| it.0)
            .collect()
    }

    /// Holds a vote on whether the match ended at the frame of its earliest claim, and how.
    fn count_claims(
        &mut self,
        roster: &mut Roster,
        run: &mut FrameRun,
        earliest: &ClaimedResult,
        now: Duration,
    ) -> Option<MatchResult> {
        let frame = earliest.frame;
        // Each is `Some(None)` for having played on.
        let vote = |seat: usize| match &self.claims[seat] {
            Some(claim) if claim.frame == frame => Some(pack::canonical(claim.result.bytes()).ok()),
            claim => (claim.is_some() || self.checks.reached[seat] > frame).then_some(None),
        };
        // Closing the tab on seeing the end does not take a vote back.
        let voters =
            (0..self.claims.len()).filter(|&it| roster.seated[it] || self.claims[it].is_some());
        let (seats, votes): (Vec<_>, Vec<_>) = voters.map(|seat| (seat, vote(seat))).unzip();
        match count_votes(&votes, 2) {
            VoteResult::Majority(None) => self.resync(roster, frame, &self.claimants(frame)),
            VoteResult::Majority(result) => {
                // One of them may have written it in a form that does not decode.
                let agreeing =
                    seats.iter().zip(&votes).filter(|(_, vote)| vote.as_ref() == Some(&result));
                let mut forms = agreeing.filter_map(|(&seat, _)| self.claims[seat].clone());
                run.truncate(frame);
                let result = forms.find(|it| (self.check_result)(&it.result).is_ok());
                if result.is_none() {
                    tracing::error!("the players agree on a result that is not of the room's type");
                }
                return Some(result.map(|it| it.result).ok_or(Reason::Failed));
            }
            VoteResult::Open if now < earliest.made_at + self.patience => {}
            VoteResult::Open | VoteResult::Tie => return Some(Err(Reason::Tie)),
        }
        None
    }
}
