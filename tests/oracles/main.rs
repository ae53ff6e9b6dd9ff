//! Checks against other people's maps and figures, which are not part of this repository. They are
//! read from the folder that `SHARED_DIR` names, `../shared` by default.
//!
//! `cargo test` leaves these out. Run them with `cargo test --test oracles`.

mod maps;
mod paths;
mod random;

use std::path::{Path, PathBuf};

fn shared(path: &str) -> PathBuf {
    Path::new(&std::env::var_os("SHARED_DIR").unwrap_or("../shared".into())).join(path)
}

fn read(path: &str) -> String {
    let path = shared(path);
    std::fs::read_to_string(&path).unwrap_or_else(|error| panic!("{}: {error}", path.display()))
}
