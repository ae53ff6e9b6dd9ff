//! The packed form of [`Motion`] in a frame's motion lane: 8 bytes for someone walking.

use glam::{IVec2, IVec3};

use crate::motion::Motion;
use crate::{PackError, Tick};
use zonecast_maths::geometry::{bearing, turn};

/// A client's short name for an entity. 0 is its own character.
pub type Handle = u16;
/// The highest handle.
pub const MAX_HANDLE: Handle = 4095;

/// How many ticks before its frame a record can describe.
pub const MAX_AGE: u64 = 2;
/// In place of an age, it makes the record a [`Leave`].
const LEAVE: u16 = 3;
const POSITION_STEPS: i32 = 1 << 14;
const SHORT_VELOCITY: std::ops::RangeInclusive<i32> = -512..=511;

const FACING: u8 = 1;
const SNAP: u8 = 2;
const AIRBORNE: u8 = 4;
const FAST: u8 = 8;

/// The finest step, in millimetres, at which positions within `reach` of a client are unambiguous.
pub fn unit_for(reach: i32) -> i32 {
    (reach / (POSITION_STEPS / 2) + 1).max(16)
}

/// One entity's motion in one frame.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct MotionRecord {
    /// Whose it is.
    pub handle: Handle,
    /// Tells this use of the handle from the one before.
    pub generation: bool,
    /// The motion, exactly as the client will read it.
    pub motion: Motion,
}

impl MotionRecord {
    /// Rounds `motion` to what a frame of tick `frame` can say.
    pub fn new(handle: Handle, generation: bool, motion: &Motion, frame: Tick, unit: i32) -> Self {
        let mut motion = motion.advanced_to(frame.back(MAX_AGE));
        let ground =
            motion.position.truncate().map(|part| (part + unit / 2).div_euclid(unit) * unit);
        motion.position = ground.extend(motion.position.z);
        let heading = bearing(motion.velocity.truncate());
        if turn(heading, motion.facing) <= 2 {
            motion.facing = heading;
        }
        MotionRecord { handle, generation, motion }
    }

    pub(super) fn flags(&self) -> u8 {
        let Motion { position, velocity, facing, snap, .. } = self.motion;
        let short = SHORT_VELOCITY.contains(&velocity.x) && SHORT_VELOCITY.contains(&velocity.y);
        let flag = |flag: u8, set: bool| if set { flag } else { 0 };
        flag(FACING, facing != bearing(velocity.truncate()))
            | flag(SNAP, snap)
            | flag(AIRBORNE, position.z != 0 || velocity.z != 0)
            | flag(FAST, !short)
    }

    /// Appends the record to the motion lane of a frame of tick `frame`.
    pub fn write(&self, frame: Tick, unit: i32, out: &mut Vec<u8>) {
        self.pack(frame, unit).write(self.handle, self.generation, out);
    }

    /// Encodes all but the handle, for a frame of tick `frame`.
    pub fn pack(&self, frame: Tick, unit: i32) -> Packed {
        let (Motion { tick, position, velocity, facing, .. }, flags) = (self.motion, self.flags());
        let short = if flags & FAST == 0 { velocity } else { IVec3::ZERO };
        let fields = [
            (frame.since(tick) as i32, 2),
            ((flags != 0).into(), 1),
            (position.x / unit, 14),
            (position.y / unit, 14),
            (short.x, 10),
            (short.y, 10),
        ];
        let word = fields
            .iter()
            .fold(0u64, |word, &(value, bits)| word << bits | (value as u64 & ((1 << bits) - 1)));
        let mut packed = Packed { word, rest: [0; _], rest_length: 0 };
        if flags != 0 {
            packed.push(&[flags]);
        }
        if flags & FACING != 0 {
            packed.push(&[facing]);
        }
        if flags & AIRBORNE != 0 {
            packed.push(&position.z.to_be_bytes());
            packed.push(&(velocity.z as i16).to_be_bytes());
        }
        if flags & FAST != 0 {
            packed.push(&(velocity.x as i16).to_be_bytes());
            packed.push(&(velocity.y as i16).to_be_bytes());
        }
        packed
    }

    /// Takes the first record off `lane`, which is not a [`Leave`]. `anchor` is the position in the
    /// newest `own`.
    pub fn read(
        lane: &mut &[u8],
        frame: Tick,
        unit: i32,
        anchor: IVec2,
    ) -> Result<Self, PackError> {
        let word = u64::from_be_bytes(take(lane)?);
        let bits = |shift: u32, width: u32| (word >> shift & ((1 << width) - 1)) as i32;
        let signed = |shift: u32| bits(shift, 10) << 22 >> 22;
        let near = |steps: i32, anchor: i32| {
            let least = anchor.div_euclid(unit) - POSITION_STEPS / 2;
            (least + (steps - least).rem_euclid(POSITION_STEPS)).saturating_mul(unit)
        };
        let mut position =
            IVec3::new(near(bits(34, 14), anchor.x), near(bits(20, 14), anchor.y), 0);
        let mut velocity = IVec3::new(signed(10), signed(0), 0);
        let [flags] = if bits(48, 1) == 1 { take(lane)? } else { [0] };
        let facing = if flags & FACING != 0 { Some(take::<1>(lane)?[0]) } else { None };
        if flags & AIRBORNE != 0 {
            position.z = i32::from_be_bytes(take(lane)?);
            velocity.z = i16::from_be_bytes(take(lane)?).into();
        }
        if flags & FAST != 0 {
            velocity.x = i16::from_be_bytes(take(lane)?).into();
            velocity.y = i16::from_be_bytes(take(lane)?).into();
        }
        let motion = Motion {
            tick: frame.back(bits(49, 2) as u64),
            position,
            velocity,
            facing: facing.unwrap_or_else(|| bearing(velocity.truncate())),
            snap: flags & SNAP != 0,
        };
        Ok(MotionRecord { handle: bits(52, 12) as Handle, generation: bits(51, 1) == 1, motion })
    }
}

/// An encoded record that lacks only its handle, so that it can go to many clients.
#[derive(Clone, Copy, Debug)]
pub struct Packed {
    word: u64,
    rest: [u8; Packed::MAX_BYTES - 8],
    rest_length: u8,
}

impl Packed {
    /// The size of the longest record.
    pub const MAX_BYTES: usize = 20;

    fn push(&mut self, bytes: &[u8]) {
        self.rest[self.rest_length.into()..][..bytes.len()].copy_from_slice(bytes);
        self.rest_length += bytes.len() as u8;
    }

    /// A record that was packed for the tick that it describes, for a frame that is `age` ticks later.
    #[inline]
    #[must_use]
    pub fn aged(self, age: u64) -> Packed {
        debug_assert!(age <= MAX_AGE);
        Packed { word: self.word | age << 49, ..self }
    }

    /// Appends the record to one client's motion lane.
    #[inline]
    pub fn write(&self, handle: Handle, generation: bool, out: &mut Vec<u8>) {
        let word = u64::from(handle) << 52 | u64::from(generation) << 51 | self.word;
        out.extend_from_slice(&word.to_be_bytes());
        if self.rest_length > 0 {
            out.extend_from_slice(&self.rest[..self.rest_length.into()]);
        }
    }
}

/// A record of 2 bytes, which says that an entity is no longer shown.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Leave {
    /// Who.
    pub handle: Handle,
    /// Tells this use of the handle from the one before.
    pub generation: bool,
}

impl Leave {
    /// Appends the record to a motion lane.
    pub fn write(&self, out: &mut Vec<u8>) {
        out.extend((self.handle << 4 | u16::from(self.generation) << 3 | LEAVE << 1).to_be_bytes());
    }

    /// Takes the first record off `lane`, if it is a leave.
    pub fn read(lane: &mut &[u8]) -> Option<Leave> {
        let (head, rest) = lane.split_first_chunk()?;
        let head = Some(u16::from_be_bytes(*head)).filter(|head| head >> 1 & 3 == LEAVE)?;
        *lane = rest;
        Some(Leave { handle: head >> 4, generation: head >> 3 & 1 == 1 })
    }
}

pub(super) fn take<const N: usize>(lane: &mut &[u8]) -> Result<[u8; N], PackError> {
    let (first, rest) = lane.split_first_chunk().ok_or(PackError::Truncated)?;
    *lane = rest;
    Ok(*first)
}
