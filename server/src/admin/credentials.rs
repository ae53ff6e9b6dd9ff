//! `admin.json`, where a world leaves its admin listener's address and token. Whoever can read the world's
//! files can therefore operate it.

use std::fs::{self, OpenOptions};
use std::net::SocketAddr;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

/// The contents of `admin.json`.
#[derive(Serialize, Deserialize)]
pub(crate) struct Credentials {
    pub address: SocketAddr,
    pub token: String,
}

impl Credentials {
    pub fn path(data: &Path) -> PathBuf {
        data.join("admin.json")
    }

    pub fn write(&self, data: &Path) -> Result<()> {
        let (path, mut options) = (Credentials::path(data), OpenOptions::new());
        // A new file, so that its permissions are ours whatever the last one's were.
        _ = fs::remove_file(&path);
        #[cfg(unix)]
        std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
        let file = options.write(true).create_new(true).open(&path);
        let file = file.with_context(|| format!("cannot write {}", path.display()))?;
        Ok(serde_json::to_writer(file, self)?)
    }

    pub fn read(data: &Path) -> Result<Credentials> {
        let path = Credentials::path(data);
        let json = fs::read(&path).with_context(|| format!("cannot read {}", path.display()))?;
        Ok(serde_json::from_slice(&json)?)
    }
}
