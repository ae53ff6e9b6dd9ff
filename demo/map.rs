//! The meadow: a town in the middle zone of nine, with a forest, a marsh and ruins around it.
//! Figures here are in decimetres.

use zonecast::{IVec2, Map, Random};

use crate::coin::Coin;
use crate::monster::{Monster, Species};
use crate::wisp::Wisp;

const SIDE: i32 = 1920;
const TOWN: IVec2 = IVec2::new(960, 960);
const FOREST: IVec2 = IVec2::new(430, 480);
const RUINS: IVec2 = IVec2::new(1490, 450);
const MARSH: IVec2 = IVec2::new(1400, 1480);
const CAMP: IVec2 = IVec2::new(440, 1420);

/// Eight points on a circle of radius 100.
const OCTAGON: [(i32, i32); 8] =
    [(100, 0), (71, 71), (0, 100), (-71, 71), (-100, 0), (-71, -71), (0, -100), (71, -71)];

fn mm(decimetres: impl Into<IVec2>) -> IVec2 {
    decimetres.into() * 100
}

/// Lays things out so that none stands on a road or on another.
struct Builder {
    map: Map,
    random: Random,
    /// Centres and radii.
    taken: Vec<(IVec2, i32)>,
}

pub fn meadow() -> Map {
    let map = Map::new("meadow", mm((SIDE, SIDE)));
    let mut builder = Builder { map, random: Random::new(&[7]), taken: Vec::new() };
    builder.regions();
    builder.town();
    builder.ruins();
    builder.nature();
    builder.creatures();
    builder.map
}

impl Builder {
    fn landmark(&mut self, tag: &str, name: &str, at: IVec2, radius: i32) {
        self.map.landmark(tag, name, mm(at), radius * 100);
    }

    /// A landmark that nothing else is put on.
    fn clearing(&mut self, tag: &str, name: &str, at: IVec2, radius: i32) {
        self.landmark(tag, name, at, radius);
        self.taken.push((at, radius));
    }

    fn block(&mut self, tag: &str, corner: IVec2, size: (i32, i32)) {
        let size = IVec2::from(size);
        self.map.block(tag, mm(corner), mm(corner + size));
        self.taken.push((corner + size / 2, size.max_element() * 2 / 3));
    }

    /// An octagon whose corners lie up to `roughness` percent inside its radius.
    fn boulder(&mut self, tag: &str, at: IVec2, radius: i32, roughness: i32) {
        let mut corner = |way| {
            mm(at) + IVec2::from(way) * radius * self.random.range(100 - roughness..=100) / 100
        };
        let corners = OCTAGON.map(&mut corner);
        self.map.wall(tag, corners);
        self.taken.push((at, radius));
    }

    fn road(&mut self, points: &[IVec2]) {
        for pair in points.windows(2) {
            let steps = pair[0].distance_squared(pair[1]).isqrt() / 26;
            for step in 0..steps {
                let sway = IVec2::new(self.random.range(-3..=3), self.random.range(-3..=3));
                self.clearing("path", "", pair[0] + (pair[1] - pair[0]) * step / steps + sway, 21);
            }
        }
    }

    /// Up to `count` free places within `spread` of `centre`, each with `room` around it.
    fn scatter(
        &mut self,
        centre: IVec2,
        spread: i32,
        count: usize,
        room: i32,
        mut put: impl FnMut(&mut Builder, IVec2),
    ) {
        let mut placed = 0;
        for _ in 0..count * 30 {
            let at = centre
                + IVec2::new(
                    self.random.range(-spread..=spread),
                    self.random.range(-spread..=spread),
                );
            let clear = |&(other, radius): &(IVec2, i32)| {
                at.distance_squared(other) > (radius + room).pow(2)
            };
            let inside = at.distance_squared(centre) <= spread.pow(2)
                && at.min_element() > 30
                && at.max_element() < SIDE - 30;
            if placed < count && inside && self.taken.iter().all(clear) {
                put(self, at);
                placed += 1;
            }
        }
    }

    fn regions(&mut self) {
        self.landmark("forest", "Whisperwood", FOREST, 400);
        self.landmark("ruins", "The Old Keep", RUINS, 300);
        self.landmark("marsh", "Mirefen", MARSH, 360);
        self.road(&[TOWN - IVec2::new(90, 0), IVec2::new(620, 960), IVec2::new(480, 760), FOREST]);
        self.road(&[
            TOWN + IVec2::new(90, 0),
            IVec2::new(1300, 960),
            IVec2::new(1490, 780),
            RUINS + IVec2::new(0, 110),
        ]);
        self.road(&[TOWN + IVec2::new(0, 90), IVec2::new(960, 1290), IVec2::new(1200, 1400)]);
        self.road(&[IVec2::new(960, 1290), IVec2::new(700, 1400), CAMP + IVec2::new(40, 0)]);
        self.clearing("campfire", "Hunter's Rest", CAMP, 45);
        self.clearing("pond", "Mirror Pond", IVec2::new(940, 560), 85);
        for (offset, radius) in
            [((0, 30), 75), ((150, -90), 50), ((-90, 170), 55), ((170, 150), 42)]
        {
            self.clearing("pond", "", MARSH + IVec2::from(offset), radius);
        }
    }

    fn town(&mut self) {
        self.clearing("plaza", "Fountain Square", TOWN, 95);
        self.boulder("fountain", TOWN, 20, 0);
        for way in OCTAGON {
            self.map.start(mm(TOWN) + IVec2::from(way) * 55);
        }
        let houses = [
            ((-175, -125), (70, 52)),
            ((-60, -185), (84, 56)),
            ((100, -135), (62, 58)),
            ((105, 75), (76, 50)),
            ((-170, 70), (58, 62)),
        ];
        for (corner, size) in houses {
            self.block("house", TOWN + IVec2::from(corner), size);
        }
        for (corner, size) in [
            ((-120, 175), (85, 9)),
            ((35, 175), (85, 9)),
            ((215, -120), (9, 80)),
            ((-225, -120), (9, 80)),
        ] {
            self.block("stone", TOWN + IVec2::from(corner), size);
        }
        // What a newcomer sees first is not left to chance.
        for offset in [(-88, -92), (72, -98), (-195, -42), (190, -48), (-78, 135), (200, 95)] {
            self.boulder("tree", TOWN + IVec2::from(offset), 5, 0);
        }
        for offset in [(-125, -45), (125, -45), (-120, 44), (130, 44), (58, 112), (-50, 112)] {
            self.clearing("flowers", "", TOWN + IVec2::from(offset), 20);
        }
    }

    fn ruins(&mut self) {
        let walls = [
            ((-150, -130), (130, 12)),
            ((30, -130), (120, 12)),
            ((-150, -118), (12, 90)),
            ((-150, 30), (12, 88)),
            ((138, -118), (12, 150)),
            ((-150, 118), (110, 12)),
            ((45, 118), (105, 12)),
        ];
        for (corner, size) in walls {
            self.block("stone", RUINS + IVec2::from(corner), size);
        }
        for corner in [(-70, -60), (56, -60), (-70, 46), (56, 46)] {
            self.block("stone", RUINS + IVec2::from(corner), (14, 14));
        }
    }

    fn nature(&mut self) {
        let tree = |builder: &mut Builder, at| builder.boulder("tree", at, 5, 0);
        self.scatter(FOREST, 390, 70, 48, tree);
        self.scatter(TOWN, 330, 12, 45, tree);
        self.scatter(RUINS, 280, 10, 45, tree);
        self.scatter(MARSH, 340, 12, 45, tree);
        self.scatter(CAMP, 130, 7, 40, tree);
        self.scatter(TOWN, 1300, 45, 70, tree);
        self.scatter(TOWN, 1300, 36, 50, |builder, at| {
            let radius = builder.random.range(10..=22);
            builder.boulder("rock", at, radius, 25);
        });
        for (spread, count) in [(300, 8), (1000, 22)] {
            self.scatter(TOWN, spread, count, 22, |builder, at| {
                builder.clearing("flowers", "", at, 24)
            });
        }
    }

    fn creatures(&mut self) {
        let packs = [
            (Species::Slime, IVec2::new(1210, 1130), 80, 3),
            (Species::Slime, IVec2::new(720, 1130), 80, 2),
            (Species::Slime, IVec2::new(960, 560), 170, 3),
            (Species::Slime, MARSH, 300, 10),
            (Species::Wolf, FOREST, 300, 8),
            (Species::Wolf, IVec2::new(330, 1650), 180, 3),
            (Species::Golem, RUINS, 220, 3),
        ];
        for (species, centre, spread, count) in packs {
            self.scatter(centre, spread, count, 12, |builder, at| {
                _ = builder.map.place(Monster::new(species), mm(at))
            });
        }
        for (centre, spread, count, amount) in
            [(TOWN, 190, 6, 2), (CAMP, 120, 2, 5), (RUINS, 200, 3, 10)]
        {
            self.scatter(centre, spread, count, 8, |builder, at| {
                _ = builder.map.place(Coin::wild(amount, mm(at)), mm(at))
            });
        }
        for at in [
            TOWN - IVec2::new(45, 0),
            IVec2::new(900, 560),
            MARSH,
            MARSH + IVec2::new(110, -90),
            FOREST,
        ] {
            self.map.place(Wisp::default(), mm(at));
        }
    }
}
