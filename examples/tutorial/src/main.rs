use std::{process::ExitCode, time::Duration};
use zonecast::{Body, Character, Context, Entity, Game, IVec2, Outcome, State, embed, metres};

#[derive(State, Default)]
struct Player {
    #[state(public)]
    wounds: u8,
    #[state(owner)]
    gold: u32,
}

#[derive(State, Default)]
struct Wolf {
    #[state(public)]
    wounds: u8,
}

#[zonecast::data]
enum Command {
    Fire { at: IVec2 },
}

#[zonecast::data]
enum Mail {
    Hit,
    Gold(u32),
    Hunt,
}

impl Character for Player {
    type Command = Command;

    fn new(_name: &str) -> Player {
        Player::default()
    }

    fn on_command(&mut self, Command::Fire { at }: Command, ctx: &mut Context<Mail>) -> Outcome {
        let victim = ctx.as_seen().ray(at, metres(20)).hit.ok_or("missed")?;
        ctx.signal(victim.id, Mail::Hit);
        Ok(())
    }
}

impl Entity for Player {
    type Mail = Mail;

    fn on_mail(&mut self, mail: Mail, ctx: &mut Context<Mail>) -> Outcome {
        match mail {
            Mail::Gold(amount) => self.gold += amount,
            _ if self.wounds < 9 => self.wounds += 1,
            _ => {
                self.wounds = 0;
                ctx.travel("town", "gate")?;
            }
        }
        Ok(())
    }
}

impl Entity for Wolf {
    type Mail = Mail;
    const BODY: Body = Body::new().radius(600).speed(metres(3));

    fn on_spawn(&mut self, ctx: &mut Context<Mail>) -> Outcome {
        self.on_mail(Mail::Hunt, ctx)
    }

    fn on_mail(&mut self, mail: Mail, ctx: &mut Context<Mail>) -> Outcome {
        match mail {
            Mail::Hunt => {
                ctx.after(Duration::from_secs(1), Mail::Hunt);
                if let Some(prey) = ctx.nearby(metres(8)).iter().find(|it| it.is::<Player>()) {
                    ctx.follow(prey.id, metres(1));
                    if ctx.distance_to(prey.position) < metres(2) {
                        ctx.signal(prey.id, Mail::Hit);
                    }
                }
            }
            _ if self.wounds < 2 => self.wounds += 1,
            _ => {
                ctx.send(ctx.sender().ok_or("nobody shot")?, Mail::Gold(10));
                ctx.respawn(Duration::from_secs(10), Wolf::default());
            }
        }
        Ok(())
    }
}

fn game() -> Game {
    Game::new("wolves")
        .player::<Player>()
        .kind::<Wolf>()
        .tiled(embed!("maps"), "town.tmx")
        .page(embed!("page"))
}

fn main() -> ExitCode {
    game().run()
}
