//! The seeded generator against the reference outputs of xoshiro128**.

use serde::Deserialize;
use zonecast::Random;

#[derive(Deserialize)]
struct Reference {
    state: Random,
    outputs: Vec<u32>,
}

#[test]
fn the_generator_gives_the_reference_outputs() {
    let text = crate::read("oracles/rng/xoshiro128starstar.json");
    let Reference { mut state, outputs } = serde_json::from_str(&text).unwrap();
    assert!(!outputs.is_empty());
    assert_eq!(outputs.iter().map(|_| state.next_u32()).collect::<Vec<_>>(), outputs);
}
