//! What a handler can tell players, and who gets to see and hear what.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use zonecast_protocol::changes::{Audience, PublishedEvent};
use zonecast_protocol::upstream::is_plain;
use zonecast_protocol::{EntityId, Group, Named};

use super::context::Context;
use crate::characters::Found;
use crate::handler::HandlerEffect;
use crate::limits::{
    MAX_FLASH_BYTES, MAX_GROUPS, MAX_MARKS, MAX_SHOWN_BYTES, check_limit, check_size,
};
use crate::rules::{Outcome, refuse};

const MAX_CHAT_CHARS: usize = 200;
const MAX_NAME_BYTES: usize = 128;
/// What a line of chat costs its speaker, and what one to the whole world does.
const CHAT_COST: (Duration, Duration) = (Duration::from_secs(1), Duration::from_secs(2));
/// How much a speaker may owe.
const CHAT_CREDIT: Duration = Duration::from_secs(5);

/// Whom a player talks to. Make it a part of a command, for [`Context::say`].
///
/// ```
/// # use zonecast::*;
/// # fn handler(ctx: &mut Context<()>) -> Outcome {
/// ctx.say(&Channel::Nearby, "Selling lanterns!")?;
/// ctx.say(&Channel::Player("Ada".into()), "Half price for you.")?;
/// # Ok(()) }
/// ```
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Channel {
    /// The character of this name, as [`Context::find_character`] reads it.
    Player(String),
    /// Those who can see the speaker.
    Nearby,
    /// The speaker's party.
    Party,
    /// The group of this name, which the speaker has to be in.
    Group(String),
    /// Everyone.
    World,
}

#[derive(Serialize)]
#[serde(rename_all = "snake_case")]
enum ChatEvent<'a> {
    Chat { id: EntityId, name: &'a str, to: &'a Channel, text: &'a str },
}

impl<M: Serialize> Context<'_, M> {
    /// Sends players an event that waits its turn and arrives once. `event` is a variant of an enum
    /// marked `#[zonecast::data]`.
    ///
    /// Events keep their order within those for one player, for a place and for everyone. They are
    /// not saved: a player who reconnects, or is over 64 KiB of them behind, misses some, and its
    /// client is told so. Keep what matters in a field.
    ///
    /// ```
    /// # use zonecast::*;
    /// #[zonecast::data]
    /// enum Event {
    ///     BossDown { name: String },
    /// }
    /// # fn handler(ctx: &mut Context<()>) -> Outcome {
    /// ctx.emit(Audience::Everyone, Event::BossDown { name: "Grom".into() });
    /// # Ok(()) }
    /// ```
    ///
    /// One may take up to 32 KiB.
    ///
    /// # Panics
    /// If it is not a variant of an enum.
    pub fn emit(&mut self, audience: Audience, event: impl Serialize) {
        self.event(audience, true, &event);
    }

    /// Like [`Context::emit`], for an event that is only worth showing now, such as a muzzle flash.
    /// It is dropped for a player who has no room for it within half a second, and keeps no order.
    ///
    /// ```
    /// # use zonecast::*;
    /// # #[zonecast::data] enum Event { Tracer { to: IVec2 } }
    /// # fn handler(ctx: &mut Context<()>, shot: Ray) -> Outcome {
    /// ctx.flash(Audience::Viewers, Event::Tracer { to: shot.end });
    /// # Ok(()) }
    /// ```
    ///
    /// One may take up to 200 bytes.
    ///
    /// # Panics
    /// If it is not a variant of an enum.
    pub fn flash(&mut self, audience: Audience, event: impl Serialize) {
        self.event(audience, false, &event);
    }

    fn event(&mut self, audience: Audience, reliable: bool, event: &impl Serialize) {
        let event = Named::of(event).expect("an event must be a variant of an enum");
        let limit = if reliable { MAX_SHOWN_BYTES } else { MAX_FLASH_BYTES };
        check_size(&event.name, event.name.len() + event.data.bytes().len(), limit);
        self.run.quota.take_send();
        let event = PublishedEvent { from: self.id(), audience, reliable, event };
        self.run.effects.push(HandlerEffect::Emit(event));
    }

    /// Names the entities that matter most to this character's player, such as its target and its
    /// party. While in view, they are shown and kept accurate as if they stood beside it, however
    /// large the crowd. This replaces the last list, and lasts until the character goes offline.
    ///
    /// ```
    /// # use zonecast::*;
    /// # fn handler(ctx: &mut Context<()>, target: EntityId) -> Outcome {
    /// ctx.mark([target]);
    /// # Ok(()) }
    /// ```
    ///
    /// There may be up to 16.
    ///
    /// # Panics
    /// If this entity is not a character.
    pub fn mark(&mut self, entities: impl IntoIterator<Item = EntityId>) {
        let marks: Vec<_> = entities.into_iter().collect();
        assert!(self.run.player_info.is_some(), "only a player's character can mark entities");
        check_limit(marks.len() <= MAX_MARKS, || {
            format!("{} marks are over the limit of {MAX_MARKS}", marks.len())
        });
        self.run.effects.push(HandlerEffect::Mark(marks));
    }

    /// Has this character say a line of up to 200 characters. The speaker and its hearers get the
    /// event `chat`, with `id`, `name`, `to` and `text`. It refuses past a line a second, or one in
    /// two seconds to the world, after a burst of five seconds' worth, and while it is muted.
    ///
    /// ```
    /// # use zonecast::{Channel, Context, Outcome};
    /// #[zonecast::data]
    /// enum Command {
    ///     Say { to: Channel, text: String },
    /// }
    /// # fn on_command(Command::Say { to, text }: Command, ctx: &mut Context<()>) -> Outcome {
    /// ctx.say(&to, &text)
    /// # }
    /// ```
    ///
    /// # Panics
    /// If this entity is not a character.
    pub fn say(&mut self, to: &Channel, text: &str) -> Outcome {
        let (id, text, meta) = (self.id(), text.trim(), &self.run.meta);
        if !(1..=MAX_CHAT_CHARS).contains(&text.chars().count()) || !is_plain(text) {
            return refuse(format!("a message is one line of 1 to {MAX_CHAT_CHARS} characters"));
        }
        if self.is_muted() {
            return refuse("you are muted");
        }
        let audience = match to {
            Channel::Player(name) | Channel::Group(name) if name.len() > MAX_NAME_BYTES => {
                return refuse("that name is too long");
            }
            // A group's events give way when there are too many, and a player's own do not.
            Channel::Player(name) => match &self.run.view.names.find(name)[..] {
                [Found { id, online: true }] => Audience::Group((*id).into()),
                [] | [_] => return refuse("nobody of that name is online"),
                several => {
                    let choices = several.iter().map(|it| format!("{}#{}", name.trim(), it.id));
                    let choices = Vec::from_iter(choices).join(" or ");
                    return refuse(format!(
                        "several players have that name; say which, as in {choices}"
                    ));
                }
            },
            Channel::Nearby => Audience::Viewers,
            Channel::Party => Audience::Group(meta.party.ok_or("you are in no party")?),
            Channel::Group(name) if self.is_in(&**name) => Audience::Group((&**name).into()),
            Channel::Group(_) => return refuse("you are not in that group"),
            Channel::World => Audience::Everyone,
        };
        let (now, rate) = (self.now(), self.run.view.rules.rate);
        let cost = if *to == Channel::World { CHAT_COST.1 } else { CHAT_COST.0 };
        let player_info = self.run.player_info_mut();
        player_info.chat_rested_at = player_info.chat_rested_at.max(now) + rate.ticks(cost);
        if player_info.chat_rested_at > now + rate.ticks(CHAT_CREDIT) {
            return refuse("you are talking too fast");
        }
        let name = player_info.name.clone();
        let chat = ChatEvent::Chat { id, name: &name, to, text };
        self.emit(audience, &chat);
        if matches!(to, Channel::Player(_)) && audience != Audience::Group(id.into()) {
            self.emit(Audience::Group(id.into()), &chat);
        }
        Ok(())
    }

    /// Whether an operator has muted this character. [`Context::say`] obeys that by itself; ask
    /// before anything else that shows a player's words to others.
    ///
    /// ```
    /// # use zonecast::*;
    /// # fn handler(ctx: &mut Context<()>, motto: &mut String, text: String) -> Outcome {
    /// if ctx.is_muted() {
    ///     return refuse("you are muted");
    /// }
    /// *motto = text;
    /// # Ok(()) }
    /// ```
    pub fn is_muted(&self) -> bool {
        self.run.view.global.muted.get(&self.id()).is_some_and(|&until| self.unix_time() < until)
    }

    /// Puts this character in a group, until it leaves. That is saved.
    ///
    /// ```
    /// # use zonecast::*;
    /// # fn handler(ctx: &mut Context<()>, guild: EntityId) -> Outcome {
    /// if ctx.is_in("novices") {
    ///     ctx.leave_group("novices");
    ///     ctx.join_group(guild);
    /// }
    /// # Ok(()) }
    /// ```
    ///
    /// It can be in 32.
    pub fn join_group(&mut self, group: impl Into<Group>) {
        let (group, groups) = (group.into(), &mut self.run.meta_mut().groups);
        if let Err(index) = groups.binary_search(&group) {
            check_limit(groups.len() < MAX_GROUPS, || {
                format!("a character is in at most {MAX_GROUPS} groups")
            });
            groups.insert(index, group);
        }
    }

    /// Takes this character out of a group.
    ///
    /// ```
    /// # use zonecast::*;
    /// # fn handler(ctx: &mut Context<()>, guild: &mut Option<EntityId>) -> Outcome {
    /// ctx.leave_group(guild.take().ok_or("you are in no guild")?);
    /// # Ok(()) }
    /// ```
    pub fn leave_group(&mut self, group: impl Into<Group>) {
        let group = group.into();
        self.run.meta_mut().groups.retain(|joined| *joined != group);
    }

    /// Whether this character has joined a group or has it as its party. It is always in the group
    /// of its own id.
    ///
    /// ```
    /// # use zonecast::*;
    /// # fn handler(ctx: &mut Context<()>, to: IVec2) -> Outcome {
    /// if !ctx.is_in("game masters") {
    ///     return refuse("only a game master may teleport");
    /// }
    /// ctx.teleport(to);
    /// # Ok(()) }
    /// ```
    pub fn is_in(&self, group: impl Into<Group>) -> bool {
        let (group, meta) = (group.into(), &self.run.meta);
        meta.groups.contains(&group) || meta.party == Some(group) || group == self.id().into()
    }

    /// Sets the group with which this character shares private maps and [`Channel::Party`]. It is
    /// in that group for as long. The id of the party's leader will do, if the leader sets it too:
    /// the party is then another group than the leader's own, and [`Context::party`] returns it.
    ///
    /// ```
    /// # use zonecast::*;
    /// # fn handler(ctx: &mut Context<()>, leader: EntityId) -> Outcome {
    /// ctx.set_party(Some(leader.into()));
    /// # Ok(()) }
    /// ```
    pub fn set_party(&mut self, party: Option<Group>) {
        self.run.meta_mut().party = party.map(Group::as_party);
    }

    /// This character's party.
    ///
    /// ```
    /// # use zonecast::*;
    /// # #[zonecast::data] enum Event { Ping { at: IVec2 } }
    /// # fn handler(ctx: &mut Context<()>, at: IVec2) -> Outcome {
    /// let party = ctx.party().ok_or("you are in no party")?;
    /// ctx.emit(Audience::Group(party), Event::Ping { at });
    /// # Ok(()) }
    /// ```
    pub fn party(&self) -> Option<Group> {
        self.run.meta.party
    }

    /// Hides this entity from every player who is in none of `groups`. They are sent nothing of it
    /// and their shots pass through it. While it is hidden it is not solid, for anyone. That is saved.
    ///
    /// ```
    /// # use zonecast::{Context, Group};
    /// # fn sneak(ctx: &mut Context<()>) {
    /// ctx.show_only_to(ctx.party().into_iter().chain([Group::from("game masters")]));
    /// # }
    /// ```
    ///
    /// There may be up to 32.
    pub fn show_only_to(&mut self, groups: impl IntoIterator<Item = Group>) {
        let groups: Vec<_> = groups.into_iter().collect();
        check_limit(groups.len() <= MAX_GROUPS, || {
            format!("an entity is shown to at most {MAX_GROUPS} groups")
        });
        self.run.meta_mut().visible_to = Some(groups);
    }

    /// Ends [`Context::show_only_to`].
    ///
    /// ```
    /// # use zonecast::*;
    /// # fn handler(ctx: &mut Context<()>, is_sneaking: &mut bool) -> Outcome {
    /// // Attacking gives a thief away.
    /// if std::mem::take(is_sneaking) {
    ///     ctx.show_to_all();
    /// }
    /// # Ok(()) }
    /// ```
    pub fn show_to_all(&mut self) {
        self.run.meta_mut().visible_to = None;
    }

    /// Keeps this character in the world for at least `span`, even if its player leaves. Call it on
    /// each hit, and logging out is no escape from a fight. Once the player has left, `span` counts
    /// from that moment, so further hits cannot keep the character there for ever.
    ///
    /// ```
    /// # use zonecast::*;
    /// # use std::time::Duration;
    /// # fn handler(ctx: &mut Context<()>) -> Outcome {
    /// ctx.linger(Duration::from_secs(15));
    /// # Ok(()) }
    /// ```
    ///
    /// # Panics
    /// If this entity is not a character.
    pub fn linger(&mut self, span: Duration) {
        let (now, ticks) = (self.now(), self.run.view.rules.rate.ticks(span));
        let player_info = self.run.player_info_mut();
        let until = player_info.left_at.unwrap_or(now) + ticks;
        player_info.stays_until = player_info.stays_until.max(until);
    }
}
