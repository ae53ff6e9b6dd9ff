//! The ways in which a save no longer fits its game, gathered so that one start names them all.

use std::collections::BTreeMap;
use std::fmt;

use zonecast_protocol::pack::PackError;

use crate::opening::OpenError;

/// Past this many, the rest are only counted.
const MAX_LISTED: usize = 50;

/// One part of a saved entity or message that the game cannot load.
#[derive(Clone, Debug)]
pub struct Mismatch {
    /// The same for all that one change to the game would mend.
    subject: String,
    /// What is wrong, and what to do.
    text: String,
}

impl Mismatch {
    pub(crate) fn other(text: String) -> Mismatch {
        Mismatch { subject: text.replace(|it: char| it.is_ascii_digit(), ""), text }
    }

    pub(crate) fn lost_kind(kind: &str) -> Mismatch {
        Mismatch::other(format!(
            "the game no longer has this kind. Use `rename_kind({kind:?}, ..)` or `drop_kind({kind:?})`"
        ))
    }

    pub(crate) fn lost_field(kind: &str, field: &str) -> Mismatch {
        let text = format!(
            "the game no longer saves field `{field}`. \
             Use `rename_field({kind:?}, {field:?}, ..)` or `drop_field({kind:?}, {field:?})`"
        );
        Mismatch { subject: field.into(), text }
    }

    pub(crate) fn changed_field(kind: &str, field: &str, error: &PackError) -> Mismatch {
        let fix = Mismatch::fix(error, &format!("convert({kind:?}, {field:?}, ..)"));
        let text = format!("field `{field}` does not fit its type: {error}. {fix}");
        Mismatch { subject: field.into(), text }
    }

    /// `what` is a timer's mail, or a message's.
    pub(crate) fn changed_mail(what: &str, error: &PackError) -> Mismatch {
        let fix = Mismatch::fix(error, "mail(..)");
        Mismatch::other(format!("{what} does not fit its type: {error}. {fix}"))
    }

    fn fix(error: &PackError, step: &str) -> String {
        match error.to_string().contains("missing field") {
            true => format!("Mark the new field `#[serde(default)]`, or use `{step}`"),
            false => format!("Use `{step}`"),
        }
    }
}

/// Misfits on one line.
pub(crate) fn list(misfits: &[Mismatch]) -> String {
    misfits.iter().map(|it| &*it.text).collect::<Vec<_>>().join("; ")
}

/// All that a pass over a saved world has found wrong.
#[derive(Debug, Default)]
pub struct Mismatches {
    /// By kind and subject: the first case, and how many there are.
    found: BTreeMap<(String, String), (String, u64)>,
    unlisted: u64,
}

impl Mismatches {
    /// Keeps an error that is about one entry, so that the pass can go on. Any other is returned.
    pub fn note<T>(&mut self, result: Result<T, OpenError>) -> Result<(), OpenError> {
        let (kind, whose, misfits) = match result {
            Ok(_) => return Ok(()),
            Err(OpenError::Entity { id, kind, misfits }) => {
                (kind.to_string(), format!("entity {id} of kind `{kind}`"), misfits)
            }
            Err(OpenError::Envelope { from, to, misfit }) => {
                (String::new(), format!("mail from {from} to {to}"), vec![misfit])
            }
            Err(error) => return Err(error),
        };
        for Mismatch { subject, text } in misfits {
            let key = (kind.clone(), subject);
            if self.found.len() < MAX_LISTED || self.found.contains_key(&key) {
                self.found.entry(key).or_insert_with(|| (format!("{whose}: {text}"), 0)).1 += 1;
            } else {
                self.unlisted += 1;
            }
        }
        Ok(())
    }

    /// Fails if anything has been noted.
    pub fn finish(self) -> Result<(), OpenError> {
        if self.found.is_empty() { Ok(()) } else { Err(OpenError::Mismatches(self)) }
    }
}

impl fmt::Display for Mismatches {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (first, count) in self.found.values() {
            write!(f, "\n  - {first}")?;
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
