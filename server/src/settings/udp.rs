//! What a gateway offers beside WebSocket, and the port that it takes for that.

use std::net::{SocketAddr, UdpSocket};

use anyhow::{Context, Error, Result, ensure};
use zonecast_gateway::net::UdpConfig;
use zonecast_protocol::transport::Transport;

use super::parse::list;
use crate::features::UDP;

#[derive(Clone)]
pub(crate) struct UdpSettings {
    pub transports: Vec<Transport>,
    pub listen: Option<String>,
    /// With no host, it is the page's.
    pub public: Option<(Option<String>, u16)>,
}

impl Default for UdpSettings {
    fn default() -> UdpSettings {
        let transports =
            if UDP.is_on { vec![Transport::WebTransport, Transport::Kcp] } else { vec![] };
        UdpSettings { transports, listen: None, public: None }
    }
}

pub(super) fn transports(text: &str) -> Result<Vec<Transport>> {
    let mut transports = match text.trim().eq_ignore_ascii_case("none") {
        true => Vec::new(),
        false => list(|name| name.parse().map_err(Error::msg))(text)?,
    };
    // That is always there.
    transports.retain(|&it| it != Transport::WebSocket);
    Ok(transports)
}

pub(super) fn public(text: &str) -> Result<(Option<String>, u16)> {
    let (host, port) = text.trim().rsplit_once(':').unwrap_or(("", text.trim()));
    let is_name = host.chars().all(|c| c.is_ascii_alphanumeric() || "-._".contains(c));
    let port = port.parse().ok().filter(|&port| port > 0);
    let port = port.filter(|_| is_name || text.trim().parse::<SocketAddr>().is_ok());
    let port = port.with_context(|| format!("it must be PORT or HOST:PORT, not {text:?}"))?;
    Ok((Some(host.to_owned()).filter(|host| !host.is_empty()), port))
}

impl UdpSettings {
    /// Takes the port, unless nothing is offered. `same_port` is the one with the number of the `tcp`
    /// port, if that was free.
    pub fn bind(&self, tcp: SocketAddr, same_port: Option<UdpSocket>) -> Result<Option<UdpConfig>> {
        if self.transports.is_empty() {
            return Ok(None);
        }
        let socket = match (&self.listen, same_port) {
            (Some(address), same_port) => {
                drop(same_port);
                let socket = UdpSocket::bind(address);
                socket.with_context(|| format!("cannot use {address}, which `udp.listen` names"))?
            }
            (None, Some(same_port)) => same_port,
            (None, None) => {
                ensure!(
                    self.public.is_none(),
                    "UDP port {} is taken; set `udp.listen`",
                    tcp.port()
                );
                tracing::warn!("UDP port {} is taken, so another is used", tcp.port());
                UdpSocket::bind((tcp.ip(), 0)).context("cannot take a UDP port")?
            }
        };
        let own = Some(socket.local_addr()?.port()).filter(|&port| port != tcp.port());
        let (host, port) =
            self.public.clone().map_or((None, own), |(host, port)| (host, Some(port)));
        let (transports, is_public) = (self.transports.clone(), self.public.is_some());
        Ok(Some(UdpConfig { socket, transports, host, port, is_public }))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_public_address_is_a_port_with_or_without_a_host() {
        let read = |text| public(text).ok().map(|(host, port)| (host.unwrap_or_default(), port));
        assert_eq!(read(" 7777 "), Some((String::new(), 7777)));
        assert_eq!(read("one.example.com:443"), Some(("one.example.com".into(), 443)));
        assert_eq!(read("[2001:db8::1]:443"), Some(("[2001:db8::1]".into(), 443)));
        for text in ["example.com", "0", "65536", "2001:db8::1", "https://example.com:443", "a/b:1"]
        {
            assert_eq!(read(text), None, "{text}");
        }
    }
}
