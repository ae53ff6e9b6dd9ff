//! What rules and pages can import, and what is said of a file that has a mistake.

use super::*;

#[test]
fn rules_import_their_own_files_and_packages_of_either_form() {
    let module = "import { a } from './a.js'; import b from './b'; import items from './items.json'; \
                  import { modern } from 'modern'; import deep from '@scope/deep/parts/one'; \
                  import old, { twice } from 'old'; import type { Gone } from 'only-types';";
    let main = rules_with(
        module,
        "ctx.reply([a, b, items.sword, modern, deep, old.twice(2), twice(3)].join())",
    );
    let old = "var helper = require('./helper'), fs; try { fs = require('fs'); } catch (e) {}\n\
               exports.twice = function (n) { return helper(n) * require('./two.json'); };";
    let mut played = Played::of(&[
        ("rules/main.ts", &main),
        ("rules/a.ts", "\u{feff}export const a: number = 1;\r\n"),
        ("rules/b/index.ts", "export default 2;"),
        ("rules/items.json", r#"{ "sword": 3 }"#),
        (
            "node_modules/modern/package.json",
            r#"{ "exports": { "require": "./no.cjs", "import": "./yes.js" } }"#,
        ),
        ("node_modules/modern/yes.js", "export { default as modern } from 'inner';"),
        ("node_modules/modern/node_modules/inner/package.json", r#"{ "main": "lib" }"#),
        ("node_modules/modern/node_modules/inner/lib/index.js", "module.exports = 4;"),
        (
            "node_modules/@scope/deep/package.json",
            r#"{ "exports": { "./parts/*": "./dist/*.mjs" } }"#,
        ),
        ("node_modules/@scope/deep/dist/one.mjs", "export default 5;"),
        ("node_modules/old/package.json", "{}"),
        ("node_modules/old/index.js", old),
        (
            "node_modules/old/helper.js",
            "var all = require('./index'); module.exports = function (n) { return all.twice && n; };",
        ),
        ("node_modules/old/two.json", "2"),
    ]);
    assert_eq!(played.go(), Ok("1,2,3,4,5,4,6".into()));
}

#[test]
fn a_package_that_keeps_state_is_caught_as_the_rules_would_be() {
    let main = rules_with("import nextId from 'ids';", "nextId()");
    let package = "var last = 0;\nmodule.exports = function () {\n  return ++last;\n};";
    let files = [
        ("rules/main.ts", &*main),
        ("node_modules/ids/package.json", "{}"),
        ("node_modules/ids/index.js", package),
    ];
    let cause = Played::of(&files).go().unwrap_err();
    assert!(
        cause.contains("node_modules/ids/index.js:3: TypeError: the variable `last` is frozen"),
        "{cause}"
    );
}

#[test]
fn a_mistake_in_the_rules_is_named_with_its_line() {
    let cases = [
        ("\n\nconst a = ;", "rules/main.ts:3: SyntaxError: "),
        ("const a = 1;\nconst a = 2;", "rules/main.ts:2: SyntaxError: "),
        ("\nimport './gone';", "rules/main.ts:2: there is no file rules/gone"),
        ("import 'node:fs';", "rules/main.ts:1: rules reach no file and no socket"),
        ("import 'left-pad';", "rules/main.ts:1: there is no package left-pad"),
        ("import 'zonecast';", "rules import from \"zonecast/rules\""),
        ("import { meters } from 'zonecast/rules'; meters(1);", "meters"),
        ("\nnull.hp;", "rules/main.ts:2: TypeError: "),
        ("rules({ mail: { gold: t.u31 } });", "rules/main.ts:1: TypeError: expected a type"),
        (
            "rules({}).entity('wolf', { onSpwan() {} });",
            "rules/main.ts:1: TypeError: there is no option `onSpwan`",
        ),
        ("rules({}).entity('wolf', { mail: { bite() {} } });", "there is no mail `bite`"),
        (
            "rules({ commands: { go: t.none } }).character('it', {});",
            "the command `go` has no handler",
        ),
    ];
    for (module, words) in cases {
        assert_names(game_of(&[("rules/main.ts", &rules_with(module, ""))]), &[words]);
    }
    assert_names(game_of(&[("rules/main.ts", "")]), &["export default game("]);
    let body = rules_with("", "").replace("state:", "body: { sped: 1 }, state:");
    assert_names(game_of(&[("rules/main.ts", &body)]), &["sped"]);
}

#[test]
fn a_page_is_compiled_and_is_given_none_of_the_rules() {
    let main = rules_with("export const SECRET = 1;", "");
    let page = |text| {
        game_of(&[
            ("rules/main.ts", &main),
            ("page/ui/hud.ts", text),
            ("page/draw.ts", ""),
            ("page/.env", ""),
        ])
    };
    let served = page(
        "import { connect } from 'zonecast'; import '../draw'; import type it from '../../rules/main'; connect<typeof it>();",
    );
    let served = served.unwrap().page;
    assert_eq!(Vec::from_iter(served.keys()), ["draw.js", "ui/hud.js"]);
    let code = String::from_utf8_lossy(&served["ui/hud.js"]);
    assert!(
        code.starts_with(
            "import { connect } from \"./../zonecast.js\";\nimport \"./../draw.js\";\nconnect();"
        ),
        "{code}"
    );
    assert_names(
        page("import { SECRET } from '../../rules/main.ts'; alert(SECRET);"),
        &["page/ui/hud.ts:1: ", "only types"],
    );
}
