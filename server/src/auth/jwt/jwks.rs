//! The keys that an identity provider publishes, fetched again as it rotates them.

use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, ensure};
use axum::body::{Bytes, to_bytes};
use axum::http::{Request, Uri, header};
use jsonwebtoken::{Algorithm, Header};
use rustls::{ClientConfig, RootCertStore};
use tokio::net::TcpStream;
use tokio::runtime::{Builder, Runtime};
use tokio::time::timeout;
use tokio_rustls::TlsConnector;
use zonecast_http::client::send;
use zonecast_protocol::close::Close;

use super::keys::{self, JwtKey, refuse};

/// A key that the provider has withdrawn works for this long at most, while the provider answers.
const MAX_AGE: Duration = Duration::from_secs(300);
/// Anyone can send a JWT that names an unknown key, so logins cause at most one fetch in this time.
const MIN_FETCH_INTERVAL: Duration = Duration::from_secs(5);
/// Other logins with a JWT wait meanwhile.
const FETCH_TIMEOUT: Duration = Duration::from_secs(3);
const MAX_BYTES: usize = 1 << 20;

pub(super) struct Provider {
    url: Uri,
    /// `None` for plain HTTP, which the setting allows only on loopback.
    tls: Option<TlsConnector>,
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
        let tls = (url.scheme_str() == Some("https")).then(connector).transpose()?;
        let (url, algorithms) = (url.clone(), algorithms.into());
        let runtime = Builder::new_current_thread().enable_all().build()?;
        Ok(Provider { url, tls, algorithms, keys: Vec::new(), fetched: None, asked: None, runtime })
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
        let json = self.runtime.block_on(async { timeout(FETCH_TIMEOUT, self.download()).await });
        let json = json.unwrap_or_else(|_| Err(anyhow!("no answer in {FETCH_TIMEOUT:?}")));
        let (url, algorithms) = (&self.url, &self.algorithms);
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

    async fn download(&self) -> Result<Bytes> {
        let host = self.url.host().unwrap_or_default().trim_matches(['[', ']']);
        let port = self.url.port_u16().unwrap_or(if self.tls.is_some() { 443 } else { 80 });
        let request = Request::get(self.url.path_and_query().map_or("/", |it| it.as_str()))
            .header(header::HOST, self.url.authority().context("the URL has no host")?.as_str())
            .header(header::USER_AGENT, "zonecast")
            .header(header::CONNECTION, "close")
            .body(String::new())?;
        let stream = TcpStream::connect((host, port)).await?;
        let response = match &self.tls {
            Some(tls) => {
                send(tls.connect(host.to_owned().try_into()?, stream).await?, request).await?
            }
            None => send(stream, request).await?,
        };
        ensure!(response.status().is_success(), "it answers {}", response.status());
        to_bytes(response.into_body(), MAX_BYTES).await.map_err(|error| anyhow!(error.into_inner()))
    }
}

fn connector() -> Result<TlsConnector> {
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(rustls_native_certs::load_native_certs().certs);
    ensure!(!roots.is_empty(), "`jwt.jwks_url` needs root certificates, and this system has none");
    let config = ClientConfig::builder_with_provider(zonecast_gateway::net::crypto_provider())
        .with_safe_default_protocol_versions()?
        .with_root_certificates(roots)
        .with_no_client_auth();
    Ok(Arc::new(config).into())
}
