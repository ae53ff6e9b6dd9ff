//! The `jwt.*` settings, which are read whether or not this build can check a JWT.

use std::path::PathBuf;

use axum::http::Uri;

#[derive(Clone, Default, PartialEq)]
pub(crate) struct JwtSettings {
    pub algorithm: Option<&'static str>,
    pub secret: Option<String>,
    pub public_key: Option<PathBuf>,
    pub jwks_url: Option<Uri>,
    pub audience: Option<String>,
    pub issuer: Option<String>,
}
