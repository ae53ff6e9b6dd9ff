//! What Zonecast's HTTP servers and clients share. There are three servers: the gateway's client port, the
//! admin listener and the replay viewer.
//!
//! Each routes with axum, and accepts connections itself: `axum::serve` sets no timeout for headers, and
//! knows nothing of limits for each address.

pub mod client;
mod files;
mod listener;
pub mod operator;
mod response;
mod token;

pub use files::StaticFiles;
pub use listener::{is_public, next_connection};
pub use response::{StatusError, error_response, redirect, respond, text};
pub use token::Token;
