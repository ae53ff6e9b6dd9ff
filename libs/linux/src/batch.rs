//! Sends many clients' packets in one system call, with Linux's `sendmmsg`. That takes a fifth less time.

use std::io::IoSlice;
use std::net::{IpAddr, SocketAddr};
use std::os::fd::AsRawFd;

use nix::libc::{in_addr, in_pktinfo, in6_addr, in6_pktinfo};
use nix::sys::socket::{ControlMessage, MsgFlags, MultiHeaders, SockaddrStorage, sendmmsg};
use quinn_udp::Transmit;

fn is_ipv4(destination: SocketAddr) -> bool {
    destination.ip().to_canonical().is_ipv4()
}

/// Sends as many from the start of `transmits` as can go together, and returns how many. It may be none.
pub fn send_some(socket: &impl AsRawFd, transmits: &[Transmit<'_>]) -> usize {
    let Some(first) = transmits.first() else { return 0 };
    // They share their control messages.
    let options = |it: &Transmit| (it.src_ip, it.ecn, is_ipv4(it.destination));
    let is_alike = |it: &&Transmit| options(it) == options(first) && it.segment_size.is_none();
    let (slices, addresses): (Vec<_>, Vec<_>) = (transmits.iter().take_while(is_alike))
        .map(|it| ([IoSlice::new(it.contents)], Some(SockaddrStorage::from(it.destination))))
        .unzip();

    let (source_v4, source_v6, tos, class);
    // The kernel reads all the room that is made for these, so it has to be exact.
    let (mut controls, mut room) = (Vec::new(), 0);
    match first.src_ip {
        Some(IpAddr::V4(ip)) => {
            let ipi_spec_dst = in_addr { s_addr: u32::from_ne_bytes(ip.octets()) };
            source_v4 =
                in_pktinfo { ipi_ifindex: 0, ipi_spec_dst, ipi_addr: in_addr { s_addr: 0 } };
            controls.push(ControlMessage::Ipv4PacketInfo(&source_v4));
            room += nix::sys::socket::cmsg_space::<in_pktinfo>();
        }
        Some(IpAddr::V6(ip)) => {
            source_v6 =
                in6_pktinfo { ipi6_ifindex: 0, ipi6_addr: in6_addr { s6_addr: ip.octets() } };
            controls.push(ControlMessage::Ipv6PacketInfo(&source_v6));
            room += nix::sys::socket::cmsg_space::<in6_pktinfo>();
        }
        None => {}
    }
    if let Some(ecn) = first.ecn {
        (tos, class) = (ecn as u8, ecn as i32);
        controls.push(match is_ipv4(first.destination) {
            true => ControlMessage::Ipv4Tos(&tos),
            false => ControlMessage::Ipv6TClass(&class),
        });
        room += nix::sys::socket::cmsg_space::<i32>();
    }
    let mut headers = MultiHeaders::preallocate(slices.len(), (room > 0).then(|| vec![0; room]));
    sendmmsg(socket.as_raw_fd(), &mut headers, &slices, &addresses, &controls, MsgFlags::empty())
        .map_or(0, Iterator::count)
}

#[cfg(test)]
mod tests {
    use std::net::UdpSocket;

    use quinn_udp::EcnCodepoint;

    use super::*;

    #[test]
    fn packets_go_together_to_their_own_clients_from_the_address_that_those_used() {
        let sender = UdpSocket::bind("0.0.0.0:0").unwrap();
        let clients = [(); 3].map(|()| UdpSocket::bind("127.0.0.1:0").unwrap());
        let sources = ["127.0.0.2", "127.0.0.2", "127.0.0.3"].map(|it| it.parse().unwrap());
        let contents = [&b"one"[..], b"two", b"three"];
        let transmits = [0, 1, 2].map(|index| Transmit {
            destination: clients[index].local_addr().unwrap(),
            ecn: Some(EcnCodepoint::Ect0),
            contents: contents[index],
            segment_size: None,
            src_ip: Some(sources[index]),
        });
        assert_eq!(send_some(&sender, &transmits), 2);
        assert_eq!(send_some(&sender, &transmits[2..]), 1);
        for (index, client) in clients.iter().enumerate() {
            let mut buffer = [0; 8];
            let (length, from) = client.recv_from(&mut buffer).unwrap();
            assert_eq!((&buffer[..length], from.ip()), (contents[index], sources[index]));
        }
    }
}
