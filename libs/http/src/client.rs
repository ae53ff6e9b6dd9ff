//! Making one HTTP/1 request.

use anyhow::Result;
use axum::body::Body;
use hyper::body::Incoming;
use hyper::client::conn::http1;
use hyper::{Request, Response};
use hyper_util::rt::TokioIo;
use tokio::io::{AsyncRead, AsyncWrite};

/// Sends `request` over a new connection, which closes once the response is read or dropped. It follows no
/// redirect, which could lead away from TLS. Timeouts are the caller's job.
pub async fn send(
    stream: impl AsyncRead + AsyncWrite + Send + Unpin + 'static,
    request: Request<String>,
) -> Result<Response<Body>> {
    let (mut sender, connection) = http1::handshake(TokioIo::new(stream)).await?;
    // Whatever goes wrong with the connection before the body has ended also fails the response.
    tokio::spawn(connection);
    Ok(sender.send_request(request).await?.map(Body::new::<Incoming>))
}
