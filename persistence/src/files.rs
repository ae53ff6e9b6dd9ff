//! Makes names durable. Syncing a file saves its contents, but not its place in a directory.

use std::fs::{self, File};
use std::io;
use std::path::Path;

/// The directory that holds `path`.
pub fn parent(path: &Path) -> &Path {
    path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

pub fn sync_dir(dir: &Path) -> io::Result<()> {
    // Only Unix lets a directory be opened as a file.
    if cfg!(unix) { File::open(dir)?.sync_all() } else { Ok(()) }
}

/// Creates whatever is missing of `dir` and its ancestors.
pub fn create_dir(dir: &Path) -> io::Result<()> {
    let missing: Vec<_> = dir.ancestors().take_while(|dir| !dir.exists()).collect();
    fs::create_dir_all(dir)?;
    missing.into_iter().try_for_each(|dir| sync_dir(parent(dir)))
}
