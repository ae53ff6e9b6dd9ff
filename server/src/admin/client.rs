//! Calling the admin listener of the world that runs in a data directory.

use std::io::Write;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use axum::body::to_bytes;
use axum::http::{Method, Request, header};
use futures_util::StreamExt;
use tokio::net::TcpStream;
use tokio::time::timeout;
use zonecast_http::client::send;

use super::credentials::Credentials;

const TIMEOUT: Duration = Duration::from_secs(30);

/// Has the world swap to these rules, and returns once it runs them.
pub(crate) fn swap_rules(data: &Path, script: &zonecast_scripting::Script) -> Result<()> {
    request(
        data,
        Method::POST,
        "/rules",
        serde_json::to_string(&script.bundle())?,
        &mut std::io::sink(),
    )
}

/// Makes one request, and copies the body of a successful answer to `out`.
pub(crate) fn request(
    data: &Path,
    method: Method,
    route: &str,
    body: String,
    out: &mut dyn Write,
) -> Result<()> {
    let absent = || format!("no world is answering in {}", data.display());
    let credentials = Credentials::read(data).with_context(absent)?;
    let request = Request::builder()
        .method(method)
        .uri(route)
        .header(header::HOST, credentials.address.to_string())
        .header(header::AUTHORIZATION, format!("Bearer {}", credentials.token))
        .body(body)?;
    tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(async {
        let stream = TcpStream::connect(credentials.address).await.with_context(absent)?;
        let response = timeout(TIMEOUT, send(stream, request)).await.with_context(absent)??;
        if !response.status().is_success() {
            let problem = to_bytes(response.into_body(), usize::MAX).await?;
            bail!("{}", String::from_utf8_lossy(&problem).trim());
        }
        let mut chunks = response.into_body().into_data_stream();
        while let Some(chunk) = timeout(TIMEOUT, chunks.next()).await.with_context(absent)? {
            out.write_all(&chunk.context("the world broke off its answer; its log says why")?)?;
        }
        Ok(())
    })
}
