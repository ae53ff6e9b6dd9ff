use std::{process::ExitCode, time::Duration};
use zonecast::{Audience, Body, Character, Context, Entity, EntityId, Game, Outcome, State};
use zonecast::{embed, metres};

/// Every field is saved. Those without a mark stay on the server.
#[derive(State, Default)]
struct Player {
    #[state(public)]
    name: String,
    #[state(owner)]
    gold: u32,
}

/// The map places these, and sets their `value`.
#[derive(State, Default)]
struct Coin {
    value: u32,
}

/// What a player can ask for.
#[zonecast::data]
enum Command {
    Wave,
}

/// What entities send each other.
#[zonecast::data]
enum Mail {
    Gold(u32),
}

/// What players are told.
#[zonecast::data]
enum Event {
    Waved { name: String },
}

impl Character for Player {
    type Command = Command;

    fn new(name: &str) -> Player {
        let name = name.into();
        Player { name, gold: 0 }
    }

    fn on_command(&mut self, command: Command, ctx: &mut Context<Mail>) -> Outcome {
        let name = self.name.clone();
        match command {
            Command::Wave => ctx.flash(Audience::Viewers, Event::Waved { name }),
        }
        Ok(())
    }
}

impl Entity for Player {
    type Mail = Mail;

    fn on_mail(&mut self, mail: Mail, _: &mut Context<Mail>) -> Outcome {
        match mail {
            Mail::Gold(amount) => self.gold += amount,
        }
        Ok(())
    }
}

impl Entity for Coin {
    type Mail = Mail;
    const BODY: Body = Body::new().radius(250).hittable(false);
    const SENSES: i32 = metres(1);

    fn on_near(&mut self, player: EntityId, ctx: &mut Context<Mail>) -> Outcome {
        ctx.send(player, Mail::Gold(self.value));
        ctx.respawn(Duration::from_secs(10), Coin { value: self.value });
        Ok(())
    }
}

fn game() -> Game {
    Game::new("{{name}}")
        .player::<Player>()
        .kind::<Coin>()
        .events::<Event>()
        .tiled(embed!("maps"), "town.tmx")
        .page(embed!("page"))
}

fn main() -> ExitCode {
    game().run()
}
