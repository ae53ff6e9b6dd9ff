//! What a test has its players do, and what they are told.

use serde::Serialize;
use serde::de::DeserializeOwned;
use zonecast_client::{Error, Event, Options, Session, Value};

use super::TestWorld;
use super::network::Player;
use zonecast_protocol::EntityId;

impl TestWorld {
    /// Logs a new player in, and returns its character.
    ///
    /// ```
    /// # mod mine { include!(concat!(env!("CARGO_MANIFEST_DIR"), "/example_game.rs")); }
    /// # use {mine::*, std::time::Duration, zonecast::*};
    /// # let mut world = TestWorld::new(game());
    /// let (ada, bo) = (world.join("Ada"), world.join("Bo"));
    /// world.until(|world| world.client(ada).entity(bo).is_some());
    /// ```
    #[track_caller]
    pub fn join(&mut self, name: &str) -> EntityId {
        self.log_in(Options::guest(name))
    }

    /// Closes a player's connection. Its character lingers, and then goes offline.
    ///
    /// ```
    /// # mod mine { include!(concat!(env!("CARGO_MANIFEST_DIR"), "/example_game.rs")); }
    /// # use {mine::*, std::time::Duration, zonecast::*};
    /// # let (mut world, ada) = world_with_ada();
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
    /// # mod mine { include!(concat!(env!("CARGO_MANIFEST_DIR"), "/example_game.rs")); }
    /// # use {mine::*, std::time::Duration, zonecast::*};
    /// # let (mut world, ada) = world_with_ada();
    /// world.call(ada, Command::Dig).unwrap();
    /// world.leave(ada);
    /// world.run(Duration::from_secs(10));
    /// world.rejoin(ada);
    /// assert_eq!(world.state::<Player>(ada).gold, 1);
    /// ```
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
    ///
    /// ```
    /// # mod mine { include!(concat!(env!("CARGO_MANIFEST_DIR"), "/example_game.rs")); }
    /// # use {mine::*, std::time::Duration, zonecast::*};
    /// # let (mut world, ada) = world_with_ada();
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
    /// # mod mine { include!(concat!(env!("CARGO_MANIFEST_DIR"), "/example_game.rs")); }
    /// # use {mine::*, std::time::Duration, zonecast::*};
    /// # let (mut world, ada) = world_with_ada();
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
            other => Ok(other.unwrap_or_else(|error| panic!("the command was not sent: {error}"))),
        }
    }

    /// Takes the events that a player has been told which are variants of the enum `E`.
    ///
    /// ```
    /// # mod mine { include!(concat!(env!("CARGO_MANIFEST_DIR"), "/example_game.rs")); }
    /// # use {mine::*, std::time::Duration, zonecast::*};
    /// # let (mut world, ada) = world_with_ada();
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
