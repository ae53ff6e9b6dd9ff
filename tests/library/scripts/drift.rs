//! The two languages have one API. The engine's functions are declared in Rust, `tsc` checks the TypeScript against
//! what is written from that, and these check that neither side has something which the other lacks.

use std::collections::BTreeSet;
use std::path::Path;

fn read(paths: &[&str]) -> String {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    paths.iter().map(|path| std::fs::read_to_string(root.join(path)).unwrap()).collect()
}

/// The documented functions in the blocks of some Rust files that start with `opening`.
fn functions(paths: &[&str], opening: &str) -> BTreeSet<String> {
    let (text, opening_line) = (read(paths), format!("\n{opening}"));
    let blocks = text.split(&opening_line).skip(1).filter_map(|it| it.split("\n}\n").next());
    let lines = Vec::from_iter(blocks.flat_map(str::lines));
    let name = |pair: &[&str]| {
        let starts = ["    pub fn ", "    pub const fn ", "    pub async fn ", "    fn "];
        let starts = if opening.contains("trait") { &starts[3..] } else { &starts[..3] };
        let rest = starts
            .iter()
            .find_map(|it| pair[1].strip_prefix(it))
            .filter(|_| !pair[0].contains("doc(hidden)"))?;
        rest.split(['(', '<']).next().map(String::from)
    };
    let found = BTreeSet::from_iter(lines.windows(2).filter_map(name));
    assert!(found.len() >= 3, "{opening}: {found:?}");
    found
}

/// Those of `names` that some TypeScript does not declare in camel case.
fn missing(names: BTreeSet<String>, typescript: &[&str]) -> Vec<String> {
    let text = read(typescript);
    let is_declared = |name: &String| {
        let mut words = name.split('_');
        let first = words.next().unwrap().to_owned();
        let camel = words.fold(first, |all, word| all + &word[..1].to_uppercase() + &word[1..]);
        ["(", "<", ":", "?", " ="].iter().any(|after| text.contains(&format!(" {camel}{after}")))
    };
    names.into_iter().filter(|name| !is_declared(name)).collect()
}

#[test]
fn the_engines_declarations_are_current_and_all_in_use() {
    let (path, declared) = ("clients/js/rules/engine.ts", zonecast_world::engine_declarations());
    if std::env::var_os("WRITE_DECLARATIONS").is_some() {
        std::fs::write(Path::new(env!("CARGO_MANIFEST_DIR")).join(path), &declared).unwrap();
    }
    assert!(
        read(&[path]) == declared,
        "run this test with WRITE_DECLARATIONS=1 to write {path} again"
    );
    let callers = read(&["clients/js/rules/context.ts", "libs/scripting/src/quickjs/globals.js"]);
    for (name, _) in declared.lines().filter_map(|line| line.strip_prefix("  ")?.split_once('(')) {
        assert!(callers.contains(&format!("host(\"{name}\"")), "no script can call `{name}`");
    }
}

#[test]
fn typescript_has_all_that_rust_has() {
    let files = [
        "building",
        "context",
        "mail",
        "movement",
        "players",
        "queries",
        "rooms",
        "spawning",
        "speed_effects",
        "timers",
    ];
    let files = files.map(|name| format!("world/src/game/{name}.rs"));
    let context = functions(&files.each_ref().map(|it| &**it), "impl<M: Serialize> Context");
    let context =
        &context | &functions(&["world/src/game/context.rs"], "impl<'a, M: Serialize> Context");
    let context = &context | &functions(&["world/src/combat/rewind.rs"], "impl<'a> Seen");
    // Each is an optional argument of another there, or is needed only for Rust's types.
    assert_eq!(
        missing(context, &["clients/js/rules/context.ts"]),
        ["as_seen_with", "find_within", "follow_within", "signal_to", "singleton", "spawn_named"]
    );

    let kinds = &functions(&["world/src/game/entity.rs"], "pub trait")
        | &functions(&["world/src/space/body.rs"], "impl Body");
    // These are `mail`, `returned` and `commands`, and a state's defaults.
    assert_eq!(
        missing(kinds, &["clients/js/rules/kind.ts"]),
        ["new", "on_command", "on_mail", "on_returned"]
    );
    let abilities = functions(&["world/src/rules/ability.rs"], "impl Ability");
    assert_eq!(missing(abilities, &["clients/js/rules/kind.ts"]), [""; 0]);
    let maps = functions(&["world/src/game/map.rs"], "impl Map");
    assert_eq!(missing(maps, &["clients/js/rules/map.ts"]), ["between", "new"]);
    let migrations = functions(&["world/src/rules/migration.rs"], "impl Migration {");
    assert_eq!(missing(migrations, &["clients/js/rules/migration.ts"]), ["new"]);
    let routes = functions(&["server/src/routes/world_client.rs"], "impl WorldClient");
    assert_eq!(missing(routes, &["clients/js/rules/web.ts"]), [""; 0]);
    let tests = functions(&["tools/testing/src/test_world.rs"], "impl TestWorld");
    assert_eq!(
        missing(tests, &["clients/js/rules/test.ts"]),
        ["allow_panics", "assert_deterministic", "client", "new", "place_on", "try_join"]
    );
}
