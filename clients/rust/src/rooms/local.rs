//! A lockstep match that runs offline, with no server.

use std::time::Duration;

use zonecast_protocol::Raw;
use zonecast_protocol::room::{FrameEvent, Lockstep, MatchPlayer, Seat, Setup};

use super::inputs::PendingInputs;
use super::simulation::MatchSimulation;
use crate::Error;

/// A lockstep match whose frames are made here, from the inputs that it is given: for practice, for
/// several players at one screen, and for testing rules.
#[derive(Debug)]
pub struct LocalMatch<L> {
    simulation: MatchSimulation<L>,
    inputs: Vec<PendingInputs>,
    /// What it started from, until the sync test has started from it again.
    setup: Option<([u32; 4], Vec<MatchPlayer>)>,
    period: Duration,
    /// Since the last frame.
    elapsed: Duration,
}

impl<L: Lockstep> LocalMatch<L> {
    /// Starts a match of `frame_rate` frames a second.
    ///
    /// # Panics
    /// If that is 0.
    pub fn new(setup: Setup<L::Entry>, frame_rate: u32) -> LocalMatch<L> {
        let players = setup.players.iter().zip(&setup.entries);
        let players =
            players.map(|(&id, entry)| MatchPlayer { id, entry: Raw::of(entry) }).collect();
        LocalMatch {
            setup: Some((setup.random.clone().into(), players)),
            inputs: setup.entries.iter().map(|_| PendingInputs::default()).collect(),
            simulation: MatchSimulation::new(L::start(setup), 0, false),
            period: Duration::from_secs(1) / frame_rate,
            elapsed: Duration::ZERO,
        }
    }

    /// Runs every frame twice, as [`MatchOptions::sync_test`](crate::MatchOptions::sync_test) does.
    #[must_use]
    pub fn sync_test(mut self) -> LocalMatch<L> {
        self.simulation.tests_sync = true;
        self
    }

    /// Queues an input for a seat. One runs in each frame.
    ///
    /// # Errors
    /// [`Error::Unsendable`] if there is no such seat, or a server would not take it.
    pub fn input(&mut self, seat: Seat, input: &L::Input) -> Result<(), Error> {
        let inputs = self.inputs.get_mut(usize::from(seat));
        inputs.ok_or_else(|| Error::Unsendable(format!("there is no seat {seat}")))?.push(input)
    }

    /// Runs the frames that fall within the next `span`, until the match has a result.
    ///
    /// # Errors
    /// [`Error::Nondeterministic`], from the sync test.
    pub fn advance(&mut self, span: Duration) -> Result<(), Error> {
        if let Some((seed, players)) = self.setup.take().filter(|_| self.simulation.tests_sync) {
            let setup = Setup::decode(seed, &players).map_err(Error::decode)?;
            self.simulation.compare(&L::start(setup))?;
        }
        self.elapsed += span;
        while self.elapsed >= self.period && !self.simulation.is_over {
            self.elapsed -= self.period;
            let seats = self.inputs.iter_mut().zip(0..);
            let events: Vec<_> =
                seats.filter_map(|(it, seat)| Some(FrameEvent::Input(seat, it.take()?))).collect();
            self.simulation.confirm(&events, None)?;
        }
        Ok(())
    }

    /// The state after the last frame.
    pub fn state(&self) -> &L {
        &self.simulation.confirmed
    }

    /// The last frame that has run.
    pub fn frame(&self) -> u32 {
        self.simulation.frame
    }

    /// How far it is towards the next frame, from 0 to 1, for drawing between two.
    pub fn fraction(&self) -> f64 {
        self.elapsed.div_duration_f64(self.period).min(1.0)
    }
}
