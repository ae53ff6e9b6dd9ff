//! The package's build script. It notes where this copy of the engine came from, so that `new` can
//! make a game depend on the same one. Cargo does not say, so it is read off the files around it.

use std::path::{Path, PathBuf};
use std::{env, fs};

fn main() {
    let root = PathBuf::from(env::var_os("CARGO_MANIFEST_DIR").expect("Cargo sets it"));
    // An edit to one of these is seen without this, but a new file is not.
    for embedded in ["clients/js/rules", "clients/js/zonecast"] {
        println!("cargo::rerun-if-changed={embedded}");
    }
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
    copy_sdk_bundle();
}

/// `scripts/pack` names the SDK as one file, to serve in place of its modules. Making that takes Node, which a Rust
/// game's build does not have, so the copy is otherwise empty.
fn copy_sdk_bundle() {
    println!("cargo::rerun-if-env-changed=SDK_BUNDLE");
    let bundle = env::var_os("SDK_BUNDLE").map(PathBuf::from);
    bundle.iter().for_each(|path| println!("cargo::rerun-if-changed={}", path.display()));
    let bytes =
        bundle.map(|path| fs::read(path).expect("SDK_BUNDLE names a file")).unwrap_or_default();
    let out = PathBuf::from(env::var_os("OUT_DIR").expect("Cargo sets it"));
    fs::write(out.join("sdk-bundle.js"), bytes).expect("Cargo's folder can be written");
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
