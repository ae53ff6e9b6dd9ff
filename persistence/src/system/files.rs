//! Creates, lists and syncs directories, with permissions that keep players' data private.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

/// The extension of a file until it is whole.
pub const DRAFT: &str = "new";

/// The directory that holds `path`.
pub fn parent(path: &Path) -> &Path {
    path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// Syncing a file saves its contents, but not its place in a directory.
pub fn sync_dir(dir: &Path) -> io::Result<()> {
    // Only Unix lets a directory be opened as a file.
    if cfg!(unix) { File::open(dir)?.sync_all() } else { Ok(()) }
}

/// Makes a file whole or not at all, in the place of any other.
pub fn replace<T, E: From<io::Error>>(
    path: &Path,
    fill: impl FnOnce(File) -> Result<T, E>,
) -> Result<T, E> {
    let draft = path.with_extension(DRAFT);
    let file = File::create(&draft)?;
    let filled = fill(file.try_clone()?)?;
    file.sync_all()?;
    fs::rename(draft, path)?;
    sync_dir(parent(path))?;
    Ok(filled)
}

/// Deletes a file or a directory, if there is one.
pub fn remove(path: &Path) -> io::Result<()> {
    match if path.is_dir() { fs::remove_dir_all(path) } else { fs::remove_file(path) } {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
        removed => removed,
    }
}

/// Creates whatever is missing of `dir` and its ancestors, for its owner alone.
pub fn create_dir(dir: &Path) -> io::Result<()> {
    let missing: Vec<_> = dir.ancestors().take_while(|dir| !dir.exists()).collect();
    let mut builder = fs::DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(dir)?;
    missing.into_iter().try_for_each(|dir| sync_dir(parent(dir)))
}

/// Takes away whatever access others than its owner have to `dir`. One that belongs to another user may
/// stay open to its group.
pub fn make_private(dir: &Path) -> io::Result<()> {
    #[cfg(unix)]
    {
        use std::os::unix::fs::PermissionsExt;
        let mode = fs::metadata(dir)?.permissions().mode();
        if mode & 0o077 != 0
            && let Err(error) = fs::set_permissions(dir, fs::Permissions::from_mode(0o700))
            && mode & 0o007 != 0
        {
            let cause =
                format!("anyone can read {}: make this user its owner ({error})", dir.display());
            return Err(io::Error::new(error.kind(), cause));
        }
    }
    Ok(())
}

/// What is in `dir`; nothing if it is missing.
pub fn list(dir: &Path) -> io::Result<Vec<PathBuf>> {
    match fs::read_dir(dir) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(Vec::new()),
        listing => listing?.map(|file| Ok(file?.path())).collect(),
    }
}

/// The files in `dir` named `NUMBER.extension` or `NUMBER-anything.extension`, in order of number.
pub fn numbered(dir: &Path, extension: &str) -> io::Result<Vec<(u64, PathBuf)>> {
    let number = |path: PathBuf| {
        let stem = path.file_name()?.to_str()?.strip_suffix(extension)?.strip_suffix('.')?;
        let number = stem.split('-').next()?.parse().ok().filter(|&it| it < 1 << 63)?;
        Some((number, path))
    };
    let mut files: Vec<_> = list(dir)?.into_iter().filter_map(number).collect();
    files.sort();
    Ok(files)
}
