//! The client port's HTTP: everything that happens on a TCP connection before it becomes a WebSocket.

mod guest_cookie;
mod routes;
mod server;

pub(super) use routes::router;
pub(super) use server::serve;
