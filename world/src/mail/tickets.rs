//! What the world itself does to the tickets that a cluster's matchmaking has passed to a host of matches.

use zonecast_protocol::Raw;
use zonecast_protocol::room::{BookingRequest, BookingTicket, HostingStep};
use zonecast_protocol::saved::Envelope;

/// Notes in a player's ticket that this world is about to open its room.
pub(super) fn mark_as_taken(envelope: &mut Envelope) {
    let Ok(mut ticket) = envelope.mail.decode::<BookingTicket>() else { return };
    if let BookingRequest::Hosting(_, HostingStep::Play { is_taken, .. }) = &mut ticket.ask {
        *is_taken = true;
        envelope.mail = Raw::of(&ticket);
    }
}

/// If a ticket is for a match that ended with its host's last world, the one that tells matchmaking so.
pub(super) fn release_if_interrupted(envelope: &Envelope) -> Option<Envelope> {
    match envelope.mail.decode::<BookingTicket>().ok()?.ask {
        BookingRequest::Hosting(
            booking,
            HostingStep::Play { is_taken: true, .. } | HostingStep::Watch(_),
        ) => {
            let released = BookingTicket::hosting(booking, HostingStep::Released(None));
            Some(released.to_envelope(envelope.from, None))
        }
        _ => None,
    }
}
