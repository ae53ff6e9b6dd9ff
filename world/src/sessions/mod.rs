//! Players' sessions and their characters: from a login that `accounts` has accepted, to a character that
//! is created, read from disk or already live, and on to the end of both.

mod characters;
mod command;
mod table;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use zonecast_protocol::changes::Audience;
use zonecast_protocol::saved::Record;
use zonecast_protocol::{Close, EntityId};

pub(crate) use self::characters::{character_deleted, resolve_destination, restore_character};
use self::characters::{delete_character, find_or_create, move_live, move_offline};
pub(crate) use self::command::SessionCommand;
pub(crate) use self::table::SessionTable;
use crate::accounts::Accounts;
use crate::characters::Leaders;
use crate::input::{GlobalState, SessionInput};
use crate::mail::EntityLocation;
use crate::simulation::Simulation;

fn cannot_load() -> Close {
    Close::new(Close::BUSY, "this character cannot be loaded for now")
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Sessions {
    pub table: SessionTable,
    /// The characters that may not talk, and until when.
    pub muted: Arc<BTreeMap<EntityId, u64>>,
    pub leaders: Leaders,
    /// The characters whose saved state this build cannot read.
    unreadable: BTreeSet<EntityId>,
}

impl Sessions {
    /// The global shard's state as this world has it, of which the mutes and the leaders are kept here.
    pub fn global_state(&self, sim: &Simulation) -> GlobalState {
        GlobalState {
            singletons: sim.directory.singletons.clone(),
            muted: self.muted.clone(),
            leaders: self.leaders.clone(),
            heavy_askers: sim.mail.heavy_askers(),
        }
    }

    pub fn apply(&mut self, input: SessionInput, accounts: &mut Accounts, sim: &mut Simulation) {
        let is_clustered = sim.directory.is_clustered();
        match input {
            SessionInput::GatewayLost(gateway) => self.table.drop_gateway(gateway, sim),
            SessionInput::Overflowed(session) => {
                let close = Close::new(Close::BUSY, "the world cannot take so many messages now");
                self.table.close(session, close, sim);
            }
            SessionInput::Admit(session, admission) => match find_or_create(&admission, sim) {
                Ok(id) if is_clustered => {
                    SessionCommand::Join { session, stream: admission.stream }
                        .send(id, &mut sim.mail);
                }
                Ok(id) if self.unreadable.contains(&id) => {
                    sim.commits.close_session(session, cannot_load())
                }
                Ok(id) => self.table.attach(session, id, admission.stream, sim),
                Err(close) => {
                    accounts.remove_character(admission.key);
                    sim.commits.close_session(session, close);
                }
            },
            SessionInput::Disconnect(key, close) => match sim.directory.roster.character_of(&key) {
                Some(id) if is_clustered => {
                    SessionCommand::Disconnect { close }.send(id, &mut sim.mail)
                }
                Some(id) => self.table.disconnect(id, &close, sim),
                None => {}
            },
            SessionInput::Mute(key, until) => {
                let muted = Arc::make_mut(&mut self.muted);
                muted.extend(sim.directory.roster.character_of(&key).map(|id| (id, until)));
                muted.retain(|_, until| sim.unix_time < *until);
            }
            SessionInput::Muted(all) => self.muted = Arc::new(all.into_iter().collect()),
            SessionInput::Notify(key, event) => {
                if let Some(id) = sim.directory.roster.character_of(&key) {
                    SessionCommand::Notify { event }.send(id, &mut sim.mail);
                }
            }
            SessionInput::Delete(key) => {
                let Some(id) = sim.directory.roster.character_of(&key) else { return };
                if let EntityLocation::Remote = sim.directory.locate(id) {
                    sim.directory.roster.delete(&key, sim.commits.meta.tick);
                    return SessionCommand::Delete { key }.send(id, &mut sim.mail);
                }
                delete_character(id, &key, &mut self.table, sim);
            }
            SessionInput::Leaders(leaders) => self.leaders = leaders,
            SessionInput::Loaded(record) => self.finish_loading(*record, sim),
            SessionInput::Move(id, to) => SessionCommand::Move { to: *to }.send(id, &mut sim.mail),
        }
    }

    fn finish_loading(&mut self, record: Record, sim: &mut Simulation) {
        let id = record.id;
        // It may have been deleted while it was read.
        let Some(messages) = self.table.loading.remove(&id) else { return };
        sim.mail.release_mailbox(id);
        let is_join = |(_, it): &_| matches!(it, SessionCommand::Join { .. });
        if messages.is_empty() && !SessionCommand::pending_for(id, &sim.mail).iter().any(is_join) {
            return move_offline(record, sim);
        }
        let character = record.character.as_ref().expect("only characters are loaded");
        let (key, name) = (character.token, character.name.clone());
        match restore_character(record, sim) {
            Ok((space, entity)) => {
                sim.directory.roster.set_online(id, key, name);
                sim.add_entity(space, entity, false);
                let Some(zone) = sim.directory.zone_of(id) else { return };
                let messages = messages.into_iter().map(|(session, it)| (id, session, it));
                sim.zones.inbox(zone).messages.extend(messages);
            }
            // A start checks only a sample of the characters. In a cluster, another build may also have saved it since.
            Err(cause) => {
                tracing::error!(
                    id = id.0,
                    cause,
                    "a character cannot be loaded, and stays saved; run `check`"
                );
                self.unreadable.insert(id);
                messages
                    .into_iter()
                    .for_each(|(session, _)| self.table.close(session, cannot_load(), sim));
            }
        }
    }

    /// Carries out the commands whose characters are in this world. Call it before other mail is routed.
    pub fn run_commands(&mut self, sim: &mut Simulation) {
        use SessionCommand::{Delete, Disconnect, Join, Move, Notify};
        for (envelope_id, envelope) in sim.mail.session_commands() {
            let (id, is_unreadable) = (envelope.to, self.unreadable.contains(&envelope.to));
            match (sim.directory.locate(id), envelope.mail.decode()) {
                (EntityLocation::Remote, _) => continue,
                (_, Ok(Delete { key })) => delete_character(id, &key, &mut self.table, sim),
                // These are about sessions that ended with the cluster that a snapshot was taken of.
                (_, Ok(Join { .. } | Disconnect { .. })) if !sim.directory.is_clustered() => {}
                (_, Ok(Join { session, .. })) if is_unreadable => {
                    sim.commits.close_session(session, cannot_load());
                }
                (EntityLocation::Offline, Ok(Join { .. } | Move { .. })) if !is_unreadable => {
                    self.table.load_character(id, sim);
                    continue;
                }
                (EntityLocation::Offline, _) if self.table.loading.contains_key(&id) => continue,
                (_, Ok(Join { session, stream })) => self.table.attach(session, id, stream, sim),
                (_, Ok(Disconnect { close })) => self.table.disconnect(id, &close, sim),
                (EntityLocation::Live(zone), Ok(Notify { event })) => {
                    sim.zones.inbox(zone).notify(Audience::Player(id), event);
                }
                (EntityLocation::Live(zone), Ok(Move { to })) => move_live(id, zone, &to, sim),
                (_, Ok(Notify { .. } | Move { .. })) => {}
                (_, Err(error)) => {
                    tracing::error!(id = id.0, %error, "a session command cannot be read")
                }
            }
            sim.mail.remove_session_command(envelope_id);
        }
    }
}
