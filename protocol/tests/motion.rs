//! Motion records, and the rule that turns them into a position.

use glam::{IVec2, IVec3};
use zonecast_maths::Random;
use zonecast_protocol::crowd::{CrowdEntry, TurnRecord};
use zonecast_protocol::motion::{Motion, Track, position_at};
use zonecast_protocol::motion_record::{MAX_HANDLE, MotionRecord, unit_for};
use zonecast_protocol::{Moment, Tick};

const FRAME: Tick = Tick((1 << 32) + 1);

fn vector(random: &mut Random, most: i32) -> IVec2 {
    IVec2::new(random.range(-most..=most), random.range(-most..=most))
}

fn along_x(tick: u64, x: i32, pace: i32) -> Motion {
    let (position, velocity) = (IVec3::X * x, IVec3::X * pace);
    Motion { tick: Tick(tick), position, velocity, ..Motion::default() }
}

#[test]
fn a_client_reads_exactly_the_record_that_the_gateway_remembers() {
    for seed in 0..20_000 {
        let random = &mut Random::new(&[seed]);
        let reach = [50_000, 131_000, 1_000_000][seed as usize % 3];
        let (unit, anchor) = (unit_for(reach), vector(random, 8_000_000));
        let pace = [0, 511, 513, 16_000][seed as usize % 4];
        let (z, rise) = match random.chance(30) {
            true => (random.range(0..=900_000), random.range(-8_000..=8_000)),
            false => (0, 0),
        };
        let motion = Motion {
            tick: FRAME.back(random.range(0..=2) as u64),
            position: (anchor + vector(random, reach - 2 * unit)).extend(z),
            velocity: vector(random, pace).extend(rise),
            facing: random.range(0..=255) as u8,
            snap: random.chance(20),
        };
        let handle = random.range(1..=MAX_HANDLE.into()) as u16;
        let record = MotionRecord::new(handle, random.chance(50), &motion, FRAME, unit);
        let error = (record.motion.position - motion.position).abs().max_element();
        assert!(error <= unit / 2, "seed {seed}");

        let mut bytes = Vec::new();
        record.write(FRAME, unit, &mut bytes);
        let read = |mut lane: &[u8]| {
            MotionRecord::read(&mut lane, FRAME, unit, anchor).map(|record| (record, lane.len()))
        };
        assert_eq!(read(&bytes), Ok((record, 0)), "seed {seed}");
        assert!(read(&bytes[..bytes.len() - 1]).is_err(), "seed {seed}");
    }
}

#[test]
fn a_walker_takes_eight_bytes_in_the_documented_layout() {
    let motion = Motion { position: IVec3::new(-16, 32, 0), ..along_x(FRAME.0 - 2, 0, 250) };
    let mut bytes = Vec::new();
    MotionRecord::new(0xabc, true, &motion, FRAME, 16).write(FRAME, 16, &mut bytes);
    let word: u64 = 0xabc << 52 | 1 << 51 | 2 << 49 | 0x3fff << 34 | 2 << 20 | 250 << 10;
    assert_eq!(bytes, word.to_be_bytes());
}

#[test]
fn an_old_motion_is_brought_forward_to_an_age_that_fits() {
    let record = MotionRecord::new(1, false, &along_x(10, 0, 160), Tick(50), 16);
    assert_eq!(record.motion, along_x(48, 38 * 160, 160));
}

#[test]
fn positions_follow_the_three_documented_rules() {
    let snap = Motion { snap: true, ..along_x(20, 9_000, 0) };
    let records = [along_x(10, 0, 100), along_x(14, 100, -10), snap];
    let x_at = |tick: u64, fraction| position_at(records.iter(), Moment(tick * 256 + fraction));
    let xs = [(9, 0), (12, 128), (13, 128), (14, 0), (19, 128), (20, 0), (99, 0)]
        .map(|(tick, fraction)| x_at(tick, fraction).unwrap().x);
    assert_eq!(xs, [0, 250, 200, 100, 45, 9_000, 9_000]);

    let falling = Motion { position: IVec3::Z * 50, velocity: IVec3::Z * -30, ..records[0] };
    assert_eq!(position_at([falling].iter(), Tick(15).into()), Some(IVec3::ZERO));
    assert_eq!(Track::default().position_at(Moment(0)), None);
}

#[test]
fn the_gateways_log_and_a_clients_pruned_track_give_the_same_position() {
    for seed in 0..300 {
        let random = &mut Random::new(&[seed]);
        let (mut log, mut track) = (Vec::new(), Track::default());
        for frame in (0..60).map(|ticks| FRAME + ticks) {
            if random.chance(50) {
                let motion = Motion {
                    tick: frame.back(random.range(0..=3) as u64),
                    position: vector(random, 50_000).extend(random.range(0..=500)),
                    velocity: vector(random, 500).extend(random.range(-200..=200)),
                    facing: 0,
                    snap: random.chance(20),
                };
                log.push(motion);
                track.push(motion);
            }
            let view = frame.back(random.range(1..=2) as u64);
            track.forget_before(view);
            let time = Moment(Moment::from(view).0 + random.range(0..=1_000) as u64);
            assert_eq!(track.position_at(time), position_at(log.iter(), time), "seed {seed}");
        }
    }
}

#[test]
fn a_turn_takes_seven_bytes_and_is_exact_unless_the_client_could_be_too_far_out() {
    let (mut random, mut turns) = (Random::new(&[1]), 0);
    for _ in 0..2000 {
        let (position, velocity) = (vector(&mut random, 5_000_000), vector(&mut random, 500));
        let held =
            Motion { tick: FRAME.back(3), position: position.extend(0), ..Motion::default() };
        let position = (position + vector(&mut random, 10_000)).extend(0);
        let facing = zonecast_maths::geometry::bearing(velocity);
        let motion =
            Motion { tick: FRAME, position, velocity: velocity.extend(0), facing, snap: false };
        let motion = MotionRecord::new(0, false, &motion, FRAME, 16).motion;
        let Some(turn) = TurnRecord::of(&motion, [held].iter(), 16) else {
            assert!(held.position.chebyshev_distance(motion.position) > 8_000);
            continue;
        };
        let (entry, mut lane) = (CrowdEntry::Turn(0x7fff, turn), Vec::new());
        let age = random.range(0..=2) as u64;
        entry.write(FRAME + age, 16, &mut lane);
        assert_eq!(lane.len(), if age == 0 { 7 } else { 8 });
        assert_eq!(CrowdEntry::read(&mut &lane[..], FRAME + age, 16, IVec2::ZERO), Ok(Some(entry)));
        assert_eq!(turn.resolve(&held, 16), motion);
        turns += 1;
    }
    assert!((1000..2000).contains(&turns), "{turns}");
}
