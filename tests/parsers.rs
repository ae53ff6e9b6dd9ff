//! Every parser holds up under seeded mutations of its input.

#[path = "../tools/fuzz/src/checks/mod.rs"]
mod checks;
