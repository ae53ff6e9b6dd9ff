//! Calling the admin listener of the world that runs in a data directory.

use std::io::Write;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use http_body_util::{BodyExt, Full};
use hyper::body::Bytes;
use hyper::{Method, Request, header};
use hyper_util::rt::TokioIo;
use tokio::net::TcpStream;
use tokio::time::timeout;

use super::Note;

const PATIENCE: Duration = Duration::from_secs(30);

/// Makes one request, and copies the body of a successful answer to `out`.
pub(crate) fn request(
    data: &Path,
    method: Method,
    route: &str,
    body: String,
    out: &mut dyn Write,
) -> Result<()> {
    let absent = || format!("no world is answering in {}", data.display());
    let note = Note::read(data).with_context(absent)?;
    let request = Request::builder()
        .method(method)
        .uri(route)
        .header(header::HOST, note.address.to_string())
        .header(header::AUTHORIZATION, format!("Bearer {}", note.token))
        .body(Full::new(Bytes::from(body)))?;
    tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(async {
        let stream = TcpStream::connect(note.address).await.with_context(absent)?;
        let (mut sender, connection) =
            hyper::client::conn::http1::handshake(TokioIo::new(stream)).await?;
        tokio::spawn(connection);
        let mut response =
            timeout(PATIENCE, sender.send_request(request)).await.with_context(absent)??;
        if !response.status().is_success() {
            bail!("{}", String::from_utf8_lossy(&response.collect().await?.to_bytes()).trim());
        }
        while let Some(frame) = timeout(PATIENCE, response.frame()).await.with_context(absent)? {
            let frame = frame.context("the world broke off its answer; its log says why")?;
            out.write_all(frame.data_ref().map_or(&[], |bytes| bytes))?;
        }
        Ok(())
    })
}
