//! The command line that every game gets.

mod check;
mod cluster;
mod flags;
mod map;
mod new;
mod run;
mod schema;
mod snapshot;
mod test;

use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use axum::http::Method;
use clap::{CommandFactory, Parser, Subcommand, ValueEnum};
use serde_json::json;
use tracing_subscriber::filter::{LevelFilter, Targets};
use zonecast_process::logging::escape;
use zonecast_process::{CliOutput, DataDir, block_on, logging, say};

use crate::game::GameDefinition;
use crate::scripts::GameFolder;
use crate::{admin, scripts};

const DEFAULT_LOG: &str = "info,sled=off";

/// A game on the Zonecast engine. With no command, it runs `serve`.
#[derive(Parser)]
#[command(version)]
struct Cli {
    #[command(subcommand)]
    command: CliCommand,
    /// Print one JSON object as the last line of standard output
    #[arg(long, global = true)]
    json: bool,
    /// The folder of a game in TypeScript [default: this one, if it has rules/main.ts]
    #[arg(long, global = true, value_name = "DIR", env = "ZONECAST_GAME")]
    game: Option<PathBuf>,
    /// How to write the log
    #[arg(long, global = true, env = "ZONECAST_LOG_FORMAT", default_value = "text")]
    log_format: LogFormat,
}

#[derive(Clone, Copy, ValueEnum)]
enum LogFormat {
    Text,
    /// One object a line
    Json,
}

#[derive(Subcommand)]
enum CliCommand {
    /// Run the world and a gateway in one process
    Serve(run::ServeArgs),
    /// Run the game in this folder, and keep it up with your edits
    Dev(run::ServeArgs),
    /// Run the game's tests in TypeScript
    Test(test::TestOptions),
    /// Check that the game could start on its saved world, which may be running
    Check(flags::GameArgs),
    /// Have a running world or cluster run the rules in TypeScript as they are now
    Swap(DataDir),
    /// Run the zones and their saves, for gateways to attach to
    World(run::WorldArgs),
    /// Serve clients from a world in another process, or from a cluster
    Gateway(run::GatewayArgs),
    /// Look at a cluster, or let it go on after a failover
    #[command(subcommand)]
    Cluster(cluster::ClusterCommand),
    /// Save, restore, check or export a whole world
    #[command(subcommand)]
    Snapshot(snapshot::Snapshot),
    /// Check, read or watch what the flight recorder kept
    #[command(subcommand)]
    Replay(zonecast_replay::ReplayCommand),
    /// Check a Tiled map
    #[command(subcommand)]
    Map(map::MapCommand),
    /// Change `view.*` settings of a running world, until it stops
    Tune {
        #[arg(required = true, value_name = "KEY=VALUE")]
        settings: Vec<String>,
        #[command(flatten)]
        data: DataDir,
    },
    /// Play with real clients, and report what they measured
    Bots(zonecast_bots::Options),
    /// Relay connections through a bad network
    #[cfg(feature = "netem")]
    Netem(zonecast_netem::Options),
    /// Relay connections through a bad network. This build lacks its feature, `netem`
    #[cfg(not(feature = "netem"))]
    Netem {
        #[arg(allow_hyphen_values = true, hide = true)]
        _flags: Vec<String>,
    },
    /// Start a game of your own in a new directory
    New(new::NewOptions),
    /// Write TypeScript types for this game's state, commands and events
    Schema(schema::SchemaOptions),
}

fn parse() -> Cli {
    let mut arguments: Vec<_> = std::env::args_os().collect();
    let mut words = arguments.iter().skip(1).map(|argument| argument.to_string_lossy());
    // The global flags may stand before a command.
    let first = loop {
        match words.next() {
            Some(word) if word == "--log-format" || word == "--game" => _ = words.next(),
            Some(word)
                if word == "--json"
                    || word.starts_with("--log-format=")
                    || word.starts_with("--game=") => {}
            first => break first,
        }
    };
    let general = ["-h", "--help", "-V", "--version"];
    if first.is_none_or(|first| first.starts_with('-') && !general.contains(&&*first)) {
        arguments.insert(1.min(arguments.len()), "serve".into());
    }
    Cli::try_parse_from(&arguments).unwrap_or_else(|error| {
        if error.use_stderr() && arguments.iter().any(|argument| argument == "--json") {
            // The cause is the first paragraph. Its later lines list what is missing or allowed.
            let text = error.to_string();
            let cause: Vec<_> =
                text.lines().take_while(|line| !line.is_empty()).map(str::trim).collect();
            say(json!({ "error": cause.join(" ").trim_start_matches("error: ") }));
        }
        error.with_cmd(&Cli::command()).exit()
    })
}

/// A word that is no level would be taken for the one part to log, and so silence all the rest.
fn log_filter() -> Result<Targets> {
    let text = std::env::var("ZONECAST_LOG").ok().filter(|text| !text.is_empty());
    let text = text.as_deref().unwrap_or(DEFAULT_LOG);
    let parts: Vec<_> = text.split(',').filter(|part| !part.is_empty()).collect();
    let is_meant = |part: &&str| match part.split_once('=') {
        Some((target, level)) => !target.contains('[') && !level.is_empty(),
        None => part.parse::<LevelFilter>().is_ok(),
    };
    parts.join(",").parse().ok().filter(|_| parts.iter().all(is_meant)).with_context(|| {
        format!("ZONECAST_LOG takes levels, as in `debug` or `info,tick=trace`, and not {text:?}")
    })
}

/// Does what the process's arguments say.
pub fn run(game: GameDefinition) -> ExitCode {
    let cli = parse();
    let (filter, is_sound) = match log_filter() {
        Ok(filter) => (filter, Ok(())),
        Err(error) => (DEFAULT_LOG.parse().expect("it is a filter"), Err(error)),
    };
    // The one would log every frame, passwords and all, and the other is what operators have done.
    let fixed = [("tungstenite", LevelFilter::OFF), ("audit", LevelFilter::INFO)];
    logging::init(filter.with_targets(fixed), matches!(cli.log_format, LogFormat::Json));
    // Each player takes a file descriptor, and the usual soft limit is 1,024.
    _ = rlimit::increase_nofile_limit(u64::MAX);

    match is_sound.and_then(|()| execute(cli.command, game, cli.game, cli.json)) {
        Ok(output) if cli.json => say(output.json),
        Ok(output) if output.text.is_empty() => {}
        Ok(output) => say(output.text),
        Err(error) => {
            match cli.log_format {
                LogFormat::Text => {
                    _ = writeln!(std::io::stderr(), "error: {}", escape(&format!("{error:#}")))
                }
                LogFormat::Json => tracing::error!("{error:#}"),
            }
            if cli.json {
                say(json!({ "error": format!("{error:#}") }));
            }
            return ExitCode::FAILURE;
        }
    }
    ExitCode::SUCCESS
}

fn execute(
    command: CliCommand,
    own: GameDefinition,
    root: Option<PathBuf>,
    json: bool,
) -> Result<CliOutput> {
    let (engine, is_named, root) = (own.engine.clone(), root.is_some(), root.unwrap_or(".".into()));
    // A Rust game can have a folder of scripts too, but is more than that.
    let is_folder = is_named || GameFolder::is_at(&root) && !root.join("Cargo.toml").exists();
    let runs_folder = own.is_the_engines() && is_folder;
    let folder = || GameFolder::new(&root, &engine);
    let game = || if runs_folder { folder()?.game() } else { scripts::load(own) };
    match command {
        CliCommand::Dev(args) => {
            block_on(run::dev(root.clone(), is_folder.then(folder).transpose()?, args))
        }
        CliCommand::Test(options) => test::run(&folder()?, &engine, options),
        CliCommand::Check(args) => check::run(game()?, args),
        CliCommand::Swap(data) => {
            let script = folder()?.script()?;
            admin::swap_rules(&data.path, &script)?;
            Ok(CliOutput {
                text: format!("Swapped to the rules {script}"),
                json: json!({ "rules": script.to_string() }),
            })
        }
        CliCommand::Serve(args) => block_on(run::serve(game()?, args)),
        CliCommand::World(args) => block_on(run::world(game()?, args)),
        CliCommand::Gateway(options) => block_on(run::gateway(options)),
        CliCommand::Cluster(command) => block_on(cluster::run(command)),
        CliCommand::Snapshot(command) => snapshot::run(command),
        CliCommand::Map(command) => map::run(command, game()?),
        CliCommand::Replay(command) => {
            let GameDefinition { name, kinds, rooms, engine, .. } = &game()?;
            let game = zonecast_replay::GameRules { name, kinds, rooms, sdk: &engine.sdk };
            zonecast_replay::run(command, &game, json)
        }
        CliCommand::Bots(options) => {
            let game = game()?;
            block_on(zonecast_bots::run(&game.scenarios, game.oldest_client, options))
        }
        #[cfg(feature = "netem")]
        CliCommand::Netem(options) => block_on(zonecast_netem::run(options)),
        #[cfg(not(feature = "netem"))]
        CliCommand::Netem { .. } => Err(crate::features::needs_feature("`netem`", "netem")),
        CliCommand::New(options) => new::run(options, &engine),
        CliCommand::Schema(options) => {
            ensure!(
                !runs_folder,
                "a page imports the types of a game in TypeScript from its rules/main.ts"
            );
            schema::run(&game()?.schema, options)
        }
        CliCommand::Tune { settings, data } => {
            let body = settings.join("\n");
            admin::request(&data.path, Method::POST, "/settings", body, &mut std::io::sink())?;
            let text = format!("Changed {}", settings.join(", "));
            Ok(CliOutput { text, json: json!({ "changed": settings }) })
        }
    }
}
