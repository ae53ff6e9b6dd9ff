//! Values that the seeds of several parsers have.

use std::collections::BTreeMap;

use glam::{IVec2, IVec3};
use zonecast_maths::controller::{ControllerState, Intent, Movement};
use zonecast_maths::map::{Landmark, Layout, Wall};
use zonecast_protocol::account::{AccountAction, AccountRequest, Profile};
use zonecast_protocol::downstream::Own;
use zonecast_protocol::motion::Motion;
use zonecast_protocol::pack::{self, Named};
use zonecast_protocol::schema::KindSchema;
use zonecast_protocol::upstream::Input;
use zonecast_protocol::{EntityId, Raw, Tick, VERSION};

pub const ADA: EntityId = EntityId(7);
pub const NOW: Tick = Tick(70_000);
pub const MOVEMENT: Movement = Movement {
    speed: 250,
    acceleration: 50,
    radius: 400,
    jump: 300,
    gravity: 25,
    fractions: [0; 2],
};

/// `bytes`, after the byte that tells a check what they are.
pub fn marked(mark: u8, bytes: &[u8]) -> Vec<u8> {
    [&[mark], bytes].concat()
}

pub fn state() -> Raw {
    Raw::of(&BTreeMap::from([("bag", vec![("sword", 1.5), ("arrow", -20.0)]), ("log", vec![])]))
}

pub fn named() -> Named {
    Named { name: "hit".into(), data: Raw::of(&(ADA, "critical")) }
}

pub fn input() -> Input {
    let intent = Intent { direction: IVec2::new(-1000, 707), facing: 200, jump: true };
    Input { seq: 300, tick: NOW, intent, ability: None }
}

pub fn motion() -> Motion {
    let (position, velocity) = (IVec3::new(-3_008, 90_000, 40), IVec3::new(900, -7, 25));
    Motion { tick: NOW, position, velocity, facing: 9, snap: true }
}

pub fn own() -> Own {
    let (kinetics, direction) = (ControllerState::at(motion().position), IVec2::X);
    Own {
        tick: NOW,
        ack: 2,
        kinetics,
        direction,
        facing: 9,
        snaps: 1,
        movement: MOVEMENT,
        cooldowns: Vec::new(),
        effects: Default::default(),
        late_inputs: 0,
    }
}

pub fn kind() -> KindSchema {
    let (public, owner) = (vec!["name".into()], vec!["bag".into()]);
    KindSchema {
        name: "player".into(),
        radius: 400,
        height: 1_800,
        public,
        owner,
        solid: None,
        shared: false,
    }
}

pub fn layout() -> Layout {
    let points = vec![IVec2::new(-5, 0), IVec2::new(5, 0), IVec2::new(0, 900)];
    let pond = Landmark { tag: "pond".into(), name: "Étang".into(), at: IVec2::ONE, radius: 7 };
    Layout {
        name: "yard".into(),
        areas: Vec::new(),
        tiles: None,
        min: IVec2::splat(-9_000),
        max: IVec2::splat(9_000),
        zone_size: 64_000,
        walls: vec![Wall { tag: "rock".into(), points }],
        landmarks: vec![pond],
        projection: None,
        surfaces: Vec::new(),
    }
}

pub fn profile() -> Profile {
    pack::decode(&pack::encode(&("ada", [(ADA, "Ada")]))).unwrap()
}

/// One that each verb accepts.
pub fn account_request(action: AccountAction) -> AccountRequest {
    AccountRequest {
        version: VERSION,
        action,
        token: Some("token".into()),
        name: Some("ada".into()),
        password: Some("correct horse".into()),
        new_password: Some("battery staple".into()),
        jwt: None,
    }
}
