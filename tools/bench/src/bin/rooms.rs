//! A game with nothing but matches of four, in which each player orders 25 units about, and bots that
//! play them. `tools/bench/rooms` runs it.

use std::process::ExitCode;
use std::time::Duration;

use zonecast::client::{Error, Match, MatchOptions};
use zonecast::rooms::{Booking, Frame, Lockstep, LockstepRoom, Setup};
use zonecast::{Bot, Character, Context, Entity, Game, Outcome, State};

const UNITS_EACH: usize = 25;
const FRAME_RATE: u32 = 15;
/// How often a bot reads its socket and runs its frames.
const POLL_EVERY: Duration = Duration::from_millis(66);

#[zonecast::data]
struct Battle {
    /// Each is x and y, and then those of its goal.
    units: Vec<[i32; 4]>,
}

impl Lockstep for Battle {
    type Entry = ();
    /// A unit, and where it is to go.
    type Input = (u8, u16, u16);
    type Result = ();

    fn start(Setup { mut random, entries, .. }: Setup<()>) -> Battle {
        let unit = |_| [(); 4].map(|()| random.range(0..=u16::MAX.into()));
        Battle { units: (0..entries.len() * UNITS_EACH).map(unit).collect() }
    }

    fn step(&mut self, frame: &Frame<Self::Input>) {
        for &(seat, (unit, x, y)) in &frame.inputs {
            let unit =
                &mut self.units[usize::from(seat) * UNITS_EACH + usize::from(unit) % UNITS_EACH];
            (unit[2], unit[3]) = (x.into(), y.into());
        }
        for [x, y, goal_x, goal_y] in &mut self.units {
            *x += (*goal_x - *x).clamp(-100, 100);
            *y += (*goal_y - *y).clamp(-100, 100);
        }
    }

    fn result(&self) -> Option<()> {
        None
    }
}

#[zonecast::data]
enum Command {
    Play(String),
}

#[derive(State, Default)]
struct Player {}

impl Entity for Player {
    type Mail = ();

    fn on_mail(&mut self, (): (), _: &mut Context<()>) -> Outcome {
        Ok(())
    }
}

impl Character for Player {
    type Command = Command;

    fn new(_: &str) -> Player {
        Player {}
    }

    fn on_command(&mut self, Command::Play(room): Command, ctx: &mut Context<()>) -> Outcome {
        ctx.book(Booking::queue(&room, 0), ());
        Ok(())
    }
}

/// Gives an order on so many frames in a hundred.
async fn play(bot: &mut Bot, room: &str, percent: u8) -> Result<(), Error> {
    bot.request(&Command::Play(room.into())).await?;
    bot.until(|session| session.room().is_some_and(|room| room.is_open())).await?;
    let mut battle = Match::<Battle>::join(bot, MatchOptions::default())?;
    while battle.ending().is_none() {
        let before = battle.stats();
        bot.rest(POLL_EVERY).await?;
        battle.update(bot)?;
        let frames = battle.stats().frames - before.frames;
        bot.count("frames", frames);
        bot.count("desyncs", battle.stats().desyncs - before.desyncs);
        bot.share("current", battle.is_current());
        if frames > 0 && bot.random().chance(percent) {
            let [unit, x, y] = [(); 3].map(|()| bot.random().next_u32());
            battle.input(&(unit as u8, x as u16, y as u16))?;
            bot.count("orders", 1);
        }
    }
    Err(Error::Refused(format!("the match has ended: {:?}", battle.ending())))
}

fn main() -> ExitCode {
    let room =
        |name| LockstepRoom::<Battle>::new(name, |_| ()).players(4..=4).frame_rate(FRAME_RATE);
    Game::new("battles")
        .player::<Player>()
        .room(room("clocked"))
        .room(room("strict").strict())
        .bot("clocked", async |bot: &mut Bot| play(bot, "clocked", 20).await)
        .bot("frantic", async |bot: &mut Bot| play(bot, "clocked", 100).await)
        .bot("strict", async |bot: &mut Bot| play(bot, "strict", 20).await)
        .run()
}
