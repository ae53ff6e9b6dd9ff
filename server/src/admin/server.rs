//! The admin listener's routes.

use std::collections::BTreeMap;
use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock};

use anyhow::Result;
use bytes::Bytes;
use hyper::body::Incoming;
use hyper::header::{HOST, ORIGIN};
use hyper::{HeaderMap, Method, Request, StatusCode};
use ipnet::IpNet;
use prometheus_client::registry::Registry;
use serde_json::Value;
use tokio::net::TcpListener;
use tokio::sync::Notify;

use super::call::{Call, NotFound, status_of};
use super::{Note, changing, download, looking, referral};
use crate::host::Host;
use crate::metrics;
use zonecast_http::{self as http, Reply, Token, text};

static CONSOLE: LazyLock<BTreeMap<String, Bytes>> =
    LazyLock::new(|| http::files(zonecast_macros::files!("console")));

/// What a process offers to its operator.
pub(crate) struct Routes {
    pub token: Token,
    /// The public addresses that it serves.
    pub proxies: Vec<IpNet>,
    pub metrics: Registry,
    /// Its world, if it has one.
    pub host: Option<Host>,
    /// Told when the process is to be drained, if others can take over its work.
    pub drain: Option<Arc<Notify>>,
}

/// A running admin listener. Dropping it removes its note from the data directory.
pub(crate) struct Admin {
    pub address: SocketAddr,
    note: Option<PathBuf>,
}

impl Admin {
    /// Notes its address and token in `data`, if there is such a directory.
    pub fn start(listener: TcpListener, routes: Routes, data: Option<&Path>) -> Result<Admin> {
        let address = zonecast_process::reachable(listener.local_addr()?);
        let note = Note { address, token: routes.token.to_string() };
        data.iter().try_for_each(|data| note.write(data))?;
        let (proxies, routes) = (routes.proxies.clone(), Arc::new(routes));
        tokio::spawn(http::serve(listener, proxies, move |request| route(request, routes.clone())));
        Ok(Admin { address, note: data.map(Note::path) })
    }
}

impl Drop for Admin {
    fn drop(&mut self) {
        self.note.iter().for_each(|note| _ = std::fs::remove_file(note));
    }
}

/// Whether a browser says that another site's page made the request. Only the token keeps anyone out:
/// this is for a page that has come by it.
fn is_foreign(headers: &HeaderMap) -> bool {
    let read = |name: &str| headers.get(name).map(|value| value.to_str().unwrap_or_default());
    match (read("sec-fetch-site"), read(ORIGIN.as_str())) {
        (Some(site), _) => !["same-origin", "none"].contains(&site),
        (None, Some(origin)) => origin.split_once("://").map(|it| it.1) != read(HOST.as_str()),
        (None, None) => false,
    }
}

async fn route(request: Request<Incoming>, routes: Arc<Routes>) -> Reply {
    let path = request.uri().path();
    if matches!(path, "/healthz" | "/healthz/snapshots") {
        if routes.host.as_ref().is_none_or(|host| host.backups.failure().is_none()) {
            return text(StatusCode::OK, "ok".into());
        }
        // Whatever watches `/healthz` restarts a process that fails it, which would mend no disk.
        let status =
            if path == "/healthz" { StatusCode::OK } else { StatusCode::SERVICE_UNAVAILABLE };
        return text(status, "snapshots are failing".into());
    }
    let has_page = routes.host.is_some() && request.method() == Method::GET;
    if let Some(file) = http::file(&CONSOLE, request.uri().path()).filter(|_| has_page) {
        return file;
    }
    if is_foreign(request.headers()) {
        return text(StatusCode::FORBIDDEN, "other sites' pages may not call this".into());
    }
    if !routes.token.admits(&request) {
        let hint = "send `Authorization: Bearer TOKEN`, with the `admin.token` setting or the token \
            in the data directory's admin.json";
        return text(StatusCode::UNAUTHORIZED, hint.into());
    }
    let answered = answer(request, &routes).await;
    answered.unwrap_or_else(|error| text(status_of(&error), format!("{error:#}")))
}

async fn answer(request: Request<Incoming>, routes: &Routes) -> Result<Reply> {
    let call = Call::read(request).await?;
    let value = match (&call.head.method, &call.path()[..], &routes.host, &routes.drain) {
        (&Method::GET, ["metrics"], ..) => {
            let page = metrics::encode(&routes.metrics);
            return Ok(http::reply(StatusCode::OK, metrics::MEDIA_TYPE, page));
        }
        (&Method::POST, ["drain"], _, Some(drain)) => {
            call.audit("drained this process", Value::Null);
            drain.notify_one();
            return Ok(text(StatusCode::ACCEPTED, "draining".into()));
        }
        (&Method::GET, ["snapshot"], Some(host), _) => {
            call.audit("downloaded a snapshot", Value::Null);
            return Ok(download::snapshot(host));
        }
        (&Method::GET | &Method::POST, _, Some(host), _) => attend(&call, host).await?,
        _ => return Err(NotFound::route()),
    };
    Ok(http::reply(StatusCode::OK, "application/json", format!("{value}\n")))
}

/// Answers one of a world's routes.
pub(super) async fn attend(call: &Call, host: &Host) -> Result<Value> {
    let path = call.path();
    let is_local = matches!(path[0], "overview" | "cluster" | "map" | "settings" | "snapshots");
    if !is_local && let Some(answer) = referral::to_global_shard(call, host).await? {
        return Ok(answer);
    }
    match call.head.method {
        Method::POST => changing::answer(&path, call, host).await,
        _ => looking::answer(&path, call, host).await,
    }
}
