//! A game with nothing but walkers, and bots that time each other's turns. `tools/bench/transports` runs it.
//!
//! With `--scenario turns`, it prints a line for each turn that another bot has drawn: the
//! milliseconds since the key was pressed. All the bots must be in one process, and in view.

use std::cell::RefCell;
use std::collections::HashMap;
use std::process::ExitCode;
use std::time::{Duration, Instant};

use zonecast::client::Error;
use zonecast::{Bot, Character, Context, Entity, EntityId, Game, IVec2, Outcome, State};

/// How often a bot draws.
const DRAW_EVERY: Duration = Duration::from_millis(4);
/// A bot walks round an octagon, so that its facing tells which of its last eight turns is shown.
const WAYS: [(i32, i32); 8] =
    [(1, 0), (1, 1), (0, 1), (-1, 1), (-1, 0), (-1, -1), (0, -1), (1, -1)];

thread_local! {
    /// When each bot made each of its turns.
    static TURNS: RefCell<HashMap<EntityId, Vec<Instant>>> = RefCell::default();
}

#[derive(State, Default)]
struct Player {}

impl Entity for Player {
    type Mail = ();
}

impl Character for Player {
    type Command = ();

    fn new(_: &str) -> Player {
        Player {}
    }

    fn on_command(&mut self, (): (), _: &mut Context<()>) -> Outcome {
        Ok(())
    }
}

async fn turns(bot: &mut Bot) -> Result<(), Error> {
    let me = bot.me().expect("it is playing").id();
    let (mut turn_at, mut shown) = (Instant::now(), HashMap::new());
    loop {
        bot.rest(DRAW_EVERY).await?;
        let now = Instant::now();
        TURNS.with_borrow_mut(|turns| {
            if now >= turn_at {
                let mine = turns.entry(me).or_default();
                bot.steer(IVec2::from(WAYS[mine.len() % 8]) * 1000);
                bot.face(Some((mine.len() % 8 * 32) as u8));
                mine.push(now);
                turn_at = now + Duration::from_millis(bot.random().range(500..=1_500) as u64);
            }
            for other in bot.entities() {
                let Some(times) = turns.get(&other.id()) else { continue };
                let way = usize::from(other.facing().wrapping_add(16) / 32);
                let Some(turn) = (0..times.len()).rfind(|turn| turn % 8 == way) else { continue };
                // A turn that came too late to be drawn at all counts as drawn with the next.
                let last: &mut usize = shown.entry(other.id()).or_insert(turn);
                for pressed in times[..=turn].iter().skip(*last + 1).filter(|_| bot.is_measured()) {
                    println!("{}", (now - *pressed).as_millis());
                }
                *last = turn.max(*last);
            }
        });
    }
}

fn main() -> ExitCode {
    Game::new("walkers").player::<Player>().bot("turns", turns).run()
}
