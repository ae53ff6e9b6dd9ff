//! Runs a match's rules: the confirmed state, and the predicted one that a rollback discards.

use std::collections::VecDeque;

use zonecast_protocol::Raw;
use zonecast_protocol::room::{Frame, FrameEvent, Lockstep, Seat, differences};

use crate::Error;

#[derive(Debug)]
pub(super) struct MatchSimulation<L> {
    pub confirmed: L,
    /// The last confirmed frame.
    pub frame: u32,
    pub is_over: bool,
    predicted: Option<L>,
    /// For each predicted frame, whether it has one of this player's inputs.
    predictions: VecDeque<bool>,
    pub tests_sync: bool,
}

impl<L: Lockstep> MatchSimulation<L> {
    pub fn new(confirmed: L, frame: u32, tests_sync: bool) -> MatchSimulation<L> {
        let is_over = confirmed.result().is_some();
        let (predicted, predictions) = Default::default();
        MatchSimulation { confirmed, frame, is_over, predicted, predictions, tests_sync }
    }

    pub fn shown(&self) -> &L {
        self.predicted.as_ref().unwrap_or(&self.confirmed)
    }

    pub fn shown_frame(&self) -> u32 {
        self.frame + self.predictions.len() as u32
    }

    /// How many of this player's inputs the prediction has used.
    pub fn inputs_predicted(&self) -> usize {
        self.predictions.iter().filter(|&&has_input| has_input).count()
    }

    /// Runs the next frame. Returns how many predicted frames that proves wrong.
    pub fn confirm(&mut self, events: &[FrameEvent], own: Option<Seat>) -> Result<usize, Error> {
        let frame = Frame::decode(self.frame + 1, events);
        let before = self.tests_sync.then(|| Raw::of(&self.confirmed));
        self.confirmed.step(&frame);
        (self.frame, self.is_over) = (frame.number, self.confirmed.result().is_some());
        if let Some(before) = before {
            self.test_sync(&before, &frame)?;
        }

        let is_right = match (self.predictions.front(), events) {
            (None, _) | (Some(false), []) => true,
            (Some(true), [FrameEvent::Input(seat, _)]) => Some(*seat) == own,
            _ => false,
        };
        let wrong = if is_right { 0 } else { self.predictions.len() };
        self.predictions.pop_front();
        if !is_right || self.predictions.is_empty() || self.is_over {
            self.drop_predictions();
        }
        Ok(wrong)
    }

    /// Goes back to the saved state and runs the frame again, which has to come out the same.
    fn test_sync(&self, before: &Raw, frame: &Frame<L::Input>) -> Result<(), Error> {
        let mut again: L = before.decode().map_err(Error::decode)?;
        again.step(frame);
        self.compare(&again)
    }

    /// Fails unless the confirmed state, made a second time, is the same.
    pub fn compare(&self, again: &L) -> Result<(), Error> {
        let [first, second] = [&self.confirmed, again].map(Raw::of);
        if first == second {
            return Ok(());
        }
        match differences(first.bytes(), second.bytes()).map_err(Error::decode)? {
            differences if differences.is_empty() => Ok(()),
            differences => Err(Error::Nondeterministic { frame: self.frame, differences }),
        }
    }

    pub fn drop_predictions(&mut self) {
        self.predicted = None;
        self.predictions.clear();
    }

    /// Predicts one more frame, in which the others do nothing new. Returns false past the end.
    pub fn predict_frame(&mut self, own: Option<FrameEvent>) -> bool {
        if self.shown().result().is_some() {
            return false;
        }
        let frame = Frame::decode(self.shown_frame() + 1, &own);
        self.predicted.get_or_insert_with(|| self.confirmed.clone()).step(&frame);
        self.predictions.push_back(own.is_some());
        true
    }
}
