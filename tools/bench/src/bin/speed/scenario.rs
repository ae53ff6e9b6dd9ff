//! The worlds that are measured, and who plays in them.

use std::f64::consts::PI;

use zonecast_bench::population::PopulationKind;

use crate::scenery;

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Scenario {
    /// Each player has 50 others in view
    Field,
    /// A field with 50,000 fences all over it
    Fences,
    /// A field with 50,000 fences in blocks of 20 by 20
    Blocks,
    /// Everyone sees everyone, in a square of 60 m
    Crowd,
    /// A field in which each player fires once a second, with 2 NPCs for each
    Battle,
    /// That many NPCs, and no players
    Npcs,
    /// Newcomers log in among 400 entities that stand still, and that many players
    Scenery,
}

/// A world before anyone has logged in.
pub struct Setup {
    pub side_metres: i32,
    pub npcs: (PopulationKind, u64),
    pub settings: Vec<String>,
}

/// How many of the players are of each sort. The rest are light clients that decode little.
#[derive(Clone, Copy, Default)]
pub struct Players {
    pub all: u64,
    /// The JavaScript SDK. These note what they draw.
    pub sdk: u64,
    /// The Rust client, and how many of those note what they draw.
    pub decoding: u64,
    pub looking: u64,
    /// Light clients that note which frames bring whose motion.
    pub reading_motion: u64,
    pub fires: bool,
}

impl Players {
    pub fn light(&self) -> u64 {
        self.all - self.sdk - self.decoding
    }
}

/// The side of the smallest square in which `players` have at most 50 others in view, on average.
fn field_side(players: u64) -> i32 {
    let fits = |side: &i32| {
        let t = 50.0 / f64::from(*side);
        (players - 1) as f64 * (PI * t.powi(2) - 8.0 * t.powi(3) / 3.0 + t.powi(4) / 2.0) <= 50.0
    };
    (50..).find(fits).expect("a square is large enough")
}

impl Scenario {
    pub fn setup(self, count: u64) -> Setup {
        let (side_metres, npcs) = match self {
            Scenario::Field => (field_side(count), (PopulationKind::Hares, 0)),
            Scenario::Fences => (field_side(count), (PopulationKind::Fences, 50_000)),
            Scenario::Blocks => (field_side(count), (PopulationKind::Blocks, 50_000)),
            Scenario::Crowd => (60, (PopulationKind::Hares, 0)),
            Scenario::Battle => (field_side(count), (PopulationKind::Hares, 2 * count)),
            // 25 to each 1,000 square metres.
            Scenario::Npcs => ((count * 40).isqrt() as i32, (PopulationKind::Hares, count)),
            Scenario::Scenery => (scenery::SIDE_METRES, (PopulationKind::Still, scenery::COUNT)),
        };
        // As in the baseline, everyone is in view.
        let radius = (self == Scenario::Crowd).then(|| "view.radius_m=85".into());
        Setup { side_metres, npcs, settings: radius.into_iter().collect() }
    }

    pub fn players(self, count: u64) -> Players {
        // Drawing a whole crowd takes much of the driver's core, and each look has thousands to judge.
        let (sdk, looking) = if self == Scenario::Crowd { (1, 4) } else { (2, 8) };
        let (sdk, looking) = (sdk.min(count / 2), looking.min(count / 2));
        let usual = Players { all: count, sdk, decoding: looking, looking, ..Players::default() };
        match self {
            // Each has about 5 near turns a second.
            Scenario::Field | Scenario::Fences | Scenario::Blocks => {
                Players { reading_motion: 64, ..usual }
            }
            Scenario::Crowd => usual,
            // One shot in 200 may be wrong, so it takes many to tell.
            Scenario::Battle => Players { decoding: 160.min(count / 2), fires: true, ..usual },
            Scenario::Npcs => Players::default(),
            Scenario::Scenery => Players { all: count, ..Players::default() },
        }
    }
}
