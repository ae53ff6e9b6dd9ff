//! The script that a world runs, which an operator can swap for another that declares the same.

use serde::{Deserialize, Serialize};
use zonecast_protocol::Tick;
use zonecast_scripting::Script;

/// A world's script, with those that came before it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RunningScript {
    /// What its handlers run now.
    pub script: Script,
    /// The versions that swaps have replaced, oldest first.
    pub(crate) replaced: Vec<u64>,
    swapped_at: Tick,
    /// Whether the other worlds of a cluster have yet to be told of the last swap.
    pub(crate) is_news: bool,
}

impl RunningScript {
    pub(crate) fn new(script: Script) -> RunningScript {
        RunningScript { script, replaced: Vec::new(), swapped_at: Tick(0), is_news: false }
    }

    /// Takes an operator's swap.
    pub(crate) fn swap(&mut self, script: Script, now: Tick) {
        let replaced = [&self.replaced[..], &[self.script.version()]].concat();
        self.take(RunningScript { script, replaced, swapped_at: now, is_news: true });
    }

    /// Takes what another world runs, if an operator has just swapped that in, or once swapped it for this. So a world
    /// that starts from outdated files catches up, and one that starts from newer files keeps them.
    pub(crate) fn follow(&mut self, other: RunningScript) {
        // Links differ in speed, so news can come after that of the next swap.
        let is_news = other.is_news && other.swapped_at >= self.swapped_at;
        let is_later = other.replaced.len() > self.replaced.len()
            && (other.script == self.script || other.replaced.contains(&self.script.version()));
        if is_later && !other.is_news && other.script != self.script {
            tracing::warn!(own = %self.script, theirs = %other.script, "a swap has replaced this world's rules, so it takes the cluster's");
        }
        if is_news || is_later {
            self.take(RunningScript { is_news: false, ..other });
        }
    }

    fn take(&mut self, next: RunningScript) {
        match self.script.check_swap(&next.script) {
            Ok(()) => *self = next,
            Err(cause) => tracing::error!(cause, "a swap of rules was refused"),
        }
    }
}
