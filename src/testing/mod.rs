//! A whole server for a game's own tests.

mod network;
mod server;

use std::collections::BTreeMap;
use std::time::Duration;

use serde::Serialize;
use serde::de::DeserializeOwned;
use zonecast_client::{Error, Event, Options, Session, Status, Value};
use zonecast_protocol::Raw;
use zonecast_protocol::changes::Feed;
use zonecast_protocol::saved::Request;
use zonecast_world::recording::Replay;
use zonecast_world::{Inbound, Inspected, Tuning};

use self::network::{Network, Player};
use self::server::Server;
use crate::host::observed;
use crate::{EntityId, Game, IVec2, State, maps, replay};

/// How often in a tick the clients get to run.
const FRAMES: u32 = 2;
/// How much of the world's time a wait may take.
const PATIENCE: Duration = Duration::from_secs(600);
/// 2030-01-01 at noon, UTC.
const FIRST_UNIX_TIME: u64 = 1_893_499_200;

/// A game's world, a gateway and real clients, on a simulated clock and with no sockets or files. Time
/// passes only in its methods, far faster than real time, and the same on every run.
///
/// Its methods panic when asked for someone who is not there, or after waiting for ten minutes of
/// the world's time.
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
    now: Duration,
    /// The time of day at which `now` was zero.
    unix_start: u64,
    server: Server,
    network: Network,
    game: Game,
    /// Each character's token, and its connection unless it has left.
    characters: BTreeMap<EntityId, (String, Option<usize>)>,
}

impl TestWorld {
    /// Starts `game` on its own maps with the default settings, and runs the first tick. Its services
    /// are never called: see [`TestWorld::answer`].
    pub fn new(game: Game) -> TestWorld {
        let rules = maps::rules(&game, None, Tuning::default());
        let mut world = TestWorld {
            now: Duration::ZERO,
            unix_start: FIRST_UNIX_TIME,
            server: Server::new(rules.unwrap_or_else(|error| panic!("{error:#}"))),
            network: Network::new(),
            game,
            characters: BTreeMap::new(),
        };
        world.network.gateway.attach(world.server.briefing.clone());
        world.tick();
        world
    }

    /// Runs one tick.
    pub fn tick(&mut self) {
        for _ in 0..FRAMES {
            self.network.exchange(self.now, &mut self.server.inbound);
            self.now += self.server.briefing.rate.period() / FRAMES;
        }
        self.server.inbound.push(Inbound::Clock(self.unix_start.wrapping_add(self.now.as_secs())));
        let feed = self.server.tick();
        for observer in &mut self.game.observers {
            let batches = feed
                .iter()
                .filter_map(|it| if let Feed::Zone(batch) = it { Some(batch) } else { None });
            batches.flat_map(|batch| observed(batch)).for_each(observer);
        }
        self.network.hear(&feed, self.now);
        self.network.exchange(self.now, &mut self.server.inbound);
    }

    /// Runs ticks for `span`.
    pub fn run(&mut self, span: Duration) {
        (0..self.server.briefing.rate.ticks(span)).for_each(|_| self.tick());
    }

    /// Runs ticks until `condition` holds, and returns how long that took.
    #[track_caller]
    pub fn until(&mut self, mut condition: impl FnMut(&mut TestWorld) -> bool) -> Duration {
        let start = self.now;
        while !condition(self) {
            assert!(self.now - start < PATIENCE, "the condition did not hold within {PATIENCE:?}");
            self.tick();
        }
        self.now - start
    }

    /// Logs a new player in, and returns its character.
    #[track_caller]
    pub fn join(&mut self, name: &str) -> EntityId {
        self.log_in(Options::guest(name))
    }

    /// Closes a player's connection. Its character lingers, and then goes offline.
    #[track_caller]
    pub fn leave(&mut self, player: EntityId) {
        self.network.disconnect(self.connection(player));
        self.characters.entry(player).and_modify(|(_, connection)| *connection = None);
    }

    /// Logs a player who has left in again.
    #[track_caller]
    pub fn rejoin(&mut self, player: EntityId) {
        self.log_in(Options::token(&self.characters[&player].0));
    }

    #[track_caller]
    fn log_in(&mut self, options: Options) -> EntityId {
        let connection = self.network.connect(options, self.now);
        let identify = |world: &TestWorld| {
            let session = &world.network.players[connection].as_ref()?.session;
            Some((session.me()?.id(), session.token()?.to_owned()))
        };
        self.until(|world| identify(world).is_some());
        let (id, token) = identify(self).expect("it is playing");
        self.characters.insert(id, (token, Some(connection)));
        id
    }

    #[track_caller]
    fn connection(&self, player: EntityId) -> usize {
        let connection = self.characters.get(&player).and_then(|(_, connection)| *connection);
        connection.unwrap_or_else(|| panic!("entity {player} is not a player who is logged in"))
    }

    #[track_caller]
    fn player(&mut self, player: EntityId) -> &mut Player {
        let connection = self.connection(player);
        self.network.players[connection].as_mut().expect("it is connected")
    }

    /// A player's client, to steer it or to see what is on its screen.
    #[track_caller]
    pub fn client(&mut self, player: EntityId) -> &mut Session {
        &mut self.player(player).session
    }

    /// Has a player give a command, and runs ticks until it has the reply or the game's refusal.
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
            other => Ok(other.unwrap_or_else(|error| panic!("the command was not sent: {error}"))),
        }
    }

    /// Takes the events that a player has been told which are variants of the enum `E`.
    #[track_caller]
    pub fn events<E: DeserializeOwned>(&mut self, player: EntityId) -> Vec<E> {
        let mut taken = Vec::new();
        self.player(player).events.retain(|event| match event {
            Event::Game(event) => event.decode().map(|event| taken.push(event)).is_err(),
            _ => true,
        });
        taken
    }

    /// Mails an entity, and runs the tick on which it arrives.
    pub fn send(&mut self, to: EntityId, mail: impl Serialize) {
        self.server.inbound.push(Inbound::Mail(to, Raw::of(&mail)));
        self.tick();
    }

    /// Moves an entity to a point of its map, and runs for half a second so that screens catch up.
    pub fn teleport(&mut self, id: EntityId, to: IVec2) {
        self.server.inbound.push(Inbound::Teleport(id, to));
        self.run(Duration::from_millis(500));
    }

    /// Answers the requests that wait for a service, runs a tick, and returns how many there were.
    pub fn answer<Q: DeserializeOwned, M: Serialize>(
        &mut self,
        service: &str,
        mut answer: impl FnMut(Q) -> M,
    ) -> usize {
        let waiting = self.server.world.realm_mut().requests().filter_map(|(id, letter)| {
            let request =
                letter.mail.decode::<Request>().ok().filter(|it| it.service == service)?;
            let request = request.request.decode().expect("the request is of the service's type");
            Some(Inbound::Answer(id, Raw::of(&answer(request))))
        });
        let answers: Vec<_> = waiting.collect();
        let count = answers.len();
        self.server.inbound.extend(answers);
        self.tick();
        count
    }

    /// Sets the time of day, in seconds since 1970. It starts at noon on 1 January 2030.
    pub fn set_unix_time(&mut self, seconds: u64) {
        self.unix_start = seconds.wrapping_sub(self.now.as_secs());
    }

    /// Kills the world and starts it again from its last commit. Returns once the players are back.
    pub fn crash(&mut self) {
        self.network.gateway.detach();
        self.server.crash();
        self.network.gateway.attach(self.server.briefing.clone());
        self.tick();
        let is_back = |player: &Player| player.session.status() == Status::Playing;
        self.until(|world| world.network.players.iter().flatten().all(is_back));
    }

    /// Runs everything so far again, as `replay verify` would, and panics if it goes another way. That
    /// finds a handler which reads the clock, a static or the order of a `HashMap`.
    #[track_caller]
    pub fn assert_deterministic(&self) {
        for (header, keyframe, frames) in &self.server.reels {
            let replay = Replay::new(&self.game.name, self.game.kinds.clone(), header, keyframe);
            let mut replay = replay.expect("this build recorded it");
            for frame in frames {
                if let Err(difference) = replay.tick(frame).expect("this build recorded it") {
                    let kind = keyframe.entities.iter().find(|(id, _)| *id == difference.id);
                    let kind = kind.map(|(_, portrait)| &header.kinds[usize::from(portrait.kind)]);
                    panic!("{}", replay::describe(&difference, header, kind));
                }
            }
        }
    }

    #[track_caller]
    fn entity(&self, id: EntityId) -> Inspected<'_> {
        let found = self.server.world.entities().find(|entity| entity.id() == id);
        found.unwrap_or_else(|| panic!("entity {id} is not in the world"))
    }

    /// Whether an entity is in the world: spawned, not despawned, and not offline.
    pub fn has(&self, id: EntityId) -> bool {
        self.server.world.entities().any(|entity| entity.id() == id)
    }

    /// The entities of a kind that are in the world, oldest first.
    pub fn all<S: State>(&self) -> Vec<EntityId> {
        let of_kind = self.server.world.entities().filter(|entity| entity.state::<S>().is_some());
        let mut ids: Vec<_> = of_kind.map(Inspected::id).collect();
        ids.sort();
        ids
    }

    /// A copy of an entity's state, private fields included.
    #[track_caller]
    pub fn state<S: State>(&self, id: EntityId) -> S {
        self.entity(id).state().unwrap_or_else(|| panic!("entity {id} is not a `{}`", S::KIND))
    }

    /// Where an entity really is.
    #[track_caller]
    pub fn position(&self, id: EntityId) -> IVec2 {
        self.entity(id).position()
    }

    /// The name of the map that an entity is on.
    #[track_caller]
    pub fn map(&self, id: EntityId) -> &str {
        self.entity(id).map()
    }
}
