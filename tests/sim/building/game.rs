//! The test game's kinds and acts for a world that changes.

use std::time::Duration;

use zonecast::{
    Address, Body, Context, Entity, EntityId, IVec2, Outcome, State, Surface, Tile, metres, refuse,
};
use zonecast_world::Kinds;

use crate::game::{Act, Dummy, RADIUS, RANGE, perform};

pub const HALF_FENCE: i32 = 500;

#[zonecast::data]
pub enum Edit {
    /// Replies with its id.
    Fence(IVec2),
    /// One that follows this prey. Replies with its id.
    Wolf(IVec2, EntityId),
    Solid(bool),
    LetThrough(String),
    Tile(IVec2, String),
    /// Turns rock to dirt, for a gold piece.
    Dig(IVec2),
    /// These four reply.
    TileAt(IVec2),
    CanSee(IVec2),
    NoteOf(EntityId),
    Leaders,
    Follow(EntityId),
    /// Passes the command on to the [`Board`], and takes the gold back if that refuses.
    Pay(u32, Box<Act>),
    /// Passes it on from there.
    PassOn(EntityId, Box<Act>),
    Every(u64, Box<Act>),
    Cancel,
}

impl From<Edit> for Act {
    fn from(edit: Edit) -> Act {
        Act::Edit(edit)
    }
}

#[derive(State, Default)]
pub struct Fence {
    #[state(public)]
    note: String,
}

impl Entity for Fence {
    type Mail = Act;
    const BODY: Body = Body::new().rectangle(2 * HALF_FENCE, 2 * HALF_FENCE).solid(true);

    fn on_mail(&mut self, act: Act, ctx: &mut Context<Act>) -> Outcome {
        let Act::Note(note) = act else { return perform(act, ctx) };
        self.note = note;
        Ok(())
    }
}

#[derive(State, Default)]
pub struct Wolf {
    prey: Option<EntityId>,
}

impl Wolf {
    pub fn hunting(prey: EntityId) -> Wolf {
        Wolf { prey: Some(prey) }
    }
}

impl Entity for Wolf {
    type Mail = Act;
    const BODY: Body = Body::new().radius(RADIUS).speed(metres(6)).keeping_apart();

    fn on_spawn(&mut self, ctx: &mut Context<Act>) -> Outcome {
        self.prey.into_iter().for_each(|prey| {
            ctx.every("hunt", Duration::from_millis(500), Edit::Follow(prey).into())
        });
        Ok(())
    }

    fn on_mail(&mut self, act: Act, ctx: &mut Context<Act>) -> Outcome {
        perform(act, ctx)
    }
}

/// A singleton that all are shown. It replies to gold with how much it has.
#[derive(State, Default)]
pub struct Board {
    #[state(public)]
    gold: u32,
}

impl Entity for Board {
    type Mail = Act;
    const BODY: Body = Body::EVERYWHERE;

    fn on_mail(&mut self, act: Act, ctx: &mut Context<Act>) -> Outcome {
        match act {
            Act::Gain(gold) => self.gold += gold,
            Act::Spawn(at, act) => _ = ctx.spawn_on("field", Dummy::doing(*act), at)?,
            Act::Refuse => return refuse("the board is closed"),
            act => perform(act, ctx)?,
        }
        ctx.reply(self.gold);
        Ok(())
    }
}

pub fn kinds() -> Kinds {
    let mut kinds = crate::game::kinds();
    kinds.add::<Fence>();
    kinds.add::<Wolf>();
    kinds.add_singleton::<Board>();
    kinds.add_tile("rock", Tile::WALL);
    kinds.add_tile("dirt", Tile::FLOOR);
    kinds.add_tile("water", Tile::surface(Surface::new().speed(50)));
    kinds.add_ranking("gold");
    kinds
}

pub fn edit(edit: Edit, ctx: &mut Context<Act>) -> Outcome {
    match edit {
        Edit::Fence(at) => ctx.build(Fence::default(), at).map(|id| ctx.reply(id))?,
        Edit::Wolf(at, prey) => ctx.build(Wolf::hunting(prey), at).map(|id| ctx.reply(id))?,
        Edit::Solid(is_solid) => ctx.set_solid(is_solid),
        Edit::LetThrough(group) => ctx.let_through(Some(group.as_str().into())),
        Edit::Tile(at, kind) => ctx.set_tile(at, &kind)?,
        Edit::Dig(at) => ctx.replace_tile(at, "rock", "dirt", |is_dug| Act::Gain(is_dug.into()))?,
        Edit::TileAt(at) => ctx.reply(ctx.tile_at(at).to_owned()),
        Edit::CanSee(at) => ctx.reply(ctx.can_see(at)),
        Edit::NoteOf(id) => ctx.reply(ctx.read::<Dummy>(id).map(|it| it.note)),
        Edit::Leaders => {
            ctx.reply(Vec::from_iter(ctx.ranking("gold").iter().map(|it| (it.id, it.score))))
        }
        Edit::Follow(prey) => ctx.follow_within(prey, metres(1), RANGE),
        Edit::Pay(gold, act) => {
            let board: Address<Board> = ctx.singleton();
            ctx.forward(board, *act, Some(Act::Gain(gold)));
        }
        Edit::PassOn(to, act) => ctx.forward(Address::<Dummy>::new(to), *act, None),
        Edit::Every(ms, act) => ctx.every("again", Duration::from_millis(ms), *act),
        Edit::Cancel => ctx.cancel_timer("again"),
    }
    Ok(())
}
