//! Bodies and rays among walls. The geometry that judges them is written apart, in floats.

use glam::{DVec2, IVec2};
use zonecast_maths::Random;
use zonecast_maths::controller::{
    ControllerState, Intent, MAX_RADIUS, MAX_SPEED, MIN_RADIUS, Movement, StepContext,
};
use zonecast_maths::effects::NO_EFFECTS;
use zonecast_maths::map::{Layout, Wall};
use zonecast_maths::terrain::Terrain;

const WALKER: Movement =
    Movement { speed: 250, acceleration: 0, radius: 400, jump: 0, gravity: 0, fractions: [0; 2] };
/// How much too close to a wall rounding may leave a body, in millimetres.
const ROUNDING: f64 = 4.0;

fn terrain(half_side: i32, walls: Vec<Vec<IVec2>>) -> Terrain {
    Terrain::new(Layout {
        name: "test".into(),
        areas: Vec::new(),
        tiles: None,
        min: IVec2::splat(-half_side),
        max: IVec2::splat(half_side),
        zone_size: half_side,
        walls: walls.into_iter().map(|points| Wall { tag: "wall".into(), points }).collect(),
        landmarks: Vec::new(),
        projection: None,
        surfaces: Vec::new(),
    })
}

fn polygon<const N: usize>(points: [(i32, i32); N]) -> Vec<IVec2> {
    points.map(IVec2::from).into()
}

fn block(x: i32, y: i32, width: i32, height: i32) -> Vec<IVec2> {
    polygon([(x, y), (x + width, y), (x + width, y + height), (x, y + height)])
}

fn vector(random: &mut Random, most: i32) -> IVec2 {
    IVec2::new(random.range(-most..=most), random.range(-most..=most))
}

fn edges(terrain: &Terrain) -> impl Iterator<Item = (DVec2, DVec2)> {
    terrain.layout().walls.iter().flat_map(|wall| {
        let corners = wall.points.iter().map(|point| point.as_dvec2());
        corners.clone().zip(corners.cycle().skip(1))
    })
}

fn clearance(terrain: &Terrain, point: IVec2) -> f64 {
    let point = point.as_dvec2();
    let distance = |(from, to): (DVec2, DVec2)| {
        let along = (point - from).dot(to - from) / from.distance_squared(to);
        from.lerp(to, along.clamp(0.0, 1.0)).distance(point)
    };
    edges(terrain).map(distance).fold(f64::MAX, f64::min)
}

fn walk(
    body: ControllerState,
    direction: IVec2,
    movement: &Movement,
    terrain: &Terrain,
) -> ControllerState {
    let context =
        StepContext { terrain: terrain.view(), tick: 1, ticks_per_second: 20, flies: false };
    body.step(Intent { direction, ..Intent::default() }, movement, &NO_EFFECTS, context)
}

/// A room whose walls are 1 mm thick, with two acute corners and some slivers inside.
fn thin_room(random: &mut Random, size: i32) -> (Terrain, [IVec2; 3]) {
    let apex = IVec2::new(random.range(-size..=size), random.range(size / 2..=size));
    let corners = [IVec2::new(-size, 0), IVec2::new(size, random.range(-99..=99)), apex];
    let sliver = |from: IVec2, to: IVec2| vec![from, to, to + IVec2::Y];
    let mut walls: Vec<_> =
        (0..3).map(|side| sliver(corners[side], corners[(side + 1) % 3])).collect();
    walls.extend((0..4).map(|_| {
        let from = vector(random, size / 2) + IVec2::Y * size / 4;
        sliver(from, from + vector(random, size / 4))
    }));
    (terrain(2 * size, walls), corners)
}

/// Runs bodies of every size and speed into the walls of thin rooms, and shows `check` each step.
fn rampage(mut check: impl FnMut(u64, &Terrain, &[IVec2; 3], &Movement, IVec2, IVec2)) {
    for seed in 0..120 {
        let random = &mut Random::new(&[seed]);
        let radius = [MIN_RADIUS, 400, 1_500, MAX_RADIUS][seed as usize % 4];
        let speed = [radius / 3, 250, MAX_SPEED][seed as usize % 3];
        let movement = Movement { speed, radius, ..WALKER };
        let (terrain, corners) = thin_room(random, 16 * radius);
        let middle = corners.iter().sum::<IVec2>() / 3;
        let start = std::iter::repeat_with(|| middle + vector(random, 4 * radius))
            .find(|&spot| is_inside(&corners, spot) && terrain.is_free(spot, radius));
        let mut body = ControllerState::at(start.unwrap().extend(0));
        for _ in 0..6 {
            let goal = corners[random.range(0..=2) as usize] + vector(random, 6 * radius);
            for _ in 0..(32 * radius / speed).clamp(1, 40) {
                let from = body.position.truncate();
                body = walk(body, goal - from, &movement, &terrain);
                check(seed, &terrain, &corners, &movement, from, body.position.truncate());
            }
        }
    }
}

fn is_inside(triangle: &[IVec2; 3], point: IVec2) -> bool {
    (0..3).all(|side| {
        let (from, to) = (triangle[side], triangle[(side + 1) % 3]);
        (to - from).as_dvec2().perp_dot((point - from).as_dvec2()) > 0.0
    })
}

#[test]
fn a_body_never_ends_inside_or_beyond_a_wall() {
    let mut touches = 0;
    rampage(|seed, terrain, room, movement, _, to| {
        let gap = clearance(terrain, to) - f64::from(movement.radius);
        assert!(gap >= -ROUNDING && is_inside(room, to), "seed {seed}: {gap} mm at {to}");
        touches += u32::from(gap < ROUNDING);
    });
    assert!(touches > 5_000, "the bodies must meet the walls, but did {touches} times");
}

/// Being pushed out round a corner lengthens a step. For the longest step, of half the radius, the
/// chord is 2 sin 15° of the radius, which is 3.6% more.
#[test]
fn walls_speed_a_body_up_by_no_more_than_the_swing_round_a_corner() {
    rampage(|seed, _, _, movement, from, to| {
        let distance = from.as_dvec2().distance(to.as_dvec2());
        let limit = f64::from(movement.speed) * 1.036 + 2.0;
        assert!(distance <= limit, "seed {seed}: {distance} mm at {movement:?}");
    });
}

#[test]
fn no_direction_is_faster_than_another() {
    let (open, random) = (terrain(100_000, Vec::new()), &mut Random::new(&[1]));
    for speed in [1, 250, MAX_SPEED] {
        for most in [2, 1_000, i32::MAX].repeat(1_000) {
            let direction = vector(random, most);
            let body =
                walk(ControllerState::default(), direction, &Movement { speed, ..WALKER }, &open);
            let expected = f64::from(speed) * (direction.as_dvec2().length() / 1e3).min(1.0);
            let error = (body.position.as_dvec3().length() - expected).abs();
            assert!(error <= 1.0 + expected / 1e3, "{direction} at {speed}");
        }
    }
}

#[test]
fn a_body_slides_along_a_wall_without_catching_on_its_joins() {
    for along in [(1_000, 0), (0, -1_000), (700, 700), (-900, 400), (300, -1_000)].map(IVec2::from)
    {
        let tile = |index: i32| {
            let (from, to) = (along * index, along * (index + 1));
            vec![from, to, to - along.perp(), from - along.perp()]
        };
        let whole = vec![along * -2, along * 60, along * 60 - along.perp()];
        for walls in [(-2..60).map(tile).collect(), vec![whole]] {
            let (terrain, tangent) = (terrain(100_000, walls), along.as_dvec2().normalize());
            let mut body = ControllerState::at((tangent.perp() * 401.0).as_ivec2().extend(0));
            for tick in 0..250 {
                let next = walk(body, along - along.perp(), &WALKER, &terrain);
                let gain = (next.position - body.position).truncate().as_dvec2().dot(tangent);
                assert!((gain - 250.0 / 2f64.sqrt()).abs() < 4.0, "{along}, tick {tick}: {gain}");
                body = next;
            }
        }
    }
}

#[test]
fn a_body_comes_to_rest_in_a_corner_and_at_the_edge_of_the_map() {
    let terrain =
        terrain(9_000, vec![block(2_000, -5_000, 9, 9_000), block(-5_000, 3_000, 9_000, 9)]);
    for (direction, end) in [((900, 700), (1_600, 2_600)), ((-700, -900), (-8_600, -8_600))] {
        let step = |body, _| walk(body, direction.into(), &WALKER, &terrain);
        let body = (0..100).fold(ControllerState::default(), step);
        assert_eq!(body.position.truncate(), end.into());
    }
}

#[test]
fn a_ray_stops_at_the_first_wall() {
    let terrain =
        terrain(50_000, vec![block(20_000, -900, 1, 1_800), block(9_000, -500, 900, 1_000)]);
    let ray =
        |from: (i32, i32), to: (i32, i32)| terrain.ray(from.into(), to.into()).map(Into::into);
    assert_eq!(ray((0, 0), (40_000, 0)), Some((9_000, 0)));
    assert_eq!(ray((40_000, 0), (0, 0)), Some((20_001, 0)));
    assert_eq!(ray((0, 700), (40_000, 700)), Some((20_000, 700)));
    assert_eq!(ray((8_000, 1_500), (10_000, -500)), Some((9_000, 500)));
    assert_eq!(ray((0, 0), (8_999, 0)), None);
    assert_eq!(ray((0, 901), (40_000, 901)), None);
    assert_eq!(ray((0, 0), (0, 0)), None);
}

#[test]
fn a_free_spot_is_on_the_map_and_clear_of_walls() {
    let terrain =
        terrain(300_000, vec![block(0, 0, 9_000, 9_000), block(50_000, 0, 200_000, 200_000)]);
    assert!(terrain.is_free(IVec2::new(-400, 500), 400));
    assert_eq!(terrain.free_spot(IVec2::new(-400, 500), 400), Some(IVec2::new(-400, 500)));
    for taken in [(-390, 500), (4_500, 4_500), (0, 0), (-299_700, 0), (i32::MAX, i32::MIN)] {
        assert!(!terrain.is_free(taken.into(), 400), "{taken:?}");
        let spot = terrain.free_spot(taken.into(), 400).unwrap();
        assert!(terrain.is_free(spot, 400) && clearance(&terrain, spot) >= 400.0 - ROUNDING);
    }
    assert_eq!(terrain.free_spot(IVec2::new(150_000, 100_000), 400), None);
}

#[test]
fn nothing_overflows_on_a_map_8_km_wide() {
    const HALF: i32 = 4_000_000;
    let terrain = terrain(HALF, vec![polygon([(-HALF, -HALF), (HALF, -HALF), (HALF, HALF)])]);
    let giant = Movement { speed: MAX_SPEED, radius: MAX_RADIUS, ..WALKER };
    for seed in 0..10 {
        let random = &mut Random::new(&[seed]);
        let mut far = || random.range(HALF / 2..=HALF - MAX_RADIUS);
        let (open, solid) = (IVec2::new(-far(), far()), IVec2::new(far(), -far()));
        assert!(terrain.is_free(open, MAX_RADIUS) && !terrain.is_free(solid, MAX_RADIUS));

        let hit = terrain.ray(open, solid).unwrap();
        let aside = (solid - open).as_dvec2().normalize().perp_dot((hit - open).as_dvec2());
        assert!(hit.x == hit.y && aside.abs() < 2.0, "seed {seed}");

        let start = ControllerState::at(terrain.free_spot(hit, MAX_RADIUS).unwrap().extend(0));
        let body = (0..1_500).fold(start, |body, _| walk(body, IVec2::X * 1000, &giant, &terrain));
        let end = body.position.truncate();
        assert!(end.x > HALF - 40_000 && terrain.is_free(end, MAX_RADIUS), "seed {seed}: {end}");
    }
}
