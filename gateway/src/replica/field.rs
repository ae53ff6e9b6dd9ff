//! A public field with its latest changes as patches. Each is worked out once, however many clients
//! are sent it, and together they are never longer than the value.

use std::collections::VecDeque;

use zonecast_protocol::downstream::Update;
use zonecast_protocol::{Raw, patch};

/// Bounds what the bookkeeping of tiny patches to a large value takes.
const MAX_STEPS: usize = 256;

/// Counts the changes to all the fields of a replica, and so names exactly what a client has been
/// sent. A tick would not: a welcome can come between two changes of one tick.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Revision(u64);

impl Revision {
    pub fn advance(&mut self) -> Revision {
        self.0 += 1;
        *self
    }
}

#[derive(Debug)]
pub(crate) struct ReplicaField {
    pub value: Raw,
    changed_at: Revision,
    /// Oldest first, each with the revision that made the value which it applies to.
    steps: VecDeque<(Revision, Raw)>,
}

impl ReplicaField {
    pub fn new(value: Raw, revision: Revision) -> ReplicaField {
        ReplicaField { value, changed_at: revision, steps: VecDeque::new() }
    }

    pub fn set(&mut self, value: Raw, revision: Revision) {
        match patch::diff(&self.value, &value) {
            Some(step) => self.steps.push_back((self.changed_at, step)),
            None => self.steps.clear(),
        }
        let mut bytes = 0;
        let worth_keeping = self.steps.iter().rev().take(MAX_STEPS).take_while(|(_, step)| {
            bytes += step.bytes().len();
            bytes < value.bytes().len()
        });
        let surplus = self.steps.len() - worth_keeping.count();
        self.steps.drain(..surplus);
        (self.value, self.changed_at) = (value, revision);
    }

    /// What to send a client that has this field as of `known`, if anything.
    pub fn update(&self, known: Revision, takes_patches: bool) -> Option<Update> {
        if self.changed_at <= known {
            return None;
        }
        let first = self.steps.partition_point(|&(base, _)| base <= known).checked_sub(1);
        let patch = first
            .filter(|_| takes_patches)
            .map(|first| patch::join(self.steps.range(first..).map(|(_, step)| step)));
        Some(patch.map_or_else(|| Update::Whole(self.value.clone()), Update::Patch))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_client_is_patched_from_what_it_has_for_as_long_as_that_is_shorter() {
        let (mut list, mut revision) = (vec![1000; 100], Revision::default());
        let stranger = revision.advance();
        let mut field = ReplicaField::new(Raw::of(&list), revision.advance());
        let mut clients = Vec::new();
        for change in 0..500 {
            // Other fields change in between.
            clients.push((revision.advance(), field.value.clone()));
            list[change * 7 % 100] += 1;
            field.set(Raw::of(&list), revision.advance());
            let kept: usize = field.steps.iter().map(|(_, step)| step.bytes().len()).sum();
            assert!(kept < field.value.bytes().len());
            assert_eq!(field.update(stranger, true), Some(Update::Whole(field.value.clone())));
        }
        let mut patched = 0;
        for (known, has) in clients {
            let update = field.update(known, true).unwrap();
            patched += usize::from(matches!(update, Update::Patch(_)));
            assert_eq!(update.resolve(&has).unwrap(), field.value);
            assert_eq!(field.update(known, false), Some(Update::Whole(field.value.clone())));
        }
        assert!((30..50).contains(&patched), "{patched}");
        assert_eq!(field.update(revision, true), None);
    }
}
