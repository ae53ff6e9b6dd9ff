//! Where a login's secret is checked: `password.rs` for a password, and `jwt/` for a JWT. The
//! [`Authenticator`] runs both off the world's thread, and gives the world the result.
//!
//! The world's accounts then decide whether to let the player in. They also check the token that a client
//! presents on every later connection, which takes only a hash.

mod authenticator;
#[cfg_attr(not(feature = "jwt"), path = "jwt/disabled.rs")]
mod jwt;
mod jwt_settings;
mod password;

pub(crate) use authenticator::{Authenticator, PendingRequest};
pub(crate) use jwt_settings::JwtSettings;
pub(crate) use password::hash_password;
