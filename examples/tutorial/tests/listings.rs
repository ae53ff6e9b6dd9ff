//! The tutorial shows this game whole, in both languages, and the game is as short as it says.

const TUTORIAL: &str = concat!(
    include_str!("../../../docs/guide/tutorial.md"),
    include_str!("../../../docs/guide/tutorial-rust.md")
);
const RULES: &str = include_str!("../../tutorial-typescript/rules/main.ts");
const PAGE: &str = include_str!("../../tutorial-typescript/page/main.ts");
const RUST: &str = include_str!("../src/main.rs");
const JAVASCRIPT: &str = include_str!("../page/game.js");

/// The code blocks whose opening fence names `path`, with a blank line between them.
fn listing(path: &str) -> String {
    let blocks = TUTORIAL
        .split("```")
        .skip(1)
        .step_by(2)
        .filter_map(|it| it.split_once('\n'));
    let named = blocks
        .filter(|(fence, _)| fence.ends_with(path))
        .map(|(_, code)| code);
    named.collect::<Vec<_>>().join("\n")
}

#[test]
fn the_listings_are_the_code() {
    assert_eq!(listing("src/main.rs"), RUST);
    assert_eq!(listing("page/game.js"), JAVASCRIPT);
    assert_eq!(listing("tests/play.rs"), include_str!("play.rs"));
    assert_eq!(listing("maps/town.tmx"), include_str!("../maps/town.tmx"));
    assert_eq!(listing("maps/cave.tmx"), include_str!("../maps/cave.tmx"));
}

#[test]
fn the_listings_in_typescript_are_the_code() {
    let read = |path| std::fs::read_to_string(format!("../tutorial-typescript/{path}")).unwrap();
    for path in [
        "rules/main.ts",
        "rules/main.test.ts",
        "page/main.ts",
        "maps/town.tmx",
        "maps/cave.tmx",
    ] {
        assert_eq!(listing(path), read(path));
    }
    let template = include_str!("../../../server/template-typescript/page/index.html");
    assert_eq!(
        template.replace("{{name}}", "wolves"),
        read("page/index.html")
    );
}

#[test]
fn the_rules_are_at_most_80_lines_of_typescript() {
    let (rules, page) = (RULES.lines().count(), PAGE.lines().count());
    assert!(rules <= 80, "they are {rules}");
    let claim = format!("{rules} lines of rules, which the server runs, and {page} of page");
    assert!(
        TUTORIAL.contains(&claim),
        "the tutorial does not say {claim:?}"
    );
}

#[test]
fn the_page_is_the_one_that_new_writes() {
    let template = include_str!("../../../server/template/page/index.html");
    assert_eq!(
        template.replace("{{name}}", "wolves"),
        include_str!("../page/index.html")
    );
}

/// CI lints this package to see the engine as a new game has it.
#[test]
fn the_features_are_those_of_a_new_game() {
    let features = |manifest: &'static str| -> Vec<_> {
        let lines = manifest.lines();
        let found = lines.filter_map(|line| Some(line.split_once("default-features")?.1));
        found.collect()
    };
    let template = features(include_str!("../../../server/template/manifest.toml"));
    assert_eq!(template.len(), 2);
    assert_eq!(features(include_str!("../Cargo.toml")), template);
}

/// Every line counts, blank ones and comments too.
#[test]
fn the_game_is_at_most_100_lines_of_rust_and_60_of_javascript() {
    let (rust, javascript) = (RUST.lines().count(), JAVASCRIPT.lines().count());
    assert!(
        rust <= 100 && javascript <= 60,
        "they are {rust} and {javascript}"
    );
    let claim = format!("{rust} lines of Rust and {javascript} of JavaScript");
    assert!(
        TUTORIAL.contains(&claim),
        "the tutorial does not say {claim:?}"
    );
    for line in RUST.lines().chain(JAVASCRIPT.lines()) {
        assert!(
            line.chars().count() <= 100,
            "this line is over 100 characters: {line}"
        );
    }
}
