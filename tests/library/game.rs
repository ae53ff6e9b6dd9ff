//! A game whose entities do what they are told, and note each hook that runs.

use std::hash::{BuildHasher, RandomState};
use std::time::Duration;

use zonecast::rooms::Booking;
use zonecast::{
    Area, Audience, Body, Channel, Character, Entity, EntityId, Game, Group, IVec2, Map, Outcome,
    State, TestWorld, Walked, metres, refuse,
};

pub type Context<'a> = zonecast::Context<'a, Act>;

pub fn at(x: i32, y: i32) -> IVec2 {
    IVec2::new(metres(x), metres(y))
}

pub fn square(x: i32, y: i32, side: i32) -> [IVec2; 4] {
    [at(x, y), at(x + side, y), at(x + side, y + side), at(x, y + side)]
}

pub fn seconds(seconds: u64) -> Duration {
    Duration::from_secs(seconds)
}

/// 3 x 3 zones, with players starting near the corner.
pub fn field() -> Map {
    let mut map = Map::new("field", at(192, 192));
    map.start(at(10, 10));
    map
}

pub fn game(map: Map) -> Game {
    Game::new("test").player::<Player>().kind::<Wolf>().kind::<Guild>().singleton::<Bank>().map(map)
}

/// Takes what an entity has noted since the last look.
pub fn notes(world: &mut TestWorld, id: EntityId) -> Vec<String> {
    let notes = match world.all::<Player>().contains(&id) {
        true => world.state::<Player>(id).notes,
        false => world.state::<Wolf>(id).notes,
    };
    world.send(id, Act::Forget(notes.len()));
    notes
}

#[zonecast::data]
pub enum Act {
    Note(String),
    Forget(usize),
    WalkTo(IVec2),
    Follow(EntityId),
    Respawn,
    /// Spawns a wolf in a second, and mails it now.
    SpawnLater,
    Travel(String, String),
    Linger(u64),
    Join(String),
    Leave(String),
    Party(Option<EntityId>),
    Hide(Option<Vec<String>>),
    Say(Channel, String),
    Shoot(IVec2),
    Find(String),
    Today,
    Vanish,
    /// Notes something that differs each time.
    Cheat,
    Nearby,
    FoundGuild,
    Send(EntityId, Box<Act>),
    ToBank(Box<Act>),
    Ask(String),
    Book(String),
}

#[zonecast::data]
#[derive(PartialEq)]
pub enum ChatEvent {
    Chat { name: String, text: String },
}

#[zonecast::data]
#[derive(PartialEq)]
pub enum HookEvent {
    Hook(String),
}

fn perform(notes: &mut Vec<String>, act: Act, ctx: &mut Context) -> Outcome {
    match act {
        Act::Note(note) => {
            ctx.emit(Audience::Player(ctx.id()), HookEvent::Hook(note.clone()));
            notes.push(note);
        }
        Act::Vanish => {
            ctx.show_only_to([]);
            ctx.emit(Audience::Viewers, HookEvent::Hook("sneaking".into()));
        }
        Act::Forget(count) => _ = notes.drain(..count),
        Act::WalkTo(point) => ctx.walk_to(point),
        Act::Follow(other) => ctx.follow(other, metres(2)),
        Act::Respawn => ctx.respawn(seconds(10), Wolf::default()),
        Act::SpawnLater => {
            let wolf = ctx.spawn_after(seconds(1), Wolf::default(), at(100, 100));
            ctx.send(wolf, Act::Note("early".into()));
        }
        Act::Travel(map, entrance) => ctx.travel(&map, &entrance)?,
        Act::Linger(span) => ctx.linger(seconds(span)),
        Act::Join(group) => ctx.join_group(&*group),
        Act::Leave(group) => ctx.leave_group(&*group),
        Act::Party(leader) => ctx.set_party(leader.map(Group::from)),
        Act::Hide(Some(groups)) => ctx.show_only_to(groups.iter().map(|name| Group::from(&**name))),
        Act::Hide(None) => ctx.show_to_all(),
        Act::Say(to, text) => ctx.say(&to, &text)?,
        Act::Shoot(at) => ctx.reply(ctx.as_seen().ray(at, metres(30)).hit.map(|hit| hit.id)),
        Act::Find(name) => ctx.reply(ctx.find_character(&name).map(|it| (it.id, it.online))),
        Act::Cheat => notes.push(RandomState::new().hash_one(0).to_string()),
        Act::Today => ctx.reply(ctx.unix_time() / 86_400),
        Act::Nearby => ctx.reply(ctx.nearby(metres(30)).len()),
        Act::FoundGuild => {
            let guild = ctx.spawn(Guild::default(), ctx.position());
            ctx.reply(guild);
        }
        Act::Send(to, act) => ctx.send(to, *act),
        Act::ToBank(act) => ctx.send(ctx.the::<Bank>(), *act),
        Act::Book(room) => ctx.book(Booking::invite(&room, []), Act::Nearby),
        Act::Ask(question) => ctx.ask("oracle", question),
    }
    Ok(())
}

#[derive(State, Default)]
pub struct Player {
    pub notes: Vec<String>,
}

impl Entity for Player {
    type Mail = Act;

    fn on_mail(&mut self, act: Act, ctx: &mut Context) -> Outcome {
        perform(&mut self.notes, act, ctx)
    }

    fn on_returned(&mut self, act: Act, ctx: &mut Context) -> Outcome {
        self.on_mail(act, ctx)
    }

    fn on_walked(&mut self, how: Walked, ctx: &mut Context) -> Outcome {
        self.on_mail(Act::Note(format!("{how:?}")), ctx)
    }
}

impl Character for Player {
    type Command = Act;

    fn new(_: &str) -> Player {
        Player::default()
    }

    fn on_command(&mut self, act: Act, ctx: &mut Context) -> Outcome {
        self.on_mail(act, ctx)
    }

    fn on_join(&mut self, ctx: &mut Context) -> Outcome {
        self.on_mail(Act::Note("join".into()), ctx)
    }

    fn on_leave(&mut self, ctx: &mut Context) -> Outcome {
        if self.notes.contains(&"homesick".into()) {
            ctx.travel("field", "")?;
        }
        self.on_mail(Act::Note("leave".into()), ctx)
    }

    fn on_enter(&mut self, area: &Area, ctx: &mut Context) -> Outcome {
        if area.name == "vault" {
            return refuse("locked");
        }
        self.on_mail(Act::Note(format!("enter {}", area.name)), ctx)
    }

    fn on_exit(&mut self, area: &Area, ctx: &mut Context) -> Outcome {
        self.on_mail(Act::Note(format!("exit {}", area.name)), ctx)
    }
}

#[derive(State, Default)]
pub struct Wolf {
    pub notes: Vec<String>,
    pub spawns: u32,
}

impl Entity for Wolf {
    type Mail = Act;

    const SENSES: i32 = metres(10);

    fn on_spawn(&mut self, _: &mut Context) -> Outcome {
        self.spawns += 1;
        Ok(())
    }

    fn on_mail(&mut self, act: Act, ctx: &mut Context) -> Outcome {
        perform(&mut self.notes, act, ctx)
    }

    fn on_near(&mut self, _: EntityId, ctx: &mut Context) -> Outcome {
        self.on_mail(Act::Note("near".into()), ctx)
    }

    fn on_far(&mut self, _: EntityId, ctx: &mut Context) -> Outcome {
        self.on_mail(Act::Note("far".into()), ctx)
    }

    fn on_walked(&mut self, how: Walked, ctx: &mut Context) -> Outcome {
        self.on_mail(Act::Note(format!("{how:?}")), ctx)
    }
}

macro_rules! bodiless {
    ($name:ident) => {
        #[derive(State, Default)]
        pub struct $name {
            pub notes: Vec<String>,
        }

        impl Entity for $name {
            type Mail = Act;

            const BODY: Body = Body::NONE;

            fn on_mail(&mut self, act: Act, ctx: &mut Context) -> Outcome {
                perform(&mut self.notes, act, ctx)
            }
        }
    };
}

bodiless!(Guild);
bodiless!(Bank);
