//! What a game's tests call. Most of this file is their examples.

use std::collections::BTreeMap;
use std::sync::{Arc, mpsc};
use std::task::{Context, Poll, Waker};
use std::time::Duration;

use glam::IVec2;
use serde::Serialize;
use serde::de::DeserializeOwned;
use zonecast_client::{Error, Event, Options, Session, Status, Value};
use zonecast_protocol::changes::Feed;
use zonecast_protocol::http::HttpRequest;
use zonecast_protocol::saved::{Envelope, EnvelopeId, ServiceRequest};
use zonecast_protocol::{EntityId, Named, Raw};
use zonecast_server::routes::{Questions, Response, WorldClient, WorldQuery};

use zonecast_server::observers::observed;
use zonecast_server::{GameDefinition, maps};
use zonecast_world::game::{Entity, State};
use zonecast_world::{
    Inspected, MailInput, TickInput, Tuning, WorldInput, ZoneInput, encode_state,
};

use crate::network::{Network, TestClient};
use crate::server::TestServer;

/// How often in a tick the clients get to run.
const FRAMES: u32 = 2;
/// How much of the world's time a wait may take.
const MAX_WAIT: Duration = Duration::from_secs(600);
/// 2030-01-01 at noon, UTC.
const FIRST_UNIX_TIME: u64 = 1_893_499_200;

/// The hidden start of each example, which gives it `game()`, and a `world` that `ada` has joined.
macro_rules! example_setup {
    () => {
        r#"# mod mine { include!(concat!(env!("CARGO_MANIFEST_DIR"), "/example_game.rs")); }
# use {mine::*, std::time::Duration, zonecast::*};
# let (mut world, ada) = world_with_ada();"#
    };
}

/// A game's world, a gateway and real clients, on a simulated clock and with no sockets or files.
/// Time passes only in its methods, far faster than real time, and the same on every run.
///
/// Its methods panic when asked for someone who is not there, or after waiting for ten minutes of
/// the world's time. They also panic when a handler or a room's rules do, so that a test fails on what a real world
/// would undo and log. Their examples test a larger version of this game, in which Ada has joined.
///
/// ```
/// use zonecast::{Character, Context, Entity, Game, Outcome, State, TestWorld};
///
/// #[derive(State, Default)]
/// struct Player {
///     gold: u32,
/// }
///
/// #[zonecast::data]
/// enum Command {
///     Dig,
/// }
///
/// impl Entity for Player {
///     type Mail = ();
/// }
///
/// impl Character for Player {
///     type Command = Command;
///
///     fn new(_name: &str) -> Player {
///         Player::default()
///     }
///
///     fn on_command(&mut self, Command::Dig: Command, _: &mut Context<()>) -> Outcome {
///         self.gold += 1;
///         Ok(())
///     }
/// }
///
/// let mut world = TestWorld::new(Game::new("mine").player::<Player>());
/// let ada = world.join("Ada");
/// world.call(ada, Command::Dig).unwrap();
/// world.crash();
/// assert_eq!(world.state::<Player>(ada).gold, 1);
/// ```
pub struct TestWorld {
    pub(crate) now: Duration,
    /// The time of day at which `now` was zero.
    unix_start: u64,
    pub(crate) server: TestServer,
    network: Network,
    pub(crate) game: GameDefinition,
    /// Each character's token, and its connection unless it has left.
    characters: BTreeMap<EntityId, (String, Option<usize>)>,
    allows_panics: bool,
    questions: Questions,
}

impl TestWorld {
    /// Starts `game` on its own maps with the default settings, and runs the first tick. Its
    /// services are never called: see [`TestWorld::answer`].
    ///
    /// ```
    #[doc = example_setup!()]
    /// let mut world = TestWorld::new(game());
    /// assert!(world.all::<Player>().is_empty());
    /// ```
    pub fn new(game: impl Into<GameDefinition>) -> TestWorld {
        let game =
            zonecast_server::scripts::load(game.into()).unwrap_or_else(|error| panic!("{error:#}"));
        let rules = maps::rules(&game, None, Tuning::default());
        let rules = rules.unwrap_or_else(|error| panic!("{error:#}"));
        let mut world = TestWorld {
            now: Duration::ZERO,
            unix_start: FIRST_UNIX_TIME,
            server: TestServer::new(rules, game.rooms.clone()),
            network: Network::new(),
            game,
            characters: BTreeMap::new(),
            allows_panics: false,
            questions: Questions::default(),
        };
        world.network.gateway.attach(world.server.world_info.clone());
        world.tick();
        world
    }

    /// Runs one tick.
    ///
    /// ```
    #[doc = example_setup!()]
    /// world.client(ada).send(&Command::Dig);
    /// world.tick();
    /// assert_eq!(world.state::<Player>(ada).gold, 1);
    /// ```
    pub fn tick(&mut self) {
        for _ in 0..FRAMES {
            self.network.exchange(self.now, &mut self.server);
            self.now += self.server.world_info.rate.period() / FRAMES;
        }
        let unix_time = self.unix_start.wrapping_add(self.now.as_secs());
        self.server.inline.inputs.push(WorldInput::Tick(TickInput::Clock(unix_time)));
        self.server.tick(self.now);
        let feed = std::mem::take(&mut self.server.inline.outbox.feed);

        feed.iter().for_each(|item| self.questions.observe(item));
        for observer in &mut self.game.observers {
            let batches = feed
                .iter()
                .filter_map(|it| if let Feed::Zone(batch) = it { Some(batch) } else { None });
            batches.flat_map(|batch| observed(batch)).for_each(observer);
        }
        self.network.exchange(self.now, &mut self.server);
        if let Some(fault) = self.server.take_fault().filter(|_| !self.allows_panics) {
            panic!("{fault}");
        }
    }

    /// Goes on when a handler panics, as a real world does. It is for testing what is left afterwards.
    ///
    /// ```
    #[doc = example_setup!()]
    /// world.allow_panics();
    /// world.send(ada, Mail::Gold(u32::MAX));
    /// world.send(ada, Mail::Gold(1));
    /// assert_eq!(world.state::<Player>(ada).gold, u32::MAX);
    /// ```
    pub fn allow_panics(&mut self) {
        self.allows_panics = true;
    }

    /// Runs ticks for `span`.
    ///
    /// ```
    #[doc = example_setup!()]
    /// world.call(ada, Command::LightFuse).unwrap();
    /// world.run(Duration::from_secs(10));
    /// assert_eq!(world.state::<Player>(ada).gold, 50);
    /// ```
    pub fn run(&mut self, span: Duration) {
        (0..self.server.world_info.rate.ticks(span)).for_each(|_| self.tick());
    }

    /// Runs ticks until `condition` holds, and returns how long that took.
    ///
    /// ```
    #[doc = example_setup!()]
    /// world.call(ada, Command::LightFuse).unwrap();
    /// let waited = world.until(|world| world.state::<Player>(ada).gold > 0);
    /// assert!(waited > Duration::from_secs(9));
    /// ```
    #[track_caller]
    pub fn until(&mut self, mut condition: impl FnMut(&mut TestWorld) -> bool) -> Duration {
        let start = self.now;
        while !condition(self) {
            assert!(self.now - start < MAX_WAIT, "the condition did not hold within {MAX_WAIT:?}");
            self.tick();
        }
        self.now - start
    }

    /// Mails an entity, and runs the tick on which it arrives.
    ///
    /// ```
    #[doc = example_setup!()]
    /// world.send(ada, Mail::Gold(100));
    /// assert_eq!(world.state::<Player>(ada).gold, 100);
    /// ```
    pub fn send(&mut self, to: EntityId, mail: impl Serialize) {
        self.server.inline.inputs.push(WorldInput::Mail(MailInput::Send(to, Raw::of(&mail))));
        self.tick();
    }

    /// Moves an entity to a point of its map, and runs for half a second so that screens catch up.
    ///
    /// ```
    #[doc = example_setup!()]
    /// let well = IVec2::new(metres(20), metres(30));
    /// world.teleport(ada, well);
    /// assert_eq!(world.position(ada), well);
    /// ```
    pub fn teleport(&mut self, id: EntityId, to: IVec2) {
        self.server.inline.inputs.push(WorldInput::Zone(ZoneInput::Teleport(id, to)));
        self.run(Duration::from_millis(500));
    }

    /// Changes an entity's state, private fields included, and runs a tick. No handler runs for that.
    ///
    /// ```
    #[doc = example_setup!()]
    /// world.set(ada, |ada: &mut Player| ada.gold = 500);
    /// assert!(world.call(ada, Command::BuyLantern).is_ok());
    /// ```
    #[track_caller]
    pub fn set<S: State>(&mut self, id: EntityId, change: impl FnOnce(&mut S)) {
        let mut state = self.state(id);
        change(&mut state);
        self.set_fields(id, encode_state(state));
    }

    pub(crate) fn set_fields(&mut self, id: EntityId, fields: Arc<[Raw]>) {
        self.server.inline.inputs.push(WorldInput::Zone(ZoneInput::SetFields(id, fields)));
        self.tick();
    }

    /// Spawns an entity on the first map, as `Context::spawn` would, and runs a tick.
    ///
    /// ```
    #[doc = example_setup!()]
    /// let boulder = world.place(Boulder {}, CAMP_FIRE + metres(3));
    /// assert_eq!(world.all::<Boulder>(), [boulder]);
    /// ```
    #[track_caller]
    pub fn place<E: Entity>(&mut self, entity: E, at: IVec2) -> EntityId {
        let map = self.server.world_info.maps[0].name.clone();
        self.place_on(&map, entity, at)
    }

    /// The same on any shared map.
    #[track_caller]
    pub fn place_on<E: Entity>(&mut self, map: &str, entity: E, at: IVec2) -> EntityId {
        self.place_fields(map, E::KIND, encode_state(entity), at)
    }

    #[track_caller]
    pub(crate) fn place_fields(
        &mut self,
        map: &str,
        kind: &str,
        fields: Arc<[Raw]>,
        at: IVec2,
    ) -> EntityId {
        let world = self.server.inline.world.world_mut();
        let id = world.check_spawn(kind, map).unwrap_or_else(|mistake| panic!("{mistake}"));
        // It goes first, so that it gets the next id.
        let spawn = ZoneInput::Spawn(kind.into(), fields, map.into(), at);
        self.server.inline.inputs.insert(0, WorldInput::Zone(spawn));
        self.tick();
        id
    }

    /// Makes a GET request to one of the game's routes, and runs ticks until it has the response.
    ///
    /// ```
    #[doc = example_setup!()]
    /// assert_eq!(world.get("/richest?count=3").status(), 200);
    /// ```
    #[track_caller]
    pub fn get(&mut self, target: &str) -> Response {
        self.request("GET", target, &[], "")
    }

    /// The same for any request. The route may wait for the world, but for nothing else.
    ///
    /// ```
    #[doc = example_setup!()]
    /// assert_eq!(world.request("POST", "/nowhere", &[("x-secret", "hush")], "{}").status(), 404);
    /// ```
    #[track_caller]
    pub fn request(
        &mut self,
        method: &str,
        target: &str,
        headers: &[(&str, &str)],
        body: &str,
    ) -> Response {
        let (path, query) = target.split_once('?').unwrap_or((target, ""));
        let headers = headers.iter().map(|&(name, value)| (name.into(), value.into())).collect();
        let (method, path, query) = (method.into(), path.into(), query.into());
        let request =
            HttpRequest { method, path, query, headers, body: body.into(), address: None };
        let ((ask, asked), mut response) = (mpsc::channel(), Poll::Pending);
        let client = WorldClient(Arc::new(move |query| _ = ask.send(query)));
        let mut route = Box::pin(self.game.routes.respond(request, client));
        self.until(|world| {
            response = route.as_mut().poll(&mut Context::from_waker(Waker::noop()));
            for query in asked.try_iter() {
                match query {
                    WorldQuery::Read(read) => read(world.server.inline.world.world_mut()),
                    WorldQuery::Ask(to, mail, answer) => {
                        world.server.inline.inputs.push(world.questions.ask(to, mail, answer))
                    }
                }
            }
            response.is_ready()
        });
        let Poll::Ready(response) = response else { unreachable!("it is ready") };
        Response(response)
    }

    /// Answers the requests that wait for a service, runs a tick, and returns how many there were.
    ///
    /// ```
    #[doc = example_setup!()]
    /// world.call(ada, Command::Redeem("SPRING".into())).unwrap();
    /// assert_eq!(world.answer("coupons", |_code: String| Mail::Gold(25)), 1);
    /// assert_eq!(world.state::<Player>(ada).gold, 25);
    /// ```
    pub fn answer<Q: DeserializeOwned, M: Serialize>(
        &mut self,
        service: &str,
        mut answer: impl FnMut(Q) -> M,
    ) -> usize {
        let answer = |(id, request): (_, Raw)| {
            let request = request.decode().expect("the request is of the service's type");
            WorldInput::Mail(MailInput::Answer(id, Raw::of(&answer(request))))
        };
        let answers = Vec::from_iter(self.requests(service).into_iter().map(answer));
        let count = answers.len();
        self.server.inline.inputs.extend(answers);
        self.tick();
        count
    }

    pub(crate) fn requests(&mut self, service: &str) -> Vec<(EnvelopeId, Raw)> {
        let of_service = |(id, envelope): (_, &Envelope)| {
            let request = envelope.mail.decode::<ServiceRequest>().ok()?;
            (request.service == service).then_some((id, request.request))
        };
        self.server.inline.world.world_mut().requests().filter_map(of_service).collect()
    }

    /// Sets the time of day, in seconds since 1970. It starts at noon on 1 January 2030.
    ///
    /// ```
    #[doc = example_setup!()]
    /// world.call(ada, Command::ClaimDailyWage).unwrap();
    /// assert!(world.call(ada, Command::ClaimDailyWage).is_err());
    /// world.set_unix_time(1_893_499_200 + 86_400);
    /// assert!(world.call(ada, Command::ClaimDailyWage).is_ok());
    /// ```
    pub fn set_unix_time(&mut self, seconds: u64) {
        self.unix_start = seconds.wrapping_sub(self.now.as_secs());
    }

    /// Kills the world and starts it again from its last commit. Returns once the players are back.
    ///
    /// ```
    #[doc = example_setup!()]
    /// world.call(ada, Command::LightFuse).unwrap();
    /// world.crash();
    /// world.until(|world| world.state::<Player>(ada).gold == 50);
    /// ```
    pub fn crash(&mut self) {
        self.network.gateway.detach();
        self.server.crash();
        self.network.gateway.attach(self.server.world_info.clone());
        self.tick();
        let is_back = |player: &TestClient| player.session.status() == Status::Playing;
        self.until(|world| world.network.players.iter().flatten().all(is_back));
    }

    /// Runs everything so far again, as `replay verify` would, and panics if it goes another way.
    /// That finds a handler which reads the clock, a static or the order of a `HashMap`.
    ///
    /// ```
    #[doc = example_setup!()]
    /// world.call(ada, Command::LightFuse).unwrap();
    /// world.run(Duration::from_secs(10));
    /// world.assert_deterministic();
    /// ```
    #[track_caller]
    pub fn assert_deterministic(&self) {
        let recordings = &self.server.recordings;
        if let Err((file, difference)) = recordings.verify(&self.game.name, &self.game.kinds) {
            let (header, keyframe, _) = &recordings.files[file];
            let kind = keyframe.entities.iter().find(|(id, _)| *id == difference.id);
            let kind = kind.map(|(_, snapshot)| &header.kinds[usize::from(snapshot.kind)]);
            panic!("{}", zonecast_replay::describe(&difference, header, kind));
        }
    }

    #[track_caller]
    pub(crate) fn entity(&self, id: EntityId) -> Inspected<'_> {
        let found = self.server.inline.world.entities().find(|entity| entity.id() == id);
        found.unwrap_or_else(|| panic!("entity {id} is not in the world"))
    }

    /// Whether an entity is in the world: spawned, not despawned, and not offline.
    ///
    /// ```
    #[doc = example_setup!()]
    /// world.leave(ada);
    /// world.run(Duration::from_secs(10));
    /// assert!(!world.has(ada));
    /// ```
    pub fn has(&self, id: EntityId) -> bool {
        self.server.inline.world.entities().any(|entity| entity.id() == id)
    }

    /// The entities of a kind that are in the world, oldest first.
    ///
    /// ```
    #[doc = example_setup!()]
    /// let bo = world.join("Bo");
    /// assert_eq!(world.all::<Player>(), [ada, bo]);
    /// ```
    pub fn all<S: State>(&self) -> Vec<EntityId> {
        self.all_named(S::KIND)
    }

    pub(crate) fn all_named(&self, kind: &str) -> Vec<EntityId> {
        let of_kind = self.server.inline.world.entities().filter(|entity| entity.kind() == kind);
        let mut ids: Vec<_> = of_kind.map(Inspected::id).collect();
        ids.sort();
        ids
    }

    /// A copy of an entity's state, private fields included.
    ///
    /// ```
    #[doc = example_setup!()]
    /// world.call(ada, Command::Dig).unwrap();
    /// assert_eq!(world.state::<Player>(ada).gold, 1);
    /// ```
    #[track_caller]
    pub fn state<S: State>(&self, id: EntityId) -> S {
        self.entity(id).state().unwrap_or_else(|| panic!("entity {id} is not a `{}`", S::KIND))
    }

    /// Where an entity really is.
    ///
    /// ```
    #[doc = example_setup!()]
    /// assert_eq!(world.position(ada), CAMP_FIRE);
    /// ```
    #[track_caller]
    pub fn position(&self, id: EntityId) -> IVec2 {
        self.entity(id).position()
    }

    /// The name of the map that an entity is on.
    ///
    /// ```
    #[doc = example_setup!()]
    /// world.call(ada, Command::Descend).unwrap();
    /// world.until(|world| world.map(ada) == "shaft");
    /// ```
    #[track_caller]
    pub fn map(&self, id: EntityId) -> &str {
        self.entity(id).map()
    }
}

/// What a test has its players do, and what they receive.
impl TestWorld {
    /// Logs a new player in, and returns its character.
    ///
    /// ```
    #[doc = example_setup!()]
    /// # let mut world = TestWorld::new(game());
    /// let (ada, bo) = (world.join("Ada"), world.join("Bo"));
    /// world.until(|world| world.client(ada).entity(bo).is_some());
    /// ```
    #[track_caller]
    pub fn join(&mut self, name: &str) -> EntityId {
        self.try_join(name).unwrap_or_else(|reason| panic!("{name} was not let in: {reason}"))
    }

    /// The same, for a player who may be turned away. The error is the reason.
    ///
    /// ```
    #[doc = example_setup!()]
    /// assert!(world.try_join("Ada").unwrap_err().contains("taken"));
    /// ```
    #[track_caller]
    pub fn try_join(&mut self, name: &str) -> Result<EntityId, String> {
        self.log_in(Options::guest(name))
    }

    /// Closes a player's connection. Its character lingers, and then goes offline.
    ///
    /// ```
    #[doc = example_setup!()]
    /// world.leave(ada);
    /// assert!(world.has(ada));
    /// world.until(|world| !world.has(ada));
    /// ```
    #[track_caller]
    pub fn leave(&mut self, player: EntityId) {
        self.network.disconnect(self.connection(player));
        self.characters.entry(player).and_modify(|(_, connection)| *connection = None);
    }

    /// Logs a player who has left in again.
    ///
    /// ```
    #[doc = example_setup!()]
    /// world.call(ada, Command::Dig).unwrap();
    /// world.leave(ada);
    /// world.run(Duration::from_secs(10));
    /// world.rejoin(ada);
    /// assert_eq!(world.state::<Player>(ada).gold, 1);
    /// ```
    #[track_caller]
    pub fn rejoin(&mut self, player: EntityId) {
        if let Err(reason) = self.log_in(Options::token(&self.characters[&player].0)) {
            panic!("entity {player} was not let in: {reason}");
        }
    }

    #[track_caller]
    fn log_in(&mut self, options: Options) -> Result<EntityId, String> {
        let connection = self.network.connect(options, self.now);
        let identify = |world: &TestWorld| {
            let session = &world.network.players[connection].as_ref()?.session;
            Some((session.me()?.id(), session.token()?.to_owned()))
        };
        let refusal =
            |world: &TestWorld| world.network.players[connection].as_ref()?.refusal.clone();
        self.until(|world| identify(world).is_some() || refusal(world).is_some());
        if let Some(reason) = refusal(self) {
            self.network.disconnect(connection);
            return Err(reason);
        }
        let (id, token) = identify(self).expect("it is playing");
        self.characters.insert(id, (token, Some(connection)));
        Ok(id)
    }

    #[track_caller]
    fn connection(&self, player: EntityId) -> usize {
        let connection = self.characters.get(&player).and_then(|(_, connection)| *connection);
        connection.unwrap_or_else(|| panic!("entity {player} is not a player who is logged in"))
    }

    #[track_caller]
    pub(crate) fn player(&mut self, player: EntityId) -> &mut TestClient {
        let connection = self.connection(player);
        self.network.players[connection].as_mut().expect("it is connected")
    }

    /// A player's client, to steer it or to see what is on its screen.
    ///
    /// ```
    #[doc = example_setup!()]
    /// let start = world.position(ada);
    /// world.client(ada).steer(IVec2::new(1_000, 0));
    /// world.run(Duration::from_secs(1));
    /// assert!(world.position(ada).x > start.x + metres(4));
    /// ```
    #[track_caller]
    pub fn client(&mut self, player: EntityId) -> &mut Session {
        &mut self.player(player).session
    }

    /// Has a player give a command, and runs ticks until it has the reply or the game's refusal.
    ///
    /// ```
    #[doc = example_setup!()]
    /// assert_eq!(world.call(ada, Command::BuyLantern).unwrap_err(), "too poor");
    /// let gold: u32 = world.call(ada, Command::Dig).unwrap().decode().unwrap();
    /// assert_eq!(gold, 1);
    /// ```
    #[track_caller]
    pub fn call(&mut self, player: EntityId, command: impl Serialize) -> Result<Value, String> {
        let (wanted, mut reply) = (self.client(player).call(&command), None);
        self.until(|world| {
            world.player(player).events.retain(|event| match event {
                Event::Reply { ticket, result } if *ticket == wanted => {
                    reply.replace(result.clone()).is_some()
                }
                _ => true,
            });
            reply.is_some()
        });
        match reply.expect("it has come") {
            Err(Error::Refused(reason)) => Err(reason),
            Err(error) => panic!("the command was not sent: {error}"),
            Ok(value) => {
                let name = Named::of(&command).expect("it has been sent").name;
                if let Err(error) = self.game.schema.check_reply(&name, value.raw()) {
                    panic!("`{name}` replied with another type than `Game::reply` says: {error}");
                }
                Ok(value)
            }
        }
    }

    /// Takes the events that a player has been told which are variants of the enum `E`.
    ///
    /// ```
    #[doc = example_setup!()]
    /// world.call(ada, Command::Dig).unwrap();
    /// world.run(Duration::from_secs(1));
    /// assert!(matches!(world.events(ada)[..], [Event::StruckGold]));
    /// ```
    #[track_caller]
    pub fn events<E: DeserializeOwned>(&mut self, player: EntityId) -> Vec<E> {
        let mut taken = Vec::new();
        self.player(player).events.retain(|event| match event {
            Event::Game(event) => event.decode().map(|event| taken.push(event)).is_err(),
            _ => true,
        });
        taken
    }
}
