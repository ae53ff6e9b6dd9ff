//! The example has to stay short enough to read in one sitting.

#[test]
fn the_rules_are_under_500_lines() {
    let files = std::fs::read_dir("src").unwrap().map(|it| it.unwrap().path());
    let rules = files.filter(|it| !it.ends_with("tests.rs"));
    let lines: usize = rules.map(|it| std::fs::read_to_string(it).unwrap().lines().count()).sum();
    assert!((1..500).contains(&lines), "there are {lines}");
}
