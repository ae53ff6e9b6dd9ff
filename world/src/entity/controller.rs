//! The player's side of a character: who is logged in, the inputs and commands that are not yet due, and the
//! saved replies that make each durable command run once. It crosses borders with the character.

use std::collections::VecDeque;
use std::time::Duration;

use glam::IVec2;
use serde::{Deserialize, Serialize};
use zonecast_maths::geometry::{distance_squared, length};
use zonecast_protocol::changes::Private;
use zonecast_protocol::downstream::{BAD_COMMAND, Own};
use zonecast_protocol::link::PlayerCommand;
use zonecast_protocol::saved::{ReplyTo, SavedCharacter};
use zonecast_protocol::upstream::{Delivery, Input};
use zonecast_protocol::{Close, EntityId, SessionKey, Space, Tick, TickRate, Verdict};

use super::triggers::TriggerState;
use crate::handler::PlayerInfo;
use crate::limits::{CommandUsage, MAX_REASON_BYTES};
use crate::space::BodyState;

/// A held direction lapses after this, so a frozen tab does not walk on for ever.
const HOLD: Duration = Duration::from_millis(2_500);
/// Inputs stamped further ahead than this come from a wrong clock, and apply at once.
const MAX_LEAD: Duration = Duration::from_secs(2);
/// The most inputs, and the most commands, that wait for their tick. Past it the oldest run early.
const BACKLOG: usize = 64;
/// The most commands that wait because their character has used its share. Past it they are refused,
/// volatile ones first. An honest client's calls always fit.
const MAX_THROTTLED: usize = 2 * BACKLOG;
/// A volatile command is refused after this, since it mattered only then.
const MAX_WAIT: Duration = Duration::from_secs(1);
/// With this many waiting in an overloaded world, the gateway is asked to refuse volatile commands for
/// so long, which spares it and the world the work of passing them on.
const BACK_OFF: (usize, Duration) = (8, Duration::from_millis(500));
/// A client is told its body at least this often while it moves, so it can drop old inputs.
const OWN_INTERVAL: Duration = Duration::from_secs(2);
/// And after this many millimetres, because it reads motion records relative to that position.
pub(crate) const OWN_DISTANCE: i64 = 16_000;

/// What to do with a command that is due.
pub(crate) enum CommandStatus {
    Run,
    /// It has run before, with this result.
    Repeat(u64, Verdict),
    /// It awaits another entity's answer. Or it is ahead of one that was lost, and the client sends both again after
    /// its next welcome.
    Ignore,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct PlayerController {
    pub character: SavedCharacter,
    pub session: Option<SessionKey>,
    pub marks: Vec<EntityId>,
    pub player_info: PlayerInfo,
    pub triggers: TriggerState,
    /// Whether anyone has logged in since it came into the world.
    pub has_joined: bool,
    pub usage: CommandUsage,
    /// Its gateway refuses volatile commands until then.
    throttled_until: Tick,
    /// When the character goes offline, if nobody is logged in.
    leaves_at: Tick,
    inputs: VecDeque<Input>,
    commands: VecDeque<PlayerCommand>,
    /// The last input queued, and the last applied.
    received: u64,
    ack: u64,
    lapses_at: Option<Tick>,
    /// Counts the inputs that came too late. Its client then sends them sooner.
    late_inputs: u8,
    /// The ability that an input has asked for, until a handler has run for it.
    pub ability: Option<u8>,
    /// The tick that the body has yet to step to, if making up for a handoff has stopped short at an ability.
    pub paused_at: Option<Tick>,
    /// What the client was last told of its body; `None` if its prediction may be wrong.
    last_sent: Option<Own>,
    /// Whether this session has sent an input or a command, which shows that it has been welcomed.
    is_welcomed: bool,
    /// The map of that welcome, if it has left that. Its gateway then logs it in again, unless it is
    /// back before the gateway has seen it go.
    left_space: Option<Space>,
}

impl PlayerController {
    pub fn new(character: SavedCharacter) -> PlayerController {
        PlayerController {
            player_info: PlayerInfo { name: character.name.clone(), ..PlayerInfo::default() },
            triggers: TriggerState::default(),
            has_joined: false,
            usage: CommandUsage::default(),
            throttled_until: Tick(0),
            character,
            session: None,
            marks: Vec::new(),
            leaves_at: Tick(0),
            inputs: VecDeque::new(),
            commands: VecDeque::new(),
            received: 0,
            ack: 0,
            lapses_at: None,
            late_inputs: 0,
            ability: None,
            paused_at: None,
            last_sent: None,
            is_welcomed: false,
            left_space: None,
        }
    }

    /// Logs `session` in, and returns the one it replaces.
    pub fn attach(
        &mut self,
        session: SessionKey,
        resume: Option<u64>,
    ) -> Result<Option<SessionKey>, Close> {
        let saved = &mut self.character;
        // A stream above ours is from before an older snapshot was restored.
        match resume.unwrap_or(saved.stream + 1) {
            stream if stream < saved.stream => return Err(session_replaced()),
            stream if stream > saved.stream => {
                (saved.stream, saved.last_call, saved.replies) = (stream, 0, Vec::new());
            }
            _ => {}
        }
        self.inputs.clear();
        self.commands.clear();
        (self.received, self.ack, self.lapses_at, self.last_sent) = (0, 0, None, None);
        (self.is_welcomed, self.left_space, self.ability) = (false, None, None);
        Ok(self.session.replace(session))
    }

    /// The character goes to another map, where no input for this one may apply.
    pub fn leave_map(&mut self, from: Space, to: Space) {
        self.inputs.clear();
        (self.ack, self.ability, self.paused_at) = (self.received, None, None);
        self.left_space = self.left_space.or(Some(from)).filter(|&it| self.is_welcomed && it != to);
    }

    /// Whether a command was meant for a map that it has left. A call runs all the same.
    pub fn is_stale(&self, command: &PlayerCommand) -> bool {
        self.left_space.is_some() && matches!(command.delivery, Delivery::Volatile { .. })
    }

    pub fn detach(&mut self, leaves_at: Tick) {
        (self.session, self.leaves_at) = (None, leaves_at);
        self.inputs.clear();
    }

    pub fn is_offline(&self, now: Tick) -> bool {
        self.session.is_none()
            && now >= self.leaves_at.max(self.player_info.stays_until)
            && self.commands.is_empty()
    }

    pub fn queue_input(&mut self, mut input: Input, now: Tick, rate: TickRate) {
        // Inputs that were on their way when the login started over have the old numbering.
        if input.seq != self.received + 1 {
            return;
        }
        (self.received, self.is_welcomed) = (input.seq, true);
        if self.left_space.is_some() {
            return self.ack = input.seq;
        }
        if input.tick > now + rate.ticks(MAX_LEAD) {
            input.tick = Tick(0);
        }
        self.inputs.push_back(input);
    }

    /// Applies the inputs that are due. However many there are, the body moves once a tick.
    pub fn apply_inputs(&mut self, body: &mut BodyState, now: Tick, rate: TickRate) {
        self.player_info.left_at =
            self.session.is_none().then(|| self.player_info.left_at.unwrap_or(now));
        let overflow = self.inputs.len().saturating_sub(BACKLOG);
        let due =
            self.inputs.iter().rposition(|input| input.tick <= now).map_or(0, |last| last + 1);
        // An ability goes the way of its own input, and a tick starts only one. Later inputs wait.
        let first_ability = self.inputs.iter().position(|input| input.ability.is_some());
        let due = first_ability.map_or(due, |it| due.min(it + usize::from(self.ability.is_none())));
        for input in self.inputs.drain(..due.max(overflow)) {
            let jump = body.intent.jump || input.intent.jump;
            body.intent = input.intent;
            body.intent.jump = jump;
            self.ack = input.seq;
            self.lapses_at =
                (input.intent.direction != IVec2::ZERO).then(|| now + rate.ticks(HOLD));
            self.ability = self.ability.or(input.ability);
            if input.tick != now {
                self.late_inputs = self.late_inputs.wrapping_add(1);
            }
            if input.tick != now || input.ability.is_some() {
                self.last_sent = None;
            }
        }
        if self.lapses_at.take_if(|lapses_at| now >= *lapses_at).is_some() {
            body.intent.direction = IVec2::ZERO;
            self.last_sent = None;
        }
    }

    pub fn queue_command(&mut self, command: PlayerCommand) {
        self.is_welcomed = true;
        self.commands.push_back(command);
    }

    pub fn has_command_due(&self, now: Tick) -> bool {
        let overflows = self.commands.len() > BACKLOG;
        self.commands
            .front()
            .is_some_and(|command| overflows || command.client_view.at.ceil() <= now)
    }

    /// The next command that is due, in the order they were sent.
    pub fn next_command(&mut self, now: Tick) -> Option<PlayerCommand> {
        self.has_command_due(now).then(|| self.commands.pop_front())?
    }

    /// While none may run, the next command that cannot go on waiting.
    pub fn next_to_refuse(&mut self, now: Tick, rate: TickRate) -> Option<PlayerCommand> {
        let is_volatile = |it: &PlayerCommand| matches!(it.delivery, Delivery::Volatile { .. });
        let volatile = self.commands.iter().position(is_volatile);
        let is_old = |&index: &usize| {
            self.commands[index].client_view.at.ceil() + rate.ticks(MAX_WAIT) < now
        };
        match self.commands.len() > MAX_THROTTLED {
            true => self.commands.remove(volatile.unwrap_or(0)),
            false => self.commands.remove(volatile.filter(is_old)?),
        }
    }

    /// While none may run in an overloaded world, what to tell its gateway.
    pub fn back_off(&mut self, now: Tick, rate: TickRate) -> Option<Private> {
        (self.commands.len() >= BACK_OFF.0 && now >= self.throttled_until).then(|| {
            self.throttled_until = now + rate.ticks(BACK_OFF.1);
            Private::Throttled(self.throttled_until)
        })
    }

    pub fn check_command(&mut self, delivery: Delivery) -> CommandStatus {
        let Delivery::Durable { seq, ack } = delivery else { return CommandStatus::Run };
        let saved = &mut self.character;
        saved.last_call = saved.last_call.max(ack);
        saved.replies.retain(|&(answered, _)| answered > ack);
        match saved.replies.iter().find(|&&(answered, _)| answered == seq) {
            Some((_, verdict)) => CommandStatus::Repeat(seq, verdict.clone()),
            None if seq == saved.last_call + 1 => CommandStatus::Run,
            None => CommandStatus::Ignore,
        }
    }

    /// Who waits for a command's result, if its client does.
    pub fn reply_to(&self, character: EntityId, delivery: Delivery) -> Option<ReplyTo> {
        let stream = self.character.stream;
        match delivery {
            Delivery::Durable { seq, .. } => Some(ReplyTo::Call { character, stream, seq }),
            Delivery::Volatile { reference: 0 } => None,
            Delivery::Volatile { reference } => Some(ReplyTo::Ask { character, stream, reference }),
        }
    }

    /// A command has run. If it is a call, it is ignored from now on until it has a reply.
    pub fn note_run(&mut self, delivery: Delivery) {
        if let Delivery::Durable { seq, .. } = delivery {
            self.character.last_call = seq;
        }
    }

    /// Notes a command's result, and returns what to tell the client.
    pub fn finish_command(&mut self, delivery: Delivery, verdict: Verdict) -> Option<Private> {
        self.note_run(delivery);
        self.answer(delivery, verdict)
    }

    /// The same for a result that comes later. One for an earlier login has nobody waiting for it.
    pub fn take_answer(&mut self, reply_to: ReplyTo, verdict: Verdict) -> Option<Private> {
        let (stream, delivery) = match reply_to {
            ReplyTo::Call { stream, seq, .. } => (stream, Delivery::Durable { seq, ack: 0 }),
            ReplyTo::Ask { stream, reference, .. } => (stream, Delivery::Volatile { reference }),
            ReplyTo::Route { .. } => return None,
        };
        (stream == self.character.stream).then(|| self.answer(delivery, verdict))?
    }

    fn answer(&mut self, delivery: Delivery, mut verdict: Verdict) -> Option<Private> {
        if let Err(reason) = &mut verdict {
            // A reason can quote the command, and 64 of them are saved with the character.
            reason.truncate(reason.floor_char_boundary(MAX_REASON_BYTES));
        }
        match delivery {
            Delivery::Durable { seq, .. } => {
                self.character.replies.push((seq, verdict.clone()));
                Some(Private::Reply(seq, verdict))
            }
            // No answer was asked for, but the page's author has to hear of a mistake.
            Delivery::Volatile { reference: 0 } => {
                let is_mistake = verdict.as_ref().is_err_and(|it| it.starts_with(BAD_COMMAND));
                is_mistake.then_some(Private::Answer(0, verdict))
            }
            Delivery::Volatile { reference } => Some(Private::Answer(reference, verdict)),
        }
    }

    /// The game has changed the body in a way the client cannot have predicted.
    pub fn invalidate_prediction(&mut self) {
        self.last_sent = None;
    }

    /// The truth about the body at the end of `now`, if the client needs it.
    pub fn own_state(
        &mut self,
        body: &BodyState,
        now: Tick,
        rate: TickRate,
        cooldowns: impl FnOnce() -> Vec<(u8, Tick)>,
    ) -> Option<Own> {
        let needed = self.last_sent.as_ref().is_none_or(|last_sent| {
            let has_changed = last_sent.kinetics != body.kinetics || last_sent.ack != self.ack;
            let travelled = distance_squared(last_sent.kinetics.position.truncate(), body.ground());
            has_changed && now.since(last_sent.tick) >= rate.ticks(OWN_INTERVAL)
                || travelled > OWN_DISTANCE.pow(2)
        });
        needed.then(|| {
            self.last_sent
                .insert(Own {
                    tick: now,
                    ack: self.ack,
                    kinetics: body.kinetics,
                    direction: body.intent.direction,
                    facing: body.intent.facing,
                    snaps: body.snaps,
                    movement: body.movement,
                    late_inputs: self.late_inputs,
                    effects: body.effects().clone(),
                    cooldowns: cooldowns(),
                })
                .clone()
        })
    }

    /// The first tick after `now` on which there may be something to do, if nothing comes from its session and
    /// its body moves by `step` on each.
    pub fn next_due(&self, body: &BodyState, step: IVec2, now: Tick, rate: TickRate) -> Tick {
        let is_busy = self.session.is_none()
            || self.triggers.is_noticed()
            || self.commands.len() > BACKLOG
            || self.ability.is_some();
        let Some(last_sent) = self.last_sent.as_ref().filter(|_| !is_busy) else { return now + 1 };
        let is_moving = step != IVec2::ZERO;
        let has_changed =
            is_moving || last_sent.kinetics != body.kinetics || last_sent.ack != self.ack;
        let own_by_time = has_changed.then(|| last_sent.tick + rate.ticks(OWN_INTERVAL));
        let own_by_distance = is_moving.then(|| {
            let travelled = body.ground() - last_sent.kinetics.position.truncate();
            let [travelled, step] = [travelled, step].map(|it| length(it.as_i64vec2()) + 1);
            now + 1 + ((OWN_DISTANCE - travelled).max(0) / step) as u64
        });
        let input = self.inputs.iter().map(|input| input.tick).min();
        let command = self.commands.front().map(|command| command.client_view.at.ceil());
        let all = [own_by_time, own_by_distance, input, command, self.lapses_at];
        all.into_iter().flatten().min().unwrap_or(Tick(u64::MAX))
    }
}

pub(crate) fn session_replaced() -> Close {
    Close::new(Close::REPLACED, "this character has logged in somewhere else")
}

#[cfg(test)]
mod tests {
    use zonecast_maths::controller::Intent;
    use zonecast_protocol::account::TokenHash;

    use super::*;
    use crate::game::Body;

    #[test]
    fn inputs_are_acknowledged_and_calls_run_once_across_every_power_of_two() {
        let rate = TickRate::default();
        for start in [15, 16, 31, 32].map(|power| (1u64 << power) - 3) {
            let character = SavedCharacter {
                stream: 1,
                last_call: start,
                ..SavedCharacter::new(TokenHash([0; 32]), "")
            };
            let mut controller =
                PlayerController { received: start, ..PlayerController::new(character) };
            let mut body = BodyState::standing(IVec2::ZERO, Body::new().movement(rate), true);
            for seq in start + 1..start + 7 {
                let (now, intent) = (Tick(seq), Intent { facing: seq as u8, ..Intent::default() });
                controller.queue_input(
                    Input { seq, tick: now.back(1), intent, ability: None },
                    now,
                    rate,
                );
                controller.apply_inputs(&mut body, now, rate);
                assert_eq!(
                    controller
                        .own_state(&body, now, rate, Vec::new)
                        .map(|own| (own.ack, own.facing)),
                    Some((seq, seq as u8))
                );

                let call = Delivery::Durable { seq, ack: seq - 1 };
                assert!(matches!(controller.check_command(call), CommandStatus::Run));
                controller.finish_command(call, Err("no".into()));
                assert!(matches!(controller.check_command(call), CommandStatus::Repeat(..)));
            }
        }
    }
}
