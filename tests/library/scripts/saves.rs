//! A script's saved world, when its rules change.

use std::time::Duration;

use zonecast::client::{Client, Options};
use zonecast::{Server, ServerOptions};

use super::*;

fn rules(state: &str, mail: &str, rest: &str) -> String {
    format!(
        "import {{ migration, rules, t }} from 'zonecast/rules';
         const made = rules({{ commands: {{ show: t.none }}, mail: {{ {mail} }} }});
         const player = made.character('player', {{
           state: {{ {state} }},
           onSpawn(me, ctx) {{ me.due = ctx.tickAfter(600_000); ctx.after(600_000, 'bonus', 5); }},
           commands: {{ show: (me, ctx) => ctx.reply(JSON.stringify({{ ...me, due: Math.round((me.due - ctx.now) / (ctx.tickAfter(60_000) - ctx.now)) }})) }},
         }});
         export default made.game({{ name: 'test', player, {rest} }});"
    )
}

fn start(data: &TempDir, rules: &str) -> Result<Server, String> {
    let options = ServerOptions::new(data.path()).listen("127.0.0.1:0");
    Server::start(game_of(&[("rules/main.ts", rules)])?, options).map_err(|error| error.to_string())
}

/// The state of a character, with its token.
async fn show(server: Server, options: Options) -> (String, String) {
    let play = async {
        let mut client = Client::connect(&server.socket_url(), options).await.unwrap();
        (
            client.request(&"show").await.unwrap().decode().unwrap(),
            client.token().unwrap().to_owned(),
        )
    };
    tokio::time::timeout(Duration::from_secs(60), play).await.unwrap()
}

#[tokio::test]
async fn a_changed_state_is_refused_with_its_fix_and_then_migrated() {
    let data = TempDir::new().unwrap();
    let first = rules(
        "due: t.tick, coins: t.u32.default(7), pet: { name: t.string }, junk: t.bool",
        "bonus: t.u8",
        "",
    );
    let (_, token) = show(start(&data, &first).unwrap(), Options::guest("Ada")).await;

    let (state, mail) = (
        "due: t.tick, gold: t.string, pet: { name: t.string, age: t.u8 }",
        "bonus: { gold: t.u8 }",
    );
    let cause = start(&data, &rules(state, mail, "")).unwrap_err();
    for fix in [
        "`renameField(\"player\", \"coins\", ..)`",
        "`dropField(\"player\", \"junk\")`",
        "`.default(..)`",
        "`mail(..)`",
    ] {
        assert!(cause.contains(fix), "{cause}");
    }

    let state = state.replace("age: t.u8", "age: t.u8.default(2)");
    let steps = "renameField('player', 'coins', 'gold').convert('player', 'gold', (it) => `${it} gold`)\
                 .dropField('player', 'junk').mail('bonus', (gold) => ['bonus', { gold }])";
    let broken =
        rules(&state, mail, "migrations: { 1: migration().edit('player', (it) => it.no.such) }");
    let cause = start(&data, &broken).unwrap_err();
    assert!(cause.contains("migration 1 failed: rules/main.ts:8: TypeError"), "{cause}");
    let last =
        rules(&state, mail, &format!("tickRate: 40, migrations: {{ 1: migration().{steps} }}"));
    let (shown, _) = show(start(&data, &last).unwrap(), Options::token(&token)).await;
    assert_eq!(shown, r#"{"due":10,"gold":"7 gold","pet":{"name":"","age":2}}"#);
}

#[test]
fn a_swap_may_change_handlers_commands_and_events_and_says_what_else_has_changed() {
    let script = |text: &str| folder_of(&[("rules/main.ts", text)]).1.script().unwrap();
    let first = rules_with("", "");
    let change = |from, to| script(&first).check_swap(&script(&first.replace(from, to)));
    assert_eq!(change("+= 1", "+= 2"), Ok(()));
    assert_eq!(
        change(
            "go: t.any, count: t.none },",
            "go: t.u8, count: t.none }, events: { won: t.none },"
        ),
        Ok(())
    );
    assert_eq!(
        change("count: t.u8", "count: t.u16"),
        Err("`kinds.player.state.count.type.int` has changed".into())
    );
    assert_eq!(
        change("kept:", "hp: t.u8, kept:"),
        Err("`kinds.player.state.hp` has changed".into())
    );
    assert_eq!(
        change("state:", "body: { speed: 1 }, state:"),
        Err("`kinds.player.body.speed` has changed".into())
    );
}
