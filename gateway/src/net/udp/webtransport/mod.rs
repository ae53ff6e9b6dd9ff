//! The server's end of WebTransport: one session on a QUIC connection, with its datagrams and one two-way
//! stream that the client opens.

mod carrier;
mod handshake;

pub(super) use handshake::accept;
