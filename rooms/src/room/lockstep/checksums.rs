//! Compares the players' state checksums with each other's, or with the referee's.

use std::collections::BTreeMap;

use zonecast_protocol::room::Seat;

#[derive(Debug, PartialEq, Eq)]
pub(super) enum VoteResult<T> {
    Majority(T),
    /// There can be no majority, however the rest vote.
    Tie,
    Open,
}

/// Counts the votes of those who have one. A majority is over half, and at least `least`.
pub(super) fn count_votes<T: PartialEq + Clone>(
    votes: &[Option<T>],
    least: usize,
) -> VoteResult<T> {
    let count = |vote: &Option<T>| votes.iter().filter(|other| *other == vote).count();
    let leader = votes.iter().filter(|vote| vote.is_some()).max_by_key(|vote| count(vote));
    let (lead, needed) = (leader.map_or(0, count), (votes.len() / 2 + 1).max(least));
    match leader {
        Some(Some(winner)) if lead >= needed => VoteResult::Majority(winner.clone()),
        _ if lead + count(&None) < needed => VoteResult::Tie,
        _ => VoteResult::Open,
    }
}

#[derive(Debug, PartialEq, Eq)]
pub(super) enum Disagreement {
    /// These seats have another state at this frame than the one that counts.
    Desynced(u32, Vec<Seat>),
    /// The referee has to run as far as this frame.
    Dispute(u32),
    /// There is no referee and no majority. These two seats differ.
    Tie(u32, [Seat; 2]),
}

#[derive(Debug)]
pub(super) struct Checksums {
    /// By frame, the referee's checksum or else the majority's.
    pub agreed: BTreeMap<u32, u32>,
    /// Checksums that have yet to be judged, by frame and seat.
    open: BTreeMap<u32, Vec<Option<u32>>>,
    /// By seat, the last frame that it has reported.
    pub reached: Vec<u32>,
}

impl Checksums {
    pub fn new(seats: usize) -> Checksums {
        Checksums { agreed: BTreeMap::new(), open: BTreeMap::new(), reached: vec![0; seats] }
    }

    pub fn report(&mut self, seat: Seat, frame: u32, sum: u32) {
        let (seat, seats) = (usize::from(seat), self.reached.len());
        self.open.entry(frame).or_insert_with(|| vec![None; seats])[seat] = Some(sum);
        self.reached[seat] = frame;
    }

    /// Drops what a seat has reported, once it is known to be wrong.
    pub fn discard(&mut self, seat: Seat) {
        self.open.values_mut().for_each(|sums| sums[usize::from(seat)] = None);
        self.reached[usize::from(seat)] = 0;
    }

    /// Gives up on the frames before this one.
    pub fn expire(&mut self, frame: u32) {
        self.open.extract_if(..frame, |_, _| true).for_each(drop);
    }

    /// Settles what it can, up to the first thing that is wrong. `refereed` is how far a referee has run.
    pub fn next_mismatch(
        &mut self,
        seated: &[bool],
        newest: u32,
        refereed: Option<u32>,
    ) -> Option<Disagreement> {
        let mut from = 0;
        while let Some((&frame, sums)) = self.open.range(from..).next().filter(|it| *it.0 <= newest)
        {
            from = frame + 1;
            let voters = || (0..).zip(sums).filter(|&(seat, _)| seated[usize::from(seat)]);
            let against =
                |sum| voters().filter(move |it| it.1.is_some_and(|own| own != sum)).map(|it| it.0);
            let truth = match self.agreed.get(&frame) {
                Some(&sum) => sum,
                None => match count_votes(&voters().map(|it| *it.1).collect::<Vec<_>>(), 1) {
                    VoteResult::Majority(sum) => sum,
                    VoteResult::Open => continue,
                    VoteResult::Tie if refereed.is_some() => {
                        return Some(Disagreement::Dispute(frame));
                    }
                    VoteResult::Tie => {
                        let (first, sum) =
                            voters().find_map(|(seat, sum)| Some((seat, (*sum)?)))?;
                        return Some(Disagreement::Tie(frame, [first, against(sum).next()?]));
                    }
                },
            };
            let desynced: Vec<Seat> = against(truth).collect();
            if !desynced.is_empty() && refereed.is_some_and(|refereed| refereed < frame) {
                return Some(Disagreement::Dispute(frame));
            }
            self.agreed.insert(frame, truth);
            self.open.remove(&frame);
            if !desynced.is_empty() {
                return Some(Disagreement::Desynced(frame, desynced));
            }
        }
        None
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_vote_is_decided_as_soon_as_the_rest_cannot_change_it() {
        let (a, b) = (Some('a'), Some('b'));
        assert_eq!(count_votes(&[a, a, None], 1), VoteResult::Majority('a'));
        assert_eq!(count_votes(&[a, b, None], 1), VoteResult::Open);
        assert_eq!(count_votes(&[a, a, b, None], 1), VoteResult::Open);
        assert_eq!(count_votes(&[a, a, b, b], 1), VoteResult::Tie);
        assert_eq!(count_votes(&[a, b], 1), VoteResult::Tie);
        assert_eq!(count_votes(&[a], 2), VoteResult::Tie);
    }
}
