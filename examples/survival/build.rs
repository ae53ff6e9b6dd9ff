//! Has Cargo build the game again when a file is added to a folder that `embed!` reads.

fn main() {
    println!("cargo::rerun-if-changed=maps");
    println!("cargo::rerun-if-changed=page");
}
