//! Runs a game's TypeScript rules, once they have been compiled to a [`Bundle`].
//!
//! A call into a [`Script`] is a pure function of its arguments and of what its [`Host`] answers, on any thread and
//! whatever ran before it. Nothing that a script holds can change after it has loaded, and it reaches nothing but
//! its host. Values go in and out as MessagePack. This crate is a part of `zonecast`, which is the one a game should
//! import.
//!
//! - `bundle`, `types`, `declaration`, `call`: plain data.
//! - `quickjs`: the interpreter, and what keeps it deterministic.
//! - `script`: a bundle that has been loaded and checked.

mod bundle;
mod call;
pub mod declaration;
#[cfg(feature = "quickjs")]
mod quickjs;
mod script;
mod types;

pub use crate::bundle::{Bundle, LIBRARY, Module, Position};
pub use crate::call::{Failure, Finished, Host, NoHost};
pub use crate::script::Script;
pub use crate::types::{Member, Type, TypeError};
