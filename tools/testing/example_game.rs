// The game that the examples of `TestWorld`'s methods test. They include it; the crate does not.

use std::time::Duration;

use zonecast::web::{Response, WorldClient};
use zonecast::{
    Audience, Body, Character, Context, Entity, EntityId, Game, IVec2, Map, Outcome, State, TestWorld,
    metres, refuse,
};

pub const CAMP_FIRE: IVec2 = IVec2::splat(metres(25));

#[derive(State, Default)]
pub struct Player {
    pub gold: u32,
    paid_on_day: u64,
}

#[zonecast::data]
pub enum Command {
    Dig,
    LightFuse,
    BuyLantern,
    ClaimDailyWage,
    Redeem(String),
    Descend,
}

#[zonecast::data]
pub enum Mail {
    Gold(u32),
}

#[zonecast::data]
pub enum Event {
    StruckGold,
}

impl Entity for Player {
    type Mail = Mail;

    fn on_mail(&mut self, Mail::Gold(gold): Mail, _: &mut Context<Mail>) -> Outcome {
        self.gold += gold;
        Ok(())
    }
}

impl Character for Player {
    type Command = Command;

    fn new(_name: &str) -> Player {
        Player::default()
    }

    fn on_command(&mut self, command: Command, ctx: &mut Context<Mail>) -> Outcome {
        match command {
            Command::Dig => {
                self.gold += 1;
                ctx.emit(Audience::Viewers, Event::StruckGold);
                ctx.reply(self.gold);
            }
            Command::LightFuse => ctx.after(Duration::from_secs(10), Mail::Gold(50)),
            Command::BuyLantern => self.gold = self.gold.checked_sub(25).ok_or("too poor")?,
            Command::ClaimDailyWage => {
                let today = ctx.unix_time() / 86_400;
                if today <= self.paid_on_day {
                    return refuse("come back tomorrow");
                }
                self.paid_on_day = today;
                self.gold += 10;
            }
            Command::Redeem(code) => ctx.ask("coupons", code),
            Command::Descend => ctx.travel("shaft", "")?,
        }
        Ok(())
    }
}

#[derive(State, Default)]
pub struct Boulder {}

impl Entity for Boulder {
    type Mail = ();

    const BODY: Body = Body::new().radius(800).solid(true);
}

pub fn game() -> Game {
    let mut camp = Map::new("camp", IVec2::splat(metres(50)));
    camp.start(CAMP_FIRE);
    Game::new("mine")
        .player::<Player>()
        .kind::<Boulder>()
        .ranking("gold")
        .route("/richest", async |_, world: WorldClient| Ok(Response::json(&world.ranking("gold", 0, 10).await?)))
        .map(camp)
        .map(Map::new("shaft", IVec2::splat(metres(20))))
        .service("coupons", async |_code: String, _key: String| Mail::Gold(0))
}

pub fn world_with_ada() -> (TestWorld, EntityId) {
    let mut world = TestWorld::new(game());
    let ada = world.join("Ada");
    (world, ada)
}
