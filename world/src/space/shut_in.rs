//! Frees a character whom an edit of the map has shut in. One whom the game has put in a closed place,
//! such as a jail or an island, stays there.

use glam::IVec2;
use zonecast_maths::Random;
use zonecast_maths::geometry::distance_squared;
use zonecast_maths::path::{Search, SearchStatus};
use zonecast_protocol::EntityId;
use zonecast_protocol::saved::Walls;

use super::body::metres;
use super::map::MapRules;

/// The distance between the points that are searched.
const STEP: i32 = 500;
/// A closed place with more points than this, about 64 m square, is taken to be meant. The search holds
/// up a tick, once for each character after an edit of the walls.
const MAX_POINTS: u32 = 16_384;
/// How far from a teleport's end the walls are that the game may have meant to put a character behind.
const NEAR: i32 = metres(32);

/// The walls for a character who has been put at `landing`.
pub(crate) fn walls_at(map: &MapRules, landing: IVec2) -> Walls {
    Walls {
        all: map.walls_hash,
        landing,
        near: map.terrain.hash_of(landing - NEAR, landing + NEAR),
    }
}

/// Where a character who was saved at `at` comes back. It brings `walls` up to date.
pub(crate) fn free_if_shut_in(
    map: &MapRules,
    id: EntityId,
    at: IVec2,
    radius: i32,
    walls: &mut Option<Walls>,
) -> IVec2 {
    // If its record does not say, it may well be where the game has put it.
    if walls.get_or_insert_with(|| walls_at(map, at)).all == map.walls_hash {
        return at;
    }
    let meant = walls.filter(|walls| walls_at(map, walls.landing).near == walls.near);
    let meant = meant.map(|walls| walls.landing);
    let mut random = Random::new(&[id.0]);
    // Players start anywhere on a map without starts, which may be behind the same walls.
    let starts = std::iter::repeat_with(|| map.start(radius, &mut random)).take(8);
    let mut places = std::iter::once(at).chain(starts);
    let place = places.find(|&place| !is_shut_in(map, place, radius, meant)).unwrap_or(at);
    if place != at {
        tracing::info!(
            id = id.0,
            map = &*map.name,
            "new walls had shut a character in; it moves to a start"
        );
    }
    *walls = Some(walls_at(map, meant.filter(|_| place == at).unwrap_or(place)));
    place
}

/// Whether no way leads from `at` to a start, an entrance, a portal or `meant`.
fn is_shut_in(map: &MapRules, at: IVec2, radius: i32, meant: Option<IVec2>) -> bool {
    let (features, terrain) = (&map.features, &map.terrain.view());
    let portals = features.areas.iter().filter(|area| area.entrance.is_some());
    let portals = portals.map(|it| it.corners[0] + (it.corners[2] - it.corners[0]) / 2);
    let entrances = features.entrances.iter().map(|&(_, at)| at);
    let mut exits = features.starts.iter().copied().chain(entrances).chain(portals).chain(meant);
    let nearest = exits.clone().min_by_key(|&exit| distance_squared(exit, at));

    // As a thinner body, since the search can miss a gap that the real one fits through.
    let radius = (radius - STEP / 2).max(50);
    let goal = nearest.unwrap_or(terrain.layout().max);
    let mut search = Search::new(terrain, at, map.spot(goal, radius), radius, STEP);
    if search.run(terrain, &mut { MAX_POINTS }) != SearchStatus::Blocked {
        return false;
    }
    let points = ((terrain.layout().max - terrain.layout().min) / STEP).element_product();
    let is_most_of_the_map = features.starts.is_empty() && search.size() > points as usize / 2;
    !is_most_of_the_map && !exits.any(|exit| search.has_reached(terrain, map.spot(exit, radius)))
}
