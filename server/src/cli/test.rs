//! `test`: runs a game's tests in TypeScript, each on a simulated world of its own.

use anyhow::{Result, ensure};
use clap::Args;
use serde_json::json;
use zonecast_process::{CliOutput, say};
use zonecast_scripting::NoHost;

use crate::features::needs_feature;
use crate::game::Engine;
use crate::scripts::GameFolder;

#[derive(Args)]
pub(super) struct TestOptions {
    /// Run only the tests that have this in their name or their file's
    filter: Option<String>,
}

pub(super) fn run(
    folder: &GameFolder,
    engine: &Engine,
    TestOptions { filter }: TestOptions,
) -> Result<CliOutput> {
    let run_test = engine.run_test.ok_or_else(|| needs_feature("`test`", "testing"))?;
    let (rules, filter) = (folder.script()?, filter.unwrap_or_default());
    let (mut passed, mut failed) = (0, 0);
    // A simulated world panics to fail a test, and that is reported below.
    std::panic::set_hook(Box::new(|_| {}));
    for path in folder.test_files()? {
        let tests = folder.tests(&path)?;
        let names: Vec<String> = tests.call("names", &[0x90], || NoHost).result?.decode()?;
        for (index, name) in
            names.iter().enumerate().filter(|it| it.1.contains(&filter) || path.contains(&filter))
        {
            match run_test(&tests, index, folder.game_without_page(rules.clone())?) {
                Ok(()) => {
                    passed += 1;
                    say(format_args!("ok      {name}"));
                }
                Err(cause) => {
                    failed += 1;
                    say(format_args!(
                        "FAILED  {name}\n        {}",
                        cause.replace('\n', "\n        ")
                    ));
                }
            }
        }
    }
    ensure!(failed == 0, "{failed} of {} tests failed", passed + failed);
    ensure!(
        passed > 0,
        "no test was found: they are in files named *.test.ts, under rules or tests"
    );
    Ok(CliOutput { text: format!("{passed} passed"), json: json!({ "passed": passed }) })
}
