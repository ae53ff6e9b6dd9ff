//! The client port's HTTP: everything that happens on a TCP connection before it becomes a WebSocket.

mod game_routes;
mod guest_cookie;
mod routes;
mod server;

pub(super) use game_routes::GameRoutes;
pub(super) use routes::router;
pub(super) use server::serve;
