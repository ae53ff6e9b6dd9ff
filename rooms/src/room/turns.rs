//! A turn-based match: players choose in secret, the server resolves the turn, and clients play it back.

use std::time::Duration;

use zonecast_protocol::Raw;
use zonecast_protocol::room::recording::{Recording, Resolved};
use zonecast_protocol::room::{FromRoom, Reason, Seat, ToRoom, TurnPrompt};

use super::mode::{MatchResult, Mode};
use super::roster::Roster;
use crate::game::kind::{DynTurns, TurnRules, catch_panic};

/// Ends a battle in which nobody can win, since all of one is resolved at once.
const MAX_TURNS: usize = 2_000;
/// For all of a match's events and spectators' views, which are kept for its recording.
const MAX_HISTORY_BYTES: usize = 8 << 20;

#[derive(Clone, Copy, PartialEq, Eq)]
enum TurnPhase {
    Choosing,
    Playback,
}

/// Makes the state before the first turn.
type StartGame = Box<dyn Fn() -> Box<dyn DynTurns> + Send>;

pub(super) struct TurnMode {
    rules: TurnRules,
    start: StartGame,
    game: Box<dyn DynTurns>,
    ends_at: Duration,
    phase: TurnPhase,
    /// Whom this phase waits for, and how long.
    awaited: Vec<Seat>,
    until: Duration,
    choices: Vec<Option<Raw>>,
    history: Vec<Resolved>,
    history_bytes: usize,
    /// The last list of events, and whether it has yet to be sent.
    log: Option<Raw>,
    is_log_new: bool,
}

impl TurnMode {
    pub fn new(rules: TurnRules, start: StartGame, ends_at: Duration) -> TurnMode {
        TurnMode {
            rules,
            game: start(),
            start,
            ends_at,
            phase: TurnPhase::Playback,
            awaited: Vec::new(),
            until: Duration::ZERO,
            choices: Vec::new(),
            history: Vec::new(),
            history_bytes: 0,
            log: None,
            is_log_new: false,
        }
    }

    fn resolved(&self) -> u32 {
        self.history.len() as u32
    }

    fn choosers(&self, roster: &Roster) -> Vec<Seat> {
        roster.seats().filter(|&seat| self.game.must_choose(seat)).collect()
    }

    fn turn(&self, seat: Option<Seat>, now: Duration) -> FromRoom {
        FromRoom::Turn(TurnPrompt {
            number: self.resolved() + 1,
            view: self.game.view(seat),
            choosing: self.awaited.clone(),
            ms: self.until.saturating_sub(now).as_millis() as u32,
        })
    }

    fn log(&self, events: &Raw, seat: Option<Seat>) -> FromRoom {
        FromRoom::Log { turn: self.resolved(), events: events.clone(), view: self.game.view(seat) }
    }

    fn is_at_limit(&self) -> bool {
        self.history.len() >= MAX_TURNS || self.history_bytes > MAX_HISTORY_BYTES
    }

    /// The state before this turn, made anew.
    fn replay(&self) -> Box<dyn DynTurns> {
        let mut game = (self.start)();
        self.history.iter().for_each(|turn| _ = game.resolve(&turn.left, &turn.choices));
        game
    }

    /// Plays one turn. Choices that make the rules panic are taken out, or a loser could void the
    /// match with one.
    fn play(
        &mut self,
        roster: &mut Roster,
        left: &[Seat],
        choices: &mut [Option<Raw>],
    ) -> Vec<Raw> {
        let attempt = |game: &mut dyn DynTurns, choices: &[Option<Raw>]| {
            catch_panic(|| {
                let events = game.resolve(left, choices);
                (0..).zip(choices).for_each(|(seat, _)| _ = game.view(Some(seat)));
                _ = (game.view(None), game.result());
                events
            })
        };
        if choices.iter().all(Option::is_none) {
            return self.game.resolve(left, choices);
        }
        if let Ok(events) = attempt(&mut *self.game, choices) {
            return events;
        }
        let (mut kept, mut dropped) = (vec![None; choices.len()], Vec::new());
        for (seat, choice) in choices.iter().enumerate().filter(|(_, it)| it.is_some()) {
            kept[seat].clone_from(choice);
            if let Err(cause) = attempt(&mut *self.replay(), &kept) {
                kept[seat] = None;
                dropped.push((seat as Seat, cause));
            }
        }
        choices.clone_from_slice(&kept);
        self.game = self.replay();
        let events = self.game.resolve(left, choices);
        dropped.iter().for_each(|(seat, cause)| roster.record_panic(*seat, cause));
        events
    }

    /// Resolves this turn, and any after it that wait for nobody. Once it `is_late` none waits, or
    /// stalling would escape a loss.
    fn resolve(&mut self, roster: &mut Roster, is_late: bool) {
        let mut log = Vec::new();
        loop {
            let none = vec![None; roster.seated.len()];
            let (mut choices, left) =
                (std::mem::replace(&mut self.choices, none), std::mem::take(&mut roster.departed));
            let happened = self.play(roster, &left, &mut choices);
            let (events, view) = (Raw::of_list(&happened), self.game.view(None));
            self.history_bytes += events.bytes().len() + view.bytes().len();
            self.history.push(Resolved { left, choices, events, view });
            log.extend(happened);
            if self.is_at_limit()
                || self.game.result().is_some()
                || !is_late && !self.choosers(roster).is_empty()
            {
                break;
            }
        }
        (self.log, self.is_log_new) = (Some(Raw::of_list(&log)), true);
    }
}

impl Mode for TurnMode {
    fn start(&mut self, roster: &mut Roster, member: usize, _: Option<u32>, now: Duration) {
        let seat = roster.members[member].seat;
        match (self.phase, &self.log) {
            (TurnPhase::Choosing, _) => roster.send(member, &self.turn(seat, now)),
            (TurnPhase::Playback, Some(events)) => roster.send(member, &self.log(events, seat)),
            (TurnPhase::Playback, None) => {}
        }
    }

    fn apply_message(&mut self, roster: &mut Roster, seat: Seat, message: ToRoom, _: Duration) {
        match (message, self.phase) {
            _ if !self.awaited.contains(&seat) => return,
            (ToRoom::Played(turn), TurnPhase::Playback) if turn == self.resolved() => {}
            (ToRoom::Choose(turn, choice), TurnPhase::Choosing) if turn == self.resolved() + 1 => {
                let checked =
                    catch_panic(|| self.game.check(seat, &choice)).unwrap_or_else(|cause| {
                        roster.record_panic(seat, &cause);
                        Err("the game failed to handle this".into())
                    });
                if let Err(reason) = checked {
                    return roster.send_to(seat, &FromRoom::Refused(reason));
                }
                self.choices[usize::from(seat)] = Some(choice);
                roster.broadcast(|_| FromRoom::Chosen(seat));
            }
            _ => return,
        }
        self.awaited.retain(|&other| other != seat);
    }

    fn advance(&mut self, roster: &mut Roster, now: Duration) -> Option<MatchResult> {
        let is_choosing = self.phase == TurnPhase::Choosing;
        self.awaited.retain(|&seat| {
            roster.seated[usize::from(seat)] && (is_choosing || roster.is_playing(seat))
        });
        if !self.awaited.is_empty() && now < self.until.min(self.ends_at) {
            return None;
        }
        if self.phase == TurnPhase::Playback {
            if let Some(result) = self.game.result() {
                return Some(Ok(result));
            }
            (self.phase, self.choices) = (TurnPhase::Choosing, vec![None; roster.seated.len()]);
            (self.awaited, self.until) = (self.choosers(roster), now + self.rules.choosing);
            if !self.awaited.is_empty() {
                roster.broadcast(|seat| self.turn(seat, now));
                return None;
            }
        }
        self.resolve(roster, now >= self.ends_at);
        (self.phase, self.until) = (TurnPhase::Playback, now + self.rules.playback);
        self.awaited = roster.seats().collect();
        self.game.result().map(Ok).or(self.is_at_limit().then_some(Err(Reason::Abandoned)))
    }

    fn publish(&mut self, roster: &mut Roster, is_last: bool) {
        let is_due = std::mem::take(&mut self.is_log_new) && !is_last;
        if let Some(events) = self.log.as_ref().filter(|_| is_due) {
            roster.broadcast(|seat| self.log(events, seat));
        }
    }

    fn due(&self) -> Option<Duration> {
        Some(self.until)
    }

    fn final_message(&self, seat: Option<Seat>) -> Option<FromRoom> {
        Some(self.log(self.log.as_ref()?, seat))
    }

    fn record(&self, recording: &mut Recording) {
        recording.turns.clone_from(&self.history);
    }
}
