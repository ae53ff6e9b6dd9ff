//! A handler that runs away costs only itself, and is stopped at the same point whatever ran before.

use super::*;

#[test]
fn a_loop_that_never_ends_fails_its_handler() {
    let steps = ["rules/main.ts:2: ", "a loop that never ends"];
    assert_fails("", "for (;;);", &steps);
    assert_fails("", "for (;;) try { for (;;); } catch {} finally { continue; }", &steps);
    assert_fails("", "/(a+)+$/.test('a'.repeat(60) + 'b')", &steps[1..]);
    assert_fails(
        "",
        "for (;;) ctx.nearby(5000);",
        &["rules/main.ts:2: ", "20000 calls to the engine"],
    );
    assert_fails(
        "",
        "const all = []; for (let n = 0; ; n++) if (!all.includes(n)) all.push(n);",
        &steps,
    );
    assert_fails(
        "",
        "const all = new Uint8Array(1e6); for (;;) try { all.fill(0) } catch {}",
        &steps,
    );
    assert_fails(
        "",
        "const bag = { text: 'x'.repeat(4000) }; while (JSON.stringify(bag));",
        &steps,
    );
    assert_fails("const down = () => down() + 1;", "down()", &["rules/main.ts:1: RangeError"]);
}

#[test]
fn a_heap_past_its_limit_fails_its_handler() {
    let bombs = [
        "const all = []; for (;;) all.push(new Array(10_000).fill(1));",
        "const all = []; for (;;) all.push({ a: [], b: [], c: {} });",
        "new Uint8Array(2 ** 30)",
        "for (;;) 'x'.repeat(1e6).toUpperCase();",
    ];
    bombs
        .into_iter()
        .for_each(|it| assert_fails("", it, &["rules/main.ts:2: ", "16 MiB of memory"]));
    assert_fails("", "try { new Uint8Array(2 ** 30) } catch {}", &["16 MiB of memory"]);
}

#[test]
fn rules_that_never_finish_loading_are_refused() {
    let endless = rules_with("for (const all = []; ; ) all.push(new Uint8Array(1e6));", "");
    assert_names(game_of(&[("rules/main.ts", &endless)]), &["rules/main.ts:1: ", "memory"]);
}

/// The greatest number with which `go` works, in a world that does `between` before each try.
fn limit_of(handler: &str, most: u32, between: impl Fn(&mut Played, u32)) -> u32 {
    let (mut played, mut range) = (Played::new("", &format!("me.count = 0; {handler}")), 0..most);
    while range.len() > 1 {
        let middle = range.start.midpoint(range.end);
        between(&mut played, middle);
        range =
            if played.go_with(middle).is_ok() { middle..range.end } else { range.start..middle };
    }
    assert!((1..most - 1).contains(&range.start), "{range:?}");
    range.start
}

#[test]
fn recursion_goes_as_deep_in_a_replay() {
    let mut played = Played::new(
        "let depth = (n) => { try { return depth(n + 1) } catch { return n } };",
        "me.kept = depth(0); ctx.reply(me.kept)",
    );
    assert!(played.go().unwrap().as_u64() > Some(300));
    played.world.assert_deterministic();
}

#[test]
fn a_crowd_whose_timers_all_run_away_is_stopped_once_a_second_and_the_sound_have_their_turn() {
    let rules = "import { map, rules, t } from 'zonecast/rules';
        const { character, entity, game } = rules({ commands: { look: t.none }, mail: { hop: t.none } });
        const Slime = entity('slime', {
          state: { hops: t.u32.public(), isBroken: t.bool },
          onSpawn: (me, ctx) => ctx.every('hop', 100, 'hop'),
          mail: { hop(me) { me.hops += 1; while (me.isBroken); } },
        });
        const look = (me, ctx) => ctx.reply(Math.max(...ctx.nearby(9000).map((it) => ctx.read(Slime, it.id).hops)));
        const field = map('field', [9000, 9000]).start([1000, 1000]);
        for (let n = 0; n < 4; n++) field.place(Slime, [2000, 2000], { isBroken: n < BROKEN });
        export default game({ name: 'test', player: character('player', { commands: { look } }), kinds: [Slime], maps: [field] });";
    let hops = |broken: &str, seconds| {
        let game = game_of(&[("rules/main.ts", &rules.replace("BROKEN", broken))]).unwrap();
        let mut world = TestWorld::new(game);
        world.allow_panics();
        let ada = world.join("Ada");
        world.run(std::time::Duration::from_secs(seconds));
        world.assert_deterministic();
        world.call(ada, "look").unwrap().decode::<u32>().unwrap()
    };
    assert!(hops("0", 2) >= 19);
    assert_eq!(hops("3", 2), 0, "each that runs away puts the others off for a second");
    assert!(hops("3", 5) >= 10);
}

#[test]
fn a_limit_is_met_at_the_same_point_whatever_ran_before() {
    let long = "for (let n = 0; n < given; n++);";
    let large = "const all = []; for (let n = 0; n < given; n++) { const it = { text: 'x'.repeat(400 + n % 7) }; it.own = it; all.push(it); }";
    for (handler, most) in [(long, 1 << 20), (large, 1 << 15)] {
        let alone = limit_of(handler, most, |_, _| {});
        let after_others =
            limit_of(handler, most, |played, next| _ = played.go_with(next * 7 % 9_973).unwrap());
        assert_eq!(alone, after_others, "{handler}");
    }
}
