//! What a player's character does with its player's commands, its mail and its trades.

use std::time::Duration;

use zonecast::rooms::Booking;
use zonecast::{
    Ability, Area, Audience, Body, Character, Entity, EntityId, Group, IVec2, Outcome, Tick, Trade,
    TradeStep, Trader, metres, refuse,
};

use super::bolt::Bolt;
use super::fence::Fence;
use super::loot::Loot;
use super::player::{Player, SHOT_RANGE, TRADE_RANGE};
use crate::items::{Bag, Goods, Item};
use crate::messages::{Command, Context, Event, Mail};
use crate::notices::Notice;
use crate::shelter::{ARENA, LAIR};
use crate::whisper::whisper;
use crate::{arena, encounter};

pub const FULL_HP: u16 = 100;
const SHOT_DAMAGE: u16 = 10;
const NOVA_RADIUS: i32 = metres(5);
const NOVA_DAMAGE: u16 = 35;
const NOVA_WIND_UP: Duration = Duration::from_millis(600);
const RESPAWN: Duration = Duration::from_secs(3);
const HEALING: (u16, Duration) = (5, Duration::from_secs(1));
/// How long a character stays in the world after a wound, so that closing the tab is no escape.
const LINGER: Duration = Duration::from_secs(10);
/// How many invitations a player may send at once, and how often after that.
const CHALLENGES: (u32, Duration) = (3, Duration::from_secs(10));
const TRADE_INVITATIONS: (u32, Duration) = (10, Duration::from_secs(1));
/// More than a player's view.
const CHALLENGE_RANGE: i32 = metres(64);
const MAX_GROUPS: usize = 8;
const MAX_WORD_CHARS: usize = 24;

// Each is a little shorter than the page's, so that jitter does not get an honest player refused.
const SHOT_COOLDOWN: Duration = Duration::from_millis(200);
const BOLT_COOLDOWN: Duration = Duration::from_millis(1_800);
const NOVA_COOLDOWN: Duration = Duration::from_millis(4_800);

impl Character for Player {
    type Command = Command;

    const ABILITIES: &[Ability] = &[Ability::dash("dash", metres(15), Duration::from_millis(250))
        .cooldown(Duration::from_millis(1_500))];

    fn new(name: &str) -> Player {
        let bag = Bag::of_a_newcomer().into();
        Player { name: name.into(), hp: FULL_HP, gold: 100, bag, ..Player::default() }
    }

    fn on_command(&mut self, command: Command, ctx: &mut Context) -> Outcome {
        if matches!(command, Command::Fire { .. } | Command::Bolt { .. } | Command::Nova) {
            self.shelter.end();
        }
        match command {
            Command::Say { to, text } => ctx.say(&to, &text),
            Command::Whisper { line } => whisper(&line, ctx),
            Command::Read { through } => {
                self.notices.read(through);
                Ok(())
            }
            Command::Resume => {
                self.shelter.end();
                Ok(())
            }
            Command::Join { group } => self.join(one_word(&group)?, ctx),
            Command::Leave { group } => {
                let group = one_word(&group)?;
                ctx.leave_group(&*group);
                if self.groups.remove(&group) {
                    Ok(())
                } else {
                    refuse("You are not in that group")
                }
            }
            Command::Party { word } => {
                let word = word.as_deref().map(one_word).transpose()?;
                // No chat group has a space in its name, so none can listen in.
                ctx.set_party(word.map(|word| Group::from(&*format!("party {word}"))));
                Ok(())
            }
            Command::Give { to, gold } => self.give(to, gold, ctx),
            Command::Trade(step) => {
                if matches!(step, TradeStep::Offer { to, .. } if self.trade.partner() != Some(to)) {
                    limit_rate(&mut self.invitations_clear, TRADE_INVITATIONS, ctx)?;
                }
                self.trade(step, ctx)
            }
            Command::Debug { on } => {
                self.debugging = on;
                Ok(())
            }
            _ if self.hp == 0 => refuse("You are down"),
            Command::Go { to } => {
                ctx.walk_to(to);
                Ok(())
            }
            Command::Arena => {
                self.check_health(ctx)?;
                self.queue_for_the_arena(ctx)
            }
            Command::Challenge { to } => {
                if to == ctx.id() || !is_near(to, CHALLENGE_RANGE, ctx) {
                    return refuse("Challenge another player who is in sight");
                }
                limit_rate(&mut self.challenges_clear, CHALLENGES, ctx)?;
                self.check_health(ctx)?;
                self.book(arena::challenge(&self.name, to), arena::STAKE, ctx)
            }
            Command::Accept { from } => {
                self.check_health(ctx)?;
                self.book(arena::accept(&self.name, from), arena::STAKE, ctx)
            }
            Command::Spar { frames, players } => {
                self.check_health(ctx)?;
                self.book(arena::spar(&self.name, frames, players)?, 0, ctx)
            }
            Command::Encounter { auto } => {
                self.check_health(ctx)?;
                self.book(encounter::booking(&self.name, auto), 0, ctx)
            }
            Command::Watch { player } => {
                ctx.watch(player);
                Ok(())
            }
            Command::Use { item } => self.consume(item),
            Command::Drop { item } => {
                Loot::put_down(item, ctx);
                self.bag.take(item)
            }
            Command::Build { at } => Fence::build(&mut self.gold, at, ctx),
            Command::Fire { at } => self.fire(at, ctx),
            Command::Bolt { at } => {
                cool_down(&mut self.bolt_ready, BOLT_COOLDOWN, ctx)?;
                Bolt::launch(&self.name, at, ctx)
            }
            Command::Nova => {
                cool_down(&mut self.nova_ready, NOVA_COOLDOWN, ctx)?;
                let (at, tick) = (ctx.as_seen().origin(), ctx.tick_after(NOVA_WIND_UP));
                ctx.emit(Audience::Viewers, Event::Nova { at, tick });
                ctx.after(NOVA_WIND_UP, Mail::Nova { at });
                Ok(())
            }
        }
    }

    fn on_ability(&mut self, _: &str, ctx: &mut Context) -> Outcome {
        if self.shelter.is_playing(ctx) { refuse("You are in a match") } else { Ok(()) }
    }

    fn on_join(&mut self, _: &mut Context) -> Outcome {
        self.shelter.log_in();
        Ok(())
    }

    fn on_enter(&mut self, area: &Area, ctx: &mut Context) -> Outcome {
        match area.tag.as_str() {
            // Coming back in mid-match is an arrival too.
            _ if self.shelter.is_playing(ctx) => Ok(()),
            ARENA => {
                self.shelter.enter_circle();
                self.queue_for_the_arena(ctx)
            }
            LAIR => self.book(encounter::booking(&self.name, false), 0, ctx),
            _ => Ok(()),
        }
    }

    fn on_exit(&mut self, area: &Area, ctx: &mut Context) -> Outcome {
        if area.tag == ARENA {
            self.shelter.leave_circle(ctx);
        }
        Ok(())
    }
}

impl Entity for Player {
    type Mail = Mail;

    const BODY: Body = Body::new().radius(450);

    fn on_mail(&mut self, mail: Mail, ctx: &mut Context) -> Outcome {
        match mail {
            Mail::Damage { amount, by, .. } => self.hurt(amount, by, ctx),
            Mail::Gold { amount, giver } => {
                self.gold = self.gold.checked_add(amount).ok_or("too rich")?;
                if let Some(from) = giver {
                    self.notices.add(Notice::Gift { from, gold: amount });
                }
            }
            Mail::Found { item } => {
                let kept = self.bag.put(item).is_ok();
                if !kept {
                    Loot::put_down(item, ctx);
                }
                ctx.emit(Audience::Player(ctx.id()), Event::Found { item, kept });
            }
            Mail::Seated(true) => {
                self.shelter.begin(ctx);
                // Its partner would wait for nothing. One that is being carried out goes on.
                _ = self.trade(TradeStep::Cancel, ctx);
            }
            // Its player has yet to close the card that says so.
            Mail::Seated(false) => {}
            Mail::Played { prize, stake, is_lost } => {
                self.shelter.release(ctx);
                self.settle(prize, stake, is_lost);
            }
            Mail::Think => self.heal(ctx),
            Mail::Respawn => {
                self.hp = FULL_HP;
                let start = ctx.start_point();
                let is_sheltered = self.shelter.covers(ctx);
                ctx.teleport(start);
                ctx.set_body(Self::BODY);
                if is_sheltered {
                    self.shelter.begin(ctx);
                }
            }
            // It is judged on the present, since its victims have had the wind-up to step out.
            Mail::Nova { at } => {
                for victim in ctx.as_seen().circle(at, NOVA_RADIUS) {
                    let by = self.name.clone();
                    ctx.signal(victim.id, Mail::Damage { amount: NOVA_DAMAGE, by, from: at });
                }
            }
        }
        Ok(())
    }

    /// Gold that was given to a monster, or to nobody, comes back.
    fn on_returned(&mut self, mail: Mail, ctx: &mut Context) -> Outcome {
        let Mail::Gold { amount, .. } = mail else { return Ok(()) };
        self.notices.add(Notice::Returned { gold: amount });
        self.on_mail(Mail::Gold { amount, giver: None }, ctx)
    }
}

impl Trader for Player {
    type Goods = Goods;

    fn trade_mut(&mut self) -> &mut Trade<Goods> {
        &mut self.trade
    }

    fn pay(&mut self, goods: &Goods) -> Outcome {
        self.gold = self.gold.checked_sub(goods.gold).ok_or("You do not have that much gold")?;
        goods.items.iter().try_for_each(|&item| self.bag.take(item))
    }

    fn receive(&mut self, goods: Goods) -> Outcome {
        self.gold = self.gold.checked_add(goods.gold).ok_or("You cannot carry that much gold")?;
        goods.items.into_iter().try_for_each(|item| self.bag.put(item))
    }

    fn welcomes(&self, from: EntityId, ctx: &Context) -> bool {
        !self.shelter.is_playing(ctx) && is_near(from, TRADE_RANGE, ctx)
    }

    fn on_traded(&mut self, with: EntityId, gave: &Goods, got: &Goods, _: &mut Context) {
        self.notices.add(Notice::Traded { with, gave: gave.clone(), got: got.clone() });
    }
}

fn cool_down(ready: &mut Tick, cooldown: Duration, ctx: &Context) -> Outcome {
    if ctx.now() < *ready {
        return refuse("Not ready yet");
    }
    *ready = ctx.tick_after(cooldown);
    Ok(())
}

/// Allows `burst` times at once, and then once in each `gap`.
fn limit_rate(clear: &mut Tick, (burst, gap): (u32, Duration), ctx: &Context) -> Outcome {
    *clear = (*clear).max(ctx.now()) + ctx.tick_after(gap).since(ctx.now());
    if *clear > ctx.tick_after(gap * burst) {
        return refuse("Wait a little before you invite anyone again");
    }
    Ok(())
}

fn is_near(player: EntityId, range: i32, ctx: &Context) -> bool {
    ctx.find(player).is_some_and(|it| it.is::<Player>() && ctx.distance_to(it.position) <= range)
}

fn one_word(text: &str) -> Result<String, String> {
    let fits = (1..=MAX_WORD_CHARS).contains(&text.chars().count());
    match fits && text.chars().all(char::is_alphanumeric) {
        true => Ok(text.to_lowercase()),
        false => Err(format!("Use one word of up to {MAX_WORD_CHARS} letters and digits")),
    }
}

impl Player {
    /// Or a match would be a way out of any fight.
    fn check_health(&self, ctx: &Context) -> Outcome {
        if self.hp < FULL_HP && !ctx.is_within("plaza", ctx.position()) {
            return refuse("Heal first, or go to the square");
        }
        Ok(())
    }

    fn book(&mut self, booking: Booking, stake: u32, ctx: &mut Context) -> Outcome {
        let too_poor = || format!("A duel takes a stake of {stake} gold");
        self.gold = self.gold.checked_sub(stake).ok_or_else(too_poor)?;
        self.shelter.book(booking, stake, ctx);
        Ok(())
    }

    fn queue_for_the_arena(&mut self, ctx: &mut Context) -> Outcome {
        match self.gold >= arena::STAKE {
            true => self.book(arena::queue(&self.name), arena::STAKE, ctx),
            false => self.book(arena::alone(&self.name), 0, ctx),
        }
    }

    fn settle(&mut self, prize: u32, stake: u32, is_lost: bool) {
        self.gold = self.gold.saturating_add(if is_lost { 0 } else { stake + prize });
        match (prize, stake) {
            (1.., _) => self.notices.add(Notice::Won { gold: prize }),
            (0, 1..) if is_lost => self.notices.add(Notice::Lost { gold: stake }),
            (0, 1..) => self.notices.add(Notice::Refunded { gold: stake }),
            (0, 0) => {}
        }
    }

    fn fire(&mut self, at: IVec2, ctx: &mut Context) -> Outcome {
        cool_down(&mut self.shot_ready, SHOT_COOLDOWN, ctx)?;
        let seen = ctx.as_seen();
        let (from, ray) = (seen.origin(), seen.ray(at, SHOT_RANGE));
        if self.debugging {
            let along_the_shot = seen
                .circle((from + ray.end) / 2, ctx.distance_to(ray.end) / 2 + metres(3))
                .into_iter()
                .take(8);
            let bodies = along_the_shot
                .map(|body| (body.position.x, body.position.y, body.radius))
                .collect();
            ctx.emit(Audience::Player(ctx.id()), Event::Rewound { from, to: ray.end, bodies });
        }
        let hit = ray.hit.map(|victim| victim.id);
        if let Some(victim) = hit {
            ctx.signal(victim, Mail::Damage { amount: SHOT_DAMAGE, by: self.name.clone(), from });
        }
        ctx.flash(Audience::Viewers, Event::Shot { to: ray.end, hit });
        ctx.reply(hit);
        Ok(())
    }

    fn give(&mut self, to: EntityId, gold: u32, ctx: &mut Context) -> Outcome {
        if to == ctx.id() || gold == 0 {
            return refuse("Give some gold to somebody else");
        }
        self.gold = self.gold.checked_sub(gold).ok_or("You do not have that much gold")?;
        ctx.send(to, Mail::Gold { amount: gold, giver: Some(self.name.clone()) });
        ctx.reply(self.gold);
        Ok(())
    }

    fn consume(&mut self, item: Item) -> Outcome {
        let healing = item.healing().ok_or("That is only good for trading")?;
        self.bag.take(item)?;
        if self.hp == FULL_HP {
            return refuse("You are not hurt");
        }
        self.hp = (self.hp + healing).min(FULL_HP);
        Ok(())
    }

    fn join(&mut self, group: String, ctx: &mut Context) -> Outcome {
        ctx.join_group(&*group);
        self.groups.insert(group);
        if self.groups.len() > MAX_GROUPS {
            return refuse(format!("You can be in {MAX_GROUPS} groups at most"));
        }
        Ok(())
    }

    fn hurt(&mut self, amount: u16, killer: String, ctx: &mut Context) {
        if self.hp == 0 || ctx.is_within("plaza", ctx.position()) || self.shelter.covers(ctx) {
            return;
        }
        self.shelter.end();
        self.hp = self.hp.saturating_sub(amount);
        ctx.linger(LINGER);
        if self.hp == 0 {
            ctx.set_body(Self::BODY.speed(0).hittable(false));
            ctx.emit(Audience::Viewers, Event::Slain { killer, victim: self.name.clone() });
            ctx.after(RESPAWN, Mail::Respawn);
        } else if !std::mem::replace(&mut self.healing, true) {
            ctx.after(3 * HEALING.1, Mail::Think);
        }
    }

    fn heal(&mut self, ctx: &mut Context) {
        if self.hp > 0 {
            self.hp = (self.hp + HEALING.0).min(FULL_HP);
        }
        self.healing = (1..FULL_HP).contains(&self.hp);
        if self.healing {
            ctx.after(HEALING.1, Mail::Think);
        }
    }
}
