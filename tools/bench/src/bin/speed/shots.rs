//! Aiming, by the method of the demo's `duel` bots. It shares no geometry with the server.

use std::time::Duration;

use serde::Serialize;
use zonecast::client::{Entity, Session};
use zonecast::{EntityId, IVec2, Random, metres};

pub const FIRE_INTERVAL: Duration = Duration::from_secs(1);
/// As in the demo.
const RANGE: i32 = metres(30);

/// The demo's command.
#[derive(Serialize)]
pub enum Fire {
    #[serde(rename = "fire")]
    Towards { at: IVec2 },
}

impl Fire {
    pub fn at_random(from: IVec2, random: &mut Random) -> Fire {
        let mut aside = || random.range(-RANGE..=RANGE);
        Fire::Towards { at: from + IVec2::new(aside(), aside()) }
    }
}

fn is_alive(entity: &Entity) -> bool {
    entity.get::<u16>("hp").is_some_and(|hp| hp > 0)
}

/// Aims at a random point across the body of a random player in range. Returns the shot, and whom it
/// hits first on this screen.
pub fn aim(session: &Session, random: &mut Random) -> Option<(Fire, EntityId)> {
    let from = session.me().filter(|me| is_alive(me))?.position().truncate();
    let offset = |other: &Entity| (other.position().truncate() - from).as_dvec2();
    let is_target = |other: &&Entity| {
        let is_in_range = offset(other).length() < f64::from(RANGE - metres(1));
        is_in_range && other.kind() == "player" && is_alive(other)
    };
    let targets: Vec<_> = session.entities().filter(is_target).collect();
    let target = *targets.get(random.next_u32() as usize % targets.len().max(1))?;
    let aside = f64::from(random.range(-target.radius()..=target.radius()));
    let (sin, cos) = (aside / offset(target).length()).clamp(-1.0, 1.0).asin().sin_cos();
    let way = offset(target).try_normalize()?;
    let shot = ((way * cos + way.perp() * sin) * f64::from(RANGE)).round();

    let way = shot.normalize();
    let entries = session.entities().filter_map(|other| {
        let (along, aside) = (offset(other).dot(way), offset(other).perp_dot(way).abs());
        let radius = f64::from(other.radius());
        // A body whose centre is behind the shooter is never hit, even if they overlap.
        let is_hit = along >= 0.0 && aside <= radius && is_alive(other);
        is_hit.then(|| ((along - (radius.powi(2) - aside.powi(2)).sqrt()).max(0.0), other.id()))
    });
    let (entry, victim) = entries.min_by(|a, b| a.0.total_cmp(&b.0))?;
    (entry <= shot.length()).then_some((Fire::Towards { at: from + shot.as_ivec2() }, victim))
}
