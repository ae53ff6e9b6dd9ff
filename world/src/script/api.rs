//! The engine's functions, as a script's handler calls them. Each is listed once, and from that come both its code and
//! its TypeScript declaration in `clients/js/rules/engine.ts`, against which `tsc` checks the `ctx` that games use.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::time::Duration;

use glam::IVec2;
use rmpv::Value;
use zonecast_protocol::diagnostics::panic_message;
use zonecast_protocol::{EntityId, Group, Raw, Tick, pack};
use zonecast_scripting::declaration::Declaration;
use zonecast_scripting::{Failure, Host, Script, Type};

use super::arguments::*;
use crate::game::{Channel, Context, Found, NewEntity, Ranked, Refusal, Seen};
use crate::handler::HandlerRun;
use crate::limits::Exceeded;
use crate::rules::Field;

/// What one attempt at a handler works on.
pub(super) struct HandlerHost {
    pub script: Script,
    /// `None` for a trader's `pay` and `receive`, which have no context.
    pub run: Option<Box<HandlerRun>>,
    pub fields: Arc<[Raw]>,
    pub field_names: &'static [Field],
    /// The command being handled, if its reply has a type.
    pub command: Option<String>,
    /// To be taken once the handler has returned, since they run other handlers.
    pub trade_steps: Vec<Step>,
}

impl Host for HandlerHost {
    fn call(&mut self, function: &str, arguments: &[u8]) -> Result<Raw, Failure> {
        if function == "field" {
            let (name,): (&str,) = decode(function, arguments)?;
            let index = self.field_names.iter().position(|field| field.name == name);
            return Ok(index.map_or(Raw::nil(), |index| self.fields[index].clone()));
        }
        let run = self.run.as_mut().ok_or_else(|| Failure::unavailable(function))?;
        let mut call = Call {
            declared: self.script.declaration(),
            command: self.command.as_deref(),
            trade_steps: &mut self.trade_steps,
        };
        let attempt = || run_function(&mut Context::new(run), &mut call, function, arguments);
        // A context ends a handler by unwinding, which must not pass through the interpreter.
        catch_unwind(AssertUnwindSafe(attempt)).unwrap_or_else(|thrown| match thrown.downcast() {
            Ok(exceeded) => {
                let Exceeded(cause) = *exceeded;
                Err(Failure::Exceeded(cause))
            }
            Err(panic) => Err(Failure::Thrown(panic_message(&*panic).into())),
        })
    }
}

/// What a function has besides the context.
struct Call<'a> {
    declared: &'a Declaration,
    command: Option<&'a str>,
    trade_steps: &'a mut Vec<Step>,
}

impl Call<'_> {
    fn mail(&self, mail: Message) -> Result<Value, Failure> {
        checked("mail", &self.declared.shape.mail, mail)
    }

    fn optional_mail(&self, mail: Option<Message>) -> Result<Option<Value>, Failure> {
        mail.map(|mail| self.mail(mail)).transpose()
    }

    fn event(&self, event: Message) -> Result<Value, Failure> {
        checked("event", &self.declared.events, event)
    }

    fn reply(&self, value: Value) -> Result<Value, Failure> {
        let declared = self.command.and_then(|command| self.declared.replies.member(command));
        check_as("reply", declared, value)
    }

    fn request(&self, service: &str, value: Value) -> Result<Value, Failure> {
        let declared = self.declared.shape.services.iter().find(|it| it.name == service);
        check_as("request", declared.map(|it| &it.request), value)
    }

    fn entry(&self, room: &str, value: Value) -> Result<Value, Failure> {
        let room = self.declared.shape.rooms.iter().find(|it| it.name == room);
        let played = room.and_then(|it| self.declared.shape.mail.member(&it.result));
        check_as("entry", played.and_then(|it| it.member("entry")), value)
    }
}

fn checked(what: &str, variants: &Type, (name, contents): Message) -> Result<Value, Failure> {
    variants
        .variant(&name, contents)
        .map_err(|error| Failure::Thrown(format!("bad {what}: {error}")))
}

/// What Rust declares has no type here.
fn check_as(what: &str, declared: Option<&Type>, value: Value) -> Result<Value, Failure> {
    declared
        .unwrap_or(&Type::Any)
        .check(value)
        .map_err(|error| Failure::Thrown(format!("bad {what}: {error}")))
}

fn decode<'a, T: serde::Deserialize<'a>>(
    function: &str,
    arguments: &'a [u8],
) -> Result<T, Failure> {
    pack::decode(arguments).map_err(|error| {
        let given = pack::decode::<Value>(arguments).map(|it| it.to_string()).unwrap_or_default();
        let given = String::from_iter(given.chars().take(100));
        Failure::Thrown(format!("`{function}` cannot take {given}: {error}"))
    })
}

impl From<Refusal> for Failure {
    fn from(refusal: Refusal) -> Failure {
        Failure::Refused(refusal.0)
    }
}

fn new(ctx: &Context<Value>, kind: &str, state: &Fields) -> Result<NewEntity, Failure> {
    ctx.new_named(kind, state).map_err(Failure::Thrown)
}

fn seen<T>(
    ctx: &Context<Value>,
    lag: Option<Lag>,
    look: impl FnOnce(Seen) -> T,
) -> Result<T, Failure> {
    let Some(lag) = lag.filter(|it| !it.bytes().is_empty()) else { return Ok(look(ctx.as_seen())) };
    let lag = lag.decode().map_err(|_| Failure::Thrown("that is not a `lag`".into()))?;
    Ok(look(ctx.as_seen_with(&lag)))
}

fn others(found: impl IntoIterator<Item = crate::game::Other>) -> Vec<Other> {
    found.into_iter().map(Other::from).collect()
}

/// Each line is a function's name, its arguments, its result if it has one, and its code.
macro_rules! functions {
    ($ctx:ident, $call:ident; $($name:ident($($argument:ident: $type:ty),*) $(-> $result:ty)? = $code:expr;)*) => {
        fn run_function($ctx: &mut Context<Value>, $call: &mut Call, function: &str, arguments: &[u8]) -> Result<Raw, Failure> {
            match function {
                $(stringify!($name) => {
                    functions!(@decode function, arguments, $($argument: $type),*);
                    Ok(Raw::of::<functions!(@result $($result)?)>(&$code))
                })*
                _ => Err(Failure::unavailable(function)),
            }
        }

        const SIGNATURES: &[(&str, &[(&str, &str)], &str)] = &[$(
            (stringify!($name), &[$((stringify!($argument), stringify!($type))),*], stringify!($($result)?))
        ),*];
    };
    (@decode $function:ident, $arguments:ident,) => {};
    (@decode $function:ident, $arguments:ident, $($argument:ident: $type:ty),+) => {
        let ($($argument,)+): ($($type,)+) = decode($function, $arguments)?;
    };
    (@result) => { () };
    (@result $result:ty) => { $result };
}

functions! { ctx, call;
    id() -> EntityId = ctx.id();
    name() -> Text = ctx.run.player_info_mut().name.to_string();
    now() -> Tick = ctx.now();
    tick_after(delay: Millis) -> Tick = ctx.tick_after(delay.0);
    unix_time() -> u64 = ctx.unix_time();
    random() -> u32 = ctx.random().next_u32();
    range(least: Whole, most: Whole) -> i32 = ctx.random().range(least.0..=most.0);

    after(delay: Millis, mail: Message) = ctx.after(delay.0, call.mail(mail)?);
    set_timer(name: Text, delay: Millis, mail: Message) = ctx.set_timer(&name, delay.0, call.mail(mail)?);
    every(name: Text, period: Millis, mail: Message) = ctx.every(&name, period.0, call.mail(mail)?);
    cancel_timer(name: Text) = ctx.cancel_timer(&name);

    sender() -> Option<EntityId> = ctx.sender();
    why_returned() -> Option<Returned> = ctx.why_returned().map(Returned::from);
    send(to: EntityId, mail: Message) = ctx.send(to, call.mail(mail)?);
    signal(to: EntityId, mail: Message) = ctx.signal(to, call.mail(mail)?);
    send_to(to: EntityId, mail: Message, otherwise: Option<Message>) =
        ctx.send_or(to, &call.mail(mail)?, call.optional_mail(otherwise)?);
    forward(to: EntityId, mail: Message, otherwise: Option<Message>) =
        ctx.forward_or(to, &call.mail(mail)?, call.optional_mail(otherwise)?);
    reply(value: Value) = ctx.reply(call.reply(value)?);
    ask(service: Text, request: Value) = ctx.ask(&service, call.request(&service, request)?);
    trade(step: Step) = call.trade_steps.push(step);

    position() -> IVec2 = ctx.position();
    height() -> i32 = ctx.height();
    facing() -> IVec2 = ctx.facing();
    velocity() -> IVec2 = ctx.velocity();
    home() -> IVec2 = ctx.home();
    map() -> Text = ctx.map().into();
    walk(direction: Place) = ctx.walk(direction.0);
    walk_to(point: Place) = ctx.walk_to(point.0);
    follow(other: EntityId, distance: Whole) = ctx.follow(other, distance.0);
    follow_within(other: EntityId, distance: Whole, range: Whole) = ctx.follow_within(other, distance.0, range.0);
    following() -> Option<EntityId> = ctx.following();
    travel(map: Text, entrance: Text) = ctx.travel(&map, &entrance)?;
    face(direction: Place) = ctx.face(direction.0);
    push(direction: Place, distance: Whole) = ctx.push(direction.0, distance.0);
    teleport(to: Place) = ctx.teleport(to.0);
    start_point() -> IVec2 = ctx.start_point();
    set_body(changes: BodyOptions) = ctx.set_body(change_body(ctx.run.view.rules.kind(ctx.run.kind).body, changes));
    modify_speed(name: Text, percent: Whole, lasts: Millis) = ctx.modify_speed(&name, percent.0.max(0) as u32, lasts.0);
    cancel_speed(name: Text) -> bool = ctx.cancel_speed(&name);

    nearby(radius: Whole, kind: Option<Text>) -> Vec<Other> =
        others(ctx.nearby(radius.0).into_iter().filter(|it| kind.as_ref().is_none_or(|kind| *it.kind == **kind)));
    find(id: EntityId) -> Option<Other> = ctx.find(id).map(Other::from);
    find_within(id: EntityId, range: Whole) -> Option<Other> = ctx.find_within(id, range.0).map(Other::from);
    read(kind: Text, id: EntityId) -> Value = {
        let rules = &ctx.run.view.rules;
        let known = rules.kind(rules.listed_kind(&kind).map_err(Failure::Thrown)?);
        let fields = ctx.public_fields(&kind, id).map(|it| known.to_map(&it[..known.public_count()]));
        fields.and_then(|it| it.decode().ok()).unwrap_or(Value::Nil)
    };
    ranking(field: Text) -> Vec<Ranked> = ctx.ranking(&field).into();
    find_character(name: Text) -> Option<Found> = ctx.find_character(&name);
    is_character_name(name: Text) -> bool = ctx.is_character_name(&name);
    distance_to(point: Place) -> i32 = ctx.distance_to(point.0);
    can_see(point: Place) -> bool = ctx.can_see(point.0);
    is_within(tag: Text, point: Place) -> bool = ctx.is_within(&tag, point.0);

    lag(lag: Option<Lag>) -> Lag = seen(ctx, lag, |it| Raw::of(&it.lag()))?;
    origin(lag: Option<Lag>) -> IVec2 = seen(ctx, lag, |it| it.origin())?;
    ray(lag: Option<Lag>, target: Place, range: Whole) -> Ray = seen(ctx, lag, |it| it.ray(target.0, range.0).into())?;
    circle(lag: Option<Lag>, centre: Place, radius: Whole) -> Vec<Other> =
        others(seen(ctx, lag, |it| it.circle(centre.0, radius.0))?);
    cone(lag: Option<Lag>, target: Place, range: Whole, degrees: Whole) -> Vec<Other> =
        others(seen(ctx, lag, |it| it.cone(target.0, range.0, degrees.0.clamp(0, 360) as u16))?);
    confirms(lag: Option<Lag>, victim: EntityId, point: Place, range: Whole) -> bool =
        seen(ctx, lag, |it| it.confirms(victim, point.0, range.0))?;

    spawn_after(delay: Millis, kind: Text, state: Fields, at: Place) -> EntityId =
        ctx.spawn_in(ctx.run.space, delay.0, new(ctx, &kind, &state)?, at.0);
    spawn_on(map: Text, kind: Text, state: Fields, at: Place) -> EntityId = {
        let space = ctx.run.view.rules.shared_map(&map).map_err(Failure::Refused)?;
        ctx.spawn_in(space, Duration::ZERO, new(ctx, &kind, &state)?, at.0)
    };
    despawn() = ctx.despawn();
    respawn(delay: Millis, kind: Text, state: Fields) = ctx.respawn_as(delay.0, new(ctx, &kind, &state)?);
    the(kind: Text) -> EntityId = ctx.singleton_named(&kind).map_err(Failure::Thrown)?;

    build(kind: Text, state: Fields, at: Place) -> EntityId = ctx.build_new(new(ctx, &kind, &state)?, at.0)?;
    check_room(kind: Text, at: Place) = {
        let rules = &ctx.run.view.rules;
        ctx.check_room(rules.kind(rules.listed_kind(&kind).map_err(Failure::Thrown)?).body, at.0)?
    };
    set_solid(is_solid: bool) = ctx.set_solid(is_solid);
    let_through(group: Option<GroupName>) = ctx.let_through(group.map(Group::from));
    tile_at(point: Place) -> Text = ctx.tile_at(point.0).into();
    tile_centre(point: Place) -> IVec2 = ctx.tile_centre(point.0);
    set_tile(point: Place, kind: Text) = ctx.set_tile(point.0, &kind)?;
    replace_tile(point: Place, old: Text, kind: Text, if_changed: Message, if_not: Message) = {
        let results = [call.mail(if_not)?, call.mail(if_changed)?];
        ctx.replace_tile(point.0, &old, &kind, |is_changed| results[usize::from(is_changed)].clone())?
    };

    emit(to: Audience, event: Message) = ctx.emit(to.into(), call.event(event)?);
    flash(to: Audience, event: Message) = ctx.flash(to.into(), call.event(event)?);
    mark(entities: Vec<EntityId>) = ctx.mark(entities);
    say(to: Channel, text: Text) = ctx.say(&to, &text)?;
    is_muted() -> bool = ctx.is_muted();
    join_group(group: GroupName) = ctx.join_group(group);
    leave_group(group: GroupName) = ctx.leave_group(group);
    is_in(group: GroupName) -> bool = ctx.is_in(group);
    set_party(party: Option<GroupName>) = ctx.set_party(party.map(Group::from));
    party() -> Option<GroupName> = ctx.party().map(GroupName::Number);
    show_only_to(groups: Vec<GroupName>) = ctx.show_only_to(groups.into_iter().map(Group::from));
    show_to_all() = ctx.show_to_all();
    linger(span: Millis) = ctx.linger(span.0);

    book(room: Text, how: Booking, otherwise: Message, entry: Value) =
        ctx.book(how.of_room(&room).entry(call.entry(&room, entry)?), call.mail(otherwise)?);
    watch(player: EntityId) = ctx.watch(player);
    leave_room() = ctx.leave_room();
}

/// The text of `clients/js/rules/engine.ts`.
pub fn engine_declarations() -> String {
    let typed = |name: &str| if name.is_empty() { "void".into() } else { name.replace(' ', "") };
    let names = SIGNATURES.iter().flat_map(|it| it.1.iter().map(|it| it.1).chain([it.2]));
    let names = names.flat_map(|it| it.split(['<', '>', ' '])).filter(|it| !it.is_empty());
    let imports = Vec::from_iter(std::collections::BTreeSet::from_iter(names)).join(",\n  ");
    let declare = |(name, arguments, result): &(&str, &[(&str, &str)], &str)| {
        let arguments =
            Vec::from_iter(arguments.iter().map(|(name, of)| format!("{name}: {}", typed(of))));
        format!("  {name}({}): {};\n", arguments.join(", "), typed(result))
    };
    format!(
        "// Written from world/src/script/api.rs. `cargo test --test library scripts` checks that, and says how to\n\
         // write it again.\n\n\
         import type {{\n  {imports},\n}} from \"./engine-types.js\";\n\n\
         export interface Engine {{\n{}}}\n",
        String::from_iter(SIGNATURES.iter().map(declare))
    )
}
