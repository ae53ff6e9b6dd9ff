//! Who is really behind a request: the client's address and scheme according to trusted proxies, and the
//! `Origin` check that keeps other sites' pages out.

use std::net::{IpAddr, SocketAddr};

use axum::http::header::ORIGIN;
use axum::http::{HeaderMap, Uri};
use ipnet::IpNet;
use zonecast_http::is_public;
use zonecast_protocol::transport::UDP_PORT_HEADER;

const FORWARDED_FOR: &str = "x-forwarded-for";

/// Who a client is, and how it has reached the gateway.
#[derive(Clone, Copy, Debug)]
pub(super) struct ClientInfo {
    pub address: IpAddr,
    /// Whether a proxy has passed it on, which UDP cannot follow.
    pub is_relayed: bool,
    /// Whether it has crossed the internet unencrypted.
    pub is_cleartext: bool,
    /// For a page on this machine, where UDP gets through. A development server that passes the WebSocket
    /// on says nothing of itself, and the page would try that one's port.
    pub udp_port: Option<u16>,
}

/// The `http.*` settings, which describe the proxies and web pages in front of a gateway.
#[derive(Clone, Debug, Default)]
pub struct HttpConfig {
    /// The sites whose pages may open a socket, as browsers write them. If it is empty, any may.
    pub origins: Vec<String>,
    /// Whose `X-Forwarded-For` is trusted. If it is empty, only this machine's is.
    pub proxies: Vec<IpNet>,
    /// The path that the game is under, with no slash at its end, if the proxy leaves it on.
    pub prefix: String,
}

impl HttpConfig {
    pub(super) fn is_proxy(&self, address: IpAddr) -> bool {
        self.proxies.iter().any(|network| network.contains(&address.to_canonical()))
    }

    fn is_trusted(&self, address: IpAddr) -> bool {
        self.is_proxy(address) || self.proxies.is_empty() && address.to_canonical().is_loopback()
    }

    /// Whether `peer` looks like a proxy, and is not trusted.
    pub(super) fn is_unlisted_proxy(&self, peer: IpAddr, headers: &HeaderMap) -> bool {
        headers.contains_key(FORWARDED_FOR) && !is_public(peer) && !self.is_trusted(peer)
    }

    /// `port` is the one that the request came to, and `has_tls` whether that is encrypted.
    pub(super) fn client_info(
        &self,
        peer: IpAddr,
        headers: &HeaderMap,
        port: u16,
        has_tls: bool,
    ) -> ClientInfo {
        let is_local = peer.to_canonical().is_loopback() && !has_tls && has_local_origin(headers);
        let relay_port = headers.get(UDP_PORT_HEADER).and_then(|it| it.to_str().ok()?.parse().ok());
        ClientInfo {
            address: self.client_address(peer, headers),
            is_relayed: self.is_proxy(peer) || headers.contains_key(FORWARDED_FOR),
            is_cleartext: self.is_cleartext(peer, headers, has_tls),
            udp_port: is_local.then(|| relay_port.unwrap_or(port)),
        }
    }

    /// A client that lies about this exposes only its own secrets, so any private peer is trusted.
    fn is_cleartext(&self, peer: IpAddr, headers: &HeaderMap, has_tls: bool) -> bool {
        if is_public(peer) && !self.is_proxy(peer) {
            return !has_tls;
        }
        let scheme = headers.get("x-forwarded-proto").and_then(|it| it.to_str().ok());
        let is_encrypted = match scheme.and_then(|all| all.split(',').next()) {
            Some(first) => ["https", "wss"].iter().any(|it| it.eq_ignore_ascii_case(first.trim())),
            None => has_tls || self.is_proxy(peer),
        };
        !is_encrypted && forwarded_hops(headers).flatten().any(is_public)
    }

    /// Who made a request that `peer` has delivered. Each proxy appends the address that it was called
    /// from, so all that comes before the last untrusted address could be forged.
    fn client_address(&self, peer: IpAddr, headers: &HeaderMap) -> IpAddr {
        let (mut client, mut hops) = (peer, forwarded_hops(headers));
        while self.is_trusted(client)
            && let Some(Some(hop)) = hops.next()
        {
            client = hop;
        }
        client
    }

    /// A request with no `Origin` is not from a page, and could have claimed any.
    pub(super) fn allows_origin(&self, headers: &HeaderMap) -> bool {
        headers.get_all(ORIGIN).iter().all(|it| self.is_allowed_origin(it.as_bytes()))
    }

    pub(super) fn is_allowed_origin(&self, origin: &[u8]) -> bool {
        self.origins.is_empty()
            || self.origins.iter().any(|it| it.as_bytes().eq_ignore_ascii_case(origin))
    }

    /// What follows the prefix in a path and query, if they begin with it.
    pub(super) fn strip_prefix<'a>(&self, target: &'a str) -> Option<&'a str> {
        let rest = target.strip_prefix(&self.prefix).filter(|_| !self.prefix.is_empty());
        rest.filter(|rest| rest.is_empty() || rest.starts_with(['/', '?']))
    }
}

/// The addresses in `X-Forwarded-For`, nearest first.
fn forwarded_hops(headers: &HeaderMap) -> impl Iterator<Item = Option<IpAddr>> {
    let lines = headers.get_all(FORWARDED_FOR).iter();
    lines.flat_map(|line| line.as_bytes().split(|&byte| byte == b',')).rev().map(parse_hop)
}

fn has_local_origin(headers: &HeaderMap) -> bool {
    let origin = headers.get(ORIGIN).and_then(|it| Uri::try_from(it.as_bytes()).ok());
    origin.is_some_and(|it| matches!(it.host(), Some("localhost" | "127.0.0.1")))
}

/// Some proxies add the port.
fn parse_hop(hop: &[u8]) -> Option<IpAddr> {
    let hop = str::from_utf8(hop).ok()?.trim();
    hop.parse().or_else(|_| hop.parse().map(|it: SocketAddr| it.ip())).ok()
}

#[cfg(test)]
mod tests {
    use axum::http::HeaderValue;

    use super::*;

    #[test]
    fn a_forwarded_address_is_trusted_only_if_a_listed_proxy_added_it() {
        let http =
            HttpConfig { proxies: vec!["10.0.0.0/8".parse().unwrap()], ..HttpConfig::default() };
        let cases: [(_, &[&[u8]], _); 8] = [
            ("192.0.2.1", &[b"127.0.0.1"], "192.0.2.1"),
            ("10.0.0.1", &[], "10.0.0.1"),
            ("::ffff:10.0.0.1", &[b"192.0.2.1"], "192.0.2.1"),
            ("10.0.0.1", &[b"127.0.0.1, 192.0.2.1"], "192.0.2.1"),
            ("10.0.0.1", &[b"127.0.0.1", b"192.0.2.1 , 10.0.0.2"], "192.0.2.1"),
            ("10.0.0.1", &[b"\xff, 192.0.2.1:4000"], "192.0.2.1"),
            ("10.0.0.1", &[b"[2001:db8::1]:4000"], "2001:db8::1"),
            ("10.0.0.1", &[b"192.0.2.1, unknown"], "10.0.0.1"),
        ];
        for (peer, lines, expected) in cases {
            let mut headers = HeaderMap::new();
            for line in lines {
                headers.append("x-forwarded-for", HeaderValue::from_bytes(line).unwrap());
            }
            assert_eq!(http.client_address(peer.parse().unwrap(), &headers).to_string(), expected);
        }
    }

    #[test]
    fn a_connection_is_cleartext_if_any_hop_over_the_internet_was() {
        let proxies = ["10.0.0.1/32", "198.51.100.1/32"].map(|it| it.parse().unwrap()).into();
        let http = HttpConfig { proxies, ..HttpConfig::default() };
        for (peer, has_tls, forwarded, scheme, expected) in [
            ("192.0.2.1", false, None, None, true),
            ("2001:db8::1", false, Some("10.0.0.9"), Some("https"), true),
            ("192.0.2.1", true, None, None, false),
            ("::ffff:192.168.1.5", false, None, None, false),
            ("100.100.1.1", false, None, None, false),
            ("fd00::1", false, None, None, false),
            ("10.0.0.1", false, Some("192.0.2.1"), None, false),
            ("198.51.100.1", false, Some("192.0.2.1"), None, false),
            ("10.0.0.1", true, Some("192.0.2.1"), Some("http, https"), true),
            ("10.0.0.1", false, Some("10.0.0.9"), Some("http"), false),
            ("10.0.0.2", false, Some("192.0.2.1, 10.0.0.3"), None, true),
            ("10.0.0.2", false, Some("192.0.2.1"), Some("HTTPS"), false),
        ] {
            let headers = [(FORWARDED_FOR, forwarded), ("x-forwarded-proto", scheme)].into_iter();
            let headers =
                headers.filter_map(|(name, it)| Some((name.parse().ok()?, it?.parse().ok()?)));
            let client = http.client_info(peer.parse().unwrap(), &headers.collect(), 80, has_tls);
            assert_eq!(client.is_cleartext, expected, "{peer} {forwarded:?} {scheme:?}");
        }
    }
}
