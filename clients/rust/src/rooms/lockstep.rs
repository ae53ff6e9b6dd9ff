//! Playing a lockstep match: frames come in and are run on time, and inputs and checksums go out.

use std::collections::VecDeque;
use std::time::Duration;

use zonecast_protocol::Raw;
use zonecast_protocol::room::recording::MAX_FRAMES;
use zonecast_protocol::room::{
    FrameEvent, FrameRun, FromRoom, Lockstep, MatchOffer, MatchStart, Pace, Seat, Setup, ToRoom,
};

use super::channel::RoomChannel;
use super::inputs::{PendingInputs, messages};
use super::pacing::Pacing;
use super::reports::Reports;
use super::simulation::MatchSimulation;
use crate::{Ending, Error, Session, Status};

/// How often a player who runs ahead sends what it has done.
const BATCH: Duration = Duration::from_millis(500);

/// The seed of the state that is shown before the start. The real one would let a player pick its match.
const PLACEHOLDER_SEED: [u32; 4] = [1, 2, 3, 4];

/// How to play a [`Match`]. The default shows only confirmed frames.
#[derive(Clone, Copy, Debug)]
pub struct MatchOptions {
    predicts: bool,
    tests_sync: bool,
    catch_up: u32,
}

impl Default for MatchOptions {
    fn default() -> MatchOptions {
        MatchOptions { predicts: false, tests_sync: false, catch_up: 64 }
    }
}

impl MatchOptions {
    /// Runs ahead of the confirmed frames, so that a player's own inputs show sooner, and goes back when
    /// another's turns up. It goes at most a second ahead.
    #[must_use]
    pub fn rollback(self) -> MatchOptions {
        MatchOptions { predicts: true, ..self }
    }

    /// Rolls back every frame, by saving and loading, and fails if it then comes out differently. That
    /// finds state which is not saved, and rules which read a clock or a static.
    #[must_use]
    pub fn sync_test(self) -> MatchOptions {
        MatchOptions { tests_sync: true, ..self }
    }

    /// Sets the most confirmed frames that one update runs. The default is 64.
    #[must_use]
    pub fn catch_up(self, frames: u32) -> MatchOptions {
        MatchOptions { catch_up: frames.max(1), ..self }
    }
}

/// What a [`Match`] has counted.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct MatchStats {
    /// Confirmed frames that it has run.
    pub frames: u64,
    /// Times that a prediction was wrong.
    pub rollbacks: u64,
    /// The most frames that one of those undid.
    pub deepest_rollback: u32,
    /// Times that the room has named this player as differing.
    pub desyncs: u64,
    /// How many frames go by, at present, before the one in which an input would show.
    pub input_delay: u32,
}

/// One player's or spectator's copy of a lockstep match. It rejoins by itself after a lost connection.
#[derive(Debug)]
pub struct Match<L> {
    channel: RoomChannel,
    options: MatchOptions,
    simulation: MatchSimulation<L>,
    pacing: Pacing,
    inputs: PendingInputs,
    reports: Reports,
    /// The frames that have come and not been run.
    frames: VecDeque<Vec<FrameEvent>>,
    /// The room's newest frame at its last start; `None` while it waits for another start.
    newest_at_start: Option<u32>,
    /// Whether its state is one to go on from.
    is_in_sync: bool,
    has_started: bool,
    /// The frame that the room's next run follows.
    stream_at: u32,
    /// It has sent all its inputs up to this frame.
    promised: u32,
    /// The inputs of frames that it has run ahead, and has yet to send.
    batch: Vec<(u32, Raw)>,
    send_batch_at: Duration,
    /// All that it has run ahead since the last start. The room may not have got the last of them.
    taken: Vec<Raw>,
    desyncs: Vec<(u32, Seat)>,
    ending: Option<Ending>,
    stats: MatchStats,
}

impl<L: Lockstep> Match<L> {
    /// Tells the session's open room that this player has loaded.
    ///
    /// # Errors
    /// [`Error::Unsendable`] if no lockstep room is open, or [`Error::Decode`] if it is another game's.
    pub fn join(session: &mut Session, mut options: MatchOptions) -> Result<Match<L>, Error> {
        let channel = RoomChannel::open(session, false)?;
        let offer = &channel.offer;
        if offer.frame_rate == 0 || offer.check_every == 0 {
            return Err(Error::Decode("the room has no frame rate".into()));
        }
        options.predicts &= offer.seat.is_some() && offer.pace != Pace::Ahead;
        let state = initial_state(offer, PLACEHOLDER_SEED)?;
        let simulation = MatchSimulation::new(state, 0, options.tests_sync);
        if options.tests_sync {
            simulation.compare(&initial_state(offer, PLACEHOLDER_SEED)?)?;
        }
        let mut joined = Match {
            simulation,
            pacing: Pacing::new(offer.frame_rate, session.stats().rtt.as_secs_f64()),
            channel,
            options,
            inputs: PendingInputs::default(),
            reports: Reports::default(),
            frames: VecDeque::new(),
            newest_at_start: None,
            is_in_sync: false,
            has_started: false,
            stream_at: 0,
            promised: 0,
            batch: Vec::new(),
            send_batch_at: Duration::ZERO,
            taken: Vec::new(),
            desyncs: Vec::new(),
            ending: None,
            stats: MatchStats::default(),
        };
        joined.update(session).map(|()| joined)
    }

    /// Queues an input, which the next update sends. It runs once, in the first frame that it can
    /// reach and that has no other of this player's.
    ///
    /// # Errors
    /// [`Error::Unsendable`] for a spectator, for one over 1 KiB, and while 128 wait.
    pub fn input(&mut self, input: &L::Input) -> Result<(), Error> {
        self.seat().ok_or_else(|| Error::unsendable("a spectator has no inputs"))?;
        self.inputs.push(input)
    }

    /// Runs the frames that are due as of the session's last update. Call it for each drawn frame.
    ///
    /// # Errors
    /// [`Error::Nondeterministic`] from the sync test, or [`Error::Decode`] if a state cannot be read.
    pub fn update(&mut self, session: &mut Session) -> Result<(), Error> {
        while let Some((at, message)) = self.channel.read() {
            self.receive_message(message, at.as_secs_f64(), session)?;
        }
        if self.ending.is_some() {
            self.simulation.drop_predictions();
            return self.confirm(u32::MAX);
        }
        if self.newest_at_start.is_none() {
            return Ok(());
        }
        let (now, newest) = (session.now(), self.newest());
        let mut outgoing = Vec::new();
        if self.runs_ahead() {
            if session.status() != Status::Playing {
                return Ok(());
            }
            outgoing = self.run_ahead(now)?;
            if outgoing.is_empty() {
                return Ok(());
            }
        } else {
            let seconds = now.as_secs_f64();
            let ping = self.pacing.ping(seconds).filter(|_| self.seat().is_some());
            outgoing.extend(ping.map(ToRoom::Ping));
            outgoing.extend(self.assign_frames(seconds));
            if self.options.predicts {
                self.predict(seconds)?;
            } else {
                self.pacing.advance(seconds, self.pacing.buffered(seconds), f64::from(newest + 1));
                self.confirm(self.pacing.position() as u32)?;
            }
        }
        if self.seat().is_some() {
            outgoing.extend(self.reports.flush(&self.simulation, now));
        }
        outgoing.iter().for_each(|message| self.channel.send(session, message));
        Ok(())
    }

    /// The state to draw, which is a prediction if it rolls back.
    pub fn state(&self) -> &L {
        self.simulation.shown()
    }

    /// The last frame that [`Match::state`] has run.
    pub fn frame(&self) -> u32 {
        self.simulation.shown_frame()
    }

    /// How far it is towards the next frame, from 0 to 1, for drawing between two.
    pub fn fraction(&self) -> f64 {
        (self.pacing.position() - f64::from(self.frame())).clamp(0.0, 1.0)
    }

    /// How long until frames begin, and zero from then on. It is `None` until everyone has loaded, and
    /// until then the state is only a stand-in, made from another seed.
    pub fn starts_in(&self) -> Option<Duration> {
        let frames = (-self.pacing.position()).max(0.0);
        self.has_started
            .then(|| Duration::from_secs_f64(frames / f64::from(self.channel.offer.frame_rate)))
    }

    /// The state that no rollback will change.
    pub fn confirmed(&self) -> &L {
        &self.simulation.confirmed
    }

    /// The last frame that [`Match::confirmed`] has run.
    pub fn confirmed_frame(&self) -> u32 {
        self.simulation.frame
    }

    /// This player's seat; `None` for a spectator.
    pub fn seat(&self) -> Option<Seat> {
        self.channel.offer.seat
    }

    /// Whether it has had its start, and is no more than a second behind the frames that have come.
    pub fn is_current(&self) -> bool {
        let reach = self.simulation.frame + self.channel.offer.frame_rate;
        self.newest_at_start.is_some_and(|at_start| reach >= at_start.max(self.newest()))
    }

    /// Each seat that the room has named as differing, after the frame at which it did.
    pub fn named(&self) -> &[(u32, Seat)] {
        &self.desyncs
    }

    /// How it has ended, once its last frames have run.
    pub fn ending(&self) -> Option<&Ending> {
        self.ending.as_ref().filter(|_| self.frames.is_empty())
    }

    /// What it has counted.
    pub fn stats(&self) -> MatchStats {
        self.stats
    }

    fn newest(&self) -> u32 {
        self.simulation.frame + self.frames.len() as u32
    }

    fn runs_ahead(&self) -> bool {
        self.channel.offer.pace == Pace::Ahead && self.seat().is_some()
    }

    fn receive_message(
        &mut self,
        message: FromRoom,
        at: f64,
        session: &mut Session,
    ) -> Result<(), Error> {
        match message {
            FromRoom::Offer(offer) => {
                let have = self.is_in_sync.then(|| self.newest());
                self.newest_at_start = None;
                let join = ToRoom::Join { id: offer.id, have, predicts: self.options.predicts };
                self.channel.send(session, &join);
            }
            FromRoom::Start(start) => self.apply_start(start, at)?,
            FromRoom::Frames(run) => self.receive_frames(&run, at)?,
            FromRoom::Pong(number) => self.pacing.pong(number, at),
            FromRoom::Show(frame) => {
                if let Some(state) = self.reports.state_at(frame) {
                    session.room_client.upload(frame, state);
                }
            }
            FromRoom::Desync(frame, seat) => {
                self.desyncs.push((frame, seat));
                if Some(seat) == self.seat() {
                    self.stats.desyncs += 1;
                    self.is_in_sync = false;
                }
            }
            FromRoom::Refused(reason) => tracing::warn!(reason, "the room has refused this player"),
            FromRoom::End(ending) => self.ending = Some(ending.into()),
            _ => {}
        }
        Ok(())
    }

    fn apply_start(&mut self, start: MatchStart, at: f64) -> Result<(), Error> {
        let state = match start.state {
            Some(state) => Some(state.decode().map_err(Error::decode)?),
            None if start.frame == 0 => Some(initial_state(&self.channel.offer, start.seed)?),
            None if start.frame <= self.newest() => None,
            None => return Err(Error::Decode("the room has skipped some frames".into())),
        };
        self.reports.restart(start.life, state.is_none());
        if let Some(state) = state {
            self.simulation = MatchSimulation::new(state, start.frame, self.options.tests_sync);
            self.frames.clear();
        }
        self.simulation.drop_predictions();
        let lost = self.taken.len().min(self.inputs.applied.saturating_sub(start.applied) as usize);
        self.inputs.give_back(self.taken.drain(self.taken.len() - lost..));
        self.taken.clear();
        self.inputs.restart(start.applied);
        self.pacing.restart(start.newest, at + f64::from(start.in_ms) / 1000.0);
        self.batch.clear();
        (self.stream_at, self.promised, self.is_in_sync) = (start.frame, 0, true);
        (self.newest_at_start, self.has_started) = (Some(start.newest), true);
        Ok(())
    }

    fn receive_frames(&mut self, run: &FrameRun, at: f64) -> Result<(), Error> {
        let Some(newest_at_start) = self.newest_at_start else { return Ok(()) };
        if run.frames > MAX_FRAMES.saturating_sub(self.stream_at) {
            let reason = "the room has sent more frames than a match can have";
            return Err(Error::Decode(reason.into()));
        }
        // A start may go back over frames that are already here.
        let known = self.newest().saturating_sub(self.stream_at);
        self.frames.extend((known + 1..=run.frames).map(|frame| run.at(frame).cloned().collect()));
        self.stream_at += run.frames;
        if self.stream_at > newest_at_start {
            self.pacing.arrived(self.stream_at, at);
        }
        Ok(())
    }

    /// Runs the frames that have come, up to `last`.
    fn confirm(&mut self, last: u32) -> Result<(), Error> {
        let (own, counted_from) = (self.seat(), self.newest_at_start.unwrap_or(u32::MAX));
        for _ in 0..self.options.catch_up {
            if self.simulation.is_over {
                self.frames.clear();
            }
            let Some(events) = self.frames.pop_front_if(|_| self.simulation.frame < last) else {
                break;
            };
            let undone = self.simulation.confirm(&events, own)?;
            self.stats.frames += 1;
            self.stats.rollbacks += u64::from(undone > 0);
            self.stats.deepest_rollback = self.stats.deepest_rollback.max(undone as u32);
            let is_own = |event: &FrameEvent| matches!(event, FrameEvent::Input(seat, _) if Some(*seat) == own);
            if self.simulation.frame > counted_from && events.iter().any(is_own) {
                self.inputs.acknowledge(self.inputs.applied + 1);
            }
            if own.is_some() {
                self.reports.record_frame(&self.simulation, &self.channel.offer)?;
            }
        }
        Ok(())
    }

    /// Gives new inputs their frames, and in a strict room lets the next frames go ahead.
    fn assign_frames(&mut self, now: f64) -> Vec<ToRoom> {
        if self.seat().is_none() || self.simulation.is_over || !self.is_current() {
            return Vec::new();
        }
        let (newest, lead) = (self.newest(), self.pacing.lead().ceil() as u32);
        let is_strict = self.channel.offer.pace == Pace::Strict;
        let earliest = match is_strict {
            true => (self.promised + 1).max(newest + lead + 1),
            false => {
                (self.pacing.reach(now) as u32).min(newest + lead + self.channel.offer.frame_rate)
                    + 1
            }
        };
        let earliest = earliest.max(self.frame() + 1);
        if self.frame() > 0 && self.state().result().is_none() {
            self.stats.input_delay = earliest - self.frame() - 1;
        }
        let (seq, inputs) = self.inputs.assign_frames(earliest);
        let through =
            inputs.last().map_or(if is_strict { newest + lead + 1 } else { 0 }, |it| it.0);
        if inputs.is_empty() && through <= self.promised {
            return Vec::new();
        }
        self.promised = self.promised.max(through);
        messages(seq, &inputs, through)
    }

    fn predict(&mut self, now: f64) -> Result<(), Error> {
        self.confirm(u32::MAX)?;
        let mut last = self.newest() + self.channel.offer.frame_rate;
        if self.channel.offer.pace == Pace::Strict {
            last = last.min(self.promised.max(self.newest()));
        }
        self.pacing.advance(now, self.pacing.predicted(now), f64::from(last + 1));
        let (last, seat) = (last.min(self.pacing.position() as u32), self.seat());
        let mut used = self.simulation.inputs_predicted();
        while self.frames.is_empty() && self.frame() < last {
            let due = self.inputs.due(used, self.frame() + 1);
            used += usize::from(due.is_some());
            let own = seat.zip(due).map(|(seat, input)| FrameEvent::Input(seat, input.clone()));
            if !self.simulation.predict_frame(own) {
                break;
            }
        }
        Ok(())
    }

    /// Makes its own frames, and returns a batch of them when one is due.
    fn run_ahead(&mut self, now: Duration) -> Result<Vec<ToRoom>, Error> {
        self.confirm(u32::MAX)?;
        if !self.frames.is_empty() || self.newest_at_start.is_some_and(|it| self.stream_at < it) {
            return Ok(Vec::new());
        }
        self.pacing.run_free(now.as_secs_f64());
        while self.simulation.frame < self.pacing.position() as u32 && !self.simulation.is_over {
            let input = self.inputs.take();
            self.taken.extend(input.clone());
            self.batch.extend(input.clone().map(|input| (self.simulation.frame + 1, input)));
            self.frames.push_back(Vec::from_iter(input.map(|input| FrameEvent::Input(0, input))));
            self.confirm(u32::MAX)?;
        }
        let through = self.simulation.frame;
        if through <= self.promised || now < self.send_batch_at && !self.simulation.is_over {
            return Ok(Vec::new());
        }
        let inputs = std::mem::take(&mut self.batch);
        self.send_batch_at = now + BATCH;
        self.promised = through;
        Ok(messages(self.inputs.applied + 1 - inputs.len() as u32, &inputs, through))
    }
}

fn initial_state<L: Lockstep>(offer: &MatchOffer, seed: [u32; 4]) -> Result<L, Error> {
    Ok(L::start(Setup::decode(seed, &offer.players).map_err(Error::decode)?))
}
