//! A frame's `own` lane.

use glam::{IVec2, IVec3};
use serde::{Deserialize, Serialize};
use zonecast_maths::controller::{ControllerState, Movement};
use zonecast_maths::effects::{Effects, SpeedEffect};

use crate::pack::{self, Elements, PackError};
use crate::{Raw, Tick};

/// The authoritative state of a player's own body on one tick.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Own {
    /// The tick described.
    pub tick: Tick,
    /// The last input applied.
    pub ack: u64,
    /// The controller's state.
    pub kinetics: ControllerState,
    /// The direction now held.
    pub direction: IVec2,
    /// Where it looks.
    pub facing: u8,
    /// Changes with each teleport.
    pub snaps: u8,
    /// The controller's parameters.
    pub movement: Movement,
    /// Counts the inputs that have come too late for their tick.
    pub late_inputs: u8,
    /// What acts on the body for a time.
    pub effects: Effects,
    /// The abilities that are cooling down, by index, each with the first tick on which it can start.
    pub cooldowns: Vec<(u8, Tick)>,
}

impl Own {
    /// Appends the `own` lane of a frame of tick `frame`.
    pub fn put(&self, frame: Tick, out: &mut Vec<u8>) {
        let ControllerState { position: at, walk, push, rise, has_air_jumped } = self.kinetics;
        let Movement { speed, acceleration, radius, jump, gravity, fractions } = self.movement;
        let body = [at.x, at.y, at.z, walk.x, walk.y, push.x, push.y, rise];
        let held = [self.direction.x, self.direction.y, self.facing.into(), self.snaps.into()];
        let left = |until: u64| until.saturating_sub(self.tick.0);
        let dash = self.effects.dash.map(|(velocity, until)| (velocity.x, velocity.y, left(until)));
        let speeds = Vec::from_iter(
            self.effects.speeds.iter().map(|it| (it.key, it.percent, left(it.until))),
        );
        let cooldowns =
            Vec::from_iter(self.cooldowns.iter().map(|&(index, ready)| (index, left(ready.0))));
        // Those at the end that say nothing are left off.
        let optional = [
            Some(self.late_inputs).filter(|&it| it > 0).map(|it| Raw::of(&it)),
            Some(fractions).filter(|&it| it != [0; 2]).map(|it| Raw::of(&it)),
            (!cooldowns.is_empty()).then(|| Raw::of(&cooldowns)),
            dash.map(|it| Raw::of(&it)),
            (!speeds.is_empty()).then(|| Raw::of(&speeds)),
            has_air_jumped.then(|| Raw::of(&true)),
        ];
        let count = optional.iter().rposition(Option::is_some).map_or(0, |last| last + 1);
        pack::put_array(out, 19 + count);
        pack::put(out, &frame.since(self.tick));
        pack::put(out, &self.ack);
        for number in
            body.into_iter().chain(held).chain([speed, acceleration, radius, jump, gravity])
        {
            pack::put(out, &number);
        }
        for value in &optional[..count] {
            out.extend_from_slice(value.as_ref().map_or(&[pack::NIL], Raw::bytes));
        }
    }

    /// Reads the `own` lane of a frame of tick `frame`.
    pub fn decode(bytes: &[u8], frame: Tick) -> Result<Own, PackError> {
        let mut parts = Elements::of_array(bytes)?;
        let (tick, ack) = (frame.back(parts.take("age")?), parts.take("ack")?);
        let mut next = || parts.take::<i32>("own");
        let mut own = Own {
            tick,
            ack,
            kinetics: ControllerState {
                position: IVec3::new(next()?, next()?, next()?),
                walk: IVec2::new(next()?, next()?),
                push: IVec2::new(next()?, next()?),
                rise: next()?,
                has_air_jumped: false,
            },
            direction: IVec2::new(next()?, next()?),
            facing: next()? as u8,
            snaps: next()? as u8,
            movement: Movement {
                speed: next()?,
                acceleration: next()?,
                radius: next()?,
                jump: next()?,
                gravity: next()?,
                fractions: [0; 2],
            },
            late_inputs: parts.take::<Option<_>>("late inputs")?.unwrap_or(0),
            effects: Effects::default(),
            cooldowns: Vec::new(),
        };
        own.movement.fractions = parts.take::<Option<_>>("fractions")?.unwrap_or_default();
        let cooldowns = parts.take::<Option<Vec<(u8, u64)>>>("cooldowns")?.into_iter().flatten();
        own.cooldowns = cooldowns.map(|(index, left)| (index, tick + left)).collect();
        let dash = parts.take::<Option<(i16, i16, u64)>>("dash")?;
        own.effects.dash =
            dash.map(|(x, y, left)| (IVec2::new(x.into(), y.into()), (tick + left).0));
        let speeds = parts.take::<Option<Vec<(u32, i32, u64)>>>("speeds")?.into_iter().flatten();
        let effect = |(key, percent, left)| SpeedEffect { key, percent, until: (tick + left).0 };
        own.effects.speeds = speeds.map(effect).collect();
        own.kinetics.has_air_jumped = parts.take::<Option<_>>("air jump")?.unwrap_or(false);
        Ok(own)
    }
}
