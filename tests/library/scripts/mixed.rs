//! A Rust game with some kinds in TypeScript.

use std::collections::BTreeMap;
use std::time::Duration;

use zonecast::{Character, Context, Entity, Outcome, State, embed};

use super::*;

#[derive(State, Default)]
struct Player {
    #[state(public)]
    level: u32,
    gold: u32,
}

#[derive(State, Default)]
struct Coin {
    #[state(public)]
    worth: u32,
}

#[zonecast::data]
enum Mail {
    Open,
    Gold(u32),
}

impl Entity for Coin {
    type Mail = Mail;
}

impl Entity for Player {
    type Mail = Mail;

    fn on_mail(&mut self, mail: Mail, _: &mut Context<Mail>) -> Outcome {
        self.gold += if let Mail::Gold(gold) = mail { gold } else { 0 };
        Ok(())
    }
}

impl Character for Player {
    type Command = Mail;

    fn new(_: &str) -> Player {
        Player { level: 3, gold: 0 }
    }

    fn on_command(&mut self, _: Mail, ctx: &mut Context<Mail>) -> Outcome {
        let chest = ctx.spawn_named("chest", BTreeMap::from([("gold", 25)]), ctx.position());
        ctx.send(chest, Mail::Open);
        Ok(())
    }
}

#[test]
fn kinds_of_the_two_languages_spawn_mail_and_read_each_other() {
    let game = Game::new("mixed")
        .player::<Player>()
        .kind::<Coin>()
        .scripts(embed!("tests/games/mixed/rules"));
    let mut world = TestWorld::new(game);
    let ada = world.join("Ada");
    world.run(Duration::from_millis(200));
    world.call(ada, Mail::Open).unwrap();
    world.run(Duration::from_millis(200));
    world.crash();
    assert_eq!(world.state::<Player>(ada).gold, 75);
    assert_eq!(world.state::<Coin>(world.all::<Coin>()[0]).worth, 1);
    world.assert_deterministic();
}
