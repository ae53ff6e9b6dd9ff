//! What the accounts and operators decide about a character. It goes by post, which finds the character in
//! whichever world of a cluster it is, and keeps a kick behind the login that it ends.

use serde::{Deserialize, Serialize};
use zonecast_protocol::changes::{Audience, Event, Private};
use zonecast_protocol::close::Close;
use zonecast_protocol::pack::Named;
use zonecast_protocol::saved::{Envelope, EnvelopeId, MailStage, TokenHash, Topic};
use zonecast_protocol::{EntityId, Raw, Session};

use super::Visit;
use crate::post::{OUTSIDE, Whereabouts};
use crate::realm::admission::deleted;
use crate::realm::{Destination, World};
use zonecast_protocol::link::SessionMessage;

/// The mail of a message with [`Topic::SessionCommand`]. It is saved, so a variant is never changed.
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum SessionCommand {
    Join { session: Session, stream: Option<u64> },
    Dismiss { close: Close },
    Erase { key: TokenHash },
    Tell { event: Named },
    Move { to: Destination },
}

impl World {
    pub(in crate::realm) fn summon(&mut self, to: EntityId, summons: &SessionCommand) {
        let (leg, topic, mail) = (MailStage::Outward, Topic::SessionCommand, Raw::of(summons));
        self.post.accept(Envelope { from: OUTSIDE, to, leg, topic, mail });
    }

    /// Carries out the summonses whose characters are here, before any other mail is sorted.
    pub(in crate::realm) fn serve_summonses(&mut self) {
        for (id, envelope) in self.post.summonses() {
            let (to, summons) = (envelope.to, envelope.mail.decode());
            let is_unreadable = self.share.as_ref().is_some_and(|it| it.unreadable.contains(&to));
            match (self.whereabouts(to), summons) {
                (Whereabouts::Elsewhere, _) => continue,
                (_, Ok(SessionCommand::Erase { key })) => self.erase_here(to, &key),
                // These are about logins that ended with the cluster that a snapshot was taken of.
                (_, Ok(SessionCommand::Join { .. } | SessionCommand::Dismiss { .. }))
                    if self.share.is_none() => {}
                (_, Ok(SessionCommand::Join { session, .. })) if is_unreadable => {
                    let close = Close::new(Close::BUSY, "this character cannot be loaded for now");
                    self.private.push((session, Private::Closed(close)));
                }
                (
                    Whereabouts::Away,
                    Ok(SessionCommand::Join { .. } | SessionCommand::Move { .. }),
                ) if !is_unreadable => {
                    self.loads.extend(self.logins.start_loading(to).then_some(to));
                    continue;
                }
                (Whereabouts::Away, _) if self.logins.is_loading(to) => continue,
                (_, Ok(SessionCommand::Join { session, stream })) => self.join(to, session, stream),
                (_, Ok(SessionCommand::Dismiss { close })) => self.dismiss_here(to, &close),
                (Whereabouts::Live(zone), Ok(SessionCommand::Tell { event })) => {
                    let (from, audience) = (OUTSIDE, Audience::Player(to));
                    let event = Event { from, audience, reliable: true, event };
                    self.intakes.entry(zone).or_default().events.push(event);
                }
                (Whereabouts::Live(zone), Ok(SessionCommand::Move { to: place })) => {
                    self.move_live(to, zone, &place);
                }
                (_, Ok(SessionCommand::Tell { .. } | SessionCommand::Move { .. })) => {}
                (_, Err(error)) => tracing::error!(id = to.0, %error, "a summons cannot be read"),
            }
            self.post.discharge(id);
        }
    }

    /// Has a character's logins turned away. Another build may have saved it since this one started, and
    /// a panic would pass with its summons to each world in turn.
    pub(in crate::realm) fn give_up_on(&mut self, id: EntityId, cause: &str) {
        assert!(
            self.share.is_some(),
            "state is checked on opening, and whenever it changes: {cause}"
        );
        tracing::error!(id = id.0, cause, "a character cannot be loaded, and stays saved");
        self.share().unreadable.insert(id);
        self.post.release(id);
    }

    fn join(&mut self, id: EntityId, session: Session, stream: Option<u64>) {
        self.logins.bind(session, id);
        self.act(session, SessionMessage::Admitted { stream });
        let share = self.share();
        share.visits.insert(session, Visit::default());
        share.joined.push(session);
        if !share.gateways.contains(&session.gateway) {
            self.act(session, SessionMessage::Leave);
        }
    }

    /// Deals with a message whose recipient no world has.
    pub(super) fn return_orphan(&mut self, id: EnvelopeId, envelope: Envelope) {
        if let (Topic::SessionCommand, Ok(SessionCommand::Join { session, .. })) =
            (envelope.topic, envelope.mail.decode())
        {
            self.private.push((session, Private::Closed(deleted())));
        }
        self.post.turn_back(id, envelope);
    }
}
