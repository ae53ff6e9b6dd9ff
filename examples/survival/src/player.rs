//! The castaway, who gathers, crafts, builds and goes hungry.

use crate::*;

#[zonecast::data]
pub enum Command {
    Swing { at: IVec2 },
    Craft(Tool),
    Build { what: Building, at: IVec2 },
    Eat,
    JoinClan { name: String, word: String },
    LeaveClan,
}

#[zonecast::data]
#[derive(Copy, Default)]
pub enum Tool {
    #[default]
    Hands,
    Axe,
    Spear,
}

#[derive(State, Default)]
pub struct Player {
    #[state(public)]
    name: String,
    #[state(public)]
    pub hp: u16,
    #[state(public)]
    clan: Option<(Address<Clan>, String)>,
    #[state(public)]
    tool: Tool,
    #[state(owner)]
    pub wood: u32,
    #[state(owner)]
    pub stone: u32,
    #[state(owner)]
    berries: u32,
    #[state(owner)]
    food: u16,
    #[state(owner)]
    pub score: u32,
    next_swing: Tick,
}

impl Character for Player {
    type Command = Command;
    const ABILITIES: &[Ability] = &[Ability::dash("dash", metres(14), Duration::from_millis(250))
        .cooldown(Duration::from_secs(3))];

    fn new(name: &str) -> Player {
        Player { name: name.into(), hp: 100, food: 100, wood: 10, stone: 2, ..Player::default() }
    }

    fn on_command(&mut self, command: Command, ctx: &mut Context<Mail>) -> Outcome {
        match command {
            Command::Swing { .. } if ctx.now() < self.next_swing => refuse("Not so fast")?,
            Command::Swing { at } => self.swing(at, ctx)?,
            Command::Build { what, at } => self.build(what, ctx.tile_centre(at), ctx)?,
            Command::Craft(tool) if tool as u8 <= self.tool as u8 => refuse("Yours is as good")?,
            Command::Craft(tool) => {
                self.pay([(0, 0), (5, 3), (10, 8)][tool as usize]).map(|()| self.tool = tool)?
            }
            Command::Eat => {
                self.berries = self.berries.checked_sub(1).ok_or("You have no berries")?;
                self.food = (self.food + 25).min(100);
            }
            Command::JoinClan { name, word } => {
                let join = ClanMail::Join { id: ctx.id(), player: self.name.clone(), name, word };
                ctx.forward(ctx.singleton::<Clans>(), join, None);
            }
            Command::LeaveClan => self.set_clan(None, ctx),
        }
        Ok(())
    }
}

impl Entity for Player {
    type Mail = Mail;

    fn on_spawn(&mut self, ctx: &mut Context<Mail>) -> Outcome {
        ctx.every("hunger", Duration::from_secs(2), Mail::Think);
        Ok(())
    }

    fn on_mail(&mut self, mail: Mail, ctx: &mut Context<Mail>) -> Outcome {
        if is_destroyed(&mut self.hp, &mail, ctx) {
            (self.hp, self.food, self.tool) = (100, 100, Tool::Hands);
            (self.wood, self.stone) = (self.wood / 2, self.stone / 2);
            ctx.emit(Audience::Player(ctx.id()), Event::Died);
            return ctx.travel("island", "");
        }
        match mail {
            Mail::Think if self.food > 0 => self.food -= 1,
            Mail::Think => ctx.signal(ctx.id(), Mail::Hit { damage: 3, harvest: 0 }),
            Mail::Warmth => self.hp = (self.hp + 3).min(100),
            Mail::Gain(what, amount @ 1..) => {
                let goods = [&mut self.wood, &mut self.stone, &mut self.berries];
                goods.into_iter().nth(what as usize).into_iter().for_each(|it| *it += amount);
                self.score += amount;
                ctx.emit(Audience::Player(ctx.id()), Event::Gained { what, amount });
            }
            Mail::Joined(clan, name) => self.set_clan(Some((clan, name)), ctx),
            Mail::Hit { .. } | Mail::Gain(..) => {}
        }
        Ok(())
    }
}

impl Player {
    fn pay(&mut self, (wood, stone): (u32, u32)) -> Outcome {
        self.wood = self.wood.checked_sub(wood).ok_or(format!("That takes {wood} wood"))?;
        self.stone = self.stone.checked_sub(stone).ok_or(format!("That takes {stone} stone"))?;
        Ok(())
    }

    fn swing(&mut self, at: IVec2, ctx: &mut Context<Mail>) -> Outcome {
        self.next_swing = ctx.tick_after(Duration::from_millis(300));
        ctx.flash(Audience::Viewers, Event::Swung);
        let (damage, harvest) = [(8, 1), (14, 2), (22, 2)][self.tool as usize];
        let clan_of = |it: &Other| ctx.read::<Player>(it.id)?.clan;
        let is_fair_game = |it: &Other| self.clan.is_none() || clan_of(it) != self.clan;
        if let Some(victim) = ctx.as_seen().cone(at, metres(2), 60).into_iter().find(is_fair_game) {
            ctx.signal(victim.id, Mail::Hit { damage, harvest });
        } else if ctx.distance_to(at) < metres(3) && ctx.tile_at(at) == "rock" {
            let stone = |is_dug| Mail::Gain(Good::Stone, harvest * u32::from(is_dug));
            ctx.replace_tile(at, "rock", "dirt", stone)?;
        }
        Ok(())
    }

    fn build(&mut self, what: Building, at: IVec2, ctx: &mut Context<Mail>) -> Outcome {
        let opens_for = Some(self.clan.as_ref().map_or(ctx.id(), |(clan, _)| clan.id()));
        match (what, ctx.tile_at(at) == "water") {
            _ if ctx.distance_to(at) > metres(4) => refuse("That is too far away"),
            (Building::Plank, true) => ctx.set_tile(at, "plank").and(self.pay((1, 0))),
            (Building::Plank, false) => refuse("Planks go on water"),
            (_, true) => refuse("Lay a plank there first"),
            (Building::Wall, _) => ctx.build(Wall::default(), at).and(self.pay((2, 0))),
            (Building::Door, _) => ctx.build(Wall { hp: 0, opens_for }, at).and(self.pay((4, 1))),
            (Building::Fire, _) => ctx.build(Fire {}, at).and(self.pay((5, 0))),
        }
    }

    fn set_clan(&mut self, new: Option<(Address<Clan>, String)>, ctx: &mut Context<Mail>) {
        if let Some((old, _)) = self.clan.take().filter(|old| Some(old) != new.as_ref()) {
            ctx.leave_group(old);
            ctx.send_to(old, ClanMail::Leave(ctx.id()), None);
        }
        self.clan = new.inspect(|&(clan, _)| ctx.join_group(clan));
    }
}
