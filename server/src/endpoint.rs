//! An outside HTTP endpoint that the operator has named, and one request to it.

use std::sync::Arc;

use anyhow::{Context, Result, anyhow, ensure};
use axum::body::{Bytes, to_bytes};
use axum::http::request::Builder;
use axum::http::{Uri, header};
use rustls::{ClientConfig, RootCertStore};
use tokio::net::TcpStream;
use tokio_rustls::TlsConnector;
use zonecast_http::client::send;

const MAX_BYTES: usize = 1 << 20;

#[derive(Clone)]
pub(crate) struct Endpoint {
    pub url: Uri,
    /// `None` for plain HTTP, which settings allow only on loopback.
    tls: Option<TlsConnector>,
}

impl Endpoint {
    /// `setting` is where the URL came from.
    pub fn new(url: &Uri, setting: &str) -> Result<Endpoint> {
        let tls = (url.scheme_str() == Some("https")).then(|| connector(setting)).transpose()?;
        Ok(Endpoint { url: url.clone(), tls })
    }

    /// The body of a successful answer. Timeouts are the caller's job.
    pub async fn fetch(&self, request: Builder, body: String) -> Result<Bytes> {
        let host = self.url.host().unwrap_or_default().trim_matches(['[', ']']);
        let port = self.url.port_u16().unwrap_or(if self.tls.is_some() { 443 } else { 80 });
        let request = request
            .uri(self.url.path_and_query().map_or("/", |it| it.as_str()))
            .header(header::HOST, self.url.authority().context("the URL has no host")?.as_str())
            .header(header::USER_AGENT, "zonecast")
            .header(header::CONNECTION, "close")
            .body(body)?;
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

fn connector(setting: &str) -> Result<TlsConnector> {
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(rustls_native_certs::load_native_certs().certs);
    ensure!(!roots.is_empty(), "`{setting}` needs root certificates, and this system has none");
    let config = ClientConfig::builder_with_provider(zonecast_gateway::net::crypto_provider())
        .with_safe_default_protocol_versions()?
        .with_root_certificates(roots)
        .with_no_client_auth();
    Ok(Arc::new(config).into())
}
