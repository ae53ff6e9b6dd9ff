//! Gives a test in TypeScript a [`TestWorld`]. `clients/js/rules/test.ts` is the other half.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::Duration;

use glam::IVec2;
use rmpv::Value;
use serde::de::DeserializeOwned;
use tracing::subscriber::{NoSubscriber, with_default};
use zonecast_client::Event;
use zonecast_protocol::diagnostics::panic_message;
use zonecast_protocol::{EntityId, Raw, pack};
use zonecast_scripting::declaration::Shape;
use zonecast_scripting::{Failure, Finished, Host, Script};
use zonecast_server::GameDefinition;
use zonecast_world::Inspected;

use crate::TestWorld;

/// Runs one of a script's tests on a new world of `game`, and then replays that. The error says how it failed.
pub fn run_script_test(tests: &Script, index: usize, game: GameDefinition) -> Result<(), String> {
    let world = ScriptWorld(unless_it_panics(|| TestWorld::new(game))?);
    let Finished { result, host, .. } = tests.call_once("run", Raw::of(&(index,)).bytes(), world);
    result.map_err(|failure| failure.to_string())?;
    // What handlers log has been shown once.
    with_default(NoSubscriber::new(), || unless_it_panics(|| host.0.assert_deterministic()))
}

fn unless_it_panics<T>(action: impl FnOnce() -> T) -> Result<T, String> {
    catch_unwind(AssertUnwindSafe(action)).map_err(|panic| panic_message(&*panic).into())
}

struct ScriptWorld(TestWorld);

impl Host for ScriptWorld {
    fn call(&mut self, function: &str, arguments: &[u8]) -> Result<Raw, Failure> {
        unless_it_panics(|| self.run(function, arguments)).map_err(Failure::Thrown)?
    }
}

fn take<T: DeserializeOwned>(arguments: &[u8]) -> Result<T, Failure> {
    pack::decode(arguments).map_err(|error| Failure::Thrown(format!("a bad argument: {error}")))
}

fn point(at: [f64; 2]) -> IVec2 {
    at.map(|it| it.round() as i32).into()
}

impl ScriptWorld {
    fn shape(&self) -> &Shape {
        &self.0.game.kinds.script.as_ref().expect("its game is a script's").declaration().shape
    }

    fn mail(&self, name: &str, contents: Value) -> Result<Value, Failure> {
        self.shape()
            .mail
            .variant(name, contents)
            .map_err(|error| Failure::Thrown(format!("bad mail: {error}")))
    }

    fn of_kind(&self, kind: &str, id: EntityId) -> Result<Inspected<'_>, Failure> {
        let entity = Some(self.0.entity(id)).filter(|it| it.kind() == kind);
        entity.ok_or_else(|| Failure::Thrown(format!("entity {id} is not a `{kind}`")))
    }

    fn fields(
        &self,
        kind: &str,
        base: Option<&[Raw]>,
        changes: &Value,
    ) -> Result<std::sync::Arc<[Raw]>, Failure> {
        self.0.server.rules.fields_with(kind, base, &Raw::of(changes)).map_err(Failure::Thrown)
    }

    fn run(&mut self, function: &str, given: &[u8]) -> Result<Raw, Failure> {
        let (world, id) = (&mut self.0, || take::<(EntityId,)>(given).map(|it| it.0));
        let text = || take::<(String,)>(given).map(|it| it.0);
        Ok(match function {
            "tick" => Raw::of(&world.tick()),
            "run" => Raw::of(&world.run(Duration::from_millis(take::<(f64,)>(given)?.0 as u64))),
            "elapsed" => Raw::of(&(world.now.as_millis() as u64)),
            "join" => Raw::of(&world.try_join(&text()?).map_err(Failure::Refused)?),
            "leave" => Raw::of(&world.leave(id()?)),
            "rejoin" => Raw::of(&world.rejoin(id()?)),
            "call" => {
                let (player, name, contents): (_, Value, Value) = take(given)?;
                world
                    .call(player, Value::Map(vec![(name, contents)]))
                    .map_err(Failure::Refused)?
                    .raw()
                    .clone()
            }
            "events" => {
                let (player, name): (_, String) = take(given)?;
                let mut taken = Vec::new();
                world.player(player).events.retain(|event| {
                    let Event::Game(event) = event else { return true };
                    let wanted = event.decode::<Value>().ok().filter(|_| event.name() == name);
                    wanted.map(|it| taken.push(it[&*name].clone())).is_none()
                });
                Raw::of(&taken)
            }
            "walk" => {
                let (player, direction): (_, [f64; 2]) = take(given)?;
                Raw::of(&world.client(player).steer(point(direction.map(|it| it * 1000.0))))
            }
            "use" => {
                let (player, ability): (_, String) = take(given)?;
                let has_started = world.client(player).use_ability(&ability);
                Raw::of(
                    &has_started
                        .then_some(())
                        .ok_or(Failure::Refused(format!("`{ability}` cannot start now")))?,
                )
            }
            "sees" => {
                let (player, other) = take(given)?;
                Raw::of(&world.client(player).entity(other).map(|it| it.position().truncate()))
            }
            "send" => {
                let (to, name, contents): (_, String, _) = take(given)?;
                let mail = self.mail(&name, contents)?;
                Raw::of(&self.0.send(to, mail))
            }
            "teleport" => take(given).map(|(id, to)| Raw::of(&world.teleport(id, point(to))))?,
            "state" => take(given)
                .and_then(|(kind, id): (String, _)| self.of_kind(&kind, id))?
                .named_fields(),
            "set" => {
                let (kind, id, changes): (String, _, _) = take(given)?;
                let fields =
                    self.fields(&kind, Some(self.of_kind(&kind, id)?.fields()), &changes)?;
                Raw::of(&self.0.set_fields(id, fields))
            }
            "place" => {
                let (map, kind, state, at): (Option<String>, String, _, _) = take(given)?;
                let map = map.unwrap_or_else(|| world.server.world_info.maps[0].name.clone());
                let fields = self.fields(&kind, None, &state)?;
                Raw::of(&self.0.place_fields(&map, &kind, fields, point(at)))
            }
            "has" => Raw::of(&world.has(id()?)),
            "all" => Raw::of(&world.all_named(&text()?)),
            "position" => Raw::of(&world.position(id()?)),
            "map" => Raw::of(world.map(id()?)),
            "request" => {
                let (method, target, headers, body): (
                    String,
                    String,
                    Vec<(String, String)>,
                    String,
                ) = take(given)?;
                let headers =
                    Vec::from_iter(headers.iter().map(|(name, value)| (&**name, &**value)));
                let response = world.request(&method, &target, &headers, &body);
                let (status, body) = (
                    Raw::of(&response.status()),
                    Raw::of(&String::from_utf8_lossy(response.body())),
                );
                Raw::of_map([("status", &status), ("body", &body)].into_iter())
            }
            "requests" => {
                Raw::of_list(&Vec::from_iter(world.requests(&text()?).into_iter().map(|it| it.1)))
            }
            "answer" => {
                let (service, answers): (String, Vec<Value>) = take(given)?;
                let declared = self.shape().services.iter().find(|it| it.name == service);
                let declared = declared
                    .ok_or_else(|| Failure::Thrown(format!("there is no service `{service}`")))?;
                let mail = answers.into_iter().map(|it| self.mail(&declared.answer, it));
                let mut mail = mail.collect::<Result<Vec<_>, _>>()?.into_iter();
                Raw::of(&self.0.answer(&service, |_: Value| mail.next()))
            }
            "set_unix_time" => Raw::of(&world.set_unix_time(take::<(u64,)>(given)?.0)),
            "crash" => Raw::of(&world.crash()),
            "allow_throws" => Raw::of(&world.allow_panics()),
            _ => return Err(Failure::unavailable(function)),
        })
    }
}
