//! Stands in for this folder without the `jwt` feature. Its settings are then refused, so there is no verifier.

use zonecast_protocol::account::Secret;
use zonecast_protocol::close::Close;

use super::jwt_settings::JwtSettings;

pub(super) enum JwtVerifier {}

impl JwtSettings {
    pub(super) fn verifier(&self) -> anyhow::Result<Option<JwtVerifier>> {
        Ok(None)
    }
}

impl JwtVerifier {
    pub fn prefetch_keys(&mut self) {}

    pub fn verify_jwt(&mut self, _: &Secret) -> Result<String, Close> {
        match *self {}
    }
}
