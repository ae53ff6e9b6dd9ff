//! Runs an ability that a player's input has asked for. It is one handler, so a refusal at any step undoes the
//! cost, the cooldown and the motion together.

use zonecast_maths::ability::Move;
use zonecast_protocol::schema::AbilitySchema;
use zonecast_protocol::{Raw, Tick};

use crate::handler::HandlerRun;
use crate::rules::{Field, Outcome, Refusal, refuse};

/// The motion starts on `tick`, which is in the past for one that was asked for between two worlds.
pub(super) fn start_ability(ability: &AbilitySchema, tick: Tick, run: &mut HandlerRun) -> Outcome {
    let (view, AbilitySchema { name, motion, cooldown, .. }) = (run.view.clone(), ability);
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
    Ok(())
}

/// The index of the field that an ability's cost comes out of, and what is left in it. `value_of` encodes a field.
pub(crate) fn after_paying(
    ability: &AbilitySchema,
    fields: &[Field],
    value_of: impl FnOnce(usize) -> Raw,
) -> Result<Option<(usize, Raw)>, Refusal> {
    let Some((field, amount)) = &ability.cost else { return Ok(None) };
    let index = fields.iter().position(|it| it.name == field).expect("start-up has checked it");
    // A negative one does not decode.
    let left =
        value_of(index).decode::<u64>().ok().and_then(|held| held.checked_sub((*amount).into()));
    Ok(Some((index, Raw::of(&left.ok_or_else(|| format!("that takes {amount} {field}"))?))))
}
