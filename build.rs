//! The package's build script. It notes where this copy of the engine came from, so that `new` can
//! make a game depend on the same one. Cargo does not say, so it is read off the files around it.

use std::path::{Path, PathBuf};
use std::{env, fs};

fn main() {
    let root = PathBuf::from(env::var_os("CARGO_MANIFEST_DIR").expect("Cargo sets it"));
    // By its whole path, so that another copy of the package that shares the target directory runs
    // this again.
    println!("cargo::rerun-if-changed={}", root.join("build.rs").display());
    let origin = if root.join("Cargo.toml.orig").exists() {
        "package".into()
    } else if root.join(".cargo-ok").exists() {
        fetched(&root).map_or("unknown".into(), |(url, revision)| format!("git {revision} {url}"))
    } else {
        "checkout".into()
    };
    println!("cargo::rustc-env=ENGINE_ORIGIN={origin}");
}

/// The URL and revision of `git/checkouts/NAME/REVISION`, which Cargo fetched into `git/db/NAME`.
fn fetched(root: &Path) -> Option<(String, String)> {
    let repository = root.parent()?;
    let database = repository.parent()?.with_file_name("db").join(repository.file_name()?);
    let fetches = fs::read_to_string(database.join("FETCH_HEAD")).ok()?;
    // A line ends in the URL, which may come after "branch 'main' of ".
    let source = fetches.lines().next()?.rsplit('\t').next()?;
    let url = source.split_once("' of ").map_or(source, |(_, url)| url);

    let read =
        |name: &str| Some(fs::read_to_string(root.join(".git").join(name)).ok()?.trim().into());
    let head: String = read("HEAD")?;
    let revision = head.strip_prefix("ref: ").map_or(Some(head.clone()), read);
    let short = || Some(root.file_name()?.to_str()?.to_owned());
    Some((url.into(), revision.or_else(short)?))
}
