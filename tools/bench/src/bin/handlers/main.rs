//! Measures what one handler costs in Rust and in TypeScript, with all that the engine does around it. Each world has a grid
//! of entities whose timers ring on every tick.

use std::time::{Duration, Instant};

use zonecast::{
    Character, Context, Entity, Game, IVec2, Map, Outcome, State, TestWorld, embed, metres,
};

const SIDE: i32 = 30;
/// So each has four neighbours within 5 m.
const SPACING: i32 = metres(4);
const TICK: Duration = Duration::from_millis(50);
const TICKS: u32 = 100;
const RUNS: usize = 7;

#[zonecast::data]
enum Mail {
    Think,
}

#[derive(State, Default)]
struct Player {}

impl Entity for Player {
    type Mail = Mail;
}

impl Character for Player {
    type Command = ();

    fn new(_: &str) -> Player {
        Player {}
    }

    fn on_command(&mut self, (): (), _: &mut Context<Mail>) -> Outcome {
        Ok(())
    }
}

/// Changes one field.
#[derive(State, Default)]
struct Counter {
    #[state(unsaved)]
    thoughts: u32,
}

impl Entity for Counter {
    type Mail = Mail;

    fn on_spawn(&mut self, ctx: &mut Context<Mail>) -> Outcome {
        ctx.every("think", TICK, Mail::Think);
        Ok(())
    }

    fn on_mail(&mut self, Mail::Think: Mail, _: &mut Context<Mail>) -> Outcome {
        self.thoughts += 1;
        Ok(())
    }
}

/// Also finds its neighbours, and turns to the nearest if it can see that.
#[derive(State, Default)]
struct Watcher {
    #[state(unsaved)]
    thoughts: u32,
}

impl Entity for Watcher {
    type Mail = Mail;

    fn on_spawn(&mut self, ctx: &mut Context<Mail>) -> Outcome {
        ctx.every("think", TICK, Mail::Think);
        Ok(())
    }

    fn on_mail(&mut self, Mail::Think: Mail, ctx: &mut Context<Mail>) -> Outcome {
        self.thoughts += 1;
        if let Some(nearest) = ctx.nearby(metres(5)).first().filter(|it| ctx.can_see(it.position)) {
            ctx.face(nearest.position - ctx.position());
        }
        Ok(())
    }
}

/// Spawns the grid.
#[derive(State, Default)]
struct Spawner {
    kind: String,
    row: i32,
}

impl Entity for Spawner {
    type Mail = Mail;

    fn on_spawn(&mut self, ctx: &mut Context<Mail>) -> Outcome {
        for column in 1..=SIDE {
            ctx.spawn_named(
                &self.kind,
                serde_json::json!({}),
                IVec2::new(column, self.row) * SPACING,
            );
        }
        ctx.despawn();
        Ok(())
    }
}

/// The median, in microseconds.
fn measure(kind: &str) -> f64 {
    let mut map = Map::new("grid", IVec2::splat((SIDE + 1) * SPACING));
    for row in 1..=SIDE {
        map.place(Spawner { kind: kind.into(), row }, IVec2::new(1, row) * SPACING);
    }
    let game = Game::new("handlers").player::<Player>().map(map);
    let game = game.kind::<Spawner>().kind::<Counter>().kind::<Watcher>();
    let mut world = TestWorld::new(game.scripts(embed!("src/bin/handlers/rules")));
    world.run(TICKS * TICK);
    let mut times = [(); RUNS].map(|()| {
        let began = Instant::now();
        world.run(TICKS * TICK);
        began.elapsed()
    });
    times.sort();
    times[RUNS / 2].as_secs_f64() * 1e6 / f64::from(TICKS) / f64::from(SIDE * SIDE)
}

fn main() {
    for kind in ["counter", "watcher"] {
        let (rust, typescript) = (measure(kind), measure(&format!("scripted_{kind}")));
        println!("{kind}: {rust:.2} µs in Rust, {typescript:.2} µs in TypeScript");
    }
}
