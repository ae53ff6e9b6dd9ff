//! A frame's crowd lane. In a crowd it carries the other entities, in place of the `motion` and `reliable`
//! lanes. Its handles are the same for all of a gateway's clients, so they can all be sent the same bytes.

use std::ops::RangeInclusive;

use glam::{IVec2, IVec3};

use crate::downstream::Reliable;
use crate::motion::Motion;
use crate::motion_record::{Handle, Leave, MAX_HANDLE, MotionRecord, take};
use crate::{PackError, Tick, pack};

/// The capability of a client that reads this lane.
pub const CROWDS: &str = "crowds";

/// The handles of this lane. They lie above a client's own, so an event can name either kind.
pub const HANDLES: RangeInclusive<Handle> = MAX_HANDLE + 1..=0x7fff;

/// The first byte of [`CrowdEntry::Clear`]. With a handle's three high bits added, it comes before a
/// record of the motion lane, which has the other twelve.
const ESCAPE: u8 = 0x80;
const LOW_BITS: u32 = 12;
/// With an age of 1 or 2 added, this comes before a turn of an earlier tick than its frame.
const AGED: u8 = 0x87;
/// A turn gives each coordinate modulo this many steps.
const TURN_STEPS: i32 = 1 << 10;

/// One item of the lane.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum CrowdEntry {
    /// Forget every handle. Whoever this frame does not show again leaves the screen.
    Clear,
    /// An introduction, changed fields or a radius.
    Message(Reliable),
    /// An entity's motion, in full.
    Motion(Handle, Motion),
    /// An entity's motion, as a change to the last.
    Turn(Handle, TurnRecord),
    /// An entity is no longer shown.
    Leave(Handle),
}

impl CrowdEntry {
    /// Appends it to the lane of a frame of tick `frame`.
    pub fn write(&self, frame: Tick, unit: i32, out: &mut Vec<u8>) {
        let escape = |handle: Handle, out: &mut Vec<u8>| {
            out.push(ESCAPE | (handle >> LOW_BITS) as u8);
            handle & MAX_HANDLE
        };
        match *self {
            CrowdEntry::Clear => out.push(ESCAPE),
            CrowdEntry::Message(ref message) => message.put(out),
            CrowdEntry::Motion(handle, motion) => {
                let handle = escape(handle, out);
                MotionRecord { handle, generation: false, motion }.write(frame, unit, out);
            }
            CrowdEntry::Turn(handle, TurnRecord { tick, steps, velocity }) => {
                out.extend((tick < frame).then(|| AGED + frame.since(tick) as u8));
                let parts = [steps.x, steps.y, velocity.x, velocity.y];
                let pack = |word: u64, part: i32| word << 10 | (part & (TURN_STEPS - 1)) as u64;
                out.extend_from_slice(
                    &parts.into_iter().fold(handle.into(), pack).to_be_bytes()[1..],
                );
            }
            CrowdEntry::Leave(handle) => {
                Leave { handle: escape(handle, out), generation: false }.write(out)
            }
        }
    }

    /// Takes the first entry off `lane`; `None` if it is a message that this version does not know.
    /// `anchor` is the position in the newest `own`.
    pub fn read(
        lane: &mut &[u8],
        frame: Tick,
        unit: i32,
        anchor: IVec2,
    ) -> Result<Option<CrowdEntry>, PackError> {
        Ok(Some(match *lane.first().ok_or(PackError::Truncated)? {
            ..ESCAPE => read_turn(lane, frame)?,
            first @ 0x88..=0x89 => {
                *lane = &lane[1..];
                read_turn(lane, frame.back((first - AGED).into()))?
            }
            first @ ESCAPE..=AGED => {
                *lane = &lane[1..];
                let high = Handle::from(first - ESCAPE) << LOW_BITS;
                if high == 0 {
                    CrowdEntry::Clear
                } else if let Some(leave) = Leave::read(lane) {
                    CrowdEntry::Leave(high | leave.handle)
                } else {
                    let record = MotionRecord::read(lane, frame, unit, anchor)?;
                    CrowdEntry::Motion(high | record.handle, record.motion)
                }
            }
            _ => {
                let (message, rest) = lane.split_at(pack::value_length(lane)?);
                *lane = rest;
                return Ok(Reliable::decode(message)?.map(CrowdEntry::Message));
            }
        }))
    }
}

fn read_turn(lane: &mut &[u8], tick: Tick) -> Result<CrowdEntry, PackError> {
    let word = take::<7>(lane)?.iter().fold(0, |word, &it| word << 8 | u64::from(it));
    let signed = |shift: u32| ((word >> shift) as i32) << 22 >> 22;
    let steps = IVec2::new(signed(30), signed(20)) & (TURN_STEPS - 1);
    let velocity = IVec2::new(signed(10), signed(0));
    Ok(CrowdEntry::Turn(
        (word >> 40) as Handle & HANDLES.end(),
        TurnRecord { tick, steps, velocity },
    ))
}

/// The motion of someone walking, in 5 bytes. It gives only the low bits of the position, and the
/// client takes the rest from where its last motion for the entity leads.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TurnRecord {
    tick: Tick,
    steps: IVec2,
    velocity: IVec2,
}

impl TurnRecord {
    /// `motion` as a turn, if a client that holds any one of `held` would read it rightly. `motion` is
    /// [rounded](MotionRecord::new).
    pub fn of<'a>(
        motion: &Motion,
        mut held: impl Iterator<Item = &'a Motion>,
        unit: i32,
    ) -> Option<TurnRecord> {
        let record = MotionRecord { handle: 0, generation: false, motion: *motion };
        let ground = motion.position.truncate();
        // A few steps are kept in hand, since what a client holds has been rounded again.
        let reach = ((TURN_STEPS / 2 - 8) * unit) as u32;
        let is_near =
            |it: &Motion| it.at(motion.tick).truncate().chebyshev_distance(ground) <= reach;
        (record.flags() == 0 && held.all(is_near)).then(|| TurnRecord {
            tick: motion.tick,
            steps: (ground / unit) & (TURN_STEPS - 1),
            velocity: motion.velocity.truncate(),
        })
    }

    /// The motion, for a client whose last one was `held`.
    pub fn resolve(self, held: &Motion, unit: i32) -> Motion {
        let least = held.at(self.tick).truncate().div_euclid(IVec2::splat(unit));
        let least = least.saturating_sub(IVec2::splat(TURN_STEPS / 2));
        let steps = least.saturating_add(self.steps.wrapping_sub(least) & (TURN_STEPS - 1));
        Motion {
            tick: self.tick,
            position: steps.extend(0).saturating_mul(IVec3::splat(unit)),
            velocity: self.velocity.extend(0),
            facing: zonecast_maths::geometry::bearing(self.velocity),
            snap: false,
        }
    }
}
