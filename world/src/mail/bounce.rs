//! What takes the place of a message that cannot be delivered, and the answer to one that someone waits for.

use zonecast_protocol::room::BookingTicket;
use zonecast_protocol::saved::{
    ComesBack, Envelope, MailDetails, MailStage, ReplyTo, Returned, Topic,
};
use zonecast_protocol::{EntityId, Raw, Verdict};

use crate::handler::OUTSIDE;
use crate::limits::{MAX_REASON_BYTES, log_limited};

/// What becomes of a message that its recipient cannot or will not take. Whoever waits for an answer is refused
/// last, so that a refund is there by then.
pub(crate) fn bounce(envelope: Envelope, mut why: Returned) -> impl Iterator<Item = Envelope> {
    if let Returned::Refused(reason) = &mut why {
        reason.truncate(reason.floor_char_boundary(MAX_REASON_BYTES));
    }
    let refusal = envelope.reply_to().map(|to| answer(envelope.to, to, Err(why.to_string())));
    let (from, earlier) = (envelope.to, envelope.details.as_ref().map(|it| it.refunds.clone()));
    let back = send_back(envelope, why.clone());
    let earlier = earlier
        .into_iter()
        .flatten()
        .rev()
        .map(move |(to, mail)| refund(from, to, mail, why.clone()));
    back.into_iter().chain(earlier).chain(refusal)
}

fn refund(from: EntityId, to: EntityId, mail: Raw, why: Returned) -> Envelope {
    let details =
        MailDetails { comes_back: ComesBack::Never, returned: Some(why), ..MailDetails::default() };
    Envelope {
        details: Some(details.into()),
        ..Envelope::new(from, to, MailStage::Returning, Topic::Game, mail)
    }
}

fn send_back(envelope: Envelope, why: Returned) -> Option<Envelope> {
    let Envelope { from, to, stage, topic, .. } = envelope;
    match stage {
        _ if matches!(topic, Topic::SessionCommand | Topic::Answer) => None,
        MailStage::Signal => None,
        MailStage::Outward | MailStage::Prompt => {
            let MailDetails { comes_back, reply_to, .. } = *envelope.details.unwrap_or_default();
            let mail = match comes_back {
                ComesBack::Itself => envelope.mail,
                ComesBack::As(mail) => return Some(refund(to, from, mail, why)),
                ComesBack::Never if reply_to.is_some() || why == Returned::Gone => return None,
                ComesBack::Never => {
                    let (sender, recipient, reason) = (from.0, to.0, &why.to_string());
                    log_limited!(warn, ("dropped", reason), sender, recipient, reason;
                        "mail was not taken, and its sender gave no `otherwise` to take back");
                    return None;
                }
            };
            let details = (topic == Topic::Game)
                .then(|| MailDetails { returned: Some(why), ..MailDetails::default() }.into());
            Some(Envelope { from: to, to: from, stage: MailStage::Returning, topic, mail, details })
        }
        MailStage::Returning | MailStage::Undelivered => {
            let (sender, recipient, reason) = (to.0, from.0, &why.to_string());
            log_limited!(warn, ("mail", reason), sender, recipient, reason;
                "mail or a timer that nobody would take is saved; see the console");
            let details = envelope.details.clone().filter(|_| envelope.is_refund());
            Some(Envelope { stage: MailStage::Undelivered, details, ..envelope })
        }
    }
}

/// The message that takes an entity's verdict to whoever waits for it.
pub(crate) fn answer(from: EntityId, reply_to: ReplyTo, verdict: Verdict) -> Envelope {
    let to = match reply_to {
        ReplyTo::Call { character, .. } | ReplyTo::Ask { character, .. } => character,
        ReplyTo::Route { .. } => OUTSIDE,
    };
    Envelope::new(from, to, MailStage::Outward, Topic::Answer, Raw::of(&(reply_to, verdict)))
}

/// The mail that takes the place of a ticket whose match has no result, if it has any.
pub(crate) fn refund_mail(ticket: &Envelope) -> Option<Envelope> {
    let mail = ticket.mail.decode::<BookingTicket>().ok()?.otherwise?;
    Some(Envelope::new(OUTSIDE, ticket.from, MailStage::Outward, Topic::Game, mail))
}
