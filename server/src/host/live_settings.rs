//! The settings that can change while a world runs. In a cluster every heartbeat carries those that have been
//! changed, and every world adopts the newest of each. So a change lasts for as long as any world runs.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard};

use anyhow::Result;
use tokio::sync::watch;
use zonecast_protocol::cluster::{ChangedSetting, ClusterState};
use zonecast_protocol::link::Netcode;

use crate::settings::{Scope, Settings};

type Changes = BTreeMap<String, ChangedSetting>;

#[derive(Clone)]
pub(crate) struct LiveSettings {
    netcode: watch::Sender<Netcode>,
    changes: Arc<Mutex<Changes>>,
}

fn assign(netcode: Netcode, line: &str) -> Result<Netcode> {
    let mut settings = Settings { netcode, ..Settings::default() };
    settings.assign(line, |scope| scope == Scope::Live, "cannot change while the world runs")?;
    Ok(settings.netcode)
}

impl LiveSettings {
    pub fn new(netcode: Netcode) -> LiveSettings {
        LiveSettings { netcode: watch::Sender::new(netcode), changes: Arc::default() }
    }

    pub fn get(&self) -> Netcode {
        *self.netcode.borrow()
    }

    pub fn subscribe(&self) -> watch::Receiver<Netcode> {
        self.netcode.subscribe()
    }

    fn lock(&self) -> MutexGuard<'_, Changes> {
        self.changes.lock().expect("nothing panics while holding it")
    }

    /// For a heartbeat.
    pub fn changes(&self) -> Changes {
        self.lock().clone()
    }

    /// Applies a `key=value` from each line: all of them, or none. `before` is called once they are known to be good.
    pub fn change(&self, text: &str, before: impl FnOnce()) -> Result<()> {
        let mut changes = self.lock();
        let lines = text.lines().filter(|line| !line.trim().is_empty());
        let netcode = lines.clone().try_fold(self.get(), assign)?;
        before();
        for (key, value) in lines.filter_map(|line| line.split_once('=')) {
            let version = changes.get(key.trim()).map_or(1, |it| it.version + 1);
            changes.insert(key.trim().into(), ChangedSetting { version, value: value.into() });
        }
        self.netcode.send_replace(netcode);
        Ok(())
    }

    /// Takes the changes that other worlds have and this one has not.
    pub fn adopt(&self, state: &ClusterState) {
        let mut changes = self.lock();
        for (key, change) in state.worlds().flat_map(|world| &world.load.settings) {
            if changes.get(key) < Some(change) {
                changes.insert(key.clone(), change.clone());
                match assign(self.get(), &format!("{key}={}", change.value)) {
                    Ok(netcode) => _ = self.netcode.send_replace(netcode),
                    Err(error) => tracing::warn!("another world's setting is not taken: {error:#}"),
                }
            }
        }
    }
}
