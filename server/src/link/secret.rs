//! The secret of links for which no `link.secret` is set. All of one user's processes on a machine find the
//! same one in that user's home directory, and other users cannot read it.

use std::fs::{self, File};
use std::io::{ErrorKind, Read, Write};
use std::net::SocketAddr;
use std::path::Path;
use std::sync::OnceLock;

use anyhow::{Context, Result, ensure};

const FILE: &str = ".zonecast-link-secret";
const BYTES: usize = 32;

/// Refuses a link that leaves this machine without the setting `link.secret`.
pub(crate) fn check_exposure(address: SocketAddr, secret: Option<&str>) -> Result<()> {
    ensure!(
        secret.is_some() || address.ip().to_canonical().is_loopback(),
        "{address} is not a loopback address, so the link needs a secret: give the world and its \
         gateways the same `link.secret`, for instance in ZONECAST_LINK_SECRET"
    );
    Ok(())
}

/// What a link proves, given the setting.
pub(crate) fn secret_or_local(setting: Option<&str>) -> Result<&str> {
    static LOCAL: OnceLock<String> = OnceLock::new();
    if let Some(secret) = setting.or(LOCAL.get().map(String::as_str)) {
        return Ok(secret);
    }
    let home = std::env::home_dir().context("this user has no home directory");
    let secret = home.and_then(|home| {
        read_or_create(&home).with_context(|| format!("cannot use {}", home.join(FILE).display()))
    });
    let secret = secret.context(
        "a link needs a secret: give the world and its gateways the same `link.secret`, for instance \
         in ZONECAST_LINK_SECRET. There is none to be had without it",
    )?;
    Ok(LOCAL.get_or_init(|| secret))
}

fn read_or_create(home: &Path) -> Result<String> {
    let path = home.join(FILE);
    if !fs::exists(&path)? {
        let (mut bytes, mut draft) = ([0; BYTES], tempfile::NamedTempFile::new_in(home)?);
        getrandom::fill(&mut bytes)?;
        draft.write_all(hex::encode(bytes).as_bytes())?;
        draft.as_file().sync_all()?;
        match draft.persist_noclobber(&path) {
            // Of processes that start together, one makes it.
            Err(failed) if failed.error.kind() != ErrorKind::AlreadyExists => Err(failed.error)?,
            _ => {}
        }
    }
    let (mut file, mut secret) = (File::open(path)?, String::new());
    #[cfg(unix)]
    {
        use std::os::unix::fs::MetadataExt;
        ensure!(file.metadata()?.mode() & 0o077 == 0, "other users have access to it: delete it");
    }
    file.read_to_string(&mut secret)?;
    ensure!(secret.len() >= 2 * BYTES, "it is too short: delete it");
    Ok(secret)
}
