//! What the accounts and operators decide about a character. It travels as mail, which finds the character
//! in whichever world of a cluster it is, and keeps a kick behind the login that it ends.

use serde::{Deserialize, Serialize};
use zonecast_protocol::account::TokenHash;
use zonecast_protocol::saved::{Envelope, EnvelopeId, MailStage, Topic};
use zonecast_protocol::{Close, EntityId, Named, Raw, SessionKey};

use crate::handler::OUTSIDE;
use crate::input::Destination;
use crate::mail::MailQueue;

/// The mail of a message with [`Topic::SessionCommand`]. It is saved, so a variant is never changed.
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum SessionCommand {
    Join {
        session: SessionKey,
        stream: Option<u64>,
    },
    #[serde(rename = "dismiss")]
    Disconnect {
        close: Close,
    },
    #[serde(rename = "erase")]
    Delete {
        key: TokenHash,
    },
    #[serde(rename = "tell")]
    Notify {
        event: Named,
    },
    Move {
        to: Destination,
    },
}

impl SessionCommand {
    pub fn send(&self, to: EntityId, queue: &mut MailQueue) {
        let (stage, topic, mail) = (MailStage::Outward, Topic::SessionCommand, Raw::of(self));
        queue.send(Envelope::new(OUTSIDE, to, stage, topic, mail));
    }

    /// The commands that wait for one character.
    pub fn pending_for(id: EntityId, queue: &MailQueue) -> Vec<(EnvelopeId, SessionCommand)> {
        let own = queue.session_commands().into_iter().filter(|(_, envelope)| envelope.to == id);
        own.filter_map(|(id, envelope)| Some((id, envelope.mail.decode().ok()?))).collect()
    }
}
