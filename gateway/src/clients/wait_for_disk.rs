//! Where a reply waits for the disk. What a reply confirms must survive a crash, so replies, saved
//! fields and the welcome are held here until the world reports that their tick is committed. All
//! other private updates go straight to the client's view. In a cluster, `router/wait_for_disk.rs` says when.

use std::collections::BTreeSet;

use zonecast_protocol::changes::Private;
use zonecast_protocol::downstream::Reliable;
use zonecast_protocol::link::SessionMessage;
use zonecast_protocol::room::LobbyMessage;
use zonecast_protocol::{SessionId, Tick};

use super::Clients;
use super::client::ConnectedClient;
use crate::output::{ConnectionId, Output};
use crate::replica::Replica;
use crate::view::View;

/// The clients that have updates held.
#[derive(Default)]
pub(crate) struct WaitingForDisk(BTreeSet<ConnectionId>);

impl WaitingForDisk {
    pub fn count(&self) -> usize {
        self.0.len()
    }

    /// Gives a client an update from `tick`, or holds it: for the disk, or for the welcome.
    pub fn deliver_or_hold(
        &mut self,
        id: ConnectionId,
        client: &mut ConnectedClient,
        tick: Tick,
        update: Private,
    ) {
        match (&update, &mut client.addressee) {
            (Private::Attached { id, .. }, addressee) => *addressee = Some((*id, Vec::new())),
            (Private::Groups(groups), Some((_, known))) => known.clone_from(groups),
            _ => {}
        }
        match (&mut client.view, update) {
            (_, Private::Throttled(until)) => client.throttled_until = until,
            (None, Private::Own(own)) => client.early_own = Some(own),
            (Some(view), update) if !update.waits_for_disk() => deliver(view, update),
            (_, update) => {
                client.held.push_back((tick, update));
                self.0.insert(id);
            }
        }
    }

    /// Everything up to the tick `durable` is on disk.
    pub fn release_all(&mut self, durable: Tick, clients: &mut Clients, replica: &Replica) {
        self.0.retain(|&connection| release(connection, durable, clients, replica));
        clients.send_account_answers(.., durable);
    }

    /// The same for one session. In a cluster, each has its own world's disk to wait for.
    pub fn release_session(
        &mut self,
        session: SessionId,
        durable: Tick,
        clients: &mut Clients,
        replica: &Replica,
    ) {
        let Some(&connection) = clients.sessions.get(&session) else {
            return clients.send_account_answers(session..=session, durable);
        };
        if !release(connection, durable, clients, replica) {
            self.0.remove(&connection);
        }
    }
}

/// Returns whether the client still has updates held.
fn release(
    connection: ConnectionId,
    durable: Tick,
    clients: &mut Clients,
    replica: &Replica,
) -> bool {
    let Some(client) = clients.by_connection.get_mut(&connection) else { return false };
    let mut welcome = None;
    while let Some((_, update)) = client.held.pop_front_if(|(tick, _)| *tick <= durable) {
        match (&mut client.view, update) {
            (_, Private::Attached { id, stream, fields }) => {
                welcome = client.welcome(
                    id,
                    stream,
                    fields,
                    (replica, &clients.views.pacing),
                    &clients.limits,
                );
            }
            (Some(view), update) => deliver(view, update),
            (None, _) => {}
        }
    }
    if let (Some(view), Some(welcome)) = (&mut client.view, welcome) {
        // What waited only for the welcome goes now, or a later value could overtake it.
        for (tick, update) in std::mem::take(&mut client.held) {
            match update.waits_for_disk() {
                true => client.held.push_back((tick, update)),
                false => deliver(view, update),
            }
        }
        clients.outputs.push(Output::send(connection, &welcome));
        if let Some((session, id)) = client.session.zip(client.character())
            && client.takes.rooms
            && replica.world_info.has_rooms
        {
            let logged_in = SessionMessage::Room(LobbyMessage::LoggedIn(id, replica.tick));
            clients.outputs.push(Output::Request(session, logged_in));
        }
    }
    if client.view.is_some() {
        clients.logins.forget(connection);
    }
    if client.held.is_empty() {
        client.held.shrink_to_fit();
    }
    !client.held.is_empty()
}

fn deliver(view: &mut View, update: Private) {
    match update {
        Private::Own(own) => view.own = Some(own),
        Private::Field { field, value, .. } => _ = view.messages.owner_fields.insert(field, value),
        Private::Marks(marks) => view.set_marks(marks),
        Private::Groups(groups) => view.set_groups(groups),
        Private::Reply(seq, verdict) => view.messages.reply(&Reliable::Reply { seq, verdict }),
        Private::Answer(reference, verdict) => {
            view.messages.reply(&Reliable::Answer { reference, verdict })
        }
        Private::Attached { .. }
        | Private::Throttled(_)
        | Private::Closed(_)
        | Private::Profile { .. }
        | Private::Located { .. }
        | Private::HandedOff(_)
        | Private::Saved(_) => unreachable!("these never reach a view"),
    }
}
