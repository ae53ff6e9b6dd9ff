//! Who is right: what becomes of a player who differs, and which result counts.

use std::time::Duration;

use zonecast_protocol::room::{FromRoom, Reason, Seat};
use zonecast_protocol::{Raw, pack};

use super::Lockstep;
use super::checks::{Finding, Tally, tally};
use crate::room::Verdict;
use crate::room::table::Table;

/// How often clients are asked for the agreed state, where the server does not have it.
const SNAPSHOT_EVERY: Duration = Duration::from_secs(20);
/// How long a checksum waits for enough others.
const OPEN_CHECKS: Duration = Duration::from_secs(30);

/// A player's word that the match is over.
#[derive(Clone, Debug)]
pub(super) struct Claim {
    pub frame: u32,
    pub result: Raw,
    pub made_at: Duration,
}

impl Lockstep {
    /// Acts on the checksums that have come.
    pub(super) fn compare(&mut self, table: &mut Table) -> Option<Verdict> {
        let (newest, refereed) = (self.run.frames, self.referee.as_ref().map(|it| it.frame));
        while let Some(finding) = self.checks.judge(&table.seated, newest, refereed) {
            match finding {
                Finding::Odd(frame, seats) => self.correct(table, frame, &seats),
                Finding::Dispute(frame) => {
                    self.referee.iter_mut().for_each(|it| it.goal = it.goal.max(frame));
                    return None;
                }
                Finding::Tie(frame, [witness, seat]) => {
                    tracing::warn!(frame, "the players' states differ, and none has a majority");
                    self.states.note(table, seat, frame, Err(Some(witness)));
                    let noted = self.states.desyncs.last_mut().filter(|it| it.frame == frame);
                    noted.into_iter().for_each(|desync| desync.tied_with = Some(witness));
                    return Some(Err(Reason::Tie));
                }
            }
        }
        self.checks.expire(newest.saturating_sub(self.rules.frames(OPEN_CHECKS)));
        self.keep_a_state(table);
        None
    }

    /// Names those who differ, and sends each the agreed state or removes it.
    fn correct(&mut self, table: &mut Table, frame: u32, odd: &[Seat]) {
        let witness = self.witnesses(table, frame).find(|seat| !odd.contains(seat));
        for &seat in odd {
            let index = usize::from(seat);
            self.checks.strike(seat);
            self.claims[index] = None;
            let Some(member) = table.at(seat) else { continue };
            let player = table.members[member].id.0;
            tracing::warn!(frame, seat, player, "a player's state differs from the agreed one");
            table.tell_each(|_| FromRoom::Desync(frame, seat));
            let agreed = self.referee.as_ref().and_then(|referee| referee.state_at(frame));
            self.states.note(table, seat, frame, agreed.ok_or(witness));
            self.desyncs[index] += 1;
            table.members[member].is_astray = true;
            if self.desyncs[index] > self.rules.resyncs.into() {
                table.remove(member, Reason::Removed);
            } else if table.members[member].away_since.is_none() {
                table.members[member].restart(None);
            }
        }
    }

    /// The seats that can be asked for their state at a frame.
    fn witnesses(&self, table: &Table, frame: u32) -> impl Iterator<Item = Seat> {
        let can_tell = move |&seat: &Seat| {
            table.is_playing(seat) && self.checks.reached[usize::from(seat)] >= frame
        };
        table.seats().filter(can_tell)
    }

    fn keep_a_state(&mut self, table: &mut Table) {
        let Some((&frame, &sum)) = self.checks.agreed().last_key_value() else { return };
        let every = self.rules.frames(SNAPSHOT_EVERY);
        if frame < self.states.last_asked() + every
            || self.referee.as_ref().is_some_and(|it| it.is_live)
        {
            return;
        }
        let (mut seats, needed): (Vec<_>, _) =
            (self.witnesses(table, frame).collect(), table.seats().count().clamp(1, 2));
        if seats.len() >= needed {
            // They take turns. One who never answers makes rejoining slower, and no less right.
            let turn = (frame / every) as usize % seats.len();
            seats.rotate_left(turn);
            self.states.ask_snapshot(table, &seats[..needed], frame, sum);
        }
    }

    /// The verdict, if there is one yet.
    pub(super) fn conclude(&mut self, table: &mut Table, now: Duration) -> Option<Verdict> {
        let is_over = self.is_over();
        let earliest = self.claims.iter().flatten().min_by_key(|claim| claim.frame).cloned();
        let Some(referee) = &mut self.referee else {
            return match earliest {
                Some(claim) => self.count_claims(table, &claim, now),
                None => is_over.then_some(Err(Reason::Abandoned)),
            };
        };
        if let Some(result) = &referee.result {
            self.run.truncate(referee.frame);
            return Some(Ok(result.clone()));
        }
        let goal = if is_over { self.run.frames } else { earliest.as_ref()?.frame };
        referee.goal = referee.goal.max(goal);
        if referee.frame < goal {
            return None;
        }
        if is_over {
            return Some(Err(Reason::Abandoned));
        }
        self.correct(table, goal, &self.claimants(goal));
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
        table: &mut Table,
        earliest: &Claim,
        now: Duration,
    ) -> Option<Verdict> {
        let frame = earliest.frame;
        // Each is `Some(None)` for having played on.
        let vote = |seat: usize| match &self.claims[seat] {
            Some(claim) if claim.frame == frame => Some(pack::canonical(claim.result.bytes()).ok()),
            claim => (claim.is_some() || self.checks.reached[seat] > frame).then_some(None),
        };
        // Closing the tab on seeing the end does not take a vote back.
        let voters =
            (0..self.claims.len()).filter(|&it| table.seated[it] || self.claims[it].is_some());
        let (seats, votes): (Vec<_>, Vec<_>) = voters.map(|seat| (seat, vote(seat))).unzip();
        match tally(&votes, 2) {
            Tally::Majority(None) => self.correct(table, frame, &self.claimants(frame)),
            Tally::Majority(result) => {
                // One of them may have written it in a form that does not decode.
                let agreeing =
                    seats.iter().zip(&votes).filter(|(_, vote)| vote.as_ref() == Some(&result));
                let mut forms = agreeing.filter_map(|(&seat, _)| self.claims[seat].clone());
                self.run.truncate(frame);
                let result = forms.find(|it| (self.reads_result)(&it.result));
                if result.is_none() {
                    tracing::error!("the players agree on a result that is not of the room's type");
                }
                return Some(result.map(|it| it.result).ok_or(Reason::Failed));
            }
            Tally::Open if now < earliest.made_at + self.patience => {}
            Tally::Open | Tally::Tie => return Some(Err(Reason::Tie)),
        }
        None
    }
}
