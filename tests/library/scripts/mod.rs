//! Rules in TypeScript. `tests/games/api` has the tests that are themselves in TypeScript.

mod drift;
mod imports;
mod limits;
mod mixed;
mod saves;
mod state;

use std::panic::{AssertUnwindSafe, catch_unwind};

use rmpv::Value;
use tempfile::TempDir;
use zonecast::{EntityId, Game, TestWorld};
use zonecast_protocol::diagnostics::panic_message;
use zonecast_server::GameDefinition;
use zonecast_server::scripts::GameFolder;

/// Each a path and its text.
fn folder_of(files: &[(&str, &str)]) -> (TempDir, GameFolder) {
    let dir = TempDir::new().unwrap();
    for (path, text) in files {
        let path = dir.path().join(path);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, text).unwrap();
    }
    let folder = GameFolder::new(dir.path(), &GameDefinition::from(Game::new("")).engine).unwrap();
    (dir, folder)
}

fn game_of(files: &[(&str, &str)]) -> Result<GameDefinition, String> {
    folder_of(files).1.game().map_err(|error| format!("{error:#}"))
}

/// Rules that have `module` on their first line, and on the second `handler` for the command `go`. The command `count`
/// always works.
fn rules_with(module: &str, handler: &str) -> String {
    format!(
        "{module}\n\
         const go = (me: any, ctx: any, given: any) => {{ me.count += 1; {handler} }};\n\
         import {{ refuse, rules, t }} from 'zonecast/rules';\n\
         const made = rules({{ commands: {{ go: t.any, count: t.none }}, mail: {{ gold: t.u8 }} }});\n\
         const player = made.character('player', {{\n\
           state: {{ count: t.u8, kept: t.any }},\n\
           commands: {{ go, count: (me, ctx) => ctx.reply(me.count) }},\n\
         }});\n\
         export default made.game({{ name: 'test', player }});"
    )
}

struct Played {
    world: TestWorld,
    ada: EntityId,
}

impl Played {
    fn new(module: &str, handler: &str) -> Played {
        Played::of(&[("rules/main.ts", &rules_with(module, handler))])
    }

    fn of(files: &[(&str, &str)]) -> Played {
        let mut world = TestWorld::new(game_of(files).unwrap());
        let ada = world.join("Ada");
        Played { world, ada }
    }

    /// The reply to `go`, or else why it was refused or what it threw.
    fn go_with(&mut self, given: impl Into<Value>) -> Result<Value, String> {
        let command = Value::Map(vec![("go".into(), given.into())]);
        let called = catch_unwind(AssertUnwindSafe(|| self.world.call(self.ada, command)));
        Ok(called.map_err(|panic| panic_message(&*panic).to_owned())??.decode().unwrap())
    }

    fn go(&mut self) -> Result<Value, String> {
        self.go_with(Value::Nil)
    }

    /// How often `go` has taken effect.
    fn count(&mut self) -> u8 {
        self.world.call(self.ada, "count").unwrap().decode().unwrap()
    }
}

/// Checks that a handler fails with each of `words`, is undone, and leaves a world that plays on and replays.
#[track_caller]
fn assert_fails(module: &str, handler: &str, words: &[&str]) {
    let mut played = Played::new(module, handler);
    for _ in 0..2 {
        let cause = played.go().expect_err(&format!("{module} {handler}"));
        assert!(words.iter().all(|it| cause.contains(it)), "{module} {handler}: {cause}");
    }
    assert_eq!(played.count(), 0, "{handler}");
    played.world.assert_deterministic();
}

#[track_caller]
fn assert_names(result: Result<GameDefinition, String>, words: &[&str]) {
    let cause = result.err().expect("it is refused");
    assert!(words.iter().all(|it| cause.contains(it)), "{cause}");
}
