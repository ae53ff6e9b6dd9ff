//! Starts the admin listener, and checks who is calling it. Only the health checks and the console's files
//! are served without the token.

use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock};

use anyhow::Result;
use axum::Router;
use axum::extract::{Request, State};
use axum::http::header::{HOST, ORIGIN};
use axum::http::{HeaderMap, Method, StatusCode, Uri};
use axum::middleware::{Next, from_fn_with_state};
use axum::response::Response;
use axum::routing::{any, get, post};
use ipnet::IpNet;
use prometheus_client::encoding::prometheus_text;
use prometheus_client::registry::Registry;
use serde_json::Value;
use tokio::net::TcpListener;
use tokio_util::sync::CancellationToken;
use zonecast_http::{StaticFiles, Token, operator, respond, text};

use super::credentials::Credentials;
use super::request::{AdminRequest, no_route};
use super::routes::{self, json_response};
use super::snapshot_stream;
use crate::host::Host;

static CONSOLE: LazyLock<StaticFiles> = LazyLock::new(|| {
    let files: &[(&str, &[u8])] = zonecast_macros::files!("console");
    StaticFiles::new(files.iter().chain(operator::SHARED_SCRIPTS).copied())
});

/// What a process offers to its operator.
pub(crate) struct AdminConfig {
    pub token: Token,
    /// The public addresses that it serves.
    pub proxies: Vec<IpNet>,
    pub metrics: Registry,
    /// Its world, if it has one.
    pub host: Option<Host>,
    /// Cancelled when the process is to be drained, if others can take over its work.
    pub drain: Option<CancellationToken>,
}

/// A running admin listener. Dropping it removes `admin.json` from the data directory.
pub(crate) struct Admin {
    pub address: SocketAddr,
    credentials: Option<PathBuf>,
}

impl Admin {
    /// Writes its address and token to `data`, if there is such a directory.
    pub fn start(listener: TcpListener, config: AdminConfig, data: Option<&Path>) -> Result<Admin> {
        let address = zonecast_process::reachable(listener.local_addr()?);
        let credentials = Credentials { address, token: config.token.to_string() };
        data.iter().try_for_each(|data| credentials.write(data))?;
        tokio::spawn(operator::serve(listener, config.proxies.clone(), router(config.into())));
        Ok(Admin { address, credentials: data.map(Credentials::path) })
    }
}

impl Drop for Admin {
    fn drop(&mut self) {
        self.credentials.iter().for_each(|credentials| _ = std::fs::remove_file(credentials));
    }
}

/// Whether a browser says that another site's page made the request. Only the token keeps anyone out:
/// this is for a page that has come by it.
fn is_cross_site(headers: &HeaderMap) -> bool {
    let read = |name: &str| headers.get(name).map(|value| value.to_str().unwrap_or_default());
    match (read("sec-fetch-site"), read(ORIGIN.as_str())) {
        (Some(site), _) => !["same-origin", "none"].contains(&site),
        (None, Some(origin)) => origin.split_once("://").map(|it| it.1) != read(HOST.as_str()),
        (None, None) => false,
    }
}

fn router(config: Arc<AdminConfig>) -> Router {
    let unknown = async || json_response(Err(no_route()));
    let mut router =
        Router::new().route("/metrics", get(export_metrics).with_state(config.clone()));
    if let Some(host) = &config.host {
        // A `get` route answers HEAD too, which would take a snapshot for nobody.
        let download = get(snapshot_stream::download).head(unknown).with_state(host.clone());
        router = router.merge(routes::router(host.clone())).route("/snapshot", download);
    }
    if let Some(signal) = &config.drain {
        router = router.route("/drain", post(drain).with_state(signal.clone()));
    }

    let health = any(health).with_state(config.clone());
    router
        .method_not_allowed_fallback(unknown)
        .fallback(unknown)
        .layer(from_fn_with_state(config, serve_console_or_authorize))
        .route("/healthz", health.clone())
        .route("/healthz/snapshots", health)
}

async fn serve_console_or_authorize(
    State(config): State<Arc<AdminConfig>>,
    request: Request,
    next: Next,
) -> Response {
    let has_console = config.host.is_some() && request.method() == Method::GET;
    if has_console && let Some(file) = CONSOLE.get(request.uri().path(), request.headers()) {
        return file;
    }
    if is_cross_site(request.headers()) {
        return text(StatusCode::FORBIDDEN, "other sites' pages may not call this");
    }
    if !config.token.is_in(request.headers()) {
        let hint = "send `Authorization: Bearer TOKEN`, with the `admin.token` setting or the token \
            in the data directory's admin.json";
        return text(StatusCode::UNAUTHORIZED, hint);
    }
    next.run(request).await
}

async fn health(State(config): State<Arc<AdminConfig>>, uri: Uri) -> Response {
    if config.host.as_ref().is_none_or(|host| host.backups.failure().is_none()) {
        return text(StatusCode::OK, "ok");
    }
    // Whatever watches `/healthz` restarts a process that fails it, which would mend no disk.
    let status =
        if uri.path() == "/healthz" { StatusCode::OK } else { StatusCode::SERVICE_UNAVAILABLE };
    text(status, "snapshots are failing")
}

async fn export_metrics(State(config): State<Arc<AdminConfig>>) -> Response {
    let mut body = String::new();
    prometheus_text::encode(&mut body, &config.metrics).expect("a String accepts any write");
    respond(StatusCode::OK, "text/plain; version=0.0.4; charset=utf-8", body)
}

async fn drain(State(signal): State<CancellationToken>, request: AdminRequest) -> Response {
    request.audit("drained this process", Value::Null);
    signal.cancel();
    text(StatusCode::ACCEPTED, "draining")
}
