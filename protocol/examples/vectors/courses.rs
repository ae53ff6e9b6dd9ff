//! Cases for the character controller and for rays, on maps that are hard on them.

use glam::IVec2;
use serde_json::{Value, json};
use zonecast_maths::Random;
use zonecast_maths::ability::Move;
use zonecast_maths::controller::{ControllerState, FULL, Intent, MAX_SPEED, Movement};
use zonecast_maths::effects::Effects;
use zonecast_maths::geometry::with_length;
use zonecast_maths::map::{Layout, Surface, SurfaceArea, Wall};
use zonecast_maths::terrain::{Membership, Solid, SolidShape, Terrain, TerrainEdits, TerrainView};
use zonecast_maths::tiles::{Tile, TileGrid, TileRun};
use zonecast_protocol::{Tick, TickRate};

use crate::inputs::{LATE_TICK, pick, repeat, vector};

pub fn cases(random: &mut Random) -> Vec<Value> {
    let built = [((0, 0), (1000, 1000)), ((-803_001, 77_777), (1001, 750))];
    let built = built.map(|(focus, tile)| built_course(random, focus, tile.into()));
    courses().iter().chain(&built).map(|course| course.cases(random)).collect()
}

/// A map, and the place on it that bodies keep running at.
pub struct Course {
    pub terrain: Terrain,
    focus: IVec2,
    edits: TerrainEdits,
    /// The same edits, in order.
    changes: Vec<Value>,
}

/// Walks through every door that has a group.
#[derive(Debug)]
struct Member;

impl Membership for Member {
    fn is_in(&self, _: u64, _: u64) -> bool {
        true
    }
}

/// A course on which solids and tiles come and go while bodies walk among them.
fn built_course(random: &mut Random, focus: (i32, i32), tile_size: IVec2) -> Course {
    let (x, y) = focus;
    let Course { terrain, focus, mut edits, mut changes } = course(
        "built",
        focus,
        &[&[(x + 3000, y - 5000), (x + 5000, y - 5000), (x + 3500, y + 2000)]],
    );
    let kinds = [
        ("", Tile::FLOOR),
        ("rock", Tile::WALL),
        ("water", Tile::surface(Surface::new().speed(61))),
    ];
    let middle = focus.div_euclid(tile_size);
    let runs = vec![
        TileRun(middle.y - 2, middle.x - 3, middle.x + 1, 1),
        TileRun(middle.y + 1, middle.x - 1, middle.x + 2, 2),
    ];
    let grid =
        TileGrid { size: tile_size, kinds: kinds.map(|(name, it)| (name.into(), it)).into(), runs };
    for step in 0..90u64 {
        let since = LATE_TICK.0 + step.saturating_sub(20);
        if random.chance(35) {
            let (tile, kind) = (middle + vector(random, 4), random.range(0..=2) as u8);
            edits.set_tile(&grid, tile, kind, since);
            changes
                .push(json!({ "since": since, "tile": tile, "kind": kinds[usize::from(kind)].0 }));
            continue;
        }
        let shapes = [(500, 500, 0), (1501, 50, 0), (0, 0, 50), (0, 0, 777)]
            .map(|(x, y, r)| SolidShape(x, y, r));
        let (id, shape) = (random.range(1..=24) as u64, pick(random, &shapes));
        let at = if random.chance(50) {
            focus + vector(random, 4) * 1000
        } else {
            focus + vector(random, 4500)
        };
        let blocking = pick(random, &[None, Some(0), Some(1), Some(1), Some(1), Some(1), Some(2)]);
        let solid = |it| Solid {
            blocks: it > 0,
            passable_for: (it == 2).then_some(1),
            ..Solid::new(at, shape)
        };
        edits.set_solid(id, blocking.map(solid), since);
        changes.push(
            json!({ "since": since, "id": id, "at": at, "shape": shape, "blocking": blocking }),
        );
    }
    Course {
        terrain: Terrain::new(Layout { tiles: Some(grid), ..terrain.layout().clone() }),
        focus,
        edits,
        changes,
    }
}

fn course(name: &str, focus: (i32, i32), walls: &[&[(i32, i32)]]) -> Course {
    let wall = |points: &&[(i32, i32)]| Wall {
        tag: "stone".into(),
        points: points.iter().map(|&point| point.into()).collect(),
    };
    let area = |corners: [(i32, i32); 3], surface| SurfaceArea {
        tag: "mire".into(),
        points: corners.map(|it| IVec2::from(focus) + IVec2::from(it)).into(),
        surface,
    };
    let surfaces = vec![
        area([(-9000, -9001), (8000, -3000), (500, 2500)], Surface::new().speed(47)),
        area([(0, -9000), (9003, 9000), (1500, 9000)], Surface::new().speed(130).friction(9_001)),
        area(
            [(-9000, 0), (1000, 1), (-2000, 7000)],
            Surface::new().current(IVec2::new(1_234, -777)),
        ),
    ];
    let layout = Layout {
        name: name.into(),
        min: IVec2::new(-900_000, -700_001),
        max: IVec2::new(800_003, 600_000),
        zone_size: 100_000,
        walls: walls.iter().map(wall).collect(),
        surfaces,
        ..Layout::default()
    };
    Course {
        terrain: Terrain::new(layout),
        focus: focus.into(),
        edits: TerrainEdits::new(),
        changes: Vec::new(),
    }
}

pub fn courses() -> Vec<Course> {
    let room: &[_] = &[(-900, -900), (9000, -900), (9000, 0), (0, 0), (0, 9000), (-900, 9000)];
    let notch: &[_] = &[(0, 0), (12_000, 1700), (-3000, 6000), (-3000, -6000), (12_000, -1900)];
    let diagonal: &[_] = &[(-850_001, -600_000), (700_000, 550_003), (700_000, -600_000)];
    let far: &[_] = &[(-803_001, -601_003), (-798_500, -603_700), (-799_001, -597_777)];
    let left: &[_] = &[(-3000, -1000), (-350, -1000), (-350, 1000), (-3000, 1000)];
    let right: &[_] = &[(350, -1000), (3000, -1000), (3000, 1000), (3000, 1000), (350, 1000)];
    vec![
        course("box", (0, 0), &[&[(-2000, -2000), (2000, -2000), (2000, 2000), (-2000, 2000)]]),
        course("thin wall", (0, 0), &[&[(0, -20_000), (1, -20_000), (1, 20_000), (0, 20_000)]]),
        course("right-angled corner", (0, 0), &[room]),
        course("acute corner", (1000, 0), &[notch]),
        course("long diagonal", (-75_000, -25_000), &[diagonal]),
        course("negative coordinates", (-800_000, -600_000), &[far]),
        course("doorway", (0, 0), &[left, right]),
        course("least map corner", (-900_000, -700_001), &[]),
        course("greatest map corner", (800_003, 600_000), &[]),
    ]
}

impl Course {
    fn view(&self, tick: Tick) -> TerrainView<'_> {
        self.terrain.edited(Some(&self.edits), tick.0).for_walker(0, &Member)
    }

    fn cases(&self, random: &mut Random) -> Value {
        json!({
            "map": self.terrain.layout(),
            "changes": self.changes,
            "walks": repeat(24, || self.walk(random)),
            "rays": repeat(60, || {
                let reach = pick(random, &[6_000, 60_000]);
                let [from, to] = [(); 2].map(|()| self.focus + vector(random, reach));
                json!({ "from": from, "to": to, "hit": self.view(LATE_TICK + 1_000).ray(from, to) })
            }),
        })
    }

    /// Each step adds `impulse` to the body's push, starts `move` if there is one, and runs the controller to get `after`.
    fn walk(&self, random: &mut Random) -> Value {
        let movement = Movement {
            speed: pick(random, &[137, 250, 400, 1500, MAX_SPEED]),
            acceleration: pick(random, &[0, 0, 33, 120]),
            radius: pick(random, &[50, 333, 400, 1201]),
            jump: pick(random, &[0, 300, MAX_SPEED]),
            gravity: pick(random, &[25, 49, 3000]),
            fractions: pick(random, &[[0, 0], [0, 0], [77, 200]]),
        };
        let rate = TickRate::new(pick(random, &[10, 20, 20, 37, 60])).expect("it is in range");
        let (mut tick, mut effects) = (LATE_TICK, Effects::default());
        let wanted = self.focus + vector(random, 5000);
        let spot = self.terrain.free_spot(wanted, movement.radius).expect("courses have room");
        let start = ControllerState::at(spot.extend(0));
        let (mut body, mut direction) = (start, IVec2::ZERO);
        let steps = repeat(80, || {
            if random.chance(25) {
                let target = self.focus + vector(random, 1500);
                let inwards = with_length(target - body.position.truncate(), FULL);
                let anywhere = vector(random, FULL);
                direction = pick(random, &[inwards, inwards, inwards, anywhere, IVec2::ZERO]);
            }
            let impulse = if random.chance(4) { vector(random, 3000) } else { IVec2::ZERO };
            let intent =
                Intent { direction, facing: random.next_u32() as u8, jump: random.chance(8) };
            let (key, percent) = (random.range(1..=3) as u32, pick(random, &[0, 33, 150, 1000]));
            let moves = [
                Move::Dash { speed: 751, ticks: 4 },
                Move::Blink { distance: 3_001 },
                Move::AirJump { speed: 310 },
                Move::Speed { key, percent, ticks: 6 },
            ];
            let motion = Some(pick(random, &moves)).filter(|_| random.chance(15));
            (tick, body.push) = (tick + 1, body.push + impulse);
            let context = rate.step_to(tick, self.view(tick));
            let started = motion.is_some_and(|it| {
                it.start((&mut body, &mut effects), intent, &movement, context).is_ok()
            });
            body = body.step(intent, &movement, &effects, context);
            json!({ "tick": tick, "impulse": impulse, "intent": intent, "move": motion, "started": started, "after": body })
        });
        json!({ "ticks_per_second": rate.per_second(), "movement": movement, "start": start, "steps": steps })
    }
}
