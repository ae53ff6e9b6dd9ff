//! Why a saved world cannot be loaded. What does not fit the game is gathered, so that one start names it all.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use zonecast_protocol::EntityId;
use zonecast_protocol::saved::Envelope;

use crate::rules::{Mismatch, list_mismatches};
use crate::setup::Rules;

/// Why a saved world cannot be run by this game.
#[derive(Debug, thiserror::Error)]
pub enum OpenError {
    /// The save is another game's.
    #[error("the saved world belongs to the game `{saved}`, not `{running}`")]
    OtherGame {
        /// The game that saved it.
        saved: Arc<str>,
        /// This one.
        running: Arc<str>,
    },
    /// An entity or a message has data that the game would lose.
    #[error("saved {entry} cannot be loaded: {}", list_mismatches(mismatches))]
    Entry {
        /// Which, in words.
        entry: String,
        /// An entity's kind.
        kind: Option<Arc<str>>,
        /// What does not fit.
        mismatches: Vec<Mismatch>,
    },
    /// All the errors of that sort.
    #[error("the saved world cannot be loaded, and has not been changed. {0}")]
    Mismatches(Mismatches),
    /// The game's migrations do not lead from the saved world to the game.
    #[error("the saved world cannot be loaded: {0}")]
    Version(String),
}

impl OpenError {
    pub(super) fn entity(id: EntityId, kind: &Arc<str>, mismatches: Vec<Mismatch>) -> OpenError {
        let entry = format!("entity {id} of kind `{kind}`");
        OpenError::Entry { entry, kind: Some(kind.clone()), mismatches }
    }

    pub(super) fn envelope(envelope: &Envelope, mismatch: Mismatch) -> OpenError {
        let entry = format!("mail from {} to {}", envelope.from, envelope.to);
        OpenError::Entry { entry, kind: None, mismatches: vec![mismatch] }
    }
}

/// Past this many, the rest are only counted.
const MAX_LISTED: usize = 50;

/// The names in a mismatch's fix, as a script has them.
const IN_TYPESCRIPT: [(&str, &str); 7] = [
    ("`Game::migration`", "a `migration()` in the game's `migrations`"),
    ("`Game::tile`", "the game's `tiles`"),
    ("`#[serde(default)]`", "`.default(..)`"),
    ("`rename_kind(", "`renameKind("),
    ("`drop_kind(", "`dropKind("),
    ("`rename_field(", "`renameField("),
    ("`drop_field(", "`dropField("),
];

type KindAndSubject = (Option<Arc<str>>, String);

/// All that a pass over a saved world has found wrong.
#[derive(Debug, Default)]
pub struct Mismatches {
    /// The first case of each, and how many there are.
    found: BTreeMap<KindAndSubject, (String, u64)>,
    unlisted: u64,
    is_scripted: bool,
}

impl Mismatches {
    /// Keeps an error that is about one entry, so that the pass can go on. Any other is returned.
    pub fn note<T>(&mut self, result: Result<T, OpenError>) -> Result<(), OpenError> {
        let Err(OpenError::Entry { entry, kind, mismatches }) = result else {
            return result.map(drop);
        };
        for Mismatch { subject, text } in mismatches {
            let key = (kind.clone(), subject);
            if self.found.len() < MAX_LISTED || self.found.contains_key(&key) {
                self.found.entry(key).or_insert_with(|| (format!("{entry}: {text}"), 0)).1 += 1;
            } else {
                self.unlisted += 1;
            }
        }
        Ok(())
    }

    /// Fails if anything has been noted. The fixes are given in the language of the game's rules.
    pub fn finish(mut self, rules: &Rules) -> Result<(), OpenError> {
        self.is_scripted = rules.script.is_some();
        if self.found.is_empty() { Ok(()) } else { Err(OpenError::Mismatches(self)) }
    }
}

impl fmt::Display for Mismatches {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let spelt = |text: &str| {
            let spellings = IN_TYPESCRIPT.iter().filter(|_| self.is_scripted);
            spellings
                .fold(text.to_owned(), |text, (rust, typescript)| text.replace(rust, typescript))
        };
        f.write_str(&spelt("Say what becomes of each of these with `Game::migration`:"))?;
        for (first, count) in self.found.values() {
            write!(f, "\n  - {}", spelt(first))?;
            if *count > 1 {
                write!(f, " ({} more like it)", count - 1)?;
            }
        }
        if self.unlisted > 0 {
            write!(f, "\n  - and {} more", self.unlisted)?;
        }
        Ok(())
    }
}
