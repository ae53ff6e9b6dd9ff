//! Stands in for this folder without the `tls` feature. No [`Tls`] can be made, so nothing else here runs.

use std::convert::Infallible;
use std::io;
use std::path::PathBuf;

use tokio::net::TcpStream;

/// TLS for the client port, which this build lacks.
#[derive(Debug)]
pub struct Tls(Infallible);

impl Tls {
    /// Always fails.
    pub fn open(_certificate: PathBuf, _key: PathBuf) -> io::Result<Tls> {
        Err(io::Error::other("this build lacks the `tls` feature"))
    }

    pub(crate) async fn accept(&self, _: TcpStream) -> io::Result<TcpStream> {
        match self.0 {}
    }
}

pub(crate) struct TlsSession(Infallible);

impl TlsSession {
    pub fn split(_: TcpStream) -> (TcpStream, TlsSession) {
        unreachable!("no connection has been accepted")
    }

    pub fn read<S>(&mut self, _: &mut S, _: &mut [u8]) -> io::Result<usize> {
        match self.0 {}
    }

    pub fn write<S>(&mut self, _: &mut S, _: &[u8]) -> io::Result<usize> {
        match self.0 {}
    }

    pub fn flush<S>(&mut self, _: &mut S) -> io::Result<()> {
        match self.0 {}
    }

    pub fn rotate_keys(&mut self) -> bool {
        match self.0 {}
    }

    pub fn close(&mut self) {}
}
