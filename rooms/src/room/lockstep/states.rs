//! Collects states that clients upload: an agreed one for players who rejoin, and both sides of a desync.

use std::collections::BTreeMap;

use zonecast_protocol::room::recording::Desync;
use zonecast_protocol::room::{FromRoom, Seat};
use zonecast_protocol::{Raw, checksum, pack};

use crate::room::roster::Roster;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Purpose {
    Snapshot,
    /// Of the desync with this index.
    Theirs(usize),
    Agreed(usize),
}

/// An agreed state on its way.
#[derive(Debug)]
struct AskedSnapshot {
    frame: u32,
    sum: u32,
    /// A checksum is easy to forge, so this many have to send the very same bytes.
    needed: usize,
    received: Vec<Raw>,
}

#[derive(Debug, Default)]
pub(super) struct StateUploads {
    /// By seat and frame, with what has come so far.
    wanted: BTreeMap<(Seat, u32), (Vec<Purpose>, Vec<u8>)>,
    candidate: Option<AskedSnapshot>,
    /// The latest agreed state, with its frame.
    pub snapshot: Option<(u32, Raw)>,
    pub desyncs: Vec<Desync>,
}

impl StateUploads {
    fn ask(&mut self, roster: &mut Roster, seat: Seat, frame: u32, purpose: Purpose) {
        let (purposes, _) = self.wanted.entry((seat, frame)).or_insert_with(|| {
            roster.send_to(seat, &FromRoom::Show(frame));
            Default::default()
        });
        purposes.push(purpose);
    }

    /// The frame of the last snapshot that was asked for.
    pub fn last_asked(&self) -> u32 {
        self.candidate.as_ref().map_or(0, |candidate| candidate.frame)
    }

    pub fn ask_snapshot(&mut self, roster: &mut Roster, seats: &[Seat], frame: u32, sum: u32) {
        self.wanted.retain(|_, (purposes, _)| {
            purposes.retain(|purpose| *purpose != Purpose::Snapshot);
            !purposes.is_empty()
        });
        self.candidate =
            Some(AskedSnapshot { frame, sum, needed: seats.len(), received: Vec::new() });
        seats.iter().for_each(|&seat| self.ask(roster, seat, frame, Purpose::Snapshot));
    }

    /// Notes a seat's first desync, and asks for the states that it lacks. `witness` has the agreed one.
    pub fn record_desync(&mut self, roster: &mut Roster, desync: Desync, witness: Option<Seat>) {
        let Desync { frame, seat, .. } = desync;
        if self.desyncs.iter().any(|earlier| earlier.seat == seat) {
            return;
        }
        let index = self.desyncs.len();
        self.ask(roster, seat, frame, Purpose::Theirs(index));
        if let Some(witness) = witness.filter(|_| desync.agreed.is_none()) {
            self.ask(roster, witness, frame, Purpose::Agreed(index));
        }
        self.desyncs.push(desync);
    }

    pub fn awaits_desync_states(&self) -> bool {
        self.wanted.values().flat_map(|(purposes, _)| purposes).any(|it| *it != Purpose::Snapshot)
    }

    /// Takes a piece of a state, unless it was not asked for or is not the next.
    pub fn receive(&mut self, seat: Seat, frame: u32, total: u32, offset: u32, piece: &[u8]) {
        let (total, offset) = (total as usize, offset as usize);
        let Some((_, bytes)) = self.wanted.get_mut(&(seat, frame)) else { return };
        if offset != bytes.len() || offset + piece.len() > total {
            return;
        }
        bytes.extend_from_slice(piece);
        if bytes.len() < total {
            return;
        }
        let (purposes, bytes) = self.wanted.remove(&(seat, frame)).expect("it was just found");
        let Ok(state) = pack::clean(&bytes).map(|bytes| Raw::new(&bytes)) else { return };
        for purpose in purposes {
            match purpose {
                Purpose::Snapshot => self.consider(&state),
                Purpose::Theirs(index) => self.desyncs[index].theirs = Some(state.clone()),
                Purpose::Agreed(index) => self.desyncs[index].agreed = Some(state.clone()),
            }
        }
    }

    fn consider(&mut self, state: &Raw) {
        let Some(AskedSnapshot { frame, sum, needed, received }) = &mut self.candidate else {
            return;
        };
        if checksum::of_packed(state.bytes()) == Ok(*sum) {
            received.push(state.clone());
        }
        if received.len() == *needed && received.iter().all(|it| *it == received[0]) {
            self.snapshot = Some((*frame, state.clone()));
            received.clear();
        }
    }
}
