//! What a channel promises, with a stream that is sure but slow.

use std::collections::VecDeque;
use std::time::Duration;

use zonecast_maths::Random;
use zonecast_protocol::close::Close;
use zonecast_protocol::downstream::{ClientFrame, Downstream};
use zonecast_protocol::pack;
use zonecast_protocol::room::{FrameRun, FromRoom, ToRoom};
use zonecast_protocol::upstream::Upstream;
use zonecast_transport::channel::{CLIENT_FOLLOW_UP, ChannelItem, ReliableChannel, SendMode};

use crate::network::{LossyLink, ms};

const STREAM_DELAY: Duration = ms(400);

struct End {
    channel: ReliableChannel,
    datagrams: LossyLink,
    stream: VecDeque<(Duration, Vec<u8>)>,
    had: Vec<(Duration, ChannelItem)>,
    datagram_count: usize,
    datagram_bytes: usize,
    stream_bytes: usize,
    /// It is looked at only when it asks to be, or when something happens.
    wake_at: Duration,
}

struct Pair {
    ends: [End; 2],
    now: Duration,
}

impl Pair {
    fn new(percent: u8, seed: u64, follow_up: Duration) -> Pair {
        let end = |side: u64| End {
            channel: ReliableChannel::new(16_384, follow_up),
            datagrams: LossyLink::new(percent, 2 * seed + side),
            stream: VecDeque::new(),
            had: Vec::new(),
            datagram_count: 0,
            datagram_bytes: 0,
            stream_bytes: 0,
            wake_at: ms(0),
        };
        Pair { ends: [end(0), end(1)], now: ms(0) }
    }

    /// Makes the first end repeat only after a loss, as a server's does.
    fn with_server(mut self) -> Pair {
        self.ends[0].channel = ReliableChannel::new(16_384, ms(60)).repeating_only_after_loss();
        self
    }

    fn send(&mut self, side: usize, item: &ChannelItem, send_mode: SendMode) {
        self.ends[side].channel.send(item.clone(), send_mode, self.now);
        self.ends[side].wake_at = self.now;
    }

    fn run(&mut self, span_ms: u64) {
        for _ in 0..span_ms {
            for _ in 0..2 {
                let ([end, other], now) = (&mut self.ends, self.now);
                for datagram in other.datagrams.arrivals(now) {
                    end.channel.receive_datagram(&datagram, now).unwrap();
                    end.wake_at = now;
                }
                while let Some((_, bytes)) = other.stream.pop_front_if(|(due, _)| *due <= now) {
                    bytes.chunks(700).for_each(|it| end.channel.receive_stream(it, now).unwrap());
                    end.wake_at = now;
                }
                if end.wake_at <= now {
                    end.had.extend(std::iter::from_fn(|| Some((now, end.channel.take()?))));
                    while let Some(datagram) = end.channel.take_datagram(now) {
                        assert!(datagram.len() <= 1000, "{} bytes", datagram.len());
                        end.datagram_count += 1;
                        end.datagram_bytes += datagram.len();
                        end.datagrams.send(datagram, now);
                    }
                    let bytes = end.channel.take_stream(now);
                    end.stream_bytes += bytes.len();
                    end.stream.extend((!bytes.is_empty()).then_some((now + STREAM_DELAY, bytes)));
                    end.wake_at = end.channel.wake_at();
                    assert!(end.wake_at > now, "it would spin");
                }
                self.ends.swap(0, 1);
            }
            self.now += ms(1);
        }
    }
}

fn message(number: usize, bytes: usize) -> ChannelItem {
    ChannelItem::Message(number.to_be_bytes().into_iter().cycle().take(bytes.max(8)).collect())
}

#[test]
fn every_message_comes_once_and_in_order_whatever_happens_to_datagrams() {
    for seed in 0..90 {
        let mut pair = Pair::new([0, 5, 20, 50, 100][seed as usize % 5], seed, CLIENT_FOLLOW_UP);
        if seed >= 60 {
            pair = pair.with_server();
        }
        let (mut random, mut sent) = (Random::new(&[seed]), [Vec::new(), Vec::new()]);
        while sent[0].len() < 300 {
            let side = random.range(0..=1) as usize;
            for _ in 0..if random.chance(2) { 200 } else { 1 } {
                let most = [40, 40, 40, 300, 1100, 5000][random.range(0..=5) as usize];
                let item = message(sent[side].len(), random.range(0..=most) as usize);
                let send_mode = [SendMode::Stream, SendMode::Idle, SendMode::Datagram]
                    [random.range(0..=9).min(2) as usize];
                pair.send(side, &item, send_mode);
                sent[side].push(item);
            }
            pair.run(random.range(0..=40) as u64);
        }
        sent[0].push(ChannelItem::Close(Close::new(Close::KICKED, "goodbye")));
        pair.send(0, sent[0].last().unwrap(), SendMode::Stream);
        pair.run(3_000);
        for (end, sent) in pair.ends.iter().rev().zip(&sent) {
            let had = end.had.iter().map(|(_, item)| item);
            assert!(had.eq(sent), "seed {seed}");
        }
    }
}

/// Sends 20 frames a second, of which those in `lost` lose their datagram, and returns each's delay.
fn frames(pair: &mut Pair, count: usize, lost: std::ops::Range<usize>) -> Vec<u128> {
    for number in 0..count {
        pair.ends[0].datagrams.percent = if lost.contains(&number) { 100 } else { 0 };
        pair.send(0, &message(number, 40), SendMode::Datagram);
        pair.run(50);
    }
    pair.run(1_000);
    pair.ends[1].had.iter().zip(0..).map(|((at, _), number)| at.as_millis() - 50 * number).collect()
}

#[test]
fn a_lost_frame_comes_with_the_next_and_holds_up_no_other() {
    let mut pair = Pair::new(0, 0, ms(60));
    assert_eq!(frames(&mut pair, 7, 2..4), [50, 50, 150, 100, 50, 50, 50]);
    assert_eq!(pair.ends[0].stream_bytes, 0);
    assert_eq!(pair.ends[0].channel.round_trip().unwrap().as_millis() / 10, 10);
}

#[test]
fn on_a_link_that_loses_nothing_a_frame_is_sent_once_and_acks_are_few() {
    let mut pair = Pair::new(0, 0, CLIENT_FOLLOW_UP).with_server();
    assert_eq!(frames(&mut pair, 200, 0..0), [50; 200]);
    let [server, client] = &pair.ends;
    assert_eq!((server.datagram_count, server.channel.repeated_bytes()), (200, 0));
    assert!(client.datagram_count <= 20, "{} acks in 10 s", client.datagram_count);
}

#[test]
fn a_servers_first_loss_costs_a_round_trip_and_for_a_minute_no_other_does() {
    let mut pair = Pair::new(0, 0, CLIENT_FOLLOW_UP).with_server();
    let mut delay_of_a_lost_frame = |pause_ms| {
        pair.run(pause_ms);
        pair.ends[1].had.clear();
        let start = pair.now.as_millis();
        frames(&mut pair, 10, 2..3)[2] - start
    };
    assert_eq!([0, 50_000, 10_000].map(&mut delay_of_a_lost_frame), [200, 100, 200]);
}

#[test]
fn a_loss_that_the_carrier_reports_starts_the_repeats_and_prompt_acks() {
    let mut pair = Pair::new(0, 0, CLIENT_FOLLOW_UP).with_server();
    pair.ends[0].channel.note_loss(ms(0));
    assert_eq!(frames(&mut pair, 200, 2..3)[..4], [50, 50, 100, 50]);
    assert_eq!(pair.ends[0].stream_bytes, 0);
}

#[test]
fn a_servers_lost_message_that_nothing_follows_comes_on_the_stream() {
    let mut pair = Pair::new(0, 0, CLIENT_FOLLOW_UP).with_server();
    frames(&mut pair, 1, 0..1);
    pair.run(1_000);
    assert_eq!(pair.ends[1].had, [(ms(1_200) + STREAM_DELAY, message(0, 40))]);
}

#[test]
fn more_lost_frames_than_are_repeated_cost_one_round_trip() {
    let delays = frames(&mut Pair::new(0, 0, ms(60)), 12, 2..5);
    assert_eq!(delays[2] / 10, (3 * 50 + 50 + 100) / 10, "{delays:?}");
}

#[test]
fn a_lost_input_or_command_that_nothing_follows_costs_no_round_trip() {
    for send_mode in [SendMode::Datagram, SendMode::Stream] {
        let mut pair = Pair::new(0, 0, CLIENT_FOLLOW_UP);
        pair.ends[0].datagrams.percent = 100;
        pair.send(0, &message(0, 16), send_mode);
        pair.run(1);
        pair.ends[0].datagrams.percent = 0;
        pair.run(1_000);
        assert_eq!(pair.ends[1].had, [(ms(50) + CLIENT_FOLLOW_UP, message(0, 16))]);
        assert_eq!(pair.ends[0].stream_bytes > 0, send_mode == SendMode::Stream);
    }
}

#[test]
fn repeats_are_bounded_and_stop_when_datagrams_do_not_get_through() {
    let mut pair = Pair::new(0, 0, ms(60));
    frames(&mut pair, 200, 0..0);
    assert!(pair.ends[0].datagram_bytes <= 202 * (40 + 100 + 16));

    let mut pair = Pair::new(0, 0, ms(60));
    pair.ends[1].datagrams.percent = 100;
    let delays = frames(&mut pair, 200, 0..200);
    assert_eq!((delays.len(), delays[199]), (200, STREAM_DELAY.as_millis()));
    assert!(pair.ends[0].datagram_bytes <= 30 * (40 + 100 + 16));
}

#[test]
fn a_frame_too_large_to_share_a_datagram_is_still_repeated() {
    let mut pair = Pair::new(0, 0, ms(60));
    for number in 0..4 {
        pair.ends[0].datagrams.percent = if number == 1 { 100 } else { 0 };
        pair.send(0, &message(number, 900), SendMode::Datagram);
        pair.run(50);
    }
    pair.run(1);
    let arrivals: Vec<_> = pair.ends[1].had.iter().map(|(at, _)| at.as_millis()).collect();
    assert_eq!(arrivals, [50, 150, 150, 200]);
}

#[test]
fn a_peer_that_always_claims_a_gap_gets_only_a_few_more_copies() {
    let (mut channel, mut bytes) = (ReliableChannel::new(512, ms(60)), 0);
    for step in 0..2_000 {
        let now = ms(5 * step);
        if step % 10 == 0 {
            channel.send(message(0, 40), SendMode::Datagram, now);
        }
        let ack = pack::encode(&((step / 10).saturating_sub(10), u16::MAX, true));
        channel.receive_datagram(&ack, now).unwrap();
        bytes +=
            std::iter::from_fn(|| channel.take_datagram(now)).map(|it| it.len()).sum::<usize>();
    }
    assert!(bytes <= 200 * 8 * 40, "{bytes} bytes");
}

#[test]
fn a_peer_that_breaks_the_rules_is_told_which() {
    let channel = || ReliableChannel::new(512, CLIENT_FOLLOW_UP);
    let record = |number: u8, bytes| {
        let mut record = vec![0x92, number];
        pack::put_bin(&mut record, &vec![0; bytes]);
        record
    };
    let unsent = channel().receive_datagram(&pack::encode(&(1, 0, false)), ms(0));
    assert_eq!(unsent, Err(Close::new(Close::MALFORMED, "message 1 has not been sent")));
    assert_eq!(channel().receive_stream(&record(2, 1), ms(0)).unwrap_err().code, Close::MALFORMED);
    assert_eq!(channel().receive_stream(&record(1, 512), ms(0)), Ok(()));
    assert_eq!(channel().receive_stream(&record(1, 513), ms(0)), Err(Close::too_large(512)));
    let endless = [0x92, 1, 0xdc, 0xff, 0xff];
    assert_eq!(channel().receive_stream(&endless, ms(0)).unwrap_err().code, Close::MALFORMED);
    let unfinished = &record(1, 1_000_000)[..600];
    assert_eq!(channel().receive_stream(unfinished, ms(0)), Err(Close::too_large(512)));
}

#[test]
fn frames_and_inputs_go_in_datagrams_and_crowds_and_commands_on_the_stream() {
    let frame = |frame| Downstream::Frame(frame).encode();
    let cases = [
        (frame(ClientFrame { advance: 5, ..ClientFrame::default() }), SendMode::Idle),
        (
            frame(ClientFrame { motion: &[1; 8], own: &[0x90], ..ClientFrame::default() }),
            SendMode::Datagram,
        ),
        (
            frame(ClientFrame { motion: &[1; 8], reliable: &[1], ..ClientFrame::default() }),
            SendMode::Datagram,
        ),
        (frame(ClientFrame { personal: &[1], ..ClientFrame::default() }), SendMode::Datagram),
        (frame(ClientFrame { crowd: &[1], ..ClientFrame::default() }), SendMode::Stream),
        (Downstream::Waiting.encode(), SendMode::Stream),
        (FromRoom::Frames(FrameRun { frames: 1, events: Vec::new() }).encode(), SendMode::Datagram),
        (FromRoom::Idle.encode(), SendMode::Stream),
        (ToRoom::Inputs { through: 9, seq: 0, inputs: Vec::new() }.encode(), SendMode::Datagram),
        (ToRoom::Leave.encode(), SendMode::Stream),
        (Upstream::Ping(1).encode(), SendMode::Datagram),
        (pack::encode(&("input", 1, 1, 0, 0, 0, false)), SendMode::Datagram),
        (pack::encode(&("call", 1, 0, "give")), SendMode::Stream),
    ];
    for (message, send_mode) in cases {
        assert_eq!(SendMode::of(&message), send_mode, "{}", message.escape_ascii());
    }
}
