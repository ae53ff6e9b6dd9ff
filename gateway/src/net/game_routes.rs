//! Passes requests for the game's own routes to the world, and its responses back.

use std::net::IpAddr;
use std::sync::{Mutex, MutexGuard};
use std::time::Duration;

use axum::extract::Request;
use axum::http::{HeaderName, HeaderValue, StatusCode, header};
use axum::response::Response;
use rustc_hash::FxHashMap;
use tokio::sync::oneshot;
use tokio::time::timeout;
use zonecast_http::{respond, text};
use zonecast_protocol::account::address_group;
use zonecast_protocol::http::{
    HttpRequest, HttpResponse, MAX_OPEN_REQUESTS, MAX_REQUEST_BYTES, ROUTE_TIMEOUT,
};
use zonecast_protocol::link::ToWorld;

use super::world_sender::WorldSender;

/// The world gives up on a route first, and its response takes a moment to come.
const LINK_ALLOWANCE: Duration = Duration::from_secs(1);

/// So that one address cannot take every place.
const OPEN_PER_ADDRESS: usize = 16;

#[derive(Default)]
pub(crate) struct GameRoutes(Mutex<OpenRequests>);

#[derive(Default)]
struct OpenRequests {
    /// `None` while the world is away.
    to_world: Option<WorldSender>,
    /// Each with the address whose limits it counts against.
    waiting: FxHashMap<u64, (oneshot::Sender<HttpResponse>, Option<IpAddr>)>,
    last_number: u64,
}

impl GameRoutes {
    fn open(&self) -> MutexGuard<'_, OpenRequests> {
        self.0.lock().expect("nothing panics while holding it")
    }

    /// A world has attached, or with `None`, has gone. What was asked of the last one gets no answer.
    pub fn set_world(&self, to_world: Option<WorldSender>) {
        let open = &mut *self.open();
        (open.to_world, open.waiting) = (to_world, FxHashMap::default());
    }

    pub fn finish(&self, number: u64, response: HttpResponse) {
        self.open().waiting.remove(&number).map(|(waiting, _)| waiting.send(response));
    }

    /// The client has `patience` to send the request's body.
    pub async fn serve(&self, request: Request, address: IpAddr, patience: Duration) -> Response {
        let (head, body) = request.into_parts();
        let body = match timeout(patience, axum::body::to_bytes(body, MAX_REQUEST_BYTES)).await {
            Ok(Ok(body)) => body.into(),
            Ok(Err(_)) => {
                return text(
                    StatusCode::PAYLOAD_TOO_LARGE,
                    format_args!("a body has at most {MAX_REQUEST_BYTES} bytes"),
                );
            }
            Err(_) => return text(StatusCode::REQUEST_TIMEOUT, "the body took too long to come"),
        };
        let describe = |(name, value): (&HeaderName, &HeaderValue)| {
            (name.to_string(), String::from_utf8_lossy(value.as_bytes()).into())
        };
        let request = HttpRequest {
            method: head.method.to_string(),
            path: head.uri.path().into(),
            query: head.uri.query().unwrap_or_default().into(),
            headers: head.headers.iter().map(describe).collect(),
            body,
            address: Some(address),
        };
        let answered = match self.send(request) {
            Ok(answered) => answered,
            Err(reason) => return text(StatusCode::SERVICE_UNAVAILABLE, reason),
        };
        match timeout(ROUTE_TIMEOUT + LINK_ALLOWANCE, answered).await {
            Ok(Ok(response)) => convert(response).unwrap_or_else(|| {
                tracing::error!(
                    path = head.uri.path(),
                    "a route gave a status or a header that HTTP does not allow"
                );
                text(StatusCode::INTERNAL_SERVER_ERROR, "the game failed to handle this")
            }),
            _ => text(
                StatusCode::GATEWAY_TIMEOUT,
                "the world did not answer, and may or may not have done this",
            ),
        }
    }

    fn send(&self, request: HttpRequest) -> Result<oneshot::Receiver<HttpResponse>, &'static str> {
        let ((answer, answered), mut open) = (oneshot::channel(), self.open());
        let to_world = open.to_world.clone().ok_or("the world is away; try again later")?;
        open.waiting.retain(|_, (waiting, _)| !waiting.is_closed());
        let owner = request.address.and_then(address_group);
        let own = open.waiting.values().filter(|it| it.1.is_some() && it.1 == owner).count();
        if open.waiting.len() >= MAX_OPEN_REQUESTS || own >= OPEN_PER_ADDRESS {
            return Err("too many requests are in progress; try again later");
        }
        open.last_number += 1;
        let number = open.last_number;
        open.waiting.insert(number, (answer, owner));
        // In one process, the response can come before this returns.
        drop(open);
        to_world(ToWorld::Http(number, request.into()));
        Ok(answered)
    }
}

fn convert(HttpResponse { status, headers, body }: HttpResponse) -> Option<Response> {
    let status = StatusCode::from_u16(status).ok().filter(|it| !it.is_informational())?;
    let (mut response, mut own) =
        (respond(status, "application/octet-stream", body), header::HeaderMap::new());
    for (name, value) in headers {
        own.append(HeaderName::try_from(name).ok()?, value.try_into().ok()?);
    }
    // How the body is framed is the server's to say.
    [header::CONTENT_LENGTH, header::TRANSFER_ENCODING]
        .iter()
        .for_each(|name| _ = own.remove(name));
    response.headers_mut().extend(own);
    Some(response)
}
