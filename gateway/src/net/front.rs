//! What a gateway believes of a request that may have come through a proxy, or from another site's page.

use std::net::{IpAddr, SocketAddr};

use hyper::HeaderMap;
use hyper::header::ORIGIN;
use ipnet::IpNet;

/// What stands between a gateway and its clients.
#[derive(Clone, Debug, Default)]
pub struct Front {
    /// The sites whose pages may open a socket, as browsers write them. If it is empty, any may.
    pub origins: Vec<String>,
    /// Whose `X-Forwarded-For` is believed.
    pub proxies: Vec<IpNet>,
    /// The path that the game is under, with no slash at its end, if the proxy leaves it on.
    pub prefix: String,
}

impl Front {
    pub(super) fn is_proxy(&self, address: IpAddr) -> bool {
        self.proxies.iter().any(|network| network.contains(&address.to_canonical()))
    }

    /// Who made a request that `peer` has delivered. Each proxy adds whom it heard from at the end, and
    /// all that comes before the first stranger is the stranger's own invention.
    pub(super) fn client(&self, peer: IpAddr, headers: &HeaderMap) -> IpAddr {
        let lines = headers.get_all("x-forwarded-for").iter();
        let mut hops = lines.flat_map(|line| line.as_bytes().split(|&byte| byte == b',')).rev();
        let mut client = peer;
        while self.is_proxy(client)
            && let Some(hop) = hops.next().and_then(address_in)
        {
            client = hop;
        }
        client
    }

    /// A request with no `Origin` is not from a page, and could have claimed any.
    pub(super) fn allows_origin(&self, headers: &HeaderMap) -> bool {
        headers.get_all(ORIGIN).iter().all(|it| self.is_listed(it.as_bytes()))
    }

    pub(super) fn is_listed(&self, origin: &[u8]) -> bool {
        self.origins.is_empty()
            || self.origins.iter().any(|it| it.as_bytes().eq_ignore_ascii_case(origin))
    }

    /// A path without the prefix. It is empty for the prefix itself.
    pub(super) fn strip<'a>(&self, path: &'a str) -> &'a str {
        let rest = path.strip_prefix(&self.prefix);
        rest.filter(|rest| rest.is_empty() || rest.starts_with('/')).unwrap_or(path)
    }
}

/// Some proxies add the port.
fn address_in(hop: &[u8]) -> Option<IpAddr> {
    let hop = str::from_utf8(hop).ok()?.trim();
    hop.parse().or_else(|_| hop.parse().map(|it: SocketAddr| it.ip())).ok()
}

#[cfg(test)]
mod tests {
    use hyper::header::HeaderValue;

    use super::*;

    #[test]
    fn a_forwarded_address_is_believed_only_as_far_as_the_named_proxies_vouch() {
        let front = Front { proxies: vec!["10.0.0.0/8".parse().unwrap()], ..Front::default() };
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
            assert_eq!(front.client(peer.parse().unwrap(), &headers).to_string(), expected);
        }
    }
}
