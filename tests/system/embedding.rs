//! A game that runs inside another program, which here is the test.

use std::net::{TcpListener, UdpSocket};
use std::path::Path;
use std::process::Command as Process;
use std::time::{Duration, Instant};

use tempfile::TempDir;
use zonecast::client::{Client, Options};
use zonecast::{Character, Context, Entity, Game, Outcome, Server, ServerOptions, State};

use crate::harness::{http, within};

#[derive(State, Default)]
struct Miner {
    gold: u32,
}

#[zonecast::data]
enum Command {
    Dig,
}

impl Entity for Miner {
    type Mail = ();
}

impl Character for Miner {
    type Command = Command;

    fn new(_: &str) -> Miner {
        Miner::default()
    }

    fn on_command(&mut self, Command::Dig: Command, ctx: &mut Context<()>) -> Outcome {
        self.gold += 1;
        ctx.reply(self.gold);
        Ok(())
    }
}

fn game() -> Game {
    Game::new("mine").player::<Miner>().observe(|_| {}).service("idle", async |(): (), _| ())
}

/// Logs in and digs once. Returns the client, still connected, and the character's gold.
async fn dig(server: &Server, options: Options) -> (Client, u32) {
    let mut client =
        within("a login", Client::connect(server.socket_url(), options)).await.unwrap();

    let gold = within("a reply", client.request(&Command::Dig)).await.unwrap().decode().unwrap();
    (client, gold)
}

fn complaint(options: ServerOptions) -> String {
    game().start(options).unwrap_err().to_string()
}

#[tokio::test]
async fn a_stopped_game_starts_again_on_its_directory_with_its_state() {
    let data = TempDir::new().unwrap();
    let server = game().start(ServerOptions::new(data.path())).unwrap();
    let (client, gold) = dig(&server, Options::guest("Ada")).await;
    assert_eq!(gold, 1);

    assert_eq!(server.url(), format!("http://{}/", server.address()));
    server.stop().unwrap();
    assert!(!server.is_running());

    for expected in 2..5 {
        let server = game().start(ServerOptions::new(data.path())).unwrap();
        assert_eq!(dig(&server, Options::token(client.token().unwrap())).await.1, expected);
    }
}

#[test]
fn one_thread_waits_for_a_game_that_another_stops() {
    let data = TempDir::new().unwrap();
    let server = game().start(ServerOptions::new(data.path()).admin("127.0.0.1:0")).unwrap();
    assert_eq!(http::get(&server.admin_address().unwrap().to_string(), "/healthz").status, 200);
    std::thread::scope(|scope| {
        let waiting = scope.spawn(|| server.wait());
        assert!(server.is_running());
        server.stop().unwrap();
        waiting.join().unwrap().unwrap();
    });
    assert!(!data.path().join("admin.json").exists());
}

#[test]
fn a_setting_given_in_code_takes_effect() {
    let data = TempDir::new().unwrap();
    let options = ServerOptions::new(data.path()).set("http.prefix", "/mine");
    let server = game().start(options.set("udp.transports", "none")).unwrap();
    assert_eq!(server.url(), format!("http://{}/mine/", server.address()));
    assert_eq!(server.udp_address(), None);
}

#[test]
fn a_start_that_cannot_work_says_why() {
    let (data, other) = (TempDir::new().unwrap(), TempDir::new().unwrap());
    let options = ServerOptions::new(data.path());
    for (key, value, expected) in [
        ("view.raduis_m", "30", "the nearest is `view.radius_m`"),
        ("view.radius_m", "1", "`view.radius_m`: it must be a whole number from 5 to 500"),
        ("cluster.lease_ms", "2000", "an embedded server has none"),
    ] {
        let message = complaint(options.clone().set(key, value));
        assert!(message.contains(expected), "{message}");
    }

    let server = game().start(options.clone()).unwrap();
    let message = complaint(ServerOptions::new(other.path()).listen(server.address()));
    assert!(message.contains("`ServerOptions::listen`"), "{message}");
    let message = complaint(options);
    assert!(message.contains(data.path().to_str().unwrap()), "{message}");
    server.stop().unwrap();
}

/// The names of this process's threads, but for the pool that sled keeps for the whole process.
fn threads() -> Vec<String> {
    let name = |task: &Path| std::fs::read_to_string(task.join("comm")).ok();
    let tasks = std::fs::read_dir("/proc/self/task").unwrap();
    tasks
        .filter_map(|it| name(&it.unwrap().path()))
        .filter(|it| !it.starts_with("sled-io"))
        .collect()
}

/// The signals that this process has handlers for.
fn caught_signals() -> String {
    let status = std::fs::read_to_string("/proc/self/status").unwrap();
    status.lines().find(|line| line.starts_with("SigCgt")).unwrap().into()
}

/// Threads, ports, signals and output belong to a whole process, so this runs itself again in another.
#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "it reads /proc")]
fn a_game_leaves_its_program_as_it_found_it() {
    const BAD_SETTING: &str = "ZONECAST_VIEW_RADIUS_M";
    if std::env::var_os(BAD_SETTING).is_none() {
        let mut again = Process::new(std::env::current_exe().unwrap());
        again.args(["--exact", "--nocapture", std::thread::current().name().unwrap()]);
        let output = again.env(BAD_SETTING, "nonsense").output().unwrap();
        let [out, errors] = [output.stdout, output.stderr].map(|it| String::from_utf8(it).unwrap());
        assert!(out.contains("<start><stop>") && errors.is_empty(), "{out}\n{errors}");
        return assert!(output.status.success());
    }
    // The C library sets up handlers of its own with the first thread.
    std::thread::spawn(|| {}).join().unwrap();
    let (data, before, signals) = (TempDir::new().unwrap(), threads().len(), caught_signals());
    print!("<start>");
    let server = game().start(ServerOptions::new(data.path()).admin("127.0.0.1:0")).unwrap();
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    runtime.block_on(dig(&server, Options::guest("Ada")));
    drop(runtime);
    server.stop().unwrap();
    println!("<stop>");

    TcpListener::bind(server.address()).unwrap();
    TcpListener::bind(server.admin_address().unwrap()).unwrap();
    UdpSocket::bind(server.udp_address().unwrap()).unwrap();

    assert_eq!(caught_signals(), signals);
    assert!(!tracing::dispatcher::has_been_set());
    let deadline = Instant::now() + Duration::from_secs(20);
    while threads().len() > before {
        assert!(Instant::now() < deadline, "threads are left: {:?}", threads());
        std::thread::sleep(Duration::from_millis(20));
    }
}
