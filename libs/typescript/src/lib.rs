//! Compiles a game's TypeScript with oxc, so that a server needs no Node. Types are removed and not checked: that is
//! `tsc`'s job. This crate is a part of `zonecast`, which is the one a game should import.
//!
//! - `resolve`: which file an `import` means.
//! - `source`: one file, parsed and turned into JavaScript.
//! - `guards`: what is added to rules so that their modules can be frozen.
//! - `rules`: a bundle of all that some rules import.
//! - `page`: one file of a page.

mod guards;
mod page;
mod resolve;
mod rules;
mod source;

pub use crate::page::compile_page_file;
pub use crate::resolve::{File, Files};
pub use crate::rules::compile_rules;
