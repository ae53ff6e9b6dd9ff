//! One match, from waiting for its players to load to writing its recording. A panic in the game's code ends
//! that match alone.

mod lockstep;
mod member;
mod messages;
mod mode;
mod roster;
mod turns;

use std::sync::Arc;
use std::time::Duration;

use zonecast_protocol::room::recording::Recording;
use zonecast_protocol::room::{
    Cause, FrameRun, FromRoom, KEEP_ALIVE, MAX_ENTRY_BYTES, MatchEnding, MatchOffer, MatchPlayer,
    Pace, Reason, Seat, ToRoom,
};
use zonecast_protocol::saved::EnvelopeId;
use zonecast_protocol::{EntityId, Raw, SessionKey};

use self::lockstep::{LockstepMode, RefereeState};
use self::member::{LOADING, RoomMember};
pub(crate) use self::messages::{Decision, RoomEffect, RoomInput, RoomReport};
use self::mode::{MatchResult, Mode};
use self::roster::Roster;
use self::turns::TurnMode;
use crate::game::kind::{Model, RoomSpec, catch_panic};
use crate::{LobbyConfig, Played};

/// Timeouts are looked at this often.
const TIMEOUT_CHECK: Duration = Duration::from_millis(250);
/// A `Start` message is cheap to ask for, and can hold a whole match. So a member's are at least this far
/// apart, and come to at most so many bytes a second, as do those of all spectators together.
const START_GAP: Duration = Duration::from_millis(500);
const START_BYTES: u32 = 256 * 1024;
/// How long a match that has ended waits for the states of those who disagreed.
const DESYNC_STATES_TIMEOUT: Duration = Duration::from_secs(10);
const MAX_MAIL_BYTES: usize = 16 * 1024;

#[derive(Clone, Copy, PartialEq, Eq)]
enum MatchStage {
    Loading { until: Duration },
    Playing,
    Closing { until: Duration },
    Closed,
}

pub(crate) struct HostedMatch {
    kind: Arc<RoomSpec>,
    tickets: Vec<EnvelopeId>,
    /// The seed of the referee's own random numbers.
    secret: [u32; 4],
    /// Filled in at the end.
    recording: Recording,
    roster: Roster,
    stage: MatchStage,
    mode: Option<Box<dyn Mode>>,
    check_timeouts_at: Duration,
    /// No spectator gets a start before this.
    spectators_at: Duration,
    span: tracing::Span,
}

impl HostedMatch {
    pub fn new(
        kind: Arc<RoomSpec>,
        id: String,
        players: Vec<(EnvelopeId, MatchPlayer)>,
        config: &mut LobbyConfig,
        now: Duration,
    ) -> HostedMatch {
        let seed = (config.entropy)();
        let (tickets, players): (_, Vec<_>) = players.into_iter().unzip();
        let (pace, frame_rate) = match &kind.model {
            Model::Frames(rules, _) => (rules.pace, rules.frame_rate),
            Model::Turns(..) => (Pace::Turns, 0),
        };
        let members =
            players.iter().zip(0..).map(|(it, seat)| RoomMember::new(it.id, Some(seat), now));
        let roster = Roster::new(members.collect());
        let span = tracing::error_span!("room", name = kind.name, id);
        let recording = Recording {
            game: config.game.clone(),
            build: config.build.clone(),
            room: kind.name.clone(),
            id,
            pace,
            frame_rate,
            seed: Some(seed),
            players,
            frames: FrameRun::default(),
            sums: Vec::new(),
            turns: Vec::new(),
            reason: Reason::Cancelled,
            result: None,
            desyncs: Vec::new(),
            flags: Vec::new(),
        };
        HostedMatch {
            kind,
            tickets,
            secret: (config.entropy)(),
            recording,
            roster,
            stage: MatchStage::Loading { until: now + LOADING },
            mode: None,
            check_timeouts_at: now,
            spectators_at: now,
            span,
        }
    }

    /// Who started it, as they are shown to each other.
    pub fn players(&self) -> Vec<MatchPlayer> {
        self.recording.for_players().players
    }

    /// Takes what has to be done, in order.
    pub fn effects(&mut self) -> std::vec::Drain<'_, RoomEffect> {
        self.roster.effects.drain(..)
    }

    /// When to call [`HostedMatch::run`] even if nothing has come in; `None` once it has closed.
    pub fn due(&self) -> Option<Duration> {
        let mode = self.mode.as_ref().filter(|_| self.stage == MatchStage::Playing);
        let due = mode.and_then(|mode| mode.due()).unwrap_or(Duration::MAX);
        (self.stage != MatchStage::Closed).then(|| due.min(self.check_timeouts_at))
    }

    /// Applies an input, if there is one, and does what is due.
    pub fn run(&mut self, input: Option<(EntityId, RoomInput)>, now: Duration) {
        let _span = self.span.clone().entered();
        let ran = catch_panic(|| {
            input.into_iter().for_each(|(id, input)| self.apply_input(id, input, now));
            self.advance(now);
        });
        if let Err(cause) = ran {
            tracing::error!(cause, "a room's rules panicked, so its match has no result");
            self.roster.report(RoomReport::Panicked(cause));
            if !self.is_decided() {
                self.decide(Err(Reason::Failed), Vec::new(), now);
            }
            self.close();
        }
    }

    /// Closes it at once, since its tickets have gone to another world. What was played is still recorded.
    pub fn interrupt(&mut self) {
        if !self.is_decided() {
            self.recording.reason = Reason::Interrupted;
        }
        self.close();
    }

    fn is_decided(&self) -> bool {
        matches!(self.stage, MatchStage::Closing { .. } | MatchStage::Closed)
    }

    fn apply_input(&mut self, id: EntityId, input: RoomInput, now: Duration) {
        let (is_decided, roster) = (self.is_decided(), &mut self.roster);
        if let (RoomInput::Message(message), Some(member)) = (&input, roster.find(id)) {
            roster.members[member].record_activity(message, now);
        }
        match (input, roster.find(id)) {
            // A player who has lost its seat may still be uploading its desynced state.
            (RoomInput::Message(piece @ ToRoom::State { .. }), _) => {
                let seat = self.recording.players.iter().position(|player| player.id == id);
                if let Some((seat, mode)) = seat.zip(self.mode.as_mut()) {
                    mode.apply_message(roster, seat as Seat, piece, now);
                }
            }
            _ if is_decided => {}
            (RoomInput::Watch, None) => roster.members.push(RoomMember::new(id, None, now)),
            (RoomInput::Watch, _) | (_, None) => {}
            (RoomInput::SessionChanged(session), Some(member)) => {
                self.set_session(member, session, now)
            }
            (RoomInput::Leave, Some(member)) => roster.drop_member(member, Reason::Left),
            (RoomInput::Message(ToRoom::Ping(KEEP_ALIVE)), _) => {}
            (RoomInput::Message(ToRoom::Ping(number)), Some(member)) => {
                roster.send(member, &FromRoom::Pong(number));
            }
            (RoomInput::Message(ToRoom::Join { id, have, predicts }), Some(member)) => {
                if id == self.recording.id {
                    let member = &mut roster.members[member];
                    (member.away_since, member.predicts) = (None, predicts);
                    member.restart(have);
                }
            }
            (RoomInput::Message(message), Some(member)) => {
                let RoomMember { seat, is_playing, .. } = roster.members[member];
                if let Some((seat, mode)) = seat.filter(|_| is_playing).zip(self.mode.as_mut()) {
                    mode.apply_message(roster, seat, message, now);
                }
            }
        }
    }

    fn set_session(&mut self, index: usize, session: Option<SessionKey>, now: Duration) {
        let member = &mut self.roster.members[index];
        (member.session, member.joining, member.is_playing) = (session, None, false);
        (member.active_at, member.is_silent) = (None, false);
        member.away_since.get_or_insert(now);

        let Recording { id, room, pace, frame_rate, players, .. } = self.recording.for_players();
        let check_every = match &self.kind.model {
            Model::Frames(rules, _) => rules.frames_per_check(),
            Model::Turns(..) => 0,
        };
        let offer =
            MatchOffer { id, room, pace, frame_rate, check_every, players, seat: member.seat };
        self.roster.send(index, &FromRoom::Offer(Box::new(offer)));
        self.roster.send_absences(index, now);
    }

    fn advance(&mut self, now: Duration) {
        if now >= self.check_timeouts_at {
            let lateness =
                now - std::mem::replace(&mut self.check_timeouts_at, now + TIMEOUT_CHECK);
            self.roster.members.iter_mut().for_each(|it| it.check_silence(lateness, now));
            self.time_out(now);
        }
        if let MatchStage::Loading { until } = self.stage {
            let mut players = self.roster.members.iter().filter(|member| member.seat.is_some());
            if now >= until || !self.roster.departed.is_empty() {
                self.decide(Err(Reason::Cancelled), Vec::new(), now);
            } else if players.all(|member| member.joining.is_some()) {
                self.begin(now);
            }
        }
        self.start_members(now);
        if let (MatchStage::Playing, Some(mode)) = (self.stage, &mut self.mode) {
            let roster = &mut self.roster;
            let verdict = mode.advance(roster, now);
            roster.announce_presence(self.kind.patience, now);
            let first_effect = roster.effects.len();
            mode.publish(roster, verdict.is_some());
            if let Some(verdict) = verdict {
                let final_frames = roster.effects.split_off(first_effect);
                self.decide(verdict, final_frames, now);
            }
        }
        if let MatchStage::Closing { until } = self.stage
            && (now >= until || !self.mode.as_ref().is_some_and(|mode| mode.awaits_desync_states()))
        {
            self.close();
        }
    }

    fn start_members(&mut self, now: Duration) {
        let (MatchStage::Playing, Some(mode), roster) =
            (self.stage, &mut self.mode, &mut self.roster)
        else {
            return;
        };
        for index in 0..roster.members.len() {
            let (member, first_effect) = (&mut roster.members[index], roster.effects.len());
            let is_due =
                now >= member.start_at && (member.seat.is_some() || now >= self.spectators_at);
            let Some(have) = member.joining.take_if(|_| is_due) else { continue };
            member.is_playing = true;
            member.life += 1;
            let is_desynced = std::mem::take(&mut member.is_desynced);
            mode.start(roster, index, have.filter(|_| !is_desynced), now);

            let size = |effect: &RoomEffect| {
                if let RoomEffect::Send(.., it) = effect { it.bytes().len() } else { 0 }
            };
            let bytes: usize = roster.effects[first_effect..].iter().map(size).sum();
            let (member, cost) =
                (&mut roster.members[index], Duration::from_secs(bytes as u64) / START_BYTES);
            member.start_at = now + cost.max(START_GAP);
            if member.seat.is_none() {
                self.spectators_at =
                    self.spectators_at.max(now.saturating_sub(TIMEOUT_CHECK)) + cost;
            }
        }
    }

    fn time_out(&mut self, now: Duration) {
        let is_late = |it: &RoomMember| it.deadline(self.kind.patience).is_some_and(|at| now >= at);
        while self.stage == MatchStage::Playing
            && let Some(member) = self.roster.members.iter().position(is_late)
        {
            self.roster.remove(member, Reason::TimedOut);
        }
    }

    fn begin(&mut self, now: Duration) {
        const VALIDATED: &str = "the lobby has read the entries";
        let Recording { seed, players, .. } = &self.recording;
        let (seed, kind) = (seed.expect("the server has the seed"), &self.kind);
        self.mode = Some(match &kind.model {
            Model::Frames(rules, logic) => {
                let referee = logic.as_ref().map(|logic| {
                    let game = (logic.start)(seed, players).expect(VALIDATED);
                    RefereeState::new(logic, game, self.secret)
                });
                Box::new(LockstepMode::new(kind, *rules, referee, (seed, players.len()), now))
            }
            Model::Turns(rules, start) => {
                let (start, players) = (start.clone(), players.clone());
                let start = Box::new(move || start(seed, &players).expect(VALIDATED));
                Box::new(TurnMode::new(*rules, start, now + kind.longest))
            }
        });
        self.stage = MatchStage::Playing;
        tracing::debug!("a match has started");
    }

    fn decide(&mut self, verdict: MatchResult, final_frames: Vec<RoomEffect>, now: Duration) {
        self.stage = MatchStage::Closing { until: now + DESYNC_STATES_TIMEOUT };
        self.mode.iter().for_each(|mode| mode.record(&mut self.recording));
        let paid = verdict.and_then(|result| {
            let mail = catch_panic(|| self.make_mail(&result)).flatten().map_err(|cause| {
                tracing::error!(cause, "a result could not be mailed, so its match has none");
                self.roster.report(RoomReport::Panicked(cause));
                Reason::Failed
            })?;
            Ok((result, mail))
        });
        let (reason, result, mut mail) = match paid {
            Ok((result, mail)) => (Reason::Finished, Some(result), mail.into_iter()),
            Err(reason) => (reason, None, Vec::new().into_iter()),
        };
        tracing::debug!(%reason, "a match has ended");
        let final_message = |member: &RoomMember| {
            let message = catch_panic(|| self.mode.as_ref()?.final_message(member.seat)).ok()??;
            Some((member.id, Raw::new(&message.encode())))
        };
        let members = self.roster.members.iter().filter(|_| reason != Reason::Failed);
        let final_messages = members.filter_map(final_message).collect();
        let recording = &mut self.recording;
        (recording.reason, recording.result) = (reason, result.clone());
        let final_frames = final_frames.into_iter().filter_map(|effect| match effect {
            RoomEffect::Send(id, session, message) => Some((id, session, message)),
            RoomEffect::Report(_) => None,
        });
        let decision = Decision {
            results: self.tickets.iter().map(|&ticket| (ticket, mail.next())).collect(),
            ending: MatchEnding {
                result,
                cause: (reason == Reason::Cancelled).then_some(Cause::NotLoaded),
                ..MatchEnding::new(Some(recording.id.clone()), recording.room.clone(), reason)
            },
            final_frames: final_frames.collect(),
            final_messages,
            copy: self.mode.is_some().then(|| recording.for_players().encode()),
        };
        self.roster.report(RoomReport::Decided(Box::new(decision)));
    }

    /// Each seat's mail.
    fn make_mail(&self, result: &Raw) -> Result<Vec<Raw>, String> {
        check_size("the result", result, MAX_ENTRY_BYTES)?;
        let Recording { id, players, flags, .. } = &self.recording;
        let mail = players.iter().zip(0..).map(|(player, seat)| {
            let flags = flags.iter().filter(|flag| flag.seat == seat);
            let played = Played {
                id: id.clone(),
                players: players.iter().map(|player| player.id).collect(),
                seat,
                entry: player.entry.clone(),
                result: result.clone(),
                stayed: self.roster.seated[usize::from(seat)],
                flags: flags.map(|flag| flag.reason.clone()).collect(),
            };
            let mail = (self.kind.mail)(played).map_err(|error| error.to_string())?;
            check_size("the mail", &mail, MAX_MAIL_BYTES).map(|()| mail)
        });
        mail.collect()
    }

    fn close(&mut self) {
        if std::mem::replace(&mut self.stage, MatchStage::Closed) != MatchStage::Closed {
            let recording = self.mode.take().map(|mode| {
                mode.record(&mut self.recording);
                Box::new(self.recording.clone())
            });
            self.roster.report(RoomReport::Closed(recording));
        }
    }
}

fn check_size(what: &str, value: &Raw, limit: usize) -> Result<(), String> {
    match value.bytes().len() {
        size if size > limit => Err(format!("{what} has {size} bytes, over the limit of {limit}")),
        _ => Ok(()),
    }
}
