//! Ways on a tile map are as short as Moving AI's benchmark says they can be.

use serde_json::json;
use zonecast::__private::layout_of;
use zonecast::IVec2;
use zonecast_maths::path::{Search, SearchStatus};
use zonecast_maths::terrain::Terrain;

use crate::read;

/// The benchmark's grid, by way of a Tiled file.
fn arena() -> Terrain {
    let grid = read("oracles/movingai/arena.map");
    let rows: Vec<_> = grid.lines().skip_while(|line| *line != "map").skip(1).collect();
    let data: Vec<_> = rows.concat().chars().map(|cell| u8::from(cell != '.')).collect();
    let (width, height) = (rows[0].len(), rows.len());
    let map = json!({
        "orientation": "orthogonal", "width": width, "height": height, "tilewidth": 8, "tileheight": 8,
        "tilesets": [{ "firstgid": 1, "tilewidth": 8, "tileheight": 8 }],
        "layers": [{ "type": "tilelayer", "name": "collision", "width": width, "height": height, "data": data }],
    });
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, map.to_string()).unwrap();
    Terrain::new(layout_of(file.path(), None).unwrap())
}

#[test]
fn every_path_has_the_optimal_length() {
    let (terrain, scenarios) = (arena(), read("oracles/movingai/arena.map.scen"));
    let scenarios: Vec<_> = scenarios.lines().skip(1).collect();
    assert_eq!(scenarios.len(), 160);
    for scenario in scenarios {
        let columns: Vec<_> = scenario.split('\t').collect();
        let centre =
            |x: usize| IVec2::from([x, x + 1].map(|at| columns[at].parse().unwrap())) * 1000 + 500;
        let (mut search, mut budget) =
            (Search::new(&terrain.view(), centre(4), centre(6), 400, 1000), u32::MAX);
        let SearchStatus::Found(way) = search.run(&terrain.view(), &mut budget) else {
            panic!("no way: {scenario}")
        };
        let length: f64 =
            way.windows(2).map(|step| (step[1] - step[0]).as_dvec2().length() / 1000.0).sum();
        let optimal: f64 = columns[8].parse().unwrap();
        assert!((length - optimal).abs() < 1e-4, "{length}: {scenario}");
    }
}
