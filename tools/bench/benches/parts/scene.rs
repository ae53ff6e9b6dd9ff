//! A world and a gateway in one loop, in which every body takes a new heading once a second.

use std::sync::Arc;
use std::time::{Duration, Instant};

use zonecast::{Body, Character, Context, Entity, IVec2, Map, Outcome, State, Tick, metres};
use zonecast_gateway::{ConnectionId, Gateway, Output};
use zonecast_maths::Random;
use zonecast_protocol::changes::{Feed, Timing};
use zonecast_protocol::link::{Netcode, WorldUpdate};
use zonecast_protocol::pack::Named;
use zonecast_protocol::upstream::{Claim, Delivery, Hello, Upstream};
use zonecast_protocol::{GatewayId, Raw, VERSION};
use zonecast_world::{InlineWorld, Kinds, Rules, Tuning, WorldInput, WorldLoader};

const GATEWAY: GatewayId = GatewayId(1);
const LOGINS_A_TICK: u64 = 100;

#[derive(State, Default)]
struct Walker {
    #[state(public)]
    hp: u8,
}

#[derive(State, Default)]
struct Npc {}

#[zonecast::data]
enum Command {
    Fire,
}

fn somewhere(ctx: &mut Context<()>) -> IVec2 {
    let random = ctx.random();
    IVec2::new(random.range(-1000..=1000), random.range(-1000..=1000))
}

fn turn(ctx: &mut Context<()>) -> Outcome {
    let (direction, pause) = (somewhere(ctx), ctx.random().range(0..=2000));
    ctx.walk(direction + (ctx.home() - ctx.position()) / 50);
    ctx.after(Duration::from_millis(pause as u64), ());
    Ok(())
}

macro_rules! wanders {
    ($kind:ty) => {
        impl Entity for $kind {
            type Mail = ();

            const BODY: Body = Body::new().speed(metres(5));

            fn on_spawn(&mut self, ctx: &mut Context<()>) -> Outcome {
                turn(ctx)
            }

            fn on_mail(&mut self, (): (), ctx: &mut Context<()>) -> Outcome {
                turn(ctx)
            }
        }
    };
}

wanders!(Walker);
wanders!(Npc);

impl Character for Walker {
    type Command = Command;

    fn new(_: &str) -> Walker {
        Walker::default()
    }

    fn on_command(&mut self, Command::Fire: Command, ctx: &mut Context<()>) -> Outcome {
        let aim = ctx.position() + somewhere(ctx);
        std::hint::black_box(ctx.as_seen().ray(aim, metres(30)));
        Ok(())
    }
}

/// How long the parts of one tick took.
pub struct TickTimes {
    pub world: Duration,
    pub views: Duration,
    pub commands: Duration,
}

pub struct Scene {
    world: InlineWorld,
    gateway: Gateway,
    tick: Tick,
    shooters: u64,
    players: u64,
}

impl Scene {
    /// A square of `side` metres.
    pub fn new(side: i32, players: u64, npcs: u64) -> Scene {
        let (mut kinds, mut random) = (Kinds::default(), Random::new(&[1]));
        kinds.add_character::<Walker>();
        kinds.add::<Npc>();
        let mut map = Map::new("square", IVec2::splat(metres(side)));
        for _ in 0..npcs {
            let mut anywhere = || random.range(0..=metres(side));
            map.place(Npc {}, IVec2::new(anywhere(), anywhere()));
        }
        let rules = Rules::new("parts", kinds, vec![map], Tuning::default());
        let (rules, mut tokens) = (Arc::new(rules.expect("the rules are sound")), 0u64..);
        let mut gateway = Gateway::new(move || tokens.next().unwrap_or_default().to_string());
        gateway.attach(rules.world_info(1, Netcode::default(), Arc::default()));
        let world = InlineWorld::new(WorldLoader::new(rules, 1).finish());
        let mut scene = Scene { world, gateway, tick: Tick(0), shooters: 0, players };
        let hello = Upstream::Hello(Hello { version: VERSION, ..Hello::default() }).encode();
        for player in 0..players {
            scene.gateway.connect(ConnectionId(player));
            scene.gateway.receive(ConnectionId(player), &hello, scene.now());
            if player % LOGINS_A_TICK == 0 {
                scene.tick();
            }
        }
        (0..100).for_each(|_| _ = scene.tick());
        scene
    }

    /// Has every player fire on every tick.
    pub fn firing(self) -> Scene {
        Scene { shooters: self.players, ..self }
    }

    fn now(&self) -> Duration {
        Duration::from_millis(50 * self.tick.0)
    }

    pub fn tick(&mut self) -> TickTimes {
        let (frame, command) = (self.tick, Named { name: "fire".into(), data: Raw::nil() });
        let claim = Some(Claim { at: frame.into(), seen: frame.back(2).into(), frame });
        let shot =
            Upstream::Command { delivery: Delivery::Volatile { reference: 0 }, command, claim };
        let (shot, now, began) = (shot.encode(), self.now(), Instant::now());
        (0..self.shooters)
            .for_each(|player| self.gateway.receive(ConnectionId(player), &shot, now));
        let commands = began.elapsed();

        let requests = self.gateway.outputs().filter_map(|output| match output {
            Output::Request(session, request) => Some(WorldInput::Message(
                zonecast_protocol::SessionKey { gateway: GATEWAY, id: session },
                request,
            )),
            Output::Watch(zones) => {
                Some(WorldInput::Zone(zonecast_world::ZoneInput::Publish(zones)))
            }
            Output::Send(..) => None,
            Output::Close(_, close) => panic!("a player was disconnected: {close}"),
        });
        let (inputs, began): (Vec<_>, _) = (requests.collect(), Instant::now());
        let mut feed = self.world.tick(inputs, Timing::default());
        let world = began.elapsed();

        self.tick = self.tick + 1;
        feed.push(Feed::Durable(self.tick));
        let (now, began) = (self.now(), Instant::now());
        feed.iter()
            .for_each(|feed| self.gateway.apply_update(&WorldUpdate::of(feed, GATEWAY), now));
        while self.gateway.send_frames(usize::MAX, now, |_| true) {}
        TickTimes { world, views: began.elapsed(), commands }
    }
}
