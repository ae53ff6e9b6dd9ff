//! What takes the place of a message that cannot be delivered.

use zonecast_protocol::room::BookingTicket;
use zonecast_protocol::saved::{Envelope, MailStage, Topic};

use crate::handler::OUTSIDE;
use crate::limits::log_limited;

/// What becomes of a message that its recipient cannot or will not take.
pub(crate) fn bounce(envelope: Envelope, reason: &str) -> Option<Envelope> {
    match envelope.stage {
        _ if envelope.topic == Topic::SessionCommand => None,
        MailStage::Signal => None,
        MailStage::Outward | MailStage::Prompt => Some(Envelope {
            from: envelope.to,
            to: envelope.from,
            stage: MailStage::Returning,
            ..envelope
        }),
        MailStage::Returning | MailStage::Undelivered => {
            let (sender, recipient) = (envelope.to.0, envelope.from.0);
            log_limited!(warn, ("mail", reason), sender, recipient, reason;
                "mail or a timer that nobody would take is saved; see the console");
            Some(Envelope { stage: MailStage::Undelivered, ..envelope })
        }
    }
}

/// The mail that takes the place of a ticket whose match has no result, if it has any.
pub(crate) fn refund_mail(ticket: &Envelope) -> Option<Envelope> {
    let mail = ticket.mail.decode::<BookingTicket>().ok()?.otherwise?;
    Some(Envelope {
        from: OUTSIDE,
        to: ticket.from,
        stage: MailStage::Outward,
        topic: Topic::Game,
        mail,
    })
}
