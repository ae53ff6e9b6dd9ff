//! What a logged-in client sends: inputs, commands and room messages, which go on to the world, and
//! pings, which are answered here.

use std::time::Duration;

use zonecast_protocol::changes::THROTTLED;
use zonecast_protocol::close::Close;
use zonecast_protocol::downstream::{Downstream, Reliable};
use zonecast_protocol::link::{PlayerCommand, SessionMessage};
use zonecast_protocol::room::LobbyMessage;
use zonecast_protocol::upstream::{Delivery, Upstream};

use super::client::ConnectedClient;
use crate::replica::Replica;
use crate::view::{ViewContext, reconstruct_screen};
use crate::{ConnectionId, Limits, Output};

/// Returns what the message leads to, if anything. It is dropped while the client has no view.
pub(crate) fn handle(
    (connection, client): (ConnectionId, &mut ConnectedClient),
    message: Upstream,
    replica: Option<&Replica>,
    limits: &Limits,
    views: &mut ViewContext,
    now: Duration,
) -> Result<Option<Output>, Close> {
    match message {
        Upstream::Ping(_) if !client.admit_ping(now) => return Ok(None),
        Upstream::Command { .. } => client.admit_command(now, limits)?,
        Upstream::Ready(welcomes) => client.welcomes_read = welcomes,
        _ => {}
    }
    let (round_trip, is_on_old_map) = (client.round_trip(), client.is_on_old_map());
    let (Some(replica), Some(session), Some(view)) = (replica, client.session, &mut client.view)
    else {
        return Ok(None);
    };
    let time = replica.clock.now(now);
    let message = match message {
        Upstream::Ping(number) => {
            let pong = Downstream::Pong(number, time).encode();
            view.charge(pong.len());
            return Ok(Some(Output::Send(connection, pong.into())));
        }
        Upstream::Room(message) if client.takes.rooms && replica.world_info.has_rooms => {
            SessionMessage::Room(LobbyMessage::FromClient(message))
        }
        Upstream::Input(input) if !is_on_old_map => SessionMessage::Input(input),
        Upstream::Command { delivery: Delivery::Volatile { reference }, .. }
            if is_on_old_map || replica.tick < client.throttled_until =>
        {
            if reference != 0 && !is_on_old_map {
                let verdict = Err(THROTTLED.into());
                view.messages.reply(&Reliable::Answer { reference, verdict });
            }
            return Ok(None);
        }
        Upstream::Command { delivery, command, claim } => {
            let client_view =
                reconstruct_screen(view, claim, time, round_trip, views, replica).into();
            SessionMessage::Command(PlayerCommand { delivery, command, client_view })
        }
        _ => return Ok(None),
    };
    Ok(Some(Output::Request(session, message)))
}
