//! A game's own HTTP routes, its ranking and its login hook, over real sockets.

use std::collections::BTreeSet;

use tempfile::TempDir;
use zonecast::client::{Client, Options};
use zonecast::web::{Request, Response, WorldClient};
use zonecast::{
    Body, Character, Context, Entity, Game, Outcome, Server, ServerOptions, State, refuse,
};

use crate::harness::{eventually, http, within};

#[derive(State, Default)]
struct Miner {
    gold: u32,
}

#[zonecast::data]
enum Command {
    Dig(u32),
}

impl Entity for Miner {
    type Mail = ();
}

impl Character for Miner {
    type Command = Command;

    fn new(_: &str) -> Miner {
        Miner::default()
    }

    fn on_command(&mut self, Command::Dig(gold): Command, _: &mut Context<()>) -> Outcome {
        self.gold += gold;
        Ok(())
    }
}

#[derive(State, Default)]
struct Guests {
    #[state(public)]
    banned: BTreeSet<String>,
}

impl Entity for Guests {
    type Mail = String;
    const BODY: Body = Body::NONE;

    fn on_mail(&mut self, name: String, ctx: &mut Context<String>) -> Outcome {
        self.banned.insert(name).then_some(()).ok_or("banned already")?;
        ctx.reply(self.banned.len());
        Ok(())
    }
}

async fn ban(request: Request, world: WorldClient) -> Result<Response, Response> {
    if !request.has_secret("x-secret", "hush") {
        return Err(Response::text(403, "who are you?"));
    }
    let count: usize = world.ask(world.singleton::<Guests>().await?, request.json()?).await?;
    Ok(Response::json(&count))
}

fn game() -> Game {
    Game::new("mine")
        .player::<Miner>()
        .singleton::<Guests>()
        .ranking("gold")
        .route("/ban", ban)
        .route("/broken", async |_, _| panic!("as the test asked"))
        .route("/top", async |_, world: WorldClient| {
            let top = world.ranking("gold", 0, 10).await?;
            Ok(Response::json(&Vec::from_iter(top.iter().map(|it| (&it.name, it.score)))))
        })
        .on_login(|login| {
            match login.read::<Guests>().is_some_and(|it| it.banned.contains(login.name)) {
                true => refuse("you are not welcome"),
                false => Ok(()),
            }
        })
}

fn send(server: &Server, route: &str, headers: &str, body: &str) -> (u16, String) {
    let response = http::request_with(&server.address().to_string(), route, headers, body);
    (response.status, response.body.trim().into())
}

async fn log_in(server: &Server, options: Options) -> Result<Client, zonecast::client::Error> {
    within("a login", Client::connect(server.socket_url(), options)).await
}

#[tokio::test]
async fn a_route_asks_an_entity_whose_answer_is_saved_and_obeyed_at_the_door() {
    let data = TempDir::new().unwrap();
    let server = game().start(ServerOptions::new(data.path())).unwrap();
    let token = log_in(&server, Options::guest("Ada")).await.unwrap().token().unwrap().to_owned();
    let post = |server: &Server, body| send(server, "POST /ban", "X-Secret: hush\r\n", body);
    assert_eq!(send(&server, "POST /ban", "", r#""Ada""#).0, 403);
    assert_eq!(post(&server, "{").0, 400);
    assert_eq!(post(&server, r#""Ada""#), (200, "1".into()));
    assert_eq!(post(&server, r#""Bo""#), (200, "2".into()));
    drop(server);

    let server = game().start(ServerOptions::new(data.path())).unwrap();
    assert_eq!(post(&server, r#""Ada""#), (409, "banned already".into()));
    for options in [Options::token(&token), Options::guest("Bo")] {
        let refusal = log_in(&server, options).await.unwrap_err().to_string();
        assert!(refusal.contains("you are not welcome"), "{refusal}");
    }
    log_in(&server, Options::guest("Cy")).await.unwrap();
}

#[tokio::test]
async fn a_ranking_has_everyone_after_a_restart_with_nobody_online() {
    let data = TempDir::new().unwrap();
    let server = game().start(ServerOptions::new(data.path())).unwrap();
    for (name, gold) in [("Ada", 5), ("Bo", 9), ("Cy", 0)] {
        let mut client = log_in(&server, Options::guest(name)).await.unwrap();
        within("a reply", client.request(&Command::Dig(gold))).await.unwrap();
    }
    let wanted = (200, r#"[["Bo",9],["Ada",5],["Cy",0]]"#.to_owned());
    eventually("the scores", || (send(&server, "GET /top", "", "") == wanted).then_some(()));
    drop(server);
    let server = game().start(ServerOptions::new(data.path())).unwrap();
    assert_eq!(send(&server, "GET /top", "", ""), wanted);
}

#[test]
fn a_route_has_the_limits_of_any_request_and_its_panic_costs_one_response() {
    let data = TempDir::new().unwrap();
    let options = ServerOptions::new(data.path());
    let server = game().start(options.set("limits.requests_per_minute", "30")).unwrap();
    assert_eq!(send(&server, "GET /broken", "", "").0, 500);
    assert_eq!(send(&server, "POST /ban", "", &"x".repeat(64 * 1024 + 1)).0, 413);
    let statuses =
        (0..100).map(|_| send(&server, "GET /top", "X-Forwarded-For: 192.0.2.1\r\n", "").0);
    assert_eq!(BTreeSet::from_iter(statuses), [200, 429].into());
}

#[test]
fn a_route_that_a_gateway_cannot_serve_stops_the_start() {
    let data = TempDir::new().unwrap();
    for (path, why) in [("top", "has to be a plain path"), ("/ws", "one of the server's own")] {
        let error = game().route(path, ban).start(ServerOptions::new(data.path())).unwrap_err();
        assert!(error.to_string().contains(why), "{error}");
    }
}
