//! `cluster.json`, the file that a cluster's world node leaves in its data directory. It stops an older local
//! store in that directory from being run by mistake, and keeps the [`Receipt`] across restarts.

use std::fs;
use std::io::{self, ErrorKind, Write};
use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::system::files;

/// Names a commit that a database has acknowledged. A database that has it has all those before it too.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Receipt {
    pub(crate) store: String,
    pub(crate) node: i64,
    pub(crate) token: String,
    pub(crate) tick: i64,
}

/// Says that the directory's world is in a database, and what that must hold.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ClusterMarker {
    /// The database's URL, without the password.
    pub store: String,
    /// That of its world, which a restore keeps.
    pub seed: u64,
    /// For a recent commit of this world's.
    pub receipt: Option<Receipt>,
}

impl ClusterMarker {
    /// Its name in the directory.
    pub const FILE: &str = "cluster.json";

    /// `None` if no cluster's world has used `dir`.
    pub fn read(dir: &Path) -> io::Result<Option<ClusterMarker>> {
        match fs::read(dir.join(Self::FILE)) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            bytes => serde_json::from_slice(&bytes?)
                .map_err(|error| io::Error::other(format!("{}: {error}", Self::FILE))),
        }
    }

    /// Replaces the last one, wholly or not at all. The caller has the directory's lock.
    pub fn write(&self, dir: &Path) -> io::Result<()> {
        files::replace(&dir.join(Self::FILE), |mut file| file.write_all(&serde_json::to_vec(self)?))
    }
}
