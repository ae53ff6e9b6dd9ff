//! One match, from its loading barrier to its recording. A panic in the game's code ends that match alone.

mod lockstep;
mod presence;
mod table;
mod turns;

use std::sync::Arc;
use std::time::Duration;

use zonecast_protocol::room::recording::Recording;
use zonecast_protocol::room::{
    Cause, Ending, FromRoom, KEEP_ALIVE, MAX_ENTRY_BYTES, Offer, Pace, Player, Reason, Run, Seat,
    ToRoom,
};
use zonecast_protocol::saved::EnvelopeId;
use zonecast_protocol::{EntityId, Raw, Session};

use self::table::{Member, Table};
pub(crate) use self::turns::list;
use crate::Played;
use crate::kind::{Kind, Model, guard};

/// How long players have to load.
const LOADING: Duration = Duration::from_secs(30);
/// Timeouts are looked at this often.
const REVIEW: Duration = Duration::from_millis(250);
/// Asking for a start is cheap, and one can hold a whole match. So a member's are at least this far
/// apart, and come to at most so many bytes a second, as do those of all spectators together.
const START_GAP: Duration = Duration::from_millis(500);
const START_BYTES: u32 = 256 * 1024;
/// How long a match that has ended waits for the states of those who disagreed.
const EVIDENCE: Duration = Duration::from_secs(10);
const MAX_MAIL_BYTES: usize = 16 * 1024;

/// What a room is told of a character.
#[derive(Debug)]
pub(crate) enum Word {
    /// It is to be a spectator.
    Watches,
    /// It is on this login, or on none.
    Attends(Option<Session>),
    Says(ToRoom),
    Leaves,
}

#[derive(Debug)]
pub(crate) enum Effect {
    Send(EntityId, Session, Raw),
    Report(Report),
}

/// What a room tells the lobby.
#[derive(Debug)]
pub(crate) enum Report {
    Released(EntityId, Reason),
    Panicked(String),
    Decided(Box<Decision>),
    /// Its last word. A match that never started has no recording.
    Closed(Option<Box<Recording>>),
}

#[derive(Debug)]
pub(crate) struct Decision {
    pub results: Vec<(EnvelopeId, Option<Raw>)>,
    pub ending: Ending,
    /// The last frames, which give the result away and so wait for the disk too.
    pub farewells: Vec<(EntityId, Session, Raw)>,
    /// What each member is to get before the ending, on whichever login it has by then.
    pub last_words: Vec<(EntityId, Raw)>,
    /// The players' copy of the recording.
    pub copy: Option<Vec<u8>>,
}

/// A match's result, or why it has none.
type Verdict = Result<Raw, Reason>;

/// A way of playing, once everyone has loaded.
trait Play: Send {
    /// Brings a member who has joined up to date.
    fn start(&mut self, table: &mut Table, member: usize, have: Option<u32>, now: Duration);
    fn hear(&mut self, table: &mut Table, seat: Seat, message: ToRoom, now: Duration);
    /// Does what is due. It sends nothing that would tell the result.
    fn advance(&mut self, table: &mut Table, now: Duration) -> Option<Verdict>;
    /// Sends what `advance` has made.
    fn publish(&mut self, table: &mut Table, is_last: bool);
    /// When it next has something to do, other than time someone out.
    fn due(&self) -> Option<Duration>;
    /// What tells a seat the last of a match that has ended, whatever it has missed.
    fn last_word(&self, seat: Option<Seat>) -> Option<FromRoom>;
    fn awaits_evidence(&self) -> bool;
    fn record(&self, recording: &mut Recording);
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Stage {
    Loading { until: Duration },
    Playing,
    Closing { until: Duration },
    Closed,
}

/// All that a room is opened with.
pub(crate) struct Opening {
    pub kind: Arc<Kind>,
    pub game: String,
    pub build: String,
    pub id: String,
    pub players: Vec<(EnvelopeId, Player)>,
    /// The match's, and the referee's own.
    pub seeds: [[u32; 4]; 2],
}

pub(crate) struct Match {
    kind: Arc<Kind>,
    tickets: Vec<EnvelopeId>,
    secret: [u32; 4],
    /// Filled in at the end.
    recording: Recording,
    table: Table,
    stage: Stage,
    play: Option<Box<dyn Play>>,
    review_at: Duration,
    /// No spectator gets a start before this.
    spectators_at: Duration,
    span: tracing::Span,
}

impl Match {
    pub fn new(opening: Opening, now: Duration) -> Match {
        let Opening { kind, game, build, id, players, seeds: [seed, secret] } = opening;
        let (tickets, players): (_, Vec<_>) = players.into_iter().unzip();
        let (pace, frame_rate) = match &kind.model {
            Model::Frames(rules, _) => (rules.pace, rules.frame_rate),
            Model::Turns(..) => (Pace::Turns, 0),
        };
        let members = players.iter().zip(0..).map(|(it, seat)| Member::new(it.id, Some(seat), now));
        let table = Table::new(members.collect());
        let span = tracing::error_span!("room", name = kind.name, id);
        let recording = Recording {
            game,
            build,
            room: kind.name.clone(),
            id,
            pace,
            frame_rate,
            seed: Some(seed),
            players,
            frames: Run::default(),
            sums: Vec::new(),
            turns: Vec::new(),
            reason: Reason::Cancelled,
            result: None,
            desyncs: Vec::new(),
            flags: Vec::new(),
        };
        Match {
            kind,
            tickets,
            secret,
            recording,
            table,
            stage: Stage::Loading { until: now + LOADING },
            play: None,
            review_at: now,
            spectators_at: now,
            span,
        }
    }

    /// Who started it, as they are shown to each other.
    pub fn players(&self) -> Vec<Player> {
        self.recording.for_players().players
    }

    /// Takes what has to be done, in order.
    pub fn effects(&mut self) -> std::vec::Drain<'_, Effect> {
        self.table.effects.drain(..)
    }

    /// When to call [`Match::run`] even if nothing has been heard; `None` once it has closed.
    pub fn due(&self) -> Option<Duration> {
        let play = self.play.as_ref().filter(|_| self.stage == Stage::Playing);
        let due = play.and_then(|play| play.due()).unwrap_or(Duration::MAX);
        (self.stage != Stage::Closed).then(|| due.min(self.review_at))
    }

    /// Takes a word, if there is one, and does what is due.
    pub fn run(&mut self, word: Option<(EntityId, Word)>, now: Duration) {
        let _span = self.span.clone().entered();
        let ran = guard(|| {
            word.into_iter().for_each(|(id, word)| self.hear(id, word, now));
            self.advance(now);
        });
        if let Err(cause) = ran {
            tracing::error!(cause, "a room's rules panicked, so its match has no result");
            self.table.effects.push(Effect::Report(Report::Panicked(cause)));
            if !self.is_decided() {
                self.decide(Err(Reason::Failed), Vec::new(), now);
            }
            self.close();
        }
    }

    fn is_decided(&self) -> bool {
        matches!(self.stage, Stage::Closing { .. } | Stage::Closed)
    }

    fn hear(&mut self, id: EntityId, word: Word, now: Duration) {
        let (is_decided, table) = (self.is_decided(), &mut self.table);
        if let (Word::Says(message), Some(member)) = (&word, table.find(id)) {
            table.members[member].heard(message, now);
        }
        match (word, table.find(id)) {
            // One who has lost its seat may still be sending what it differed by.
            (Word::Says(piece @ ToRoom::State { .. }), _) => {
                let seat = self.recording.players.iter().position(|player| player.id == id);
                if let Some((seat, play)) = seat.zip(self.play.as_mut()) {
                    play.hear(table, seat as Seat, piece, now);
                }
            }
            _ if is_decided => {}
            (Word::Watches, None) => table.members.push(Member::new(id, None, now)),
            (Word::Watches, _) | (_, None) => {}
            (Word::Attends(session), Some(member)) => self.attend(member, session, now),
            (Word::Leaves, Some(member)) => table.vacate(member, Reason::Left),
            (Word::Says(ToRoom::Ping(KEEP_ALIVE)), _) => {}
            (Word::Says(ToRoom::Ping(number)), Some(member)) => {
                table.send(member, &FromRoom::Pong(number));
            }
            (Word::Says(ToRoom::Join { id, have, predicts }), Some(member)) => {
                if id == self.recording.id {
                    let member = &mut table.members[member];
                    (member.away_since, member.predicts) = (None, predicts);
                    member.restart(have);
                }
            }
            (Word::Says(message), Some(member)) => {
                let Member { seat, is_playing, .. } = table.members[member];
                if let Some((seat, play)) = seat.filter(|_| is_playing).zip(self.play.as_mut()) {
                    play.hear(table, seat, message, now);
                }
            }
        }
    }

    fn attend(&mut self, index: usize, session: Option<Session>, now: Duration) {
        let member = &mut self.table.members[index];
        (member.session, member.joining, member.is_playing) = (session, None, false);
        (member.heard_at, member.is_silent) = (None, false);
        member.away_since.get_or_insert(now);

        let Recording { id, room, pace, frame_rate, players, .. } = self.recording.for_players();
        let check_every = match &self.kind.model {
            Model::Frames(rules, _) => rules.frames_per_check(),
            Model::Turns(..) => 0,
        };
        let offer = Offer { id, room, pace, frame_rate, check_every, players, seat: member.seat };
        self.table.send(index, &FromRoom::Offer(Box::new(offer)));
        self.table.tell_absences(index, now);
    }

    fn advance(&mut self, now: Duration) {
        if now >= self.review_at {
            let lateness = now - std::mem::replace(&mut self.review_at, now + REVIEW);
            self.table.members.iter_mut().for_each(|it| it.check_silence(lateness, now));
            self.time_out(now);
        }
        if let Stage::Loading { until } = self.stage {
            let mut players = self.table.members.iter().filter(|member| member.seat.is_some());
            if now >= until || !self.table.departed.is_empty() {
                self.decide(Err(Reason::Cancelled), Vec::new(), now);
            } else if players.all(|member| member.joining.is_some()) {
                self.begin(now);
            }
        }
        self.start_members(now);
        if let (Stage::Playing, Some(play)) = (self.stage, &mut self.play) {
            let table = &mut self.table;
            let verdict = play.advance(table, now);
            table.announce_presence(self.kind.patience, now);
            let told = table.effects.len();
            play.publish(table, verdict.is_some());
            if let Some(verdict) = verdict {
                let farewells = table.effects.split_off(told);
                self.decide(verdict, farewells, now);
            }
        }
        if let Stage::Closing { until } = self.stage
            && (now >= until || !self.play.as_ref().is_some_and(|play| play.awaits_evidence()))
        {
            self.close();
        }
    }

    fn start_members(&mut self, now: Duration) {
        let (Stage::Playing, Some(play), table) = (self.stage, &mut self.play, &mut self.table)
        else {
            return;
        };
        for index in 0..table.members.len() {
            let (member, told) = (&mut table.members[index], table.effects.len());
            let is_due =
                now >= member.start_at && (member.seat.is_some() || now >= self.spectators_at);
            let Some(have) = member.joining.take_if(|_| is_due) else { continue };
            member.is_playing = true;
            member.life += 1;
            let is_astray = std::mem::take(&mut member.is_astray);
            play.start(table, index, have.filter(|_| !is_astray), now);

            let size = |effect: &Effect| {
                if let Effect::Send(.., it) = effect { it.bytes().len() } else { 0 }
            };
            let bytes: usize = table.effects[told..].iter().map(size).sum();
            let (member, cost) =
                (&mut table.members[index], Duration::from_secs(bytes as u64) / START_BYTES);
            member.start_at = now + cost.max(START_GAP);
            if member.seat.is_none() {
                self.spectators_at = self.spectators_at.max(now.saturating_sub(REVIEW)) + cost;
            }
        }
    }

    fn time_out(&mut self, now: Duration) {
        let is_late = |it: &Member| it.deadline(self.kind.patience).is_some_and(|at| now >= at);
        while self.stage == Stage::Playing
            && let Some(member) = self.table.members.iter().position(is_late)
        {
            self.table.remove(member, Reason::TimedOut);
        }
    }

    fn begin(&mut self, now: Duration) {
        const VETTED: &str = "the lobby has read the entries";
        let Recording { seed, players, .. } = &self.recording;
        let (seed, kind) = (seed.expect("the server has the seed"), &self.kind);
        self.play = Some(match &kind.model {
            Model::Frames(rules, logic) => {
                let referee = logic.as_ref().map(|logic| {
                    let judge = (logic.start)(seed, players).expect(VETTED);
                    lockstep::Referee::new(logic, judge, self.secret)
                });
                Box::new(lockstep::Lockstep::new(kind, *rules, referee, (seed, players.len()), now))
            }
            Model::Turns(rules, start) => {
                let (start, players) = (start.clone(), players.clone());
                let start = Box::new(move || start(seed, &players).expect(VETTED));
                Box::new(turns::Turns::new(*rules, start, now + kind.longest))
            }
        });
        self.stage = Stage::Playing;
        tracing::debug!("a match has started");
    }

    fn decide(&mut self, verdict: Verdict, farewells: Vec<Effect>, now: Duration) {
        self.stage = Stage::Closing { until: now + EVIDENCE };
        self.play.iter().for_each(|play| play.record(&mut self.recording));
        let paid = verdict.and_then(|result| {
            let mail = guard(|| self.mail(&result)).flatten().map_err(|cause| {
                tracing::error!(cause, "a result could not be mailed, so its match has none");
                self.table.effects.push(Effect::Report(Report::Panicked(cause)));
                Reason::Failed
            })?;
            Ok((result, mail))
        });
        let (reason, result, mut mail) = match paid {
            Ok((result, mail)) => (Reason::Finished, Some(result), mail.into_iter()),
            Err(reason) => (reason, None, Vec::new().into_iter()),
        };
        tracing::debug!(%reason, "a match has ended");
        let word = |member: &Member| {
            let word = guard(|| self.play.as_ref()?.last_word(member.seat)).ok()??;
            Some((member.id, Raw::new(&word.encode())))
        };
        let last_words = self
            .table
            .members
            .iter()
            .filter(|_| reason != Reason::Failed)
            .filter_map(word)
            .collect();
        let recording = &mut self.recording;
        (recording.reason, recording.result) = (reason, result.clone());
        let farewells = farewells.into_iter().filter_map(|effect| match effect {
            Effect::Send(id, session, message) => Some((id, session, message)),
            Effect::Report(_) => None,
        });
        let decision = Decision {
            results: self.tickets.iter().map(|&ticket| (ticket, mail.next())).collect(),
            ending: Ending {
                result,
                cause: (reason == Reason::Cancelled).then_some(Cause::NotLoaded),
                ..Ending::new(Some(recording.id.clone()), recording.room.clone(), reason)
            },
            farewells: farewells.collect(),
            last_words,
            copy: self.play.is_some().then(|| recording.for_players().encode()),
        };
        self.table.effects.push(Effect::Report(Report::Decided(Box::new(decision))));
    }

    /// Each seat's mail.
    fn mail(&self, result: &Raw) -> Result<Vec<Raw>, String> {
        let fit = |what: &str, value: Raw, limit: usize| match value.bytes().len() {
            size if size > limit => {
                Err(format!("{what} has {size} bytes, over the limit of {limit}"))
            }
            _ => Ok(value),
        };
        let Recording { id, players, flags, .. } = &self.recording;
        let mail = players.iter().zip(0..).map(|(player, seat)| {
            let flags = flags.iter().filter(|flag| flag.seat == seat);
            let played = Played {
                id: id.clone(),
                players: players.iter().map(|player| player.id).collect(),
                seat,
                entry: player.entry.clone(),
                result: fit("the result", result.clone(), MAX_ENTRY_BYTES)?,
                stayed: self.table.seated[usize::from(seat)],
                flags: flags.map(|flag| flag.reason.clone()).collect(),
            };
            let mail = (self.kind.mail)(played).map_err(|error| error.to_string())?;
            fit("the mail", mail, MAX_MAIL_BYTES)
        });
        mail.collect()
    }

    fn close(&mut self) {
        if std::mem::replace(&mut self.stage, Stage::Closed) != Stage::Closed {
            let recording = self.play.take().map(|play| {
                play.record(&mut self.recording);
                Box::new(self.recording.clone())
            });
            self.table.effects.push(Effect::Report(Report::Closed(recording)));
        }
    }
}
