//! The stream against KCP's C implementation, which `echo.py` runs.

use std::io::{BufRead, BufReader, Write};
use std::process::{Command, Stdio};

use zonecast_maths::Random;
use zonecast_transport::tunnel::KcpStream;

use crate::network::{LossyLink, ms};

#[test]
#[ignore = "it needs PyPI's kcp: scripts/test installs that, and runs this"]
fn the_c_implementation_echoes_all_that_it_is_sent_through_loss() {
    let python = std::env::var("ZONECAST_TEST_PYTHON").unwrap_or("python3".into());
    let mut command = Command::new(python);
    let command =
        command.arg("tests/connections/echo.py").stdin(Stdio::piped()).stdout(Stdio::piped());
    let mut peer = command.spawn().unwrap();
    let mut input = peer.stdin.take().unwrap();
    let mut output = BufReader::new(peer.stdout.take().unwrap()).lines();

    let (mut stream, mut up, mut down) =
        (KcpStream::default(), LossyLink::new(20, 1), LossyLink::new(20, 2));
    let (mut random, mut sent, mut echoed) = (Random::new(&[1]), Vec::new(), Vec::new());
    for step in 1..6_000 {
        let now = ms(10 * step);
        if step <= 2_000 && step % 10 == 0 {
            let message: Vec<_> =
                (0..random.range(1..=3_000)).map(|_| random.next_u32() as u8).collect();
            stream.send(&message);
            sent.extend(message);
        }
        std::iter::from_fn(|| stream.take_packet(now)).for_each(|packet| up.send(packet, now));
        let packets: Vec<_> = up.arrivals(now).into_iter().map(hex::encode).collect();
        writeln!(input, "{} {}", now.as_millis(), packets.join(" ")).unwrap();
        for packet in output.next().expect("the peer is running").unwrap().split_whitespace() {
            down.send(hex::decode(packet).unwrap(), now);
        }
        echoed.extend(down.arrivals(now).iter().flat_map(|packet| stream.receive(packet, now)));
    }
    drop(input);
    assert!(peer.wait().unwrap().success());
    println!("{} of {} bytes came back", echoed.len(), sent.len());
    assert!(echoed == sent && stream.is_delivered());
}
