//! Patches give the new value, are shorter than it, and are refused where they do not fit.

#[path = "support/trees.rs"]
mod trees;

use std::collections::BTreeMap;

use serde_json::{Value, json};
use trees::Tree;
use zonecast_maths::Random;
use zonecast_protocol::Raw;
use zonecast_protocol::patch::{apply, diff, join};

fn edits(old: Value, new: Value) -> Option<Value> {
    diff(&Raw::of(&old), &Raw::of(&new)).map(|patch| patch.decode().unwrap())
}

#[test]
fn a_patch_or_a_run_of_them_gives_the_new_value_in_fewer_bytes() {
    let (mut changes, mut patched) = (0, 0);
    for seed in 0..600 {
        let random = &mut Random::new(&[seed]);
        let mut tree = Tree::container(random, 3);
        let (mut first, mut run) = (Raw::of(&tree), Vec::new());
        for _ in 0..5 {
            let old = Raw::of(&tree);
            (0..random.range(1..=6)).for_each(|_| tree.change(random));
            let new = Raw::of(&tree);
            changes += 1;
            let Some(patch) = diff(&old, &new) else {
                (first, run) = (new, Vec::new());
                continue;
            };
            patched += 1;
            assert!(patch.bytes().len() < new.bytes().len(), "seed {seed}");
            assert_eq!(apply(&old, &patch).unwrap().decode::<Tree>().unwrap(), tree, "seed {seed}");
            run.push(patch);
            let all = apply(&first, &join(run.iter())).unwrap();
            assert_eq!(all.decode::<Tree>().unwrap(), tree, "seed {seed}");
        }
    }
    assert!(patched * 10 > changes * 7, "only {patched} of {changes} were patched");
}

#[test]
fn lists_of_few_distinct_values_are_patched_exactly_however_much_changes() {
    for seed in 0..300 {
        let random = &mut Random::new(&[seed]);
        let item = |random: &mut Random| "x".repeat(40 + random.range(0..=2) as usize);
        let mut list: Vec<_> = (0..random.range(0..=400)).map(|_| item(random)).collect();
        let old = Raw::of(&list);
        for _ in 0..seed {
            let at = random.range(0..=list.len() as i32) as usize;
            match random.chance(50) && at < list.len() {
                true => _ = list.remove(at),
                false => list.insert(at, item(random)),
            }
        }
        match diff(&old, &Raw::of(&list)) {
            Some(patch) => assert_eq!(apply(&old, &patch).unwrap(), Raw::of(&list), "seed {seed}"),
            None => assert!(list.len() < 2 * seed as usize || seed > 128, "seed {seed}"),
        }
    }
}

#[test]
fn the_usual_changes_take_one_edit_each() {
    let log = |lines: std::ops::Range<i32>| json!(lines.collect::<Vec<_>>());
    assert_eq!(edits(log(0..200), log(1..201)), Some(json!([[2, 0, 1], [2, 199, 0, 200]])));
    let bag =
        |count: i32| json!([{"item": "sword", "count": 1}, {"item": "arrow", "count": count}]);
    assert_eq!(edits(bag(20), bag(19)), Some(json!([[3, 1, [[0, "count", 19]]]])));
    let (old, new) =
        (json!({"motto": "per aspera", "a": 1}), json!({"motto": "per aspera", "b": 2}));
    assert_eq!(edits(old, new), Some(json!([[1, "a"], [0, "b", 2]])));
}

#[test]
fn what_a_patch_would_not_shorten_or_javascript_could_not_key_goes_whole() {
    assert_eq!(edits(json!([1, 2]), json!([1, 3])), None);
    assert_eq!(edits(json!("x".repeat(99)), json!("x".repeat(100))), None);
    assert_eq!(edits(json!({}), json!(vec![0; 99])), None);
    let cells = |count: i32| Raw::of(&(0..count).map(|x| ((x, 0), x)).collect::<BTreeMap<_, _>>());
    assert_eq!(diff(&cells(99), &cells(100)), None);
}

#[test]
fn a_patch_that_does_not_fit_is_an_error() {
    let value = Raw::of(&json!({"list": [1, 2]}));
    let in_list = |edit: Value| json!([[3, "list", [edit]]]);
    for patch in [
        json!(7),
        json!([[9, "list"]]),
        json!([[1, "absent"]]),
        json!([[2, 0, 0]]),
        in_list(json!([0, 0, 5])),
        in_list(json!([2, 1, 2])),
        in_list(json!([2, 1, u64::MAX])),
        in_list(json!([3, 2, []])),
        in_list(json!([3, 0, []])),
    ] {
        assert!(apply(&value, &Raw::of(&patch)).is_err(), "{patch}");
    }
}
