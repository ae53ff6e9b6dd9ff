//! `bots --scenario duel`: walkers who shoot at each other, and compare what they saw on their own
//! screens with what the server decided. It shares no geometry with the server.

use std::time::Duration;

use zonecast::client::{Entity, Error, Event};
use zonecast::{Bot, EntityId, IVec2};

use crate::entities::player::SHOT_RANGE;
use crate::messages::Command;

/// A shot that passes every body by more than this is a clear miss, in millimetres.
const CLEAR_MISS: f64 = 250.0;
/// A near miss is aimed to pass its target by up to this much.
const NEAR_MISS: f64 = 600.0;

/// The report's names for a total and its share: of all shots, and then of those across a border.
const HIT_FIGURES: [(&str, &str); 2] =
    [("shots", "hit_agreement"), ("border_shots", "border_hit_agreement")];
const MISS_FIGURES: [(&str, &str); 2] =
    [("near_misses", "false_hits"), ("border_near_misses", "border_false_hits")];

/// What a shot did on the shooter's screen.
enum Shot {
    Hit(EntityId),
    Graze,
    Miss,
}

pub async fn play(bot: &mut Bot) -> Result<(), Error> {
    bot.count("shots", 0);
    bot.count("near_misses", 0);
    loop {
        let pause = bot.random().range(500..=1_500) as u64;
        bot.wander(Duration::from_millis(pause)).await?;
        let wants_hit = bot.random().chance(50);
        let Some((at, seen, across_border)) = (0..20).find_map(|_| aim(bot, wants_hit)) else {
            continue;
        };
        let ticket = bot.ask(&Command::Fire { at });
        let reply = loop {
            match bot.poll_event() {
                Some(Event::Reply { ticket: answered, result }) if answered == ticket => {
                    break result;
                }
                Some(_) => {}
                None => bot.wander(Duration::from_millis(100)).await?,
            }
        };
        bot.count("refused", reply.is_err().into());
        let hit: Option<EntityId> = match (reply, &seen) {
            (Ok(value), _) => value.decode()?,
            // The shooter saw a hit and got none. Neither a refusal nor a death in the meantime excuses that.
            (Err(_), Shot::Hit(_)) => None,
            // The server never judged this near miss, so it says nothing about false hits.
            (Err(_), _) => continue,
        };
        let (figures, holds) = match seen {
            Shot::Hit(victim) => (HIT_FIGURES, hit == Some(victim)),
            _ => (MISS_FIGURES, hit.is_some()),
        };
        for (total, share) in figures.into_iter().take(1 + usize::from(across_border)) {
            bot.count(total, 1);
            bot.share(share, holds);
        }
    }
}

fn health(entity: &Entity) -> u16 {
    entity.get("hp").unwrap_or(0)
}

/// Aims at a random neighbour, or just past it, and says whether a zone border lies in between.
/// `None` if the shot would not do what is wanted.
fn aim(bot: &mut Bot, wants_hit: bool) -> Option<(IVec2, Shot, bool)> {
    let (choice, side, spread) =
        (bot.random().range(0..=i32::MAX), bot.random().range(0..=1), bot.random().range(0..=1000));
    let me = bot.me().filter(|me| health(me) > 0)?;
    let from = me.position().truncate().as_dvec2();
    let in_range = |other: &&Entity| {
        other.position().truncate().as_dvec2().distance(from) < f64::from(SHOT_RANGE - 1_000)
    };
    let targets: Vec<_> = bot
        .entities()
        .filter(in_range)
        .filter(|other| other.kind() == "player" && health(other) > 0)
        .collect();
    let target = targets.get(choice as usize % targets.len().max(1))?;

    let (radius, centre) = (f64::from(target.radius()), target.position().truncate().as_dvec2());
    let (least, most) =
        if wants_hit { (0.0, radius) } else { (radius + CLEAR_MISS, radius + NEAR_MISS) };
    let aside = (least + (most - least) * f64::from(spread) / 1000.0) * f64::from(2 * side - 1);
    let way = (centre - from).try_normalize()?;
    let angle = (aside / centre.distance(from)).clamp(-1.0, 1.0).asin();
    let at = (from + (way * angle.cos() + way.perp() * angle.sin()) * f64::from(SHOT_RANGE))
        .round()
        .as_ivec2();

    let (seen, other) = match (trace_shot(bot, at)?, wants_hit) {
        (Shot::Hit(victim), true) => (Shot::Hit(victim), bot.entity(victim)?),
        (Shot::Miss, false) => (Shot::Miss, *target),
        _ => return None,
    };
    let zone_size = bot.terrain()?.layout().zone_size;
    let zone = |entity: &Entity| entity.position().truncate() / zone_size;
    Some((at, seen, zone(me) != zone(other)))
}

/// Follows a shot across this bot's screen.
fn trace_shot(bot: &Bot, at: IVec2) -> Option<Shot> {
    let origin = bot.me()?.position().truncate();
    let (from, end) = (origin.as_dvec2(), bot.terrain()?.ray(origin, at).unwrap_or(at).as_dvec2());
    let (way, length) = ((end - from).try_normalize()?, end.distance(from));
    let (mut first, mut narrowest) = (None::<(f64, EntityId)>, f64::MAX);
    for other in bot.entities().filter(|other| health(other) > 0) {
        let (offset, radius) =
            (other.position().truncate().as_dvec2() - from, f64::from(other.radius()));
        let (along, aside) = (offset.dot(way), offset.perp_dot(way).abs());
        // A body whose centre is behind the shooter is never hit, even if they overlap.
        if along < 0.0 {
            continue;
        }
        narrowest = narrowest.min(offset.distance(way * along.min(length)) - radius);
        let entry = (along - (radius.powi(2) - aside.powi(2)).max(0.0).sqrt()).max(0.0);
        if aside <= radius && entry <= length && first.is_none_or(|(nearest, _)| entry < nearest) {
            first = Some((entry, other.id()));
        }
    }
    Some(match first {
        Some((_, victim)) => Shot::Hit(victim),
        None if narrowest > CLEAR_MISS => Shot::Miss,
        None => Shot::Graze,
    })
}
