//! The ways in which a saved entity or message can fail to fit the game, each with how to mend it.

use zonecast_protocol::pack::PackError;

/// One part of a saved entity or message that the game cannot load.
#[derive(Clone, Debug)]
pub struct Mismatch {
    /// The same for all that one change to the game would mend.
    pub(crate) subject: String,
    /// What is wrong, and what to do.
    pub(crate) text: String,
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

/// Joins mismatches into one line.
pub(crate) fn list_mismatches(mismatches: &[Mismatch]) -> String {
    mismatches.iter().map(|it| &*it.text).collect::<Vec<_>>().join("; ")
}
