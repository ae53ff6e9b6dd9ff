//! The arguments and results of the engine's functions, where a script has them in another form than Rust does.
//! `clients/js/rules/engine-types.ts` has each under the same name.

use std::time::Duration;

use glam::IVec2;
use rmpv::Value;
use serde::{Deserialize, Serialize};
use zonecast_protocol::saved;
use zonecast_protocol::{EntityId, Group, Raw, changes};
use zonecast_scripting::declaration::Body as Declared;

use crate::game::{self, Body};

/// A number, rounded. One out of range is taken as the nearest that is not.
#[derive(Clone, Copy, Deserialize)]
#[serde(from = "f64")]
pub(super) struct Whole(pub i32);

impl From<f64> for Whole {
    fn from(number: f64) -> Whole {
        Whole(number.round() as i32)
    }
}

/// A point, rounded.
#[derive(Clone, Copy, Deserialize)]
#[serde(from = "(Whole, Whole)")]
pub(super) struct Place(pub IVec2);

impl From<(Whole, Whole)> for Place {
    fn from((x, y): (Whole, Whole)) -> Place {
        Place(IVec2::new(x.0, y.0))
    }
}

#[derive(Clone, Copy, Deserialize)]
#[serde(from = "f64")]
pub(super) struct Millis(pub Duration);

impl From<f64> for Millis {
    fn from(millis: f64) -> Millis {
        Millis(Duration::from_millis(millis.round() as u64))
    }
}

pub(super) type Text = String;
pub(super) type Fields = Value;
/// A name, and contents that have yet to be checked against its type.
pub(super) type Message = (String, Value);
/// To a script it is only bytes.
pub(super) type Lag = Raw;
pub(super) type Step = game::TradeStep<Value>;
pub(super) type BodyOptions = Declared;

#[derive(Serialize, Deserialize)]
#[serde(untagged, expecting = "a group's name, or an entity's id")]
pub(super) enum GroupName {
    Number(Group),
    Name(String),
}

impl From<GroupName> for Group {
    fn from(group: GroupName) -> Group {
        match group {
            GroupName::Number(group) => group,
            GroupName::Name(name) => Group::from(&*name),
        }
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Audience {
    Viewers,
    Everyone,
    Player(EntityId),
    Near(Place),
    Group(GroupName),
}

impl From<Audience> for changes::Audience {
    fn from(audience: Audience) -> changes::Audience {
        match audience {
            Audience::Viewers => Self::Viewers,
            Audience::Everyone => Self::Everyone,
            Audience::Player(id) => Self::Player(id),
            Audience::Near(point) => Self::Near(point.0),
            Audience::Group(group) => Self::Group(group.into()),
        }
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Booking {
    Queue(u32),
    Invite(Vec<EntityId>),
    Accept(EntityId),
}

impl Booking {
    pub fn of_room(self, room: &str) -> game::Booking {
        match self {
            Booking::Queue(bracket) => game::Booking::queue(room, bracket),
            Booking::Invite(guests) => game::Booking::invite(room, guests),
            Booking::Accept(host) => game::Booking::accept(room, host),
        }
    }
}

#[derive(Serialize)]
pub(super) struct Other {
    id: EntityId,
    kind: std::sync::Arc<str>,
    position: IVec2,
    height: i32,
    velocity: IVec2,
    facing: IVec2,
    radius: i32,
    hittable: bool,
    hidden: bool,
}

impl From<game::Other> for Other {
    fn from(other: game::Other) -> Other {
        let game::Other { id, kind, position, height, velocity, facing, radius, hittable, hidden } =
            other;
        Other { id, kind, position, height, velocity, facing, radius, hittable, hidden }
    }
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Ray {
    end: IVec2,
    hit: Option<Other>,
    hit_wall: bool,
}

impl From<game::Ray> for Ray {
    fn from(game::Ray { end, hit, hit_wall }: game::Ray) -> Ray {
        Ray { end, hit: hit.map(Other::from), hit_wall }
    }
}

#[derive(Serialize)]
pub(super) struct Returned {
    cause: &'static str,
    reason: String,
}

impl From<&saved::Returned> for Returned {
    fn from(returned: &saved::Returned) -> Returned {
        let cause = match returned {
            saved::Returned::Refused(_) => "refused",

            saved::Returned::Offline => "offline",
            saved::Returned::MailboxFull => "mailbox_full",
            _ => "gone",
        };
        Returned { cause, reason: returned.to_string() }
    }
}

/// `body` with the parts that a script has given.
pub(super) fn change_body(body: Body, changes: Declared) -> Body {
    let Declared {
        radius,
        rectangle,
        height,
        speed,
        acceleration,
        jump,
        solid,
        hittable,
        keeping_apart,
        flying,
    } = changes;
    let mut body = radius.into_iter().fold(body, Body::radius);
    body = rectangle.map_or(body, |size| body.rectangle(size.x, size.y));
    body = height.into_iter().fold(body, Body::height);
    body = speed.into_iter().fold(body, Body::speed);
    body = acceleration.into_iter().fold(body, Body::acceleration);
    body = jump.map_or(body, |it| body.jump(it.speed, it.gravity));
    body = solid.into_iter().fold(body, Body::solid);
    body = hittable.into_iter().fold(body, Body::hittable);
    body = if keeping_apart == Some(true) { body.keeping_apart() } else { body };
    if flying == Some(true) { body.flying() } else { body }
}
