//! The keys that an identity provider publishes, fetched again as it rotates them.

use std::time::{Duration, Instant};

use anyhow::{Result, anyhow};

use axum::http::{Request, Uri};
use jsonwebtoken::{Algorithm, Header};

use tokio::runtime::{Builder, Runtime};
use tokio::time::timeout;
use zonecast_protocol::close::Close;

use super::keys::{self, JwtKey, refuse};
use crate::endpoint::Endpoint;

/// A key that the provider has withdrawn works for this long at most, while the provider answers.
const MAX_AGE: Duration = Duration::from_secs(300);
/// Anyone can send a JWT that names an unknown key, so logins cause at most one fetch in this time.
const MIN_FETCH_INTERVAL: Duration = Duration::from_secs(5);
/// Other logins with a JWT wait meanwhile.
const FETCH_TIMEOUT: Duration = Duration::from_secs(3);

pub(super) struct Provider {
    endpoint: Endpoint,
    algorithms: Vec<Algorithm>,
    keys: Vec<JwtKey>,
    fetched: Option<Instant>,
    /// When a login last caused a fetch.
    asked: Option<Instant>,
    /// Its own, so that fetching never depends on the server's.
    runtime: Runtime,
}

impl Provider {
    pub fn new(url: &Uri, algorithms: &[Algorithm]) -> Result<Provider> {
        let (endpoint, algorithms) = (Endpoint::new(url, "jwt.jwks_url")?, algorithms.into());
        let runtime = Builder::new_current_thread().enable_all().build()?;
        Ok(Provider { endpoint, algorithms, keys: Vec::new(), fetched: None, asked: None, runtime })
    }

    /// The keys, of which at least one may have signed a JWT that has this header.
    pub fn keys_for(&mut self, header: &Header) -> Result<&[JwtKey], Close> {
        let knows = |keys: &[JwtKey]| keys.iter().any(|key| key.may_have_signed(header));
        let is_over = |since: Option<Instant>, span| since.is_none_or(|it| it.elapsed() >= span);
        let mut is_current = false;
        if (!knows(&self.keys) || is_over(self.fetched, MAX_AGE))
            && is_over(self.asked, MIN_FETCH_INTERVAL)
        {
            is_current = self.fetch();
            self.asked = Some(Instant::now());
        }
        match knows(&self.keys) {
            true => Ok(&self.keys),
            false if is_current => {
                Err(refuse("is signed with a key that its provider does not publish"))
            }
            false => {
                Err(Close::new(Close::BUSY, "the JWT's key is not known yet; try again later"))
            }
        }
    }

    /// Returns whether it worked. If not, the keys stay as they were, so an outage locks nobody out.
    pub fn fetch(&mut self) -> bool {
        let download = self.endpoint.fetch(Request::builder(), String::new());
        let json = self.runtime.block_on(async { timeout(FETCH_TIMEOUT, download).await });
        let json = json.unwrap_or_else(|_| Err(anyhow!("no answer in {FETCH_TIMEOUT:?}")));
        let (url, algorithms) = (&self.endpoint.url, &self.algorithms);
        match json.and_then(|json| keys::from_jwks(&json, algorithms)) {
            Ok(keys) => {
                if keys.is_empty() {
                    tracing::error!(%url, "`jwt.jwks_url` has no usable key for {algorithms:?}");
                }
                (self.keys, self.fetched) = (keys, Some(Instant::now()));
                true
            }
            Err(error) => {
                tracing::error!(%url, "cannot fetch the keys at `jwt.jwks_url`: {error:#}");
                false
            }
        }
    }
}
