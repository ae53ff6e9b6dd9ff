//! Runs an ability that a player's input has asked for. It is one handler, so a refusal at any step undoes the
//! cost, the cooldown and the motion together.

use zonecast_maths::ability::Move;
use zonecast_protocol::schema::AbilitySchema;
use zonecast_protocol::{Raw, Tick, pack};

use crate::game::{Character, Context};
use crate::rules::{Outcome, State, refuse};

/// The motion starts on `tick`, which is in the past for one that was asked for between two worlds.
pub(super) fn use_ability<C: Character>(
    character: &mut C,
    index: u8,
    tick: Tick,
    ctx: &mut Context<C::Mail>,
) -> Outcome {
    let (view, run) = (ctx.run.view.clone(), &mut *ctx.run);
    let AbilitySchema { name, motion, cooldown, cost } = &view.rules.abilities[usize::from(index)];
    let mut cooldowns = run.meta.cooldowns.to_vec();
    cooldowns.retain(|(_, ready)| *ready > tick);
    if cooldowns.iter().any(|(cooling, _)| cooling == name) {
        return refuse("that is not ready yet");
    }
    cooldowns.push((name.clone(), tick + *cooldown));
    run.meta_mut().cooldowns = cooldowns.into();

    let terrain = view.terrain(run.space).for_walker(run.id.0, &*run.meta);
    let (body, context) = (&mut run.body, view.rules.rate.step_to(tick, terrain));
    let mut effects = body.effects().clone();
    motion.start((&mut body.kinetics, &mut effects), body.intent, &body.movement, context)?;
    body.set_effects(&effects, tick);
    if let Move::Blink { .. } = motion {
        body.note_snap();
    }
    cost.iter().try_for_each(|(field, amount)| pay(character, field, *amount))?;
    character.on_ability(name, ctx)
}

fn pay<S: State>(state: &mut S, field: &str, amount: u32) -> Outcome {
    let index = S::FIELDS.iter().position(|it| it.name == field).expect("start-up has checked it");
    let mut bytes = Vec::new();
    state.put_field(index, &mut bytes);
    // A negative one does not decode.
    let left = pack::decode::<u64>(&bytes).ok().and_then(|held| held.checked_sub(amount.into()));
    let left = left.ok_or_else(|| format!("that takes {amount} {field}"))?;
    state.set_field(index, Raw::of(&left).bytes()).map_err(|error| error.to_string().into())
}
