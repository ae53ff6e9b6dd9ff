//! Mail as it is saved while it is between two entities.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::{EntityId, Raw};

/// Whose mail a message or a timer holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Topic {
    /// The game's, for its handlers.
    Game,
    /// The engine's, about a trade.
    Trade,
    /// The timer at which an entity that waits to be spawned appears.
    #[serde(rename = "birth")]
    Spawn,
    /// A player has come near, or with `false`, has gone.
    #[serde(rename = "notice")]
    Proximity,
    /// A [`ServiceRequest`] that an outside service has yet to answer.
    Service,
    /// A [`BookingTicket`](crate::room::BookingTicket) that the rooms have yet to answer.
    Room,
    /// In a cluster, what the accounts have decided about a character: a login, a kick or its deletion.
    #[serde(rename = "summons")]
    SessionCommand,
    /// A [`ReplyTo`] and a [`Verdict`](crate::Verdict), on their way to whoever waits for them.
    Answer,
}

/// What an entity asks of an outside service.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ServiceRequest {
    /// The service's name.
    pub service: String,
    /// The same each time that this request is made again.
    pub key: String,
    /// The game's request.
    pub request: Raw,
}

/// Orders the messages that are between entities. Unique among those in one commit.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct EnvelopeId(pub u64);

/// How far a message has got.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum MailStage {
    /// On its way, and dropped if it cannot be delivered. Never saved.
    Signal,
    /// On its way, or waiting for a character who is offline.
    Outward,
    /// On its way, and returned at once if its recipient is offline.
    Prompt,
    /// On its way back to the entity that sent it, which is now its `to`.
    Returning,
    /// Neither end would take it. It is kept for the operator.
    Undelivered,
}

/// Mail that has left one entity and not yet reached another.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Envelope {
    /// Where it comes from.
    pub from: EntityId,
    /// Where it is going.
    pub to: EntityId,
    /// How far it has got.
    #[serde(rename = "leg")]
    pub stage: MailStage,
    /// Who reads it.
    pub topic: Topic,
    /// The mail.
    pub mail: Raw,
    /// What else goes with it. It has to stay the last field, since it is left out when there is none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub details: Option<Box<MailDetails>>,
}

impl Envelope {
    /// One that has no details.
    pub fn new(
        from: EntityId,
        to: EntityId,
        stage: MailStage,
        topic: Topic,
        mail: Raw,
    ) -> Envelope {
        Envelope { from, to, stage, topic, mail, details: None }
    }

    /// Who waits for its recipient's answer.
    pub fn reply_to(&self) -> Option<ReplyTo> {
        self.details.as_ref()?.reply_to
    }

    /// For a ticket that a cluster's matchmaking has passed on, the host of matches that it is for.
    pub fn match_host(&self) -> Option<u16> {
        self.details.as_ref()?.match_host
    }

    /// What each entity that has forwarded its call gets if that is refused, with its sender last.
    pub fn refunds(&self) -> Vec<(EntityId, Raw)> {
        let Some(details) = self.details.as_ref().filter(|it| it.reply_to.is_some()) else {
            return Vec::new();
        };
        details
            .refunds
            .iter()
            .cloned()
            .chain(self.otherwise().map(|it| (self.from, it.clone())))
            .collect()
    }

    /// Whether it is on its way back in place of the mail that was sent, or has been refused as that.
    pub fn is_refund(&self) -> bool {
        let is_back = matches!(self.stage, MailStage::Returning | MailStage::Undelivered);
        is_back && self.details.as_ref().is_some_and(|it| it.comes_back == ComesBack::Never)
    }

    /// The mail that its sender gets in its place if it is returned.
    pub fn otherwise(&self) -> Option<&Raw> {
        match &self.details.as_ref()?.comes_back {
            ComesBack::As(mail) => Some(mail),
            _ => None,
        }
    }
}

/// The parts of an [`Envelope`] that few have.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct MailDetails {
    /// What its sender gets if it is not taken.
    pub comes_back: ComesBack,
    /// Who waits for its recipient's answer.
    pub reply_to: Option<ReplyTo>,
    /// Why it is on its way back.
    pub returned: Option<Returned>,
    /// What those who forwarded the call earlier get if it is refused, the first of them first.
    pub refunds: Vec<(EntityId, Raw)>,
    /// See [`Envelope::match_host`].
    pub match_host: Option<u16>,
}

/// What becomes of mail that its recipient does not take.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ComesBack {
    /// It returns as it is.
    #[default]
    Itself,
    /// This returns, which is of its sender's own type.
    As(Raw),
    /// Its sender has nothing to take back.
    Never,
}

/// Someone who waits for an entity's answer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[allow(missing_docs, reason = "each variant describes its fields")]
pub enum ReplyTo {
    /// The call with this number in a character's stream.
    Call { character: EntityId, stream: u64, seq: u64 },
    /// The volatile command with this reference.
    Ask { character: EntityId, stream: u64, reference: u32 },
    /// The question with this number that a route has asked in one start of a world.
    Route { epoch: u64, number: u64 },
}

/// Why mail has come back.
///
/// ```
/// # use zonecast_protocol::saved::Returned;
/// fn notice(why: &Returned) -> String {
///     match why {
///         Returned::Refused(reason) => format!("They said: {reason}"),
///         other => format!("It did not arrive: {other}"),
///     }
/// }
/// assert_eq!(notice(&Returned::Gone), "It did not arrive: the entity is gone");
/// ```
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Returned {
    /// Its recipient's handler refused it, for this reason.
    Refused(String),
    /// There is no such entity, or it has yet to be spawned.
    Gone,
    /// Someone waited for an answer, and its recipient is offline.
    Offline,
    /// Its recipient is offline, and too much mail is waiting for it.
    MailboxFull,
}

impl fmt::Display for Returned {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Returned::Refused(reason) => reason,
            Returned::Gone => "the entity is gone",
            Returned::Offline => "that player is offline",
            Returned::MailboxFull => "too much mail is waiting for it",
        })
    }
}
