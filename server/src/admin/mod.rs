//! The admin listener, and the commands' way of reaching it. Its address and token are noted
//! in the data directory, so whoever can read the world's files can also operate it.

mod call;
mod changing;
mod client;
mod download;

mod looking;
pub(crate) mod referral;
mod server;

use std::fs::{self, OpenOptions};
use std::net::SocketAddr;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
pub(crate) use client::request;
use serde::{Deserialize, Serialize};
pub(crate) use server::{Admin, Routes};

/// The contents of `admin.json`.
#[derive(Serialize, Deserialize)]
struct Note {
    address: SocketAddr,
    token: String,
}

impl Note {
    fn path(data: &Path) -> PathBuf {
        data.join("admin.json")
    }

    fn write(&self, data: &Path) -> Result<()> {
        let (path, mut options) = (Note::path(data), OpenOptions::new());
        // A new file, so that its permissions are ours whatever the last one's were.
        _ = fs::remove_file(&path);
        #[cfg(unix)]
        std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
        let file = options.write(true).create_new(true).open(&path);
        Ok(serde_json::to_writer(
            file.with_context(|| format!("cannot write {}", path.display()))?,
            self,
        )?)
    }

    fn read(data: &Path) -> Result<Note> {
        let path = Note::path(data);
        Ok(serde_json::from_slice(
            &fs::read(&path).with_context(|| format!("cannot read {}", path.display()))?,
        )?)
    }
}
