//! State lives in entities and nowhere else, and nothing that a handler can reach differs between runs.

use super::*;

#[test]
fn a_write_to_anything_that_a_module_made_is_an_error_that_names_the_line() {
    let cases = [
        ("let kills = 0;", "kills++", 2),
        ("var kills = 0;", "[kills] = [1]", 2),
        ("export let kills = 0;", "for (kills of [1]);", 2),
        ("const seen = { all: [] };", "seen.all.push(1)", 2),
        ("const seen = {};", "seen.ada = 1", 2),
        ("const seen = { ada: 1 };", "delete seen.ada", 2),
        ("const seen = new Map();", "seen.set(1, 2)", 2),
        ("const seen = new Map([[1, { n: 0 }]]);", "seen.get(1).n++", 2),
        ("const seen = new Set([1]);", "seen.clear()", 2),
        ("const key = {}, seen = new WeakMap([[key, []]]);", "seen.get(key).push(1)", 2),
        ("const next = (() => { let n = 0; return () => ++n; })();", "next()", 1),
        ("const next = ((n) => () => n++)(0);", "next()", 1),
        ("const note = (() => { const all = []; return (it) => all.push(it); })();", "note(1)", 1),
        ("const all = []; for (let n = 0; n < 1; n++) all.push(() => n++);", "all[0]()", 1),
        ("let next; try { throw 0; } catch (n) { next = () => n++; }", "next()", 1),
        ("const Made = (() => { let n = 0; return class { id = n++; }; })();", "new Made()", 1),
        (
            "class Ids { #n = 0; next() { return this.#n++; } } const ids = new Ids();",
            "ids.next()",
            1,
        ),
        (
            "class Log { #all = []; add() { this.#all.push(1); } } const log = new Log();",
            "log.add()",
            1,
        ),
        ("class Ids { static n = 0; }", "Ids.n++", 2),
        ("const { next } = new (class { n = 0; next = () => this.n++; })();", "next()", 1),
        ("const add = Array.prototype.push.bind([]);", "add(1)", 2),
        ("const ids = (function* () { for (;;) yield 1; })();", "ids.next()", 2),
        ("namespace Ids { let n = 0; export const next = () => n++; }", "Ids.next()", 1),
        ("function helper() {}", "helper.calls = 1", 2),
        ("", "globalThis.kills = 1", 2),
        ("", "Array.prototype.kills = 1", 2),
        ("", "ctx.kills = 1", 2),
    ];
    for (module, handler, line) in cases {
        assert_fails(
            module,
            handler,
            &[&format!("threw: rules/main.ts:{line}: "), "keep state in an entity"],
        );
    }
    assert_fails(
        "const seen = new Uint8Array(4);",
        "seen[0] += 1",
        &["typed array", "commands.go, at rules/main.ts:2"],
    );
}

#[test]
fn what_a_handler_makes_for_itself_can_change() {
    let module = "const counter = () => { let n = 0\n return () => { n\n n++; return n } }; const loaded = counter(); \
                  loaded(); class Ids { #n = 1; next() { return this.#n++; } } const TABLE = new Uint8Array([7]); \
                  class Oops extends Error { constructor() { super(); this.name = 'Oops'; } } const WORD = /[a-z]/g; \
                  enum Side { Left, Right } class Box { constructor(public size: number) {} } \
                  function Old() { this.n = 2; } Old.prototype.n = 0;";
    let handler = "const next = counter(); next(); const own = { } as any; own.toString = 1; own.constructor = 2; \
                   ctx.reply([next(), new Ids().next(), new Map().set(1, 2).size, TABLE[0], new Oops().name, \
                   WORD.exec('ab')[0], Side.Right, new Box(3).size, new Old().n, 2 ** 3 ** 2, 2n ** 3n].join())";
    let mut played = Played::new(module, handler);
    for _ in 0..2 {
        assert_eq!(played.go(), Ok("2,1,1,7,Oops,a,1,3,2,512,8".into()));
    }
}

#[test]
fn maths_and_randomness_are_the_same_everywhere_and_the_clock_is_the_worlds() {
    let handler = "me.kept = [Math.random(), LOADED]; ctx.reply([Math.sin(1e22), 10 ** 0.3, Date.now()].join())";
    let mut played = Played::new("const LOADED = Math.random();", handler);
    assert_eq!(played.go(), Ok("-0.8522008497671888,1.9952623149688795,1893499200000".into()));
    // It has an interpreter of its own.
    std::thread::scope(|scope| {
        scope.spawn(|| Played::new("const LOADED = Math.random();", handler).go()).join()
    })
    .unwrap()
    .unwrap();
    played.world.assert_deterministic();
    assert_fails("", "new Date()", &["rules/main.ts:2: ", "ctx.unixTime"]);
}

#[test]
fn a_handler_reaches_nothing_outside() {
    for name in
        ["fetch", "require", "process", "setTimeout", "eval", "performance", "WeakRef", "std", "os"]
    {
        assert_fails("", &format!("{name}.name"), &[&format!("{name} is not defined")]);
    }
    assert_fails("", "(() => {}).constructor('return 1')", &["cannot make code"]);
    assert_fails("", "Promise.resolve().then(() => {})", &["cannot wait"]);
    assert_fails("", "import('fs')", &["cannot wait"]);
    let asynchronous = rules_with("\nasync function load() {}", "");
    assert_names(
        game_of(&[("rules/main.ts", &asynchronous)]),
        &["rules/main.ts:2: rules cannot be async"],
    );
}

#[test]
fn a_throw_is_undone_and_names_its_file_and_line() {
    let helper = "interface Unused {\n  a: number;\n}\n\nexport function check(it: any): void {\n  [it]\n    .map((one) => one.gold);\n}";
    let main =
        rules_with("import { check } from './helper';", "ctx.send(ctx.id, 'gold', 1); check(null)");
    let mut played = Played::of(&[("rules/main.ts", &main), ("rules/helper.ts", helper)]);
    let cause = played.go().unwrap_err();
    assert!(
        cause.contains("threw: rules/helper.ts:7: TypeError: cannot read property 'gold' of null"),
        "{cause}"
    );
    assert!(cause.contains("called from rules/main.ts:2"), "{cause}");
    assert_eq!(played.count(), 0);
}

#[test]
fn a_value_that_does_not_fit_its_type_fails_the_handler() {
    let cases = [
        (
            "me.count = 256",
            "field `count` does not fit its type: expected a whole number from 0 to 255, not 256",
        ),
        ("me.count = -1", "not -1\n  in the handler commands.go, at rules/main.ts:2"),
        ("me.count = 1.5", "not 1.5"),
        ("me.count = NaN", "`count`: NaN cannot be saved"),
        ("me.cuont = 1", "has no field `cuont`"),
        ("me.kept = new Map()", "`kept`: a Map, unlike a plain object, cannot be saved"),
        ("me.kept = me", "holds itself"),
        ("ctx.send(1, 'glod', 1)", "rules/main.ts:2: bad mail: expected one of `gold`, not `glod`"),
        (
            "try { ctx.send(1, 'gold', 300) } catch {}",
            "rules/main.ts:2: bad mail: gold: expected a whole number",
        ),
        ("ctx.walk({ x: 1, y: 2 })", "rules/main.ts:2: TypeError: a direction is [x, y]"),
        ("ctx.nearby(1, 'wolf')", "rules/main.ts:2: TypeError: expected a kind"),
        ("setTimeout(() => {}, 1)", "Use `ctx.after`"),
        ("ctx.despawn()", "rules/main.ts:2: a player's character cannot be despawned"),
        ("me.kept = 'x'.repeat(200_000)", "over the limit of 131072"),
        ("for (;;) try { ctx.after(1, 'gold', 1) } catch {}", "at most 1024 timers"),
    ];
    cases.into_iter().for_each(|(handler, words)| assert_fails("", handler, &[words]));
}

#[test]
fn a_large_field_is_kept_whether_or_not_a_handler_uses_it() {
    let handler = "if (given === 'fill') me.kept = Array(200).fill(7); if (given === 'push') me.kept.push(1); \
                   if (given === 'read') ctx.reply({ ...me }.kept.length)";
    let mut played = Played::new("", handler);
    ["fill", "leave", "push", "leave"]
        .into_iter()
        .for_each(|step| _ = played.go_with(step).unwrap());
    played.world.crash();
    assert_eq!(played.go_with("read"), Ok(201.into()));
}

#[test]
fn what_could_not_be_kept_to_is_refused_as_it_loads() {
    let cases = [
        (
            "t.object({ secret: t.u8.owner() }).public();",
            "rules/main.ts:1: TypeError: only a whole field",
        ),
        ("t.list(t.u8.unsaved());", "rules/main.ts:1: TypeError: only a whole field"),
        (
            "function counter(n = 0, next = () => n++) { return next }",
            "rules/main.ts:1: a function in a",
        ),
        ("export const heights = new Float32Array(1 << 20);", "4194304 bytes of typed arrays"),
        ("const started = Date.now();", "rules/main.ts:1: "),
    ];
    for (module, words) in cases {
        assert_names(game_of(&[("rules/main.ts", &rules_with(module, ""))]), &[words]);
    }
}

#[test]
fn a_package_may_seed_itself_as_it_loads_and_is_named_if_it_keeps_a_cache() {
    let package = "export const seed = self.Date.now(); const cache = {}; export const keep = (it) => (cache[it] = it);";
    let rules =
        rules_with("import { keep, seed } from 'dice';", "ctx.reply(given ? keep(given) : seed)");
    let mut played = Played::of(&[
        ("rules/main.ts", &rules),
        ("node_modules/dice/package.json", "{}"),
        ("node_modules/dice/index.js", package),
    ]);
    assert_eq!(played.go(), Ok(0.into()));
    assert!(played.go_with(1).unwrap_err().contains("This package keeps state"));
}
