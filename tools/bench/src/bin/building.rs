//! Measures how a world's memory and its time to start grow with its solids and its changed tiles. Each world is
//! built by its own rules, and then opened by a process that does nothing else. It needs Linux.

use std::path::Path;
use std::process::Command;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::time::{Duration, Instant};

use anyhow::{Context as _, Result, ensure};
use zonecast::client::{Client, Options};
use zonecast::{
    Body, Character, Context, Entity, Game, IVec2, Map, Outcome, ServerOptions, State, Tile, metres,
};

const COLUMNS: i32 = 25;
const ROWS: i32 = 40;
const RUNS: usize = 3;

static BUILT: AtomicU32 = AtomicU32::new(0);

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

#[derive(State, Default)]
struct Fence {}

impl Entity for Fence {
    type Mail = ();
    const BODY: Body = Body::new().rectangle(metres(1), metres(1)).solid(true);
}

/// Covers a zone with 1,000 fences or tiles, a row at a time.
#[derive(State, Default)]
struct Builder {
    lays_tiles: bool,
    row: i32,
}

impl Entity for Builder {
    type Mail = ();

    fn on_spawn(&mut self, ctx: &mut Context<()>) -> Outcome {
        ctx.every("build", Duration::from_millis(200), ());
        Ok(())
    }

    fn on_mail(&mut self, (): (), ctx: &mut Context<()>) -> Outcome {
        for column in 0..COLUMNS {
            let at = ctx.home() + IVec2::new(column - COLUMNS / 2, self.row - ROWS / 2) * 1_500;
            match self.lays_tiles {
                true => ctx.set_tile(at, "rock")?,
                false => _ = ctx.build(Fence {}, at)?,
            }
        }
        BUILT.fetch_add(COLUMNS as u32, Relaxed);
        self.row += 1;
        if self.row == ROWS {
            ctx.despawn();
        }
        Ok(())
    }
}

fn game(lays_tiles: bool, count: u32) -> Game {
    let mut map = Map::new("field", IVec2::splat(metres(2_048)));
    for index in 0..count as i32 / (COLUMNS * ROWS) {
        map.place(
            Builder { lays_tiles, row: 0 },
            IVec2::new(index % 32, index / 32) * metres(64) + metres(32),
        );
    }
    Game::new("building")
        .player::<Player>()
        .kind::<Fence>()
        .kind::<Builder>()
        .tile("rock", Tile::WALL)
        .map(map)
}

fn build(game: Game, count: u32, data: &Path) -> Result<()> {
    BUILT.store(0, Relaxed);
    let (server, began) = (game.start(ServerOptions::new(data))?, Instant::now());
    while BUILT.load(Relaxed) < count {
        ensure!(
            began.elapsed() < Duration::from_secs(300),
            "only {} were built",
            BUILT.load(Relaxed)
        );
        std::thread::sleep(Duration::from_millis(100));
    }
    Ok(server.stop()?)
}

/// Prints the milliseconds until a player is in, and the MiB in use by then at most.
fn open(game: Game, data: &str) -> Result<()> {
    let began = Instant::now();
    let server = game.start(ServerOptions::new(data))?;
    let login =
        Client::connect(server.socket_url(), Options::guest(std::process::id().to_string()));
    tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(login)?;
    let (ms, status) = (began.elapsed().as_millis(), std::fs::read_to_string("/proc/self/status")?);
    let peak = status.split_once("VmHWM:").and_then(|it| it.1.split_whitespace().next());
    println!("[{ms}, {}]", peak.context("no VmHWM")?.parse::<u64>()? / 1024);
    Ok(server.stop()?)
}

fn main() -> Result<()> {
    if let [sort, count, data] = &Vec::from_iter(std::env::args().skip(1))[..] {
        return open(game(sort == "tiles", count.parse()?), data);
    }
    let program = std::env::current_exe()?;
    for (sort, count) in [
        ("solids", 0),
        ("solids", 50_000),
        ("solids", 500_000),
        ("tiles", 100_000),
        ("tiles", 1_000_000),
    ] {
        // Beside the program, since a temporary directory may not be on a real disk.
        let data = tempfile::TempDir::new_in(program.with_file_name(""))?;
        build(game(sort == "tiles", count), count, data.path())?;
        let mut runs: Vec<[u64; 2]> = Vec::new();
        for _ in 0..RUNS {
            let output = Command::new(&program)
                .args([sort, &count.to_string()])
                .arg(data.path())
                .output()?;
            ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
            runs.push(serde_json::from_slice(&output.stdout)?);
        }
        let [ms, mib] = [0, 1].map(|figure| {
            runs.sort_by_key(|it| it[figure]);
            runs[RUNS / 2][figure]
        });
        println!("{count} {sort}: a player is in after {ms} ms, with {mib} MiB");
    }
    Ok(())
}
